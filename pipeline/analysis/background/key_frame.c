#include "pipeline/analysis/background/key_frame.h"

#include "common/rank.h"
#include "pipeline/analysis/background/key_patch.h"
#include "pipeline/analysis/background/least_squares.h"

enum { MOST_LEVELS = 9, SMALLEST_LEVEL = 3 * KG_KEY_PATCH, MOST_PASSES = 6, REWEIGHTINGS = 3 };
// The unknowns of a correction. Each is in pixels, at the frame's corner.
enum { SHIFT_X, SHIFT_Y, STRETCH, TURN, UNKNOWNS };

static const float LEAST_MATCH = 0.2f;
// A turn or a zoom of fewer standard errors is taken for noise.
static const float SIGNIFICANT = 3.5f;

// A patch's answer as two equations in the unknowns, each with a variance of 1.
typedef struct {
    float terms[2][UNKNOWNS], values[2];
    float likeness;
} vote;

typedef struct {
    int count;
    float scale; // The frame's pixels in one of this level.
    kg_key_patch *patches;
    float best_match; // Since they were taken.
} level;

struct kg_key_frame {
    kg_lens lens;
    kg_key_frame_settings settings;
    float radius; // To the frame's corner.
    level levels[MOST_LEVELS];
    int vote_count;
    vote *votes;
    float *misfits;
};

typedef struct {
    kg_similarity move;
    float in_view, match;
    float error; // The standard error of the shift, in the frame's pixels.
} estimate;

kg_key_frame *kg_key_frame_alloc(kg_arena *arena, const kg_lens *lens,
                                 kg_key_frame_settings settings) {
    kg_key_frame *key = kg_arena_alloc(arena, 1, sizeof *key);
    if (!key)
        return NULL;
    int width = (int)(2 * lens->centre.x + 1), height = (int)(2 * lens->centre.y + 1);
    settings.levels = kg_min(settings.levels, MOST_LEVELS);
    while (settings.levels > 1 && kg_min(width, height) >> (settings.levels - 1) < SMALLEST_LEVEL)
        settings.levels--;
    *key = (kg_key_frame){*lens, settings, kg_length(lens->centre.x * lens->aspect, lens->centre.y),
                          .votes = kg_arena_alloc(arena, settings.patches, sizeof(vote)),
                          .misfits = kg_arena_floats(arena, settings.patches)};
    for (int i = 0; i < settings.levels; i++) {
        int room = kg_min(((width >> i) + 1) * ((height >> i) + 1) / KG_KEY_PATCH_AREA + 1,
                          settings.patches);
        key->levels[i] = (level){0, (float)(1 << i),
                                 .patches = kg_arena_alloc(arena, room, sizeof(kg_key_patch))};
    }
    return key;
}

static kg_point rescaled(kg_point at, float factor) {
    return (kg_point){(at.x + 0.5f) * factor - 0.5f, (at.y + 0.5f) * factor - 0.5f};
}

// Moves `centre` to the boldest cell within `reach` that goes with the background, if there is one.
static bool find_scenery(const kg_key_frame *key, const kg_camera_step *step, kg_point *centre,
                         float reach) {
    const kg_field *field = step->field;
    kg_point middle = kg_point_plus(*centre, kg_drift_at(step->drift, &key->lens, *centre));
    float tolerance = 0.4f * kg_coarseness(&key->lens), best = 0;
    int right = kg_cell_at(middle.x + reach, field->columns),
        bottom = kg_cell_at(middle.y + reach, field->rows);
    for (int row = kg_cell_at(middle.y - reach, field->rows); row <= bottom; row++)
        for (int column = kg_cell_at(middle.x - reach, field->columns); column <= right; column++) {
            int cell = row * field->columns + column;
            kg_point at = kg_cell_centre(column, row),
                     moved = kg_drift_at(step->drift, &key->lens, at);
            bool agrees = kg_length(field->u[cell] - moved.x, field->v[cell] - moved.y) < tolerance;
            float confidence = field->confidence[cell];
            float merit =
                (field->contrast[cell] + 1) * (agrees ? 1 + 4 * confidence : 0.7f - confidence);
            if (merit > best && !step->barred[cell]) {
                best = merit;
                *centre = kg_point_minus(at, moved);
            }
        }
    return best > 0;
}

