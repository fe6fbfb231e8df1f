// Draws views of the results onto each frame, or side by side.
#include "pipeline/stages/outputs/overlay.h"

#include "pipeline/analysis/background/movers.h"
#include "pipeline/draw/palette.h"
#include "pipeline/draw/views.h"
#include "pipeline/stages/analysis/hgae.h"
#include "pipeline/stages/analysis/patches.h"

enum { FRAME, MOTION, PREDICTION, PATCHES, BACKGROUND, OBJECTS, ZONES, POINTS };

typedef struct {
    unsigned views;
    const char *title;
} panel;

typedef struct {
    unsigned view;
    bool side_by_side, relative, verify;
    kg_view_settings settings;

    panel panels[KG_VIEWS];
    int panel_count, across, panel_width, panel_height;
    kg_views *views;
    kg_plane whitened;
    kg_field movers;
    const kg_frame *previous;
    const kg_motion *motion; // The latest that was no duplicate.
    const kg_background *background;
} overlay;

static const kg_option view_options[] = {
    {KG_OPTION(kg_view_settings, full_speed, KG_DOUBLE), .fallback = "0", .max = 1e15,
     .help = "The speed shown at full length and colour, in px/s or the scale's unit; 0 suits the "
             "size"},
    {KG_OPTION(kg_view_settings, spacing, KG_INT), .fallback = "0", .max = 256,
     .help = "Pixels between arrows, rounded to eights; 0 suits the size"},
    {KG_OPTION(kg_view_settings, legend, KG_BOOL), .fallback = "true",
     .help = "Draw a key to the colours"},
    {KG_OPTION(kg_view_settings, brighten, KG_BOOL), .fallback = "true",
     .help = "Spread out the grey levels of a dim folder or stack of images"},
    {0}};

static const kg_option options[] = {
    {KG_OPTION(overlay, view, KG_CHOICES), .fallback = "arrows,hud", .choices = kg_view_names,
     .help = "What to draw"},
    {KG_OPTION(overlay, side_by_side, KG_BOOL), .fallback = "false",
     .help = "Give each view a panel of its own"},
    {KG_OPTION(overlay, relative, KG_BOOL), .fallback = "false",
     .help = "Arrows and flow show motion against the background, with the camera's removed"},
    {KG_OPTION(overlay, verify, KG_BOOL), .fallback = "true",
     .help =
         "Draw arrows and flow only where a vector explains the pixels clearly better than rest"},
    {KG_OPTION(overlay, settings, KG_INLINE), .table = view_options},
    {0}};

static const kg_flag flags[] = {{.name = "view", .value = "LIST", .option = "view"},
                                {.name = "side-by-side", .option = "side_by_side"},
                                {0}};

const kg_product_type kg_overlay_product = {
    .name = "overlay", .size = sizeof(kg_picture), .extends = &kg_picture_product};

static void use_input(kg_input *input, bool needed, bool welcome) {
    input->needed = needed;
    input->unused = !needed && !welcome;
}

