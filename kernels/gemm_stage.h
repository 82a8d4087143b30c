/* How gemm_staged.cl holds tiles in local memory, and copies them there.
 *
 * A tile keeps the orientation of its matrix. It is made of squares of TILE_K lines by TILE_K values of k,
 * whose rows are 128 bytes that are adjacent in the matrix. The 16-byte chunks of a row are permuted by the
 * row's number, so that neither rows nor columns meet in one bank of local memory. */
#ifndef GEMM_STAGE_H
#define GEMM_STAGE_H

#include "gemm_gpu.h"

#define ROW_SIZE 128
#define CHUNK_SIZE 16
#define CHUNK (CHUNK_SIZE / ELEMENT_SIZE)

/* A stage is a tile of A and then one of B. */
#define A_SIZE (TILE_M * ROW_SIZE)
#define STAGE_SIZE ((TILE_M + TILE_N) * ROW_SIZE)

/* An element as mere bits, which a kernel may hold even where it is a half. */
#ifdef HALF
typedef ushort bits;
#else
typedef real bits;
#endif

typedef struct {
    uint of_b;
    uint along_k; /* 1 if its rows are lines, 0 if each holds one k */
} tile_form;

/* In bytes. The permutation repeats after PERIOD rows. Multiply-adds read every fourth row at once. For the
 * tensor cores, wgmma dictates B's, and the other also suits reads of single elements. */
#define PERIOD (TENSOR ? 8 : 32)
INLINE uint place_in_rows(tile_form form, uint row, uint column)
{
#if TENSOR
    uint flipped = ELEMENT_SIZE < 8 && form.of_b ? row % 8 : row % 4 * 2 + row / 4 % 2;
#else
    uint flipped = row / 4 % 8;
#endif
    return row * ROW_SIZE + (column * ELEMENT_SIZE ^ flipped * CHUNK_SIZE);
}

/* Each bit of `line` and `k` flips bits of the result, so the places of two offsets combine by ^. */
INLINE uint place_of(tile_form form, uint line, uint k)
{
    uint across = place_in_rows(form, line / TILE_K * TILE_K + k, line % TILE_K);
    return across ^ (across ^ place_in_rows(form, line, k)) * form.along_k;
}

/* Has the compiler keep a value in a register. It would rather compute it again in each round of a loop. */
#if PTX
#define KEEP(constraint, value) __asm__ volatile("" : "+" constraint(value))
#else
#define KEEP(constraint, value)
#endif

/* What a work-item needs to read a tile: its form, and the place of the first thing that it reads. */
typedef struct {
    tile_form form;
    uint place;
} reader;

INLINE reader reader_at(tile_form form, uint line, uint k)
{
    reader in = {form, place_of(form, line, k)};
    KEEP("r", in.place);
#if ELEMENT_SIZE == 8 /* Otherwise the compiler branches on it in the loop. */
    KEEP("r", in.form.along_k);
#endif
    return in;
}

/* `line` and `k` count from the reader's place, and share no bit with its own. */
INLINE local const uchar *reader_address(local const uchar *tile, reader in, const int line, const int k)
{
    return tile + line / TILE_K * TILE_K * ROW_SIZE + (in.place ^ place_of(in.form, line % TILE_K, k));
}

/* A work-item's share in the copying of one operand: the same chunk of every COPY_ROWS-th row. */
#define COPY_ROWS (THREADS / 8)
typedef struct {
    tile_form form;
    uint place;
    int lines;        /* from the tile's first to the matrix's last */
    int lines_wanted; /* from the first line of its first chunk to the matrix's last */
    int least_depth;  /* that must be left of k for whole chunks to end inside the matrix's rows */
    global const uchar *next;
    ulong row_step, square_step,
        tile_step; /* in bytes: to its next row, if that is in a new square, and along k */
} copier;

INLINE copier copier_for(tile_form form, global const element *data, ulong4 layout, uint matrix,
                         uint first_line, uint lines, uint first_k)
{
    uint row = get_local_id(0) / 8;
    uint column = get_local_id(0) % 8 * CHUNK;
    ulong row_stride = form.along_k ? layout.LINE_STRIDE : layout.K_STRIDE;
    data += line_start(layout, matrix, first_line + row / TILE_K * TILE_K) + first_k * layout.K_STRIDE;
    ulong to_square = max(COPY_ROWS, TILE_K) * layout.LINE_STRIDE - max(TILE_K - COPY_ROWS, 0) * row_stride;
    uint my_line = row / TILE_K * TILE_K + (form.along_k ? row % TILE_K : column);
    copier share = {form,
                    place_in_rows(form, row, column),
                    (int)(lines - first_line),
                    (int)(lines - first_line - my_line),
                    TILE_K + (!form.along_k && lines % CHUNK != 0),
                    (global const uchar *)(data + row % TILE_K * row_stride + column),
                    COPY_ROWS * row_stride * ELEMENT_SIZE,
                    to_square * ELEMENT_SIZE,
                    TILE_K * layout.K_STRIDE * ELEMENT_SIZE};
    KEEP("r", share.place);
    KEEP("l", share.row_step);
    KEEP("l", share.square_step);
    KEEP("l", share.tile_step);
    KEEP("r", share.lines);
    KEEP("r", share.lines_wanted);
    return share;
}

