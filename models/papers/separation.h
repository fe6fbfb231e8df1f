// How well points[count][size] separate by class. Classes count from 0.
#pragma once

#include "common/memory.h"

#include <stdint.h>

// For each point, the index of the nearest other. Null if memory runs out.
int *kg_nearest_others(const float *points, int count, int size, kg_arena *arena);

// The share of the points' variance that lies between the means of their classes.
double kg_variance_between(const float *points, const uint8_t *classes, int count, int size,
                           int class_count);
