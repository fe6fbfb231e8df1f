// Patches of photos that shift or rotate. New content comes in at their edges, as in a video.
#include "common/numbers.h"
#include "pipeline/training/papers/dataset.h"

enum { TAPS = 4, LARGEST_SIDE = 256 };

typedef struct {
    float x, y;
} point;

// Catmull-Rom, for the pixels from one before the place to two after it.
static inline void cubic_weights(float part, float weights[TAPS]) {
    weights[0] = ((-0.5f * part + 1) * part - 0.5f) * part;
    weights[1] = (1.5f * part - 2.5f) * part * part + 1;
    weights[2] = ((-1.5f * part + 2) * part + 0.5f) * part;
    weights[3] = (0.5f * part - 0.5f) * part * part;
}

static inline int whole_part(float place) {
    int whole = (int)place;
    return whole - (place < (float)whole);
}

// The edges repeat.
static inline void read_row(const kg_plane *photo, int left, int y, int count, float *values) {
    const uint8_t *row = kg_plane_row(photo, kg_clamp(y, 0, photo->height - 1));
    if (left >= 0 && left + count <= photo->width)
        for (int x = 0; x < count; x++)
            values[x] = row[left + x];
    else
        for (int x = 0; x < count; x++)
            values[x] = row[kg_clamp(left + x, 0, photo->width - 1)];
}

// A square of `side` pixels whose first lies at `corner`, between the photo's.
static inline void sample_square(const kg_plane *photo, point corner, int side, float *pixels) {
    int left = whole_part(corner.x), top = whole_part(corner.y), width = side + TAPS - 1;
    float across[TAPS], down[TAPS], rows[TAPS][LARGEST_SIDE + TAPS], blend[LARGEST_SIDE + TAPS];
    cubic_weights(corner.x - (float)left, across);
    cubic_weights(corner.y - (float)top, down);
    for (int y = 0; y < TAPS - 1; y++)
        read_row(photo, left - 1, top - 1 + y, width, rows[y]);
    for (int y = 0; y < side; y++, pixels += side) {
        read_row(photo, left - 1, top + 2 + y, width, rows[(y + 3) % TAPS]);
        for (int x = 0; x < width; x++)
            blend[x] = down[0] * rows[y % TAPS][x] + down[1] * rows[(y + 1) % TAPS][x] +
                       down[2] * rows[(y + 2) % TAPS][x] + down[3] * rows[(y + 3) % TAPS][x];
        // NOLINTBEGIN(clang-analyzer-core.UndefinedBinaryOperatorResult): `width` covers the taps.
        for (int x = 0; x < side; x++)
            pixels[x] = (across[0] * blend[x] + across[1] * blend[x + 1] +
                         across[2] * blend[x + 2] + across[3] * blend[x + 3]) *
                        (1.0f / 255);
        // NOLINTEND(clang-analyzer-core.UndefinedBinaryOperatorResult)
    }
}

// `offset` leads from the centre to the first pixel, before the content is turned clockwise.
static void sample_turned(const kg_plane *photo, point centre, point offset, float degrees,
                          int side, float *pixels) {
    float cosine = cosf(degrees * (float)M_PI / 180), sine = sinf(degrees * (float)M_PI / 180);
    for (int y = 0; y < side; y++)
        for (int x = 0; x < side; x++) {
            point from = {offset.x + (float)x, offset.y + (float)y};
            sample_square(photo,
                          (point){centre.x + cosine * from.x + sine * from.y,
                                  centre.y - sine * from.x + cosine * from.y},
                          1, pixels++);
        }
}

// The quadrant, and whether it lies outside the circle that holds half of all vectors.
static int class_of_shift(point shift, float range) {
    bool far = shift.x * shift.x + shift.y * shift.y > 2 * range * range / (float)M_PI;
    return 4 * far + 2 * (shift.y < 0) + (shift.x < 0);
}

static int class_of_turn(float degrees, float range) {
    return kg_min((int)((degrees + range) / (2 * range) * KG_SOURCE_CLASSES),
                  KG_SOURCE_CLASSES - 1);
}

static point draw_point(kg_random *random, point low, point high) {
    float x = kg_random_between(random, low.x, high.x);
    return (point){x, kg_random_between(random, low.y, high.y)};
}

int kg_draw_warps(const kg_dataset *dataset, kg_draw *draw, float *pixels) {
    const kg_dataset_options *options = &dataset->options;
    const kg_pictures *photos = &dataset->parts[draw->part];
    const kg_plane *photo = &photos->planes[kg_random_below(&draw->random, photos->count)];
    float range = options->range, width = (float)photo->width, height = (float)photo->height;
    float margin = fminf(3.0f * (float)options->size, fminf(width, height) / 2);
    point centre = draw_point(&draw->random, (point){margin, margin},
                              (point){width - margin, height - margin});
    point least = {-range, -range}, most = {range, range};
    point velocity = draw_point(&draw->random, least, most);
    point acceleration =
        options->accelerate ? draw_point(&draw->random, least, most) : (point){0, 0};
    float middle = (float)(options->size - 1) / 2;
    point offset = {(float)draw->left - middle, (float)draw->top - middle};
    for (int frame = 0; frame < draw->length; frame++, pixels += draw->side * draw->side) {
        float t = (float)(options->backwards ? KG_SEED_FRAMES - 1 - frame : frame);
        point moved = {t * (velocity.x + t * acceleration.x / 2),
                       t * (velocity.y + t * acceleration.y / 2)};
        if (options->kind == KG_DATASET_ROTATIONS)
            sample_turned(photo, centre, offset, moved.x, draw->side, pixels);
        else
            sample_square(photo,
                          (point){centre.x + offset.x - moved.x, centre.y + offset.y - moved.y},
                          draw->side, pixels);
    }
    point labelled = options->accelerate ? acceleration : velocity;
    return options->kind == KG_DATASET_ROTATIONS ? class_of_turn(labelled.x, range)
                                                 : class_of_shift(labelled, range);
}
