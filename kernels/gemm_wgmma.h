/* Computes the sums of gemm_mma.h with wgmma. By that instruction, four warps of an H100 multiply 64 lines of
 * A, from registers, by up to 256 lines of B, from local memory, and meanwhile go on with other work.
 *
 * NVIDIA's OpenCL compiler refuses these instructions, so they are written as comments of the PTX, which the
 * library turns into code (libclcache/driver/nvidia/ptx.h). In any other build has_wgmma() is false. */
#ifndef GEMM_WGMMA_H
#define GEMM_WGMMA_H

#include "gemm_mma.h"

#define ON_SM_90A "\n// clcache sm_90a: "

/* The assembler sees the answer as a constant, and drops the path that is not taken. */
INLINE bool has_wgmma(void)
{
    uint answer;
    __asm__("mov.u32 %0, 0;" ON_SM_90A "mov.u32 %0, 1;\n" : "=r"(answer));
    return answer;
}

/* The operands of one instruction's sums, which cover all of a warp's columns. */
#define SUMS_4(at, j) "+f"((at)[0][j]), "+f"((at)[0][j + 1]), "+f"((at)[1][j]), "+f"((at)[1][j + 1])
#define SUMS_16(at, j) SUMS_4(at, j), SUMS_4(at, j + 2), SUMS_4(at, j + 4), SUMS_4(at, j + 6)
#define SUMS_32(at, j) SUMS_16(at, j), SUMS_16(at, j + 8)
#define SUMS_64(at, j) SUMS_32(at, j), SUMS_32(at, j + 16)
#define SUMS_128(at, j) SUMS_64(at, j), SUMS_64(at, j + 32)
#define NAMES_32                                             \
    "%0,%1,%2,%3,%4,%5,%6,%7,%8,%9,%10,%11,%12,%13,%14,%15," \
    "%16,%17,%18,%19,%20,%21,%22,%23,%24,%25,%26,%27,%28,%29,%30,%31"
#define NAMES_64                                                                \
    NAMES_32 ","                                                                \
             "%32,%33,%34,%35,%36,%37,%38,%39,%40,%41,%42,%43,%44,%45,%46,%47," \
             "%48,%49,%50,%51,%52,%53,%54,%55,%56,%57,%58,%59,%60,%61,%62,%63"
#define NAMES_128                                                                           \
    NAMES_64 ","                                                                            \
             "%64,%65,%66,%67,%68,%69,%70,%71,%72,%73,%74,%75,%76,%77,%78,%79,"             \
             "%80,%81,%82,%83,%84,%85,%86,%87,%88,%89,%90,%91,%92,%93,%94,%95,"             \
             "%96,%97,%98,%99,%100,%101,%102,%103,%104,%105,%106,%107,%108,%109,%110,%111," \
             "%112,%113,%114,%115,%116,%117,%118,%119,%120,%121,%122,%123,%124,%125,%126,%127"
#if WARP_COLUMNS == 64
#define SHAPE "m64n64"
#define SUMS SUMS_32
#define NAMES NAMES_32
#elif WARP_COLUMNS == 128
#define SHAPE "m64n128"
#define SUMS SUMS_64
#define NAMES NAMES_64
#else
#define SHAPE "m64n256"
#define SUMS SUMS_128
#define NAMES NAMES_128
#endif

#define WGMMA(types, last)                                                                  \
    __asm__ volatile(ON_SM_90A "wgmma.mma_async.sync.aligned." SHAPE types " {" NAMES "}, " \
                               "{%[x],%[y],%[z],%[w]}, %[b], 1, 1, 1" last ";\n"            \
                     : SUMS(sums, 0)                                                        \
                     : [x] "r"(a.x), [y] "r"(a.y), [z] "r"(a.z), [w] "r"(a.w), [b] "l"(descriptor))

