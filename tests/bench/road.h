// A road in perspective, on which solid vehicles of known speed pass one after another. The road
// runs along y, z is up, and lengths are metres.
#pragma once

#include "common/numbers.h"
#include "common/random.h"
#include "pipeline/analysis/geometry.h"

#include <stdio.h>
#include <stdlib.h>

enum { ROAD_WIDTH = 640, ROAD_HEIGHT = 360, ROAD_RATE = 25, ROAD_FOCAL = 520, ROAD_LEAD = 10 };

typedef struct {
    const char *name;
    double x, height;  // Of the camera, which is at y = 0.
    double turn, tilt; // Degrees to the right of the road's direction, and down.
    double near, far;  // Vehicles go between these values of y.
    double marks[2];   // The values of y at which the road's edges are marked.
} road_view;

static const road_view ROAD_VIEWS[] = {{"bridge", 0, 7, 0, 20, 2, 55, {12, 36}},
                                       {"pole", -9, 6, 30, 16, 0, 50, {12, 30}},
                                       {"side", -20, 8, 90, 22, -20, 20, {-8, 8}},
                                       {"low", -6, 2.5, 22, 5, 0, 50, {12, 30}},
                                       {"drone", -12, 35, 90, 70, -30, 30, {-12, 12}}};

typedef struct {
    double x, speed, acceleration; // A positive speed is towards `far`.
    double width, length, height;
    double shade;
} road_vehicle;

static const road_vehicle ROAD_VEHICLES[] = {{-1.8, -14, 0, 1.8, 4.4, 1.45, 190},
                                             {-1.8, -10, 0, 2.1, 6, 2.6, 215},
                                             {-1.8, -25, 3, 1.8, 4.4, 1.4, 60},
                                             {1.8, 20, 0, 1.8, 4.6, 1.5, 55},
                                             {1.8, 7, 2, 1.7, 4, 1.5, 160}};

typedef struct {
    const road_vehicle *vehicle; // Null after the last has gone.
    double y, speed;
} road_moment;

static inline road_moment road_at(const road_view *view, int frame) {
    double time = (double)(frame - ROAD_LEAD) / ROAD_RATE;
    for (int i = 0; i < KG_COUNT(ROAD_VEHICLES); i++) {
        const road_vehicle *vehicle = &ROAD_VEHICLES[i];
        double start = vehicle->speed, change = vehicle->acceleration;
        double last = sqrt(start * start + 2 * change * copysign(view->far - view->near, start));
        double lasts = 2 * (view->far - view->near) / (fabs(start) + last);
        double from = start > 0 ? view->near : view->far;
        if (time < lasts)
            return (road_moment){vehicle,
                                 time < 0 ? NAN : from + (start + change * time / 2) * time,
                                 fabs(start + change * time)};
        time -= lasts + 1;
    }
    return (road_moment){0};
}

// The camera's right, down and forward.
static inline void road_axes(const road_view *view, double axes[3][3]) {
    double turn = view->turn * M_PI / 180, tilt = view->tilt * M_PI / 180;
    double all[3][3] = {{cos(turn), -sin(turn), 0},
                        {-sin(turn) * sin(tilt), -cos(turn) * sin(tilt), -cos(tilt)},
                        {sin(turn) * cos(tilt), cos(turn) * cos(tilt), -sin(tilt)}};
    for (int i = 0; i < 9; i++)
        axes[i / 3][i % 3] = all[i / 3][i % 3];
}

// From the frame's top left corner.
static inline kg_point road_pixel(const road_view *view, double x, double y, double z) {
    double axes[3][3], seen[3];
    road_axes(view, axes);
    for (int i = 0; i < 3; i++)
        seen[i] = axes[i][0] * (x - view->x) + axes[i][1] * y + axes[i][2] * (z - view->height);
    double scale = ROAD_FOCAL / fmax(seen[2], 0.01);
    return (kg_point){(float)(ROAD_WIDTH / 2.0 + seen[0] * scale),
                      (float)(ROAD_HEIGHT / 2.0 + seen[1] * scale)};
}

// The value of --ground.
static inline void road_marks(const road_view *view, char text[256]) {
    for (int i = 0, used = 0; i < 4; i++) {
        double x = i % 2 ? 3.6 : -3.6, y = view->marks[i / 2];
        kg_point at = road_pixel(view, x, y, 0);
        used += snprintf(text + used, 256 - used, "%.1f,%.1f=%g,%g ", at.x, at.y, x, y);
    }
}

// From -1 to 1, and constant on each unit square.
static inline double road_grain(double a, double b) {
    double mixed = sin(floor(a) * 12.9898 + floor(b) * 78.233) * 43758.5;
    return 2 * (mixed - floor(mixed)) - 1;
}

// How far along the ray a box begins, and across which axis. Infinite if the ray misses it.
static inline double road_hit(const double *from, const double *ray, const double *low,
                              const double *high, int *axis) {
    double enters = 0, leaves = INFINITY;
    for (int i = 0; i < 3; i++) {
        double a = (low[i] - from[i]) / ray[i], b = (high[i] - from[i]) / ray[i];
        *axis = fmin(a, b) > enters ? i : *axis;
        enters = fmax(enters, fmin(a, b));
        leaves = fmin(leaves, fmax(a, b));
    }
    return enters < leaves ? enters : INFINITY;
}

