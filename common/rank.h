// Medians and percentiles, without sorting.
#pragma once

// The value that would be at index `rank` if they were sorted. Reorders them. None may be NaN.
float kg_select_rank(float *values, int count, int rank);
