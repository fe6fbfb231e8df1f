#pragma once

#include "pipeline/cli/arguments.h"

extern const command run_command, flow_command, train_command, adapt_command, inspect_command,
    config_command, stages_command, devices_command;

extern const command *const COMMANDS[]; // Null-terminated.
extern const char PURPOSE[];            // Follows the program's name.
