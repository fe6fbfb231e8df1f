// A Kalman filter for each object joins two measurements. Its foot, the middle of its box's lower
// edge, is on the ground, so gives the true speed, but only over many frames. Its vectors give the
// speed at once, but are those of its body, whose depth is not quite the foot's. So they are off by
// a gain, which is estimated too.
#include "pipeline/analysis/ground/footing.h"

enum { X, Y, U, V, GAIN, STATES };

// Standard deviations. Those of changes are over one second.
static const double AGILITY = 0.8;     // Of the velocity, in the object's own sizes a second.
static const double FIRST_SPEED = 100; // Likewise.
static const double FIRST_GAIN = 0.15, GAIN_CHANGE = 0.2;
// As it leaves the frame, the part in view is another each time.
static const double CLIPPED_GAIN_CHANGE = 3;
static const double FOOT_PIXELS = 1, FOOT_SHARES[] = {0.06, 0.005}; // Of the box's sides.
static const double STEP_PIXELS = 0.05, STEP_SHARE = 0.1;
// In deviations. A foot beyond this has jumped, as when two objects touch, and tells no speed.
static const double JUMP = 3;
static const double OUTLIER = 2; // Vectors beyond this count for less.

static const double LEAST_GAIN = 0.5, MOST_GAIN = 2;
static const double LONGEST_UNSEEN = 0.5, LONGEST_FOOTLESS = 2; // Seconds.
static const double FINE_SIDE = 640;    // In larger frames, outlines are coarser in proportion.
static const float EDGE_SHARE = 0.006f; // Of the frame's longer side.

typedef struct {
    int id; // 0 while there is no estimate.
    double state[STATES], covariance[STATES][STATES];
    double size;     // The object's, on the ground.
    double footless; // Seconds since the foot was in view.
    bool was_whole;  // When the foot was last measured.
} filter;

struct kg_footings {
    const kg_ground *ground;
    kg_box inside; // What reaches beyond this may be clipped by the frame's edge.
    double foot_pixels;
    filter filters[KG_MOST_OBJECTS];
};

// What a frame shows of an object.
typedef struct {
    kg_xy foot, centre, size; // Pixels.
    kg_xy place;              // Of the foot. NaN if that is not in view.
    bool is_whole;
} view;

kg_footings *kg_footings_alloc(kg_arena *arena, const kg_ground *ground, int width, int height) {
    kg_footings *footings = kg_arena_alloc(arena, 1, sizeof *footings);
    if (!footings)
        return NULL;
    float side = (float)kg_max(width, height);
    footings->ground = ground;
    footings->inside = kg_box_grown((kg_box){0, 0, (float)width, (float)height},
                                    -kg_larger(EDGE_SHARE * side, 1.5f));
    footings->foot_pixels = FOOT_PIXELS * fmax(side / FINE_SIDE, 1);
    return footings;
}

static view view_of(const kg_footings *footings, const kg_object *object) {
    kg_box box = kg_box_moved(object->box, (kg_point){0.5f, 0.5f}), inside = footings->inside;
    kg_point centre = kg_box_centre(box), size = kg_box_size(box);
    view seen = {{centre.x, box.bottom}, {centre.x, centre.y}, {size.x, size.y}, {NAN, NAN}, false};
    if (box.bottom < inside.bottom)
        seen.place = kg_ground_place(footings->ground, seen.foot);
    seen.is_whole = !isnan(seen.place.x) && box.left > inside.left && box.right < inside.right;
    return seen;
}

static double squared(double value) {
    return value * value;
}

static double dot(const double *a, const double *b) {
    double sum = 0;
    for (int i = 0; i < STATES; i++)
        sum += a[i] * b[i];
    return sum;
}

// Of the state times `terms`.
static double variance_of(const filter *self, const double *terms) {
    double sum = 0;
    for (int i = 0; i < STATES; i++)
        sum += terms[i] * dot(self->covariance[i], terms);
    return sum;
}

// With one measurement, which is `excess` more than the state times `terms`.
static void correct(filter *self, const double *terms, double excess, double variance) {
    double shared[STATES], total = variance_of(self, terms) + variance;
    for (int i = 0; i < STATES; i++)
        shared[i] = dot(self->covariance[i], terms);
    for (int i = 0; i < STATES; i++) {
        self->state[i] += shared[i] * excess / total;
        for (int k = 0; k < STATES; k++)
            self->covariance[i][k] -= shared[i] * shared[k] / total;
    }
}

static void predict(filter *self, double seconds, bool is_whole) {
    double(*covariance)[STATES] = self->covariance;
    for (int axis = 0; axis < 2; axis++) {
        covariance[U + axis][U + axis] += squared(AGILITY * self->size) * seconds;
        self->state[axis] += self->state[U + axis] * seconds;
        for (int k = 0; k < STATES; k++)
            covariance[axis][k] += covariance[U + axis][k] * seconds;
        for (int k = 0; k < STATES; k++)
            covariance[k][axis] += covariance[k][U + axis] * seconds;
    }
    bool is_leaving = self->was_whole && !is_whole;
    covariance[GAIN][GAIN] += squared(is_leaving ? CLIPPED_GAIN_CHANGE : GAIN_CHANGE) * seconds;
    self->footless += seconds;
}

