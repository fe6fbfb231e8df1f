#include "pipeline/draw/arrows.h"

#include <string.h>

// An arrow is one of a few hundred sprites, each rendered when it is first needed.
enum { ANGLES = 48, LENGTHS = 11 };

static const float STICKINESS = 0.85f; // How many steps a value strays before its step changes.
// Where pixels do not bear it out, a cell has a say only if it is this sure, and too slow to
// verify.
static const float LEAST_CONFIDENCE = 0.2f, UNVERIFIED_SPEED = 1.5f;
// Cells move alike if their vectors differ by less than this share of the speed.
static const float LIKENESS = 0.4f;
// The support, as a share of its square, with which an arrow appears, and with which it stays.
static const float APPEARS = 0.14f, STAYS = 0.06f;
// With less than this, it may be a mistake, and appears only where the frame before had one coming.
static const float PLAIN_TO_SEE = 0.7f;

typedef struct {
    bool is_shown, is_new;
    float support;
    int angle, length;
    int x, y; // Of its centre.
} node;

struct kg_arrows {
    kg_arena *arena;
    kg_pen pen;
    int spacing, columns, rows;
    node *nodes;
    kg_point *motions, *earlier; // Of each square that has enough support for an arrow, or else 0.
    bool has_past;
    kg_sprite sprites[ANGLES][LENGTHS];
};

kg_arrows *kg_arrows_alloc(kg_arena *arena, const kg_picture *like, int spacing,
                           const kg_pen *pen) {
    kg_arrows *arrows = kg_arena_alloc(arena, 1, sizeof *arrows);
    if (!arrows)
        return NULL;
    int width = like->planes[0].width, height = like->planes[0].height;
    if (!spacing)
        spacing = (int)(sqrtf((float)width * (float)height) / 22);
    arrows->arena = arena;
    arrows->pen = *pen;
    arrows->spacing = KG_CELL * kg_max((spacing + KG_CELL / 2) / KG_CELL, 2);
    arrows->columns = kg_divide_up(width, arrows->spacing);
    arrows->rows = kg_divide_up(height, arrows->spacing);
    arrows->nodes = kg_arena_alloc(arena, (size_t)arrows->columns * arrows->rows, sizeof(node));
    arrows->motions =
        kg_arena_alloc(arena, (size_t)arrows->columns * arrows->rows, sizeof(kg_point));
    arrows->earlier =
        kg_arena_alloc(arena, (size_t)arrows->columns * arrows->rows, sizeof(kg_point));
    return arena->failed ? NULL : arrows;
}

void kg_arrows_forget(kg_arrows *arrows) {
    memset(arrows->nodes, 0, sizeof(node) * arrows->columns * arrows->rows);
    arrows->has_past = false;
}

// Weighted sums over some of a square's cells.
typedef struct {
    float weight;
    kg_point vector, place;
} cell_sums;

static float say_of(const kg_movement *movement, int cell) {
    float confidence = movement->now.plain->confidence[cell];
    bool is_sure =
        movement->now.movers->confidence[cell] > 0 ||
        (confidence > LEAST_CONFIDENCE &&
         movement->beliefs[cell].speed < UNVERIFIED_SPEED * kg_coarseness(&movement->lens));
    return is_sure && confidence > 0 ? movement->strength[cell] : 0;
}

// Of the cells that move within `reach` of `like`. `nearest` becomes the likest one's vector.
static cell_sums sum_cells(const kg_movement *movement, kg_rect square, kg_point like, float reach,
                           kg_point *nearest) {
    const kg_field *movers = movement->now.movers;
    cell_sums sums = {0};
    float least = INFINITY;
    for (int y = square.y; y < square.y + square.height; y++)
        for (int x = square.x, i = y * movement->columns + x; x < square.x + square.width;
             x++, i++) {
            if (movement->strength[i] == 0)
                continue;
            kg_point vector = {movers->u[i], movers->v[i]}, off = kg_point_minus(vector, like);
            float say = say_of(movement, i), square_off = off.x * off.x + off.y * off.y;
            if (say == 0 || square_off > reach * reach)
                continue;
            *nearest = square_off < least ? vector : *nearest;
            least = kg_smaller(least, square_off);
            sums.weight += say;
            sums.vector = kg_point_plus(sums.vector, kg_point_scaled(vector, say));
            sums.place = kg_point_plus(sums.place, kg_point_scaled(kg_cell_centre(x, y), say));
        }
    float share = 1 / (sums.weight + 1e-9f);
    return (cell_sums){sums.weight, kg_point_scaled(sums.vector, share),
                       kg_point_scaled(sums.place, share)};
}

// The mean of two things that pass each other is the motion of neither. So this starts from the
// cell that is nearest to the mean, and takes those that move like it.
static cell_sums main_motion(const kg_movement *movement, kg_rect square) {
    kg_point lead = {0, 0};
    cell_sums all = sum_cells(movement, square, lead, INFINITY, &lead);
    if (all.weight == 0)
        return all;
    sum_cells(movement, square, all.vector, INFINITY, &lead);
    return sum_cells(movement, square, lead, LIKENESS * kg_point_length(lead), &lead);
}