// One from each tile of a grid. Where there is room to choose, the best is.
static void take_level(const kg_key_frame *key, level *taken, const kg_plane *plane,
                       const kg_camera_step *step) {
    const float margin = KG_KEY_PATCH_MARGIN, scale = taken->scale;
    kg_bounds picture = step->picture;
    kg_point size = {(float)(picture.right - picture.left) / scale - 2 * margin + KG_KEY_PATCH - 1,
                     (float)(picture.bottom - picture.top) / scale - 2 * margin + KG_KEY_PATCH - 1};
    float side = kg_larger(sqrtf(size.x * size.y / (float)key->settings.patches), KG_KEY_PATCH);
    int columns = (int)(size.x / side), rows = (int)(size.y / side);
    float spare = (side - KG_KEY_PATCH) / 2;
    taken->count = 0;
    taken->best_match = 0;
    for (int row = 0; row < rows; row++)
        for (int column = 0; column < columns; column++) {
            kg_point centre = {
                (float)picture.left / scale + ((float)column + 0.5f) * size.x / (float)columns,
                (float)picture.top / scale + ((float)row + 0.5f) * size.y / (float)rows};
            centre = kg_point_plus(
                centre, (kg_point){margin - KG_KEY_PATCH / 2.0f, margin - KG_KEY_PATCH / 2.0f});
            kg_point best = rescaled(centre, scale);
            if (taken->count < key->settings.patches &&
                find_scenery(key, step, &best, kg_larger(spare, 2) * scale))
                taken->count += kg_key_patch_take(
                    &taken->patches[taken->count], plane,
                    spare * scale > KG_CELL / 2.0f ? rescaled(best, 1 / scale) : centre);
        }
}

void kg_key_frame_take(kg_key_frame *key, const kg_camera_step *step) {
    for (int i = 0; i < key->settings.levels; i++)
        take_level(key, &key->levels[i], &step->before[i], step);
}

// Cholesky's factor of the precision makes the two equations independent.
static vote vote_of(const kg_key_frame *key, const kg_key_patch *patch, const kg_patch_match *match,
                    kg_point at, float scale) {
    float aspect = key->lens.aspect, x = (at.x - key->lens.centre.x) * aspect / key->radius,
          y = (at.y - key->lens.centre.y) / key->radius;
    const float across[] = {1 / aspect, 0, x / aspect, -y / aspect}, down[] = {0, 1, y, x};
    float root = sqrtf(match->precision / patch->xx), a = root * patch->xx, b = root * patch->xy;
    float c = root * sqrtf(patch->xx * patch->yy - patch->xy * patch->xy);
    vote cast = {.values = {a * match->off.x + b * match->off.y, c * match->off.y},
                 .likeness = match->likeness};
    for (int k = 0; k < UNKNOWNS; k++) {
        cast.terms[0][k] = (a * across[k] + b * down[k]) / scale;
        cast.terms[1][k] = c * down[k] / scale;
    }
    return cast;
}

// Looks for each patch where the move puts it, and gathers the votes.
static estimate poll(kg_key_frame *key, const level *from, const kg_plane *plane,
                     kg_similarity move) {
    kg_pixel_map map = kg_similarity_map(move, &key->lens);
    float all = 1e-6f, in_view = 1e-9f, matched = 0;
    key->vote_count = 0;
    for (const kg_key_patch *patch = from->patches; patch < from->patches + from->count; patch++) {
        kg_point at = kg_pixel_map_at(&map, rescaled(patch->centre, from->scale));
        kg_patch_match match;
        float detail = sqrtf(patch->xx + patch->yy);
        all += detail;
        if (!kg_key_patch_find(patch, plane, rescaled(at, 1 / from->scale), &match))
            continue;
        in_view += detail;
        matched += detail * match.likeness * kg_agreement(match.off.x, match.off.y, 3);
        if (match.likeness > 0)
            key->votes[key->vote_count++] = vote_of(key, patch, &match, at, from->scale);
    }
    return (estimate){move, in_view / all, matched / in_view, INFINITY};
}

static float misfit_of(const vote *cast, const float *correction) {
    float off[] = {cast->values[0], cast->values[1]};
    for (int k = 0; k < UNKNOWNS; k++) {
        off[0] -= cast->terms[0][k] * correction[k];
        off[1] -= cast->terms[1][k] * correction[k];
    }
    return off[0] * off[0] + off[1] * off[1];
}

// Of the patches that show something. It is 1 if they stray by their noise alone, and never less.
static float usual_misfit(const kg_key_frame *key, const float *correction) {
    const float share = 0.4f; // Below a half, since much may move.
    float best = 0;
    int count = 0;
    for (int i = 0; i < key->vote_count; i++)
        best = kg_larger(best, key->votes[i].likeness);
    for (int i = 0; i < key->vote_count; i++)
        if (key->votes[i].likeness >= best / 2)
            key->misfits[count++] = misfit_of(&key->votes[i], correction);
    return kg_larger(kg_select_rank(key->misfits, count, (int)(share * (float)count)), 1);
}

// Geman and McClure's weights, under which a patch that strays far has no say.
static kg_equations count_votes(const kg_key_frame *key, const float *correction) {
    const float faint_prior = 0.01f, widest_misfit = 8;
    float usual = usual_misfit(key, correction);
    kg_equations equations = {UNKNOWNS, {{0}}};
    for (int k = 0; k < UNKNOWNS; k++)
        equations.rows[k][k] = faint_prior;
    for (const vote *cast = key->votes; cast < key->votes + key->vote_count; cast++) {
        float stray = 1 + misfit_of(cast, correction) / (widest_misfit * usual);
        for (int i = 0; i < 2; i++)
            kg_equations_add(&equations, cast->terms[i], cast->values[i],
                             1 / (stray * stray * usual));
    }
    return equations;
}

