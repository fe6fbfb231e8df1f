// Writes one traffic scene to standard output as Y4M, for unusual.py.
//
//     bench_traffic_scene none|wrong-way|wrong-place|too-fast SEED MOMENT FRAMES
#include "tests/bench/traffic_scene.h"

#include <stdlib.h>
#include <string.h>

static const char *const KINDS[] = {"none", "wrong-way", "wrong-place", "too-fast"};

int main(int count, char **words) {
    for (int kind = 0; count == 5 && kind < KG_COUNT(KINDS); kind++)
        if (strcmp(words[1], KINDS[kind]) == 0)
            return !render_traffic(stdout, kind, strtoull(words[2], NULL, 10),
                                   (int)strtol(words[3], NULL, 10),
                                   (int)strtol(words[4], NULL, 10));
    fprintf(stderr, "usage: %s KIND SEED MOMENT FRAMES\n", words[0]);
    return 2;
}
