// Writes the input with its shake taken out, or held to its first frame.
#include "io/system/path.h"
#include "io/write/stack_writer.h"
#include "io/write/writer.h"
#include "pipeline/analysis/background/election.h"
#include "pipeline/analysis/background/path.h"
#include "pipeline/analysis/background/steadying.h"
#include "pipeline/stages/analysis/cfgrbm.h"
#include "pipeline/stages/analysis/patches.h"
#include "pipeline/stages/analysis/source.h"

enum { SOURCE, PATCHES, MOTION };
enum { LOCK_PATCHES = 768, SHORTEST_LOOK_AHEAD = 12 };

typedef struct {
    kg_writer_settings settings;
    bool lock;
    double look_ahead, max_zoom;

    kg_writer *writer;
    kg_stack_writer *stack;
    kg_picture picture;
    kg_pixel_map view; // Of the frame that is being written.

    kg_camera_fitter *fitter;
    kg_camera_fit fit;
    bool *none_barred;

    kg_camera_path *path;
    const kg_patches *previous;

    kg_steadying steadying;
    const kg_frame *waiting[KG_STEADYING_RING]; // For their views, by their place in the shot.
    kg_bars bars;
} stabilised;

#define SETTING(field, option_type)                                                                \
    .name = #field, .type = (option_type), .offset = offsetof(stabilised, settings.field)
static const kg_option options[] = {
    {SETTING(path, KG_TEXT), .required = true,
     .help = "The input with its shake taken out: a video, or a .tif stack at its own depth"},
    {KG_OPTION(stabilised, lock, KG_BOOL), .fallback = "false",
     .help = "Hold the stabilised picture to the first frame's view, to correct a drift"},
    {KG_OPTION(stabilised, look_ahead, KG_TIME), .fallback = "1.5", .min = 0.1, .max = 60,
     .help =
         "Seconds of later frames that are waited for, from 12 to 90 of them; more is smoother"},
    {KG_OPTION(stabilised, max_zoom, KG_DOUBLE), .fallback = "1.25", .min = 1, .max = 4,
     .help = "The most that the picture is enlarged to keep its edges out of view"},
    {SETTING(mute, KG_BOOL), .fallback = "false", .help = "As for a video stage"},
    {SETTING(format, KG_TEXT), .help = "As for a video stage"},
    {SETTING(codec, KG_TEXT), .help = "As for a video stage"},
    {SETTING(crf, KG_INT), .fallback = "23", .min = 1, .max = 51, .help = "As for a video stage"},
    {0}};

static const kg_flag flags[] = {{.name = "stabilised", .value = "VIDEO", .option = "path"},
                                {.name = "lock", .option = "lock"},
                                {0}};

static bool is_stack(const stabilised *self) {
    return kg_path_ends_with(self->settings.path, ".tif") ||
           kg_path_ends_with(self->settings.path, ".tiff");
}

static kg_status plan_stabilised(kg_stage *stage) {
    const stabilised *self = stage->state;
    const char *path = self->settings.path;
    kg_will_write(stage, path);
    stage->inputs[MOTION].wants = self->lock ? 0 : KG_WANT_ROUGH;
    stage->inputs[PATCHES].unused = !self->lock;
    stage->inputs[SOURCE].wants |= KG_WANT_COLOUR | (is_stack(self) ? KG_WANT_ORIGINALS : 0);
    if (is_stack(self) && kg_path_is_url(path))
        return kg_fail(stage->log, KG_INVALID, "a TIFF stack goes to a file, and not to a URL");
    if (is_stack(self))
        return KG_OK;
    if (!self->settings.mute && !kg_path_ends_with(path, ".y4m"))
        stage->inputs[SOURCE].wants |= KG_WANT_SOUND;
    char parts[KG_PATH_SIZE];
    if (kg_writer_parts(&self->settings, parts))
        kg_will_write_numbered(stage, parts);
    return kg_writer_check_format(&self->settings, stage->log);
}

