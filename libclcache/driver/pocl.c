/* PoCL compiles a variant of a kernel at its first launch with each shape, and keeps it as a shared object in
 * its cache. Finishing puts those variants in the binary.
 *
 * A stored binary names a cache folder of its own, after its content. We write that folder before PoCL would:
 * PoCL syncs each file, and trusts one that is already there. We do neither, and compare instead. */
#include "base/file.h"
#include "driver/image.h"
#include "driver/pocl_binary.h"
#include "driver/program.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define MAX_VARIANT_SIZE ((size_t)256 << 20)

/* "8-8-1-goffs0-smallgrid" */
typedef struct {
    char text[96];
} variant;

static variant variant_of(const size_t local[3], bool offset, bool large)
{
    variant name = {{0}};
    snprintf(name.text, sizeof name.text, "%zu-%zu-%zu%s%s", local[0], local[1], local[2],
             offset ? "" : "-goffs0", large ? "" : "-smallgrid");
    return name;
}

/* The middle of "/KERNEL/VARIANT/KERNEL.so". */
static span variant_in(span path)
{
    span piece = span_of("");
    for (int i = 0; i < 3; i++)
        span_split(&path, '/', &piece);
    return piece;
}

static bool has_variant(const pocl_kernel *kernel, const char *name)
{
    EACH (pocl_file, file, kernel->files)
        if (span_is(variant_in(file->path), name))
            return true;
    return false;
}

/* As pocl_cache_init_topdir() decides it. False when PoCL keeps no cache, or keeps it in a shared folder. */
static bool add_cache_folder(buffer *path)
{
    const char *enabled = secure_getenv("POCL_KERNEL_CACHE");
    const char *chosen = secure_getenv("POCL_CACHE_DIR");
    const char *xdg = secure_getenv("XDG_CACHE_HOME");
    const char *home = secure_getenv("HOME");
    if (chosen)
        buffer_add_text(path, chosen);
    else if (xdg && *xdg)
        buffer_format(path, "%s/pocl/kcache", xdg);
    else if (home)
        buffer_format(path, "%s/.cache/pocl/kcache", home);
    return path->size > 0 && (!enabled || *enabled == '1');
}

static bool why_absent(reason *why)
{
    buffer path = {0};
    bool blocked = add_cache_folder(&path) && access(buffer_text(&path), F_OK) != 0 &&
                   folder_make(buffer_text(&path)) != 0;
    if (blocked)
        reason_set(why,
                   "PoCL lists no device when it cannot create %s; set POCL_CACHE_DIR to a writable folder",
                   buffer_text(&path));
    buffer_free(&path);
    return blocked;
}

/* Without a home, PoCL would load code from a folder that all users share. */
static const char *wants_scratch(void)
{
    buffer chosen = {0};
    buffer path = {0};
    add_cache_folder(&chosen);
    path_add_absolute(&path, buffer_text(&chosen));
    for (char *slash; path.size > 0 && access(path.data, F_OK) != 0 && errno == ENOENT &&
                      (slash = strrchr(path.data, '/')) && path.size > 1;)
        buffer_truncate(&path, slash > path.data ? (size_t)(slash - path.data) : 1);
    buffer_add_text(&path, path.size > 0 ? "/." : "");
    bool usable = access(buffer_text(&path), W_OK | X_OK) == 0;
    buffer_free(&chosen);
    buffer_free(&path);
    return usable ? NULL : "POCL_CACHE_DIR";
}

/* Only a build with kernel libraries for several CPUs honours the variable. */
static bool has_fixed_target(span platform_version)
{
    const char *name = getenv("POCL_KERNELLIB_NAME");
    return name && *name && span_contains(platform_version, "DISTRO");
}

static bool add_place(const pocl_binary *binary, buffer *place)
{
    if (!add_cache_folder(place)) {
        buffer_truncate(place, 0);
        return false;
    }
    buffer_format(place, "/%.*s", SPAN_ARGS(binary->folder));
    return !place->failed;
}

static void locate(span bytes, buffer *place)
{
    pocl_binary binary;
    if (pocl_binary_read(bytes, &binary))
        add_place(&binary, place);
    pocl_binary_free(&binary);
}

static void unpack_files(const buffer *files, buffer *place)
{
    size_t place_size = place->size;
    EACH (pocl_file, file, *files) {
        buffer_add_span(place, file->path);
        if (!place->failed)
            file_ensure(buffer_text(place), file->content);
        buffer_truncate(place, place_size);
    }
}

