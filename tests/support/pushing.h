// Footage, as NAME.nut for a run and as NAME.raw for pushing, and the library's calls on it.
#pragma once

#include "pipeline/kinegate.h"
#include "tests/support/support.h"

typedef struct {
    const char *name, *format;
    int width, height, frames;
} footage;

// It has movers, a crossing of GATE, a cut at frame 24, and uneven times.
extern const footage SCENE;
#define GATE "gate=60,0,60,180"
extern const footage FORMATS[8];

// A group's set-up, in the place of enter_folder.
int make_footage(void **state);
const char *raw_of(const footage *clip);
// Each row of each plane has no gap after it, and nothing may be read past the last.
kg_image image_at(const footage *clip, const char *raw, int frame);

kg_analyser_settings settings_for(const footage *clip, int threads, unsigned give);
// `flags` holds names and values in turn.
kg_pipeline *pipeline_with(const char *const *flags);
kg_analyser *analyser_with(kg_analyser_settings settings, const char *const *flags);
kg_status run_file(const char *input, const char *const *flags);
const kg_result *push(kg_analyser *analyser, kg_image image);
