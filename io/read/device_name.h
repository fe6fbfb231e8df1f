// How this system's cameras are named.
#pragma once

#include "io/system/path.h"

// If `input` names a camera, gives FFmpeg's driver for it and that driver's name for it.
// Otherwise null, as for a file that exists under such a name.
const char *kg_device_driver(const char *input, char name[KG_PATH_SIZE]);
