#include "pipeline/analysis/background/path.h"

enum { SIDE = 16, AREA = SIDE * SIDE, TAPS = 4, MOST_PATCHES = 128, FEWEST_PATCHES = 6 };
// A jolt, a flash or a passing lorry may hide a key frame for so many steps.
enum { PATIENCE = 12 };

// Of a key frame's patches, so many must be found to correct the path, and to keep the key frame.
static const float LEAST_FOUND = 0.25f, LEAST_KEPT = 0.45f;
static const float LEAST_CORRELATION = 0.6f;
// Patches are only shifted, so they do not match beyond this many degrees, or this much zoom.
static const double MOST_ROTATION = 3, MOST_ZOOM = 0.04;
static const double MOST_SHIFT = 0.6; // Of half the frame.
// In pixels: how far from its expected place a patch may be, and a correction worth repeating.
static const float TOLERANCE = 0.8f, LARGE_CORRECTION = 0.03f;

typedef struct {
    kg_point centre;
    // All three have no mean, and the gradients nothing of `values`, so that light does not matter.
    float values[AREA], along_x[AREA], along_y[AREA];
    float energy, xx, xy, yy; // Their sums of products.
} patch;

struct kg_camera_path {
    kg_lens lens;
    kg_similarity to_key, from_key;
    int count;  // 0 with no key frame.
    int misses; // Steps in a row that found too few.
    patch patches[MOST_PATCHES];
    kg_samples found;
};

kg_camera_path *kg_camera_path_alloc(kg_arena *arena, const kg_lens *lens) {
    kg_camera_path *path = kg_arena_alloc(arena, 1, sizeof *path);
    if (path) {
        path->lens = *lens;
        path->found = kg_samples_alloc(arena, MOST_PATCHES);
        kg_camera_path_restart(path);
    }
    return path;
}

void kg_camera_path_restart(kg_camera_path *path) {
    path->to_key = path->from_key = KG_NO_MOVE;
    path->count = 0;
}

kg_similarity kg_camera_path_total(const kg_camera_path *path) {
    return kg_similarity_then(path->to_key, path->from_key, &path->lens);
}

// A cubic B-spline, or its slope. It blurs alike at every fraction, so none is favoured.
static void spline_taps(float taps[TAPS], float t, bool slope) {
    float s = 1 - t;
    taps[0] = slope ? -s * s / 2 : s * s * s / 6;
    taps[1] = slope ? t * (1.5f * t - 2) : 2.0f / 3 + t * t * (t / 2 - 1);
    taps[2] = slope ? s * (2 - 1.5f * s) : 2.0f / 3 + s * s * (s / 2 - 1);
    taps[3] = slope ? t * t / 2 : t * t * t / 6;
}

// False if the patch is not all within the plane.
static bool sample(float values[AREA], const kg_plane *plane, kg_point centre, bool slope_x,
                   bool slope_y) {
    float left = centre.x - (SIDE - 1) / 2.0f, top = centre.y - (SIDE - 1) / 2.0f;
    if (!(left >= 1 && top >= 1 && left + SIDE + TAPS <= (float)plane->width &&
          top + SIDE + TAPS <= (float)plane->height))
        return false;
    float across[TAPS], down[TAPS], pixels[SIDE + TAPS][SIDE + TAPS], rows[SIDE + TAPS][SIDE];
    spline_taps(across, left - floorf(left), slope_x);
    spline_taps(down, top - floorf(top), slope_y);
    for (int y = 0; y < SIDE + TAPS - 1; y++) {
        const uint8_t *source = kg_plane_row(plane, (int)top - 1 + y) + (int)left - 1;
        for (int x = 0; x < SIDE + TAPS; x++)
            pixels[y][x] = (float)(source[x] - 128);
    }
    for (int y = 0; y < SIDE + TAPS - 1; y++)
        for (int x = 0; x < SIDE; x++)
            rows[y][x] = across[0] * pixels[y][x] + across[1] * pixels[y][x + 1] +
                         across[2] * pixels[y][x + 2] + across[3] * pixels[y][x + 3];
    for (int y = 0; y < SIDE; y++)
        for (int x = 0; x < SIDE; x++)
            values[y * SIDE + x] = down[0] * rows[y][x] + down[1] * rows[y + 1][x] +
                                   down[2] * rows[y + 2][x] + down[3] * rows[y + 3][x];
    return true;
}

static float dot(const float *a, const float *b) {
    float sum = 0;
#pragma omp simd reduction(+ : sum) simdlen(16)
    for (int i = 0; i < AREA; i++)
        sum += a[i] * b[i];
    return sum;
}

static void remove_mean(float *values) {
    float sum = 0;
#pragma omp simd reduction(+ : sum) simdlen(16)
    for (int i = 0; i < AREA; i++)
        sum += values[i];
    for (int i = 0; i < AREA; i++)
        values[i] -= sum / AREA;
}

static void remove_light(float *gradient, const patch *from) {
    remove_mean(gradient);
    float share = dot(gradient, from->values) / from->energy;
    for (int i = 0; i < AREA; i++)
        gradient[i] -= share * from->values[i];
}

