#include "pipeline/draw/hud.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

enum { DB_STEP = 5, HIGHEST_DB = 60 };

static const double SECONDS_SHOWN = 0.3;

static void move_towards(kg_hud_speeds *mean, const kg_hud_speeds *speeds, double share) {
    mean->speed += share * (speeds->speed - mean->speed);
    mean->pan_x += share * (speeds->pan_x - mean->pan_x);
    mean->pan_y += share * (speeds->pan_y - mean->pan_y);
    mean->pan += share * (speeds->pan - mean->pan);
    mean->zoom += share * (speeds->zoom - mean->zoom);
    mean->roll += share * (speeds->roll - mean->roll);
    mean->parallax += share * (speeds->parallax - mean->parallax);
}

// The move that is shown has an advantage, so that the words do not change back and forth.
static kg_camera_move main_move(const kg_hud *hud) {
    const double advantage = 1.5;
    const kg_hud_speeds *mean = &hud->shown.speeds;
    double sizes[] = {[KG_CAMERA_STILL] = hud->shown.least_speed,
                      [KG_CAMERA_PANS] = mean->pan,
                      [KG_CAMERA_ZOOMS] = fabs(mean->zoom) / 100 * hud->radius,
                      [KG_CAMERA_ROLLS] = fabs(mean->roll) * M_PI / 180 * hud->radius};
    sizes[hud->move] *= hud->move ? advantage : 1;
    kg_camera_move largest = KG_CAMERA_STILL;
    for (kg_camera_move move = 0; move < KG_COUNT(sizes); move++)
        largest = sizes[move] > sizes[largest] ? move : largest;
    return largest;
}

