#include "pipeline/training/papers/shift_fit.h"

#include "common/numbers.h"

#include <cblas.h>
#include <string.h>

static const char *const OBJECTIVES[] = {"generative", "discriminative", "hybrid", NULL};
static const char *const STRATEGIES[] = {"symmetric", "conditional", "joint", NULL};
static const char *const LABELLINGS[] = {"labelled", "unlabelled", "merged", NULL};

const kg_option kg_shift_method_options[] = {
    {KG_OPTION(kg_shift_method, seed, KG_INT), .fallback = "1", .help = "For every random choice"},
    {KG_OPTION(kg_shift_method, factors, KG_INT), .fallback = "200", .min = 1, .max = 2048,
     .help = "Pairs of filters"},
    {KG_OPTION(kg_shift_method, units, KG_INT), .fallback = "100", .min = 1, .max = 2048,
     .help = "Binary hidden units"},
    {KG_OPTION(kg_shift_method, objective, KG_CHOICE), .fallback = "generative",
     .choices = OBJECTIVES, .help = "-log p(x, y, label), -log p(label | x, y), or both"},
    {KG_OPTION(kg_shift_method, strategy, KG_CHOICE), .fallback = "symmetric",
     .choices = STRATEGIES, .help = "How contrastive divergence draws its images"},
    {KG_OPTION(kg_shift_method, labels, KG_CHOICE), .fallback = "labelled", .choices = LABELLINGS,
     .help = "Each shift, none, or with the two largest shifts on each side as one"},
    {KG_OPTION(kg_shift_method, generative_weight, KG_FLOAT), .fallback = "0.01", .max = 100,
     .help = "Of the generative part of the hybrid objective"},
    {KG_OPTION(kg_shift_method, filter_norm, KG_FLOAT), .fallback = "2", .min = 0.01, .max = 1e6,
     .help = "The norm constraint: no filter grows longer"},
    {KG_OPTION(kg_shift_method, spread, KG_FLOAT), .fallback = "0.03", .min = 1e-6, .max = 10,
     .help = "The deviation of the first weights"},
    {KG_OPTION(kg_shift_method, epochs, KG_INT), .fallback = "10", .min = 1, .max = 10000,
     .help = "Each draws as many pairs as there are"},
    {KG_OPTION(kg_shift_method, batch, KG_INT), .fallback = "128", .min = 1, .max = 4096,
     .help = "Pairs in a step"},
    {KG_OPTION(kg_shift_method, rate, KG_FLOAT), .fallback = "0.003", .min = 1e-7, .max = 1e3,
     .help = "The peak learning rate"},
    {KG_OPTION(kg_shift_method, descent, KG_INLINE), .table = kg_descent_options},
    {KG_OPTION(kg_shift_method, curve_points, KG_INT), .fallback = "10", .min = 1, .max = 1000,
     .help = "How many times the errors are measured on the way"},
    {0}};

// Smaller shards would spend their time on packing the filters, and not on multiplying by them.
enum { SHARD_PAIRS = 64, MOST_SHARDS = 16, SAMPLED_PAIRS = 10000 };

struct kg_shift_desk {
    kg_chain chain;
    float *x, *y, *score_gradient;
    int *labels;
};

static int shard_count(const kg_shift_fit *fit) {
    return kg_min(kg_divide_up(fit->method.batch, SHARD_PAIRS), MOST_SHARDS);
}

static int desk_size(const kg_shift_fit *fit) {
    return kg_max(kg_divide_up(fit->method.batch, shard_count(fit)), SHARD_PAIRS);
}

static int label_count(const kg_shift_fit *fit) {
    int classes = kg_shift_classes(fit->taught);
    return fit->method.labels == KG_UNLABELLED ? 1
           : fit->method.labels == KG_MERGED   ? classes - 2
                                               : classes;
}

static void put_on_desk(const kg_shift_fit *fit, const kg_shift_pairs *pairs, int index,
                        const kg_shift_desk *desk, int place) {
    kg_cfgrbm_sizes sizes = fit->model.sizes;
    kg_shift_pair(pairs, index, desk->x + place * sizes.inputs, desk->y + place * sizes.inputs);
    // The classes that have no label of their own are the outermost.
    int lost = (kg_shift_classes(pairs) - sizes.labels) / 2;
    desk->labels[place] = kg_clamp(pairs->classes[index] - lost, 0, sizes.labels - 1);
}

// ---- Before learning ----

