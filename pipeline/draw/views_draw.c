#include "pipeline/draw/views.h"

#include "pipeline/draw/cells.h"
#include "pipeline/draw/marks.h"
#include "pipeline/draw/view_state.h"

#include <stdio.h>
#include <string.h>

enum {
    FULL_ERROR = 32, // Grey levels.
    ON_GREY = 1 << KG_VIEW_CONFIDENCE | 1 << KG_VIEW_ERROR | 1 << KG_VIEW_CLASSES,
    ON_VEIL = 1 << KG_VIEW_FLOW | 1 << KG_VIEW_TRAILS,
    OWN_PIXELS = ON_GREY | 1 << KG_VIEW_PREDICTION | 1 << KG_VIEW_WHITENED,
};

#define MASK_COLOUR ((kg_colour){255, 60, 200, 130})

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

static void draw_ground(const kg_views *views, unsigned shown, const kg_picture *picture) {
    bool predicted = kg_shows(shown, KG_VIEW_PREDICTION);
    kg_draw_copy(picture,
                 predicted ? &views->held.prediction->picture : &views->held.frame->picture);
    kg_draw_contrast(picture, &views->contrast);
    if (kg_shows(shown, KG_VIEW_WHITENED))
        draw_whitened(picture, &views->whitened, predicted);
}

static void draw_colours(const kg_views *views, unsigned shown, const kg_picture *picture) {
    const kg_held_results *held = &views->held;
    if (shown & ON_GREY)
        kg_draw_grey(picture, 0.62f);
    else if (shown & ON_VEIL)
        kg_draw_veil(picture, kg_colour_fade(KG_VEIL, views->pen.opacity));
    if (kg_shows(shown, KG_VIEW_FLOW))
        kg_draw_flow(picture, views->flow);
    if (kg_shows(shown, KG_VIEW_CONFIDENCE))
        kg_draw_levels(picture, &views->tint, held->motion->field.confidence, 1, 0.5f,
                       kg_shows(shown, KG_VIEW_FLOW) ? 0.4f : 0.72f);
    if (kg_shows(shown, KG_VIEW_ERROR) && held->prediction->scored)
        kg_draw_error(picture, &held->frame->picture.planes[0],
                      &held->prediction->picture.planes[0], FULL_ERROR);
    if (kg_shows(shown, KG_VIEW_CLASSES))
        kg_draw_classes(picture, &views->style, &views->tint, &held->motion->field,
                        views->full_speed);
    if (kg_shows(shown, KG_VIEW_UNUSUAL))
        kg_draw_rarity(picture, &views->tint, &held->unusual->map, held->unusual->threshold);
    if (kg_shows(shown, KG_VIEW_MASKS))
        kg_draw_mask(picture, &held->tracked->mask, 0, 0, kg_ink_for(picture, MASK_COLOUR));
}

static void draw_objects(const kg_views *views, const kg_picture *picture) {
    const kg_tracked *tracked = views->held.tracked;
    if (!views->settings.hides_zones)
        kg_draw_ignored(picture, &views->style, tracked->info->ignored,
                        tracked->info->ignored_count);
    for (int i = 0; i < tracked->found.count; i++)
        kg_draw_object(picture, &views->style, &tracked->found.objects[i]);
    kg_rect labels[KG_MOST_OBJECTS];
    for (int i = 0; i < tracked->found.count; i++) {
        const kg_object *object = &tracked->found.objects[i];
        char speed[KG_LABEL_SIZE];
        kg_format_travel(speed, kg_object_speed(object, views->units), views->units->travel.shown);
        labels[i] = kg_draw_object_label(picture, &views->style, object,
                                         object->unseen > 0.2 ? "" : speed, labels, i);
    }
}

static void draw_unusual(const kg_views *views, const kg_picture *picture) {
    const kg_unusual *unusual = views->held.unusual;
    for (int i = 0; i < unusual->region_count; i++) {
        char text[KG_LABEL_SIZE];
        snprintf(text, sizeof text, "unusual %.1f", unusual->regions[i].bits);
        kg_draw_region(picture, &views->style, unusual->regions[i].box, KG_DANGER, text);
    }
}

