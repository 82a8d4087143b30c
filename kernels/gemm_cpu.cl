/* Matrix product for CPUs. Each work-item runs on one core, and computes one part of C after another.
 *
 * It packs TILE_K x TILE_N of B into its share of the scratch buffer, which stays in the second-level cache.
 * It then multiplies WORK_M rows of A at a time by that, with WORK_M x WORK_N sums in vector registers of
 * WIDTH elements. Halves become floats as they are packed, and their sums stay in the scratch buffer until
 * all of k is done. */
#include "gemm.h"

typedef JOIN(REAL, WIDTH) vector;
typedef vector __attribute__((aligned(sizeof(real)))) unaligned_vector;

#define VECTORS (WORK_N / WIDTH)
#define CACHE_LINE (64 / (int)sizeof(real))
#define VECTOR_AT(address) (*(global unaligned_vector *)(address))

#ifdef HALF
#define LOAD_VECTOR(address) JOIN(vload_half, WIDTH)(0, address)
#else
#define LOAD_VECTOR(address) VECTOR_AT(address)
#endif

/* OpenCL's prefetch() does nothing on PoCL. Clang's builtin works, but cannot be used where the kernel is
 * compiled to SPIR-V. */
#if defined(__x86_64__) || defined(__aarch64__)
#define PREFETCH(address) __builtin_prefetch((const void *)(size_t)(address), 0, 2)
#else
#define PREFETCH(address) prefetch(address, 1)
#endif

/* Without this, Clang splits vectors of 512 bits in two, and the sums do not fit in registers. */
#if defined(__x86_64__) && defined(__clang__)
#define WHOLE_VECTORS __attribute__((min_vector_width(sizeof(vector) * 8)))
#else
#define WHOLE_VECTORS
#endif

INLINE void transpose(vector square[WIDTH])
{
    UNROLLED_FOR (int round = 1; round < WIDTH; round *= 2) {
        vector mixed[WIDTH];
        UNROLLED_FOR (int i = 0; i < WIDTH / 2; i++) {
            mixed[i] = (vector)(square[2 * i].even, square[2 * i + 1].even);
            mixed[i + WIDTH / 2] = (vector)(square[2 * i].odd, square[2 * i + 1].odd);
        }
        UNROLLED_FOR (int i = 0; i < WIDTH; i++)
            square[i] = mixed[i];
    }
}

/* The address of a packed element. The lines are grouped into panels of `panel` lines, and a panel holds all
 * its lines' elements for one k before those for the next. */
INLINE global real *packed_at(global real *packed, uint panel, uint depth, uint line, uint k)
{
    return packed + (line / panel * depth + k) * panel + line % panel;
}

/* Packs a matrix whose neighbouring lines are adjacent in memory. The last vector is padded with zeros. */
INLINE void pack_across(global real *packed, uint panel, global const element *from, ulong k_stride,
                        uint lines, uint depth)
{
    uint whole = lines / WIDTH * WIDTH;
    for (uint k = 0; k < depth; k++, from += k_stride) {
        ROLLED_FOR (uint line = 0; line < whole; line += WIDTH) {
            PREFETCH(from + 8 * k_stride + line);
            VECTOR_AT(packed_at(packed, panel, depth, line, k)) = LOAD_VECTOR(from + line);
        }
        if (whole < lines) {
            global real *last = packed_at(packed, panel, depth, whole, k);
            VECTOR_AT(last) = 0;
            ROLLED_FOR (uint line = whole; line < lines; line++)
                last[line - whole] = LOAD(from + line);
        }
    }
}

