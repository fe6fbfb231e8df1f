#include "models/scene/kernels.h"

KG_KERNEL_CHOOSER(kg_scene_kernels, kg_scene_kernels_for)
