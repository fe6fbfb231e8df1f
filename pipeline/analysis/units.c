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
    {0}};

static const struct {
    const char *typed, *shown, *column;
} lengths[] = {{"nm", "nm", "nm"},      {"um", "µm", "um"}, {"\u00b5m", "µm", "um"},
               {"\u03bcm", "µm", "um"}, {"mm", "mm", "mm"}, {"cm", "cm", "cm"},
               {"m", "m", "m"},         {"km", "km", "km"}, {"in", "in", "in"},
               {"ft", "ft", "ft"}};

static bool is_pixel(const char *word) {
    return !strcmp(word, "px") || !strcmp(word, "pixel") || !strcmp(word, "pixels");
}

static bool read_scale(kg_units *units, const char *text) {
    double size;
    const char *rest = kg_text_number(text + strspn(text, " "), &size);
    char above[KG_UNIT_SIZE], below[KG_UNIT_SIZE] = "px", junk;
    int words = rest ? sscanf(rest, " %15[^ /] / %15s %c", above, below, &junk) : 0;
    if (words < 1 || words > 2 || (words == 1 && strcmp(rest + strspn(rest, " "), above) != 0) ||
        is_pixel(above) == is_pixel(below) || size < 1e-12 || size > 1e12)
        return false;
    for (int i = 0; i < KG_COUNT(lengths); i++)
        if (!strcmp(is_pixel(above) ? below : above, lengths[i].typed)) {
            snprintf(units->length, sizeof units->length, "%s", lengths[i].shown);
            snprintf(units->column, sizeof units->column, "%s", lengths[i].column);
            units->pixel_height = is_pixel(above) ? 1 / size : size;
            return true;
        }
    return false;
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

kg_status kg_units_resolve(kg_units *units, const kg_unit_settings *settings, double rate,
                           double pixel_aspect, const kg_logger *log) {
    *units = (kg_units){"px", "px", 1, 1, pixel_aspect > 0 ? pixel_aspect : 1, 1, settings->fov};
    if (settings->capture_rate > 0 && rate > 0)
        units->second = rate / settings->capture_rate;
    if (!settings->scale || !*settings->scale || is_automatic(settings))
        return KG_OK;
    if (!read_scale(units, settings->scale))
        return kg_fail(log, KG_INVALID,
                       "the scale '%s' is not like '0.2 mm/px' or '5 px/mm', with a positive "
                       "number and one of nm, um, mm, cm, m, km, in, ft",
                       settings->scale);
    units->pixel_width = units->pixel_height * units->pixel_aspect;
    return KG_OK;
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

void kg_record_speed(kg_record *record, const char *name, double value) {
    kg_record_precise(record, name, value, kg_five_figures(value));
}
