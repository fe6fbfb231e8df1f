// Photos as the textures of rendered scenes.
#pragma once

#include "common/plane.h"
#include "config/option.h"

// The luma of each image, in the arena.
kg_status kg_photos_read(const kg_texts *paths, kg_arena *arena, kg_plane **photos,
                         const kg_logger *log);
