#include "models/kernels/lanes.h"
#include "models/velocity/kernels.h"

enum { RUN = 256 };

// 1 3 3 1 each way.
static void halve_row(uint8_t *target, const uint8_t *source, ptrdiff_t stride, int width) {
    uint16_t columns[2 * RUN + 2] = {0};
    for (int first = 0; first < width; first += RUN) {
        int count = kg_min(RUN, width - first);
        const uint8_t *in = source + 2 * first - 1;
        for (int x = 0; x < 2 * count + 2; x++)
            columns[x] = in[x - stride] + 3 * (in[x] + in[x + stride]) + in[x + 2 * stride];
        for (int x = 0; x < count; x++) {
            const uint16_t *four = columns + 2 * x;
            target[first + x] = (uint16_t)(four[0] + 3 * (four[1] + four[2]) + four[3] + 32) >> 6;
        }
    }
}

static void sample(const kg_plane *plane, int x, int y, float values[KG_PATCH_AREA]) {
    patch sampled;
    patch_sample(&sampled, plane, x, y);
    for (int i = 0; i < KG_PATCH_AREA; i++)
        values[i] = sampled.pixels[i];
}

const kg_patch_kernels KG_KERNEL_TABLE(kg_patch_kernels_for) = {halve_row, sample};