static void solve(kg_equations equations, float *values) {
    for (int k = 0; k < UNKNOWNS; k++)
        values[k] = 0;
    kg_equations_solve(&equations, values);
}

static float standard_error(kg_equations equations, int unknown) {
    float column[UNKNOWNS];
    for (int k = 0; k < UNKNOWNS; k++)
        equations.rows[k][UNKNOWNS] = k == unknown;
    solve(equations, column);
    return sqrtf(column[unknown]);
}

// Corrects the estimate by the votes, and gives how far that moved any part of the frame.
static float correct(const kg_key_frame *key, estimate *found) {
    const float certain = 1e12f;
    float correction[UNKNOWNS] = {0};
    kg_equations equations;
    for (int i = 0; i < REWEIGHTINGS; i++)
        solve(equations = count_votes(key, correction), correction);
    kg_drift so_far = kg_similarity_drift(found->move, &key->lens);
    for (int k = STRETCH; k <= TURN; k++) {
        float undoing = -(k == TURN ? so_far.turn : so_far.stretch) * key->radius;
        if ((k == STRETCH && key->settings.keeps_size) ||
            fabsf(correction[k] - undoing) < SIGNIFICANT * standard_error(equations, k)) {
            equations.rows[k][k] += certain;
            equations.rows[k][UNKNOWNS] += (double)certain * undoing;
            solve(equations, correction);
        }
    }
    kg_drift drift = {correction[SHIFT_X], correction[SHIFT_Y], correction[STRETCH] / key->radius,
                      correction[TURN] / key->radius};
    found->move =
        kg_similarity_then(found->move, kg_drift_similarity(drift, &key->lens), &key->lens);
    found->move.zoom = key->settings.keeps_size ? 1 : found->move.zoom;
    found->error =
        kg_length(standard_error(equations, SHIFT_X), standard_error(equations, SHIFT_Y));
    return kg_drift_reach(drift, &key->lens);
}

static float distance_between(kg_similarity a, kg_similarity b, const kg_lens *lens) {
    return kg_drift_reach(
        kg_similarity_drift(kg_similarity_then(kg_similarity_inverse(a, lens), b, lens), lens),
        lens);
}

// From what the coarser levels found, unless they were misled and the guess fits better.
static estimate align_level(kg_key_frame *key, const level *from, const kg_plane *plane,
                            kg_similarity start, kg_similarity guess) {
    float guessed = distance_between(start, guess, &key->lens) > from->scale / 2
                        ? poll(key, from, plane, guess).match
                        : -1;
    estimate found = poll(key, from, plane, start);
    if (guessed > found.match)
        found = poll(key, from, plane, guess);
    for (int pass = 1; key->vote_count; pass++) {
        if (correct(key, &found) < 0.03f * from->scale + found.error / 4 || pass == MOST_PASSES)
            break;
        found = poll(key, from, plane, found.move);
    }
    return found;
}

static kg_alignment alignment_of(level *from, estimate found) {
    from->best_match = kg_larger(from->best_match, found.match);
    return (kg_alignment){true, found.move, found.in_view, found.match / from->best_match};
}

// If the finest level leaves a doubt, they are all tried, and the one with the least error has the
// last word. In deep noise that is a coarse one.
kg_alignment kg_key_frame_align(kg_key_frame *key, const kg_plane *levels, kg_similarity guess) {
    const float small_error = 0.03f, usual_match = 0.7f;
    estimate finest = align_level(key, key->levels, levels, guess, guess),
             best = {guess, .error = INFINITY};
    if (finest.error < small_error &&
        finest.match > kg_larger(usual_match * key->levels->best_match, 2 * LEAST_MATCH))
        return alignment_of(key->levels, finest);
    level *chosen = NULL;
    for (int i = key->settings.levels - 1; i >= 0; i--) {
        bool is_known = !i && distance_between(best.move, guess, &key->lens) < 0.5f;
        estimate found =
            is_known ? finest : align_level(key, &key->levels[i], &levels[i], best.move, guess);
        if (found.match > LEAST_MATCH && found.error < best.error) {
            best = found;
            chosen = &key->levels[i];
        }
    }
    return chosen ? alignment_of(chosen, best) : (kg_alignment){.move = guess, finest.in_view};
}

kg_similarity kg_key_frame_search(kg_key_frame *key, const kg_plane *levels, kg_similarity guess) {
    enum { STRIDE = 2 };
    int top = key->settings.levels - 1, reach = kg_min(levels[top].width, levels[top].height) / 3;
    const level *from = &key->levels[top];
    kg_similarity best = guess;
    float most = 0;
    for (int y = -reach; y <= reach; y += STRIDE)
        for (int x = -reach; x <= reach; x += STRIDE) {
            kg_similarity move = {guess.dx + (float)x * from->scale,
                                  guess.dy + (float)y * from->scale, guess.rotation, guess.zoom};
            estimate found = poll(key, from, &levels[top], move);
            if (found.match * sqrtf(found.in_view) > most) {
                most = found.match * sqrtf(found.in_view);
                best = move;
            }
        }
    return best;
}
