// Sorokin's experiments: cfgRBMs that tell how far an image was shifted, and how they compare.
#include "common/numbers.h"
#include "config/text.h"
#include "io/data/arrays.h"
#include "models/core/logistic.h"
#include "models/papers/separation.h"
#include "pipeline/training/papers/shift_fit.h"

// The strategies and then the labellings, each in its own order.
static const char *const VARIANTS[] = {"symmetric",  "conditional", "joint", "labelled",
                                       "unlabelled", "merged",      NULL};
enum { STRATEGIES = KG_JOINT + 1, VARIANT_COUNT = KG_COUNT(VARIANTS) - 1 };

typedef struct {
    kg_shift_data data;
    kg_shift_method method;
    unsigned compare;
    bool export_hidden;
} recipe;

static const kg_option OPTIONS[] = {
    {KG_OPTION(recipe, data, KG_INLINE), .table = kg_shift_data_options},
    {KG_OPTION(recipe, method, KG_INLINE), .table = kg_shift_method_options},
    {KG_OPTION(recipe, compare, KG_CHOICES), .choices = VARIANTS,
     .help = "Further models to train, each with this strategy or these labels instead"},
    {KG_OPTION(recipe, export_hidden, KG_BOOL), .fallback = "false",
     .help = "Write the hidden activations as .npy, and measure how the shifts separate in them"},
    {0}};

// The separation is measured on no more pairs than this, which keeps it quick.
enum { MOST_PROBED = 10000 };
// The part of each model's time that is left for its figures.
static const double SCORING_SHARE = 0.03, SEPARATING_SHARE = 0.12;

typedef struct {
    kg_shift_fit fit;
    const char *hidden_path;
    float *hidden; // [scored pairs][units]
} entrant;

typedef struct {
    kg_training *training;
    const recipe *recipe;
    kg_shift_pairs taught, scored;
    entrant entrants[1 + VARIANT_COUNT]; // The recipe's own model comes first.
    int count;
    double closing; // The share of `--minutes` that the last model's figures took.
    const char *shifts_path;
} experiment;

// ---- Before training ----

static kg_status check_method(const experiment *e, const kg_shift_method *method) {
    const char *fault = NULL;
    if (method->labels == KG_UNLABELLED && method->objective != KG_GENERATIVE)
        fault = "only the generative objective can do without labels";
    if (method->labels == KG_MERGED && e->recipe->data.largest_shift < 2)
        fault = "merged labels need a largest_shift of 2 or more";
    if (method->objective == KG_DISCRIMINATIVE && method->strategy != e->recipe->method.strategy)
        fault = "the discriminative objective has no strategies to compare";
    return fault ? kg_fail(e->training->log, KG_INVALID, "%s: %s", e->training->request->recipe,
                           fault)
                 : KG_OK;
}

// `variant` is null for the recipe's own model.
static kg_status enter(experiment *e, kg_shift_method method, const char *variant) {
    kg_training *training = e->training;
    kg_arena *arena = &training->arena;
    entrant *added = &e->entrants[e->count++];
    added->fit = (kg_shift_fit){.training = training,
                                .taught = &e->taught,
                                .scored = &e->scored,
                                .method = method,
                                .name = variant ? variant : "training",
                                .path = training->request->output,
                                .recipe = training->recipe,
                                .earlier = variant ? &added[-1].fit : NULL};
    const char *tag = variant ? kg_text_format(arena, ".%s", variant) : "";
    kg_status status = check_method(e, &method);
    if (!status && variant) {
        const char *alone = kg_options_print(
            OPTIONS, &(recipe){e->recipe->data, method, 0, e->recipe->export_hidden}, arena);
        if (!alone)
            return kg_out_of_memory(training->log);
        added->fit.recipe = kg_text_format(arena, "model: %s\n%s", KG_DIGITS_KIND, alone);
        status = kg_training_side_file(training, kg_text_format(arena, "%s.safetensors", tag),
                                       &added->fit.path);
    }
    if (!status && e->recipe->export_hidden)
        status = kg_training_side_file(training, kg_text_format(arena, "%s.hidden.npy", tag),
                                       &added->hidden_path);
    return status;
}

static kg_status enter_all(experiment *e) {
    const kg_shift_method *own = &e->recipe->method;
    kg_status status = enter(e, *own, NULL);
    for (int i = 0; i < VARIANT_COUNT && !status; i++) {
        kg_shift_method method = *own;
        if (i < STRATEGIES)
            method.strategy = i;
        else
            method.labels = i - STRATEGIES;
        if (e->recipe->compare >> i & 1)
            status = enter(e, method, VARIANTS[i]);
    }
    if (!status && e->recipe->export_hidden)
        status = kg_training_side_file(e->training, ".shifts.npy", &e->shifts_path);
    return status;
}

// ---- Figures ----

static kg_shift_point as_known(const kg_shift_fit *fit, kg_shift_point point) {
    if (fit->method.labels == KG_UNLABELLED)
        point.error = NAN;
    if (fit->method.objective == KG_DISCRIMINATIVE)
        point.reconstruction = NAN;
    return point;
}