/* Packs a matrix whose lines are contiguous. The last vector is padded with copies of the last line. */
INLINE void pack_along(global real *packed, global const element *from, ulong line_stride, uint lines,
                       uint depth)
{
    for (uint first = 0; first < lines; first += WIDTH) {
        uint k = 0;
        for (; k + WIDTH <= depth; k += WIDTH) {
            vector square[WIDTH];
            UNROLLED_FOR (uint i = 0; i < WIDTH; i++) {
                global const element *source = from + min(first + i, lines - 1) * line_stride + k;
                PREFETCH(source + WIDTH * line_stride);
                square[i] = LOAD_VECTOR(source);
            }
            transpose(square);
            UNROLLED_FOR (uint i = 0; i < WIDTH; i++)
                VECTOR_AT(packed_at(packed, WORK_N, depth, first, k) + i * WORK_N) = square[i];
        }
        ROLLED_FOR (; k < depth; k++)
            ROLLED_FOR (uint i = 0; i < WIDTH; i++)
                packed_at(packed, WORK_N, depth, first, k)[i] =
                    LOAD(from + min(first + i, lines - 1) * line_stride + k);
    }
}

/* One update of up to WORK_M x WORK_N elements of C. */
typedef struct {
    global const real *a;
    ulong a_line_stride, a_k_stride;
    global const element *next_a; /* the rows that come next, to prefetch */
    ulong next_a_stride;
    global const real *b; /* a packed panel */
    global real *c;
    ulong c_line_stride;
    uint rows, columns, depth;
    real alpha, beta;
} block;

INLINE void update_vector(global real *c, vector product, real beta)
{
    VECTOR_AT(c) = beta == 0 ? product : product + beta * VECTOR_AT(c);
}

/* Prefetches one cache line from each of the next rows of A, and one row of C. The loop calls this as it
 * goes, because a few prefetches at a time do not hold up the arithmetic. */
INLINE void look_ahead(const block *at, uint k)
{
    uint row = k / CACHE_LINE;
    UNROLLED_FOR (int i = 0; i < WORK_M; i++)
        PREFETCH(at->next_a + i * at->next_a_stride + k);
    if (row < at->rows)
        UNROLLED_FOR (int j = 0; j < WORK_N + CACHE_LINE; j += CACHE_LINE)
            PREFETCH(at->c + row * at->c_line_stride + (j < WORK_N ? j : WORK_N - 1));
}

/* Computes a block that is `vectors` vectors wide. That is a constant at each call, so that the sums stay in
 * registers. */
INLINE void multiply_vectors(const block *at, const int vectors)
{
    vector sums[WORK_M][VECTORS];
    global const real *a_rows[WORK_M];
    UNROLLED_FOR (uint i = 0; i < WORK_M; i++) {
        a_rows[i] = at->a + min(i, at->rows - 1) * at->a_line_stride;
        UNROLLED_FOR (int j = 0; j < VECTORS; j++)
            sums[i][j] = 0;
    }

    global const real *b = at->b;
    ulong a_index = 0;
    for (uint done = 0; done < at->depth; done += CACHE_LINE) {
        look_ahead(at, done);
        ROLLED_FOR (uint left = min(at->depth - done, (uint)CACHE_LINE); left > 0; left--) {
            UNROLLED_FOR (int i = 0; i < WORK_M; i++) {
                vector a = a_rows[i][a_index];
                UNROLLED_FOR (int j = 0; j < VECTORS; j++)
                    if (j < vectors)
                        sums[i][j] += a * VECTOR_AT(b + j * WIDTH);
            }
            a_index += at->a_k_stride;
            b += WORK_N;
        }
    }

    if (vectors == VECTORS && at->rows == WORK_M && at->columns == WORK_N) {
        UNROLLED_FOR (int i = 0; i < WORK_M; i++)
            UNROLLED_FOR (int j = 0; j < VECTORS; j++)
                update_vector(at->c + i * at->c_line_stride + j * WIDTH, at->alpha * sums[i][j], at->beta);
        return;
    }

    /* A block at an edge of C stores only the sums that lie inside C. */
    union {
        vector vectors[VECTORS];
        real elements[WORK_N];
    } edge[WORK_M];
    UNROLLED_FOR (int i = 0; i < WORK_M; i++)
        UNROLLED_FOR (int j = 0; j < VECTORS; j++)
            edge[i].vectors[j] = at->alpha * sums[i][j];
    ROLLED_FOR (uint i = 0; i < at->rows; i++) {
        global real *c = at->c + i * at->c_line_stride;
        uint j = 0;
        ROLLED_FOR (; j + WIDTH <= at->columns; j += WIDTH)
            update_vector(c + j, edge[i].vectors[j / WIDTH], at->beta);
#ifndef HALF
        ROLLED_FOR (; j < at->columns; j++)
            update(c + j, edge[i].elements[j], at->beta);
#endif
    }
}

