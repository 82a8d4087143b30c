/* How gemm_staged.cl holds tiles in local memory, and copies them there.
 *
 * A tile keeps the orientation that its matrix has in memory, which is called its form. It is made of squares
 * of TILE_K lines by TILE_K values of k. A row of a square is 128 bytes that are adjacent in the matrix, and
 * consists of eight chunks of 16 bytes. The chunks are permuted (swizzled) by the row's number, so that
 * reading a row or a column causes no bank conflicts. A place is an offset in a tile, in bytes. */
#ifndef GEMM_STAGE_H
#define GEMM_STAGE_H

#include "gemm_gpu.h"
#include "gemm_nvidia.h"

#define ROW_SIZE 128
#define CHUNK_SIZE 16
#define CHUNK (CHUNK_SIZE / ELEMENT_SIZE)

/* A stage is a tile of A and then one of B. */
#define A_SIZE (TILE_M * ROW_SIZE)
#define STAGE_SIZE ((TILE_M + TILE_N) * ROW_SIZE)

/* A type that can hold an element's bits. Without cl_khr_fp16, a kernel may not have variables of type
 * half. */
#ifdef HALF
typedef ushort bits;
#else
typedef real bits;
#endif

typedef struct {
    uint of_b;    /* 1 for a tile of B, 0 for a tile of A */
    uint along_k; /* 1 if each row is part of a line, 0 if each row holds one value of k */
} tile_form;

/* The place of an element, by its row and column. The permutation repeats after PERIOD rows, and depends on
 * who reads the tile. Multiply-adds read every fourth row at once. On the tensor cores, wgmma dictates the
 * permutation for B, and the one for A and for doubles also suits reads of single elements. */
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

/* The place of an element, by its line and k. Each bit of those flips fixed bits of the result, so the places
 * of two offsets that share no bit can be combined with ^. */
INLINE uint place_of(tile_form form, uint line, uint k)
{
    uint across = place_in_rows(form, line / TILE_K * TILE_K + k, line % TILE_K);
    return across ^ (across ^ place_in_rows(form, line, k)) * form.along_k;
}

/* Makes the compiler keep a value in a register, which it would otherwise compute again in each round of a
 * loop. */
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

/* `line` and `k` count from the reader's own line and k, and must share no set bit with those. */
INLINE local const uchar *reader_address(local const uchar *tile, reader in, const int line, const int k)
{
    return tile + line / TILE_K * TILE_K * ROW_SIZE + (in.place ^ place_of(in.form, line % TILE_K, k));
}

/* A work-item's share in copying one input: the same chunk of every COPY_ROWS-th row. */
#define COPY_ROWS (THREADS / 8)
typedef struct {
    tile_form form;
    uint place;
    int lines;        /* the matrix's lines from the start of the tile on */
    int lines_wanted; /* the matrix's lines from the work-item's first chunk on */
    int least_depth;  /* With less of k left than this, a whole chunk could reach past the matrix. */
    global const uchar *next;
    ulong row_step;    /* the bytes to its next chunk in the same square */
    ulong square_step; /* the bytes to its next chunk, if that is in another square */
    ulong tile_step;   /* the bytes to the next tile along k */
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

/* If the chunk is wanted, starts to copy `count` elements into it and fills the rest with zeros. */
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

/* Counts the elements of the work-item's chunk, in this row of the tile, that lie inside the matrix. */
INLINE int count_inside(const copier *share, uint row, int k_left)
{
    int lines_left = share->lines - (int)(row / TILE_K * TILE_K);
    int rows = share->form.along_k ? lines_left : k_left;
    int columns = share->form.along_k ? k_left : lines_left;
    return (int)(row % TILE_K) < rows ? clamp(columns - (int)get_local_id(0) % 8 * CHUNK, 0, CHUNK) : 0;
}

/* The address in local memory of the work-item's chunk, `i` rows after its first one. */
INLINE local uchar *copy_target(local uchar *tile, const copier *share, uint i)
{
    tile += share->place ^ place_in_rows(share->form, i % PERIOD, 0);
#if PTX /* This keeps the remaining offset an immediate operand of the copy. */
    __asm__("" : "+l"(tile));
#endif
    return tile + i / PERIOD * PERIOD * ROW_SIZE;
}

/* The bytes in the matrix from that chunk to the work-item's next one. */
INLINE ulong copy_step(const copier *share, uint i)
{
    return (i + COPY_ROWS) % TILE_K ? share->row_step : share->square_step;
}

/* Lines past the end of the matrix are not copied, since their sums are never stored. `inside` says that the
 * tile has no such lines, and is a constant at each call. */
INLINE void copy_whole_chunks(local uchar *tile, const int lines, const copier *share, const bool inside)
{
    global const uchar *from = share->next;
    UNROLLED_FOR (int i = 0; i < lines; from += copy_step(share, i), i += COPY_ROWS) {
        KEEP("l", from);
        int line = i / TILE_K * TILE_K + i % TILE_K * (int)share->form.along_k;
        copy_chunk(copy_target(tile, share, i), from, CHUNK, inside ? true : line < share->lines_wanted);
    }
}

/* Copies a tile at the end of k, and pads it with zeros. */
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
    COMMIT_COPIES();
}

INLINE local uchar *next_stage(local uchar *stages, local uchar *stage)
{
    return (uint)(size_t)stage == (uint)(size_t)stages + (STAGES - 1) * STAGE_SIZE ? stages
                                                                                   : stage + STAGE_SIZE;
}

#endif
