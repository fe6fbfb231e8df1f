#include "pipeline/analysis/background/rigid_scene.h"

#include "common/random.h"
#include "pipeline/analysis/background/least_squares.h"

#include <stdlib.h>
#include <string.h>

enum {
    MOST_POINTS = 256,
    FEWEST_POINTS = 24,
    CROWD = 80,
    HEADINGS = 16,
    MEETINGS = 16,
    HEADING_ROUNDS = 4
};

// A model that leaves more than this share of its points just outside their tolerance is too
// simple. Movers are far outside, so they do not count.
static const float MOST_NEAR_MISSES = 0.08f, NEAR_MISS = 5;
static const float LEAST_DEPTH_GAIN = 0.06f; // The share of the points that depth must add.
static const float USUAL_CURVATURE = 0.35f;  // Of a lens that sees 60 degrees across.
// The share of the outer points that may lie beyond the scene's bounds, as movers.
static const float STRAYS = 0.1f;

typedef struct {
    float x, y, u, v, weight, tolerance;
    bool is_outer;
} point;

typedef struct {
    int count;
    float weight;
    point all[MOST_POINTS];
} points;

static void gather(points *set, const kg_samples *voters, const kg_lens *lens) {
    float unit = 1 / ((lens->centre.x + 0.5f) * lens->aspect), pixel = kg_coarseness(lens);
    set->count = kg_min(voters->count, MOST_POINTS);
    set->weight = 0;
    for (int k = 0; k < set->count; k++) {
        int i = k * voters->count / set->count;
        float u = voters->u[i], v = voters->v[i];
        kg_point at = {voters->x[i] / lens->aspect + lens->centre.x, voters->y[i] + lens->centre.y};
        set->all[k] = (point){voters->x[i] * unit,
                              voters->y[i] * unit,
                              u,
                              v,
                              voters->weight[i],
                              0.3f * pixel + 0.04f * kg_length(u, v),
                              !kg_is_central(lens, at)};
        set->weight += voters->weight[i];
    }
}

static inline kg_point homography_at(const float h[8], float x, float y) {
    float outwards = h[6] * x + h[7] * y;
    return (kg_point){h[0] + h[2] * x + h[3] * y + outwards * x,
                      h[1] + h[4] * x + h[5] * y + outwards * y};
}

static kg_point off_homography(const float homography[8], const point *p) {
    kg_point expected = homography_at(homography, p->x, p->y);
    return (kg_point){p->u - expected.x, p->v - expected.y};
}

// `shift_x`, `shift_y`, `stretch` and `turn` are a drift's, the last two for a half width.
static void set_homography(float h[8], kg_drift drift, float curvature) {
    const float values[] = {drift.shift_x,
                            drift.shift_y,
                            drift.stretch,
                            -drift.turn,
                            drift.turn,
                            drift.stretch,
                            curvature * drift.shift_x,
                            curvature * drift.shift_y};
    memcpy(h, values, sizeof values);
}

typedef struct {
    float hits, near_misses; // Shares of the weight, and of the weight of both.
} support;

static support support_for(const points *set, const float homography[8]) {
    float hits = 0, near = 1e-6f;
    for (const point *p = set->all; p < set->all + set->count; p++) {
        kg_point off = off_homography(homography, p);
        float distance = kg_length(off.x, off.y) / p->tolerance;
        hits += distance < 1 ? p->weight : 0;
        near += distance < NEAR_MISS ? p->weight : 0;
    }
    return (support){hits / set->weight, 1 - hits / near};
}

static void fit_homography(const points *set, float homography[8]) {
    for (int width = 6; width >= 2; width--) {
        kg_equations equations = {.unknowns = 8};
        for (const point *p = set->all; p < set->all + set->count; p++) {
            kg_point off = off_homography(homography, p);
            float x = p->x, y = p->y;
            float weight = p->weight * kg_agreement(off.x, off.y, (float)width * p->tolerance);
            kg_equations_add(&equations, (float[]){1, 0, x, y, 0, 0, x * x, x * y}, off.x, weight);
            kg_equations_add(&equations, (float[]){0, 1, 0, 0, x, y, x * y, y * y}, off.y, weight);
        }
        for (int i = 2; i < 8; i++) // Points that lie in a band must not bend the rest.
            equations.rows[i][i] += 0.02;
        kg_equations_solve(&equations, homography);
    }
}

