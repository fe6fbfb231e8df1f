#include "pipeline/training/checkpoint.h"

#include "common/clock.h"
#include "config/text.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static const char KIND[] = "checkpoint", SEPARATOR[] = "\n---\n";
enum { MOST_TENSORS = 1024 };
static const double USUAL_SECONDS = 5;
// By default a large model is written less often, to spend no more of the time than this.
static const double WRITING_SHARE = 0.02;

typedef struct {
    const char *data;
    kg_position position;
} bookmark;

static const kg_option POSITION[] = {
    {KG_OPTION(kg_position, phase, KG_INT), .max = 1e9, .required = true},
    {KG_OPTION(kg_position, step, KG_INT), .max = 1e9, .required = true},
    {KG_OPTION(kg_position, earlier_steps, KG_INT), .max = 1e9, .required = true},
    {KG_OPTION(kg_position, progress, KG_DOUBLE), .max = 1, .required = true},
    {KG_OPTION(kg_position, first_loss, KG_DOUBLE), .required = true},
    {KG_OPTION(kg_position, loss, KG_DOUBLE), .required = true},
    {KG_OPTION(kg_position, best_loss, KG_DOUBLE), .required = true},
    {0}};

static const kg_option BOOKMARK[] = {{KG_OPTION(bookmark, data, KG_TEXT), .required = true},
                                     {KG_OPTION(bookmark, position, KG_INLINE), .table = POSITION},
                                     {0}};

struct kg_checkpoint {
    kg_training *training;
    const char *path, *data;
    kg_model_file *file; // The one that the run resumed from.
    bookmark found;
    bool ours; // The file at `path` belongs to this run.
    double due;
    int finished; // The tensors of finished phases come first.
    kg_tensor tensors[MOST_TENSORS];
};

// An option that only `now` has was added since, and does not keep a run from resuming.
static bool agrees(const kg_node *then, const kg_node *now) {
    if (now && now->kind == KG_NODE_LIST &&
        then->kind == KG_NODE_TEXT) // It has become a list since.
        return kg_node_count(now) == 1 && agrees(then, now->first);
    if (!now || then->kind != now->kind)
        return false;
    if (then->kind == KG_NODE_TEXT)
        return strcmp(then->text, now->text) == 0;
    const kg_node *item = now->first;
    for (const kg_node *child = then->first; child; child = child->next) {
        if (!agrees(child, then->kind == KG_NODE_MAP ? kg_node_find(now, child->key) : item))
            return false;
        item = item ? item->next : NULL;
    }
    return then->kind == KG_NODE_MAP || !item;
}

static kg_status read_file(kg_checkpoint *self, const kg_logger *log) {
    kg_arena *arena = &self->training->arena;
    kg_status status = kg_model_file_read(&self->file, self->path, log);
    if (status || (status = kg_model_file_expect(self->file, KIND)))
        return status;
    const char *text = kg_model_file_recipe(self->file), *rest = strstr(text, SEPARATOR);
    const char *recipe = self->training->recipe;
    kg_node *then = NULL, *now = NULL, *mark = NULL;
    if (!rest)
        return kg_fail(log, KG_FAILED, "%s: the checkpoint has no position", self->path);
    if (kg_document_parse(&then, text, rest - text, self->path, arena, log) ||
        kg_document_parse(&now, recipe, strlen(recipe), self->path, arena, log) ||
        kg_document_parse(&mark, rest, strlen(rest), self->path, arena, log) ||
        kg_options_read(BOOKMARK, &self->found, mark, arena, log))
        return KG_FAILED;
    if (agrees(then, now) && strcmp(self->found.data, self->data) == 0)
        return KG_OK;
    return kg_fail(log, KG_INVALID,
                   "%s is of a run with %s: repeat that run to resume it, or give -y to start anew",
                   self->path, agrees(then, now) ? "other data" : "another recipe");
}

static void set_due(kg_checkpoint *self, double writing_seconds) {
    double asked = self->training->request->checkpoint_seconds;
    self->due =
        kg_seconds() + (asked > 0 ? asked : fmax(USUAL_SECONDS, writing_seconds / WRITING_SHARE));
}

