#include "gemm/problem.h"

/* A matrix as it lies in memory: `runs` contiguous runs of `length` elements. */
typedef struct {
    size_t runs, length;
} footprint;

/* The error codes for one matrix, and the flags that its buffer must not have. */
typedef struct {
    int ld, buffer, size;
    cl_mem_flags forbidden;
} matrix_errors;

static footprint footprint_of(bool row_major, size_t rows, size_t columns)
{
    return row_major ? (footprint){rows, columns} : (footprint){columns, rows};
}

/* Adds count * step to *end. Returns false on overflow. */
static bool advance(size_t *end, size_t count, size_t step)
{
    size_t distance;
    return !__builtin_mul_overflow(count, step, &distance) && !__builtin_add_overflow(*end, distance, end);
}

static int check_buffer(const gemm_call *call, const gemm_matrix *matrix, footprint shape, cl_context context,
                        const matrix_errors *errors)
{
    cl_mem_object_type type;
    cl_context owner;
    cl_mem_flags flags;
    size_t size;
    if (!matrix->buffer || clGetMemObjectInfo(matrix->buffer, CL_MEM_TYPE, sizeof type, &type, NULL) ||
        clGetMemObjectInfo(matrix->buffer, CL_MEM_CONTEXT, sizeof owner, &owner, NULL) ||
        clGetMemObjectInfo(matrix->buffer, CL_MEM_FLAGS, sizeof flags, &flags, NULL) ||
        clGetMemObjectInfo(matrix->buffer, CL_MEM_SIZE, sizeof size, &size, NULL) ||
        type != CL_MEM_OBJECT_BUFFER || owner != context || (flags & errors->forbidden))
        return errors->buffer;

    size_t end = matrix->offset;
    bool fits = advance(&end, call->batch - 1, matrix->stride) && advance(&end, shape.runs - 1, matrix->ld) &&
                advance(&end, shape.length, 1) && end <= size / call->element_size;
    return fits ? 0 : errors->size;
}

/* The results of a batch may interleave. Two that start `distance` elements apart overlap only if a run of
 * one reaches into a run of the other. */
static bool results_overlap(const gemm_matrix *c, footprint shape, size_t batch)
{
    size_t extent = (shape.runs - 1) * c->ld + shape.length;
    for (size_t i = 1, distance = c->stride; i < batch && distance < extent; i++, distance += c->stride)
        if (distance % c->ld < shape.length || c->ld - distance % c->ld < shape.length)
            return true;
    return false;
}

static gemm_operand operand_of(const gemm_matrix *matrix, bool lines_contiguous)
{
    void *host = NULL;
    clGetMemObjectInfo(matrix->buffer, CL_MEM_HOST_PTR, sizeof host, &host, NULL);
    return (gemm_operand){matrix->buffer,
                          matrix->offset,
                          lines_contiguous ? matrix->ld : 1,
                          lines_contiguous ? 1 : matrix->ld,
                          matrix->stride,
                          (uintptr_t)host % CHUNK != 0};
}

