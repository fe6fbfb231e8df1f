#include "pipeline/draw/trails.h"

#include "common/random.h"
#include "pipeline/draw/shapes.h"

#include <string.h>

enum { MOST_TRAILS = 360, MOST_RIDING = 150, MOST_PLACES = 32 };

// The exposure lasts this long, but at least so many frames.
static const float EXPOSURE_SECONDS = 1, LEAST_FRAMES = 10;
// A speck falls off where the motion is weaker than this, and starts where it is stronger than
// that.
static const float LEAST_STRENGTH = 0.15f, SURE_STRENGTH = 0.8f;

typedef struct {
    kg_point at;
    float age; // In exposures.
    kg_ink ink;
} place;

typedef struct {
    int count;                 // 0 if the trail is unused.
    place places[MOST_PLACES]; // The newest first.
    bool is_riding;            // Otherwise it only fades.
    kg_point velocity;         // In the picture, in pixels a frame.
    float ridden, ride;        // In exposures: so far, and at most.
} trail;

struct kg_trails {
    kg_picture like;
    kg_pen pen;
    kg_random random;
    int spacing, columns, rows; // A speck starts only in a square that has none.
    bool *taken;
    trail all[MOST_TRAILS];
};

kg_trails *kg_trails_alloc(kg_arena *arena, const kg_picture *like, const kg_pen *pen) {
    kg_trails *trails = kg_arena_alloc(arena, 1, sizeof *trails);
    if (!trails)
        return NULL;
    int width = like->planes[0].width, height = like->planes[0].height;
    float size = sqrtf((float)width * (float)height);
    trails->like = *like;
    trails->pen = *pen;
    trails->pen.width = pen->width > 0 ? pen->width : 1.2f + size / 600;
    trails->spacing = kg_max((int)(size / 32), 12);
    trails->columns = kg_divide_up(width, trails->spacing);
    trails->rows = kg_divide_up(height, trails->spacing);
    trails->taken = kg_arena_alloc(arena, trails->columns, trails->rows);
    return arena->failed ? NULL : trails;
}

void kg_trails_forget(kg_trails *trails) {
    for (trail *each = trails->all; each < trails->all + MOST_TRAILS; each++)
        each->count = 0;
}

typedef struct {
    kg_point plain, own; // In the picture, and as it is shown.
    float strength;
} sample;

// Between the four cells around, of which only those that move have a say.
static sample motion_at(const kg_movement *movement, kg_point at) {
    const kg_field *plain = movement->now.plain, *movers = movement->now.movers;
    kg_point first = kg_cell_centre(0, 0);
    float x = kg_clampf((at.x - first.x) / KG_CELL, 0, (float)movement->columns - 1);
    float y = kg_clampf((at.y - first.y) / KG_CELL, 0, (float)movement->rows - 1);
    sample sum = {0};
    for (int row = (int)y; row < kg_min((int)y + 2, movement->rows); row++)
        for (int column = (int)x; column < kg_min((int)x + 2, movement->columns); column++) {
            int i = row * movement->columns + column;
            float say = movement->strength[i] * (1 - fabsf(x - (float)column)) *
                        (1 - fabsf(y - (float)row));
            sum.plain = kg_point_plus(sum.plain, (kg_point){say * plain->u[i], say * plain->v[i]});
            sum.own = kg_point_plus(sum.own, (kg_point){say * movers->u[i], say * movers->v[i]});
            sum.strength += say;
        }
    float share = 1 / (sum.strength + 1e-9f);
    return (sample){kg_point_scaled(sum.plain, share), kg_point_scaled(sum.own, share),
                    sum.strength};
}

static bool is_inside(const kg_trails *trails, kg_point at) {
    const kg_plane *luma = trails->like.planes;
    return at.x >= 0 && at.y >= 0 && at.x < (float)luma->width && at.y < (float)luma->height;
}

static bool *square_of(const kg_trails *trails, kg_point at) {
    return &trails->taken[(int)at.y / trails->spacing * trails->columns +
                          (int)at.x / trails->spacing];
}

static place place_for(const kg_trails *trails, kg_point at, sample motion) {
    return (place){
        at, 0, kg_ink_for(&trails->like, kg_pen_colour(&trails->pen, motion.own.x, motion.own.y))};
}

