// bench_render_road VIEW TRUTH.txt: writes one view of road.h to standard output, as Y4M. The truth
// has the value of --ground, and then each frame's vehicle and its speed.
#include "tests/bench/road.h"

#include <limits.h>
#include <string.h>

int main(int count, char **arguments) {
    for (int i = 0; count == 3 && i < KG_COUNT(ROAD_VIEWS); i++) {
        const road_view *view = &ROAD_VIEWS[i];
        FILE *truth = strcmp(view->name, arguments[1]) ? NULL : fopen(arguments[2], "w");
        if (!truth)
            continue;
        char marks[256];
        road_marks(view, marks);
        fprintf(truth, "%s\n", marks);
        int frames = road_film(view, INT_MAX, stdout);
        for (int frame = 0; frame < frames; frame++) {
            road_moment now = road_at(view, frame);
            fprintf(truth, "%d %g\n", (int)(now.vehicle - ROAD_VEHICLES), now.speed);
        }
        return fclose(truth) != 0;
    }
    fputs("usage: bench_render_road VIEW TRUTH.txt > road.y4m\n", stderr);
    return 2;
}
