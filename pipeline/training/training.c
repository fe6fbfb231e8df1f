#include "pipeline/training/training.h"

#include "common/clock.h"
#include "common/numbers.h"
#include "common/random.h"
#include "config/assign.h"
#include "config/text.h"
#include "io/data/destination.h"
#include "io/data/output.h"
#include "pipeline/batch/fingerprint.h"
#include "pipeline/training/checkpoint.h"

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

extern const kg_trainer kg_velocity_trainer, kg_sequence_trainer, kg_hgae_trainer,
    kg_digits_trainer;
static const kg_trainer *const TRAINERS[] = {&kg_velocity_trainer, &kg_sequence_trainer,
                                             &kg_hgae_trainer, &kg_digits_trainer};

// The time left is not guessed from less than this.
static const double PACING_SECONDS = 0.5;

double kg_training_time_used(const kg_training *training) {
    double minutes = training->request->minutes;
    return minutes > 0 ? (kg_seconds() - training->started) / (60 * minutes) : 0;
}

kg_status kg_training_progress(kg_training *training, double done, double loss) {
    const kg_training_request *request = training->request;
    training->done = done;
    if (request->progress) {
        double spent = kg_seconds() - fmax(training->started, training->skipped_at);
        bool paced = spent > PACING_SECONDS && done > training->skipped;
        double left = paced ? spent * (1 - done) / (done - training->skipped) : NAN;
        if (request->minutes > 0)
            left = fmin(left, fmax(1 - kg_training_time_used(training), 0) * 60 * request->minutes);
        request->progress(request->user, &(kg_training_state){training->phase, done, loss, left});
    }
    return request->stop && *request->stop ? KG_INTERRUPTED : KG_OK;
}

void kg_training_skip(kg_training *training, double done) {
    training->done = training->skipped = done;
    training->skipped_at = kg_seconds();
}

typedef struct kg_training_output {
    kg_destination destination;
    struct kg_training_output *next;
} output;

// Replaces `*path` with where to write.
static kg_status open_output(kg_training *training, const char **path) {
    output *added = kg_arena_alloc(&training->arena, 1, sizeof *added);
    if (!added)
        return kg_out_of_memory(training->log);
    const char *recipe = training->request->recipe;
    if (kg_training_writes(training, *path) || (recipe && kg_path_same(*path, recipe)))
        return kg_fail(training->log, KG_INVALID, "%s is named twice, and would be overwritten",
                       *path);
    // A model is whole once it is saved, whatever fails later.
    bool is_model = !training->outputs || kg_path_ends_with(*path, ".safetensors");
    *added = (output){{*path, .overwrite = training->request->overwrite, .keeps_part = is_model,
                       .log = training->log},
                      training->outputs};
    training->outputs = added;
    kg_status status = kg_destination_open(&added->destination);
    *path = added->destination.write_to;
    return status;
}

kg_status kg_training_open_outputs(kg_training *training) {
    kg_training_request *request = &training->redirected;
    *request = *training->request;
    training->request = request;
    training->model_name = request->output;
    if (request->report && kg_path_is_url(request->report))
        return kg_fail(training->log, KG_INVALID,
                       "a report can only be written to a file, or to -");
    kg_status status = open_output(training, &request->output);
    return status || !request->report ? status : open_output(training, &request->report);
}

bool kg_training_writes(const kg_training *training, const char *path) {
    for (const output *each = training->outputs; each; each = each->next)
        if (kg_path_same(path, each->destination.path))
            return true;
    return false;
}

kg_status kg_training_close(kg_training *training, kg_status status) {
    kg_extent written = status ? KG_WROTE_PART : KG_WROTE_ALL;
    for (output *each = training->outputs; each; each = each->next) {
        kg_status closed = kg_destination_close(&each->destination, written);
        status = status ? status : closed;
    }
    kg_checkpoint_close(training, status == KG_OK);
    kg_record_free(&training->report);
    kg_arena_free(&training->arena);
    return status;
}

kg_status kg_training_side_file(kg_training *training, const char *ending, const char **path) {
    const char *model = training->model_name;
    *path = kg_text_format(&training->arena, "%.*s%s", (int)(kg_path_ending(model) - model), model,
                           ending);
    return training->arena.failed ? kg_out_of_memory(training->log) : open_output(training, path);
}

static kg_status keep_off(const char *path, const char *data, const kg_logger *log) {
    if (kg_path_same(path, data))
        return kg_fail(log, KG_INVALID, "%s is an input, and is never overwritten", path);
    if (kg_path_is_in(path, data))
        return kg_fail(log, KG_INVALID, "%s would be among the training data; write it elsewhere",
                       path);
    return KG_OK;
}

// Not by name or time, so that the data may move.
kg_status kg_training_uses(kg_training *training, const char *path) {
    struct stat file;
    if (stat(path, &file) == 0 && S_ISREG(file.st_mode))
        training->data_mark = kg_random_bits(
            &(kg_random){training->data_mark + file.st_size + kg_middle_fingerprint(path)});
    kg_status status = KG_OK;
    for (const output *each = training->outputs; each && !status; each = each->next)
        status = keep_off(each->destination.path, path, training->log);
    return status;
}