// Vectors say where content came from, so this looks for the place whose vector leads back to the
// speck. There is none if its content has been covered.
static bool ride_on(const kg_trails *trails, const kg_movement *movement, trail *rider,
                    place *next) {
    kg_point from = rider->places[0].at;
    sample guess = motion_at(movement, kg_point_plus(from, rider->velocity));
    sample found = motion_at(movement, kg_point_plus(from, guess.plain));
    *next = place_for(trails, kg_point_plus(from, found.plain), found);
    rider->velocity = found.plain;
    return kg_smaller(guess.strength, found.strength) > LEAST_STRENGTH &&
           kg_point_length(kg_point_minus(found.plain, guess.plain)) <
               0.5f + 0.25f * kg_point_length(found.own) &&
           is_inside(trails, next->at) && rider->ridden < rider->ride;
}

// What it has drawn stays on the background, and so moves with the camera.
static void follow_trail(const kg_trails *trails, const kg_movement *movement, trail *each,
                         float step) {
    place next, *places = each->places;
    each->is_riding = each->is_riding && ride_on(trails, movement, each, &next);
    each->ridden += step;
    for (place *old = places; old < places + each->count; old++) {
        old->at =
            kg_point_plus(old->at, kg_drift_at(movement->now.drift, &movement->lens, old->at));
        old->age += step;
    }
    while (each->count && places[each->count - 1].age >= 1)
        each->count--;
    if (!each->is_riding)
        return;
    // At a high frame rate the newest place moves on, until it is worth keeping.
    if (each->count < 2 || places[1].age - places[0].age > 1.0f / (MOST_PLACES - 1)) {
        each->count = kg_min(each->count + 1, MOST_PLACES);
        memmove(places + 1, places, (each->count - 1) * sizeof *places);
    }
    places[0] = next;
    *square_of(trails, next.at) = true;
}

// Tries places at random, so that the specks spread evenly if there are too few for all that moves.
static void start_trails(kg_trails *trails, const kg_movement *movement, int riding, float step) {
    const float tries_a_square = 30; // In an exposure.
    const kg_plane *luma = trails->like.planes;
    trail *unused = trails->all, *end = unused + MOST_TRAILS;
    for (int tries = (int)((float)(trails->columns * trails->rows) * tries_a_square * step);
         tries >= 0 && riding < MOST_RIDING; tries--) {
        kg_point at = {(float)kg_random_below(&trails->random, luma->width),
                       (float)kg_random_below(&trails->random, luma->height)};
        int cell = (int)at.y / KG_CELL * movement->columns + (int)at.x / KG_CELL;
        if (movement->strength[cell] < SURE_STRENGTH ||
            movement->now.movers->confidence[cell] == 0 || *square_of(trails, at))
            continue;
        while (unused < end && unused->count)
            unused++;
        if (unused == end)
            return;
        sample motion = motion_at(movement, at);
        *unused = (trail){1,
                          {place_for(trails, at, motion)},
                          true,
                          motion.plain,
                          .ride = kg_random_between(&trails->random, 1.5f, 4)};
        *square_of(trails, at) = true;
        riding++;
    }
}

void kg_trails_follow(kg_trails *trails, const kg_movement *movement) {
    float step = kg_smaller((float)movement->now.interval / EXPOSURE_SECONDS, 1 / LEAST_FRAMES);
    int riding = 0;
    memset(trails->taken, 0, (size_t)trails->columns * trails->rows);
    for (trail *each = trails->all; each < trails->all + MOST_TRAILS; each++)
        if (each->count) {
            follow_trail(trails, movement, each, step);
            riding += each->is_riding;
        }
    start_trails(trails, movement, riding, step);
}

// A streak thins and fades with age. One that never got far is faint, since it may be a mistake.
static void draw_trail(const kg_picture *picture, const kg_pen *pen, const trail *drawn) {
    const place *places = drawn->places;
    float opacity = pen->opacity * kg_clampf((float)(drawn->count - 1) / 5, 0, 1);
    for (int i = drawn->count - 1; i > 0; i--) {
        float fresh = 1 - places[i].age;
        kg_ink ink = places[i - 1].ink;
        ink.alpha = (uint8_t)(255 * opacity * fresh);
        kg_draw_streak(picture, places[i].at, places[i - 1].at, pen->width * (0.5f + 0.5f * fresh),
                       ink);
    }
}

void kg_draw_trails(const kg_picture *picture, const kg_trails *trails) {
    for (const trail *each = trails->all; each < trails->all + MOST_TRAILS; each++)
        draw_trail(picture, &trails->pen, each);
}
