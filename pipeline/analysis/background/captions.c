#include "pipeline/analysis/background/captions.h"

#include <string.h>

// Evidence grows by 1 in a step at rest, and falls faster, so that a mover that pauses is soon
// forgotten. A clock's digits may change for a step or two.
enum { ENOUGH_EVIDENCE = 2, MOST_EVIDENCE = 12, DOUBT = 2 };
enum { UNKNOWN, MOVES, AT_REST, GROUPED };

// In pixels a frame: the least background motion that tells, and the most that counts as rest.
static const float LEAST_BACKGROUND = 0.25f, MOST_REST = 0.3f;

kg_captions kg_captions_alloc(kg_arena *arena, const kg_lens *lens, int columns, int rows) {
    size_t cells = (size_t)columns * rows;
    return (kg_captions){.lens = *lens,
                         .columns = columns,
                         .rows = rows,
                         .fixed = kg_arena_alloc(arena, cells, sizeof(bool)),
                         .evidence = kg_arena_alloc(arena, cells, 1),
                         .state = kg_arena_alloc(arena, cells, 1),
                         .group = kg_arena_alloc(arena, cells, sizeof(int))};
}

void kg_captions_forget(kg_captions *captions) {
    memset(captions->fixed, 0, (size_t)captions->columns * captions->rows);
    memset(captions->evidence, 0, (size_t)captions->columns * captions->rows);
}

static void observe(kg_captions *captions, const kg_field *field, const kg_field *against) {
    float least = LEAST_BACKGROUND * kg_coarseness(&captions->lens);
#pragma omp simd
    for (int i = 0; i < field->columns * field->rows; i++) {
        float u = field->u[i], v = field->v[i], own = kg_length(u, v);
        float background = kg_length(u - against->u[i], v - against->v[i]);
        bool rests = (own < kg_smaller(background / 4, MOST_REST)) & (against->confidence[i] > 0);
        captions->state[i] = background > least ? (rests ? AT_REST : MOVES) : UNKNOWN;
    }
}

// Lists in `group` the cells at rest that are joined to one, across gaps of a cell.
static int gather_group(kg_captions *captions, int first) {
    int count = 0, columns = captions->columns;
    captions->state[captions->group[count++] = first] = GROUPED;
    for (int i = 0; i < count; i++) {
        int column = captions->group[i] % columns, row = captions->group[i] / columns;
        for (int y = kg_max(row - 2, 0); y <= kg_min(row + 2, captions->rows - 1); y++)
            for (int x = kg_max(column - 2, 0); x <= kg_min(column + 2, columns - 1); x++)
                if (captions->state[y * columns + x] == AT_REST)
                    captions->state[captions->group[count++] = y * columns + x] = GROUPED;
    }
    return count;
}

// A subject that the camera follows is at rest too. It reaches the middle of the frame, and is not
// shaped like a line of text.
static bool is_subject(const kg_captions *captions, int count) {
    kg_box box = {INFINITY, INFINITY, -INFINITY, -INFINITY};
    bool is_central = false;
    for (int i = 0; i < count; i++) {
        int cell = captions->group[i];
        kg_point at = kg_cell_centre(cell % captions->columns, cell / captions->columns);
        box = kg_box_around(box, kg_box_grown((kg_box){at.x, at.y, at.x, at.y}, KG_CELL / 2.0f));
        is_central |= kg_is_central(&captions->lens, at);
    }
    return is_central && box.right - box.left < 4 * (box.bottom - box.top);
}

static void weigh(kg_captions *captions) {
    for (int cell = 0; cell < captions->columns * captions->rows; cell++) {
        if (captions->state[cell] == MOVES)
            captions->evidence[cell] = (uint8_t)kg_max(captions->evidence[cell] - DOUBT, 0);
        if (captions->state[cell] != AT_REST)
            continue;
        int count = gather_group(captions, cell), gain = is_subject(captions, count) ? -DOUBT : 1;
        for (int i = 0; i < count; i++) {
            uint8_t *evidence = &captions->evidence[captions->group[i]];
            *evidence = (uint8_t)kg_clamp(*evidence + gain, 0, MOST_EVIDENCE);
        }
    }
}

static void mark(kg_captions *captions, kg_bounds cells) {
    int left = kg_max(cells.left, 0), right = kg_min(cells.right, captions->columns);
    for (int y = kg_max(cells.top, 0); y < kg_min(cells.bottom, captions->rows) && left < right;
         y++)
        memset(captions->fixed + y * captions->columns + left, true, right - left);
}

// A bar's edge stays where it is, unlike that of something lit in the dark.
static void mark_bars(kg_captions *captions, kg_bounds now, kg_bounds before) {
    int columns = captions->columns, rows = captions->rows;
    int width = (int)(2 * captions->lens.centre.x + 1),
        height = (int)(2 * captions->lens.centre.y + 1);
    if (now.left > 0 && now.left == before.left)
        mark(captions, (kg_bounds){0, 0, now.left / KG_CELL + 1, rows});
    if (now.top > 0 && now.top == before.top)
        mark(captions, (kg_bounds){0, 0, columns, now.top / KG_CELL + 1});
    if (now.right < width && now.right == before.right)
        mark(captions, (kg_bounds){(now.right - 1) / KG_CELL, 0, columns, rows});
    if (now.bottom < height && now.bottom == before.bottom)
        mark(captions, (kg_bounds){0, (now.bottom - 1) / KG_CELL, columns, rows});
}

void kg_captions_learn(kg_captions *captions, const kg_field *field, const kg_field *against,
                       kg_bounds picture) {
    observe(captions, field, against);
    weigh(captions);
    memset(captions->fixed, 0, (size_t)captions->columns * captions->rows);
    const int rim = 2; // Cells that are part caption and part scene have vectors of neither.
    for (int y = 0; y < captions->rows; y++)
        for (int x = 0; x < captions->columns; x++)
            if (captions->evidence[y * captions->columns + x] >= ENOUGH_EVIDENCE)
                mark(captions, (kg_bounds){x - rim, y - rim, x + rim + 1, y + rim + 1});
    mark_bars(captions, picture, captions->picture);
    captions->picture = picture;
}
