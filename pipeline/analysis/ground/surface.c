#include "pipeline/analysis/ground/surface.h"

#include <math.h>

kg_surface_motion kg_surface_measure(const kg_ground *ground, const kg_field *field,
                                     const bool *marks) {
    double weight = 0, u = 0, v = 0, speed = 0;
    for (int row = 0, i = 0; row < field->rows; row++)
        for (int column = 0; column < field->columns; column++, i++) {
            double sure = marks[i] ? field->confidence[i] : 0;
            if (sure == 0)
                continue;
            kg_xy centre = {(column + 0.5) * KG_CELL, (row + 0.5) * KG_CELL};
            kg_xy to = kg_ground_place(ground, centre),
                  from = kg_ground_place(ground,
                                         (kg_xy){centre.x - field->u[i], centre.y - field->v[i]});
            kg_xy step = {to.x - from.x, to.y - from.y};
            if (isnan(step.x))
                continue;
            weight += sure;
            u += sure * step.x;
            v += sure * step.y;
            speed += sure * sqrt(step.x * step.x + step.y * step.y);
        }
    double share = weight > 0 ? 1 / weight : NAN;
    return (kg_surface_motion){{u * share, v * share}, speed * share};
}
