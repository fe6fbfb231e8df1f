#include "pipeline/draw/views.h"

#include "pipeline/analysis/background/movers.h"
#include "pipeline/analysis/regions.h"
#include "pipeline/draw/view_state.h"
#include "pipeline/stages/analysis/source.h"

enum {
    SCALED = KG_MOVEMENT_VIEWS | 1 << KG_VIEW_CLASSES,
    OF_MOTION = SCALED | 1 << KG_VIEW_CONFIDENCE | 1 << KG_VIEW_CHART | 1 << KG_VIEW_HUD,
    OF_PREDICTION = 1 << KG_VIEW_PREDICTION | 1 << KG_VIEW_ERROR | 1 << KG_VIEW_CHART,
    OF_MOVERS = KG_MOVEMENT_VIEWS | 1 << KG_VIEW_HUD,
};

// Unverified vectors slower than this, in pixels a frame, are never shown.
static const float FINEST_SPEED = 0.02f;

const char *const kg_view_names[] = {"prediction", "whitened", "flow",  "confidence", "error",
                                     "classes",    "unusual",  "masks", "trails",     "arrows",
                                     "objects",    "points",   "chart", "hud",        NULL};

static const char *const relatives[] = {"auto", "true", "false", NULL};

const kg_option kg_view_options[] = {
    {KG_OPTION(kg_view_settings, relative, KG_CHOICE), .fallback = "auto",
     .first_fallback = "false", .choices = relatives,
     .help = "Show motion against the background, with the camera's taken out; auto does so for "
             "video"},
    {KG_OPTION(kg_view_settings, verify, KG_BOOL), .fallback = "true",
     .help = "Show motion only where a vector explains the pixels clearly better than rest"},
    {KG_OPTION(kg_view_settings, full_speed, KG_DOUBLE), .fallback = "0", .max = 1e15,
     .help = "The speed shown at full length and colour, in px/s or the scale's unit; 0 fits it to "
             "the footage"},
    {KG_OPTION(kg_view_settings, spacing, KG_INT), .fallback = "0", .max = 256,
     .help = "Pixels between arrows, rounded to eights; 0 suits the size"},
    {KG_OPTION(kg_view_settings, pen, KG_INLINE), .table = kg_pen_options},
    {KG_OPTION(kg_view_settings, legend, KG_BOOL), .fallback = "true",
     .help = "Draw a key to the colours"},
    {KG_OPTION(kg_view_settings, brighten, KG_BOOL), .fallback = "true",
     .help = "Spread out the grey levels of a dim folder or stack of images"},
    {0}};

static void use_input(kg_input *input, bool needed, bool welcome) {
    input->needed = needed;
    input->unused = !needed && !welcome;
}

kg_status kg_views_plan(kg_stage *stage, unsigned shown, const kg_view_settings *settings) {
    kg_input *inputs = stage->inputs;
    bool hud = kg_shows(shown, KG_VIEW_HUD), objects = kg_shows(shown, KG_VIEW_OBJECTS);
    bool masks = kg_shows(shown, KG_VIEW_MASKS), whitened = kg_shows(shown, KG_VIEW_WHITENED);
    use_input(&inputs[KG_DRAWN_MOTION], shown & OF_MOTION, whitened);
    use_input(&inputs[KG_DRAWN_PREDICTION], shown & OF_PREDICTION, hud);
    use_input(&inputs[KG_DRAWN_PATCHES], whitened, false);
    use_input(&inputs[KG_DRAWN_BACKGROUND],
              shown & OF_MOVERS && settings->relative == KG_RELATIVE_ALWAYS,
              shown & OF_MOVERS && settings->relative == KG_RELATIVE_AUTO && settings->verify);
    use_input(&inputs[KG_DRAWN_OBJECTS], objects || masks, false);
    use_input(&inputs[KG_DRAWN_ZONES], false, objects || hud);
    use_input(&inputs[KG_DRAWN_POINTS], kg_shows(shown, KG_VIEW_POINTS), hud);
    use_input(&inputs[KG_DRAWN_UNUSUAL], kg_shows(shown, KG_VIEW_UNUSUAL), false);
    inputs[KG_DRAWN_BACKGROUND].wants = KG_WANT_NO_PATH;
    inputs[KG_DRAWN_MOTION].wants = kg_shows(shown, KG_VIEW_FLOW) ? KG_WANT_BACKWARD_FLOW : 0;
    inputs[KG_DRAWN_PREDICTION].wants =
        KG_WANT_ONLY_ERRORS | (kg_shows(shown, KG_VIEW_PREDICTION) ? KG_WANT_COLOUR : 0);
    inputs[KG_DRAWN_OBJECTS].wants = masks ? KG_WANT_MASK : 0;
    return kg_pen_resolve(&(kg_pen){0}, &settings->pen, stage->log);
}

