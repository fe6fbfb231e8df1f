#include "pipeline/draw/timeline.h"

#include "common/numbers.h"

#include <inttypes.h>
#include <stdio.h>

static kg_timeline_bin merged(kg_timeline_bin a, kg_timeline_bin b) {
    return (kg_timeline_bin){kg_larger(a.moving, b.moving), kg_larger(a.surprise, b.surprise),
                             a.events | b.events, a.used || b.used};
}

// Bins double in length whenever the run outgrows them.
static void add(kg_timeline *timeline, double time, kg_timeline_bin entry) {
    double elapsed = fmax(time - timeline->start, 0);
    if (timeline->bin_seconds == 0)
        timeline->bin_seconds = 1.0 / 4096;
    while (elapsed >= timeline->bin_seconds * KG_TIMELINE_BINS) {
        for (int i = 0; i < KG_TIMELINE_BINS; i++)
            timeline->bins[i] = i < KG_TIMELINE_BINS / 2
                                    ? merged(timeline->bins[2 * i], timeline->bins[2 * i + 1])
                                    : (kg_timeline_bin){0};
        timeline->bin_seconds *= 2;
    }
    kg_timeline_bin *bin = &timeline->bins[(int)(elapsed / timeline->bin_seconds)];
    *bin = merged(*bin, entry);
    timeline->end = fmax(timeline->end, time);
}

void kg_timeline_add_frame(kg_timeline *timeline, double time, float moving, float surprise) {
    add(timeline, time, (kg_timeline_bin){moving, surprise, 0, true});
}

void kg_timeline_add_event(kg_timeline *timeline, double time, int kind) {
    add(timeline, time, (kg_timeline_bin){.events = 1u << kind});
    timeline->totals[kind]++;
}

enum { CHART_EMS = 4 };

static int event_row_height(const kg_style *style) {
    return style->em * 7 / 5;
}

int kg_timeline_height(const kg_timeline *timeline, const kg_style *style) {
    int height = (2 * (CHART_EMS + 1) + 3) * style->em;
    for (int kind = 0; kind < KG_TIMELINE_KINDS; kind++)
        height += timeline->totals[kind] ? event_row_height(style) : 0;
    return height;
}

typedef struct {
    const kg_picture *picture;
    const kg_style *style;
    const kg_timeline *timeline;
    double span;
    int left, width, y;
} sheet;

// Everything that falls in one column of pixels.
static kg_timeline_bin column_at(const sheet *page, int x) {
    const kg_timeline *timeline = page->timeline;
    double bins = page->span / timeline->bin_seconds / (page->width - 1);
    kg_timeline_bin column = {0};
    for (int i = (int)ceil(x * bins); i < kg_min((int)ceil((x + 1) * bins), KG_TIMELINE_BINS); i++)
        column = merged(column, timeline->bins[i]);
    return column;
}

static void draw_chart(sheet *page, bool surprise, float top, kg_colour colour, const char *title,
                       const char *scale) {
    const kg_style *style = page->style;
    int em = style->em, height = CHART_EMS * em, bottom = page->y + height;
    kg_draw_text(page->picture, style->font, em, page->y + em, colour, title);
    kg_draw_text(page->picture, style->small, em, page->y + em * 12 / 5, KG_MUTED, scale);
    kg_draw_box(page->picture, (kg_rect){page->left, page->y, page->width, height}, 0,
                kg_colour_fade(KG_WHITE, 0.05f));
    kg_point last = {(float)page->left, (float)bottom};
    for (int x = 0; x < page->width; x++) {
        kg_timeline_bin column = column_at(page, x);
        if (!column.used)
            continue;
        float level = kg_clampf((surprise ? column.surprise : column.moving) / top, 0, 1);
        kg_point next = {(float)(page->left + x), (float)bottom - level * (float)height};
        kg_polygon under = {4, {last, next, {next.x, (float)bottom}, {last.x, (float)bottom}}};
        kg_draw_polygon(page->picture, &under, kg_colour_fade(colour, 0.25f));
        kg_draw_stroke(page->picture, last, next, 0.8f * style->stroke, colour);
        last = next;
    }
    page->y = bottom + em;
}

static void draw_events(sheet *page, int kind, const char *name) {
    const kg_style *style = page->style;
    int em = style->em, mark = kg_max(em / 4, 3);
    kg_colour colour = kg_identity_colour(kind + 1);
    char total[KG_LABEL_SIZE];
    snprintf(total, sizeof total, "%" PRId64, page->timeline->totals[kind]);
    kg_draw_text(page->picture, style->small, em, page->y + em / 2, colour, name);
    kg_draw_text(page->picture, style->small,
                 page->left - em / 2 - kg_text_width(style->small, total), page->y + em / 2,
                 KG_WHITE, total);
    kg_draw_box(page->picture, (kg_rect){page->left, page->y, page->width, em}, 0,
                kg_colour_fade(KG_WHITE, 0.05f));
    for (int x = 0; x < page->width; x++)
        if (column_at(page, x).events >> kind & 1)
            kg_draw_box(page->picture, (kg_rect){page->left + x - mark / 2, page->y, mark, em},
                        mark / 2, colour);
    page->y += event_row_height(style);
}

static void draw_times(const sheet *page) {
    const kg_style *style = page->style;
    double least = fmax(page->span * 6 * style->em / page->width, 0.1);
    double unit = least > 1200 ? 3600
                  : least > 20 ? 60
                               : 1,
           spacing = unit * kg_round_step(least / unit);
    for (int64_t i = (int64_t)ceil(page->timeline->start / spacing);
         (double)i * spacing <= page->timeline->end; i++) {
        char text[KG_LABEL_SIZE];
        double time = (double)i * spacing;
        int x = page->left + (int)((time - page->timeline->start) / page->span * (page->width - 1));
        kg_format_time(text, time, spacing < 1);
        kg_draw_box(page->picture, (kg_rect){x, style->em, 1, page->y - style->em}, 0,
                    kg_colour_fade(KG_WHITE, 0.15f));
        kg_draw_text(page->picture, style->small, x - kg_text_width(style->small, text) / 2,
                     page->y + style->em * 3 / 4, KG_MUTED, text);
    }
}

void kg_draw_timeline(const kg_picture *picture, const kg_style *style, const kg_timeline *timeline,
                      const char *const *kinds, float surprising) {
    int left = 9 * style->em;
    sheet page = {picture,  style,
                  timeline, fmax(timeline->end - timeline->start, 1e-3),
                  left,     picture->planes[0].width - left - 2 * style->em,
                  style->em};
    kg_timeline_bin peak = {0.01f, surprising, 0, true};
    for (int i = 0; i < KG_TIMELINE_BINS; i++)
        peak = merged(peak, timeline->bins[i]);
    char scale[KG_LABEL_SIZE];
    float top = (float)kg_round_step(peak.moving * 0.999);
    snprintf(scale, sizeof scale, "0 to %g%%", 100 * top);
    draw_chart(&page, false, top, KG_GOOD, "Moving", scale);
    top = (float)kg_round_step(kg_smaller(peak.surprise, 5 * surprising));
    snprintf(scale, sizeof scale, "0 to %g", top);
    draw_chart(&page, true, top, KG_ALERT, "Surprise", scale);
    for (int kind = 0; kind < KG_TIMELINE_KINDS; kind++)
        if (timeline->totals[kind])
            draw_events(&page, kind, kinds[kind]);
    draw_times(&page);
}
