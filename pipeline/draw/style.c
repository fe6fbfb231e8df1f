#include "pipeline/draw/style.h"

#include "common/numbers.h"

#include <stdio.h>

bool kg_style_open(kg_style *style, int width, int height) {
    int em = kg_max((int)(sqrtf((float)width * (float)height) / 56), 10);
    *style = (kg_style){kg_font_open(em), kg_font_open(kg_max(em * 4 / 5, 9)), em,
                        2 * (em / 3) - 2 * (em < 12), kg_larger((float)em / 8, 1.3f)};
    return style->font && style->small;
}

void kg_style_close(kg_style *style) {
    kg_font_close(&style->font);
    kg_font_close(&style->small);
}

void kg_draw_panel(const kg_picture *picture, const kg_style *style, kg_rect area) {
    kg_draw_box(picture, area, style->em * 2 / 5, KG_PANEL);
}

const char *kg_format_time(char text[KG_LABEL_SIZE], double seconds, bool tenths) {
    long long ticks = (long long)(fmax(seconds, 0) * 10 + 1e-3), whole = ticks / 10;
    int used = whole < 3600 ? snprintf(text, KG_LABEL_SIZE, "%lld:%02lld", whole / 60, whole % 60)
                            : snprintf(text, KG_LABEL_SIZE, "%lld:%02lld:%02lld", whole / 3600,
                                       whole / 60 % 60, whole % 60);
    if (tenths)
        snprintf(text + used, KG_LABEL_SIZE - used, ".%lld", ticks % 10);
    return text;
}

static const char *with_unit(char text[KG_LABEL_SIZE], double speed, const char *unit,
                             const char *ending) {
    snprintf(text, KG_LABEL_SIZE, speed >= 10 && speed < 1e6 ? "%.0f %s%s" : "%.2g %s%s", speed,
             unit, ending);
    if (isnan(speed))
        *text = '\0';
    return text;
}

const char *kg_format_speed(char text[KG_LABEL_SIZE], double speed, const char *length) {
    return with_unit(text, speed, length, "/s");
}

const char *kg_format_travel(char text[KG_LABEL_SIZE], double speed, const char *unit) {
    return with_unit(text, speed, unit, "");
}

double kg_round_step(double least) {
    double power = pow(10, floor(log10(least))), lead = least / power;
    return power * (lead <= 1 ? 1 : lead <= 2 ? 2 : lead <= 5 ? 5 : 10);
}
