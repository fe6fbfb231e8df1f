#include "io/read/image_series.h"

#include "io/read/image_file.h"
#include "io/read/tiff/stack.h"
#include "io/system/path.h"
#include "io/system/pattern.h"
#include "io/system/redact.h"

#include <sys/stat.h>

static const struct {
    const char *name, *words; // The words that stand before its number in a file's name.
} axes[KG_AXES] = {{"channel", "c,ch,chan,channel,w"}, {"plane", "z,plane"}};

// What is known while the series opens.
typedef struct {
    const char *input;
    const kg_logger *log;
    int chosen[KG_AXES], sizes[KG_AXES];
    bool must_choose[KG_AXES], has_warned;
} survey;

bool kg_is_image_series(const char *input) {
    struct stat file;
    if (stat(input, &file) == 0)
        return S_ISDIR(file.st_mode) || kg_is_tiff(input);
    return !kg_path_is_url(input) && kg_path_is_pattern(input);
}

static int add_place(kg_image_series *series, kg_image_place place) {
    return av_dynarray2_add((void **)&series->places, &series->count, sizeof place, (void *)&place)
               ? 0
               : AVERROR(ENOMEM);
}

static void warn_of_doubts(survey *found, const kg_stack *stack, const char *name, bool is_alone) {
    const kg_stack_layout *layout = &stack->layout;
    const kg_logger *log = found->has_warned ? NULL : found->log;
    if (layout->has_other_series)
        kg_log(log, KG_LOG_WARNING, "%s holds several series; only the first is read", name);
    else if (layout->has_other_files && is_alone)
        kg_log(log, KG_LOG_WARNING, "%s is one of several files; name their folder to read all",
               name);
    else if (stack->strays)
        kg_log(log, KG_LOG_WARNING, "left out %d page%s of another size in %s", stack->strays,
               stack->strays == 1 ? "" : "s", name);
    else if (stack->axis_as_time < KG_AXES && !layout->has_plain_slices)
        kg_log(log, KG_LOG_WARNING, "%s has no axis of time, so its %ss are taken as frames", name,
               axes[stack->axis_as_time].name);
    else
        return;
    found->has_warned = true;
}

static int add_stack(kg_image_series *series, survey *found, int file, const kg_stack *stack) {
    const kg_stack_layout *layout = &stack->layout;
    warn_of_doubts(found, stack, series->files.names[file], series->files.count == 1);
    for (int axis = 0; axis < KG_AXES; axis++) {
        found->sizes[axis] = FFMAX(found->sizes[axis], layout->sizes[axis]);
        found->must_choose[axis] |=
            layout->sizes[axis] > 1 && !(axis == KG_CHANNEL && stack->is_colour);
    }
    if (series->interval == 0)
        series->interval = layout->interval;
    if (!series->pixel.unit)
        series->pixel = layout->pixel;
    int error = 0;
    for (int i = 0; i < stack->count && error >= 0; i++)
        error = add_place(series, (kg_image_place){file, true, stack->pages[i].page});
    return error;
}

// Among other files, a TIFF that cannot be listed is one frame that cannot be read.
static int add_file(kg_image_series *series, survey *found, int file) {
    const char *name = series->files.names[file];
    bool is_alone = series->files.count == 1;
    if ((!is_alone && av_match_ext(name, "png,jpg,jpeg")) || !kg_is_tiff(name))
        return add_place(series, (kg_image_place){.file = file});
    kg_stack stack;
    int error = kg_stack_open(&stack, name, found->chosen, is_alone);
    if (error >= 0)
        error = add_stack(series, found, file, &stack);
    else if (error != AVERROR(ENOMEM) && !is_alone)
        error = add_place(series, (kg_image_place){.file = file, .is_page = true});
    kg_stack_close(&stack);
    return error;
}

static int number_at(const kg_image_series *series, int place, int axis) {
    return kg_number_in_name(series->files.names[series->places[place].file], axes[axis].words);
}

// Microscopes also save a file for each channel and plane, as t01_c2.tif. Such a number is an axis
// if every name has it, and each of its values has several frames.
static void choose_by_names(kg_image_series *series, survey *found, int axis) {
    enum { MOST_VALUES = 1024 };
    int frames[MOST_VALUES] = {0}, values = 0, wanted = -1, kept = 0;
    for (int i = 0; i < series->count; i++) {
        int number = number_at(series, i, axis);
        if (number < 0 || number >= MOST_VALUES)
            return;
        frames[number]++;
    }
    for (int number = 0; number < MOST_VALUES; number++) {
        if (frames[number] == 1)
            return;
        if (frames[number] && ++values == FFMAX(found->chosen[axis], 1))
            wanted = number;
    }
    if (values < 2)
        return;
    found->sizes[axis] = values;
    found->must_choose[axis] = true;
    for (int i = 0; i < series->count; i++)
        if (number_at(series, i, axis) == wanted)
            series->places[kept++] = series->places[i];
    series->count = kept;
}

