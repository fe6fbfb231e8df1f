// Three balls that bounce off each other and the walls of a box, after Sutskever et al. (2008).
#include "common/numbers.h"
#include "pipeline/training/papers/dataset.h"

#include <string.h>

enum { BALLS = 3, AXES = 2, MOVES_A_FRAME = 2, MOST_UNSEEN_FRAMES = 40 };
static const float BOX = 10, RADIUS = 1.2f, JOINT_SPEED = 0.5f;
// In radii. Beyond it a ball is darker than a millionth.
static const float REACH = 1.4f;

typedef struct {
    float place[AXES], velocity[AXES];
} ball;

static float squared_distance(const ball *a, const ball *b) {
    float x = a->place[0] - b->place[0], y = a->place[1] - b->place[1];
    return x * x + y * y;
}

static bool touch(const ball *a, const ball *b) {
    return squared_distance(a, b) < 4 * RADIUS * RADIUS;
}

static void scatter(ball balls[BALLS], kg_random *random) {
    float energy;
    do {
        energy = 0;
        for (int i = 0; i < BALLS; i++)
            for (int axis = 0; axis < AXES; axis++) {
                balls[i].place[axis] = kg_random_between(random, RADIUS, BOX - RADIUS);
                float speed = balls[i].velocity[axis] = kg_random_normal(random);
                energy += speed * speed;
            }
    } while (touch(&balls[0], &balls[1]) || touch(&balls[0], &balls[2]) ||
             touch(&balls[1], &balls[2]));
    for (int i = 0; i < BALLS; i++)
        for (int axis = 0; axis < AXES; axis++)
            balls[i].velocity[axis] *= JOINT_SPEED / sqrtf(energy);
}

// Equal masses exchange their velocities along the line between them.
static void collide(ball *a, ball *b) {
    float closing = 0;
    for (int axis = 0; axis < AXES; axis++)
        closing += (a->velocity[axis] - b->velocity[axis]) * (b->place[axis] - a->place[axis]);
    if (!touch(a, b) || closing <= 0)
        return;
    float push = closing / squared_distance(a, b);
    for (int axis = 0; axis < AXES; axis++) {
        a->velocity[axis] -= push * (b->place[axis] - a->place[axis]);
        b->velocity[axis] += push * (b->place[axis] - a->place[axis]);
    }
}

static void move(ball balls[BALLS]) {
    for (int i = 0; i < BALLS; i++)
        for (int axis = 0; axis < AXES; axis++) {
            float *velocity = &balls[i].velocity[axis];
            float place = balls[i].place[axis] += *velocity / MOVES_A_FRAME;
            if (place < RADIUS || place > BOX - RADIUS)
                *velocity = copysignf(*velocity, BOX / 2 - place);
        }
    for (int i = 0; i < BALLS; i++)
        for (int j = 0; j < i; j++)
            collide(&balls[i], &balls[j]);
}

static void paint(const ball *painted, int size, const kg_draw *draw, float *pixels) {
    float scale = (float)size / BOX, radius = RADIUS * scale, reach = REACH * radius;
    float centre_x = painted->place[0] * scale - 0.5f - (float)draw->left;
    float centre_y = painted->place[1] * scale - 0.5f - (float)draw->top;
    for (int y = kg_max((int)(centre_y - reach), 0);
         y < kg_min((int)(centre_y + reach) + 1, draw->side); y++)
        for (int x = kg_max((int)(centre_x - reach), 0);
             x < kg_min((int)(centre_x + reach) + 1, draw->side); x++) {
            float right = (float)x - centre_x, down = (float)y - centre_y;
            float square = (right * right + down * down) / (radius * radius);
            float *pixel = &pixels[y * draw->side + x];
            if (square < REACH * REACH)
                *pixel = kg_clampf(*pixel + expf(-square * square * square * square), 0, 1);
        }
}

void kg_draw_balls(int size, kg_draw *draw, float *pixels) {
    ball balls[BALLS];
    size_t area = (size_t)draw->side * draw->side;
    memset(pixels, 0, draw->length * area * sizeof(float));
    scatter(balls, &draw->random);
    for (int frame = -kg_random_below(&draw->random, MOST_UNSEEN_FRAMES); frame < draw->length;
         frame++) {
        for (int i = 0; frame >= 0 && i < BALLS; i++)
            paint(&balls[i], size, draw, pixels + frame * area);
        for (int i = 0; i < MOVES_A_FRAME; i++)
            move(balls);
    }
}
