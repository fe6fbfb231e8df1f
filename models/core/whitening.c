#include "models/core/whitening.h"

#include "common/numbers.h"
#include "models/core/matrix.h"

#include <math.h>
#include <string.h>

// LAPACK's symmetric eigen-decomposition, which OpenBLAS exports without a header.
void ssyevd_(const char *job, const char *triangle, const int *size, float *matrix,
             const int *stride, float *values, float *work, const int *work_size, int *indices,
             const int *index_count, int *info, size_t job_length, size_t triangle_length);

// Of the patches' scatter, in ascending order of their values.
typedef struct {
    int count;
    float *values, *vectors;
} axes;

static float mean_of(const float *values, int size) {
    float sum = 0;
    for (int i = 0; i < size; i++)
        sum += values[i];
    return sum / (float)size;
}

// With fewer patches than pixels it is far quicker to decompose the patches' products with each
// other. Each vector then says how much of each patch makes up an axis.
static axes find_axes(kg_arena *scratch, const float *centred, int count, int size) {
    int order = kg_min(count, size);
    axes found = {0, kg_arena_floats(scratch, order),
                  kg_arena_floats(scratch, (size_t)order * order)};
    int work_size = 1 + 6 * order + 2 * order * order, index_count = 3 + 5 * order, info = 0;
    float *work = kg_arena_floats(scratch, work_size);
    int *indices = kg_arena_alloc(scratch, index_count, sizeof(int));
    if (scratch->failed)
        return found;
    cblas_ssyrk(CblasRowMajor, CblasLower, count < size ? CblasNoTrans : CblasTrans, order,
                kg_max(count, size), 1, centred, size, 0, found.vectors, order);
    ssyevd_("V", "U", &order, found.vectors, &order, found.values, work, &work_size, indices,
            &index_count, &info, 1, 1);
    found.count = info ? 0 : order;
    return found;
}

// The weakest axis is left out: it belongs to the mean that was removed.
static int count_components(const axes *found, float share, int most) {
    double total = 0, kept = 0;
    for (int i = 1; i < found->count; i++)
        total += found->values[i];
    int components = 0;
    while (components < kg_min(most, found->count - 1) && kept < share * total)
        kept += found->values[found->count - ++components];
    return components;
}

static void set_components(const kg_whitening *whitening, const axes *found, const float *centred,
                           int count, float noise) {
    int size = whitening->size, components = whitening->components;
    const float *strongest = found->vectors + (size_t)(found->count - components) * found->count;
    if (count < size)
        kg_multiply(whitening->inverse, 0, strongest, centred, components, count, size);
    else
        memcpy(whitening->inverse, strongest, sizeof(float) * components * size);
    for (int c = 0; c < components; c++)
        memcpy(whitening->basis + (size_t)c * size,
               whitening->inverse + (size_t)(components - 1 - c) * size, sizeof(float) * size);
    for (int c = 0; c < components; c++) {
        float *axis = whitening->basis + (size_t)c * size,
              *inverse = whitening->inverse + (size_t)c * size;
        float variance = found->values[found->count - 1 - c] / (float)count;
        float deviation = sqrtf(fmaxf(variance + noise, 1e-12f));
        float mean = mean_of(axis, size), length = fmaxf(cblas_snrm2(size, axis, 1), 1e-20f);
        for (int i = 0; i < size; i++) {
            inverse[i] = (axis[i] - mean) / length * deviation;
            axis[i] = (axis[i] - mean) / length / deviation;
        }
    }
}

kg_status kg_whitening_fit(kg_whitening *whitening, kg_arena *arena, const float *patches,
                           int count, int size, float share, int most, float noise,
                           const kg_logger *log) {
    kg_arena scratch = {0};
    float *centred = kg_arena_floats(&scratch, (size_t)count * size);
    for (size_t first = 0; centred && first < (size_t)count * size; first += size) {
        float mean = mean_of(patches + first, size);
        for (int i = 0; i < size; i++)
            centred[first + i] = patches[first + i] - mean;
    }
    axes found = find_axes(&scratch, centred, count, size);
    int components = count_components(&found, share, most);
    *whitening = (kg_whitening){size, components, kg_arena_floats(arena, (size_t)components * size),
                                kg_arena_floats(arena, (size_t)components * size)};
    bool failed = scratch.failed || arena->failed;
    if (!failed && components)
        set_components(whitening, &found, centred, count, noise);
    kg_arena_free(&scratch);
    if (failed)
        return kg_out_of_memory(log);
    if (!components)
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
