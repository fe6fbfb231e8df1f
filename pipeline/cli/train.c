// kinegate train and kinegate adapt.
#include "common/clock.h"
#include "pipeline/cli/commands.h"
#include "pipeline/cli/terminal.h"

#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

typedef struct {
    double began, due;
    bool on_terminal;
} stopwatch;

// A batch job's log gets a line now and then.
static void show_training(void *user, const kg_training_state *state) {
    stopwatch *watch = user;
    double now = kg_seconds();
    if (now < watch->due || isnan(state->seconds_left) || (!watch->on_terminal && !state->phase))
        return;
    watch->due = now + (watch->on_terminal ? 0.2 : 15);
    char detail[96] = "", line[160];
    if (state->phase)
        snprintf(detail, sizeof detail, "%s  loss %.4g  ", state->phase, state->loss);
    snprintf(line, sizeof line, "%3.0f%%  %s%s left", 100 * state->share, detail,
             format_duration(state->seconds_left).text);
    if (watch->on_terminal)
        show_progress("%s", line);
    else
        kg_log(&terminal, KG_LOG_INFO, "%s", line);
}

static kg_stopper stopper;

static void stop_training(void) {
    kg_stop(&stopper);
}

typedef kg_status training_job(arguments *given, kg_training_settings *settings);

static kg_status supervise(arguments *given, training_job *job) {
    const kg_option minutes = {.name = "minutes", .type = KG_DOUBLE, .min = 0.001, .max = 100000};
    const kg_option checkpoint = {.name = "checkpoint", .type = KG_TIME, .min = 0.001, .max = 1e9};
    stopwatch watch = {kg_seconds(), kg_seconds() + 0.5, isatty(STDERR_FILENO)};
    kg_training_settings settings = {.struct_size = sizeof settings,
                                     .output = flag_value(given, "output"),
                                     .report = flag_value(given, "report"),
                                     .overwrite = has_flag(given, "overwrite"),
                                     .cpu = flag_value(given, "cpu"),
                                     .stopper = &stopper,
                                     .progress = show_training,
                                     .user = &watch};
    catch_signals(stop_training);
    kg_status status = read_flag(given, &minutes, &settings.minutes);
    if (!status)
        status = read_flag(given, &checkpoint, &settings.checkpoint_seconds);
    if (!status)
        status = read_threads(given, &settings.threads);
    if (!status)
        status = job(given, &settings);
    if (status == KG_OK)
        kg_log(&terminal, KG_LOG_INFO, "Wrote %s after %s", settings.output,
               format_duration(kg_seconds() - watch.began).text);
    if (status == KG_INTERRUPTED)
        kg_log(&terminal, KG_LOG_INFO,
               "Interrupted: the same command goes on from the last checkpoint");
    return status;
}

static kg_status train_job(arguments *given, kg_training_settings *settings) {
    settings->data = flag_value(given, "data");
    const char **changes = kg_arena_alloc(&given->arena, given->flag_count, sizeof *changes);
    if (!changes)
        return kg_out_of_memory(&terminal);
    settings->changes = changes;
    for (int i = 0; i < given->flag_count; i++)
        if (strcmp(given->flags[i].flag->name, "set") == 0)
            changes[settings->change_count++] = given->flags[i].value;
    return kg_train(given->words[0], settings, &terminal);
}

static kg_status train(arguments *given) {
    return supervise(given, train_job);
}

static const kg_flag_info checkpoint_flags[] = {
    {"checkpoint", .value = "SECONDS", .help = "The time between checkpoints (default: 5)"}, {0}};

static const kg_flag_info train_flags[] = {
    {"output", 'o', "MODEL", .help = "The .safetensors file to write"},
    {"data", .value = "DIR", .help = "The folder that the recipe's paths are inside (default: .)"},
    {"minutes", .value = "M", .help = "Fit the whole run, schedule and all, into this time"},
    {"set", .value = "OPTION=VALUE", .help = "Change one option of the recipe"},
    {"report", .value = "FILE.json", .help = "Write the final figures"},
    {0}};

const command train_command = {
    .name = "train",
    .usage = "RECIPE.yaml -o MODEL [options]",
    .help = "Train a model from a recipe",
    .least_words = 1,
    .most_words = 1,
    .needs_output = true,
    .flags = {train_flags, checkpoint_flags, compute_flags, writing_flags},
    .run = train,
};

static kg_status adapt_job(arguments *given, kg_training_settings *settings) {
    settings->model = flag_value(given, "model");
    return kg_adapt(given->words, given->word_count, settings, &terminal);
}

static kg_status adapt(arguments *given) {
    return supervise(given, adapt_job);
}

static const kg_flag_info adapt_flags[] = {
    {"output", 'o', "MODEL", .help = "The .safetensors file to write, for run's --predictor"},
    {"model", .value = "FILE", .help = "The predictor to start from, instead of the built-in one"},
    {"minutes", .value = "M", .help = "How long to take (default: 2)"},
    {0}};

const command adapt_command = {
    .name = "adapt",
    .usage = "VIDEO... -o MODEL [options]",
    .help = "Fit the predictor to your own footage, with no labels",
    .least_words = 1,
    .most_words = INT_MAX,
    .needs_output = true,
    .flags = {adapt_flags, checkpoint_flags, compute_flags, writing_flags},
    .run = adapt,
};