static kg_status check_choices(const survey *found) {
    char needed[KG_AXES][96] = {""};
    for (int axis = 0; axis < KG_AXES; axis++) {
        const char *name = axes[axis].name;
        int size = found->sizes[axis];
        if (found->chosen[axis] > size)
            return kg_fail(found->log, KG_INVALID, "--%s is %d, and %s has only %d to choose from",
                           name, found->chosen[axis], found->input, size);
        if (found->must_choose[axis] && !found->chosen[axis])
            snprintf(needed[axis], sizeof needed[axis], "%d %ss (choose one with --%s, from 1)",
                     size, name, name);
    }
    if (!*needed[KG_CHANNEL] && !*needed[KG_PLANE])
        return KG_OK;
    return kg_fail(found->log, KG_INVALID, "%s has %s%s%s", found->input, needed[KG_CHANNEL],
                   *needed[KG_CHANNEL] && *needed[KG_PLANE] ? " and " : "", needed[KG_PLANE]);
}

kg_status kg_image_series_open(kg_image_series *series, const kg_reader_settings *settings,
                               const kg_logger *log) {
    survey found = {settings->input, log, {settings->channel, settings->plane}, .sizes = {1, 1}};
    int error = kg_image_list_open(&series->files, settings->input);
    if (error >= 0)
        error = kg_image_list_drop_strays(&series->files, log);
    for (int file = 0; error >= 0 && file < series->files.count; file++)
        error = add_file(series, &found, file);
    series->input = settings->input;
    for (int axis = 0; error >= 0 && axis < KG_AXES; axis++) {
        choose_by_names(series, &found, axis);
        series->sizes[axis] = found.must_choose[axis] ? found.sizes[axis] : 1;
        series->chosen[axis] = found.sizes[axis] > 1 ? 0 : found.chosen[axis];
    }
    kg_status status = error < 0 ? KG_OK : check_choices(&found);
    if (status || (error >= 0 && series->count))
        return status;
    char shown[KG_PATH_SIZE];
    kg_redact_name(shown, sizeof shown, settings->input);
    return kg_fail(log, KG_FAILED, "cannot read %s: %s", shown,
                   error < 0 ? kg_av_reason(error) : "no images were found");
}

void kg_image_series_close(kg_image_series *series) {
    kg_image_list_close(&series->files);
    kg_tiff_close(&series->tiff);
    av_free(series->places);
    *series = (kg_image_series){0};
}

int kg_image_series_decode(kg_image_series *series, int place, AVFrame *frame) {
    const kg_image_place *at = &series->places[place];
    const char *name = series->files.names[at->file];
    av_frame_unref(frame);
    if (!at->is_page)
        return kg_image_file_decode(name, frame);
    if (series->tiff_file != at->file)
        kg_tiff_close(&series->tiff);
    series->tiff_file = at->file;
    int error = series->tiff ? 0 : kg_tiff_open(&series->tiff, name);
    if (error >= 0)
        error = kg_tiff_decode(series->tiff, &at->page, frame);
    if (series->pixel.unit)
        frame->sample_aspect_ratio = av_d2q(series->pixel.width / series->pixel.height, 1000);
    return error;
}

int kg_image_series_measure(kg_image_series *series, kg_levels *levels) {
    AVFrame *frame = av_frame_alloc();
    int error = frame ? 0 : AVERROR(ENOMEM);
    for (int i = series->count - 1; error != AVERROR(ENOMEM) && i > 0;
         i -= series->count / KG_LEVEL_SAMPLES + 1)
        if ((error = kg_image_series_decode(series, i, frame)) >= 0)
            kg_levels_measure(levels, frame);
    av_frame_free(&frame);
    return error == AVERROR(ENOMEM) ? error : 0;
}

void kg_image_series_approach(kg_image_series *series, int64_t distance, int warm_up) {
    enum { SPARE = 8 }; // Some may be unreadable.
    int left = (int)FFMIN(distance, series->count - series->next);
    series->next += distance > 0 ? FFMAX(left - warm_up - SPARE, 0) : 0;
}

static void report_missing(kg_image_series *series, int place, int error, const kg_logger *log) {
    enum { MOST_NAMED = 3 };
    if (++series->missing > MOST_NAMED || series->count == 1)
        return;
    kg_log(log, KG_LOG_WARNING, "left out frame %d, in %s: %s%s", place,
           series->files.names[series->places[place].file], kg_av_reason(error),
           series->missing == MOST_NAMED ? "; no more will be named" : "");
}

int kg_image_series_next(kg_image_series *series, AVFrame *frame, const kg_logger *log) {
    int error = AVERROR_EOF;
    while (series->next < series->count) {
        int place = series->next++;
        if ((error = kg_image_series_decode(series, place, frame)) >= 0) {
            series->has_read = true;
            frame->best_effort_timestamp = place;
            return 0;
        }
        av_frame_unref(frame);
        bool holds_for_all = error == KG_ERROR_TOO_LARGE || error == KG_ERROR_TIFF_KIND;
        if (error == AVERROR(ENOMEM) || error == AVERROR(EIO) ||
            (holds_for_all && !series->has_read))
            return error;
        report_missing(series, place, error, log);
    }
    return series->has_read ? AVERROR_EOF : error;
}
