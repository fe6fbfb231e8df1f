#include "models/whitening.h"

#include "common/numbers.h"
#include "models/matrix.h"

#include <math.h>
#include <string.h>

// LAPACK's symmetric eigen-decomposition, which OpenBLAS exports without a header.
void ssyev_(const char *job, const char *triangle, const int *size, float *matrix,
            const int *stride, float *values, float *work, const int *work_size, int *info,
            size_t job_length, size_t triangle_length);

enum { BLOCK = 256 };

static void add_scatter(float *scatter, float *block, const float *patches, int count, int size) {
    for (int n = 0; n < count; n++, patches += size) {
        float sum = 0;
        for (int i = 0; i < size; i++)
            sum += patches[i];
        for (int i = 0; i < size; i++)
            block[n * size + i] = patches[i] - sum / size;
    }
    kg_transpose_multiply(scatter, 1, block, block, size, count, size);
}

// The eigenvalues ascend, and the first belongs to the mean that was removed.
static int count_components(const float *values, int size, float share, int most) {
    double total = 0, kept = 0;
    for (int i = 1; i < size; i++)
        total += values[i];
    int components = 0;
    while (components < kg_min(most, size - 1) && kept < share * total)
        kept += values[size - ++components];
    return components;
}

kg_status kg_whitening_fit(kg_whitening *whitening, kg_arena *arena, const float *patches,
                           int count, int size, float share, int most, float noise,
                           const kg_logger *log) {
    kg_arena scratch = {0};
    int work_size = BLOCK * size, info = 0;
    float *vectors = kg_arena_floats(&scratch, (size_t)size * size);
    float *values = kg_arena_floats(&scratch, size), *work = kg_arena_floats(&scratch, work_size);
    *whitening = (kg_whitening){size, 0, kg_arena_floats(arena, (size_t)size * size),
                                kg_arena_floats(arena, (size_t)size * size)};
    if (scratch.failed || arena->failed) {
        kg_arena_free(&scratch);
        return kg_out_of_memory(log);
    }
    for (int n = 0; n < count; n += BLOCK)
        add_scatter(vectors, work, patches + (size_t)n * size, kg_min(BLOCK, count - n), size);
    ssyev_("V", "U", &size, vectors, &size, values, work, &work_size, &info, 1, 1);
    whitening->components = info ? 0 : count_components(values, size, share, most);
    for (int c = 0; c < whitening->components; c++) {
        const float *vector = vectors + (size_t)(size - 1 - c) * size;
        float deviation = sqrtf(fmaxf(values[size - 1 - c] / count + noise, 1e-12f)), sum = 0;
        for (int i = 0; i < size; i++)
            sum += vector[i];
        for (int i = 0; i < size; i++) {
            whitening->basis[c * size + i] = (vector[i] - sum / size) / deviation;
            whitening->inverse[c * size + i] = (vector[i] - sum / size) * deviation;
        }
    }
    kg_arena_free(&scratch);
    if (!whitening->components)
        return kg_fail(log, KG_FAILED, "the training patches have no texture to learn from");
    return KG_OK;
}

void kg_whiten(const kg_whitening *whitening, const float *patches, int count, float *whitened) {
    kg_multiply_by_transpose(whitened, 0, patches, whitening->basis, count, whitening->size,
                             whitening->components);
}

void kg_whitening_in_place(const kg_whitening *whitening, float *matrix) {
    int size = whitening->size;
    memset(matrix, 0, sizeof(float) * size * size);
    for (int c = 0; c < whitening->components; c++) {
        const float *row = whitening->basis + c * size;
        float length = fmaxf(cblas_snrm2(size, row, 1), 1e-20f);
        cblas_sger(CblasRowMajor, size, size, 1 / length, row, 1, row, 1, matrix, size);
    }
}