kg_status kg_checkpoint_open(kg_training *training) {
    const kg_training_request *request = training->request;
    kg_arena *arena = &training->arena;
    const char *path = kg_text_format(arena, "%s.checkpoint", training->model_name);
    const char *data = kg_text_format(arena, "%016" PRIx64, training->data_mark);
    kg_checkpoint *self = kg_arena_alloc(arena, 1, sizeof *self);
    if (arena->failed)
        return kg_out_of_memory(training->log);
    *self = (kg_checkpoint){.training = training, .path = path, .data = data};
    training->checkpoint = self;
    set_due(self, 0);
    if (kg_training_writes(training, path))
        return kg_fail(training->log, KG_INVALID, "%s is the name of the run's checkpoint", path);
    if (access(path, F_OK))
        return KG_OK;
    if (request->overwrite) {
        self->ours = true;
        bool usable = read_file(self, NULL) == KG_OK;
        kg_model_file_close(&self->file);
        if (!usable)
            return KG_OK;
    }
    kg_status status = read_file(self, training->log);
    if (status)
        return status;
    self->ours = true;
    kg_log(training->log, KG_LOG_INFO, "Resuming from %s", path);
    return KG_OK;
}

void kg_checkpoint_close(kg_training *training, bool spent) {
    kg_checkpoint *self = training->checkpoint;
    if (!self)
        return;
    if (spent && self->ours)
        remove(self->path);
    kg_model_file_close(&self->file);
    training->checkpoint = NULL;
}

const kg_position *kg_checkpoint_position(const kg_checkpoint *self) {
    return self->file ? &self->found.position : NULL;
}

static const char *name_in_file(int phase, const char *name, kg_arena *arena) {
    return kg_text_format(arena, "%d.%s", phase, name);
}

int kg_checkpoint_rows(const kg_checkpoint *self, int phase, const char *name) {
    const kg_tensor *found =
        kg_model_file_tensor(self->file, name_in_file(phase, name, &self->training->arena));
    return found ? found->rows : 0;
}

// Puts the tensors after those of the finished phases, under their names in the file.
static kg_status list_tensors(kg_checkpoint *self, int phase, const kg_tensor *tensors, int count,
                              kg_arena *arena) {
    if (self->finished + count > MOST_TENSORS)
        return kg_fail(self->training->log, KG_FAILED, "the run has too many phases");
    kg_tensor *listed = self->tensors + self->finished;
    for (int i = 0; i < count; i++) {
        listed[i] = tensors[i];
        listed[i].name = name_in_file(phase, tensors[i].name, arena);
    }
    return arena->failed ? kg_out_of_memory(self->training->log) : KG_OK;
}

kg_status kg_checkpoint_restore(kg_checkpoint *self, int phase, const kg_tensor *tensors,
                                int count) {
    kg_status status = list_tensors(self, phase, tensors, count, &self->training->arena);
    return status ? status : kg_model_file_copy(self->file, self->tensors + self->finished, count);
}

kg_status kg_checkpoint_keep(kg_checkpoint *self, int phase, const kg_tensor *tensors, int count) {
    kg_arena *arena = &self->training->arena;
    kg_status status = list_tensors(self, phase, tensors, count, arena);
    for (int i = 0; i < count && !status; i++) {
        size_t size = (size_t)tensors[i].rows * tensors[i].columns;
        float *copy = kg_arena_floats(arena, size);
        if (!copy)
            return kg_out_of_memory(self->training->log);
        self->tensors[self->finished++].values =
            memcpy(copy, tensors[i].values, size * sizeof(float));
    }
    return status;
}

bool kg_checkpoint_due(const kg_checkpoint *self) {
    return kg_seconds() >= self->due;
}

kg_status kg_checkpoint_write(kg_checkpoint *self, const kg_position *position,
                              const kg_tensor *tensors, int count) {
    const kg_training *training = self->training;
    double began = kg_seconds();
    kg_arena scratch = {0};
    const char *mark = kg_options_print(BOOKMARK, &(bookmark){self->data, *position}, &scratch);
    const char *text =
        kg_text_format(&scratch, "%s%s%s", training->recipe, SEPARATOR, mark ? mark : "");
    kg_status status = list_tensors(self, position->phase, tensors, count, &scratch);
    if (!status)
        status = kg_model_file_write(self->path, KIND, text, self->tensors, self->finished + count,
                                     training->log);
    kg_arena_free(&scratch);
    self->ours = self->ours || status == KG_OK;
    set_due(self, kg_seconds() - began);
    return status;
}