INLINE void start_product(float sums[2][WORK_N], fragment a, local const uchar *b, tile_form b_form, int k)
{
    /* The descriptor tells wgmma where B is. It holds the start, the distance between squares and the
     * distance between groups of 8 rows, all in units of 16 bytes. Its last field selects the permutation of
     * the chunks. */
    b += warp_column(get_local_id(0)) * ROW_SIZE + k * (b_form.along_k ? ELEMENT_SIZE : ROW_SIZE);
    ulong descriptor = as_ulong(
        (uint2)((uint)(size_t)b / 16 + (TILE_K * ROW_SIZE / 16 << 16), 8 * ROW_SIZE / 16 + (1 << 30)));
#ifdef HALF
    if (b_form.along_k)
        WGMMA("k16.f32.f16.f16", ", 0");
    else
        WGMMA("k16.f32.f16.f16", ", 1");
#else
    WGMMA("k8.f32.tf32.tf32", "");
#endif
}

#define ON_SM_90A_DO(instruction) __asm__ volatile(ON_SM_90A instruction ";\n" ::: "memory")

/* Starts the products of half a stage. At most one other half may be under way, for lack of registers. */
INLINE void start_half(float sums[WORK_M][WORK_N], local const uchar *stage, reader of_a, tile_form b_form,
                       const int first_k)
{
    fragment a[WORK_M / 2][2];
    UNROLLED_FOR (int step = 0; step < 2; step++)
        UNROLLED_FOR (int i = 0; i < WORK_M / 2; i++)
            a[i][step] = read_fragment(stage, of_a, ROW_OF(2 * i), first_k + step * FRAGMENT_K);

    /* The empty statements make the compiler load these registers before the fence. */
    UNROLLED_FOR (int step = 0; step < 2; step++)
        UNROLLED_FOR (int i = 0; i < WORK_M / 2; i++)
            __asm__ volatile("" ::"r"(a[i][step].x), "r"(a[i][step].y), "r"(a[i][step].z), "r"(a[i][step].w));
    ON_SM_90A_DO("wgmma.fence.sync.aligned");
    UNROLLED_FOR (int step = 0; step < 2; step++)
        UNROLLED_FOR (int i = 0; i < WORK_M / 2; i++)
            start_product(sums + 2 * i, a[i][step], stage + A_SIZE, b_form, first_k + step * FRAGMENT_K);
    ON_SM_90A_DO("wgmma.commit_group.sync.aligned");
}

/* The tensor cores still read one stage while the next begins, so a stage can be refilled only one barrier
 * later. The caller has started to fill FILLED stages. */
#define FILLED (STAGES - 2)
INLINE void sum_by_wgmma(float sums[WORK_M][WORK_N], local uchar *stages, copier a, copier b, int depth)
{
    reader of_a = reader_for(a.form);
    local uchar *stage = stages;
    local uchar *spare = stages + FILLED * STAGE_SIZE;
    ROLLED_FOR (; depth > 0;
                depth -= TILE_K, spare = next_stage(stages, spare), stage = next_stage(stages, stage)) {
        AWAIT_COPIES(FILLED - 1);
        /* This fence makes the copies visible to wgmma, which reads local memory by another path. */
        ON_SM_90A_DO("fence.proxy.async.shared::cta");
        barrier(CLK_LOCAL_MEM_FENCE);
        start_half(sums, stage, of_a, b.form, 0);
        fill_stage(spare, &a, &b, depth - FILLED * TILE_K);
        ON_SM_90A_DO("wgmma.wait_group.sync.aligned 1");
        start_half(sums, stage, of_a, b.form, TILE_K / 2);
        ON_SM_90A_DO("wgmma.wait_group.sync.aligned 1");
    }

    /* The empty statements keep the compiler from reading a sum before the wait. */
    ON_SM_90A_DO("wgmma.wait_group.sync.aligned 0");
    UNROLLED_FOR (int i = 0; i < WORK_M; i += 2)
        __asm__ volatile("" : SUMS(sums + i, 0));
}

#endif