kg_status kg_training_path(kg_training *training, const char *name, const char **path) {
    const char *data = training->request->data;
    *path = data && name[0] != '/' ? kg_text_format(&training->arena, "%s/%s", data, name)
                                   : kg_text_format(&training->arena, "%s", name);
    return training->arena.failed ? kg_out_of_memory(training->log)
                                  : kg_training_uses(training, *path);
}

// Windows hides its two by an attribute, which a copy loses.
static int is_visible(const struct dirent *entry) {
    const char *name = entry->d_name;
    return *name != '.' && strcmp(name, "Thumbs.db") != 0 && strcmp(name, "desktop.ini") != 0;
}

// Not by the locale, so that a seed gives the same model everywhere.
static int by_name(const struct dirent **a, const struct dirent **b) {
    return strcmp((*a)->d_name, (*b)->d_name);
}

kg_status kg_training_files(kg_training *training, const char *folder, kg_texts *paths) {
    const char *path = NULL;
    kg_status status = kg_training_path(training, folder, &path);
    if (status)
        return status;
    struct dirent **entries = NULL;
    int count = scandir(path, &entries, is_visible, by_name);
    if (count < 0)
        return kg_fail(training->log, KG_FAILED, "%s: %s (--data names the folder that holds it)",
                       path, strerror(errno));
    const char **names = kg_arena_alloc(&training->arena, count + 1, sizeof *names);
    for (int i = 0; i < count; i++) {
        if (names && !status) {
            names[i] = kg_text_format(&training->arena, "%s/%s", path, entries[i]->d_name);
            status = kg_training_uses(training, names[i]);
        }
        free(entries[i]);
    }
    free(entries);
    *paths = (kg_texts){count, names};
    if (training->arena.failed)
        return kg_out_of_memory(training->log);
    return count ? status : kg_fail(training->log, KG_FAILED, "%s: the folder is empty", path);
}

static kg_status choose_trainer(kg_training *training, const kg_node *root,
                                const kg_trainer **trainer) {
    const kg_node *model = kg_node_find(root, "model");
    if (!model || model->kind != KG_NODE_TEXT)
        return kg_fail(training->log, KG_INVALID,
                       "%s: a recipe must name its model, as in 'model: cfgrbm'",
                       training->request->recipe);
    kg_guess guess = {.word = model->text};
    for (int i = 0; i < KG_COUNT(TRAINERS); i++) {
        *trainer = TRAINERS[i];
        if (strcmp(model->text, (*trainer)->model) == 0)
            return KG_OK;
        kg_guess_offer(&guess, (*trainer)->model);
    }
    return kg_node_fail(model, training->log, "unknown model '%s'; %s", model->text,
                        kg_guess_hint(&guess, &training->arena));
}

static kg_status read_recipe(kg_training *training, const kg_trainer **trainer, void **options) {
    kg_node *root = NULL;
    kg_arena *arena = &training->arena;
    kg_status status = kg_document_read(&root, training->request->recipe, arena, training->log);
    const kg_texts *changes = &training->request->changes;
    for (int i = 0; i < changes->count && !status && root->kind == KG_NODE_MAP; i++)
        status = kg_node_assign(root, changes->values[i], 0, false, arena, training->log);
    if (status || (status = choose_trainer(training, root, trainer)))
        return status;
    // The trainer's options, and after them the model's name.
    size_t name_offset = kg_round_up((int)(*trainer)->options_size, sizeof(char *));
    const kg_option table[] = {{.name = "model", .type = KG_TEXT, .offset = name_offset},
                               {.name = "", .type = KG_INLINE, .table = (*trainer)->options},
                               {0}};
    *options = kg_arena_alloc(arena, 1, name_offset + sizeof(char *));
    if (!*options)
        return kg_out_of_memory(training->log);
    if ((status = kg_options_read(table, *options, root, arena, training->log)))
        return status;
    training->recipe = kg_options_print(table, *options, arena);
    return training->recipe ? KG_OK : kg_out_of_memory(training->log);
}

static kg_status write_report(kg_training *training) {
    kg_record_number(&training->report, "seconds", kg_seconds() - training->started);
    char *json = kg_record_json(&training->report);
    const char *line = kg_text_format(&training->arena, "%s\n", json ? json : "");
    bool failed = !json || training->arena.failed;
    free(json);
    if (failed)
        return kg_out_of_memory(training->log);
    return kg_file_write(training->request->report, line, strlen(line), training->log);
}

kg_status kg_recipe_train(const kg_training_request *request, const kg_logger *log) {
    kg_training training = {.request = request, .log = log, .started = kg_seconds()};
    const kg_trainer *trainer = NULL;
    void *options = NULL;
    kg_status status = read_recipe(&training, &trainer, &options);
    if (!status)
        status = kg_training_open_outputs(&training);
    if (!status)
        status = trainer->train(&training, options);
    if (!status && request->report)
        status = write_report(&training);
    return kg_training_close(&training, status);
}
