#pragma once

#include "pipeline/cli/arguments.h"

extern const command run_command, flow_command, train_command, adapt_command, config_command,
    stages_command, devices_command;
