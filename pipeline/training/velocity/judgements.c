#include "pipeline/training/velocity/judgements.h"

#include <string.h>

// The errors at which each chance is taught as a half, in pixels of the level.
static const float NEAR = 1.5f, NOT_FAR = 4, RIGHT = 0.8f, SEEN = 0.5f, EVEN = 0.02f;
static const float FRINGE = 1;   // Pixels from a patch's centre at half size, and twice that above.
static const float EXACT = 0.4f; // In the posterior's standard deviations.
// About this many cells of each pass give examples, so that coarse levels are not outnumbered.
static const float CELLS_A_PASS[KG_MLPS] = {80, 35, 80};

static const float FINE_EMPHASIS = 3; // The two finest levels have fewer passes.

enum { MOST_UNSETTLED = 1024 };

typedef struct {
    kg_judgements *all;
    const kg_pair_view *view;
    kg_random *random;
    bool keeping; // The latest cell's ratings.
    // The judge's first chance is of the vector as smoothing will leave it.
    struct {
        kg_judgement *example;
        int at;
        float u, v;
    } unsettled[MOST_UNSETTLED];
    int waiting;
} collector;

// A cell's true motion, in pixels of its level.
typedef struct {
    float u, v;
    int layer;
    float to_x, to_y; // At full size.
} truth;

static truth truth_at(const kg_pair_view *view, const kg_grid *grid, float column, float row) {
    float scale = (float)(1 << grid->level), side = scale * (float)grid->spacing, u = 0, v = 0;
    float x = (column + 0.5f) * side - 0.5f, y = (row + 0.5f) * side - 0.5f;
    int layer = kg_pair_view_motion(view, x, y, &u, &v);
    return (truth){u / scale, v / scale, layer, x + u, y + v};
}

// The motion of anything in front that covers part of the patch counts as right too. A finer level
// can trim a thing that has spread, but cannot find one that has been erased.
static truth nearest_truth(const kg_pair_view *view, const kg_grid *grid, const kg_rating *rating) {
    int row = rating->at / grid->stride, column = rating->at % grid->stride;
    truth centre = truth_at(view, grid, (float)column, (float)row), nearest = centre;
    float least = hypotf(rating->u - centre.u, rating->v - centre.v),
          apart = FRINGE * (float)kg_min(grid->level, 2) / (float)grid->spacing;
    for (int i = 0; i < 4 && grid->level && least > SEEN; i++) {
        truth other = truth_at(view, grid, (float)column + (i % 2 ? apart : -apart),
                               (float)row + (i / 2 ? apart : -apart));
        float error = hypotf(rating->u - other.u, rating->v - other.v);
        if (other.layer > centre.layer && error < least) {
            nearest = other;
            least = error;
        }
    }
    return nearest;
}

static float chance_of(float error, float half) {
    return 1 / (1 + error * error / (half * half));
}

// Layers that move alike count as one surface. Gives NaN for cells that do not lie on one.
static float curvature_at(const kg_pair_view *view, const kg_grid *grid, int column, int row) {
    truth own = truth_at(view, grid, column, row);
    float squares = 0;
    for (int down = 0; down < 2; down++) {
        truth before = truth_at(view, grid, column - !down, row - down),
              after = truth_at(view, grid, column + !down, row + down);
        float curve = hypotf((before.u + after.u) / 2 - own.u, (before.v + after.v) / 2 - own.v);
        if ((before.layer != own.layer || after.layer != own.layer) && curve > SEEN / 4)
            return NAN;
        squares += curve * curve / 2;
    }
    return sqrtf(squares);
}

static void teach_judge(collector *self, const kg_grid *grid, const kg_rating *rating, truth own,
                        kg_judgement *example) {
    int at = rating->at;
    float du = rating->u - own.u, dv = rating->v - own.v, *targets = example->targets;
    float surprise = grid->precision_uu[at] * du * du + 2 * grid->precision_uv[at] * du * dv +
                     grid->precision_vv[at] * dv * dv;
    float curvature = curvature_at(self->view, grid, at % grid->stride, at / grid->stride);
    bool shown = kg_pair_view_shows(self->view, own.layer, own.to_x, own.to_y);
    targets[KG_ODDS_SEEN] = shown ? chance_of(hypotf(du, dv), SEEN) : 0;
    targets[KG_ODDS_EXACT] = chance_of(sqrtf(fabsf(surprise)), EXACT);
    targets[KG_ODDS_JOINED] = !isnan(curvature);
    targets[KG_ODDS_EVEN] = chance_of(curvature, EVEN);
    int n = self->waiting++;
    self->unsettled[n].example = example;
    self->unsettled[n].at = at;
    self->unsettled[n].u = own.u;
    self->unsettled[n].v = own.v;
}

