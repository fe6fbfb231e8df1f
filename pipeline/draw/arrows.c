#include "pipeline/draw/arrows.h"

#include "pipeline/analysis/geometry.h"
#include "pipeline/draw/palette.h"

#include <string.h>

// An arrow is one of a few hundred sprites, each rendered when it is first needed.
enum { ANGLES = 48, LENGTHS = 9, OPACITIES = 4 };

static const double MEAN_SECONDS = 0.07; // How long an arrow's running mean remembers.
static const float STICKINESS = 0.85f;   // How many steps a value strays before its step changes.
// A codec nudges still blocks by half a pixel now and then, so slower motion must last two frames.
static const float NUDGE = 1;

typedef struct {
    float u, v;     // In units of the full speed, times `strength`.
    float strength; // How sure it is that something moves here, 0 to 1.
    int angle, length, opacity;
    bool stirred; // Something moved here in the last frame.
} node;

// Over the cells that move: their count, their confidence, and their vectors weighted by it.
typedef struct {
    float *count, *weight, *u, *v;
} column_sums;

struct kg_arrows {
    kg_arena *arena;
    int spacing, columns, rows;
    node *nodes;
    column_sums sums;
    kg_sprite sprites[ANGLES][LENGTHS];
};

kg_arrows *kg_arrows_alloc(kg_arena *arena, const kg_picture *like, int spacing) {
    kg_arrows *arrows = kg_arena_alloc(arena, 1, sizeof *arrows);
    if (!arrows)
        return NULL;
    int width = like->planes[0].width, height = like->planes[0].height;
    if (!spacing)
        spacing = (int)(sqrtf((float)width * (float)height) / 25);
    arrows->arena = arena;
    arrows->spacing = KG_CELL * kg_max((spacing + KG_CELL / 2) / KG_CELL, 2);
    arrows->columns = kg_divide_up(width, arrows->spacing);
    arrows->rows = kg_divide_up(height, arrows->spacing);
    arrows->nodes = kg_arena_alloc(arena, (size_t)arrows->columns * arrows->rows, sizeof(node));
    float **sums[] = {&arrows->sums.count, &arrows->sums.weight, &arrows->sums.u, &arrows->sums.v};
    for (int i = 0; i < KG_COUNT(sums); i++)
        *sums[i] = kg_arena_floats(arena, (size_t)arrows->columns * arrows->spacing / KG_CELL);
    return arena->failed ? NULL : arrows;
}

int kg_arrows_spacing(const kg_arrows *arrows) {
    return arrows->spacing;
}

void kg_arrows_forget(kg_arrows *arrows) {
    memset(arrows->nodes, 0, sizeof(node) * arrows->columns * arrows->rows);
}

static void add_row(float *restrict count, float *restrict weight, float *restrict sum_u,
                    float *restrict sum_v, const kg_field *field, int row, float least_speed) {
    size_t start = (size_t)row * field->columns;
    const float *u = field->u + start, *v = field->v + start, *sure = field->confidence + start;
    for (int x = 0, columns = field->columns; x < columns; x++) {
        float moves = u[x] * u[x] + v[x] * v[x] > least_speed * least_speed ? sure[x] : 0;
        count[x] += moves;
        weight[x] += moves * moves;
        sum_u[x] += moves * moves * u[x];
        sum_v[x] += moves * moves * v[x];
    }
}

static float take_sum(float *values, int count) {
    float sum = 0;
    for (int i = 0; i < count; i++) {
        sum += values[i];
        values[i] = 0;
    }
    return sum;
}

static int sticky_level(int level, float value) {
    return fabsf(value - (float)level) > STICKINESS ? (int)lrintf(value) : level;
}

