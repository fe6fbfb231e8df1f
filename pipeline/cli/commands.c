#include "pipeline/cli/commands.h"

const char PURPOSE[] = "measures the motion in a video, and predicts each next frame";

const command *const COMMANDS[] = {&run_command,    &flow_command,    &train_command,
                                   &adapt_command,  &inspect_command, &config_command,
                                   &stages_command, &devices_command, NULL};