static kg_status open_stabilised(kg_stage *stage) {
    stabilised *self = stage->state;
    const kg_source_info *source = stage->source;
    kg_lens lens = kg_lens_for(stage->width, stage->height, source->pixel_aspect, 0);
    self->fitter = kg_camera_fitter_alloc(stage->arena, &lens);
    self->none_barred = kg_arena_alloc(stage->arena,
                                       (size_t)kg_divide_up(stage->width, KG_CELL) *
                                           kg_divide_up(stage->height, KG_CELL),
                                       sizeof(bool));
    int frames = (int)fmin(round(self->look_ahead * source->rate), KG_LONGEST_LOOK_AHEAD);
    self->steadying =
        (kg_steadying){lens, kg_max(frames, SHORTEST_LOOK_AHEAD), .most_zoom = self->max_zoom};
    // Lengths in a stack are measurements.
    kg_key_frame_settings key = {LOCK_PATCHES, kg_pyramid_levels(stage->width, stage->height),
                                 .keeps_size = is_stack(self)};
    if (self->lock)
        self->path = kg_camera_path_alloc(stage->arena, &lens, key, true);
    if (is_stack(self))
        return KG_OK;
    kg_video_info info = kg_video_info_of(source, stage->width, stage->height);
    self->picture = kg_picture_alloc(stage->arena, stage->width, stage->height);
    self->settings.threads = stage->threads;
    self->settings.stop = stage->stop;
    return kg_writer_open(&self->writer, &self->settings, &info, stage->log);
}

static void move_page(void *context, const kg_plane *target, const kg_plane *source) {
    const kg_stage *stage = context;
    const stabilised *self = stage->state;
    float reach = self->lock ? 0.5f : kg_steadying_reach(&self->steadying.lens);
    kg_resample(&(kg_resampling){*target, *source, true, self->view, .reach = reach},
                &stage->compute);
}

static kg_status start_stabilised(kg_stage *stage) {
    stabilised *self = stage->state;
    if (!is_stack(self))
        return KG_OK;
    return kg_stack_writer_open(&self->stack, self->settings.path, stage->source->media, move_page,
                                stage, stage->log);
}

static kg_plane inset(kg_plane plane, int x, int y) {
    return (kg_plane){kg_plane_row(&plane, y) + x, plane.stride, plane.width - 2 * x,
                      plane.height - 2 * y};
}

// Black bars stay where they are. What a locked view has lost sight of stays as it was last seen.
static kg_status show(const kg_stage *stage, const kg_frame *frame, kg_pixel_map view) {
    stabilised *self = stage->state;
    self->view = view;
    if (self->stack)
        return kg_stack_writer_write(self->stack, kg_video_frame_of(frame));
    for (int i = 0; i < 3; i++) {
        const kg_plane *target = &self->picture.planes[i], *source = &frame->picture.planes[i];
        int size = i ? 2 : 1, x = self->bars.across / size, y = self->bars.down / size;
        if (x || y)
            kg_plane_copy(target, source);
        double middle = (size - 1) / 2.0;
        kg_pixel_map to_frame = {size, 0,    self->bars.across + middle,
                                 0,    size, self->bars.down + middle};
        kg_pixel_map to_plane = kg_pixel_map_inverse(&to_frame),
                     map = kg_pixel_map_then(&to_frame, &view);
        kg_resampling job = {inset(*target, x, y), inset(*source, x, y), false,
                             kg_pixel_map_then(&map, &to_plane),
                             .reach = self->lock ? 0.5f : KG_LARGEST_SIDE};
        kg_resample(&job, &stage->compute);
    }
    self->picture.full_range = frame->picture.full_range;
    self->picture.bt709 = frame->picture.bt709;
    return kg_writer_write(self->writer, &self->picture, kg_video_frame_of(frame));
}

static kg_status show_waiting(const kg_stage *stage, bool shot_is_over) {
    stabilised *self = stage->state;
    kg_status status = KG_OK;
    kg_pixel_map view;
    while (kg_steadying_take(&self->steadying, shot_is_over, &view)) {
        const kg_frame **frame = &self->waiting[(self->steadying.taken - 1) % KG_STEADYING_RING];
        status = status ? status : show(stage, *frame, view);
        KG_HOLD(*frame, NULL);
    }
    if (shot_is_over)
        self->bars = (kg_bars){0};
    return status;
}

