// Scenes for two frames only, which can hold what a long sequence cannot.
#pragma once

#include "pipeline/training/scenes/scene.h"

typedef enum {
    KG_SCENE_MOVING,    // A moving camera, and jointed figures that turn and zoom.
    KG_SCENE_FIXED,     // A camera at rest or panning slowly, and small things that cross its view.
    KG_SCENE_DIM,       // Smooth and slow, under heavy noise, as in a microscope.
    KG_SCENE_PARTICLES, // Specks in a swirling fluid, some of which leave the light.
} kg_scene_kind;

typedef struct {
    kg_plane frames[2]; // The later one, and then the earlier.
    // For kg_scene_motion alone, which leads from each of those frames to the other.
    kg_scene motions[2];
} kg_filmed_scene;

// Each kind as often as training needs it.
kg_scene_kind kg_scene_kind_draw(kg_random *random);
// A recipe for whole frames, whose motion is anything up to a third of their width.
kg_scene_recipe kg_hard_recipe(int width, int height, const kg_plane *photos, int photo_count,
                               kg_random *random);
// The same with small motion and a clean picture, where the error is at edges and below a pixel.
kg_scene_recipe kg_gentle_recipe(int width, int height, const kg_plane *photos, int photo_count,
                                 kg_random *random);
// The frames are in `arena`. Gives false if memory runs out.
bool kg_scene_film(kg_filmed_scene *filmed, kg_scene_kind kind, const kg_scene_recipe *recipe,
                   kg_random *random, kg_arena *arena);
