// The cameras on this machine.
#pragma once

#include "common/status.h"

// `input` is what a reader takes to open the camera.
typedef void kg_device_found(void *user, const char *input, const char *description);

kg_status kg_devices_list(kg_device_found *found, void *user, const kg_logger *log);
