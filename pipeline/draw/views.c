#include "pipeline/draw/views.h"

#include "pipeline/draw/cells.h"
#include "pipeline/draw/contrast.h"
#include "pipeline/draw/hud.h"
#include "pipeline/draw/legend.h"
#include "pipeline/draw/marks.h"
#include "pipeline/draw/trails.h"
#include "pipeline/stages/analysis/source.h"

#include <stdio.h>
#include <string.h>

enum {
    FULL_ERROR = 32, // Grey levels.
    COLOURED =
        1 << KG_VIEW_FLOW | 1 << KG_VIEW_CONFIDENCE | 1 << KG_VIEW_ERROR | 1 << KG_VIEW_CLASSES,
    BY_DIRECTION = 1 << KG_VIEW_ARROWS | 1 << KG_VIEW_FLOW | 1 << KG_VIEW_CLASSES,
};

#define MASK_COLOUR ((kg_colour){255, 60, 200, 130})

const char *const kg_view_names[] = {"prediction", "whitened", "flow",  "confidence",
                                     "error",      "classes",  "masks", "arrows",
                                     "objects",    "points",   "hud",   NULL};

struct kg_views {
    kg_view_settings settings;
    const kg_units *units;
    kg_style style;
    kg_arrows *arrows;
    kg_tint tint;
    float *flow_shown;
    kg_sprite wheel;
    kg_hud hud;
    kg_shown_levels contrast;
    kg_trails trails;
    kg_arena *arena;
    float least_speed, full_speed; // In pixels a frame, for this frame's interval.
};

// 1.6, 4 or 8 times a power of ten, whose quarter and sixteenth in the legend are round too.
static double default_full_speed(const kg_source_info *source) {
    double pixels_a_second = sqrt((double)source->width * source->height) / 2;
    double wanted = kg_units_speed(&source->units, 0, pixels_a_second, 1);
    double power = pow(10, floor(log10(wanted / 1.13))), lead = wanted / power;
    return power * (lead < 2.5 ? 1.6 : lead < 5.7 ? 4 : 8);
}

kg_views *kg_views_open(const kg_view_settings *settings, const kg_source_info *source,
                        kg_arena *arena) {
    kg_views *views = kg_arena_alloc(arena, 1, sizeof *views);
    if (!views)
        return NULL;
    kg_picture like = {
        {{.width = source->width, .height = source->height}}, source->full_range, source->bt709};
    kg_lens lens = kg_lens_for(source->width, source->height, 1, 0);
    views->settings = *settings;
    if (settings->full_speed == 0)
        views->settings.full_speed = default_full_speed(source);
    views->settings.brighten &= kg_video_info_of(source, 0, 0).is_images;
    views->arena = arena;
    views->units = &source->units;
    views->least_speed = kg_least_speed(&lens);
    views->arrows = kg_arrows_alloc(arena, &like, settings->spacing);
    views->tint = kg_tint_alloc(arena, kg_divide_up(source->width, KG_CELL),
                                kg_divide_up(source->height, KG_CELL));
    views->flow_shown = kg_arena_floats(arena, (size_t)views->tint.columns * views->tint.rows);
    bool has_fonts = kg_style_open(&views->style, source->width, source->height);
    views->wheel = kg_wheel_alloc(arena, &like, &views->style);
    if (!has_fonts || arena->failed)
        kg_views_close(&views);
    return views;
}

void kg_views_close(kg_views **views) {
    if (*views)
        kg_style_close(&(*views)->style);
    *views = NULL;
}

static void follow_hud(kg_views *views, const kg_view_inputs *results) {
    const kg_units *units = views->units;
    const kg_motion *motion = results->motion;
    kg_hud_reading reading = {results->frame->time, results->frame->number,
                              .cut = motion->transition == KG_TRANSITION_CUT};
    if (motion->transition == KG_TRANSITION_DUPLICATE && views->hud.count) {
        reading = views->hud.history[views->hud.count - 1];
        reading.time = results->frame->time;
        reading.frame = results->frame->number;
    } else if (motion->transition == KG_TRANSITION_MEASURED) {
        float aspect = (float)(units->pixel_width / units->pixel_height);
        float speed = kg_region_speed(results->movers, &motion->field, NULL, aspect).speed;
        reading.speed = kg_units_speed(units, 0, speed, motion->interval);
    }
    if (results->prediction && motion->transition != KG_TRANSITION_DUPLICATE) {
        reading.scored = results->prediction->scored;
        reading.psnr = results->prediction->psnr;
        reading.psnr_repeat = results->prediction->psnr_repeat;
    }
    kg_hud_add(&views->hud, reading);
}

// A slower full speed lowers what counts as still, so that a creeping flow can be shown.
static float least_speed_shown(const kg_views *views) {
    return kg_smaller(views->least_speed, views->full_speed / 16);
}

void kg_views_follow(kg_views *views, unsigned shown, const kg_view_inputs *results) {
    const kg_motion *motion = results->motion;
    if (views->settings.brighten)
        kg_shown_levels_follow(&views->contrast, results->frame->picture.planes);
    if (results->points)
        kg_trails_follow(&views->trails, results->points, views->arena);
    if (!motion)
        return;
    views->full_speed = 1;
    if (motion->interval > 0)
        views->full_speed = (float)(views->settings.full_speed /
                                    kg_units_speed(views->units, 0, 1, motion->interval));
    if (kg_shows(shown, KG_VIEW_ARROWS) && motion->transition == KG_TRANSITION_MEASURED)
        kg_arrows_follow(views->arrows, results->movers, motion->interval, least_speed_shown(views),
                         views->full_speed);
    else if (!kg_has_vectors(motion->transition))
        kg_arrows_forget(views->arrows);

    if (kg_shows(shown, KG_VIEW_FLOW) && motion->transition != KG_TRANSITION_DUPLICATE)
        kg_spread_confidence(views->flow_shown, results->movers, (float)views->style.em / 10);
    if (kg_shows(shown, KG_VIEW_HUD))
        follow_hud(views, results);
}

