#include "pipeline/training/sequence/source.h"

#include "common/numbers.h"
#include "pipeline/training/photos.h"

static const char *const KINDS[] = {"shifts", "rotations", "balls", "clips", NULL};

const kg_option kg_source_rows[] = {
    {KG_OPTION(kg_source_options, kind, KG_CHOICE), .choices = KINDS, .required = true,
     .help = "Patches of photos that shift or rotate, bouncing balls, or videos"},
    {KG_OPTION(kg_source_options, train, KG_TEXT), .fallback = "",
     .help = "A folder of photos or videos; one in 8 is held back for validation"},
    {KG_OPTION(kg_source_options, test, KG_TEXT), .fallback = "",
     .help = "Another folder, for the test figures; optional"},
    {KG_OPTION(kg_source_options, size, KG_INT), .fallback = "13", .min = 4, .max = 256,
     .help = "The side of a frame; a video's middle square is scaled to it"},
    {KG_OPTION(kg_source_options, range, KG_FLOAT), .fallback = "3", .min = 0.001, .max = 180,
     .help = "The largest velocity and acceleration, in pixels or degrees"},
    {KG_OPTION(kg_source_options, accelerate, KG_BOOL), .fallback = "false",
     .help = "Shifts and rotations speed up, and their class is that of the acceleration"},
    {KG_OPTION(kg_source_options, backwards, KG_BOOL), .fallback = "false",
     .help = "Shifts and rotations start at their third frame, and go back through the first"},
    {0}};

enum { HELD_BACK_EVERY = 8 };

static kg_status read_folder(const kg_source *source, kg_training *training, const char *folder,
                             int length, kg_pictures *pictures) {
    kg_texts paths;
    kg_status status = kg_training_files(training, folder, &paths);
    if (status)
        return status;
    if (source->options.kind == KG_CLIPS)
        return kg_clips_read(training, &paths, source->options.size, length, pictures);
    kg_plane *photos = NULL;
    status = kg_photos_read(&paths, &training->arena, &photos, training->log);
    *pictures = (kg_pictures){paths.count, photos};
    return status;
}

// One picture is cut in two: a photo's lower part, or a clip's end, is held back.
static kg_status cut_only_picture(kg_source *source, kg_training *training, int length,
                                  kg_plane halves[2]) {
    int size = source->options.size, least = source->options.kind == KG_CLIPS ? length : 1;
    halves[0] = halves[1] = source->parts[KG_TRAINING].planes[0];
    int frames = halves[0].height / size, held = kg_max(frames / HELD_BACK_EVERY, least);
    if (frames - held < least)
        return kg_fail(training->log, KG_FAILED,
                       "%s: its one file is too small to hold a part back for validation",
                       source->options.train);
    halves[1].height = held * size;
    halves[0].height -= held * size;
    halves[1].pixels = kg_plane_row(&halves[0], halves[0].height);
    return KG_OK;
}

static kg_status hold_back(kg_source *source, kg_training *training, int length) {
    kg_pictures all = source->parts[KG_TRAINING];
    int count = kg_max(all.count, 2), held = kg_max(count / HELD_BACK_EVERY, 1);
    kg_plane *sorted = kg_arena_alloc(&training->arena, count, sizeof *sorted);
    if (!sorted)
        return kg_out_of_memory(training->log);
    kg_status status = all.count == 1 ? cut_only_picture(source, training, length, sorted) : KG_OK;
    for (int i = 0, taught = 0, kept = 0; all.count > 1 && i < count; i++) {
        bool holding = kept < held && i == (2 * kept + 1) * count / (2 * held);
        sorted[holding ? count - held + kept++ : taught++] = all.planes[i];
    }
    source->parts[KG_TRAINING] = (kg_pictures){count - held, sorted};
    source->parts[KG_VALIDATION] = (kg_pictures){held, sorted + count - held};
    return status;
}

kg_status kg_source_open(kg_source *source, kg_training *training, int length) {
    const kg_source_options *options = &source->options;
    if (options->kind == KG_BALLS)
        return KG_OK;
    if (!*options->train)
        return kg_fail(training->log, KG_INVALID, "data.train must name a folder of %s",
                       options->kind == KG_CLIPS ? "videos" : "photos");
    kg_status status =
        read_folder(source, training, options->train, length, &source->parts[KG_TRAINING]);
    if (!status && *options->test)
        status = read_folder(source, training, options->test, length, &source->parts[KG_TEST]);
    return status ? status : hold_back(source, training, length);
}

bool kg_source_has(const kg_source *source, kg_part part) {
    return source->options.kind == KG_BALLS || source->parts[part].count > 0;
}

bool kg_source_has_labels(const kg_source *source) {
    return source->options.kind == KG_SHIFTS || source->options.kind == KG_ROTATIONS;
}

int kg_source_draw(const kg_source *source, kg_part part, uint64_t index, int length, int side,
                   float *pixels) {
    kg_draw draw = {.part = part,
                    .random = {(uint64_t)source->seed * KG_PARTS + part},
                    .length = length,
                    .side = side};
    draw.random.state = kg_random_bits(&draw.random) + index;
    draw.random.state = kg_random_bits(&draw.random);
    draw.left = kg_random_below(&draw.random, source->options.size - side + 1);
    draw.top = kg_random_below(&draw.random, source->options.size - side + 1);
    if (kg_source_has_labels(source))
        return kg_draw_warps(source, &draw, pixels);
    if (source->options.kind == KG_BALLS)
        kg_draw_balls(source->options.size, &draw, pixels);
    else
        kg_draw_clip(source, &draw, pixels);
    return 0;
}