static bool take_patch(patch *taken, const kg_plane *plane, kg_point centre) {
    // On whole pixels, because between them noise and its gradient are correlated.
    centre = taken->centre = (kg_point){floorf(centre.x) + 0.5f, floorf(centre.y) + 0.5f};
    if (!sample(taken->values, plane, centre, false, false))
        return false;
    sample(taken->along_x, plane, centre, true, false);
    sample(taken->along_y, plane, centre, false, true);
    remove_mean(taken->values);
    taken->energy = dot(taken->values, taken->values) + 1e-3f;
    remove_light(taken->along_x, taken);
    remove_light(taken->along_y, taken);
    taken->xx = dot(taken->along_x, taken->along_x);
    taken->xy = dot(taken->along_x, taken->along_y);
    taken->yy = dot(taken->along_y, taken->along_y);
    return taken->xx * taken->yy - taken->xy * taken->xy > 1;
}

static void take_key_frame(kg_camera_path *path, kg_drift drift, const kg_samples *voters,
                           const kg_plane *before) {
    const kg_lens *lens = &path->lens;
    path->to_key = kg_camera_path_total(path);
    path->from_key = KG_NO_MOVE;
    path->misses = path->count = 0;
    float tolerance = 0.4f * kg_coarseness(lens);
    int tries = kg_min(voters->count, MOST_PATCHES);
    for (int k = 0; k < tries; k++) {
        int i = k * voters->count / tries;
        kg_point off = kg_sample_residual(voters, i, drift, lens->curvature);
        kg_point centre = {(voters->x[i] - voters->u[i]) / lens->aspect + lens->centre.x,
                           voters->y[i] - voters->v[i] + lens->centre.y};
        if (kg_length(off.x, off.y) < tolerance)
            path->count += take_patch(&path->patches[path->count], before, centre);
    }
    if (path->count < FEWEST_PATCHES)
        path->count = 0;
}

// One step of Lucas and Kanade's method. Its gradients are the key frame's alone, so the new
// frame's noise cannot pull it. Gives the weight of the answer, which is 0 for no match.
static float find_patch(const patch *key, const kg_plane *now, kg_point at, kg_point *off) {
    float values[AREA];
    if (!sample(values, now, at, false, false))
        return 0;
    remove_mean(values);
    float shared = dot(values, key->values), energy = dot(values, values) + 1e-3f;
    if (shared < LEAST_CORRELATION * sqrtf(energy * key->energy))
        return 0;
    float gain = shared / key->energy, determinant = key->xx * key->yy - key->xy * key->xy;
    float x = dot(values, key->along_x) / gain, y = dot(values, key->along_y) / gain;
    *off = (kg_point){(key->xy * y - key->yy * x) / determinant,
                      (key->xy * x - key->xx * y) / determinant};
    // In its weaker direction. The cap keeps a few bold captions from outweighing the scene.
    float variance =
        (energy / gain / gain - key->energy) / AREA * (key->xx + key->yy) / determinant;
    return 1 / (1 + kg_larger(variance, 0) / (0.02f * 0.02f));
}

// Gives the share of the patches that are found, and how far from their expected places.
static float find_key_frame(kg_camera_path *path, const kg_plane *now, float tolerance,
                            kg_drift *correction) {
    kg_samples *found = &path->found;
    kg_pixel_map map = kg_similarity_map(path->from_key, &path->lens);
    found->count = 0;
    for (const patch *key = path->patches; key < path->patches + path->count; key++) {
        kg_point at = kg_pixel_map_at(&map, key->centre), off = {0};
        float weight = find_patch(key, now, at, &off);
        kg_samples_add(found, &path->lens, at, off, weight);
    }
    float widest = tolerance;
    *correction = kg_drift_settled(found, (kg_drift){0}, 0, &tolerance);
    int agreeing = 0;
    for (int i = 0; i < found->count; i++) {
        kg_point off = kg_sample_residual(found, i, *correction, 0);
        agreeing += kg_length(off.x, off.y) < widest / 2;
    }
    return agreeing < FEWEST_PATCHES ? 0 : (float)agreeing / (float)path->count;
}

static void move_on(kg_camera_path *path, kg_drift drift) {
    path->from_key =
        kg_similarity_then(path->from_key, kg_drift_similarity(drift, &path->lens), &path->lens);
}

// A fast move bends the picture, through a rolling shutter or parallax.
static void anchor(kg_camera_path *path, const kg_plane *now, float speed) {
    float share = 0, tolerance = TOLERANCE * kg_coarseness(&path->lens) + 0.15f * speed;
    for (int pass = 0; pass < 3; pass++) {
        kg_drift correction;
        share = find_key_frame(path, now, tolerance, &correction);
        if (share < LEAST_FOUND)
            break;
        move_on(path, correction);
        if (kg_drift_reach(correction, &path->lens) < LARGE_CORRECTION * (float)(1 + 2 * pass))
            break;
    }
    path->misses = share < LEAST_KEPT ? path->misses + 1 : 0;
}

static bool has_left_key_frame(const kg_camera_path *path) {
    kg_similarity move = path->from_key;
    kg_point half = path->lens.centre;
    return path->misses > PATIENCE || fabs(move.rotation) > MOST_ROTATION ||
           fabs(move.zoom - 1) > MOST_ZOOM ||
           fabs(move.dx / half.x) + fabs(move.dy / half.y) > MOST_SHIFT;
}

void kg_camera_path_step(kg_camera_path *path, kg_drift drift, const kg_samples *voters,
                         const kg_plane *now, const kg_plane *before) {
    if (voters && (!path->count || has_left_key_frame(path)))
        take_key_frame(path, drift, voters, before);
    move_on(path, drift);
    if (path->count && path->misses <= PATIENCE)
        anchor(path, now, kg_drift_reach(drift, &path->lens));
}
