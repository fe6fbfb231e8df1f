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
                                 .cpu = flag_value(given, "cpu"),
                                 .vectors = flag_value(given, "vectors"),
                                 .confidence = flag_value(given, "confidence"),
                                 .scale = flag_value(given, "scale")};
    static const kg_option numbers[] = {
        {KG_OPTION(kg_flow_settings, rate, KG_DOUBLE), .max = 1e9},
        {"capture-rate", KG_DOUBLE, offsetof(kg_flow_settings, capture_rate), .max = 1e9},
        {KG_OPTION(kg_flow_settings, channel, KG_INT), .min = 1, .max = 1e9},
        {KG_OPTION(kg_flow_settings, plane, KG_INT), .min = 1, .max = 1e9},
        {0}};
    kg_status status = read_threads(given, &settings.threads);
    for (const kg_option *row = numbers; row->name && !status; row++)
        status = read_flag(given, row, (char *)&settings + row->offset);
    return status ? status : kg_image_flow(&settings, &terminal);
}

static const kg_flag_info flags[] = {
    {"output", 'o', "FILE",
     .help = "The flow: .flo, .npy, .png as a picture, or .csv for the cells"},
    {"vectors", .value = "FILE", .help = "Each 8x8 cell's vector and confidence: .npy or .csv"},
    {"confidence", .value = "FILE", .help = "Each pixel's confidence: .npy, or .png as a picture"},
    {"scale", .value = "SIZE",
     .help = "The size of a pixel, such as 0.2 mm/px, or auto for a TIFF's own"},
    {"rate", .value = "FPS",
     .help = "One over the seconds between the images, for speeds (default: 25)"},
    {"capture-rate", .value = "FPS", .help = "The same, but it leaves the table's time alone"},
    {"channel", .value = "N", .help = "The channel to use, from 1, of images that have several"},
    {"plane", .value = "N", .help = "Likewise their plane of focus"},
    {"preset", .value = "NAME", .help = "fast, balanced (the default) or accurate"},
    {"model", .value = "FILE", .help = "A velocity model from train, instead of the built-in one"},
    {0}};

const command flow_command = {
    .name = "flow",
    .usage = "FIRST SECOND -o FILE [options]",
    .help = "Measure the dense flow from one image to another",
    .least_words = 2,
    .most_words = 2,
    .flags = {flags, compute_flags, writing_flags},
    .run = measure,
};