// The direction of parallax at a place, and its size for a nearness of 1.
typedef struct {
    float x, y, length;
} ray;

static inline ray ray_at(const float heading[3], float x, float y) {
    float along_x = heading[2] * x - heading[0], along_y = heading[2] * y - heading[1];
    float length = kg_length(along_x, along_y) + 1e-6f;
    return (ray){along_x / length, along_y / length, length};
}

// A heading, the camera's turn that suits it best, and the share of the points that they explain.
typedef struct {
    float heading[3], turn[3], merit;
} travel;

// Depth moves a point only along its ray, so what is across the rays is the turn's alone.
static travel try_heading(const points *set, const float direction[3], const float turn[3],
                          float curvature) {
    travel tried = {.turn = {turn[0], turn[1], turn[2]}};
    float length = kg_length(kg_length(direction[0], direction[1]), direction[2]);
    for (int i = 0; i < 3; i++)
        tried.heading[i] = direction[i] / length;
    float terms[MOST_POINTS][4];
    for (int i = 0; i < set->count; i++) {
        const point *p = &set->all[i];
        ray r = ray_at(tried.heading, p->x, p->y);
        float bend = curvature * (r.x * p->y - r.y * p->x);
        terms[i][0] = bend * p->x - r.y;
        terms[i][1] = bend * p->y + r.x;
        terms[i][2] = r.x * p->x + r.y * p->y;
        terms[i][3] = r.x * p->v - r.y * p->u;
    }
    static const float widths[] = {12, 4, 1.5f};
    for (int pass = 0; pass < KG_COUNT(widths); pass++) {
        bool last = pass == KG_COUNT(widths) - 1;
        kg_equations equations = {3, {{0.02}, {0, 0.02}, {0, 0, 0.02}}};
        for (int i = 0; i < set->count; i++) {
            const float *t = terms[i];
            float off = t[3] - t[0] * tried.turn[0] - t[1] * tried.turn[1] - t[2] * tried.turn[2];
            float weight =
                set->all[i].weight * kg_agreement(off, 0, widths[pass] * set->all[i].tolerance);
            if (last)
                tried.merit += weight / set->weight;
            else
                kg_equations_add(&equations, t, off, weight);
        }
        kg_equations_solve(&equations, tried.turn);
    }
    return tried;
}

// Where the lines of two vectors meet, which is the heading if the camera does not turn.
static void find_meeting(float direction[3], const point *a, const point *b) {
    float side_a = a->x * a->v - a->y * a->u, side_b = b->x * b->v - b->y * b->u;
    direction[0] = a->u * side_b - b->u * side_a;
    direction[1] = a->v * side_b - b->v * side_a;
    direction[2] = a->u * b->v - a->v * b->u + 1e-6f;
}

// Tries headings over half a sphere, and those that pairs suggest, and then ever closer to the
// best.
static travel find_travel(const points *set, const float turn[3], float curvature) {
    travel best = {.merit = -1};
    for (int i = 0; i < HEADINGS; i++) {
        float ahead = 1 - (float)i / (HEADINGS - 1), aside = sqrtf(1 - ahead * ahead);
        float angle = 2.39996f * (float)i; // The golden angle.
        float direction[] = {aside * cosf(angle), aside * sinf(angle), ahead};
        travel tried = try_heading(set, direction, turn, curvature);
        best = tried.merit > best.merit ? tried : best;
    }
    kg_random random = {1};
    for (int i = 0; i < MEETINGS; i++) {
        const point *first = &set->all[kg_random_below(&random, set->count)];
        float direction[3];
        find_meeting(direction, first, &set->all[kg_random_below(&random, set->count)]);
        travel tried = try_heading(set, direction, (float[3]){0}, curvature);
        best = tried.merit > best.merit ? tried : best;
    }
    for (int round = 0; round < HEADING_ROUNDS; round++)
        for (int i = 0; i < 6; i++) {
            float direction[] = {best.heading[0], best.heading[1], best.heading[2]};
            if (fabsf(direction[i / 2]) > 0.8f) // That would hardly turn it.
                continue;
            direction[i / 2] += (i % 2 ? 0.2f : -0.2f) / (float)(1 << round);
            travel tried = try_heading(set, direction, best.turn, curvature);
            best = tried.merit > best.merit ? tried : best;
        }
    return best;
}

