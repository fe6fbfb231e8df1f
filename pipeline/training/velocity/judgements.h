// Examples for the networks: what they were asked of a rendered scene, with the truth.
#pragma once

#include "models/velocity/velocity.h"
#include "pipeline/training/velocity/pair_view.h"

typedef struct {
    float features[KG_MOST_FEATURES], targets[KG_MOST_RATINGS];
} kg_judgement;

// The latest `capacity` of them, which KG_FILL_OFFERS divides.
typedef struct {
    kg_judgement *examples;
    int capacity;
    long count;
} kg_judgements;

// Estimates the view's pyramids on one thread, from `start` if that is not null, and keeps a sample
// of each network's questions.
void kg_judgements_collect(kg_judgements all[KG_MLPS], kg_velocity *velocity,
                           const kg_pair_view *view, const kg_pyramid pyramids[2],
                           const kg_field *start, kg_random *random);
// There must be some.
void kg_judgements_draw(const kg_judgements *all, kg_mlp_role role, kg_random *random,
                        kg_mlp_batch *batch);