static kg_status plan_overlay(kg_stage *stage) {
    const overlay *self = stage->state;
    unsigned view = self->view;
    bool predicted = kg_shows(view, KG_VIEW_PREDICTION), objects = kg_shows(view, KG_VIEW_OBJECTS);
    bool motion = view & (1 << KG_VIEW_FLOW | 1 << KG_VIEW_CONFIDENCE | 1 << KG_VIEW_CLASSES |
                          1 << KG_VIEW_ARROWS | 1 << KG_VIEW_HUD);
    use_input(&stage->inputs[MOTION], motion, kg_shows(view, KG_VIEW_WHITENED));
    use_input(&stage->inputs[PREDICTION], predicted || kg_shows(view, KG_VIEW_ERROR),
              kg_shows(view, KG_VIEW_HUD));
    use_input(&stage->inputs[PATCHES], kg_shows(view, KG_VIEW_WHITENED), false);
    use_input(&stage->inputs[BACKGROUND], motion && self->relative, false);
    use_input(&stage->inputs[OBJECTS], objects || kg_shows(view, KG_VIEW_MASKS), false);
    stage->inputs[OBJECTS].wants = kg_shows(view, KG_VIEW_MASKS) ? KG_WANT_MASK : 0;
    use_input(&stage->inputs[ZONES], false, objects || kg_shows(view, KG_VIEW_HUD));
    use_input(&stage->inputs[POINTS], kg_shows(view, KG_VIEW_POINTS), kg_shows(view, KG_VIEW_HUD));
    stage->inputs[PREDICTION].wants = predicted ? KG_WANT_COLOUR : 0;
    return KG_OK;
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

static kg_status open_overlay(kg_stage *stage) {
    overlay *self = stage->state;
    if (kg_shows(self->view, KG_VIEW_WHITENED))
        self->whitened = kg_plane_alloc(stage->arena, stage->width, stage->height, 0);
    self->movers = kg_field_alloc(stage->arena, stage->width, stage->height);
    self->views = kg_views_open(&self->settings, stage->source, stage->arena);
    return self->views ? arrange(stage) : kg_out_of_memory(stage->log);
}

static void make_picture(kg_stage *stage, void *product) {
    const overlay *self = stage->state;
    kg_picture *picture = product;
    *picture = kg_picture_alloc(stage->arena, stage->width, stage->height);
    picture->full_range = stage->source->full_range;
    picture->bt709 = stage->source->bt709;
    if (self->panel_count % self->across && !stage->arena->failed)
        kg_draw_clear(picture, KG_PANEL);
}

// Noise and smoothing leave small vectors on still things, which must not be drawn.
static const kg_field *verified(kg_stage *stage, const kg_motion *motion) {
    overlay *self = stage->state;
    const kg_field *field = &motion->field;
    if (!self->verify || motion->transition != KG_TRANSITION_MEASURED || !self->previous ||
        stage->source->comparison.pairs || // Then the previous frame is of another pair.
        !(self->view & (1 << KG_VIEW_ARROWS | 1 << KG_VIEW_FLOW | 1 << KG_VIEW_HUD)))
        return field;
    kg_lens lens = kg_lens_for(stage->source->width, stage->source->height, 1, 0);
    kg_find_movers(&self->movers, field, &stage->frame->picture.planes[0],
                   &self->previous->picture.planes[0], &(kg_rigid_scene){0}, kg_least_speed(&lens));
    float *sure = self->movers.confidence;
    for (int i = 0; i < field->columns * field->rows; i++)
        sure[i] = sure[i] > 0 ? (sure[i] + field->confidence[i]) / 2 : 0;
    return &self->movers;
}

// A repeated frame keeps the motion of the one that it repeats, so that colours do not blink.
static void show_held_motion(overlay *self, const kg_input *inputs, kg_view_inputs *results) {
    if (!results->motion)
        return;
    if (results->motion->transition != KG_TRANSITION_DUPLICATE || !self->motion) {
        KG_HOLD(self->motion, results->motion);
        KG_HOLD(self->background, inputs[BACKGROUND].product);
    }
    results->motion = self->motion;
    results->field = self->background ? &self->background->against : &self->motion->field;
}

static kg_status process_overlay(kg_stage *stage) {
    overlay *self = stage->state;
    const kg_input *inputs = stage->inputs;
    const kg_background *background = inputs[BACKGROUND].product;
    kg_view_inputs results = {.frame = stage->frame,
                              .motion = inputs[MOTION].product,
                              .prediction = inputs[PREDICTION].product,
                              .whitened = &self->whitened,
                              .tracked = inputs[OBJECTS].product,
                              .watched = inputs[ZONES].product,
                              .points = inputs[POINTS].product};
    if (results.motion)
        results.movers = background ? &background->against : verified(stage, results.motion);
    KG_HOLD(self->previous, stage->frame);
    kg_views_follow(self->views, self->view, &results);
    show_held_motion(self, inputs, &results);
    if (inputs[PATCHES].product)
        kg_patches_show_whitened(inputs[PATCHES].product, &self->whitened);
    for (int i = 0; i < self->panel_count; i++) {
        kg_rect area = {i % self->across * self->panel_width, i / self->across * self->panel_height,
                        self->panel_width, self->panel_height};
        kg_picture part = kg_picture_part(stage->product, area);
        kg_views_draw(self->views, self->panels[i].views, &results, &part, self->panels[i].title);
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
    .inputs = {[FRAME] = {&kg_frame_product},
               [MOTION] = {&kg_motion_product, true},
               [PREDICTION] = {&kg_prediction_product, true},
               [PATCHES] = {&kg_patches_product, true},
               [BACKGROUND] = {&kg_background_product, true},
               [OBJECTS] = {&kg_objects_product, true},
               [ZONES] = {&kg_watch_product, true},
               [POINTS] = {&kg_points_product, true}},
    .product = &kg_overlay_product,
    .plan = plan_overlay,
    .open = open_overlay,
    .make_product = make_picture,
    .process = process_overlay,
    .close = close_overlay,
};