static void choose_sprite(node *arrow) {
    bool appears = !arrow->opacity;
    float opacity = kg_clampf((arrow->strength - 0.1f) / 0.5f, 0, 1) * OPACITIES;
    arrow->opacity = sticky_level(arrow->opacity, opacity);
    if (!arrow->opacity)
        return;
    float length = kg_speed_level(kg_length(arrow->u, arrow->v), arrow->strength) * (LENGTHS - 1);
    float angle = atan2f(arrow->v, arrow->u) * (float)(ANGLES / (2 * M_PI));
    angle += ANGLES * rintf(((float)arrow->angle - angle) / ANGLES);
    arrow->length = appears ? (int)lrintf(length) : sticky_level(arrow->length, length);
    arrow->angle = appears ? (int)lrintf(angle) : sticky_level(arrow->angle, angle);
    arrow->angle = (arrow->angle + ANGLES) % ANGLES;
}

// Still cells have no say, so a mover smaller than the spacing keeps its own speed.
static void follow_block(node *arrow, const column_sums *sums, int first, int cells,
                         float full_speed, float following) {
    float count = take_sum(sums->count + first, cells);
    float weight = take_sum(sums->weight + first, cells) + 1e-6f;
    float u = take_sum(sums->u + first, cells), v = take_sum(sums->v + first, cells);
    float support = kg_clampf(weight / (0.1f * (float)(cells * cells)), 0, 1);
    bool stirred = count > 0;
    if (!arrow->stirred && kg_length(u, v) < NUDGE * weight)
        support = 0;
    float strength = support * weight / (count + 1e-3f), scale = strength / (weight * full_speed);
    arrow->u += following * (u * scale - arrow->u);
    arrow->v += following * (v * scale - arrow->v);
    arrow->strength += following * (strength - arrow->strength);
    if (arrow->strength < 1e-3f)
        *arrow = (node){0};
    arrow->stirred = stirred;
    choose_sprite(arrow);
}

void kg_arrows_follow(kg_arrows *arrows, const kg_field *field, double interval, float least_speed,
                      float full_speed) {
    float following = (float)(1 - exp(-interval / MEAN_SECONDS));
    const column_sums *sums = &arrows->sums;
    int cells = arrows->spacing / KG_CELL;
    for (int y = 0; y < arrows->rows; y++) {
        for (int row = y * cells; row < kg_min((y + 1) * cells, field->rows); row++)
            add_row(sums->count, sums->weight, sums->u, sums->v, field, row, least_speed);
        for (int x = 0; x < arrows->columns; x++)
            follow_block(&arrows->nodes[y * arrows->columns + x], sums, x * cells, cells,
                         full_speed, following);
    }
}

// A tapering shaft and a head, centred on the origin and pointing along x.
typedef struct {
    float half_length, head_length, head_half_width, shaft_half_width, edge;
} outline;

static outline outline_for(int spacing, int length) {
    float level = (float)length / (LENGTHS - 1), size = (float)spacing;
    float head = (2.2f + 0.13f * size) * (0.8f + 0.5f * level);
    return (outline){.half_length = size * (0.14f + 0.34f * level),
                     .head_length = head,
                     .head_half_width = 0.52f * head,
                     .shaft_half_width = 0.17f * head,
                     .edge = 0.6f + size / 80};
}

// How far inside the outline a point is, in pixels. Negative outside.
static float depth_at(const outline *shape, float along, float across) {
    float to_tip = shape->half_length - along;
    float side = (to_tip * shape->head_half_width - across * shape->head_length) /
                 kg_length(shape->head_length, shape->head_half_width);
    float head = -kg_larger(-side, to_tip - shape->head_length + 0.25f * across - 0.5f);
    float taper = 1 - 0.25f * to_tip / shape->half_length;
    float shaft = -kg_larger(kg_larger(across - shape->shaft_half_width * taper, -side),
                             -shape->half_length - along);
    return kg_larger(head, shaft);
}

