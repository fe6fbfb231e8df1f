// Renders pairs of frames with their true flow, each in a folder as first.png, second.png and
// truth.flo. Velocity settings are chosen on these, never on the evaluation pairs.
//
//     bench_render_pairs FOLDER COUNT SEED PHOTO...
#include "io/data/arrays.h"
#include "io/data/image.h"
#include "io/system/path.h"
#include "pipeline/training/scenes/photos.h"
#include "pipeline/training/velocity/hard_scenes.h"
#include "tests/bench/log.h"

#include <stdio.h>
#include <stdlib.h>

enum { WIDTH = 640, HEIGHT = 400 };

static const char *path_of(const char *folder, int number, const char *name) {
    static char path[KG_PATH_SIZE];
    snprintf(path, sizeof path, "%s/rendered-%03d/%s", folder, number, name);
    return path;
}

static bool write_pair(const char *folder, int number, const kg_scene_recipe *recipe,
                       kg_random *random) {
    kg_arena arena = {0};
    kg_filmed_scene pair;
    float *flow = kg_arena_floats(&arena, 2 * WIDTH * HEIGHT);
    bool done = kg_scene_film(&pair, kg_scene_kind_draw(random), recipe, random, &arena);
    for (int y = 0; done && y < HEIGHT; y++)
        for (int x = 0; x < WIDTH; x++) {
            float u = 0, v = 0;
            kg_scene_motion(pair.motions, (float)x, (float)y, &u, &v);
            flow[2 * (y * WIDTH + x)] = -u;
            flow[2 * (y * WIDTH + x) + 1] = -v;
        }
    done = done && !kg_path_make_folders(path_of(folder, number, "first.png"), &BENCH_LOG) &&
           !kg_png_write_grey(path_of(folder, number, "first.png"), &pair.frames[0], &BENCH_LOG) &&
           !kg_png_write_grey(path_of(folder, number, "second.png"), &pair.frames[1], &BENCH_LOG) &&
           !kg_flo_write(path_of(folder, number, "truth.flo"), flow, WIDTH, HEIGHT, &BENCH_LOG);
    kg_arena_free(&arena);
    return done;
}

int main(int count, char **arguments) {
    if (count < 5) {
        fprintf(stderr, "usage: bench_render_pairs FOLDER COUNT SEED PHOTO...\n");
        return 2;
    }
    kg_arena arena = {0};
    kg_texts paths = {count - 4, (const char *const *)arguments + 4};
    kg_plane *photos = NULL;
    kg_random random = {strtoull(arguments[3], NULL, 10)};
    bool done = !kg_photos_read(&paths, &arena, &photos, &BENCH_LOG);
    for (int number = 0; done && number < strtol(arguments[2], NULL, 10); number++) {
        kg_scene_recipe recipe = (number % 4 == 3 ? kg_gentle_recipe : kg_hard_recipe)(
            WIDTH, HEIGHT, photos, paths.count, &random);
        done = write_pair(arguments[1], number, &recipe, &random);
    }
    kg_arena_free(&arena);
    return !done;
}
