// The three small networks (MLPs) that decide which questions the cfgRBM is asked, which of its
// answers are believed, and where a cell without one borrows from. None of them gives a vector.
#pragma once

#include "common/random.h"
#include "models/core/model_file.h"

typedef enum {
    KG_CHOOSER, // Rates a vector that a cell could start from.
    KG_JUDGE,   // Rates a cell once it has been measured.
    KG_FILLER,  // Weighs the vectors that a hidden or blank cell could borrow.
    KG_MLPS
} kg_mlp_role;

// The chooser's log odds: that the start is near the truth, and that it is not far.
enum { KG_ODDS_NEAR, KG_ODDS_NOT_FAR, KG_CHOOSER_OUTPUTS };
// The judge's.
enum {
    KG_ODDS_RIGHT,  // The cell's vector will be right once smoothed.
    KG_ODDS_SEEN,   // Its patch is visible, and the cfgRBM found it.
    KG_ODDS_EXACT,  // The answer's error is small beside the posterior's spread.
    KG_ODDS_JOINED, // The cell and its neighbours lie on one surface.
    KG_ODDS_EVEN,   // If so, the motion hardly curves there.
    KG_JUDGE_OUTPUTS
};
// The filler's one output is the log of an offer's weight among so many.
enum { KG_FILL_OFFERS = 8 };

enum { KG_CHOOSER_INPUTS = 35, KG_JUDGE_INPUTS = 42, KG_FILLER_INPUTS = 27 };
enum { KG_MOST_FEATURES = KG_JUDGE_INPUTS, KG_MOST_RATINGS = KG_JUDGE_OUTPUTS };
enum { KG_FIRST_UNITS = 16, KG_SECOND_UNITS = 8 };

static inline int kg_mlp_inputs(kg_mlp_role role) {
    return role == KG_CHOOSER ? KG_CHOOSER_INPUTS
           : role == KG_JUDGE ? KG_JUDGE_INPUTS
                              : KG_FILLER_INPUTS;
}

static inline int kg_mlp_outputs(kg_mlp_role role) {
    return role == KG_CHOOSER ? KG_CHOOSER_OUTPUTS : role == KG_JUDGE ? KG_JUDGE_OUTPUTS : 1;
}

// Two rectified layers and a linear one, each [outputs][inputs] with no padding. It holds only
// floats, so gradients have this type too.
typedef struct {
    float first[KG_FIRST_UNITS * KG_MOST_FEATURES], first_bias[KG_FIRST_UNITS];
    float second[KG_SECOND_UNITS * KG_FIRST_UNITS], second_bias[KG_SECOND_UNITS];
    float last[KG_MOST_RATINGS * KG_SECOND_UNITS], last_bias[KG_MOST_RATINGS];
} kg_mlp;

enum { KG_MLP_TENSORS = 6, KG_MLP_BATCH = 128 };

// Fills KG_MLP_TENSORS of them.
void kg_mlp_tensors(kg_mlp *network, kg_mlp_role role, kg_tensor *tensors);

// Weights to start learning from. They give even chances for everything.
void kg_mlp_randomise(kg_mlp *network, kg_mlp_role role, kg_random *random);

// The targets are chances, or NaN where there is nothing to learn. The filler's examples come in
// runs of KG_FILL_OFFERS, and their targets are each offer's error in u and v.
typedef struct {
    float features[KG_MLP_BATCH * KG_MOST_FEATURES]; // With no padding.
    float targets[KG_MLP_BATCH][KG_MOST_RATINGS];
} kg_mlp_batch;

// Gives the batch's mean loss, and adds its derivatives to `gradient`.
float kg_mlp_gradient(const kg_mlp *network, kg_mlp_role role, const kg_mlp_batch *batch,
                      kg_mlp *gradient);