// Video starts from a scale that suits its size, since its first motion is seldom its fastest.
static kg_speed_scale first_scale(const kg_views *views, bool is_video) {
    const kg_source_info *source = views->source;
    double usual =
        kg_units_speed(views->units, 0, sqrt((double)source->width * source->height) / 5, 1);
    double full = views->settings.full_speed;
    return (kg_speed_scale){.full = full > 0 ? full : kg_round_step(usual),
                            .first = is_video && views->settings.verify ? usual / 2 : 0};
}

kg_views *kg_views_open(const kg_view_settings *settings, const kg_source_info *source,
                        kg_arena *arena) {
    kg_views *views = kg_arena_alloc(arena, 1, sizeof *views);
    if (!views)
        return NULL;
    int width = source->width, height = source->height;
    kg_lens lens = kg_lens_for(width, height, source->pixel_aspect, source->units.fov);
    // Images come from instruments, in which a flow that fills the frame is no moving camera.
    bool is_images = kg_video_info_of(source, 0, 0).images;
    bool is_video = !is_images && !source->comparison.pairs;
    views->settings = *settings;
    views->settings.brighten &= is_images;
    views->source = source;
    views->units = &source->units;
    views->arena = arena;
    views->like = (kg_picture){{{.width = width, .height = height}},
                               .full_range = source->full_range,
                               .bt709 = source->bt709};
    kg_pen_resolve(&views->pen, &settings->pen, NULL);
    views->may_be_relative = is_video || settings->relative == KG_RELATIVE_ALWAYS;
    views->verified = kg_field_alloc(arena, width, height);
    views->movement = kg_movement_alloc(arena, &lens, width, height);
    views->scale = first_scale(views, is_video);
    views->arrows = kg_arrows_alloc(arena, &views->like, settings->spacing, &views->pen);
    views->tint = kg_tint_alloc(arena, views->verified.columns, views->verified.rows, KG_CELL);
    views->hud.length = source->units.length;
    views->hud.radius = sqrt((double)width * height) / 2 * source->units.pixel_height;
    bool has_fonts = kg_style_open(&views->style, width, height);
    views->wheel = kg_wheel_alloc(arena, &views->like, &views->style);
    if (!has_fonts || arena->failed)
        kg_views_close(&views);
    return views;
}

void kg_views_close(kg_views **views) {
    if (*views)
        kg_style_close(&(*views)->style);
    *views = NULL;
}

// Noise and smoothing leave small vectors on still things, which must not be drawn.
static const kg_field *verified(kg_views *views, const kg_frame *frame, const kg_field *field,
                                kg_drift drift) {
    const kg_frame *previous = views->held.frame;
    const kg_lens *lens = &views->movement.lens;
    kg_rigid_scene scene =
        kg_rigid_scene_fit(&(kg_samples){0}, (kg_camera_fit){.drift = drift}, lens);
    kg_find_movers(&views->verified, field, frame->picture.planes, previous->picture.planes, &scene,
                   kg_least_speed(lens));
    if (!views->may_be_relative) // In video, this would show every tremor of the camera.
        kg_add_creep(&views->verified, field);
    return &views->verified;
}

// The scene strays so far from the camera's fit that things may move unreported.
static bool is_loose(const kg_background *background, const kg_lens *lens) {
    return background->slack >
           3 * kg_coarseness(lens) + kg_drift_reach(background->fit.drift, lens) / 4;
}

// Where a subject fills the frame there is no telling what the background is, and all motion is
// shown. That must last a while to start, and be long over to end.
static void judge_background(kg_views *views, const kg_background *background) {
    const double seconds = 0.25, starts = 0.55, ends = 0.12, sure_quality = 0.55;
    bool is_unclear =
        is_loose(background, &views->movement.lens) && background->fit.quality < sure_quality;
    double share = views->movement.has_past ? 1 - exp(-background->interval / seconds) : 1;
    views->doubt += share * (is_unclear - views->doubt);
    views->lacks_background = views->doubt > (views->lacks_background ? ends : starts);
}

