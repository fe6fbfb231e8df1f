#include "pipeline/training/papers/dataset.h"

#include "common/numbers.h"
#include "pipeline/training/scenes/photos.h"

static const char *const KINDS[] = {"shifts", "rotations", "balls", "clips", NULL};

const kg_option kg_dataset_rows[] = {
    {KG_OPTION(kg_dataset_options, kind, KG_CHOICE), .choices = KINDS, .required = true,
     .help = "Patches of photos that shift or rotate, bouncing balls, or videos"},
    {KG_OPTION(kg_dataset_options, train, KG_TEXT), .fallback = "",
     .help = "A folder of photos or videos; one in 8 is held back for validation"},
    {KG_OPTION(kg_dataset_options, test, KG_TEXT), .fallback = "",
     .help = "Another folder, for the test figures; optional"},
    {KG_OPTION(kg_dataset_options, size, KG_INT), .fallback = "13", .min = 4, .max = 256,
     .help = "The side of a frame; a video's middle square is scaled to it"},
    {KG_OPTION(kg_dataset_options, range, KG_FLOAT), .fallback = "3", .min = 0.001, .max = 180,
     .help = "The largest velocity and acceleration, in pixels or degrees"},
    {KG_OPTION(kg_dataset_options, accelerate, KG_BOOL), .fallback = "false",
     .help = "Shifts and rotations speed up, and their class is that of the acceleration"},
    {KG_OPTION(kg_dataset_options, backwards, KG_BOOL), .fallback = "false",
     .help = "Shifts and rotations start at their third frame, and go back through the first"},
    {0}};

enum { HELD_BACK_EVERY = 8 };

static kg_status read_folder(const kg_dataset *dataset, kg_training *training, const char *folder,
                             int length, kg_pictures *pictures) {
    kg_texts paths;
    kg_status status = kg_training_files(training, folder, &paths);
    if (status)
        return status;
    if (dataset->options.kind == KG_DATASET_VIDEOS)
        return kg_clips_read(training, &paths, dataset->options.size, length, pictures);
    kg_plane *photos = NULL;
    status = kg_photos_read(&paths, &training->arena, &photos, training->log);
    *pictures = (kg_pictures){paths.count, photos};
    return status;
}

// One picture is cut in two: a photo's lower part, or a clip's end, is held back.
static kg_status cut_only_picture(kg_dataset *dataset, kg_training *training, int length,
                                  kg_plane halves[2]) {
    int size = dataset->options.size,
        least = dataset->options.kind == KG_DATASET_VIDEOS ? length : 1;
    halves[0] = halves[1] = dataset->parts[KG_TRAINING].planes[0];
    int frames = halves[0].height / size, held = kg_max(frames / HELD_BACK_EVERY, least);
    if (frames - held < least)
        return kg_fail(training->log, KG_FAILED,
                       "%s: its one file is too small to hold a part back for validation",
                       dataset->options.train);
    halves[1].height = held * size;
    halves[0].height -= held * size;
    halves[1].pixels = kg_plane_row(&halves[0], halves[0].height);
    return KG_OK;
}

static kg_status hold_back(kg_dataset *dataset, kg_training *training, int length) {
    kg_pictures all = dataset->parts[KG_TRAINING];
    int count = kg_max(all.count, 2), held = kg_max(count / HELD_BACK_EVERY, 1);
    kg_plane *sorted = kg_arena_alloc(&training->arena, count, sizeof *sorted);
    if (!sorted)
        return kg_out_of_memory(training->log);
    kg_status status = all.count == 1 ? cut_only_picture(dataset, training, length, sorted) : KG_OK;
    for (int i = 0, taught = 0, kept = 0; all.count > 1 && i < count; i++) {
        bool holding = kept < held && i == (2 * kept + 1) * count / (2 * held);
        sorted[holding ? count - held + kept++ : taught++] = all.planes[i];
    }
    dataset->parts[KG_TRAINING] = (kg_pictures){count - held, sorted};
    dataset->parts[KG_VALIDATION] = (kg_pictures){held, sorted + count - held};
    return status;
}

kg_status kg_dataset_open(kg_dataset *dataset, kg_training *training, int length) {
    const kg_dataset_options *options = &dataset->options;
    if (options->kind == KG_DATASET_BALLS)
        return KG_OK;
    if (!*options->train)
        return kg_fail(training->log, KG_INVALID, "data.train must name a folder of %s",
                       options->kind == KG_DATASET_VIDEOS ? "videos" : "photos");
    kg_status status =
        read_folder(dataset, training, options->train, length, &dataset->parts[KG_TRAINING]);
    if (!status && *options->test)
        status = read_folder(dataset, training, options->test, length, &dataset->parts[KG_TEST]);
    return status ? status : hold_back(dataset, training, length);
}

bool kg_dataset_has(const kg_dataset *dataset, kg_part part) {
    return dataset->options.kind == KG_DATASET_BALLS || dataset->parts[part].count > 0;
}

bool kg_dataset_has_labels(const kg_dataset *dataset) {
    return dataset->options.kind == KG_DATASET_SHIFTS ||
           dataset->options.kind == KG_DATASET_ROTATIONS;
}

int kg_dataset_draw(const kg_dataset *dataset, kg_part part, uint64_t index, int length, int side,
                    float *pixels) {
    kg_draw draw = {.part = part,
                    .random = {(uint64_t)dataset->seed * KG_PARTS + part},
                    .length = length,
                    .side = side};
    draw.random.state = kg_random_bits(&draw.random) + index;
    draw.random.state = kg_random_bits(&draw.random);
    draw.left = kg_random_below(&draw.random, dataset->options.size - side + 1);
    draw.top = kg_random_below(&draw.random, dataset->options.size - side + 1);
    if (kg_dataset_has_labels(dataset))
        return kg_draw_warps(dataset, &draw, pixels);
    if (dataset->options.kind == KG_DATASET_BALLS)
        kg_draw_balls(dataset->options.size, &draw, pixels);
    else
        kg_draw_clip(dataset, &draw, pixels);
    return 0;
}