static int sticky_level(int level, float value, bool is_new) {
    return is_new || fabsf(value - (float)level) > STICKINESS ? (int)lrintf(value) : level;
}

// Whether the frame before had motion this way, in or beside the square that this came from.
static bool was_coming(const kg_arrows *arrows, const kg_movement *movement, cell_sums found) {
    kg_point moved =
        kg_point_plus(found.vector, kg_drift_at(movement->now.drift, &movement->lens, found.place));
    kg_point from = kg_point_scaled(kg_point_minus(found.place, moved), 1 / (float)arrows->spacing);
    int column = (int)kg_clampf(from.x, 0, (float)arrows->columns - 1);
    int row = (int)kg_clampf(from.y, 0, (float)arrows->rows - 1);
    for (int y = kg_max(row - 1, 0); y < kg_min(row + 2, arrows->rows); y++)
        for (int x = kg_max(column - 1, 0); x < kg_min(column + 2, arrows->columns); x++) {
            kg_point before = arrows->earlier[y * arrows->columns + x];
            if (before.x * found.vector.x + before.y * found.vector.y > 0)
                return true;
        }
    return !arrows->has_past;
}

static void follow_square(const kg_arrows *arrows, node *arrow, const kg_movement *movement,
                          kg_rect square, float full_speed) {
    cell_sums found = main_motion(movement, square);
    int spacing = arrows->spacing;
    bool is_new = arrow->is_new = !arrow->is_shown;
    arrow->support = found.weight;
    float share = found.weight / kg_larger((float)(spacing * spacing) / (KG_CELL * KG_CELL), 7);
    bool is_supported = share > (is_new ? APPEARS : STAYS);
    arrows->motions[arrow - arrows->nodes] = is_supported ? found.vector : (kg_point){0, 0};
    arrow->is_shown =
        is_supported && (!is_new || share > PLAIN_TO_SEE || was_coming(arrows, movement, found));
    if (!arrow->is_shown)
        return;
    float length = kg_speed_level(kg_point_length(found.vector), full_speed) * (LENGTHS - 1);
    float angle = atan2f(found.vector.y, found.vector.x) * (float)(ANGLES / (2 * M_PI));
    angle += ANGLES * rintf(((float)arrow->angle - angle) / ANGLES);
    arrow->length = sticky_level(arrow->length, length, is_new);
    arrow->angle = (sticky_level(arrow->angle, angle, is_new) + ANGLES) % ANGLES;
    // It sits on what moves, and keeps its place while that is near enough.
    kg_point off = kg_point_minus(found.place, (kg_point){(float)arrow->x, (float)arrow->y});
    if (is_new || kg_point_length(off) > (float)spacing / 7) {
        arrow->x = (int)(found.place.x + 1);
        arrow->y = (int)(found.place.y + 1);
    }
}

// Of two arrows that would collide, the one that was there first stays, or else the better
// supported.
static void part_arrows(node *first, node *second, int spacing) {
    float least = (first->is_new || second->is_new ? 0.75f : 0.6f) * (float)spacing;
    if (!first->is_shown || !second->is_shown ||
        kg_length((float)(first->x - second->x), (float)(first->y - second->y)) >= least)
        return;
    bool first_stays =
        first->is_new != second->is_new ? second->is_new : first->support > second->support;
    (first_stays ? second : first)->is_shown = false;
}

void kg_arrows_follow(kg_arrows *arrows, const kg_movement *movement, float full_speed) {
    int cells = arrows->spacing / KG_CELL;
    node *arrow = arrows->nodes;
    for (int y = 0; y < movement->rows; y += cells)
        for (int x = 0; x < movement->columns; x += cells) {
            kg_rect square = {x, y, kg_min(cells, movement->columns - x),
                              kg_min(cells, movement->rows - y)};
            follow_square(arrows, arrow, movement, square, full_speed);
            if (x > 0)
                part_arrows(arrow - 1, arrow, arrows->spacing);
            if (y > 0)
                part_arrows(arrow - arrows->columns, arrow, arrows->spacing);
            arrow++;
        }
    kg_point *latest = arrows->motions;
    arrows->motions = arrows->earlier;
    arrows->earlier = latest;
    arrows->has_past = true;
}

// A tapering shaft and a head, centred on the origin and pointing along x.
typedef struct {
    float half_length, head_length, head_half_width, shaft_half_width, edge;
} outline;

