// Writes one record for each frame, made of what its inputs report.
#include "pipeline/stage.h"

typedef struct {
    const char *path;
    kg_record_file *file;
    kg_record record;
} frames;

static const kg_option options[] = {
    {KG_OPTION(frames, path, KG_TEXT), .required = true,
     .help = "A .jsonl or .csv file, or - for JSON Lines on standard output"},
    {0}};

static const kg_flag flags[] = {
    {"frames", .value = "FILE", .option = "path",
     .help = "One record a frame: .jsonl, .csv, or - for standard output"},
    {0}};

static kg_status plan(kg_stage *stage) {
    const frames *self = stage->state;
    kg_will_write(stage, self->path);
    return kg_record_file_check(self->path, stage->log);
}

static kg_status start(kg_stage *stage) {
    frames *self = stage->state;
    return kg_record_file_open(&self->file, self->path, NULL, stage->log);
}

static bool repeats_a_type(const kg_stage *stage, int input) {
    for (int i = 0; i < input; i++)
        if (stage->inputs[i].type == stage->inputs[input].type)
            return true;
    return false;
}

static void record_inputs(const kg_stage *stage, kg_record *record, bool last) {
    for (int i = 0; i < KG_MOST_INPUTS; i++) {
        const kg_input *input = &stage->inputs[i];
        if (!input->type || !(last ? input->type->record_last : input->type->record))
            continue;
        // The second stage of a type reports under its own name.
        bool nested = repeats_a_type(stage, i);
        if (nested)
            kg_record_group(record, input->name, true);
        (last ? input->type->record_last : input->type->record)(input->product, record);
        if (nested)
            kg_record_end(record);
    }
}

static kg_status process(kg_stage *stage) {
    frames *self = stage->state;
    kg_record *record = &self->record;
    record->count = 0;
    kg_record_moment(record, stage->frame->number, stage->frame->time);
    record_inputs(stage, record, false);
    record_inputs(stage, record, true);
    return kg_record_file_write(self->file, record);
}

static kg_status finish(kg_stage *stage) {
    frames *self = stage->state;
    kg_record_free(&self->record);
    return kg_record_file_close(&self->file);
}

const kg_stage_type kg_frames_stage = {
    .name = "frames",
    .help = "Writes one record for each frame",
    .state_size = sizeof(frames),
    .options = options,
    .flags = flags,
    .reads_records = true,
    .usual_reporter = "camera", // It costs little, and gives motion.moving.
    .plan = plan,
    .start = start,
    .process = process,
    .finish = finish,
};
