#include "pipeline/training/papers/recipe.h"

#include "pipeline/training/papers/rollouts.h"

enum { WIDEST = 4096, LONGEST_HORIZON = 20 };

static const char *const PAIRINGS[] = {"frames", "changes", NULL};

static const kg_option WHITENING[] = {
    {KG_OPTION(kg_whitening_recipe, variance, KG_FLOAT), .fallback = "0.95", .min = 0.01, .max = 1,
     .help = "The share of the variance to keep"},
    {KG_OPTION(kg_whitening_recipe, components, KG_INT), .fallback = "1000", .min = 1,
     .max = WIDEST, .help = "The most components to keep"},
    {KG_OPTION(kg_whitening_recipe, noise, KG_FLOAT), .fallback = "0", .max = 1e4,
     .help = "Added to each component's variance, so that faint ones stay faint"},
    {KG_OPTION(kg_whitening_recipe, normalise, KG_BOOL), .fallback = "true",
     .help = "Divide each sequence by the contrast of its seed frames"},
    {0}};

static const kg_option LAYER_SIZE[] = {
    {KG_OPTION(kg_layer_size, factors, KG_INT), .fallback = "256", .min = 1, .max = WIDEST,
     .help = "Filter pairs"},
    {KG_OPTION(kg_layer_size, units, KG_INT), .fallback = "0", .max = WIDEST,
     .help = "Mapping units; a second layer of none leaves a GAE"},
    {0}};

static const kg_option LAYER[] = {
    {KG_OPTION(kg_layer_recipe, size, KG_INLINE), .table = LAYER_SIZE},
    {KG_OPTION(kg_layer_recipe, steps, KG_INT), .fallback = "0", .max = 1e7,
     .help = "Of reconstructive training, for this layer alone"},
    {KG_OPTION(kg_layer_recipe, rate, KG_FLOAT), .fallback = "0.003", .min = 1e-9, .max = 1e6,
     .help = "Its peak learning rate"},
    {KG_OPTION(kg_layer_recipe, noise, KG_FLOAT), .fallback = "0", .max = 0.9,
     .help = "The share of its inputs that is masked meanwhile"},
    {0}};

static const kg_option LOSS[] = {
    {KG_OPTION(kg_prediction_loss, tolerance, KG_FLOAT), .fallback = "0", .max = 1e4,
     .help = "A frame's squared error counts by its logarithm beyond this; 0 for never"},
    {KG_OPTION(kg_prediction_loss, discount, KG_FLOAT), .fallback = "1", .min = 0.01, .max = 1,
     .help = "Each step ahead counts this much of the one before"},
    {KG_OPTION(kg_prediction_loss, hold, KG_BOOL), .fallback = "false",
     .help = "Infer the top mapping once, and apply it to each true frame in turn"},
    {0}};

static const kg_option PREDICTION[] = {
    {KG_OPTION(kg_prediction_recipe, steps, KG_NUMBERS), .max = 1e7,
     .help = "Of predictive training: looking one frame ahead, then two, and so on"},
    {KG_OPTION(kg_prediction_recipe, rate, KG_FLOAT), .fallback = "0.003", .min = 1e-9, .max = 1e6,
     .help = "Its peak learning rate"},
    {KG_OPTION(kg_prediction_recipe, emphasis, KG_FLOAT), .fallback = "0", .max = 1,
     .help = "From 0, the error of the whitened frames, to 1, that of their pixels"},
    {KG_OPTION(kg_prediction_recipe, wear, KG_FLOAT), .fallback = "0", .max = 1,
     .help = "The share of sequences whose seed frames are spoilt, as by a long roll-out"},
    {KG_OPTION(kg_prediction_recipe, loss, KG_INLINE), .table = LOSS},
    {KG_OPTION(kg_prediction_recipe, baseline, KG_BOOL), .fallback = "false",
     .help = "Train the first layer alone in the same way, to compare the GAE with the HGAE"},
    {0}};

static const kg_option SCORING[] = {
    {KG_OPTION(kg_scoring_recipe, probe, KG_INT), .fallback = "100000", .min = 16, .max = 1e6,
     .help = "Training sequences to fit the logistic regression on"},
    {KG_OPTION(kg_scoring_recipe, validation, KG_INT), .fallback = "20000", .min = 1, .max = 1e7,
     .help = "Held-back sequences for it to classify"},
    {KG_OPTION(kg_scoring_recipe, test, KG_INT), .fallback = "50000", .max = 1e7,
     .help = "Test sequences likewise; 0 leaves the test data alone altogether"},
    {KG_OPTION(kg_scoring_recipe, rollouts, KG_INT), .fallback = "1000", .min = 1, .max = 1e5,
     .help = "Sequences to measure the prediction error on"},
    {KG_OPTION(kg_scoring_recipe, ahead, KG_INT), .fallback = "4", .min = 1,
     .max = KG_LONGEST_SEQUENCE - KG_SEED_FRAMES, .help = "Frames to predict in each"},
    {0}};

