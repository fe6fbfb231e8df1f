#include "pipeline/analysis/passage.h"

static const double LONG_SECONDS = 8;

// The squares that a box touches, and `more` around them.
static kg_passage squares_of(kg_box box, kg_point frame, int more) {
    const float last = KG_PASSAGE_SQUARES - 1;
    kg_point per_pixel = {KG_PASSAGE_SQUARES / frame.x, KG_PASSAGE_SQUARES / frame.y};
    int left = (int)kg_clampf(box.left * per_pixel.x - (float)more, 0, last),
        right = (int)kg_clampf(box.right * per_pixel.x + (float)more, 0, last),
        bottom = (int)kg_clampf(box.bottom * per_pixel.y + (float)more, 0, last);
    kg_passage squares = {0};
    for (int y = (int)kg_clampf(box.top * per_pixel.y - (float)more, 0, last); y <= bottom; y++)
        squares.visited[y] = (uint16_t)((2u << right) - (1u << left));
    return squares;
}

void kg_passage_extend(kg_passage *passage, const kg_object *object, kg_point frame, int64_t number,
                       double time) {
    kg_passage squares = squares_of(object->box, frame, 1);
    for (int y = 0; y < KG_PASSAGE_SQUARES; y++)
        passage->visited[y] |= squares.visited[y];
    passage->last_frame = number;
    passage->last_time = time;
}

bool kg_passage_hides(const kg_passage *passage, const kg_object *object, kg_point frame,
                      double time) {
    kg_passage squares = squares_of(object->box, frame, 0);
    for (int y = 0; y < KG_PASSAGE_SQUARES; y++)
        if (passage->visited[y] & squares.visited[y])
            return false;
    return time - passage->started > LONG_SECONDS && object->age < time - passage->started;
}
