// The cfgRBM as the velocity stage uses it: on whitened 8x8 patches, with 5x5 shifts as labels.
//
// Its weights are tied so that swapping the two patches mirrors the label, and identical patches
// give exactly no shift. Filters come in pairs (a, b), which make the four factors aa, bb, ab and
// ba. Units come in pairs too, which weigh aa + bb alike and ab - ba with opposite features.
#pragma once

#include "models/core/cfgrbm.h"
#include "models/core/whitened_patches.h"
#include "models/velocity/network.h"

#define KG_VELOCITY_KIND "cfgrbm"

enum {
    KG_LARGEST_SHIFT = 2,
    KG_SHIFTS = 2 * KG_LARGEST_SHIFT + 1,
    KG_LABELS = KG_SHIFTS * KG_SHIFTS, // Row by row, from (-2, -2).
    KG_MOST_PAIRS = 64,                // Of filters, and of units.
};

enum { KG_FACTOR_AA, KG_FACTOR_BB, KG_FACTOR_AB, KG_FACTOR_BA, KG_FACTORS_A_PAIR };

// What tells whether a vector is right. Confidence is a logistic regression on these. Files hold
// their weights by name, so the order is free, and one that is measured anew needs a new name.
enum {
    KG_CONFIDENCE_CONSTANT,
    KG_CONFIDENCE_CERTAINTY, // Of the posterior.
    KG_CONFIDENCE_NEIGHBOURS_CERTAINTY,
    KG_CONFIDENCE_COST,       // Of the match.
    KG_CONFIDENCE_WORST_COST, // Among the neighbours.
    KG_CONFIDENCE_OVERRULED,  // How far smoothing moved the model's answer.
    KG_CONFIDENCE_NEAR_SPREAD,
    KG_CONFIDENCE_FAR_SPREAD,
    KG_CONFIDENCE_VARIANCE,
    KG_CONFIDENCE_UNEXPLAINED,
    KG_CONFIDENCE_SLOPE,
    KG_CONFIDENCE_SPEED,
    KG_CONFIDENCE_OUTSIDE,
    KG_CONFIDENCE_TRUST, // The judge's. A file without networks has no weights from here on.
    KG_CONFIDENCE_SEEN,
    KG_CONFIDENCE_JOINED,
    KG_CONFIDENCE_ROUGHNESS,
    KG_CONFIDENCE_DOMINANT_SHARE, // These two say how hard the whole frame is.
    KG_CONFIDENCE_USUAL_COST,
    KG_CONFIDENCE_FEATURES
};

// The features weigh differently for a finest grid that is reduced, or at full size with either
// step.
typedef enum { KG_REDUCED, KG_FULL_SIZE, KG_OVERLAPPING, KG_FINENESSES } kg_fineness;

// The same model with its ties used and its whitening folded into its filters, for the kernels.
typedef struct {
    int filter_pairs, unit_pairs;
    kg_filter_bank filters; // a0, b0, a1, b1, ...
    float *even, *odd;      // [unit_pairs][filter_pairs]
    float *bias;            // [unit_pairs]
    float *growth;          // [unit_pairs][KG_LABELS]: exp(label weight) - 1
    float prior[KG_LABELS];
    float contrast_floor;
} kg_folded_cfgrbm;

// Zero-initialise, and free with kg_velocity_model_free. Read-only once folded.
typedef struct {
    kg_arena arena;
    kg_whitening whitening;
    kg_cfgrbm rbm;
    float confidence[KG_FINENESSES][KG_CONFIDENCE_FEATURES];
    kg_mlp networks[KG_MLPS];
    kg_folded_cfgrbm folded;
} kg_velocity_model;

// `path` may be "builtin".
kg_status kg_velocity_model_load(kg_velocity_model *model, const char *path, const kg_logger *log);
kg_status kg_velocity_model_read(kg_velocity_model *model, const kg_model_file *file,
                                 const kg_logger *log);
kg_status kg_velocity_model_save(kg_velocity_model *model, const char *path, const char *recipe,
                                 const kg_logger *log);
// Gives it the built-in model's networks, which serve any cfgRBM.
kg_status kg_velocity_model_borrow_networks(kg_velocity_model *model, const kg_logger *log);
void kg_velocity_model_free(kg_velocity_model *model);

// Gives each group of tied values their mean. Works on parameters and on gradients.
void kg_velocity_model_tie(const kg_cfgrbm *rbm);
// Fills `folded`. Check `model->arena.failed`.
void kg_velocity_model_fold(kg_velocity_model *model);