// Each pixel starts at its own odds, which leaves the factors only the relation to learn.
static void set_visible_biases(const kg_shift_fit *fit) {
    const kg_cfgrbm *model = &fit->model;
    int inputs = model->sizes.inputs, count = kg_min(fit->taught->images.count, SAMPLED_PAIRS);
    for (int n = 0; n < count; n++) {
        put_on_desk(fit, fit->taught, n, fit->desks, 0);
        cblas_saxpy(inputs, 1, fit->desks->x, 1, model->x_bias, 1);
        cblas_saxpy(inputs, 1, fit->desks->y, 1, model->y_bias, 1);
    }
    for (int i = 0; i < 2 * inputs; i++) {
        float *bias = (i % 2 ? model->y_bias : model->x_bias) + i / 2;
        *bias = logf((*bias + 1) / ((float)count - *bias + 1));
    }
}

static kg_status prepare(kg_shift_fit *fit) {
    const kg_shift_method *method = &fit->method;
    kg_arena *arena = &fit->training->arena;
    kg_cfgrbm_sizes sizes = {kg_shift_pixels(fit->taught), method->factors, method->units,
                             label_count(fit), method->objective != KG_DISCRIMINATIVE};
    int workers = kg_pool_size(fit->training->request->compute.pool), size = desk_size(fit);
    fit->model = kg_cfgrbm_alloc(arena, sizes);
    fit->curve = kg_arena_alloc(arena, method->curve_points, sizeof *fit->curve);
    fit->desks = kg_arena_alloc(arena, workers, sizeof *fit->desks);
    for (int i = 0; i < workers && !arena->failed; i++)
        fit->desks[i] = (kg_shift_desk){
            kg_chain_alloc(arena, sizes, size), kg_arena_floats(arena, size * sizes.inputs),
            kg_arena_floats(arena, size * sizes.inputs),
            kg_arena_floats(arena, size * sizes.labels), kg_arena_alloc(arena, size, sizeof(int))};
    if (arena->failed)
        return kg_out_of_memory(fit->training->log);
    kg_random random = {~(uint64_t)method->seed};
    kg_random_fill(&random, fit->model.parameters,
                   kg_gate_parameter_count(sizes.inputs, sizes.factors, sizes.units),
                   method->spread);
    if (sizes.visible_biases)
        set_visible_biases(fit);
    return KG_OK;
}

// ---- Scoring ----

enum { SCORING_PARTS = 16 };

typedef struct {
    const kg_shift_fit *fit;
    const kg_shift_pairs *pairs;
    float *hidden;
    double wrong[SCORING_PARTS], squares[SCORING_PARTS];
} scoring;

static void score_batch(scoring *s, int part, kg_shift_desk *desk, int first, int count) {
    const kg_cfgrbm *model = &s->fit->model;
    kg_cfgrbm_sizes sizes = model->sizes;
    kg_chain *chain = &desk->chain;
    chain->batch.count = count;
    for (int n = 0; n < count; n++)
        put_on_desk(s->fit, s->pairs, first + n, desk, n);
    kg_cfgrbm_infer(model, desk->x, desk->y, &chain->batch);
    for (int n = 0; n < count; n++)
        s->wrong[part] += (int)cblas_isamax(sizes.labels, chain->batch.posterior + n * sizes.labels,
                                            1) != desk->labels[n];
    float *hidden = s->hidden ? s->hidden + (size_t)first * sizes.units : chain->hidden;
    kg_cfgrbm_hidden(model, &chain->batch, hidden);
    if (!sizes.visible_biases)
        return;
    kg_rebuild(model, hidden, chain);
    cblas_saxpy(count * sizes.inputs, -1, desk->y, 1, chain->y, 1);
    s->squares[part] += cblas_sdot(count * sizes.inputs, chain->y, 1, chain->y, 1);
}

static void score_part(void *context, int part, int worker) {
    scoring *s = context;
    int size = desk_size(s->fit), count = s->pairs->images.count;
    for (int first = part * size; first < count; first += SCORING_PARTS * size)
        score_batch(s, part, &s->fit->desks[worker], first, kg_min(size, count - first));
}

kg_shift_point kg_shift_fit_score(const kg_shift_fit *fit, const kg_shift_pairs *pairs,
                                  float *hidden) {
    scoring s = {.fit = fit, .pairs = pairs, .hidden = hidden};
    kg_pool_run(fit->training->request->compute.pool, SCORING_PARTS, score_part, &s);
    double count = pairs->images.count;
    return (kg_shift_point){
        (float)((double)fit->steps * fit->method.batch / fit->taught->images.count),
        (float)(100 * cblas_dasum(SCORING_PARTS, s.wrong, 1) / count),
        (float)(cblas_dasum(SCORING_PARTS, s.squares, 1) / count)};
}