static kg_status steady(const kg_stage *stage, const kg_motion *motion) {
    stabilised *self = stage->state;
    kg_steadying *steadying = &self->steadying;
    bool goes_on = kg_has_vectors(motion->transition);
    kg_status status = goes_on ? KG_OK : show_waiting(stage, true);
    if (!self->stack)
        kg_bars_note(&self->bars, stage->frame->picture.planes);
    steadying->half = kg_point_minus(steadying->lens.centre,
                                     (kg_point){(float)self->bars.across, (float)self->bars.down});
    KG_HOLD(self->waiting[steadying->added % KG_STEADYING_RING], stage->frame);
    kg_steadying_add(steadying, goes_on ? &motion->field : NULL, self->fit);
    return status ? status : show_waiting(stage, false);
}

// A microscope makes no cuts. What looks like one is a jump, or a frame that is dark or blurred.
static kg_status lock(const kg_stage *stage, const kg_motion *motion, kg_bounds picture) {
    stabilised *self = stage->state;
    const kg_patches *patches = stage->inputs[PATCHES].product;
    bool is_specimen = self->stack || kg_video_info_of(stage->source, 0, 0).images;
    if (!self->previous || (motion->transition == KG_TRANSITION_CUT && !is_specimen)) {
        kg_camera_path_restart(self->path);
    } else {
        kg_camera_step step = {self->previous->pyramid.levels,
                               patches->pyramid.levels,
                               &motion->field,
                               self->fit.drift,
                               is_specimen ? (kg_bounds){0, 0, stage->width, stage->height}
                                           : picture,
                               self->none_barred};
        kg_camera_path_add(self->path, &step, true);
    }
    KG_HOLD(self->previous, patches);
    kg_similarity path = kg_camera_path_total(self->path);
    path.zoom = self->stack ? 1 : path.zoom;
    return show(stage, stage->frame, kg_similarity_map(path, &self->steadying.lens));
}

static kg_status process_stabilised(kg_stage *stage) {
    stabilised *self = stage->state;
    const kg_motion *motion = stage->inputs[MOTION].product;
    kg_bounds picture = kg_within_bars(stage->frame->picture.planes);
    self->fit = motion->transition == KG_TRANSITION_MEASURED
                    ? kg_camera_fit_field(self->fitter, &motion->field, picture, self->none_barred,
                                          self->fit.drift)
                    : (kg_camera_fit){0};
    return self->lock ? lock(stage, motion, picture) : steady(stage, motion);
}

static kg_status note_event(kg_stage *stage, const kg_stage_event *event) {
    const stabilised *self = stage->state;
    if (event->type != &kg_signal_lost_event || !self->writer)
        return KG_OK;
    kg_status status = show_waiting(stage, true);
    return status ? status : kg_writer_flush(self->writer);
}

static kg_status finish_stabilised(kg_stage *stage) {
    stabilised *self = stage->state;
    kg_status status = show_waiting(stage, true);
    kg_status closed =
        self->stack ? kg_stack_writer_close(&self->stack) : kg_writer_close(&self->writer);
    return status ? status : closed;
}

static void close_stabilised(kg_stage *stage) {
    kg_writer_close(&((stabilised *)stage->state)->writer);
}

const kg_stage_type kg_stabilised_stage = {
    .name = "stabilised",
    .help = "Writes the input with its shake taken out, or held to its first frame",
    .state_size = sizeof(stabilised),
    .options = options,
    .flags = flags,
    .inputs = {[SOURCE] = {&kg_source_product},
               [PATCHES] = {&kg_patches_product},
               [MOTION] = {&kg_motion_product}},
    .plan = plan_stabilised,
    .open = open_stabilised,
    .start = start_stabilised,
    .event = note_event,
    .process = process_stabilised,
    .finish = finish_stabilised,
    .close = close_stabilised,
};
