#include "pipeline/analysis/units.h"

#include "common/numbers.h"
#include "config/text.h"

#include <math.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

const kg_option kg_unit_options[] = {
    {KG_OPTION(kg_unit_settings, scale, KG_TEXT),
     .help = "The size of a pixel, such as 0.2 mm/px or 5 px/mm, or auto for a TIFF's own"},
    {KG_OPTION(kg_unit_settings, capture_rate, KG_DOUBLE), .fallback = "0", .max = 1e9,
     .help = "Frames a real second, for slow motion or time lapse; 0 trusts the timestamps"},
    {KG_OPTION(kg_unit_settings, fov, KG_DOUBLE), .fallback = "0", .max = 170,
     .help = "Degrees across the frame's width, for the camera's turn rates; 0 is unknown"},
    {KG_OPTION(kg_unit_settings, ground, KG_TEXTS),
     .help = "Four pixels and their places in metres, as X,Y=GX,GY each, for speeds on the ground"},
    {KG_OPTION(kg_unit_settings, speed_unit, KG_TEXT),
     .help = "Of objects and zones, with a ground or a scale: m/s, km/h or mph"},
    {0}};

typedef struct {
    const char *typed, *shown, *column;
    double size; // In metres, or metres a second.
} named_unit;

static const named_unit LENGTHS[] = {{"nm", "nm", "nm", 1e-9},
                                     {"um", "µm", "um", 1e-6},
                                     {"\u00b5m", "µm", "um", 1e-6},
                                     {"\u03bcm", "µm", "um", 1e-6},
                                     {"mm", "mm", "mm", 1e-3},
                                     {"cm", "cm", "cm", 0.01},
                                     {"m", "m", "m", 1},
                                     {"km", "km", "km", 1000},
                                     {"in", "in", "in", 0.0254},
                                     {"ft", "ft", "ft", 0.3048},
                                     {0}};
static const named_unit SPEEDS[] = {
    {"m/s", "m/s", "m_s", 1},         {"km/h", "km/h", "km_h", 1 / 3.6},
    {"kmh", "km/h", "km_h", 1 / 3.6}, {"kph", "km/h", "km_h", 1 / 3.6},
    {"mph", "mph", "mph", 0.44704},   {0}};
#define LENGTH_NAMES "nm, um, mm, cm, m, km, in, ft"

static const named_unit *unit_named(const named_unit *list, const char *typed) {
    while (list->typed && strcmp(list->typed, typed) != 0)
        list++;
    return list->typed ? list : NULL;
}

static bool is_pixel(const char *word) {
    return !strcmp(word, "px") || !strcmp(word, "pixel") || !strcmp(word, "pixels");
}

static const named_unit *read_scale(kg_units *units, const char *text) {
    double size;
    const char *rest = kg_text_number(text + strspn(text, " "), &size);
    char above[KG_UNIT_SIZE], below[KG_UNIT_SIZE] = "px", junk;
    int words = rest ? sscanf(rest, " %15[^ /] / %15s %c", above, below, &junk) : 0;
    if (words < 1 || words > 2 || (words == 1 && strcmp(rest + strspn(rest, " "), above) != 0) ||
        is_pixel(above) == is_pixel(below) || size < 1e-12 || size > 1e12)
        return NULL;
    units->pixel_height = is_pixel(above) ? 1 / size : size;
    units->pixel_width = units->pixel_height * units->pixel_aspect;
    return unit_named(LENGTHS, is_pixel(above) ? below : above);
}

static bool is_automatic(const kg_unit_settings *settings) {
    return settings->scale && !strcasecmp(settings->scale, "auto");
}

kg_status kg_units_take_scale(kg_unit_settings *settings, kg_pixel_size stated, kg_arena *arena,
                              const kg_logger *log) {
    if (!is_automatic(settings))
        return KG_OK;
    if (!stated.unit)
        return kg_fail(log, KG_INVALID,
                       "the input states no pixel size; in place of auto, give a "
                       "scale such as '0.2 mm/px'");
    settings->scale =
        kg_text_format(arena, "%s %s", kg_text_of_number(arena, stated.height, true), stated.unit);
    return KG_OK;
}