// ---- Learning ----

// Gives the sum of -log p(label | x, y).
static float discriminate(const kg_cfgrbm *model, const kg_shift_desk *desk, float weight,
                          const kg_cfgrbm *gradient) {
    const kg_cfgrbm_batch *batch = &desk->chain.batch;
    int labels = model->sizes.labels;
    kg_cfgrbm_infer(model, desk->x, desk->y, batch);
    float loss = 0;
    for (int n = 0; n < batch->count; n++) {
        const float *posterior = batch->posterior + n * labels;
        loss -= logf(posterior[desk->labels[n]]);
        for (int l = 0; l < labels; l++)
            desk->score_gradient[n * labels + l] = weight * (posterior[l] - (l == desk->labels[n]));
    }
    kg_cfgrbm_backward(model, desk->x, desk->y, batch, desk->score_gradient, gradient);
    return loss;
}

static float compute_gradient(void *context, kg_shard *shard, float *values) {
    kg_shift_fit *fit = context;
    const kg_shift_method *method = &fit->method;
    kg_shift_desk *desk = &fit->desks[shard->worker];
    int shards = shard_count(fit), count = (method->batch + shard->shard) / shards;
    if (shard->shard == 0)
        fit->steps = shard->step + 1;
    desk->chain.batch.count = count;
    for (int n = 0; n < count; n++)
        put_on_desk(fit, fit->taught, kg_random_below(&shard->random, fit->taught->images.count),
                    desk, n);
    kg_cfgrbm gradient = kg_cfgrbm_view(values, fit->model.sizes);
    float weight = (float)shards / (float)method->batch, loss = 0;
    if (method->objective != KG_GENERATIVE)
        loss = weight * discriminate(&fit->model, desk, weight, &gradient);
    if (method->objective == KG_HYBRID)
        weight *= method->generative_weight;
    if (method->objective != KG_DISCRIMINATIVE)
        loss += weight * kg_contrast(&fit->model, desk->x, desk->y, desk->labels, method->strategy,
                                     weight, &shard->random, &desk->chain, &gradient);
    return loss;
}

static void stepped(void *context, float progress) {
    const kg_shift_fit *fit = context;
    kg_cfgrbm_bound_labels(&fit->model);
    kg_cfgrbm_bound_filters(&fit->model, fit->method.filter_norm);
    int due = (int)(progress * (float)fit->method.curve_points) - 1;
    if (due >= 0 && fit->curve[due].epoch == 0)
        fit->curve[due] = kg_shift_fit_score(fit, fit->scored, NULL);
}

kg_status kg_shift_fit_save(kg_shift_fit *fit) {
    kg_tensor tensors[KG_CFGRBM_MOST_TENSORS + 1];
    int count = kg_cfgrbm_tensors(&fit->model, tensors);
    float size[] = {fit->taught->images.height, fit->taught->images.width};
    tensors[count++] = (kg_tensor){"image_shape", 1, KG_COUNT(size), size};
    kg_status status = fit->earlier ? kg_shift_fit_save(fit->earlier) : KG_OK;
    return status ? status
                  : kg_model_file_write(fit->path, KG_DIGITS_KIND, fit->recipe, tensors, count,
                                        fit->training->log);
}

static kg_status save(void *context) {
    return kg_shift_fit_save(context);
}

kg_status kg_shift_fit_run(kg_shift_fit *fit, double until) {
    const kg_shift_method *method = &fit->method;
    kg_status status = prepare(fit);
    if (status)
        return status;
    double steps = ceil((double)method->epochs * fit->taught->images.count / method->batch);
    const kg_tensor curve = {"curve", method->curve_points, sizeof *fit->curve / sizeof(float),
                             (float *)fit->curve};
    return kg_descend(fit->training, &(kg_phase){.name = fit->name,
                                                 .descent = method->descent,
                                                 .rate = method->rate,
                                                 .seed = method->seed,
                                                 .steps = (int)fmin(steps, 1e9),
                                                 .shards = shard_count(fit),
                                                 .until = until,
                                                 .parameters = fit->model.parameters,
                                                 .parameter_count = fit->model.parameter_count,
                                                 .kept = &curve,
                                                 .kept_count = 1,
                                                 .context = fit,
                                                 .compute_gradient = compute_gradient,
                                                 .stepped = stepped,
                                                 .save = save});
}