int problem_of(const gemm_call *call, cl_context context, gemm_problem *problem)
{
    if (call->layout != CLCACHE_ROW_MAJOR && call->layout != CLCACHE_COL_MAJOR)
        return CLCACHE_INVALID_LAYOUT;
    if (call->trans_a != CLCACHE_NO_TRANS && call->trans_a != CLCACHE_TRANS)
        return CLCACHE_INVALID_TRANS_A;
    if (call->trans_b != CLCACHE_NO_TRANS && call->trans_b != CLCACHE_TRANS)
        return CLCACHE_INVALID_TRANS_B;

    bool row_major = call->layout == CLCACHE_ROW_MAJOR;
    bool a_by_rows = row_major == (call->trans_a == CLCACHE_NO_TRANS);
    bool b_by_rows = row_major == (call->trans_b == CLCACHE_NO_TRANS);
    bool writes = call->m > 0 && call->n > 0 && call->batch > 0;
    bool reads = writes && call->k > 0 && call->alpha != 0;
    const struct {
        const gemm_matrix *matrix;
        footprint shape;
        bool used;
        matrix_errors errors;
    } matrices[] = {
        {&call->a,
         footprint_of(a_by_rows, call->m, call->k),
         reads,
         {CLCACHE_INVALID_LDA, CLCACHE_INVALID_A, CLCACHE_A_TOO_SMALL, CL_MEM_WRITE_ONLY}},
        {&call->b,
         footprint_of(b_by_rows, call->k, call->n),
         reads,
         {CLCACHE_INVALID_LDB, CLCACHE_INVALID_B, CLCACHE_B_TOO_SMALL, CL_MEM_WRITE_ONLY}},
        {&call->c,
         footprint_of(row_major, call->m, call->n),
         writes,
         {CLCACHE_INVALID_LDC, CLCACHE_INVALID_C, CLCACHE_C_TOO_SMALL, CL_MEM_READ_ONLY}},
    };
    for (size_t i = 0; i < 3; i++) {
        if (matrices[i].matrix->ld < matrices[i].shape.length)
            return matrices[i].errors.ld;
        int error = matrices[i].used ? check_buffer(call, matrices[i].matrix, matrices[i].shape, context,
                                                    &matrices[i].errors)
                                     : 0;
        if (error)
            return error;
    }
    if (writes && results_overlap(&call->c, matrices[2].shape, call->batch))
        return CLCACHE_INVALID_C_STRIDE;

    *problem = (gemm_problem){.element_size = call->element_size};
    if (!writes || (!reads && call->beta == 1))
        return 0;

    /* A column-major C lies in memory as the row-major transpose of C. That is the transpose of op(B) times
     * the transpose of op(A), so the inputs change places. */
    problem->m = row_major ? call->m : call->n;
    problem->n = row_major ? call->n : call->m;
    problem->batch = call->batch;
    problem->beta = call->beta;
    problem->c = operand_of(&call->c, true);
    if (reads) {
        problem->k = call->k;
        problem->alpha = call->alpha;
        *(row_major ? &problem->a : &problem->b) = operand_of(&call->a, a_by_rows);
        *(row_major ? &problem->b : &problem->a) = operand_of(&call->b, !b_by_rows);
    }
    return 0;
}

size_t problem_alignment(const gemm_problem *problem, gemm_input input)
{
    const gemm_operand *operand = input == INPUT_A ? &problem->a : &problem->b;
    uint64_t line_stride = problem_lines(problem, input) > 1 ? operand->line_stride : 0;
    uint64_t steps = operand->offset | (operand->k_stride != 1 ? operand->k_stride : line_stride) |
                     (problem->batch > 1 ? operand->batch_stride : 0);
    uint64_t bytes = steps * problem->element_size | operand->misaligned | SECTOR;
    return bytes & -bytes; /* the lowest bit that is set */
}

void problem_cut(const gemm_problem *whole, gemm_input input, size_t length, gemm_problem *first,
                 gemm_problem *second)
{
    *first = *second = *whole;
    if (input == INPUT_B) {
        first->n = length;
        second->n -= length;
        second->b.offset += length * whole->b.line_stride;
        second->c.offset += length;
    } else {
        first->m = length;
        second->m -= length;
        second->a.offset += length * whole->a.line_stride;
        second->c.offset += length * whole->c.line_stride;
    }
}

/* A long side is cut at a multiple of the largest tile, so that the cut adds no partial tiles. */
static size_t half_of(size_t length)
{
    return length > 512 ? round_up(length / 2, 256) : length / 2;
}

bool problem_halve(const gemm_problem *whole, gemm_problem *first, gemm_problem *second)
{
    size_t side = larger(whole->m, whole->n);
    size_t k = whole->element_size == sizeof(cl_half) ? 1 : whole->k;
    *first = *second = *whole;
    if (whole->batch > 1) {
        first->batch = half_of(whole->batch);
        second->batch -= first->batch;
        second->a.offset += first->batch * whole->a.batch_stride;
        second->b.offset += first->batch * whole->b.batch_stride;
        second->c.offset += first->batch * whole->c.batch_stride;
    } else if (k > side) {
        first->k = half_of(k);
        second->k -= first->k;
        second->a.offset += first->k * whole->a.k_stride;
        second->b.offset += first->k * whole->b.k_stride;
        second->beta = 1;
    } else if (side > 1) {
        problem_cut(whole, whole->n > whole->m ? INPUT_B : INPUT_A, half_of(side), first, second);
    } else {
        return false;
    }
    return true;
}

gemm_problem problem_swapped(const gemm_problem *problem)
{
    gemm_problem swapped = *problem;
    swapped.m = problem->n;
    swapped.n = problem->m;
    swapped.a = problem->b;
    swapped.b = problem->a;
    return swapped;
}
