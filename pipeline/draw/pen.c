#include "pipeline/draw/pen.h"

#include <libavutil/parseutils.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

const kg_option kg_pen_options[] = {
    {KG_OPTION(kg_pen_settings, width, KG_FLOAT), .fallback = "0", .max = 32,
     .help = "The thickness of arrows and trails, in pixels; 0 suits the size"},
    {KG_OPTION(kg_pen_settings, opacity, KG_FLOAT), .fallback = "1", .max = 1,
     .help = "Of arrows, trails and flow"},
    {KG_OPTION(kg_pen_settings, colour, KG_TEXT), .fallback = "direction",
     .help = "Of arrows and trails: direction, a name such as white, or RRGGBB"},
    {0}};

static bool find_colour(const char *text, uint8_t rgb[3]) {
    const uint8_t *known;
    const char *name;
    for (int i = 0; (name = av_get_known_color_name(i, &known)); i++)
        if (strcasecmp(text, name) == 0) {
            memcpy(rgb, known, 3);
            return true;
        }
    text += *text == '#';
    if (strlen(text) != 6 || strspn(text, "0123456789abcdefABCDEF") != 6)
        return false;
    unsigned long value = strtoul(text, NULL, 16);
    memcpy(rgb, (uint8_t[]){value >> 16, value >> 8 & 255, value & 255}, 3);
    return true;
}

kg_status kg_pen_resolve(kg_pen *pen, const kg_pen_settings *settings, const kg_logger *log) {
    uint8_t rgb[3] = {0};
    bool is_plain = strcasecmp(settings->colour, "direction") != 0;
    if (is_plain && !find_colour(settings->colour, rgb))
        return kg_fail(log, KG_INVALID,
                       "unknown colour '%.200s': give direction, a name such as white, or six "
                       "hexadecimal digits such as ff8800",
                       settings->colour);
    *pen = (kg_pen){settings->width, settings->opacity, is_plain, {rgb[0], rgb[1], rgb[2], 255}};
    return KG_OK;
}