/* Whatever fails here, PoCL does itself. */
static void prepare(span bytes)
{
    pocl_binary binary;
    buffer place = {0};
    if (pocl_binary_read(bytes, &binary) && pocl_binary_is_renamed(&binary) && add_place(&binary, &place)) {
        unpack_files(&binary.files, &place);
        EACH (pocl_kernel, kernel, binary.kernels)
            unpack_files(&kernel->files, &place);
    }
    buffer_free(&place);
    pocl_binary_free(&binary);
}

static bool rewrite(const pocl_binary *binary, buffer *bytes)
{
    buffer out = {0};
    pocl_binary_write(binary, true, &out);
    bool written = !out.failed;
    buffer_free(written ? bytes : &out);
    if (written)
        *bytes = out;
    return written;
}

/* The query takes whatever is in PoCL's cache, where a file may be cut short or still being written. */
static void adopt(buffer *bytes)
{
    pocl_binary binary;
    if (pocl_binary_read(buffer_span(bytes), &binary)) {
        EACH (pocl_kernel, kernel, binary.kernels) {
            size_t kept = 0;
            EACH (pocl_file, file, kernel->files)
                if (elf_image_size(file->content) > 0 && span_contains(file->path, ".so"))
                    ITEMS(pocl_file, kernel->files)[kept++] = *file;
            buffer_truncate(&kernel->files, kept * sizeof(pocl_file));
        }
        rewrite(&binary, bytes);
    }
    pocl_binary_free(&binary);
}

typedef struct {
    pocl_kernel *kernel;
    size_t place_size;
    buffer owned; /* of buffer: the paths and contents that were read */
    bool gained;
} harvest;

static void collect_variant(void *user, const char *folder, const char *name)
{
    harvest *self = user;
    if (has_variant(self->kernel, name))
        return;
    buffer read[2] = {{0}};
    buffer_format(&read[0], "%s/%.*s.so", folder, SPAN_ARGS(self->kernel->name));
    if (!read[0].failed && !file_read(buffer_text(&read[0]), MAX_VARIANT_SIZE, &read[1]) &&
        elf_image_size(buffer_span(&read[1])) > 0 && buffer_add(&self->owned, read, sizeof read)) {
        pocl_file file = {span_from(buffer_span(&read[0]), self->place_size), buffer_span(&read[1])};
        buffer_add(&self->kernel->files, &file, sizeof file);
        self->gained = true;
        return;
    }
    buffer_free(&read[0]);
    buffer_free(&read[1]);
}

static bool collect(const char *place, buffer *bytes)
{
    pocl_binary binary;
    harvest found = {.place_size = strlen(place)};
    if (pocl_binary_read(buffer_span(bytes), &binary))
        EACH (pocl_kernel, kernel, binary.kernels) {
            buffer folder = {0};
            buffer_format(&folder, "%s/%.*s", place, SPAN_ARGS(kernel->name));
            found.kernel = kernel;
            folder_each(buffer_text(&folder), collect_variant, &found);
            buffer_free(&folder);
        }
    bool gained = found.gained && rewrite(&binary, bytes);
    EACH (buffer, each, found.owned)
        buffer_free(each);
    buffer_free(&found.owned);
    pocl_binary_free(&binary);
    return gained;
}

static void list_shapes(span bytes, buffer *set)
{
    pocl_binary binary;
    if (pocl_binary_read(bytes, &binary))
        EACH (pocl_kernel, kernel, binary.kernels)
            EACH (pocl_file, file, kernel->files) {
                span name = variant_in(file->path);
                shape held = {kernel->name, .large = !span_contains(name, "-smallgrid"),
                              .offset = !span_contains(name, "-goffs0")};
                if (shape_take_size(&name, '-', held.size))
                    shapes_add(set, held);
            }
    pocl_binary_free(&binary);
}

/* ---- Finishing ---- */

typedef struct {
    variant name;
    pocl_kernel *kernel;
} order;

static int probe_launch(cl_kernel kernel, const finishing *job, size_t size[3])
{
    int error = 0;
    cl_uint chosen[3] = {1, 1, 1};
    cl_command_queue queue = clCreateCommandQueue(job->context, job->target->id, 0, &error);
    cl_mem answer =
        error ? NULL : clCreateBuffer(job->context, CL_MEM_WRITE_ONLY, sizeof chosen, NULL, &error);
    if (!error)
        error = clSetKernelArg(kernel, 0, sizeof answer, &answer);
    if (!error)
        error = clEnqueueNDRangeKernel(queue, kernel, 3, NULL, size, NULL, 0, NULL, NULL);
    if (!error)
        error = clEnqueueReadBuffer(queue, answer, CL_TRUE, 0, sizeof chosen, chosen, 0, NULL, NULL);
    for (size_t i = 0; i < 3; i++)
        size[i] = chosen[i];
    if (answer)
        clReleaseMemObject(answer);
    if (queue)
        clReleaseCommandQueue(queue);
    return error;
}