static void draw_marks(const kg_views *views, unsigned shown, const kg_picture *picture) {
    const kg_held_results *held = &views->held;
    if (kg_shows(shown, KG_VIEW_TRAILS))
        kg_draw_trails(picture, views->trails);
    if (kg_shows(shown, KG_VIEW_ARROWS))
        kg_draw_arrows(picture, views->arrows);
    if (held->watched && !views->settings.hides_zones &&
        shown & (1 << KG_VIEW_OBJECTS | 1 << KG_VIEW_HUD))
        kg_draw_watch(picture, &views->style, &held->watched->watch);
    if (kg_shows(shown, KG_VIEW_OBJECTS))
        draw_objects(views, picture);
    if (kg_shows(shown, KG_VIEW_UNUSUAL))
        draw_unusual(views, picture);
    if (held->points && shown & (1 << KG_VIEW_POINTS | 1 << KG_VIEW_HUD))
        kg_draw_points(picture, &views->style, &views->paths, held->points);
}

static void draw_keys(const kg_views *views, unsigned shown, kg_legend *legend) {
    bool arrows = kg_shows(shown, KG_VIEW_ARROWS);
    bool fills = shown & (1 << KG_VIEW_FLOW | 1 << KG_VIEW_CLASSES);
    bool has_hues = fills || (shown & KG_MOVEMENT_VIEWS && !views->pen.is_plain);
    kg_legend_speeds(legend, has_hues ? &views->wheel : NULL, arrows ? views->arrows : NULL,
                     arrows || fills ? views->scale.full : 0, views->units->length);
    if (kg_shows(shown, KG_VIEW_CONFIDENCE))
        kg_legend_levels(legend, "confidence", "0", "1");
    char full[KG_LABEL_SIZE];
    snprintf(full, sizeof full, "%d levels", FULL_ERROR);
    if (kg_shows(shown, KG_VIEW_ERROR))
        kg_legend_levels(legend, "prediction error", "0", full);
}

// What comes and goes is placed last, so that it moves nothing else.
static void draw_panels(const kg_views *views, unsigned shown, const kg_picture *picture) {
    kg_legend legend = {.picture = picture, .style = &views->style};
    bool hud = kg_shows(shown, KG_VIEW_HUD), chart = kg_shows(shown, KG_VIEW_CHART);
    if (chart)
        kg_draw_chart(&legend, &views->hud);
    if (views->settings.legend)
        draw_keys(views, shown, &legend);
    bool is_relative = views->is_relative && !views->lacks_background;
    if (is_relative && (hud || (views->settings.legend && shown & KG_MOVEMENT_VIEWS)))
        kg_draw_camera(&legend, &views->hud);
    if (hud)
        kg_draw_status(picture, &views->style, &views->hud, is_relative);
    if (hud && !chart)
        kg_draw_scores(picture, &views->style, &views->hud);
}

static void draw_layers(const kg_views *views, unsigned shown, const kg_picture *picture) {
    draw_colours(views, shown, picture);
    draw_marks(views, shown, picture);
    draw_panels(views, shown, picture);
}

void kg_views_draw(const kg_views *views, unsigned shown, const kg_picture *picture) {
    draw_ground(views, shown, picture);
    draw_layers(views, shown, picture);
}

void kg_views_draw_over(const kg_views *views, unsigned shown, const kg_picture *picture) {
    if (shown & OWN_PIXELS)
        draw_ground(views, shown, picture);
    draw_layers(views, shown, picture);
}

void kg_views_draw_title(const kg_views *views, const kg_picture *picture, const char *title) {
    const kg_style *style = &views->style;
    int x = picture->planes[0].width - style->margin - kg_label_size(style->font, title).width;
    kg_draw_label(picture, style->font, x, style->margin, KG_WHITE, KG_PANEL, title);
}