static inline float plane_at(const float plane[3], float x, float y) {
    return plane[0] + plane[1] * x + plane[2] * y;
}

// A point that lies on its ray. Near the epipole `length` is small, and `nearness` is unsure.
typedef struct {
    const point *point;
    float nearness, length;
    float pace; // Its whole vector along the ray, as a nearness.
} depth;

static int find_depths(depth *depths, const points *set, const kg_rigid_scene *scene) {
    int count = 0;
    for (const point *p = set->all; p < set->all + set->count; p++) {
        kg_point off = off_homography(scene->homography, p);
        ray r = ray_at(scene->heading, p->x, p->y);
        if (p->is_outer && r.length > 0.1f && fabsf(r.x * off.y - r.y * off.x) < p->tolerance)
            depths[count++] = (depth){p, (r.x * off.x + r.y * off.y) / r.length, r.length,
                                      (r.x * p->u + r.y * p->v) / r.length};
    }
    return count;
}

// By least absolute deviations.
static void fit_plane(float plane[3], const depth *depths, int count) {
    for (int pass = 0; pass < 8; pass++) {
        kg_equations equations = {3, {{0.01}, {0, 0.01}, {0, 0, 0.01}}};
        for (const depth *d = depths; d < depths + count; d++) {
            const point *p = d->point;
            float off = d->nearness - plane_at(plane, p->x, p->y);
            float weight = pass ? d->length / (fabsf(off) + p->tolerance / d->length) : 1;
            kg_equations_add(&equations, (float[]){1, p->x, p->y}, off, weight);
        }
        kg_equations_solve(&equations, plane);
    }
}

static int ascending(const void *a, const void *b) {
    return (*(const float *)a > *(const float *)b) - (*(const float *)a < *(const float *)b);
}

typedef struct {
    float low, high;
} range;

// How far from a plane the depths lie, but for the strays.
static range range_about(const float plane[3], const depth *depths, int count) {
    float offs[MOST_POINTS];
    for (int i = 0; i < count; i++)
        offs[i] = depths[i].nearness - plane_at(plane, depths[i].point->x, depths[i].point->y);
    qsort(offs, count, sizeof *offs, ascending);
    int strays = (int)(STRAYS * (float)count);
    return (range){offs[strays], offs[count - 1 - strays]};
}

// A heading and its opposite have the same rays. With the epipole in view, things plainly spread
// from it or gather to it. Sideways, a turn can hide that, and it counts more that the ground comes
// nearer down the picture.
static bool is_reversed(const float heading[3], const float plane[3], const depth *depths,
                        int count) {
    float pace = 0;
    for (int i = 0; i < count; i++)
        pace += depths[i].pace / (float)count;
    return (fabsf(heading[2]) > 0.7f ? pace : plane[2] + pace / 4) < 0;
}

// The outer part of the picture says how deep the scene is. Little lies behind its main plane,
// which is the ground or a wall, but posts and branches stand far in front of it.
static bool bound_depth(kg_rigid_scene *scene, const points *set) {
    depth depths[MOST_POINTS];
    int count = find_depths(depths, set, scene);
    if (count < FEWEST_POINTS / 2)
        return false;
    float plane[3] = {0};
    fit_plane(plane, depths, count);
    if (is_reversed(scene->heading, plane, depths, count)) {
        for (int i = 0; i < 3; i++) {
            scene->heading[i] = -scene->heading[i];
            plane[i] = -plane[i];
        }
        count = find_depths(depths, set, scene);
    }
    range relief = range_about(plane, depths, count),
          all = range_about((float[3]){0}, depths, count);
    memcpy(scene->furthest, plane, sizeof plane);
    memcpy(scene->nearest, plane, sizeof plane);
    scene->furthest[0] += 1.5f * relief.low;
    scene->nearest[0] += 3 * relief.high + 4 * (all.high - all.low);
    scene->horizon = all.low - 0.25f * (all.high - all.low);
    return true;
}