/* Turns a global size into the local size that PoCL picks for it, which does not depend on the kernel. */
static int probe_local_size(const finishing *job, size_t size[3])
{
    const char *source =
        "kernel void probe(global uint *out) {"
        "  if (!(get_global_id(0) | get_global_id(1) | get_global_id(2)))"
        "    out[0] = get_local_size(0), out[1] = get_local_size(1), out[2] = get_local_size(2);"
        "}";
    int error = 0;
    cl_program program = program_from_text(job->context, span_of(source), &error);
    if (error)
        return error;
    error = clBuildProgram(program, 1, &job->target->id, "", NULL, NULL);
    cl_kernel kernel = error ? NULL : clCreateKernel(program, "probe", &error);
    if (!error) {
        error = probe_launch(kernel, job, size);
        clReleaseKernel(kernel);
    }
    clReleaseProgram(program);
    return error;
}

static void add_order(buffer *orders, pocl_kernel *kernel, const size_t local[3], bool offset, bool large)
{
    order added = {variant_of(local, offset, large), kernel};
    if (!has_variant(kernel, added.name.text))
        buffer_add(orders, &added, sizeof added);
}

static bool order_shape(finishing *job, pocl_binary *binary, shape wanted, buffer *orders)
{
    if (wanted.automatic && probe_local_size(job, wanted.size))
        return because(&job->note, "PoCL did not tell which local size it picks for %.*s",
                       SPAN_ARGS(wanted.kernel));
    size_t limit = 0;
    clGetDeviceInfo(job->target->id, CL_DEVICE_MAX_WORK_GROUP_SIZE, sizeof limit, &limit, NULL);
    if ((double)wanted.size[0] * (double)wanted.size[1] * (double)wanted.size[2] > (double)limit)
        return because(&job->note, "the local size %zu,%zu,%zu is past this device's limit of %zu work-items",
                       wanted.size[0], wanted.size[1], wanted.size[2], limit);
    EACH (pocl_kernel, kernel, binary->kernels) {
        bool named = span_equal(wanted.kernel, kernel->name);
        bool fits = !kernel->required[0] || memcmp(kernel->required, wanted.size, sizeof wanted.size) == 0;
        if (!fits || (!named && !span_is(wanted.kernel, "*")))
            continue;
        add_order(orders, kernel, wanted.size, wanted.offset, wanted.large);
        /* PoCL 3.1 overlooks the third dimension when it calls a grid small. */
        add_order(orders, kernel, wanted.size, wanted.offset, false);
    }
    return true;
}

typedef struct {
    const finishing *job;
    span binary;
} specialization;

/* Asking for the sizes compiles the variant that the variable names, for every kernel of the program. */
static bool specialize(const void *argument)
{
    const specialization *self = argument;
    device_set device = device_alone(self->job->context, self->job->target);
    cl_program program;
    if (program_load(device, &self->binary, self->job->options, &program))
        return false;
    size_t size;
    int error = clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof size, &size, NULL);
    clReleaseProgram(program);
    return !error;
}

static int by_variant(const void *a, const void *b)
{
    return strcmp(((const order *)a)->name.text, ((const order *)b)->name.text);
}

/* Each variant gets a process: PoCL 3.1 reads the variable once, and every version takes a large grid's
 * variant for done once it has the small one's. The binary is cut down to the kernels that want the variant.
 */
static bool fill_orders(finishing *job, pocl_binary *binary, buffer *orders)
{
    size_t count = COUNT(order, *orders);
    order *sorted = ITEMS(order, *orders);
    if (count > 0)
        qsort(sorted, count, sizeof *sorted, by_variant);
    bool done = !orders->failed;
    for (size_t next = 0; done && next < count;) {
        const order *first = &sorted[next];
        EACH (pocl_kernel, kernel, binary->kernels)
            kernel->left_out = true;
        for (; next < count && by_variant(first, &sorted[next]) == 0; next++)
            sorted[next].kernel->left_out = false;
        buffer part = {0};
        pocl_binary_write(binary, false, &part);
        specialization work = {job, buffer_span(&part)};
        if (part.failed || !job->run_apart("POCL_BINARY_SPECIALIZE_WG", first->name.text, specialize, &work))
            done = because(&job->note, "PoCL failed to compile the variant %s", first->name.text);
        buffer_free(&part);
    }
    return done;
}

