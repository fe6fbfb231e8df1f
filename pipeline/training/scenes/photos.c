#include "pipeline/training/scenes/photos.h"

#include "io/data/image.h"

kg_status kg_photos_read(const kg_texts *paths, kg_arena *arena, kg_plane **photos,
                         const kg_logger *log) {
    *photos = kg_arena_alloc(arena, paths->count, sizeof(kg_plane));
    if (!*photos)
        return kg_out_of_memory(log);
    for (int i = 0; i < paths->count; i++) {
        kg_picture picture;
        kg_status status = kg_image_read(paths->values[i], arena, &picture, log);
        if (status)
            return status;
        (*photos)[i] = picture.planes[0];
    }
    return KG_OK;
}