static void report_errors(const kg_shift_fit *fit, kg_record *report) {
    kg_shift_point last = as_known(fit, fit->curve[fit->method.curve_points - 1]);
    kg_record_number(report, "accuracy", 100 - last.error);
    kg_record_number(report, "reconstruction", last.reconstruction);
    kg_record_list(report, "curve");
    for (int i = 0; i < fit->method.curve_points; i++) {
        kg_shift_point point = as_known(fit, fit->curve[i]);
        if (point.epoch == 0)
            continue;
        kg_record_group(report, NULL, true);
        kg_record_number(report, "epoch", point.epoch);
        kg_record_number(report, "error", point.error);
        kg_record_number(report, "reconstruction", point.reconstruction);
        kg_record_end(report);
    }
    kg_record_end(report);
    if (!isnan(last.error))
        kg_log(fit->training->log, KG_LOG_INFO, "%s: accuracy %.2f%%", fit->name, 100 - last.error);
}

static void report_neighbours(const kg_shift_pairs *pairs, const int *nearest, int count,
                              kg_record *report) {
    int members[KG_MOST_CLASSES] = {0}, hits[KG_MOST_CLASSES] = {0}, all_hits = 0;
    for (int n = 0; n < count; n++) {
        bool hit = nearest[n] != n && pairs->classes[nearest[n]] == pairs->classes[n];
        members[pairs->classes[n]]++;
        hits[pairs->classes[n]] += hit;
        all_hits += hit;
    }
    kg_record_number(report, "neighbours", 100.0 * all_hits / count);
    kg_record_list(report, "neighbours_by_shift");
    for (int i = 0; i < kg_shift_classes(pairs); i++)
        kg_record_number(report, NULL, members[i] ? 100.0 * hits[i] / members[i] : NAN);
    kg_record_end(report);
}

static kg_status report_separation(const experiment *e, entrant *one, kg_record *report) {
    const kg_shift_pairs *scored = &e->scored;
    kg_shift_pairs sample = e->taught;
    sample.images.count = kg_min(sample.images.count, MOST_PROBED);
    int units = one->fit.method.units, classes = kg_shift_classes(scored);
    int count = kg_min(scored->images.count, MOST_PROBED);
    kg_arena *arena = &e->training->arena;
    one->hidden = kg_arena_floats(arena, (size_t)scored->images.count * units);
    float *features = kg_arena_floats(arena, (size_t)sample.images.count * units);
    if (arena->failed)
        return kg_out_of_memory(e->training->log);
    kg_shift_fit_score(&one->fit, scored, one->hidden);
    kg_shift_fit_score(&one->fit, &sample, features);
    kg_logistic probe =
        kg_logistic_fit(arena, features, sample.classes, sample.images.count, units, classes);
    const int *nearest = kg_nearest_others(one->hidden, count, units, arena);
    if (arena->failed)
        return kg_out_of_memory(e->training->log);
    kg_record_group(report, "separation", true);
    kg_record_number(report, "probe",
                     100.0 * kg_logistic_hits(&probe, one->hidden, scored->classes, count) / count);
    kg_record_number(report, "variance_between",
                     100 *
                         kg_variance_between(one->hidden, scored->classes, count, units, classes));
    report_neighbours(scored, nearest, count, report);
    kg_record_end(report);
    return KG_OK;
}

static kg_status run_entrant(experiment *e, int index) {
    entrant *one = &e->entrants[index];
    kg_record *report = &e->training->report;
    double spare = e->recipe->export_hidden ? SEPARATING_SHARE : SCORING_SHARE;
    double until = fmax((index + 1.0) / e->count - fmax(spare / e->count, 1.5 * e->closing),
                        e->training->done);
    kg_status status = kg_shift_fit_run(&one->fit, until);
    double learnt = kg_training_time_used(e->training);
    if (status)
        return status;
    if (index)
        kg_record_group(report, one->fit.name, true);
    report_errors(&one->fit, report);
    if (e->recipe->export_hidden)
        status = report_separation(e, one, report);
    if (index)
        kg_record_end(report);
    e->closing = kg_training_time_used(e->training) - learnt;
    return status;
}

// ---- Files ----

// Of one axis if `columns` is 0.
static kg_status write_array(const experiment *e, const char *path, const float *values,
                             int columns) {
    kg_npy *npy = NULL;
    kg_status status = kg_npy_open(&npy, path, &columns, columns > 0, e->training->log);
    if (!status)
        status = kg_npy_append(npy, values, e->scored.images.count);
    kg_status closed = kg_npy_close(&npy);
    return status ? status : closed;
}

static kg_status export_hidden(const experiment *e) {
    float *shifts = kg_arena_floats(&e->training->arena, e->scored.images.count);
    if (!shifts)
        return kg_out_of_memory(e->training->log);
    for (int n = 0; n < e->scored.images.count; n++)
        shifts[n] = (float)(e->scored.classes[n] - e->scored.largest_shift);
    kg_status status = write_array(e, e->shifts_path, shifts, 0);
    for (const entrant *one = e->entrants; one < e->entrants + e->count && !status; one++)
        status = write_array(e, one->hidden_path, one->hidden, one->fit.method.units);
    return status;
}

static kg_status train(kg_training *training, const void *options) {
    const recipe *r = options;
    experiment e = {.training = training, .recipe = r};
    kg_status status = enter_all(&e);
    if (!status)
        status = kg_shift_pairs_read(training, &r->data, r->method.seed, &e.taught, &e.scored);
    kg_record_text(&training->report, "scored_on", r->data.validation ? "validation" : "test");
    for (int i = 0; i < e.count && !status; i++)
        status = run_entrant(&e, i);
    // No file is written sooner, or it would stand in the way of resuming.
    if (!status)
        status = kg_shift_fit_save(&e.entrants[e.count - 1].fit);
    return !status && r->export_hidden ? export_hidden(&e) : status;
}

const kg_trainer kg_digits_trainer = {KG_DIGITS_KIND, OPTIONS, sizeof(recipe), train};