/* Tells whether each kernel that has a required size got its variants, and notes those that have none. */
static bool review(finishing *job)
{
    pocl_binary binary;
    buffer unshaped = {0};
    bool whole = pocl_binary_read(buffer_span(&job->binary), &binary);
    EACH (pocl_kernel, kernel, binary.kernels) {
        if (kernel->required[0] && !has_variant(kernel, variant_of(kernel->required, false, false).text))
            whole = because(&job->note, "PoCL made no variant of %.*s", SPAN_ARGS(kernel->name));
        if (COUNT(pocl_file, kernel->files) == has_variant(kernel, "0-0-0"))
            buffer_format(&unshaped, "%s%.*s", unshaped.size > 0 ? ", " : "", SPAN_ARGS(kernel->name));
    }
    if (whole && unshaped.size > 0)
        reason_set(&job->note, "without --local-size, PoCL still compiles at the first launch of %s",
                   buffer_text(&unshaped));
    buffer_free(&unshaped);
    pocl_binary_free(&binary);
    return whole;
}

static finish_result finish(finishing *job)
{
    pocl_binary binary;
    buffer orders = {0};
    buffer place = {0};
    bool known = pocl_binary_read(buffer_span(&job->binary), &binary) && add_place(&binary, &place);
    bool done = known;
    if (known)
        EACH (pocl_kernel, kernel, binary.kernels)
            for (int large = 0; kernel->required[0] && large < 2; large++)
                add_order(&orders, kernel, kernel->required, false, large);
    shape wanted;
    for (span rest = job->wanted; done && shapes_next(&rest, &wanted);)
        done = order_shape(job, &binary, wanted, &orders);
    done = done && fill_orders(job, &binary, &orders);
    pocl_binary_free(&binary);
    if (done)
        collect(buffer_text(&place), &job->binary);
    buffer_free(&orders);
    buffer_free(&place);
    if (!known)
        return fail(&job->note, FINISH_PLAIN,
                    "this version of PoCL's binary is unknown, so kernels compile at launch");
    return !done ? FINISH_FAILED : review(job) ? FINISH_MACHINE_CODE : FINISH_PLAIN;
}

static const char *const variables[] = {"POCL_", NULL};
static const char *const harmless[] = {"POCL_AFFINITY=",
                                       "POCL_BINARY_SPECIALIZE_WG=",
                                       "POCL_CACHE_DIR=",
                                       "POCL_CPU_MAX_CU_COUNT=",
                                       "POCL_CPU_MIN_CU_COUNT=",
                                       "POCL_DEBUG",
                                       "POCL_DEVICES=",
                                       "POCL_KERNEL_CACHE=",
                                       "POCL_LEAVE_KERNEL_COMPILER_TEMP_FILES=",
                                       "POCL_MAX_COMPUTE_UNITS=",
                                       "POCL_MAX_PTHREAD_COUNT=",
                                       "POCL_MEMORY_LIMIT=",
                                       "POCL_PTHREAD_MIN_THREADS=",
                                       "POCL_SIG",
                                       "POCL_STARTUP_DELAY=",
                                       "POCL_TRACING",
                                       NULL};
static const driver_setting worker_settings[] = {
    {"POCL_CACHE_DIR", ""}, {"POCL_KERNEL_CACHE", "1"}, {"POCL_BINARY_SPECIALIZE_WG", NULL}, {0}};

const driver pocl_cpu_driver = {
    .platform = "Portable Computing Language",
    .type = CL_DEVICE_TYPE_CPU,
    .variables = variables,
    .harmless = harmless,
    .worker_settings = worker_settings,
    .searches_workdir_first = true,
    .keeps_argument_info = true,
    .has_fixed_target = has_fixed_target,
    .why_absent = why_absent,
    .wants_scratch = wants_scratch,
    .adopt = adopt,
    .prepare = prepare,
    .locate = locate,
    .collect = collect,
    .list_shapes = list_shapes,
    .finish = finish,
};

/* Its other back ends keep other files, and get the plain path. */
const driver pocl_driver = {"Portable Computing Language", .variables = variables, .harmless = harmless,
                            .searches_workdir_first = true};