static outline outline_for(const kg_arrows *arrows, int length) {
    float level = (float)length / (LENGTHS - 1), size = (float)arrows->spacing;
    float usual = kg_smaller(1.3f + size / 21, size / 10),
          width = arrows->pen.width > 0 ? arrows->pen.width : usual;
    float head = (2.4f * usual + 1.3f * width) * (0.8f + 0.35f * level);
    return (outline){.half_length = kg_larger(size * (0.13f + 0.36f * level), 0.72f * head),
                     .head_length = head,
                     .head_half_width = kg_larger(0.5f * head, 0.9f * width),
                     .shaft_half_width = width * (0.5f + 0.1f * level),
                     .edge = 0.6f + size / 55};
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

// How much of a pixel the body covers, and how much the rim around it.
typedef struct {
    float body, rim;
} coverage;

static coverage coverage_at(const outline *shape, const kg_plane *luma, int x, int y,
                            kg_point way) {
    float right = (float)(2 * x + 1 - luma->width) / 2,
          down = (float)(2 * y + 1 - luma->height) / 2;
    float depth =
        depth_at(shape, right * way.x + down * way.y, fabsf(down * way.x - right * way.y));
    float body = kg_clampf(depth + 0.5f, 0, 1);
    return (coverage){body, (1 - body) * kg_clampf(depth + shape->edge + 0.5f, 0, 1) * 0.85f};
}

// Sets a sample of the sprite, and gives its opacity.
static uint8_t mix_sample(uint8_t *sample, coverage covered, uint8_t body, uint8_t rim) {
    float both = covered.body + covered.rim;
    *sample = (uint8_t)(body + (float)(rim - body) * covered.rim / (both + 1e-6f) + 0.5f);
    return (uint8_t)(255 * both);
}

// The rim is dark, so that the arrow reads on pale ground as its body does on dark. It keeps some
// of the body's chroma, or a thin shaft would lose its colour.
static void render_pixels(const kg_sprite *sprite, const outline *shape, kg_colour colour,
                          kg_point way) {
    const kg_plane *planes = sprite->picture.planes;
    kg_ink body = kg_ink_for(&sprite->picture, colour);
    kg_ink rim = kg_ink_for(&sprite->picture,
                            body.yuv[0] < 70 ? KG_WHITE : kg_colour_mix(KG_BLACK, colour, 0.45f));
    rim.yuv[0] = body.yuv[0] < 70 ? rim.yuv[0] : kg_ink_for(&sprite->picture, KG_PANEL).yuv[0];
    for (int y = 0; y < planes[1].height; y++)
        for (int x = 0; x < planes[1].width; x++) {
            coverage mean = {0, 0};
            for (int i = 0; i < 4; i++) {
                int column = 2 * x + i % 2, row = 2 * y + i / 2;
                coverage own = coverage_at(shape, planes, column, row, way);
                kg_plane_row(&sprite->opacity[0], row)[column] =
                    mix_sample(kg_plane_row(planes, row) + column, own, body.yuv[0], rim.yuv[0]);
                mean = (coverage){mean.body + own.body / 4, mean.rim + own.rim / 4};
            }
            for (int p = 1; p < 3; p++)
                kg_plane_row(&sprite->opacity[1], y)[x] =
                    mix_sample(kg_plane_row(&planes[p], y) + x, mean, body.yuv[p], rim.yuv[p]);
        }
}

// Null if memory runs out.
static const kg_sprite *sprite_for(kg_arrows *arrows, const kg_picture *like, int angle,
                                   int length) {
    kg_sprite *sprite = &arrows->sprites[angle][length];
    if (sprite->picture.planes[0].pixels)
        return sprite;
    outline shape = outline_for(arrows, length);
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
    render_pixels(sprite, &shape, kg_pen_colour(&arrows->pen, dx, dy), (kg_point){dx, dy});
    return sprite;
}

static void draw_centred(const kg_picture *picture, const kg_sprite *sprite, int x, int y,
                         int opacity) {
    if (sprite)
        kg_draw_sprite(picture, sprite, (x & ~1) - sprite->opacity[0].width / 2,
                       (y & ~1) - sprite->opacity[0].height / 2, opacity);
}

void kg_draw_arrows(const kg_picture *picture, kg_arrows *arrows) {
    const node *end = arrows->nodes + arrows->columns * arrows->rows;
    for (const node *arrow = arrows->nodes; arrow < end; arrow++)
        if (arrow->is_shown)
            draw_centred(picture, sprite_for(arrows, picture, arrow->angle, arrow->length),
                         arrow->x, arrow->y, (int)lrintf(255 * arrows->pen.opacity));
}

static int length_step(float level) {
    return (int)lrintf(kg_clampf(level, 0, 1) * (LENGTHS - 1));
}

int kg_arrow_length(const kg_arrows *arrows, float level) {
    return (int)(2 * outline_for(arrows, length_step(level)).half_length);
}

void kg_draw_arrow(const kg_picture *picture, kg_arrows *arrows, int x, int y, float radians,
                   float level) {
    int angle = ((int)lrintf(radians * (float)(ANGLES / (2 * M_PI))) % ANGLES + ANGLES) % ANGLES;
    draw_centred(picture, sprite_for(arrows, picture, angle, length_step(level)), x, y, 255);
}