static void refresh_shown(kg_hud *hud) {
    kg_hud_reading mean = {.time = hud->history[hud->count - 1].time};
    int measured = 0, subjects = 0, scored = 0;
    for (int i = hud->count - hud->fresh; i < hud->count; i++) {
        const kg_hud_reading *reading = &hud->history[i];
        if (reading->measured) {
            mean.measured = ++measured;
            mean.least_speed = reading->least_speed;
            move_towards(&mean.speeds, &reading->speeds, 1.0 / measured);
        }
        if (reading->speeds.subject_speed > 0)
            mean.speeds.subject_speed +=
                (reading->speeds.subject_speed - mean.speeds.subject_speed) / ++subjects;
        if (reading->scored && !reading->cut) {
            mean.scored = ++scored;
            mean.psnr += (reading->psnr - mean.psnr) / (float)scored;
            mean.psnr_repeat += (reading->psnr_repeat - mean.psnr_repeat) / (float)scored;
        }
    }
    if (2 * subjects < measured)
        mean.speeds.subject_speed = 0;
    if (!mean.scored) { // So that the line does not blink at a cut.
        mean.scored = hud->shown.scored;
        mean.psnr = hud->shown.psnr;
        mean.psnr_repeat = hud->shown.psnr_repeat;
    }
    hud->shown = mean;
    hud->move = main_move(hud);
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

// A first figure is shown at once, and so is the start of motion.
void kg_hud_add(kg_hud *hud, kg_hud_reading reading) {
    const kg_hud_reading *shown = &hud->shown;
    bool is_news = reading.cut || !shown->measured || (reading.scored && !shown->scored) ||
                   (reading.speeds.speed > 0 && shown->speeds.speed == 0);
    if (hud->count == KG_HUD_HISTORY)
        memmove(hud->history, hud->history + 1, --hud->count * sizeof reading);
    hud->history[hud->count++] = reading;
    hud->fresh = is_news ? 1 : kg_min(hud->fresh + 1, hud->count);
    if (is_news || reading.time - shown->time >= SECONDS_SHOWN)
        refresh_shown(hud);
    fit_range(hud);
}

void kg_draw_status(const kg_picture *picture, const kg_style *style, const kg_hud *hud,
                    bool is_relative) {
    const kg_hud_reading *latest = &hud->history[hud->count - 1];
    bool is_subject = is_relative && hud->move != KG_CAMERA_STILL;
    double value = is_subject ? hud->shown.speeds.subject_speed : hud->shown.speeds.speed;
    char time[KG_LABEL_SIZE], figure[KG_LABEL_SIZE], speed[2 * KG_LABEL_SIZE] = "";
    char text[4 * KG_LABEL_SIZE];
    if (value > 0)
        snprintf(speed, sizeof speed, "  ·  %s%s", is_subject ? "subject " : "",
                 kg_format_speed(figure, value, hud->length));
    kg_format_time(time, latest->time, true);
    snprintf(text, sizeof text, "%s  ·  frame %" PRId64 "%s", time, latest->frame, speed);
    if (picture->planes[0].width < 24 * style->em)
        snprintf(text, sizeof text, "%s%s", time, speed);
    kg_draw_label(picture, style->font, style->margin, style->margin, KG_WHITE, KG_PANEL, text);
}

static const char *format_psnr(char text[KG_LABEL_SIZE], float psnr) {
    if (psnr > HIGHEST_DB)
        snprintf(text, KG_LABEL_SIZE, ">%d dB", HIGHEST_DB);
    else
        snprintf(text, KG_LABEL_SIZE, isnan(psnr) ? "–" : "%.1f dB", psnr);
    return text;
}

void kg_draw_scores(const kg_picture *picture, const kg_style *style, const kg_hud *hud) {
    char ours[KG_LABEL_SIZE], repeat[KG_LABEL_SIZE], text[3 * KG_LABEL_SIZE];
    snprintf(text, sizeof text, "predicted %s  ·  repeated %s", format_psnr(ours, hud->shown.psnr),
             format_psnr(repeat, hud->shown.psnr_repeat));
    if (hud->shown.scored && picture->planes[0].width >= 30 * style->em)
        kg_draw_label(picture, style->small, style->margin,
                      style->margin + kg_label_size(style->font, "").height + style->em / 5,
                      KG_PALE, kg_colour_fade(KG_PANEL, 0.75f), text);
}

// One that pans to and fro, and gets nowhere, shakes.
static bool shakes(const kg_hud_speeds *mean) {
    return hypot(mean->pan_x, mean->pan_y) < 0.5 * mean->pan;
}

static const char *describe_move(const kg_hud *hud, char figure[KG_LABEL_SIZE]) {
    const kg_hud_speeds *mean = &hud->shown.speeds;
    if (hud->move == KG_CAMERA_ROLLS) {
        kg_format_speed(figure, fabs(mean->roll), "°");
        return "rolls";
    }
    if (hud->move == KG_CAMERA_ZOOMS) {
        static const char *const words[][2] = {{"zooms out", "zooms in"},
                                               {"backs away", "advances"}};
        kg_format_speed(figure, fabs(mean->zoom), "%");
        return words[mean->parallax > 0.5][mean->zoom > 0];
    }
    kg_format_speed(figure, mean->pan, hud->length);
    if (shakes(mean))
        return "shakes";
    if (fabs(mean->pan_x) > fabs(mean->pan_y))
        return mean->pan_x > 0 ? "moves right" : "moves left";
    return mean->pan_y > 0 ? "moves down" : "moves up";
}

static void draw_pointer(const kg_picture *picture, const kg_style *style, kg_point centre,
                         kg_point way) {
    way = kg_point_scaled(way, 0.45f * (float)style->em / kg_point_length(way));
    kg_point tip = kg_point_plus(centre, way), side = {-0.7f * way.y, 0.7f * way.x};
    kg_point neck = kg_point_towards(centre, tip, 0.25f);
    kg_point ends[] = {kg_point_minus(centre, way), kg_point_plus(neck, side),
                       kg_point_minus(neck, side)};
    for (int i = 0; i < KG_COUNT(ends); i++)
        kg_draw_stroke(picture, ends[i], tip, 0.85f * style->stroke, KG_WHITE);
}

static void draw_sign(const kg_legend *legend, const kg_hud *hud, int x, int middle) {
    const kg_hud_speeds *mean = &hud->shown.speeds;
    const char *sign = hud->move == KG_CAMERA_ROLLS   ? (mean->roll > 0 ? "↻" : "↺")
                       : hud->move == KG_CAMERA_ZOOMS ? (mean->zoom > 0 ? "⊕" : "⊖")
                       : shakes(mean)                 ? "≈"
                                                      : NULL;
    kg_font *font = legend->style->font;
    if (sign)
        kg_draw_text(legend->picture, font, x - kg_text_width(font, sign) / 2, middle, KG_WHITE,
                     sign);
    else
        draw_pointer(
            legend->picture, legend->style, (kg_point){(float)x, (float)middle},
            (kg_point){(float)(mean->pan_x / mean->pan), (float)(mean->pan_y / mean->pan)});
}

void kg_draw_camera(kg_legend *legend, const kg_hud *hud) {
    const kg_style *style = legend->style;
    char figure[KG_LABEL_SIZE], text[2 * KG_LABEL_SIZE];
    if (hud->move == KG_CAMERA_STILL)
        return;
    const char *move = describe_move(hud, figure);
    snprintf(text, sizeof text, "camera %s  %s", move, figure);
    if (legend->picture->planes[0].width < 36 * style->em)
        snprintf(text, sizeof text, "camera %s", figure);
    int sign = style->em * 3 / 2;
    kg_rect area = {0, 0, sign + kg_text_width(style->small, text), style->em};
    if (!kg_legend_panel(legend, KG_LEFT_CORNER, &area))
        return;
    draw_sign(legend, hud, area.x + style->em / 2, area.y + area.height / 2);
    kg_draw_text(legend->picture, style->small, area.x + sign, area.y + area.height / 2, KG_WHITE,
                 text);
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
    char text[KG_LABEL_SIZE];
    kg_draw_text(picture, style->small, x, middle, KG_MUTED, name);
    kg_draw_text(picture, style->font, x, middle + style->em * 6 / 5, colour,
                 format_psnr(text, psnr));
}

void kg_draw_chart(kg_legend *legend, const kg_hud *hud) {
    const kg_picture *picture = legend->picture;
    const kg_style *style = legend->style;
    int em = style->em, scores = kg_text_width(style->small, "predicted") + em * 3 / 4;
    int axis = kg_text_width(style->small, "00") + em / 3, heading = em * 3 / 2;
    kg_rect area = {0, 0, kg_min(24 * em, picture->planes[0].width - 4 * style->margin),
                    heading + 5 * em};
    if (area.width < scores + axis + em || !kg_legend_panel(legend, KG_LEFT_CORNER, &area))
        return;
    int top = area.y + heading;
    kg_rect plot = {(area.x + scores + axis + 1) & ~1, top + em / 4, 0, 5 * em - em / 2};
    plot.width = area.x + area.width - plot.x;
    kg_draw_text(picture, style->small, area.x, area.y + em * 2 / 5, KG_WHITE, "Next frame, PSNR");
    const kg_hud_reading *shown = &hud->shown;
    draw_score(picture, style, area.x, top + em * 2 / 5, KG_GOOD, "predicted",
               shown->scored ? shown->psnr : NAN);
    draw_score(picture, style, area.x, top + em * 16 / 5, KG_WHITE, "repeated",
               shown->scored ? shown->psnr_repeat : NAN);
    if (!hud->high)
        return;
    draw_axis(picture, style, hud, plot);
    draw_curves(picture, style, hud, plot);
}