/* Multiplies up to WORK_M rows of A by all the packed panels. */
INLINE void multiply_rows(block at, uint columns)
{
    for (uint column = 0; column < columns; column += WORK_N, at.b += at.depth * WORK_N, at.c += WORK_N) {
        at.columns = min(columns - column, (uint)WORK_N);
        uint vectors = divide_up(at.columns, WIDTH);
        if (vectors == 1)
            multiply_vectors(&at, 1);
        else if (vectors == 2)
            multiply_vectors(&at, 2);
        else if (VECTORS > 3 && vectors == 3)
            multiply_vectors(&at, 3);
        else if (VECTORS > 2)
            multiply_vectors(&at, VECTORS);
    }
}

/* Points a block at its rows of an A that is not transposed. It packs them first if they are halves, or if
 * that is faster. */
INLINE void take_rows(block *at, global const element *a, ulong stride, uint columns, global real *packed)
{
    at->next_a = a + WORK_M * stride;
    at->next_a_stride = stride;
    at->a_k_stride = 1;
#ifndef HALF
    /* Rows that lie whole pages apart push each other out of the first-level cache, which costs more than a
     * copy once they are used for several panels. */
    if (stride * sizeof(real) % 4096 != 0 || columns <= 4 * WORK_N) {
        at->a = a;
        at->a_line_stride = stride;
        return;
    }
#endif
    pack_across(packed, TILE_K, a, stride, at->depth, at->rows);
    at->a = packed;
    at->a_line_stride = TILE_K;
}

/* Multiplies `rows` rows of A by the packed B. A transposed A is packed, TILE_M rows at a time. */
INLINE void sweep(block at, global const element *a, ulong4 a_layout, uint rows, uint columns,
                  global real *packed_a)
{
    for (uint row = 0; row < rows; row += WORK_M, at.c += WORK_M * at.c_line_stride) {
        global const element *first = a + row * a_layout.LINE_STRIDE;
        at.rows = min(rows - row, (uint)WORK_M);
        if (a_layout.K_STRIDE == 1) {
            take_rows(&at, first, a_layout.LINE_STRIDE, columns, packed_a);
        } else {
            if (row % TILE_M == 0)
                pack_across(packed_a, TILE_M, first, a_layout.K_STRIDE, min(rows - row, (uint)TILE_M),
                            at.depth);
            at.a = packed_a + row % TILE_M;
            at.a_line_stride = 1;
            at.a_k_stride = TILE_M;
            at.next_a = (global const element *)packed_a;
            at.next_a_stride = 0;
        }
        multiply_rows(at, columns);
    }
}

#ifdef HALF
/* Updates a part of C from its final sums, whose rows lie TILE_N apart. */
INLINE void round_sums(global half *c, ulong c_stride, global const real *sums, uint rows, uint columns,
                       real alpha, real beta)
{
    for (uint i = 0; i < rows; i++, c += c_stride, sums += TILE_N) {
        uint j = 0;
        ROLLED_FOR (; j + WIDTH <= columns; j += WIDTH) {
            vector product = alpha * VECTOR_AT(sums + j);
            JOIN(vstore_half, WIDTH)(beta == 0 ? product : product + beta * LOAD_VECTOR(c + j), 0, c + j);
        }
        ROLLED_FOR (; j < columns; j++)
            update(c + j, alpha * sums[j], beta);
    }
}
#endif

/* The tasks are divided, in order, among queues. A work-item empties its own queue and then takes tasks from
 * the others, so a core that starts late or runs slowly delays no other. Each queue has a counter on its own
 * cache line of the scratch buffer's header, and the last line counts the work-items that are done. */
#define MAX_QUEUES 63
#define COUNTER_AT(scratch, line) ((volatile global uint *)(scratch) + 16 * (line))

