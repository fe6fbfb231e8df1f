#include "pipeline/api/filter_sheet.h"

#include "common/numbers.h"
#include "models/core/matrix.h"
#include "models/velocity/model.h"

#include <math.h>
#include <string.h>

enum { TILE_SIDE = 40, INNER_GAP = 1, OUTER_GAP = 6, PAPER = 255, MOST_PIXELS = 1 << 26 };

typedef struct {
    const char *filters[2];
    const char *bases[2]; // Null for filters that lie on pixels already.
} pairing;

// The first whose tensors a file has is taken.
static const pairing PAIRINGS[] = {
    {{"x_filters", "y_filters"}, {"whitening.basis", "whitening.basis"}},
    {{"x_filters", "y_filters"}, {NULL, NULL}},
    {{"first.u", "first.v"}, {"patches.basis", "changes.basis"}},
    {{"first.u", "first.v"}, {"whitening.basis", "whitening.basis"}}};

typedef struct {
    const kg_tensor *filters[2], *bases[2];
    int first, stride, count; // The factors that are drawn.
    int width, height, zoom;
} filter_pairs;

static bool find_pairs(filter_pairs *pairs, const kg_model_file *file) {
    for (const pairing *names = PAIRINGS; names < PAIRINGS + KG_COUNT(PAIRINGS); names++) {
        bool found = true;
        for (int side = 0; side < 2; side++) {
            const char *basis = names->bases[side];
            pairs->filters[side] = kg_model_file_tensor(file, names->filters[side]);
            pairs->bases[side] = basis ? kg_model_file_tensor(file, basis) : NULL;
            found = found && pairs->filters[side] && (!basis || pairs->bases[side]);
        }
        if (found)
            return true;
    }
    return false;
}

static int pixel_count(const filter_pairs *pairs, int side) {
    return (pairs->bases[side] ? pairs->bases[side] : pairs->filters[side])->columns;
}

// False if the tensors do not fit one another. Images are square unless the file says otherwise.
static bool measure(filter_pairs *pairs, const kg_model_file *file) {
    const kg_tensor *shape = kg_model_file_tensor(file, "image_shape");
    int pixels = pixel_count(pairs, 0), factors = pairs->filters[0]->rows;
    float height = shape ? shape->values[0] : sqrtf((float)pixels);
    pairs->height = (int)kg_clampf(height, 1, KG_LARGEST_SIDE);
    pairs->width = pixels / pairs->height;
    pairs->zoom = kg_divide_up(TILE_SIDE, kg_max(pairs->width, pairs->height));
    // A velocity model's four factors only rearrange one pair of filters.
    bool tied = strcmp(kg_model_file_kind(file), KG_VELOCITY_KIND) == 0;
    pairs->first = tied ? KG_FACTOR_AB : 0;
    pairs->stride = tied ? KG_FACTORS_A_PAIR : 1;
    pairs->count = factors / pairs->stride;
    for (int side = 0; side < 2; side++)
        if (pixel_count(pairs, side) != pairs->width * pairs->height ||
            pairs->filters[side]->rows != factors ||
            (pairs->bases[side] && pairs->bases[side]->rows > pairs->filters[side]->columns))
            return false;
    return pairs->count > 0;
}

// An input beyond the whitening's components is a constant, and has no picture.
static void to_pixels(const filter_pairs *pairs, int side, int factor, float *pixels) {
    const kg_tensor *filters = pairs->filters[side], *basis = pairs->bases[side];
    const float *filter = filters->values + (size_t)factor * filters->columns;
    if (basis)
        kg_multiply(pixels, 0, filter, basis->values, 1, basis->rows, basis->columns);
    else
        memcpy(pixels, filter, filters->columns * sizeof(float));
}

static void draw_pair(const filter_pairs *pairs, int factor, float *pixels, uint8_t *corner,
                      ptrdiff_t stride) {
    int area = pairs->width * pairs->height, zoom = pairs->zoom;
    for (int side = 0; side < 2; side++)
        to_pixels(pairs, side, factor, pixels + side * area);
    float gain = 127 / fmaxf(fabsf(pixels[cblas_isamax(2 * area, pixels, 1)]), 1e-20f);
    for (int side = 0; side < 2; side++, pixels += area, corner += pairs->width * zoom + INNER_GAP)
        for (int y = 0; y < pairs->height * zoom; y++)
            for (int x = 0; x < pairs->width * zoom; x++)
                corner[y * stride + x] =
                    (uint8_t)lrintf(128 + gain * pixels[y / zoom * pairs->width + x / zoom]);
}

kg_status kg_filter_sheet(kg_plane *sheet, const kg_model_file *file, kg_arena *arena,
                          const kg_logger *log) {
    const char *name = kg_model_file_name(file);
    filter_pairs pairs;
    if (!find_pairs(&pairs, file))
        return kg_fail(log, KG_FAILED, "%s: only a finished model has filter pairs to draw", name);
    if (!measure(&pairs, file))
        return kg_fail(log, KG_FAILED, "%s: the filters do not have the shape of an image", name);
    int across = 2 * pairs.width * pairs.zoom + INNER_GAP + OUTER_GAP;
    int down = pairs.height * pairs.zoom + OUTER_GAP;
    if ((double)pairs.count * across * down > MOST_PIXELS)
        return kg_fail(log, KG_FAILED, "%s: the filters are too many or too large to draw", name);
    int columns = (int)ceil(sqrt(pairs.count / 2.0)), rows = kg_divide_up(pairs.count, columns);
    *sheet = kg_plane_alloc(arena, columns * across + OUTER_GAP, rows * down + OUTER_GAP, 0);
    float *pixels = kg_arena_floats(arena, 2 * (size_t)pairs.width * pairs.height);
    if (arena->failed)
        return kg_out_of_memory(log);
    memset(sheet->pixels, PAPER, sheet->stride * sheet->height);
    for (int i = 0; i < pairs.count; i++)
        draw_pair(&pairs, pairs.first + i * pairs.stride, pixels,
                  kg_plane_row(sheet, i / columns * down + OUTER_GAP) + i % columns * across +
                      OUTER_GAP,
                  sheet->stride);
    return KG_OK;
}
