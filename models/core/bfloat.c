#include "models/core/bfloat.h"

#include "common/numbers.h"

#ifdef __x86_64__
#include <immintrin.h>
#include <stdbool.h>

#define WIDE __attribute__((target("avx512f,avx512bw,avx512bf16")))
#define WIDE_INLINE WIDE static inline __attribute__((always_inline))

// A panel holds LANES rows of a, or columns of b, with two steps of the depth in each lane.
// Two panels of b stay in the first cache while a block of a passes.
enum {
    LANES = 16,
    DEPTH = 256,
    PAIRS = DEPTH / 2,
    BLOCK_PANELS = 32,
    TILE_ROWS = 8,
    TILE_PANELS = 2
};
// The spare line keeps panels off the same sets of the cache.
typedef __m512i panel[PAIRS + 1];

typedef struct {
    const float *values;
    int lines, depth;
    bool along_depth; // Whether neighbours in memory are neighbours in the depth.
} operand;

WIDE_INLINE __mmask16 first_lanes(int count) {
    return (__mmask16)((1u << kg_clamp(count, 0, LANES)) - 1);
}

WIDE_INLINE __m512i round_both(__m512 low, __m512 high) {
    return (__m512i)_mm512_cvtne2ps_pbh(high, low);
}

WIDE_INLINE void transpose(__m512i square[LANES]) {
    const __m512i low = _mm512_setr_epi32(0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23);
    const __m512i high = _mm512_add_epi32(low, _mm512_set1_epi32(LANES / 2));
#pragma GCC unroll 4
    for (int round = 1; round < LANES; round *= 2) {
        __m512i zipped[LANES];
#pragma GCC unroll 16
        for (int i = 0; i < LANES; i++)
            zipped[i] = _mm512_permutex2var_epi32(square[i / 2], i % 2 ? high : low,
                                                  square[i / 2 + LANES / 2]);
#pragma GCC unroll 16
        for (int i = 0; i < LANES; i++)
            square[i] = zipped[i];
    }
}

WIDE static void pack_along(panel out, const float *values, size_t stride, int lines, int depth) {
    for (int k = 0; k < depth; k += 2 * LANES) {
        __mmask16 low = first_lanes(depth - k), high = first_lanes(depth - k - LANES);
        __m512i square[LANES];
#pragma GCC unroll 16
        for (int i = 0; i < LANES; i++) {
            const float *line = values + kg_min(i, lines - 1) * stride + k;
            square[i] = round_both(_mm512_maskz_loadu_ps(low, line),
                                   _mm512_maskz_loadu_ps(high, line + LANES));
        }
        transpose(square);
#pragma GCC unroll 16
        for (int i = 0; i < LANES; i++)
            out[k / 2 + i] = square[i];
    }
}

// Row by row, because rows a power of two apart would evict each other from the cache.
WIDE static void pack_across(panel *out, const float *values, size_t stride, int lines, int depth) {
    const __m512i lane = _mm512_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
    const __m512i zip = _mm512_add_epi32(_mm512_mullo_epi32(lane, _mm512_set1_epi32(0x10001)),
                                         _mm512_set1_epi32(LANES << 16));
    for (int k = 0; k < depth; k += 2, values += 2 * stride)
        for (int line = 0; line < lines; line += LANES) {
            __mmask16 used = first_lanes(lines - line);
            __m512 even = _mm512_maskz_loadu_ps(used, values + line);
            __m512 odd = _mm512_maskz_loadu_ps(k + 1 < depth ? used : 0, values + stride + line);
            out[line / LANES][k / 2] = _mm512_permutexvar_epi16(zip, round_both(even, odd));
        }
}

WIDE static void pack(panel *out, operand from, int line, int lines, int k, int depth) {
    if (!from.along_depth) {
        pack_across(out, from.values + (size_t)k * from.lines + line, from.lines, lines, depth);
        return;
    }
    for (int i = 0; i < lines; i += LANES)
        pack_along(*out++, from.values + (size_t)(line + i) * from.depth + k, from.depth, lines - i,
                   depth);
}

typedef struct {
    float *out;
    size_t stride;
    int rows, columns, depth;
    bool keep;
} target;

WIDE_INLINE void multiply_tile(const target *to, int row, const int *a, panel *b, int panels) {
    __m512 sums[TILE_ROWS][TILE_PANELS];
#pragma GCC unroll 16
    for (int i = 0; i < TILE_ROWS * TILE_PANELS; i++)
        sums[i / TILE_PANELS][i % TILE_PANELS] = _mm512_setzero_ps();
    for (int k = 0; 2 * k < to->depth; k++, a += LANES) {
#pragma GCC unroll 8
        for (int i = 0; i < TILE_ROWS; i++) {
            __m512i pair = _mm512_set1_epi32(a[i]);
#pragma GCC unroll 2
            for (int j = 0; j < panels; j++)
                // GCC 12 copies the sum to another register around the intrinsic.
                __asm__("vdpbf16ps %2, %1, %0" : "+v"(sums[i][j]) : "v"(pair), "v"(b[j][k]));
        }
    }
#pragma GCC unroll 8
    for (int i = 0; i < TILE_ROWS; i++)
#pragma GCC unroll 2
        for (int j = 0; j < panels; j++) {
            if (row + i >= to->rows)
                return;
            __mmask16 used = first_lanes(to->columns - j * LANES);
            float *out = to->out + (row + i) * to->stride + j * LANES;
            if (to->keep)
                sums[i][j] += _mm512_maskz_loadu_ps(used, out);
            _mm512_mask_storeu_ps(out, used, sums[i][j]);
        }
}

WIDE static void multiply_panels(target to, panel *a, panel *b) {
    for (int row = 0; row < to.rows; row += TILE_ROWS) {
        const int *pairs = (const int *)a[row / LANES] + row % LANES;
        if (to.columns > LANES)
            multiply_tile(&to, row, pairs, b, 2);
        else
            multiply_tile(&to, row, pairs, b, 1);
    }
}

WIDE static void multiply(kg_operands operands, float *out, float keep, const float *a,
                          const float *b, int rows, int depth, int columns) {
    enum { BLOCK = BLOCK_PANELS * LANES, WIDTH = 4 * TILE_PANELS * LANES };
    operand left = {a, rows, depth, operands != KG_AT_B},
            right = {b, columns, depth, operands == KG_A_BT};
    panel left_panels[BLOCK_PANELS], right_panels[WIDTH / LANES];
    for (int row = 0; row < rows; row += BLOCK)
        for (int k = 0; k < depth; k += DEPTH) {
            target to = {
                NULL,          columns, kg_min(BLOCK, rows - row), 0, kg_min(DEPTH, depth - k),
                k || keep != 0};
            pack(left_panels, left, row, to.rows, k, to.depth);
            for (int column = 0; column < columns; column += TILE_PANELS * LANES) {
                to.out = out + (size_t)row * columns + column;
                to.columns = columns - column;
                if (column % WIDTH == 0)
                    pack(right_panels, right, column, kg_min(WIDTH, to.columns), k, to.depth);
                multiply_panels(to, left_panels, right_panels + column % WIDTH / LANES);
            }
        }
}
#endif

kg_multiplier *kg_bfloat_multiplier(kg_cpu cpu) {
#ifdef __x86_64__
    if (cpu == KG_CPU_AVX512 && __builtin_cpu_supports("avx512bf16"))
        return multiply;
#endif
    (void)cpu;
    return kg_multiply_exactly;
}
