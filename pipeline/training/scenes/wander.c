#include "pipeline/training/scenes/wander.h"

#include "common/numbers.h"

static void ring(kg_wander *wander, kg_random *random) {
    for (int i = 0; wander->knock > 0 && i < KG_WANDER_AXES; i++) {
        float *places = wander->rung[i];
        float next = wander->spring[0] * places[0] + wander->spring[1] * places[1] +
                     wander->knock * kg_random_normal(random);
        places[1] = places[0];
        places[0] = next;
    }
}

static void start_ringing(kg_wander *wander, kg_random *random) {
    enum { SETTLING_STEPS = 20 };
    float kept = kg_random_between(random, 0.6f, 0.95f);
    wander->spring[0] = 2 * kept * cosf(kg_random_between(random, 0.3f, 2.8f));
    wander->spring[1] = -kept * kept;
    wander->knock = kg_random_scale(random, 0.2f, 1) * fminf(wander->force, 2);
    for (int step = 0; step < SETTLING_STEPS; step++)
        ring(wander, random);
}

kg_wander kg_wander_start(kg_random *random, float force, float radius) {
    static const float PERSISTENCES[] = {0.3f, 0.6f, 0.8f, 0.9f, 0.97f, 1};
    kg_wander wander = {.radius = radius,
                        .force = force,
                        .persistence =
                            PERSISTENCES[kg_random_below(random, KG_COUNT(PERSISTENCES))],
                        .frequency = kg_random_scale(random, 0.3f, 2)};
    wander.drag = (1 - wander.persistence) * kg_random_between(random, 0, 0.5f);
    if (kg_random_chance(random, 0.25f))
        wander.sway = force / (wander.frequency * wander.frequency);
    if (kg_random_chance(random, 0.2f))
        wander.jitter = kg_random_scale(random, 0.1f, 1) * fminf(2 * force, 1.5f);
    if (kg_random_chance(random, 0.35f))
        start_ringing(&wander, random);
    for (int i = 0; i < KG_WANDER_AXES; i++) {
        wander.weights[i] = kg_random_scale(random, 0.3f, 1) * (i < 2 ? 1 : 0.2f);
        wander.phases[i] = kg_random_between(random, 0, 2 * (float)M_PI);
        wander.acceleration[i] = force * kg_random_normal(random);
        // Starting against the force keeps a steady one from running away.
        wander.velocity[i] = -wander.acceleration[i] * kg_random_between(random, 2, 10) *
                             powf(wander.persistence, 8);
    }
    return wander;
}

void kg_wander_step(kg_wander *wander, kg_random *random) {
    float fresh = wander->force * sqrtf(1 - wander->persistence * wander->persistence);
    ring(wander, random);
    for (int i = 0; i < KG_WANDER_AXES; i++) {
        wander->acceleration[i] =
            wander->persistence * wander->acceleration[i] + fresh * kg_random_normal(random);
        wander->velocity[i] += wander->acceleration[i] - wander->drag * wander->velocity[i];
        wander->position[i] += wander->velocity[i];
        wander->phases[i] += wander->frequency;
        wander->shown[i] =
            wander->weights[i] * (wander->position[i] + wander->sway * sinf(wander->phases[i]) +
                                  wander->rung[i][0] + wander->jitter * kg_random_normal(random));
    }
}

kg_pose kg_wander_apply(const kg_wander *wander, kg_pose pose, float x, float y) {
    float turn = wander->shown[2] / wander->radius;
    float zoom = expf(kg_clampf(wander->shown[3] / wander->radius, -0.5f, 0.5f));
    float dx = pose.x + wander->shown[0] - x, dy = pose.y + wander->shown[1] - y;
    pose.x = x + zoom * (dx * cosf(turn) - dy * sinf(turn));
    pose.y = y + zoom * (dx * sinf(turn) + dy * cosf(turn));
    pose.angle += turn;
    pose.zoom *= zoom;
    return pose;
}
