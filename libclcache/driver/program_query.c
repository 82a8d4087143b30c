/* Asks a driver about a program: its devices, its kernels and its binary. driver/program.h declares these. */
#include "driver/program.h"

#include "base/memory.h"

#include <string.h>

/* Has the driver fill the items that a list was extended by. `room` is NULL if memory ran out. */
static int query_into(cl_program program, cl_program_info property, size_t size, void *room)
{
    return room ? clGetProgramInfo(program, property, size, room, NULL) : CL_OUT_OF_HOST_MEMORY;
}

int program_list_devices(cl_program program, device_id_list *out)
{
    size_t size = 0;
    int error = clGetProgramInfo(program, CL_PROGRAM_DEVICES, 0, NULL, &size);
    return error ? error
                 : query_into(program, CL_PROGRAM_DEVICES, size, EXTEND(*out, size / sizeof(cl_device_id)));
}

static int list_binary_sizes(cl_program program, size_list *out)
{
    size_t size = 0;
    int error = clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, 0, NULL, &size);
    return error ? error
                 : query_into(program, CL_PROGRAM_BINARY_SIZES, size, EXTEND(*out, size / sizeof(size_t)));
}

/* The names come from the kernels themselves, because NVIDIA's driver 580 crashes on CL_PROGRAM_KERNEL_NAMES
 * for a program without kernels. */
int program_kernel_names(cl_program program, buffer *names)
{
    size_t count = 0;
    LIST(cl_kernel) kernels = {0};
    int error = clGetProgramInfo(program, CL_PROGRAM_NUM_KERNELS, sizeof count, &count, NULL);
    if (!error && count > 0)
        error = EXTEND(kernels, count)
                    ? clCreateKernelsInProgram(program, (cl_uint)count, kernels.items, NULL)
                    : CL_OUT_OF_HOST_MEMORY;
    if (error)
        kernels.count = 0;
    EACH (kernel, kernels) {
        buffer name = {0};
        kernel_name(*kernel, &name);
        buffer_format(names, "%s%s", names->size > 0 ? ";" : "", buffer_text(&name));
        buffer_free(&name);
        clReleaseKernel(*kernel);
    }
    LIST_FREE(kernels);
    return error;
}

int program_list_kernels(cl_program program, const driver *owner, span binary, buffer *names)
{
    if (!owner->next_kernel)
        return program_kernel_names(program, names);
    for (span name; owner->next_kernel(&binary, &name);)
        buffer_format(names, "%s%.*s", names->size > 0 ? ";" : "", SPAN_ARGS(name));
    return names->failed ? CL_OUT_OF_HOST_MEMORY : 0;
}

void kernel_name(cl_kernel kernel, buffer *name)
{
    size_t size = 0;
    char *room =
        clGetKernelInfo(kernel, CL_KERNEL_FUNCTION_NAME, 0, NULL, &size) ? NULL : buffer_extend(name, size);
    bool is_read = room && !clGetKernelInfo(kernel, CL_KERNEL_FUNCTION_NAME, size, room, NULL);
    buffer_truncate(name, is_read ? strlen(room) : 0);
}

/* Returns the position of a device's binary among the program's binaries. PoCL 3.1 lists every device of the
 * context, but has binaries only for those that the program was built for. */
static size_t binary_slot(const device_id_list *listed, size_t num_binaries, device_set devices,
                          cl_uint index)
{
    if (num_binaries < listed->count)
        return index;
    EACH (id, *listed)
        if (*id == devices.ids[index])
            return (size_t)(id - listed->items);
    /* A sub-device's program is listed under its parent. */
    return num_binaries == 1 ? 0 : num_binaries;
}

/* PoCL 3.1 makes a folder for each kernel when it is asked for a binary, and aborts if it cannot. */
bool program_is_safe_to_query(cl_program program, const driver *owner)
{
    buffer names = {0};
    bool safe = true;
    if (owner->query_longest_name)
        program_kernel_names(program, &names);
    for (span rest = span_of(names.data), name; span_split(&rest, ';', &name);)
        safe &= name.size <= owner->query_longest_name;
    buffer_free(&names);
    return safe;
}

int program_binary(cl_program program, device_set devices, cl_uint index, buffer *binary)
{
    if (devices.driver && devices.driver->query_room && !memory_has_room(devices.driver->query_room))
        return CL_OUT_OF_HOST_MEMORY;
    device_id_list listed = {0};
    size_list sizes = {0};
    buffer all = {0};
    LIST(char *) starts = {0};
    int error = program_list_devices(program, &listed);
    if (!error)
        error = list_binary_sizes(program, &sizes);
    size_t slot = binary_slot(&listed, sizes.count, devices, index);
    if (!error && (slot >= sizes.count || sizes.items[slot] == 0))
        error = CL_INVALID_BINARY;

    /* Every binary gets room. The specification lets a NULL pointer skip one, but PoCL writes through it. */
    EACH (size, sizes)
        buffer_extend(&all, *size);
    char *next = all.data;
    EACH (size, sizes) {
        APPEND(starts, next);
        next += all.failed ? 0 : *size;
    }
    if (!error)
        error = all.failed || starts.failed || !starts.items
                    ? CL_OUT_OF_HOST_MEMORY
                    : clGetProgramInfo(program, CL_PROGRAM_BINARIES, starts.count * sizeof(char *),
                                       starts.items, NULL);
    if (!error && !buffer_add(binary, starts.items[slot], sizes.items[slot]))
        error = CL_OUT_OF_HOST_MEMORY;
    LIST_FREE(listed);
    LIST_FREE(sizes);
    buffer_free(&all);
    LIST_FREE(starts);
    return error;
}
