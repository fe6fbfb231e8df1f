#include "common/rank.h"

// Hoare's selection.
float kg_select_rank(float *values, int count, int rank) {
    for (int left = 0, right = count - 1; left < right;) {
        float pivot = values[rank];
        int i = left, j = right;
        while (i <= j) {
            while (values[i] < pivot)
                i++;
            while (values[j] > pivot)
                j--;
            if (i <= j) {
                float lower = values[j];
                values[j--] = values[i];
                values[i++] = lower;
            }
        }
        left = j < rank ? i : left;
        right = rank < i ? j : right;
    }
    return values[rank];
}
