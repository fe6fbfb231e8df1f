// kinegate train and kinegate adapt.
#include "common/clock.h"
#include "pipeline/cli/commands.h"
#include "pipeline/cli/terminal.h"
#include "pipeline/compute.h"
#include "pipeline/training/adapt.h"

#include <limits.h>
#include <math.h>
#include <stdio.h>

typedef struct {
    double began, shown;
} stopwatch;

static void show_training(void *user, double done, double loss) {
    stopwatch *watch = user;
    double now = kg_seconds();
    if (now < watch->shown + 0.2 || done <= 0)
        return;
    watch->shown = now;
    char detail[32] = "";
    if (!isnan(loss))
        snprintf(detail, sizeof detail, "loss %.4g  ", loss);
    show_progress("%3.0f%%  %s%s left", 100 * done, detail,
                  format_duration((now - watch->began) * (1 - done) / done).text);
}

typedef kg_status training_job(const arguments *given, kg_training_request *request);

static kg_status supervise(arguments *given, training_job *job) {
    const kg_option minutes = {.name = "minutes", .type = KG_DOUBLE, .min = 0.001, .max = 100000};
    stopwatch watch = {.began = kg_seconds()};
    kg_training_request request = {.output = flag_value(given, "output"),
                                   .report = flag_value(given, "report"),
                                   .overwrite = has_flag(given, "overwrite"),
                                   .stop = catch_signals(NULL),
                                   .progress = show_training,
                                   .user = &watch};
    kg_status status = read_flag(given, &minutes, &request.minutes);
    if (!status)
        status = open_compute(given, &request.compute);
    if (!status)
        status = job(given, &request);
    kg_compute_close(&request.compute);
    if (status == KG_OK)
        kg_log(&terminal, KG_LOG_INFO, "Wrote %s after %s", request.output,
               format_duration(kg_seconds() - watch.began).text);
    if (status == KG_INTERRUPTED)
        kg_log(&terminal, KG_LOG_INFO, "Interrupted");
    return status;
}

static kg_status train_job(const arguments *given, kg_training_request *request) {
    const char *data = flag_value(given, "data");
    request->recipe = given->words[0];
    request->data = data ? data : ".";
    return kg_train(request, &terminal);
}

static kg_status train(arguments *given) {
    return supervise(given, train_job);
}

static const kg_flag train_flags[] = {
    {"output", 'o', "MODEL", .help = "The .safetensors file to write"},
    {"data", .value = "DIR", .help = "The folder that the recipe's paths are inside (default: .)"},
    {"minutes", .value = "M", .help = "Fit the whole run, schedule and all, into this time"},
    {"report", .value = "FILE.json", .help = "Write the final figures"},
    {0}};

const command train_command = {
    .name = "train",
    .usage = "RECIPE.yaml -o MODEL [options]",
    .help = "Train a model from a recipe",
    .least_words = 1,
    .most_words = 1,
    .needs_output = true,
    .flags = {train_flags, compute_flags, writing_flags},
    .run = train,
};

static kg_status adapt_job(const arguments *given, kg_training_request *request) {
    const char *base = flag_value(given, "model");
    if (!has_flag(given, "minutes"))
        request->minutes = 2;
    return kg_adapt(request, &(kg_texts){given->word_count, given->words}, base ? base : "builtin",
                    &terminal);
}

static kg_status adapt(arguments *given) {
    return supervise(given, adapt_job);
}

static const kg_flag adapt_flags[] = {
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
    .flags = {adapt_flags, compute_flags, writing_flags},
    .run = adapt,
};
