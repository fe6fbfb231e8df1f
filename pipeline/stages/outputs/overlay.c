// Draws views of the results onto each frame, or side by side.
#include "pipeline/stages/outputs/overlay.h"

#include "pipeline/draw/views.h"

typedef struct {
    unsigned views;
    const char *title;
} panel;

typedef struct {
    unsigned view;
    bool side_by_side;
    kg_view_settings settings;

    panel panels[KG_VIEWS];
    int panel_count, across, panel_width, panel_height;
    kg_views *views;
    kg_picture on_white; // What shows through a drawing on black and on white gives its opacity.
} overlay;

static const kg_option options[] = {
    {KG_OPTION(overlay, view, KG_CHOICES), .fallback = "arrows,hud", .choices = kg_view_names,
     .help = "What to draw"},
    {KG_OPTION(overlay, side_by_side, KG_BOOL), .fallback = "false",
     .help = "Give each view a panel of its own"},
    {KG_OPTION(overlay, settings, KG_INLINE), .table = kg_view_options},
    {0}};

static const kg_flag flags[] = {{.name = "view", .value = "LIST", .option = "view"},
                                {.name = "side-by-side", .option = "side_by_side"},
                                {.name = "plain-field",
                                 .option = "relative",
                                 .sets = "false",
                                 .help = "Draw all motion in the picture, the camera's too"},
                                {0}};

const kg_product_type kg_overlay_product = {
    .name = "overlay", .size = sizeof(kg_overlay), .extends = &kg_picture_product};

static kg_status plan_overlay(kg_stage *stage) {
    const overlay *self = stage->state;
    return kg_views_plan(stage, self->view, &self->settings);
}

// The hud goes on the first panel. That is the plain input if the grid has room for it.
static void lay_out_panels(overlay *self) {
    unsigned hud = self->view & 1u << KG_VIEW_HUD, others = self->view & ~hud;
    int count = __builtin_popcount(others);
    self->across = count <= 4 ? 2 : 3;
    if (count < 2 || count % self->across)
        self->panels[self->panel_count++] = (panel){0, "input"};
    for (kg_view view = KG_VIEWS; view-- > 0;)
        if (kg_shows(others, view))
            self->panels[self->panel_count++] = (panel){1u << view, kg_view_names[view]};
    self->panels[0].views |= hud;
    self->across = kg_min(self->across, self->panel_count);
}

static kg_status arrange(kg_stage *stage) {
    overlay *self = stage->state;
    int even = self->side_by_side ? 2 : 1;
    self->panel_width = kg_round_up(stage->width, even);
    self->panel_height = kg_round_up(stage->height, even);
    if (self->side_by_side) {
        lay_out_panels(self);
    } else {
        self->panels[0] = (panel){self->view, NULL};
        self->panel_count = self->across = 1;
    }
    stage->width = self->across * self->panel_width;
    stage->height = kg_divide_up(self->panel_count, self->across) * self->panel_height;
    if (kg_max(stage->width, stage->height) > KG_LARGEST_SIDE)
        return kg_fail(stage->log, KG_INVALID,
                       "side by side these views take %dx%d pixels, and a side can have %d at most",
                       stage->width, stage->height, KG_LARGEST_SIDE);
    return KG_OK;
}

static kg_picture picture_alloc(const kg_stage *stage) {
    kg_picture picture = kg_picture_alloc(stage->arena, stage->width, stage->height);
    picture.full_range = stage->source->full_range;
    picture.bt709 = stage->source->bt709;
    return picture;
}

static kg_status open_overlay(kg_stage *stage) {
    overlay *self = stage->state;
    self->views = kg_views_open(&self->settings, stage->source, stage->arena);
    kg_status status = self->views ? arrange(stage) : kg_out_of_memory(stage->log);
    if (!status && stage->wanted & KG_WANT_LAYER)
        self->on_white = picture_alloc(stage);
    return status;
}

static void make_overlay(kg_stage *stage, void *product) {
    const overlay *self = stage->state;
    kg_overlay *made = product;
    made->picture = picture_alloc(stage);
    if (stage->wanted & KG_WANT_LAYER) {
        made->layer = picture_alloc(stage);
        made->layer.opacity = kg_plane_alloc(stage->arena, stage->width, stage->height, 0);
    }
    if (self->panel_count % self->across && !stage->arena->failed)
        kg_draw_clear(&made->picture, KG_PANEL);
}

static void draw_panels(const overlay *self, const kg_picture *picture, bool with_footage) {
    for (int i = 0; i < self->panel_count; i++) {
        kg_rect area = {i % self->across * self->panel_width, i / self->across * self->panel_height,
                        self->panel_width, self->panel_height};
        kg_picture part = kg_picture_part(picture, area);
        (with_footage ? kg_views_draw : kg_views_draw_over)(self->views, self->panels[i].views,
                                                            &part);
        if (self->panels[i].title)
            kg_views_draw_title(self->views, &part, self->panels[i].title);
    }
}

static kg_status process_overlay(kg_stage *stage) {
    const overlay *self = stage->state;
    const kg_overlay *made = stage->product;
    kg_status status = kg_views_follow(self->views, self->view, stage);
    if (status)
        return status;
    draw_panels(self, &made->picture, true);
    if (stage->wanted & KG_WANT_LAYER) {
        kg_draw_clear(&made->layer, KG_BLACK);
        kg_draw_clear(&self->on_white, KG_WHITE);
        draw_panels(self, &made->layer, false);
        draw_panels(self, &self->on_white, false);
        kg_lift_drawing(&made->layer, &self->on_white);
    }
    return KG_OK;
}

static void close_overlay(kg_stage *stage) {
    overlay *self = stage->state;
    kg_views_close(&self->views);
}

const kg_stage_type kg_overlay_stage = {
    .name = "overlay",
    .usual_name = "picture",
    .help = "Draws views of the results onto each frame",
    .state_size = sizeof(overlay),
    .options = options,
    .flags = flags,
    .inputs = {KG_VIEW_INPUTS},
    .product = &kg_overlay_product,
    .plan = plan_overlay,
    .open = open_overlay,
    .make_product = make_overlay,
    .process = process_overlay,
    .close = close_overlay,
};
