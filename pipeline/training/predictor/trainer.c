// Trains the predictor on clips, and on scenes rendered from photos.
#include "pipeline/training/predictor/fit.h"
#include "pipeline/training/scenes/photos.h"

typedef struct {
    const char *clips, *photos, *velocity;
    int seed, filmed, rendered, transparent, width, height;
    float rough;
    int context; // A kg_context_choice.
    kg_predictor_sizes sizes;
    kg_hgae_schedule schedule;
} recipe;

static const char *const CONTEXTS[] = {"all", "levels", "vectors", NULL};

static const kg_option SIZES[] = {
    {KG_OPTION(kg_predictor_sizes, components, KG_INT), .fallback = "24", .min = 1,
     .max = KG_CELL_PIXELS - 1, .help = "Principal components to keep"},
    {KG_OPTION(kg_predictor_sizes, factors, KG_INT), .fallback = "8", .min = 8,
     .max = KG_WIDEST_LAYER, .help = "Of the first layer, in eights"},
    {KG_OPTION(kg_predictor_sizes, units, KG_INT), .fallback = "16", .min = 8,
     .max = KG_WIDEST_LAYER, .help = "Mapping units of the first layer, in eights"},
    {KG_OPTION(kg_predictor_sizes, second_factors, KG_INT), .fallback = "16", .min = 0,
     .max = KG_WIDEST_LAYER, .help = "Of the second layer, in eights; 0 for none"},
    {KG_OPTION(kg_predictor_sizes, second_units, KG_INT), .fallback = "24", .min = 0,
     .max = KG_WIDEST_LAYER, .help = "Mapping units of the second layer, in eights; 0 for none"},
    {"vector_factors", KG_INT, offsetof(kg_predictor_sizes, vector_factors[0]), .fallback = "0",
     .max = KG_MOST_VECTOR_FACTORS,
     .help = "Factors of the first layer that relate velocities, in fours"},
    {"second_vector_factors", KG_INT, offsetof(kg_predictor_sizes, vector_factors[1]),
     .fallback = "0", .max = KG_MOST_VECTOR_FACTORS,
     .help = "Factors of the second layer that relate accelerations too, in fours"},
    {KG_OPTION(kg_predictor_sizes, lags, KG_BOOL), .fallback = "false",
     .help = "Relate each change of the pixels to the one before, and retouch with both"},
    {0}};

static const kg_option OPTIONS[] = {
    {KG_OPTION(recipe, clips, KG_TEXT), .fallback = "clips/train", .help = "A folder of videos"},
    {KG_OPTION(recipe, photos, KG_TEXT), .fallback = "photos", .help = "A folder of images"},
    {KG_OPTION(recipe, velocity, KG_TEXT), .fallback = "builtin", .help = "The velocity model"},
    {KG_OPTION(recipe, seed, KG_INT), .fallback = "1", .help = "For every random choice"},
    {KG_OPTION(recipe, filmed, KG_INT), .fallback = "360", .min = 0, .max = 10000,
     .help = "Training clips of 16 frames to cut from the videos"},
    {KG_OPTION(recipe, rough, KG_FLOAT), .fallback = "0", .max = 1,
     .help = "The share of those to give a low, unsteady frame rate, and the share to make noisy"},
    {KG_OPTION(recipe, rendered, KG_INT), .fallback = "140", .min = 0, .max = 10000,
     .help = "Training clips to render from the photos"},
    {KG_OPTION(recipe, transparent, KG_INT), .fallback = "0", .min = 0, .max = 10000,
     .help = "More to render, of two pictures that move through each other"},
    {KG_OPTION(recipe, width, KG_INT), .fallback = "256", .min = 16, .max = 1024,
     .help = "Of a training clip"},
    {KG_OPTION(recipe, height, KG_INT), .fallback = "160", .min = 16, .max = 1024,
     .help = "Of a training clip"},
    {KG_OPTION(recipe, sizes, KG_INLINE), .table = SIZES},
    {KG_OPTION(recipe, context, KG_CHOICE), .fallback = "all", .choices = CONTEXTS,
     .help = "The features that bias the mapping units: all, those that are no products of a "
             "cell's vectors, or those and the vectors"},
    {KG_OPTION(recipe, schedule, KG_INLINE), .table = kg_hgae_schedule_options},
    {0}};

static kg_status film_clips(kg_training_clips *clips, const recipe *r) {
    kg_texts paths = {0};
    kg_status status = r->filmed ? kg_training_files(clips->training, r->clips, &paths) : KG_OK;
    for (int i = 0; i < paths.count && !status; i++) {
        kg_filming filming = {.count = (r->filmed + i) / paths.count,
                              .augment = true,
                              .rough = r->rough,
                              .until = 0.7 * KG_GATHERING_SHARE * (i + 1) / paths.count};
        status = kg_training_clips_film(clips, paths.values[i], filming);
    }
    return status;
}

static kg_status render_scenes(kg_training_clips *clips, const recipe *r) {
    if (!r->rendered && !r->transparent)
        return KG_OK;
    kg_training *training = clips->training;
    kg_texts paths;
    kg_plane *photos = NULL;
    kg_status status = kg_training_files(training, r->photos, &paths);
    if (status || (status = kg_photos_read(&paths, &training->arena, &photos, training->log)))
        return status;
    status = kg_training_clips_render(clips, photos, paths.count, r->rendered, false);
    return status ? status
                  : kg_training_clips_render(clips, photos, paths.count, r->transparent, true);
}

static kg_status gather(kg_training_clips *clips, const recipe *r) {
    kg_status status = kg_training_clips_reserve(clips);
    if (!status)
        status = film_clips(clips, r);
    if (!status)
        status = render_scenes(clips, r);
    return status ? status : kg_training_clips_observe(clips, r->velocity);
}

static kg_status save(const kg_hgae_fitting *fitting) {
    const kg_training *training = fitting->clips->training;
    return kg_predictor_model_save(fitting->model, training->request->output, training->recipe,
                                   training->log);
}

static kg_status train(kg_training *training, const void *options) {
    const recipe *r = options;
    if (!kg_predictor_sizes_valid(r->sizes))
        return kg_fail(training->log, KG_INVALID,
                       "%s: factors and units must be multiples of 8, vector factors of 4, and the "
                       "second layer's must be 0 if its units are",
                       training->request->recipe);
    kg_predictor_model model =
        kg_predictor_model_alloc(&training->arena, r->sizes, kg_context_of(r->context));
    kg_training_clips clips = {.training = training,
                               .width = r->width,
                               .height = r->height,
                               .lags = r->sizes.lags,
                               .capacity = r->filmed + r->rendered + r->transparent,
                               .random = {(uint64_t)r->seed}};
    kg_hgae_fitting fitting = {&model, &clips, r->schedule, r->seed, save};
    double psnr = NAN;
    kg_status status = gather(&clips, r);
    if (status || (status = kg_hgae_initialise(&fitting)) || (status = kg_hgae_fit(&fitting)) ||
        (status = kg_hgae_validate(&fitting, NULL, &psnr)))
        return status;
    kg_record_integer(&training->report, "steps", training->steps);
    kg_record_number(&training->report, "psnr", psnr);
    kg_log(training->log, KG_LOG_INFO, "prediction of held-back frames: %.2f dB", psnr);
    return save(&fitting);
}

const kg_trainer kg_hgae_trainer = {KG_PREDICTOR_KIND, OPTIONS, sizeof(recipe), train};