// Wheels and their shade, a body, and a cabin with windows. Negative if the ray misses them.
static inline double road_vehicle_shade(const road_view *view, road_moment now, const double *ray) {
    const road_vehicle *vehicle = now.vehicle;
    double from[3] = {view->x - vehicle->x, -now.y, view->height}, nearest = INFINITY, shade = -1;
    double levels[] = {0, 0.25, 0.6 * vehicle->height, vehicle->height};
    double lengths[] = {0.45, 0.5, vehicle->height > 2 ? 0.45 : 0.27};
    for (int part = 0, axis = 0; part < 3; part++) {
        double high[] = {vehicle->width * (part == 1 ? 0.5 : 0.46), vehicle->length * lengths[part],
                         levels[part + 1]};
        double reach =
            road_hit(from, ray, (double[]){-high[0], -high[1], levels[part]}, high, &axis);
        if (reach >= nearest)
            continue;
        nearest = reach;
        int a = (axis + 1) % 3, b = (axis + 2) % 3;
        double detail =
            road_grain(2.1 * (from[a] + reach * ray[a]), 2.1 * (from[b] + reach * ray[b]));
        bool is_dark = part == 0 || (part == 2 && axis < 2);
        shade = (is_dark ? 30 : vehicle->shade * (0.8 + 0.1 * axis)) + 14 * detail;
    }
    return shade;
}

static inline double road_shade(const road_view *view, road_moment now, const double *ray) {
    double shade = now.vehicle ? road_vehicle_shade(view, now, ray) : -1;
    if (shade >= 0 || ray[2] >= 0)
        return shade >= 0 ? shade : 205;
    double x = view->x - view->height * ray[0] / ray[2], y = -view->height * ray[1] / ray[2];
    if (fabs(fabs(x) - 3.6) < 0.08 || (fabs(x) < 0.08 && fmod(y + 1200, 12) < 3))
        return 220;
    return fabs(x) < 4.2 ? 112 + 4 * road_grain(3 * x, 3 * y) : 95 + 30 * road_grain(2 * x, y);
}

static inline void road_paint(const road_view *view, road_moment now, kg_box part, float *picture) {
    double axes[3][3];
    road_axes(view, axes);
    part = kg_box_common(part, (kg_box){0, 0, ROAD_WIDTH, ROAD_HEIGHT});
    for (int y = (int)part.top; y < (int)part.bottom; y++)
        for (int x = (int)part.left; x < (int)part.right; x++) {
            double sum = 0, ray[3];
            for (int k = 0; k < 4; k++) { // On a turned grid, so that edges move in quarter pixels.
                double right = x + (k + 0.5) / 4 - ROAD_WIDTH / 2.0,
                       down = y + ((int[]){1, 3, 0, 2}[k] + 0.5) / 4 - ROAD_HEIGHT / 2.0;
                for (int i = 0; i < 3; i++)
                    ray[i] = axes[0][i] * right + axes[1][i] * down + axes[2][i] * ROAD_FOCAL;
                sum += road_shade(view, now, ray);
            }
            picture[y * ROAD_WIDTH + x] = (float)sum / 4;
        }
}

static inline kg_box road_vehicle_box(const road_view *view, road_moment now) {
    const road_vehicle *vehicle = now.vehicle;
    kg_box box = {INFINITY, INFINITY, -INFINITY, -INFINITY};
    for (int i = 0; i < 8; i++) {
        kg_point at =
            road_pixel(view, vehicle->x + vehicle->width * (i & 1 ? 0.5 : -0.5),
                       now.y + vehicle->length * (i & 2 ? 0.5 : -0.5), i & 4 ? vehicle->height : 0);
        box = kg_box_around(box, kg_box_about(at, (kg_point){4, 4}));
    }
    return box;
}

// Writes up to `frames` frames as Y4M, with a camera's noise, and gives their number.
static inline int road_film(const road_view *view, int frames, FILE *file) {
    enum { PIXELS = ROAD_WIDTH * ROAD_HEIGHT };
    static float empty[PIXELS], picture[PIXELS], noise[2 * PIXELS];
    static uint8_t bytes[PIXELS];
    kg_random random = {1};
    for (int i = 0; i < 2 * PIXELS; i++)
        noise[i] = 2 * kg_random_normal(&random);
    road_paint(view, (road_moment){0}, (kg_box){0, 0, ROAD_WIDTH, ROAD_HEIGHT}, empty);
    fprintf(file, "YUV4MPEG2 W%d H%d F%d:1 Cmono\n", ROAD_WIDTH, ROAD_HEIGHT, ROAD_RATE);
    int frame = 0;
    for (road_moment now; frame < frames && (now = road_at(view, frame)).vehicle; frame++) {
        for (int i = 0; i < PIXELS; i++)
            picture[i] = empty[i];
        if (!isnan(now.y))
            road_paint(view, now, road_vehicle_box(view, now), picture);
        const float *added = noise + kg_random_below(&random, PIXELS);
        for (int i = 0; i < PIXELS; i++)
            bytes[i] = (uint8_t)kg_clampf(picture[i] + added[i] + 0.5f, 0, 255);
        fputs("FRAME\n", file);
        fwrite(bytes, 1, PIXELS, file);
    }
    return frame;
}
