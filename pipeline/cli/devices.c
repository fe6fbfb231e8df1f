// kinegate devices.
#include "pipeline/cli/commands.h"
#include "pipeline/cli/terminal.h"
#include "pipeline/kinegate.h"

#include <stdio.h>

static void print_device(void *user, const char *input, const char *description) {
    printf("%s\t%s\n", input, description);
    *(bool *)user = true;
}

static kg_status list_devices(arguments *given) {
    (void)given;
    bool found = false;
    kg_status status = kg_cameras_list(print_device, &found, &terminal);
    if (!status && !found)
        kg_log(&terminal, KG_LOG_INFO, "No camera was found.");
    return status;
}

const command devices_command = {
    .name = "devices",
    .usage = "",
    .help = "List the cameras, each by the name that run takes",
    .run = list_devices,
};