// Against a scene with depth, only the part of a vector that no depth explains is left, and that
// can point anywhere. So movers are shown against the camera's drift.
static const kg_field *against_drift(kg_views *views, const kg_background *background) {
    const kg_field *plain = &background->motion->field, *against = &background->against;
    const kg_field *shown = &views->verified;
    const kg_lens lens = views->movement.lens;
    const kg_drift drift = background->fit.drift;
    float least = kg_least_speed(&lens) + background->slack;
    for (int y = 0; y < plain->rows; y++)
#pragma omp simd
        for (int x = 0; x < plain->columns; x++) {
            int i = y * plain->columns + x;
            kg_point moved = kg_drift_at(drift, &lens, kg_cell_centre(x, y));
            float moves = kg_length(against->u[i], against->v[i]) > least ? 1 : 0;
            shown->u[i] = moves * (plain->u[i] - moved.x);
            shown->v[i] = moves * (plain->v[i] - moved.y);
            shown->confidence[i] = against->confidence[i];
        }
    return shown;
}

// With pairs, the frame that was followed before is of another pair.
static bool verifies(const kg_views *views) {
    return views->settings.verify && !views->source->comparison.pairs;
}

static void choose_movers(kg_views *views, const kg_stage *stage, kg_movement_input *input) {
    const kg_background *background = stage->inputs[KG_DRAWN_BACKGROUND].product;
    bool can_verify = verifies(views) && views->held.frame;
    if (views->is_relative && views->settings.relative == KG_RELATIVE_AUTO)
        judge_background(views, background);
    input->movers = input->plain;
    input->fills_frame = views->lacks_background;
    if (views->is_relative && !views->lacks_background) {
        input->drift = background->fit.drift;
        input->movers =
            background->parallax < 1 ? &background->against : against_drift(views, background);
        can_verify &= is_loose(background, &views->movement.lens) && !background->fit.lost;
    }
    if (can_verify)
        input->movers = verified(views, stage->frame, input->plain, input->drift);
}

// A slower full speed lowers what counts as still, so that a creeping flow can be shown.
static float least_speed_shown(const kg_views *views) {
    float least = kg_least_speed(&views->movement.lens);
    if (views->settings.full_speed > 0)
        return kg_smaller(least, views->full_speed / 16);
    return views->settings.verify ? least : kg_clampf(views->full_speed / 40, FINEST_SPEED, least);
}

static void follow_movement(kg_views *views, const kg_stage *stage) {
    const kg_motion *motion = stage->inputs[KG_DRAWN_MOTION].product;
    double a_pixel = kg_units_speed(views->units, 0, 1, motion->interval);
    views->full_speed = (float)(views->scale.full / a_pixel);
    kg_movement_input input = {&motion->field, .interval = motion->interval,
                               .least_speed = least_speed_shown(views)};
    choose_movers(views, stage, &input);
    kg_movement_follow(&views->movement, &input);
    views->scale.least = 4 * input.least_speed * a_pixel;
    if (views->settings.full_speed == 0)
        kg_speed_scale_follow(&views->scale, views->movement.top_speed * a_pixel, motion->interval);
    views->full_speed = (float)(views->scale.full / a_pixel);
}

static void show_movement(kg_views *views, unsigned shown, const kg_stage *stage) {
    const kg_motion_and_flow *measured = stage->inputs[KG_DRAWN_MOTION].product;
    const kg_movement *movement = &views->movement;
    // With a reference, the dense flow is from that.
    const float *dense = measured->displacement.field.u ? NULL : measured->backward.vectors;
    if (kg_shows(shown, KG_VIEW_ARROWS))
        kg_arrows_follow(views->arrows, movement, views->full_speed);
    if (kg_shows(shown, KG_VIEW_TRAILS))
        kg_trails_follow(views->trails, movement);
    if (kg_shows(shown, KG_VIEW_FLOW))
        kg_flow_view_follow(views->flow, movement, &stage->frame->picture, dense, views->full_speed,
                            views->pen.opacity);
}

static void forget_movement(kg_views *views) {
    kg_movement_forget(&views->movement);
    kg_arrows_forget(views->arrows);
    if (views->trails)
        kg_trails_forget(views->trails);
    if (views->flow)
        kg_flow_view_forget(views->flow);
}

static kg_hud_speeds read_speeds(const kg_views *views, const kg_motion *motion,
                                 const kg_background *background) {
    const kg_units *units = views->units;
    double seconds = motion->interval * units->second;
    if (!background) {
        float speed = kg_region_speed(views->movement.now.movers, &motion->field, NULL,
                                      (float)units->pixel_aspect)
                          .speed;
        return (kg_hud_speeds){.speed = kg_units_speed(units, 0, speed, motion->interval)};
    }
    kg_mean_speeds means = kg_mean_speeds_of(background);
    kg_similarity move = background->move;
    bool has_subject = views->movement.has_subject && !is_loose(background, background->lens);
    return (kg_hud_speeds){.speed = means.in_picture,
                           .subject_speed = has_subject ? means.of_subject : 0,
                           .pan_x = -move.dx * units->pixel_width / seconds,
                           .pan_y = -move.dy * units->pixel_height / seconds,
                           .pan = kg_units_speed(units, move.dx, move.dy, motion->interval),
                           .zoom = 100 * log(move.zoom) / seconds,
                           .roll = -move.rotation / seconds,
                           .parallax = background->parallax};
}

