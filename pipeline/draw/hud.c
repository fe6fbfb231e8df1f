#include "pipeline/draw/hud.h"

#include "common/numbers.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

enum { DB_STEP = 5, HIGHEST_DB = 60 };

static const double SECONDS_SHOWN = 0.3;

static void refresh_shown(kg_hud *hud) {
    kg_hud_reading mean = {.time = hud->history[hud->count - 1].time};
    int scored = 0;
    for (int i = hud->count - hud->fresh; i < hud->count; i++) {
        const kg_hud_reading *reading = &hud->history[i];
        mean.speed += reading->speed / hud->fresh;
        if (!reading->scored)
            continue;
        mean.scored = ++scored;
        mean.psnr += (reading->psnr - mean.psnr) / (float)scored;
        mean.psnr_repeat += (reading->psnr_repeat - mean.psnr_repeat) / (float)scored;
    }
    hud->shown = mean;
    hud->fresh = 0;
}

// The range widens at once, and narrows only when it is far too wide. Cuts may fall off it.
static void fit_range(kg_hud *hud) {
    float lowest = HIGHEST_DB - 2 * DB_STEP, highest = 0;
    for (int i = 0; i < hud->count; i++) {
        const kg_hud_reading *reading = &hud->history[i];
        if (reading->scored && !reading->cut) {
            lowest = kg_smaller(lowest, kg_smaller(reading->psnr, reading->psnr_repeat));
            highest = kg_larger(highest, kg_larger(reading->psnr, reading->psnr_repeat));
        }
    }
    if (highest == 0)
        return;
    int low = DB_STEP * (int)(kg_larger(lowest, 0) / DB_STEP);
    int high =
        DB_STEP * (int)ceilf(kg_clampf(highest, (float)(low + 2 * DB_STEP), HIGHEST_DB) / DB_STEP);
    if (low < hud->low || low > hud->low + DB_STEP || !hud->high)
        hud->low = low;
    if (high > hud->high || high < hud->high - DB_STEP)
        hud->high = high;
}

void kg_hud_add(kg_hud *hud, kg_hud_reading reading) {
    if (hud->count == KG_HUD_HISTORY)
        memmove(hud->history, hud->history + 1, --hud->count * sizeof reading);
    hud->history[hud->count++] = reading;
    hud->fresh = kg_min(hud->fresh + 1, hud->count);
    if (!hud->shown.scored || reading.time - hud->shown.time >= SECONDS_SHOWN)
        refresh_shown(hud);
    fit_range(hud);
}

void kg_draw_status(const kg_picture *picture, const kg_style *style, const kg_hud *hud,
                    const char *length) {
    const kg_hud_reading *latest = &hud->history[hud->count - 1];
    char time[KG_LABEL_SIZE], speed[KG_LABEL_SIZE], text[3 * KG_LABEL_SIZE];
    snprintf(text, sizeof text, "%s  ·  frame %" PRId64 "  ·  %s",
             kg_format_time(time, latest->time, true), latest->frame,
             hud->shown.speed > 0 ? kg_format_speed(speed, hud->shown.speed, length) : "still");
    kg_draw_label(picture, style->font, style->margin, style->margin, KG_WHITE, KG_PANEL, text);
}

static float height_of(const kg_hud *hud, kg_rect plot, float psnr) {
    float level = (psnr - (float)hud->low) / (float)(hud->high - hud->low);
    return (float)plot.y + (1 - kg_clampf(level, 0, 1)) * (float)(plot.height - 1);
}

