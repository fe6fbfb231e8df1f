#include "pipeline/analysis/displacement/comparison.h"

#include "io/system/path.h"

#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>

const kg_option kg_comparison_options[] = {
    {KG_OPTION(kg_comparison, reference, KG_INT), .fallback = "-1", .min = -1, .max = 1e9,
     .help =
         "Give vectors and flow from this frame, counted from 0, to each; -1 is the one before"},
    {KG_OPTION(kg_comparison, pairs, KG_BOOL), .fallback = "false",
     .help = "Frames are double exposures, A then B, and only A to B is measured"},
    {0}};

static bool is_pipe(const char *input) {
    struct stat file;
    return !strcmp(input, "-") ||
           (stat(input, &file) == 0 && !S_ISREG(file.st_mode) && !S_ISDIR(file.st_mode));
}

// The run itself will give the input's warnings.
static void pass_errors(void *user, kg_log_level level, const char *message) {
    if (level == KG_LOG_ERROR)
        kg_log(user, level, "%s", message);
}

kg_status kg_comparison_read_ahead(kg_comparison *comparison, const kg_reader_settings *input,
                                   kg_arena *arena, const kg_logger *log) {
    if (!kg_has_reference(comparison) || (comparison->reference == 0 && input->start == 0) ||
        is_pipe(input->input))
        return KG_OK;
    kg_reader_settings whole = *input;
    whole.start = whole.end = 0;
    whole.sound = false;
    kg_logger errors = {pass_errors, (void *)log};
    kg_reader *reader;
    kg_video_frame frame = {.number = -1};
    kg_status status = kg_reader_open(&reader, &whole, &errors);
    int64_t last = -1;
    for (; status == KG_OK && last < comparison->reference; last = status ? last : frame.number) {
        kg_video_frame_release(&frame);
        status = kg_reader_next(reader, &frame);
    }
    const kg_plane *luma = frame.picture.planes;
    if (last == comparison->reference) {
        comparison->time = frame.time;
        comparison->luma = kg_plane_alloc(arena, luma->width, luma->height, 0);
        if (!arena->failed)
            kg_plane_copy(&comparison->luma, luma);
    } else if (status == KG_END || status == KG_INCOMPLETE) {
        status = kg_fail(log, KG_INVALID, "the reference is frame %d, and the last is %" PRId64,
                         comparison->reference, last);
    } else if (status == KG_OK) {
        status = kg_fail(log, KG_FAILED, "the reference, frame %d, cannot be read",
                         comparison->reference);
    }
    kg_video_frame_release(&frame);
    kg_reader_close(&reader);
    return status;
}