static void follow_hud(kg_views *views, const kg_stage *stage, bool has_movement) {
    const kg_motion *motion = stage->inputs[KG_DRAWN_MOTION].product;
    const kg_prediction *prediction = views->held.prediction;
    kg_hud_reading reading = {.cut = motion->transition == KG_TRANSITION_CUT};
    if (motion->transition == KG_TRANSITION_DUPLICATE && views->hud.count) {
        reading = views->hud.history[views->hud.count - 1];
    } else if (prediction) {
        reading.scored = prediction->scored;
        reading.psnr = prediction->psnr;
        reading.psnr_repeat = prediction->psnr_repeat;
    }
    if (has_movement) {
        reading.measured = true;
        reading.speeds = read_speeds(views, motion, stage->inputs[KG_DRAWN_BACKGROUND].product);
        reading.least_speed = kg_units_speed(views->units, 0, kg_least_speed(&views->movement.lens),
                                             motion->interval);
    }
    reading.time = stage->frame->time;
    reading.frame = stage->frame->number;
    kg_hud_add(&views->hud, reading);
}

static void follow_motion(kg_views *views, unsigned shown, const kg_stage *stage) {
    const kg_motion *motion = stage->inputs[KG_DRAWN_MOTION].product;
    const kg_frame *previous = views->held.frame;
    bool has_movement =
        motion->transition == KG_TRANSITION_MEASURED && shown & (SCALED | OF_MOVERS);
    // Pairs leave a gap of one frame, and a busy live run of a few.
    bool follows = previous && (stage->frame->number - previous->number <= 2 ||
                                stage->frame->time - previous->time < 0.5);
    views->is_relative = views->may_be_relative && stage->inputs[KG_DRAWN_BACKGROUND].product;
    has_movement &= follows || views->is_relative || !verifies(views);
    if (!kg_has_vectors(motion->transition) || !follows)
        forget_movement(views);
    views->scale.is_fitted &= kg_has_vectors(motion->transition);
    if (has_movement) {
        follow_movement(views, stage);
        show_movement(views, shown, stage);
    }
    follow_hud(views, stage, has_movement);
    if (motion->transition != KG_TRANSITION_DUPLICATE || !views->held.motion)
        KG_HOLD(views->held.motion, motion);
}

static bool make_views(kg_views *views, unsigned shown) {
    if (kg_shows(shown, KG_VIEW_FLOW) && !views->flow)
        views->flow = kg_flow_view_alloc(views->arena, &views->like);
    if (kg_shows(shown, KG_VIEW_TRAILS) && !views->trails)
        views->trails = kg_trails_alloc(views->arena, &views->like, &views->pen);
    if (kg_shows(shown, KG_VIEW_WHITENED) && !views->whitened.pixels)
        views->whitened =
            kg_plane_alloc(views->arena, views->source->width, views->source->height, 0);
    return !views->arena->failed;
}

kg_status kg_views_follow(kg_views *views, unsigned shown, const kg_stage *stage) {
    const kg_input *inputs = stage->inputs;
    kg_held_results *held = &views->held;
    if (!make_views(views, shown))
        return kg_out_of_memory(stage->log);
    KG_HOLD(held->prediction, inputs[KG_DRAWN_PREDICTION].product);
    KG_HOLD(held->tracked, inputs[KG_DRAWN_OBJECTS].product);
    KG_HOLD(held->watched, inputs[KG_DRAWN_ZONES].product);
    KG_HOLD(held->points, inputs[KG_DRAWN_POINTS].product);
    KG_HOLD(held->unusual, inputs[KG_DRAWN_UNUSUAL].product);
    if (views->settings.brighten)
        kg_shown_levels_follow(&views->contrast, stage->frame->picture.planes);
    if (held->points)
        kg_point_paths_follow(&views->paths, held->points, views->arena);
    if (kg_shows(shown, KG_VIEW_WHITENED))
        kg_patches_show_whitened(inputs[KG_DRAWN_PATCHES].product, &views->whitened);
    if (inputs[KG_DRAWN_MOTION].product)
        follow_motion(views, shown, stage);
    KG_HOLD(held->frame, stage->frame);
    return KG_OK;
}
