// kinegate flow.
#include "pipeline/cli/commands.h"
#include "pipeline/cli/terminal.h"
#include "pipeline/kinegate.h"

static kg_status measure(arguments *given) {
    kg_flow_settings settings = {.struct_size = sizeof settings,
                                 .first = given->words[0],
                                 .second = given->words[1],
                                 .output = flag_value(given, "output"),
                                 .preset = flag_value(given, "preset"),
                                 .model = flag_value(given, "model"),
                                 .overwrite = has_flag(given, "overwrite"),
                                 .cpu = flag_value(given, "cpu")};
    kg_status status = read_threads(given, &settings.threads);
    return status ? status : kg_image_flow(&settings, &terminal);
}

static const kg_flag_info flags[] = {
    {"output", 'o', "FILE", .help = "The flow: .flo, .npy, or .png as a picture"},
    {"preset", .value = "NAME", .help = "fast, balanced (the default) or accurate"},
    {"model", .value = "FILE", .help = "A velocity model from train, instead of the built-in one"},
    {0}};

const command flow_command = {
    .name = "flow",
    .usage = "FIRST SECOND -o FILE [options]",
    .help = "Measure the dense flow from one image to another",
    .least_words = 2,
    .most_words = 2,
    .needs_output = true,
    .flags = {flags, compute_flags, writing_flags},
    .run = measure,
};