// Whole even steps let an encoder copy the chart from the frame before.
static void draw_curves(const kg_picture *picture, const kg_style *style, const kg_hud *hud,
                        kg_rect plot) {
    int spacing = 2 * kg_divide_up(plot.width, 2 * (KG_HUD_HISTORY - 1));
    int first = kg_max(hud->count - plot.width / spacing, 1);
    for (int i = first, x = plot.x; i < hud->count; i++, x += spacing) {
        const kg_hud_reading *from = &hud->history[i - 1], *to = &hud->history[i];
        if (to->cut)
            kg_draw_box(picture, (kg_rect){x + spacing, plot.y, spacing / 2, plot.height}, 0,
                        KG_ALERT);
        if (!from->scored || !to->scored || from->cut || to->cut)
            continue;
        kg_point ours[] = {{(float)x, height_of(hud, plot, from->psnr)},
                           {(float)(x + spacing), height_of(hud, plot, to->psnr)}};
        kg_point repeat[] = {{ours[0].x, height_of(hud, plot, from->psnr_repeat)},
                             {ours[1].x, height_of(hud, plot, to->psnr_repeat)}};
        int top = (int)(ours[0].y + ours[1].y) / 2, bottom = (int)(repeat[0].y + repeat[1].y) / 2;
        kg_draw_box(picture, (kg_rect){x, top + 1, spacing, bottom - top}, 0,
                    kg_colour_fade(KG_GOOD, 0.2f));
        kg_draw_stroke(picture, repeat[0], repeat[1], 0.7f * style->stroke, KG_MUTED);
        kg_draw_stroke(picture, ours[0], ours[1], 0.9f * style->stroke, KG_GOOD);
    }
}

static void draw_axis(const kg_picture *picture, const kg_style *style, const kg_hud *hud,
                      kg_rect plot) {
    for (int top = 0; top < 2; top++) {
        char text[KG_LABEL_SIZE];
        int y = top ? plot.y : plot.y + plot.height - 1, inwards = (top ? 1 : -1) * style->em / 4;
        snprintf(text, sizeof text, "%d", top ? hud->high : hud->low);
        kg_draw_box(picture, (kg_rect){plot.x, y, plot.width, kg_max(style->em / 20, 1)}, 0,
                    kg_colour_fade(KG_MUTED, 0.25f));
        kg_draw_text(picture, style->small,
                     plot.x - style->em / 3 - kg_text_width(style->small, text), y + inwards,
                     KG_MUTED, text);
    }
}

static void draw_score(const kg_picture *picture, const kg_style *style, int x, int middle,
                       kg_colour colour, const char *name, float psnr) {
    char text[KG_LABEL_SIZE] = "–";
    if (psnr > HIGHEST_DB)
        snprintf(text, sizeof text, ">%d dB", HIGHEST_DB);
    else if (!isnan(psnr))
        snprintf(text, sizeof text, "%.1f dB", psnr);
    kg_draw_text(picture, style->small, x, middle, KG_MUTED, name);
    kg_draw_text(picture, style->font, x, middle + style->em * 6 / 5, colour, text);
}

void kg_draw_chart(const kg_picture *picture, const kg_style *style, const kg_hud *hud) {
    int em = style->em, margin = style->margin, width = picture->planes[0].width;
    int scores = kg_text_width(style->small, "predicted") + em * 3 / 4;
    int axis = kg_text_width(style->small, "00") + em / 3;
    int heading = picture->planes[0].height >= 30 * em ? em * 3 / 2 : 0;
    kg_rect panel = {margin, 0, kg_min(22 * em, width * 6 / 11), heading + 5 * em + 2 * margin};
    panel.y = picture->planes[0].height - margin - panel.height;
    int left = panel.x + margin, top = panel.y + margin + heading;
    kg_rect plot = {(left + scores + axis + 1) & ~1, top + em / 4, 0, 5 * em - em / 2};
    plot.width = panel.x + panel.width - margin - plot.x;
    if (plot.width < em || panel.y < 3 * em)
        return;
    kg_draw_panel(picture, style, panel);
    if (heading)
        kg_draw_text(picture, style->small, left, top - heading + em * 2 / 5, KG_WHITE,
                     "Next frame, PSNR");
    const kg_hud_reading *shown = &hud->shown;
    draw_score(picture, style, left, top + em * 2 / 5, KG_GOOD, "predicted",
               shown->scored ? shown->psnr : NAN);
    draw_score(picture, style, left, top + em * 16 / 5, KG_WHITE, "repeated",
               shown->scored ? shown->psnr_repeat : NAN);
    if (!hud->high)
        return;
    draw_axis(picture, style, hud, plot);
    draw_curves(picture, style, hud, plot);
}