// Over the prediction it is half as strong, so that both show.
static void draw_whitened(const kg_picture *picture, const kg_plane *whitened, bool over) {
    uint8_t opaque[KG_LARGEST_SIDE];
    memset(opaque, 255, whitened->width);
    if (!over)
        kg_draw_grey(picture, 1);
    for (int y = 0; y < whitened->height; y++)
        kg_blend_row(kg_plane_row(&picture->planes[0], y), kg_plane_row(whitened, y), opaque,
                     over ? 128 : 255, whitened->width);
}

static void draw_cells(kg_views *views, unsigned shown, const kg_view_inputs *results,
                       const kg_picture *picture) {
    kg_draw_grey(picture, 0.62f);
    // Flow is fainter under arrows, which have the same colours.
    if (kg_shows(shown, KG_VIEW_FLOW))
        kg_draw_flow(picture, &views->tint, results->field, views->flow_shown,
                     kg_shows(shown, KG_VIEW_ARROWS) ? 0.55f : 1, least_speed_shown(views),
                     views->full_speed);
    if (kg_shows(shown, KG_VIEW_CONFIDENCE))
        kg_draw_levels(picture, &views->tint, results->motion->field.confidence, 1, 0.5f,
                       kg_shows(shown, KG_VIEW_FLOW) ? 0.4f : 0.72f);
    if (kg_shows(shown, KG_VIEW_ERROR) && results->prediction->scored)
        kg_draw_error(picture, &results->frame->picture.planes[0],
                      &results->prediction->picture.planes[0], FULL_ERROR);
    if (kg_shows(shown, KG_VIEW_CLASSES))
        kg_draw_classes(picture, &views->style, &views->tint, &results->motion->field,
                        views->full_speed);
}

static void draw_objects(const kg_views *views, const kg_view_inputs *results,
                         const kg_picture *picture) {
    const kg_tracked *tracked = results->tracked;
    kg_draw_ignored(picture, &views->style, tracked->info->ignored, tracked->info->ignored_count);
    for (int i = 0; i < tracked->found.count; i++)
        kg_draw_object(picture, &views->style, &tracked->found.objects[i]);
    kg_rect labels[KG_MOST_OBJECTS];
    for (int i = 0; i < tracked->found.count; i++) {
        const kg_object *object = &tracked->found.objects[i];
        char speed[KG_LABEL_SIZE];
        kg_format_speed(speed, kg_object_speed(object, views->units), views->units->length);
        labels[i] = kg_draw_object_label(picture, &views->style, object,
                                         object->unseen > 0.2 ? "" : speed, labels, i);
    }
}

static void draw_legends(const kg_views *views, unsigned shown, const kg_picture *picture) {
    kg_legend legend = {picture, &views->style, 0};
    if (shown & BY_DIRECTION)
        kg_legend_speeds(&legend, &views->wheel,
                         kg_shows(shown, KG_VIEW_ARROWS) ? views->arrows : NULL,
                         views->settings.full_speed, views->units->length);
    if (kg_shows(shown, KG_VIEW_CONFIDENCE))
        kg_legend_levels(&legend, "confidence", "0", "1");
    char full[KG_LABEL_SIZE];
    snprintf(full, sizeof full, "%d levels", FULL_ERROR);
    if (kg_shows(shown, KG_VIEW_ERROR))
        kg_legend_levels(&legend, "prediction error", "0", full);
}

void kg_views_draw(kg_views *views, unsigned shown, const kg_view_inputs *results,
                   const kg_picture *picture, const char *title) {
    const kg_style *style = &views->style;
    bool predicted = kg_shows(shown, KG_VIEW_PREDICTION);
    kg_draw_copy(picture, predicted ? &results->prediction->picture : &results->frame->picture);
    kg_draw_contrast(picture, &views->contrast);
    if (kg_shows(shown, KG_VIEW_WHITENED))
        draw_whitened(picture, results->whitened, predicted);
    if (shown & COLOURED)
        draw_cells(views, shown, results, picture);
    if (kg_shows(shown, KG_VIEW_MASKS))
        kg_draw_mask(picture, &results->tracked->mask, 0, 0, kg_ink_for(picture, MASK_COLOUR));
    if (kg_shows(shown, KG_VIEW_ARROWS))
        kg_draw_arrows(picture, views->arrows);
    if (results->watched && shown & (1 << KG_VIEW_OBJECTS | 1 << KG_VIEW_HUD))
        kg_draw_watch(picture, style, &results->watched->watch);
    if (kg_shows(shown, KG_VIEW_OBJECTS))
        draw_objects(views, results, picture);
    if (results->points && shown & (1 << KG_VIEW_POINTS | 1 << KG_VIEW_HUD))
        kg_draw_points(picture, style, &views->trails, results->points);
    if (views->settings.legend)
        draw_legends(views, shown, picture);
    if (kg_shows(shown, KG_VIEW_HUD))
        kg_draw_status(picture, style, &views->hud, views->units->length);
    if (kg_shows(shown, KG_VIEW_HUD) && results->prediction)
        kg_draw_chart(picture, style, &views->hud);
    if (title)
        kg_draw_label(picture, style->font,
                      picture->planes[0].width - style->margin -
                          kg_label_size(style->font, title).width,
                      style->margin, KG_WHITE, KG_PANEL, title);
}
