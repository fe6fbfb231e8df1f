#include "pipeline/draw/painter.h"

#include "common/numbers.h"

#include <stdio.h>

bool kg_painter_open(kg_painter *painter, int width, int height) {
    int em = kg_max((int)(sqrtf((float)width * (float)height) / 56), 10);
    *painter = (kg_painter){kg_font_open(em), kg_font_open(kg_max(em * 4 / 5, 9)), em,
                            2 * (em / 3) - 2 * (em < 12), kg_larger((float)em / 8, 1.3f)};
    return painter->font && painter->small;
}

void kg_painter_close(kg_painter *painter) {
    kg_font_close(&painter->font);
    kg_font_close(&painter->small);
}

void kg_draw_panel(const kg_picture *picture, const kg_painter *painter, kg_rect area) {
    kg_draw_box(picture, area, painter->em * 2 / 5, KG_PANEL);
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

const char *kg_format_speed(char text[KG_LABEL_SIZE], double speed, const char *length) {
    snprintf(text, KG_LABEL_SIZE, speed >= 10 && speed < 1e6 ? "%.0f %s/s" : "%.2g %s/s", speed,
             length);
    return text;
}

double kg_round_step(double least) {
    double power = pow(10, floor(log10(least))), lead = least / power;
    return power * (lead <= 1 ? 1 : lead <= 2 ? 2 : lead <= 5 ? 5 : 10);
}
