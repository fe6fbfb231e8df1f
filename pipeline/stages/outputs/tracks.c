// Writes objects in MOTChallenge's form: no header, and frames and pixels counted from 1.
#include "config/text.h"
#include "io/data/output.h"
#include "io/system/path.h"
#include "pipeline/stages/analysis/objects.h"

#include <inttypes.h>
#include <string.h>

enum { WORLD_SIZE = 3 * KG_DECIMAL_SIZE, WORLD_DECIMALS = 4 };

typedef struct {
    const char *path;
    kg_output *output;
} tracks;

static const kg_option options[] = {
    {KG_OPTION(tracks, path, KG_TEXT), .required = true,
     .help = "Objects as MOTChallenge CSV, or - for standard output"},
    {0}};

static const kg_flag flags[] = {{.name = "tracks", .value = "FILE", .option = "path"}, {0}};

static kg_status plan_tracks(kg_stage *stage) {
    const tracks *self = stage->state;
    if (kg_path_is_url(self->path))
        return kg_fail(stage->log, KG_INVALID, "tracks go to a file, or to -, and not to a URL");
    kg_will_write(stage, self->path);
    return KG_OK;
}

static kg_status start_tracks(kg_stage *stage) {
    tracks *self = stage->state;
    return kg_output_open(&self->output, self->path, stage->log);
}

// The format's last three columns: x, y and z in the world.
static const char *world_of(char text[WORLD_SIZE], const kg_object *object, const kg_units *units) {
    kg_object_result known = kg_object_result_of(object, units);
    if (isnan(known.ground_x))
        return "-1,-1,-1";
    char *end = kg_text_decimal(text, known.ground_x, WORLD_DECIMALS);
    *end++ = ',';
    memcpy(kg_text_decimal(end, known.ground_y, WORLD_DECIMALS), ",0", sizeof ",0");
    return text;
}

static kg_status process_tracks(kg_stage *stage) {
    const tracks *self = stage->state;
    const kg_objects *found = &((const kg_tracked *)stage->inputs[0].product)->found;
    for (const kg_object *object = found->objects; object < found->objects + found->count;
         object++) {
        if (object->unseen > 0)
            continue;
        kg_box box = object->box;
        long left = lrintf(box.left + 0.5f), top = lrintf(box.top + 0.5f);
        char world[WORLD_SIZE];
        long percent = lrintf(100 * object->confidence);
        kg_output_print(self->output, "%" PRId64 ",%d,%ld,%ld,%ld,%ld,%ld.%02ld,%s\n",
                        stage->frame->number + 1, object->id, left + 1, top + 1,
                        lrintf(box.right + 0.5f) - left, lrintf(box.bottom + 0.5f) - top,
                        percent / 100, percent % 100,
                        world_of(world, object, &stage->source->units));
    }
    return kg_output_commit(self->output);
}

static kg_status finish_tracks(kg_stage *stage) {
    tracks *self = stage->state;
    return kg_output_close(&self->output);
}

const kg_stage_type kg_tracks_stage = {
    .name = "tracks",
    .help = "Writes each frame's objects as MOTChallenge CSV",
    .state_size = sizeof(tracks),
    .options = options,
    .flags = flags,
    .inputs = {{&kg_objects_product}},
    .can_idle = true,
    .plan = plan_tracks,
    .start = start_tracks,
    .process = process_tracks,
    .finish = finish_tracks,
};