/* Returns the work-item's next task, or `tasks` if none is left. *emptied counts the queues that it has found
 * empty. */
INLINE uint next_task(global real *scratch, uint tasks, uint *emptied)
{
    uint queues = min((uint)get_global_size(0), (uint)MAX_QUEUES);
    for (; *emptied < queues; ++*emptied) {
        ulong queue = (get_global_id(0) + *emptied) % queues;
        uint first = queue * tasks / queues;
        uint length = (queue + 1) * tasks / queues - first;
        uint drawn = atomic_inc(COUNTER_AT(scratch, queue));
        if (drawn < length)
            return first + drawn;
    }

    /* The last work-item to end resets the counters for the next launch. */
    if (atomic_inc(COUNTER_AT(scratch, MAX_QUEUES)) == get_global_size(0) - 1) {
        for (uint queue = 0; queue < queues; queue++)
            atomic_xchg(COUNTER_AT(scratch, queue), 0);
        atomic_xchg(COUNTER_AT(scratch, MAX_QUEUES), 0);
    }
    return tasks;
}

/* A task is a part of C of part_rows x part_columns, at most TILE_N wide. Tasks are numbered down each strip
 * of columns. A work-item has `share` values of the scratch buffer. */
kernel GROUP_OF(1) WHOLE_VECTORS void multiply(GEMM_ARGUMENTS, uint part_rows, uint part_columns, uint share)
{
    global real *packed_b = scratch + SCRATCH_HEADER + get_global_id(0) * share;
    global real *packed_a = packed_b + TILE_N * TILE_K;
    uint down = divide_up(size.M, part_rows);
    uint across = divide_up(size.N, part_columns);
    uint tasks = down * across * size.BATCH;

    /* k is cut into as few passes as possible, of about equal length. With k = 0 there is still one pass,
     * which scales C. */
    uint end_k = max(size.K, 1U);
    uint k_step = divide_up(divide_up(end_k, divide_up(end_k, TILE_K)), CACHE_LINE) * CACHE_LINE;

    /* If a strip of B fits for all of k, it stays packed for the next task. */
    uint packed_width = divide_up(part_columns, WORK_N) * WORK_N;
    bool strip_fits = end_k <= TILE_N * TILE_K / packed_width;
    uint packed_strip = UINT_MAX;

    for (uint task, emptied = 0; (task = next_task(scratch, tasks, &emptied)) < tasks;) {
        uint strip = task / down;
        uint matrix = strip / across;
        uint row = task % down * part_rows;
        uint column = strip % across * part_columns;
        uint rows = min(size.M - row, part_rows);
        uint columns = min(size.N - column, part_columns);
        global element *part = c + line_start(c_layout, matrix, row) + column;
#ifdef HALF
        block at = {.c = packed_a + TILE_M * TILE_K, .c_line_stride = TILE_N, .alpha = 1};
        uint swept = divide_up(columns, WIDTH) * WIDTH;
#else
        block at = {.c = part, .c_line_stride = c_layout.LINE_STRIDE, .alpha = alpha, .beta = beta};
        uint swept = columns;
#endif
        for (uint k = 0; k < end_k; k += k_step, at.beta = 1) {
            global real *packed = packed_b + (strip_fits ? k * packed_width : 0);
            global const element *from = b + line_start(b_layout, matrix, column) + k * b_layout.K_STRIDE;
            at.b = packed;
            at.depth = min(size.K - k, k_step);
            if (strip != packed_strip && b_layout.K_STRIDE == 1)
                pack_along(packed, from, b_layout.LINE_STRIDE, columns, at.depth);
            else if (strip != packed_strip)
                pack_across(packed, WORK_N, from, b_layout.K_STRIDE, columns, at.depth);
            sweep(at, a + line_start(a_layout, matrix, row) + k * a_layout.K_STRIDE, a_layout, rows, swept,
                  packed_a);
        }
        packed_strip = strip_fits ? strip : UINT_MAX;
#ifdef HALF
        round_sums(part, c_layout.LINE_STRIDE, at.c, rows, columns, alpha, beta);
#endif
    }
}