// `length` is null for pixels.
static kg_status choose_speed_unit(kg_speed_unit *chosen, const named_unit *length,
                                   const kg_unit_settings *settings, const kg_logger *log) {
    chosen->factor = 1;
    snprintf(chosen->shown, sizeof chosen->shown, "%s/s", length ? length->shown : "px");
    snprintf(chosen->column, sizeof chosen->column, "%s_s", length ? length->column : "px");
    if (!settings->speed_unit || !*settings->speed_unit)
        return KG_OK;
    const named_unit *speed = unit_named(SPEEDS, settings->speed_unit);
    if (!speed)
        return kg_fail(log, KG_INVALID, "the speed unit '%s' is not one of m/s, km/h, mph",
                       settings->speed_unit);
    if (!length && !is_automatic(settings))
        return kg_fail(log, KG_INVALID, "speeds in %s need --ground or --scale", speed->shown);
    chosen->factor = length ? length->size / speed->size : 1;
    snprintf(chosen->shown, sizeof chosen->shown, "%s", speed->shown);
    snprintf(chosen->column, sizeof chosen->column, "%s", speed->column);
    return KG_OK;
}

static kg_status resolve_ground(kg_units *units, const kg_unit_settings *settings,
                                const kg_logger *log) {
    if (kg_ground_read(&units->ground, settings->ground, log))
        return KG_INVALID;
    const named_unit *length = unit_named(LENGTHS, units->ground.length);
    if (!length)
        return kg_fail(log, KG_INVALID, "the ground's unit '%s' is not one of " LENGTH_NAMES,
                       units->ground.length);
    return choose_speed_unit(&units->travel, length, settings, log);
}

kg_status kg_units_resolve(kg_units *units, const kg_unit_settings *settings, double rate,
                           double pixel_aspect, const kg_logger *log) {
    *units =
        (kg_units){"px", "px", 1, 1, pixel_aspect > 0 ? pixel_aspect : 1, 1, .fov = settings->fov};
    if (settings->capture_rate > 0 && rate > 0)
        units->second = rate / settings->capture_rate;
    bool has_scale = settings->scale && *settings->scale;
    if (settings->ground.count)
        return has_scale ? kg_fail(log, KG_INVALID, "--ground and --scale cannot be combined")
                         : resolve_ground(units, settings, log);
    if (!has_scale || is_automatic(settings))
        return choose_speed_unit(&units->travel, NULL, settings, log);
    const named_unit *length = read_scale(units, settings->scale);
    if (!length)
        return kg_fail(log, KG_INVALID,
                       "the scale '%s' is not like '0.2 mm/px' or '5 px/mm', with a positive "
                       "number and one of " LENGTH_NAMES,
                       settings->scale);
    snprintf(units->length, sizeof units->length, "%s", length->shown);
    snprintf(units->column, sizeof units->column, "%s", length->column);
    return choose_speed_unit(&units->travel, length, settings, log);
}

double kg_units_speed(const kg_units *units, double u, double v, double interval) {
    double x = u * units->pixel_width, y = v * units->pixel_height;
    return sqrt(x * x + y * y) / (interval * units->second);
}

double kg_units_direction(const kg_units *units, double u, double v) {
    if (u == 0 && v == 0)
        return NAN;
    // In the tenths that records show, so that it never rounds up to 360.
    return fmod(round(atan2(v, u * units->pixel_aspect) * (1800 / M_PI)) + 3600, 3600) / 10;
}

const char *kg_units_column(const kg_units *units, const char *quantity, kg_arena *arena) {
    return kg_text_format(arena, "%s_%s_s", quantity, units->column);
}

const char *kg_travel_column(const kg_units *units, const char *quantity, kg_arena *arena) {
    return kg_text_format(arena, "%s_%s", quantity, units->travel.column);
}

void kg_record_speed(kg_record *record, const char *name, double value) {
    kg_record_precise(record, name, value, kg_five_figures(value));
}
