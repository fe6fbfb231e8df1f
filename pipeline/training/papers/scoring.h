// A sequence model's figures, on the validation and the test data.
#pragma once

#include "pipeline/training/papers/probing.h"
#include "pipeline/training/papers/recipe.h"
#include "pipeline/training/papers/rollouts.h"

typedef struct {
    const char *name; // Of its group in the report.
    kg_accuracies accuracies;
    kg_rollout_score rollouts[KG_PARTS];
    bool classified;
} kg_sequence_score;

// The same sequences, but only this share of them.
kg_scoring_recipe kg_scoring_share(kg_scoring_recipe scoring, double share);

// A supply with no model scores repeating the last frame.
kg_status kg_score_sequences(const kg_supply *supply, const kg_scoring_recipe *scoring,
                             kg_sequence_score *score);

// The first score is the trained model's. The test figures go at the top of the report, and the
// same again under `validation`.
void kg_report_scores(kg_training *training, const kg_scoring_recipe *scoring,
                      const kg_sequence_score *scores, int count);