const kg_option kg_sequence_options[] = {
    {KG_OPTION(kg_sequence_recipe, seed, KG_INT), .fallback = "1",
     .help = "For every random choice"},
    {KG_OPTION(kg_sequence_recipe, data, KG_GROUP), .table = kg_dataset_rows, .required = true,
     .help = "The sequences"},
    {KG_OPTION(kg_sequence_recipe, sequences, KG_INT), .fallback = "100000", .max = 1e8,
     .help = "To train on; 0 makes new ones for every step"},
    {KG_OPTION(kg_sequence_recipe, window, KG_INT), .fallback = "0", .max = 256,
     .help = "The side of the square that the model sees at a time; 0 for the whole frame"},
    {KG_OPTION(kg_sequence_recipe, whitening, KG_GROUP), .table = WHITENING, .help = "By PCA"},
    {KG_OPTION(kg_sequence_recipe, pairs, KG_CHOICE), .fallback = "frames", .choices = PAIRINGS,
     .help = "Relate each frame to the next, or to how it has just changed"},
    {KG_OPTION(kg_sequence_recipe, saturation, KG_FLOAT), .fallback = "0", .max = 100,
     .help = "How soon the first layer's filter responses level off; 0 for never"},
    {KG_OPTION(kg_sequence_recipe, first, KG_GROUP), .table = LAYER, .required = true,
     .help = "The first layer"},
    {KG_OPTION(kg_sequence_recipe, second, KG_GROUP), .table = LAYER, .help = "The second layer"},
    {KG_OPTION(kg_sequence_recipe, prediction, KG_GROUP), .table = PREDICTION,
     .help = "Back-propagation through time, after the layers' own training"},
    {KG_OPTION(kg_sequence_recipe, batch, KG_INT), .fallback = "256", .min = 1, .max = 8192,
     .help = "Sequences in a step"},
    {KG_OPTION(kg_sequence_recipe, shards, KG_INT), .fallback = "2", .min = 1, .max = 256,
     .help = "Equal parts of a batch, and so the most threads that can work on it"},
    {KG_OPTION(kg_sequence_recipe, bfloat16, KG_BOOL), .fallback = "true",
     .help = "Multiply in bfloat16 on CPUs that can, which is quicker"},
    {KG_OPTION(kg_sequence_recipe, descent, KG_INLINE), .table = kg_descent_options},
    {KG_OPTION(kg_sequence_recipe, scoring, KG_GROUP), .table = SCORING, .help = "For the report"},
    {0}};

int kg_steps_up_to(const kg_prediction_recipe *prediction, int horizon) {
    int steps = 0;
    for (int i = 0; i < horizon; i++)
        steps += (int)prediction->steps.values[i];
    return steps;
}

static const char *find_mistake(const kg_sequence_recipe *r) {
    if (!r->first.size.units)
        return "first.units must be at least 1";
    if (r->window > r->data.size || r->window == 1)
        return "window must be 0, or from 2 to data.size";
    if (r->batch % r->shards)
        return "batch must be a multiple of shards";
    if (r->prediction.steps.count > LONGEST_HORIZON)
        return "prediction.steps can look at most 20 frames ahead";
    for (int i = 0; i < r->prediction.steps.count; i++)
        if (fmod(r->prediction.steps.values[i], 1) != 0)
            return "prediction.steps must be whole numbers";
    if (r->prediction.wear > 0 && r->sequences)
        return "prediction.wear needs new sequences for every step: set sequences to 0";
    int predicting = kg_steps_up_to(&r->prediction, r->prediction.steps.count);
    if (!r->second.size.units && (r->second.steps || r->prediction.baseline))
        return "second.steps and prediction.baseline need a second layer: set second.units";
    if (!predicting && (!r->first.steps || r->prediction.baseline))
        return "there is nothing to learn: set first.steps or prediction.steps";
    return NULL;
}

kg_status kg_sequence_recipe_check(const kg_sequence_recipe *recipe, const kg_training *training) {
    const char *mistake = find_mistake(recipe);
    return mistake
               ? kg_fail(training->log, KG_INVALID, "%s: %s", training->request->recipe, mistake)
               : KG_OK;
}