/* Starts to copy `count` elements, and fills the rest of the chunk with zeros; or does nothing. */
INLINE void copy_chunk(local uchar *to, global const uchar *from, int count, bool wanted)
{
#if PTX
    __asm__ volatile(
        "{ .reg .pred wanted; setp.ne.u32 wanted, %3, 0;\n"
        "@wanted cp.async.cg.shared.global.L2::128B [%0], [%1], 16, %2; }" ::"r"((uint)(size_t)to),
        "l"(from), "r"(count * ELEMENT_SIZE), "r"((uint)wanted)
        : "memory");
#else
    for (int i = 0; wanted && i < CHUNK; i++)
        ((local bits *)to)[i] = i < count ? ((global const bits *)from)[i] : 0;
#endif
}

/* The elements of the matrix in a work-item's chunk of a row of the tile. */
INLINE int count_inside(const copier *share, uint row, int k_left)
{
    int lines_left = share->lines - (int)(row / TILE_K * TILE_K);
    int rows = share->form.along_k ? lines_left : k_left;
    int columns = share->form.along_k ? k_left : lines_left;
    return (int)(row % TILE_K) < rows ? clamp(columns - (int)get_local_id(0) % 8 * CHUNK, 0, CHUNK) : 0;
}

/* Where the work-item's chunk goes, from row `i` of the tile on, and how far its next lies in the matrix. */
INLINE local uchar *copy_target(local uchar *tile, const copier *share, uint i)
{
    tile += share->place ^ place_in_rows(share->form, i % PERIOD, 0);
#if PTX /* Keeps the rest a constant of the instruction. */
    __asm__("" : "+l"(tile));
#endif
    return tile + i / PERIOD * PERIOD * ROW_SIZE;
}

INLINE ulong copy_step(const copier *share, uint i)
{
    return (i + COPY_ROWS) % TILE_K ? share->row_step : share->square_step;
}

/* Lines past the matrix's last are left out, since their sums are dropped. `inside`, which says that there
 * are none, is a constant at each call. */
INLINE void copy_whole_chunks(local uchar *tile, const int lines, const copier *share, const bool inside)
{
    global const uchar *from = share->next;
    UNROLLED_FOR (int i = 0; i < lines; from += copy_step(share, i), i += COPY_ROWS) {
        KEEP("l", from);
        int line = i / TILE_K * TILE_K + i % TILE_K * (int)share->form.along_k;
        copy_chunk(copy_target(tile, share, i), from, CHUNK, inside ? true : line < share->lines_wanted);
    }
}

/* The end of k is padded with zeros. */
INLINE void copy_last_chunks(local uchar *tile, const int lines, const copier *share, int k_left)
{
    global const uchar *from = share->next;
    ROLLED_FOR (uint i = 0; i < lines; from += copy_step(share, i), i += COPY_ROWS)
        copy_chunk(copy_target(tile, share, i), from,
                   count_inside(share, i + (uint)get_local_id(0) / 8, k_left), true);
}

INLINE void copy_tile(local uchar *tile, const int lines, copier *share, int k_left)
{
    if (k_left >= TILE_K && share->lines >= lines)
        copy_whole_chunks(tile, lines, share, true);
    else if (k_left >= share->least_depth)
        copy_whole_chunks(tile, lines, share, false);
    else if (k_left > 0)
        copy_last_chunks(tile, lines, share, k_left);
    share->next += share->tile_step;
}

/* Starts to fill a stage with the next tiles, unless k is used up. */
INLINE void fill_stage(local uchar *stage, copier *a, copier *b, int k_left)
{
    copy_tile(stage, TILE_M, a, k_left);
    copy_tile(stage + A_SIZE, TILE_N, b, k_left);
#if PTX
    __asm__ volatile("cp.async.commit_group;" ::: "memory");
#endif
}

INLINE local uchar *next_stage(local uchar *stages, local uchar *stage)
{
    return (uint)(size_t)stage == (uint)(size_t)stages + (STAGES - 1) * STAGE_SIZE ? stages
                                                                                   : stage + STAGE_SIZE;
}

/* Waits until this work-item's part of all but the last `pending` stages has arrived. */
#if PTX
#define AWAIT_COPIES(pending) __asm__ volatile("cp.async.wait_group %0;" ::"n"(pending) : "memory")
#else
#define AWAIT_COPIES(pending)
#endif

#endif