static void render_pixels(const kg_sprite *sprite, const outline *shape, float dx, float dy) {
    const kg_plane *luma = &sprite->picture.planes[0];
    kg_ink ink = kg_ink_for(&sprite->picture, kg_direction_colour(dx, dy));
    kg_ink dark = kg_ink_for(&sprite->picture, KG_SHADOW);
    for (int y = 0; y < luma->height; y++)
        for (int x = 0; x < luma->width; x++) {
            float right = (float)(2 * x + 1 - luma->width) / 2;
            float down = (float)(2 * y + 1 - luma->height) / 2;
            float depth = depth_at(shape, right * dx + down * dy, fabsf(down * dx - right * dy));
            float body = kg_clampf(depth + 0.5f, 0, 1);
            float edge = (1 - body) * kg_clampf(depth + shape->edge + 0.5f, 0, 1) * 0.55f;
            kg_plane_row(&sprite->opacity[0], y)[x] = (uint8_t)(255 * (body + edge));
            kg_plane_row(luma, y)[x] =
                (uint8_t)((body * ink.yuv[0] + edge * dark.yuv[0]) / (body + edge + 1e-6f));
            // Chroma spills a little, or a thin shaft would lose its colour to the footage.
            kg_plane_row(&sprite->opacity[1], y / 2)[x / 2] +=
                (uint8_t)(63.9f * kg_clampf(depth + 1, 0, 1));
        }
}

// Null if memory runs out.
static const kg_sprite *sprite_for(kg_arrows *arrows, const kg_picture *like, int angle,
                                   int length) {
    kg_sprite *sprite = &arrows->sprites[angle][length];
    if (sprite->picture.planes[0].pixels)
        return sprite;
    outline shape = outline_for(arrows->spacing, length);
    float radians = (float)angle * (float)(2 * M_PI / ANGLES);
    float dx = cosf(radians), dy = sinf(radians);
    float along = shape.half_length + 2 * shape.edge, across = shape.head_half_width + shape.edge;
    int width = 2 * (int)ceilf(kg_length(along * dx, 1.3f * across * dy) + 1);
    int height = 2 * (int)ceilf(kg_length(along * dy, 1.3f * across * dx) + 1);
    // Whole vectors of samples blend fastest, and the centre must fall between chroma samples.
    kg_sprite made =
        kg_sprite_alloc(arrows->arena, like, kg_round_up(width, 16), kg_round_up(height, 4));
    if (arrows->arena->failed)
        return NULL;
    *sprite = made;
    kg_draw_clear(&sprite->picture, kg_direction_colour(dx, dy));
    render_pixels(sprite, &shape, dx, dy);
    return sprite;
}

static void draw_centred(const kg_picture *picture, const kg_sprite *sprite, int x, int y,
                         int opacity) {
    if (sprite)
        kg_draw_sprite(picture, sprite, (x & ~1) - sprite->opacity[0].width / 2,
                       (y & ~1) - sprite->opacity[0].height / 2, opacity);
}

void kg_draw_arrows(const kg_picture *picture, kg_arrows *arrows) {
    const node *arrow = arrows->nodes;
    int spacing = arrows->spacing;
    for (int y = 0; y < arrows->rows; y++)
        for (int x = 0; x < arrows->columns; x++, arrow++)
            if (arrow->opacity)
                draw_centred(picture, sprite_for(arrows, picture, arrow->angle, arrow->length),
                             x * spacing + spacing / 2, y * spacing + spacing / 2,
                             255 * (arrow->opacity + 1) / (OPACITIES + 1));
}

void kg_draw_arrow(const kg_picture *picture, kg_arrows *arrows, int x, int y, float radians,
                   float level) {
    int angle = ((int)lrintf(radians * (float)(ANGLES / (2 * M_PI))) % ANGLES + ANGLES) % ANGLES;
    int length = (int)lrintf(kg_clampf(level, 0, 1) * (LENGTHS - 1));
    draw_centred(picture, sprite_for(arrows, picture, angle, length), x, y, 255);
}