static void add_depth(kg_rigid_scene *scene, const points *set, kg_drift drift, float curvature,
                      float flat_hits) {
    travel found = find_travel(set, (float[]){drift.shift_x, drift.shift_y, drift.turn}, curvature);
    kg_rigid_scene deep = *scene;
    memcpy(deep.heading, found.heading, sizeof deep.heading);
    set_homography(deep.homography, (kg_drift){found.turn[0], found.turn[1], 0, found.turn[2]},
                   curvature);
    deep.has_depth = found.merit > flat_hits + LEAST_DEPTH_GAIN && bound_depth(&deep, set);
    if (deep.has_depth)
        *scene = deep;
}

// A vector, less the likest one that the scene could have at its place.
static inline kg_point off_depths(const kg_rigid_scene *scene, float x, float y, kg_point off) {
    ray r = ray_at(scene->heading, x, y);
    float least = kg_larger(plane_at(scene->furthest, x, y), scene->horizon);
    float most = kg_larger(plane_at(scene->nearest, x, y), least);
    float along = kg_clampf(off.x * r.x + off.y * r.y, least * r.length, most * r.length);
    return (kg_point){off.x - along * r.x, off.y - along * r.y};
}

// The worse the model fits the outer points, the faster a mover must be. So where nothing fits,
// nothing is reported. The median keeps a large mover from hiding itself in this way.
static float slack_of(const kg_rigid_scene *scene, const points *set) {
    float distances[MOST_POINTS] = {0};
    int count = 0;
    for (const point *p = set->all; p < set->all + set->count; p++) {
        kg_point off = off_homography(scene->homography, p);
        off = scene->has_depth ? off_depths(scene, p->x, p->y, off) : off;
        if (p->is_outer)
            distances[count++] = kg_length(off.x, off.y);
    }
    qsort(distances, count, sizeof *distances, ascending);
    return kg_smaller(3 * distances[count * 3 / 4], 10 * distances[count / 2]);
}

kg_rigid_scene kg_rigid_scene_fit(const kg_samples *voters, kg_camera_fit fit,
                                  const kg_lens *lens) {
    kg_drift drift = fit.drift;
    float half = (lens->centre.x + 0.5f) * lens->aspect, curvature = lens->curvature * half * half;
    kg_rigid_scene scene = {lens->centre, {lens->aspect / half, 1 / half}, .aspect = lens->aspect};
    // A camera that is lost for want of texture counts as still. One lost in a blur does not.
    bool is_still =
        fit.lost ? voters->count < CROWD : kg_drift_reach(drift, lens) < kg_least_speed(lens);
    drift.stretch *= half;
    drift.turn *= half;
    set_homography(scene.homography, drift, curvature);
    if (is_still || voters->count < FEWEST_POINTS)
        return scene;
    points set;
    gather(&set, voters, lens);
    float near_misses = support_for(&set, scene.homography).near_misses;
    if (near_misses <= MOST_NEAR_MISSES)
        return scene;
    fit_homography(&set, scene.homography);
    support flat = support_for(&set, scene.homography);
    if (flat.near_misses > MOST_NEAR_MISSES)
        add_depth(&scene, &set, drift, curvature > 0 ? curvature : USUAL_CURVATURE, flat.hits);
    scene.parallax = scene.has_depth ? 1 : kg_clampf(3 * near_misses - 0.5f, 0, 1);
    scene.slack = slack_of(&scene, &set);
    return scene;
}

void kg_rigid_scene_subtract(const kg_rigid_scene *rigid, const kg_field *field, int row,
                             const kg_field *against) {
    const kg_rigid_scene scene = *rigid; // A copy, which the stores below cannot change.
    const float y = (kg_cell_centre(0, row).y - scene.centre.y) * scene.scale.y;
    const float aspect = scene.aspect > 0 ? scene.aspect : 1;
    int start = row * field->columns;
    float *u = against->u + start, *v = against->v + start;
#pragma omp simd
    for (int i = 0; i < field->columns; i++) {
        float x = (kg_cell_centre(i, row).x - scene.centre.x) * scene.scale.x;
        u[i] = field->u[start + i] - homography_at(scene.homography, x, y).x / aspect;
        v[i] = field->v[start + i] - homography_at(scene.homography, x, y).y;
    }
    for (int i = 0; scene.has_depth && i < field->columns; i++) {
        float x = (kg_cell_centre(i, row).x - scene.centre.x) * scene.scale.x;
        kg_point off = off_depths(&scene, x, y, (kg_point){u[i] * aspect, v[i]});
        u[i] = off.x / aspect;
        v[i] = off.y;
    }
}
