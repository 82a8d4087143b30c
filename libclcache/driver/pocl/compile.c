/* Has PoCL compile the variants that a program's launches will ask for. Runs in workers. */
#include "driver/pocl/bitcode.h"
#include "driver/pocl/pocl.h"
#include "driver/program.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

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
    if (!pocl_has_variant(kernel, added.name.text))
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
        if (kernel->required[0] && !pocl_has_variant(kernel, variant_of(kernel->required, false, false).text))
            whole = because(&job->note, "PoCL made no variant of %.*s", SPAN_ARGS(kernel->name));
        if (COUNT(pocl_file, kernel->files) == pocl_has_variant(kernel, "0-0-0"))
            buffer_format(&unshaped, "%s%.*s", unshaped.size > 0 ? ", " : "", SPAN_ARGS(kernel->name));
    }
    if (whole && unshaped.size > 0)
        reason_set(&job->note, "without --local-size, PoCL still compiles at the first launch of %s",
                   buffer_text(&unshaped));
    buffer_free(&unshaped);
    pocl_binary_free(&binary);
    return whole;
}

static bool is_needed(const void *binary, span name)
{
    /* PoCL adds calls to its own functions late, and their names are of these kinds. */
    if (span_starts_with(name, "_") || span_contains(name, "pocl") || span_contains(name, "printf"))
        return true;
    EACH (pocl_kernel, kernel, ((const pocl_binary *)binary)->kernels)
        if (span_equal(kernel->name, name))
            return true;
    return false;
}

/* Every load parses the bitcode, which keeps each function that is not static, used or not: with hashcat's
 * headers that took 0.4 s. */
static void prune(finishing *job)
{
    enum { WORTH_PRUNING = 64 << 10 };
    pocl_binary binary;
    buffer pruned = {0};
    pocl_file *bitcode =
        pocl_binary_read(buffer_span(&job->binary), &binary) ? ITEMS(pocl_file, binary.files) : NULL;
    if (bitcode && span_is(bitcode->path, "/program.bc") && bitcode->content.size > WORTH_PRUNING &&
        bitcode_prune(job->target->id, bitcode->content, is_needed, &binary, &pruned)) {
        bitcode->content = buffer_span(&pruned);
        pocl_rewrite(&binary, &job->binary);
    }
    buffer_free(&pruned);
    pocl_binary_free(&binary);
}

finish_result pocl_finish(finishing *job)
{
    if (job->program)
        prune(job);
    pocl_binary binary;
    buffer orders = {0};
    buffer place = {0};
    bool known = pocl_binary_read(buffer_span(&job->binary), &binary) && pocl_add_place(&binary, &place);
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
        pocl_collect(buffer_text(&place), &job->binary);
    buffer_free(&orders);
    buffer_free(&place);
    if (!known)
        return fail(&job->note, FINISH_PLAIN,
                    "this version of PoCL's binary is unknown, so kernels compile at launch");
    return !done ? FINISH_FAILED : review(job) ? FINISH_MACHINE_CODE : FINISH_PLAIN;
}