static void rated(void *context, const kg_grid *grid, const kg_rating *rating) {
    collector *self = context;
    if (!rating->offer)
        self->keeping = kg_random_chance(self->random, CELLS_A_PASS[rating->role] *
                                                           (grid->level < 2 ? FINE_EMPHASIS : 1) /
                                                           (float)(grid->columns * grid->rows)) &&
                        self->waiting < MOST_UNSETTLED;
    if (!self->keeping)
        return;
    kg_judgements *kept = &self->all[rating->role];
    kg_judgement *example = &kept->examples[kept->count++ % kept->capacity];
    for (int i = 0; i < kg_mlp_inputs(rating->role); i++)
        example->features[i] = rating->features[i * rating->stride];
    int row = rating->at / grid->stride;
    truth own = rating->role == KG_FILLER
                    ? truth_at(self->view, grid, rating->at % grid->stride, row)
                    : nearest_truth(self->view, grid, rating);
    if (rating->role == KG_CHOOSER) {
        float error = hypotf(rating->u - own.u, rating->v - own.v);
        example->targets[KG_ODDS_NEAR] = chance_of(error, NEAR);
        example->targets[KG_ODDS_NOT_FAR] = 1 / (1 + error / NOT_FAR);
    } else if (rating->role == KG_FILLER) {
        example->targets[0] = rating->u - own.u;
        example->targets[1] = rating->v - own.v;
    } else {
        teach_judge(self, grid, rating, own, example);
    }
}

static void settled(void *context, const kg_grid *grid) {
    collector *self = context;
    for (int n = 0; n < self->waiting; n++) {
        int at = self->unsettled[n].at;
        float error = hypotf(grid->flow.u[at] - self->unsettled[n].u,
                             grid->flow.v[at] - self->unsettled[n].v);
        self->unsettled[n].example->targets[KG_ODDS_RIGHT] = chance_of(error, RIGHT);
    }
    self->waiting = 0;
}

void kg_judgements_collect(kg_judgements all[KG_MLPS], kg_velocity *velocity,
                           const kg_pair_view *view, const kg_pyramid pyramids[2],
                           const kg_field *start, kg_random *random) {
    collector self = {.all = all, .view = view, .random = random};
    kg_rating_hooks hooks = {&self, rated, settled};
    kg_velocity_set_hooks(velocity, &hooks);
    kg_velocity_estimate_from(velocity, &pyramids[0], &pyramids[1], start);
    kg_velocity_set_hooks(velocity, NULL);
}

void kg_judgements_draw(const kg_judgements *all, kg_mlp_role role, kg_random *random,
                        kg_mlp_batch *batch) {
    int count = all->count < all->capacity ? (int)all->count : all->capacity;
    int run = role == KG_FILLER ? KG_FILL_OFFERS : 1, inputs = kg_mlp_inputs(role);
    const kg_judgement *drawn[KG_MLP_BATCH];
    for (int n = 0; n < KG_MLP_BATCH; n++) {
        drawn[n] =
            n % run ? drawn[n - 1] + 1 : &all->examples[run * kg_random_below(random, count / run)];
        __builtin_prefetch(drawn[n]);
        __builtin_prefetch(drawn[n]->features + KG_MOST_FEATURES / 2);
        __builtin_prefetch(drawn[n]->targets);
    }
    for (int n = 0; n < KG_MLP_BATCH; n++) {
        memcpy(batch->features + n * inputs, drawn[n]->features, inputs * sizeof(float));
        memcpy(batch->targets[n], drawn[n]->targets, sizeof drawn[n]->targets);
    }
}
