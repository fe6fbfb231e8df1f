// Real lengths, times and angles for a clip's pixels and timestamps.
#pragma once

#include "config/option.h"
#include "io/video.h"
#include "pipeline/analysis/ground/plane.h"
#include "pipeline/records/record.h"

// As the user gives them, among the source's options.
typedef struct {
    const char *scale;
    double capture_rate, fov;
    kg_texts ground;
    const char *speed_unit;
} kg_unit_settings;
extern const kg_option kg_unit_options[];

enum { KG_UNIT_SIZE = 16 };

// That of objects' and zones' speeds.
typedef struct {
    char shown[KG_UNIT_SIZE], column[KG_UNIT_SIZE]; // "km/h" and "km_h".
    double factor; // From lengths a second: the ground's if there is one, and else the scale's.
} kg_speed_unit;

typedef struct {
    char length[KG_UNIT_SIZE];        // For people: "px", "mm", "µm".
    char column[KG_UNIT_SIZE];        // For column names: "px", "mm", "um".
    double pixel_width, pixel_height; // In that unit.
    double pixel_aspect;              // A pixel's width over its height.
    double second;                    // Real seconds to a second of the video.
    double fov;                       // Degrees across the frame's width, or 0 if unknown.
    kg_ground ground;
    kg_speed_unit travel;
} kg_units;

// Replaces a scale of "auto" by what the input states, before the units are resolved.
kg_status kg_units_take_scale(kg_unit_settings *settings, kg_pixel_size stated, kg_arena *arena,
                              const kg_logger *log);
// KG_INVALID if a setting cannot be read. To check them before a clip is open, pass 1 and 1.
kg_status kg_units_resolve(kg_units *units, const kg_unit_settings *settings, double rate,
                           double pixel_aspect, const kg_logger *log);

// Of (u, v) pixels covered in `interval` seconds of the video: lengths a real second.
double kg_units_speed(const kg_units *units, double u, double v, double interval);
// Of a length covered in `interval` seconds of the video, in `units->travel`.
static inline double kg_travel_speed(const kg_units *units, double length, double interval) {
    return length * units->travel.factor / (interval * units->second);
}
// Degrees clockwise from rightwards, from 0 up to 360. NaN if there is no motion.
double kg_units_direction(const kg_units *units, double u, double v);
// The name of a column of speeds, such as "speed_mm_s" for "speed". In the arena.
const char *kg_units_column(const kg_units *units, const char *quantity, kg_arena *arena);
// The same for objects and zones, such as "speed_km_h".
const char *kg_travel_column(const kg_units *units, const char *quantity, kg_arena *arena);
// Adds a value to five figures, since real units can make it very small.
void kg_record_speed(kg_record *record, const char *name, double value);
