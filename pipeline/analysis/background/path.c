#include "pipeline/analysis/background/path.h"

// A jolt, a flash or a passing lorry may hide a key frame for so many steps.
enum { PATIENCE = 12 };

// To keep a key frame: the share that is in view, and its match.
static const float LEAST_IN_VIEW = 0.6f, LEAST_MATCH = 0.5f;
// Patches are only shifted, so they do not match beyond this many degrees, or this much zoom.
static const double MOST_ROTATION = 3, MOST_ZOOM = 0.04;

struct kg_camera_path {
    kg_lens lens;
    kg_key_frame *key;
    bool searches;

    kg_similarity to_key, from_key;
    bool has_key, was_found;
    float in_view, match;
    int misses; // Steps in a row that matched the key frame poorly.
};

kg_camera_path *kg_camera_path_alloc(kg_arena *arena, const kg_lens *lens,
                                     kg_key_frame_settings settings, bool searches) {
    kg_camera_path *path = kg_arena_alloc(arena, 1, sizeof *path);
    if (path)
        *path = (kg_camera_path){*lens, kg_key_frame_alloc(arena, lens, settings), searches,
                                 KG_NO_MOVE, .from_key = KG_NO_MOVE};
    return path;
}

void kg_camera_path_restart(kg_camera_path *path) {
    path->to_key = path->from_key = KG_NO_MOVE;
    path->has_key = false;
}

kg_similarity kg_camera_path_total(const kg_camera_path *path) {
    return kg_similarity_then(path->to_key, path->from_key, &path->lens);
}

static bool needs_key_frame(const kg_camera_path *path) {
    kg_similarity move = path->from_key;
    return !path->has_key || !path->was_found || path->misses > PATIENCE ||
           path->in_view < LEAST_IN_VIEW || fabs(move.rotation) > MOST_ROTATION ||
           fabs(move.zoom - 1) > MOST_ZOOM;
}

static void take_key_frame(kg_camera_path *path, const kg_camera_step *step) {
    kg_key_frame_take(path->key, step);
    *path = (kg_camera_path){path->lens, path->key,      path->searches, kg_camera_path_total(path),
                             KG_NO_MOVE, .has_key = true};
}

static void anchor(kg_camera_path *path, const kg_plane *now, kg_similarity last_place) {
    kg_alignment found = kg_key_frame_align(path->key, now, path->from_key);
    // The vectors may have failed, as after a blank frame or a jump. A match that dwindles is no
    // sign of it.
    if (path->searches && found.match < (path->match > 0 ? path->match / 2 : LEAST_MATCH)) {
        kg_alignment sought =
            kg_key_frame_align(path->key, now, kg_key_frame_search(path->key, now, last_place));
        found = sought.match > 1.2f * found.match ? sought : found;
    }
    path->in_view = found.in_view;
    path->match = found.match;
    path->from_key = found.move;
    path->was_found |= found.is_found;
    path->misses = found.match > LEAST_MATCH ? 0 : path->misses + 1;
}

void kg_camera_path_add(kg_camera_path *path, const kg_camera_step *step, bool can_anchor) {
    if (can_anchor && needs_key_frame(path))
        take_key_frame(path, step);
    kg_similarity last_place = path->from_key;
    path->from_key =
        kg_similarity_then(last_place, kg_drift_similarity(step->drift, &path->lens), &path->lens);
    if (path->has_key && path->misses <= PATIENCE)
        anchor(path, step->now, last_place);
}
