// Pairs of patches with a known shift between them, cut afresh from rendered scenes.
#pragma once

#include "models/velocity/loss.h"
#include "models/velocity/pyramid.h"
#include "pipeline/training/scenes/scene.h"

// Two frames of a scene, and the true motion from `now` back to `before`.
typedef struct {
    kg_scene scene;
    kg_pyramid now, before;
    kg_cpu cpu; // Patches are cut at this level too.
} kg_rendered_pair;

// Gives false if memory runs out.
bool kg_rendered_pair_make(kg_rendered_pair *pair, const kg_scene_recipe *recipe, kg_cpu cpu,
                           kg_random *random, kg_arena *arena);

typedef struct {
    const kg_rendered_pair *scenes;
    int count;
    float unrelated; // The share of pairs whose second patch comes from the wrong place.
} kg_pair_source;

// first and second are [count][64].
void kg_pairs_draw(const kg_pair_source *source, kg_random *random, int count, float *first,
                   float *second, kg_shift *truth);