static void forget_place(filter *self, kg_xy place) {
    self->state[X] = place.x;
    self->state[Y] = place.y;
    for (int axis = 0; axis < 2; axis++)
        for (int k = 0; k < STATES; k++)
            self->covariance[axis][k] = self->covariance[k][axis] =
                k == axis ? squared(FIRST_SPEED * self->size) : 0;
}

static double excess_of(const filter *self, const double *terms, kg_xy place) {
    return terms[X] * (place.x - self->state[X]) + terms[Y] * (place.y - self->state[Y]);
}

static void measure_foot(const kg_footings *footings, filter *self, const view *seen) {
    double rows[2][2], terms[2][STATES] = {0}, variances[2], sides[] = {seen->size.x, seen->size.y};
    kg_ground_jacobian(footings->ground, seen->place, seen->foot, rows);
    bool has_jumped = !self->was_whole || !seen->is_whole;
    for (int i = 0; i < 2; i++) {
        terms[i][X] = rows[i][0];
        terms[i][Y] = rows[i][1];
        variances[i] = squared(footings->foot_pixels + FOOT_SHARES[i] * sides[i]);
        has_jumped |= squared(excess_of(self, terms[i], seen->place)) >
                      squared(JUMP) * (variance_of(self, terms[i]) + variances[i]);
    }
    if (has_jumped)
        forget_place(self, seen->place);
    for (int i = 0; i < 2; i++)
        correct(self, terms[i], excess_of(self, terms[i], seen->place), variances[i]);
    self->was_whole = seen->is_whole;
    self->footless = 0;
}

static void measure_vectors(const kg_footings *footings, filter *self, const view *seen,
                            kg_point velocity, double interval) {
    double *state = self->state, rows[2][2], measured[] = {velocity.x, velocity.y};
    double variance = squared(STEP_PIXELS / interval + STEP_SHARE * kg_point_length(velocity));
    kg_ground_jacobian(footings->ground, (kg_xy){state[X], state[Y]}, seen->centre, rows);
    for (int i = 0; i < 2; i++) {
        double at_foot = rows[i][0] * state[U] + rows[i][1] * state[V];
        double terms[STATES] = {[U] = rows[i][0] * state[GAIN], rows[i][1] * state[GAIN], at_foot};
        double excess = measured[i] - state[GAIN] * at_foot;
        double oddness = squared(excess / OUTLIER) / (variance_of(self, terms) + variance);
        correct(self, terms, excess, variance * fmax(oddness, 1));
        state[GAIN] = fmin(fmax(state[GAIN], LEAST_GAIN), MOST_GAIN);
    }
}

static void follow(const kg_footings *footings, filter *self, const kg_object *object,
                   double interval) {
    view seen = view_of(footings, object);
    bool has_foot = object->unseen == 0 && !isnan(seen.place.x);
    if (self->id != object->id || object->unseen > fmax(LONGEST_UNSEEN, 1.5 * interval) ||
        (!has_foot && self->footless > LONGEST_FOOTLESS))
        self->id = 0;
    if (!self->id && !has_foot)
        return;
    double size = has_foot ? fmax(seen.size.x, seen.size.y) *
                                 kg_ground_pixel_width(footings->ground, seen.place, seen.foot)
                           : self->size;
    if (self->id) {
        predict(self, interval, seen.is_whole);
    } else {
        *self = (filter){.id = object->id, .state[GAIN] = 1};
        self->covariance[U][U] = self->covariance[V][V] = squared(FIRST_SPEED * size);
        self->covariance[GAIN][GAIN] = squared(FIRST_GAIN);
    }
    // As it leaves by a side, its path says more of where its foot is than its box does.
    if (has_foot && (seen.is_whole || !self->was_whole || self->footless > LONGEST_FOOTLESS)) {
        self->size = size;
        measure_foot(footings, self, &seen);
    }
    if (object->unseen == 0)
        measure_vectors(footings, self, &seen, object->velocity, interval);
}

void kg_footings_update(kg_footings *footings, kg_objects *objects, double interval) {
    for (kg_object *object = objects->objects; object < objects->objects + objects->count;
         object++) {
        filter *self = &footings->filters[object->slot];
        if (interval > 0)
            follow(footings, self, object, interval);
        const double *state = self->state;
        object->footing = self->id == object->id
                              ? (kg_footing){{state[X], state[Y]}, {state[U], state[V]}, self->size}
                              : (kg_footing){{NAN, NAN}, {NAN, NAN}, NAN};
    }
}
