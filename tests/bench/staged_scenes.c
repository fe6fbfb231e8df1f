// Writes one staged scene to standard output as Y4M, for prediction.py.
//
//     bench_staged_scenes steady|stop|turn|collision|appearance|accelerating SEED MOMENT FRAMES
#include "tests/bench/staged_scenes.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { WIDTH = 384, HEIGHT = 256, TEXTURE = 512 };

static const char *const KINDS[] = {"steady",    "stop",       "turn",
                                    "collision", "appearance", "accelerating"};

static int whole_number(const char *text) {
    return (int)strtol(text, NULL, 10);
}

int main(int count, char **words) {
    int kind = 0;
    while (count == 5 && kind < KG_COUNT(KINDS) && strcmp(words[1], KINDS[kind]) != 0)
        kind++;
    if (count != 5 || kind == KG_COUNT(KINDS)) {
        fprintf(stderr, "usage: %s KIND SEED MOMENT FRAMES\n", words[0]);
        return 2;
    }
    static uint8_t texels[TEXTURE * TEXTURE], pixels[WIDTH * HEIGHT];
    kg_plane texture = {texels, TEXTURE, TEXTURE, TEXTURE},
             picture = {pixels, WIDTH, WIDTH, HEIGHT};
    kg_random random = {(uint64_t)whole_number(words[2])};
    kg_scene_paint_texture(&texture, &random);
    staged_scene play =
        stage_scene(kind, kg_random_bits(&random), &texture, WIDTH, HEIGHT, whole_number(words[3]));
    printf("YUV4MPEG2 W%d H%d F25:1 Ip A1:1 Cmono XCOLORRANGE=FULL\n", WIDTH, HEIGHT);
    for (int frame = 0; frame < whole_number(words[4]); frame++) {
        if (!render_staged(&play, frame, &picture))
            return 1;
        puts("FRAME");
        fwrite(pixels, 1, sizeof pixels, stdout);
    }
    return fflush(stdout) != 0;
}
