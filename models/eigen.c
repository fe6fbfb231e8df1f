#include "models/eigen.h"

#include "common/memory.h"

// OpenBLAS exports it without a header.
void ssyevd_(const char *job, const char *triangle, const int *size, float *matrix,
             const int *stride, float *values, float *work, const int *work_size, int *indices,
             const int *index_count, int *info, size_t job_length, size_t triangle_length);

bool kg_eigen_decompose(float *matrix, int order, float *values) {
    kg_arena scratch = {0};
    int work_size = 1 + 6 * order + 2 * order * order, index_count = 3 + 5 * order, info = -1;
    float *work = kg_arena_floats(&scratch, work_size);
    int *indices = kg_arena_alloc(&scratch, index_count, sizeof(int));
    if (!scratch.failed)
        ssyevd_("V", "U", &order, matrix, &order, values, work, &work_size, indices, &index_count,
                &info, 1, 1);
    kg_arena_free(&scratch);
    return info == 0;
}
