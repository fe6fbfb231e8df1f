#include "models/prediction/canvas.h"

KG_KERNEL_CHOOSER(kg_painting_kernels, kg_painting_kernels_for)
KG_KERNEL_CHOOSER(kg_painting_gradient_kernels, kg_painting_gradient_kernels_for)

kg_sheet kg_sheet_alloc(kg_arena *arena, int width, int height) {
    ptrdiff_t stride = (ptrdiff_t)((kg_divide_up(width, KG_WINDOW) + 2) | 1) * KG_WINDOW;
    float *values = kg_arena_floats(arena, stride * (height + 2 * KG_CANVAS_MARGIN));
    return (kg_sheet){values ? values + (stride + 1) * KG_CANVAS_MARGIN : NULL, stride};
}

kg_canvas kg_canvas_alloc(kg_arena *arena, int columns, int rows, bool basic) {
    int width = columns * KG_CELL, height = rows * KG_CELL;
    kg_canvas canvas = {.columns = columns,
                        .rows = rows,
                        .reaches = kg_arena_floats(arena, rows),
                        .basic = basic,
                        .retouched = kg_sheet_alloc(arena, width, height),
                        .splats = kg_arena_alloc(arena, (size_t)columns * rows, sizeof(kg_splat))};
    for (int i = 0; i < KG_BLURS; i++) {
        canvas.blurred[i] = kg_plane_alloc(arena, width, height, KG_OBSERVED_MARGIN);
        canvas.column_blurred[i] = kg_plane_alloc(arena, width, basic ? 1 : height, KG_CELL);
        if (basic)
            canvas.column_blurred[i].stride = 0;
    }
    return canvas;
}

kg_band kg_band_alloc(kg_arena *arena, int columns, int height) {
    int width = columns * KG_CELL;
    return (kg_band){0, height, kg_sheet_alloc(arena, width, height),
                     kg_sheet_alloc(arena, width, height), kg_sheet_alloc(arena, width, 2)};
}

void kg_canvas_find_reaches(const kg_canvas *canvas) {
    const kg_splat *splat = canvas->splats;
    for (int row = 0; row < canvas->rows; row++) {
        float reach = 0;
        for (int column = 0; column < canvas->columns; column++, splat++)
            reach = kg_larger(fabsf(splat->y), reach);
        canvas->reaches[row] = reach;
    }
}
