// Zones and lines as users write them.
#pragma once

#include "pipeline/analysis/geometry.h"
#include "pipeline/stage.h"

// X,Y of three or more corners, or of two opposite corners of a rectangle. `kind` is for messages.
kg_status kg_read_polygon(const kg_stage *stage, const char *kind, const kg_shape *shape,
                          kg_polygon *polygon);
// X1,Y1,X2,Y2, as a polygon of two corners.
kg_status kg_read_line(const kg_stage *stage, const kg_shape *shape, kg_polygon *line);
// For `open`: refuses what lies wholly outside the frame.
kg_status kg_check_in_frame(const kg_stage *stage, const char *kind, const char *name,
                            const kg_polygon *polygon);
