#include "pipeline/batch/fingerprint.h"

#include "common/fnv.h"
#include "io/read/image_list.h"
#include "io/read/playlist.h"
#include "io/system/libav.h"
#include "io/system/redact.h"

#include <fcntl.h>
#include <libavutil/sha.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

// Receipts hold the results, so none of this may change.

static uint64_t add_number(uint64_t hash, uint64_t number) {
    return kg_fnv_bytes(hash, &number, sizeof number);
}

uint64_t kg_text_fingerprint(const char *text) {
    return kg_fnv_text(KG_FNV_EMPTY, text);
}

uint64_t kg_file_fingerprint(const char *path) {
    struct stat file;
    if (stat(path, &file) != 0)
        return 0;
    uint64_t hash = add_number(kg_text_fingerprint(av_basename(path)), file.st_size);
    return add_number(add_number(hash, file.st_mtim.tv_sec), file.st_mtim.tv_nsec);
}

uint64_t kg_middle_fingerprint(const char *path) {
    uint8_t bytes[4096];
    int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file < 0)
        return 0;
    ssize_t size = pread(file, bytes, sizeof bytes, lseek(file, 0, SEEK_END) / 2);
    close(file);
    return kg_fnv_bytes(KG_FNV_EMPTY, bytes, size > 0 ? size : 0);
}

static void add_file(void *sum, const char *path) {
    *(uint64_t *)sum += kg_file_fingerprint(path);
}

// A token may be all that tells two videos apart. The hash is a slow one, so that a receipt is of
// little use for guessing a password.
static uint64_t url_fingerprint(const char *url) {
    enum { ROUNDS = 10000 };
    uint64_t digest[4] = {0};
    struct AVSHA *hash = av_sha_alloc();
    for (int i = 0; hash && i < ROUNDS; i++) {
        av_sha_init(hash, 256);
        av_sha_update(hash, (const uint8_t *)digest, sizeof digest);
        av_sha_update(hash, (const uint8_t *)url, i ? 0 : strlen(url));
        av_sha_final(hash, (uint8_t *)digest);
    }
    av_free(hash);
    return *digest ? *digest : kg_text_fingerprint(url);
}

uint64_t kg_url_first_fingerprint(const char *url) {
    char shown[KG_PATH_SIZE], start[KG_PATH_SIZE];
    size_t length = strcspn(url, "?");
    av_strlcpy(start, url, FFMIN(length + 1, sizeof start));
    kg_redact(shown, sizeof shown, start);
    av_strlcat(shown, url + length, sizeof shown);
    return kg_text_fingerprint(shown);
}

uint64_t kg_input_fingerprint(const char *input) {
    if (kg_path_is_url(input))
        return url_fingerprint(input);
    uint64_t sum = 0;
    kg_image_list images = {0};
    if (kg_image_list_open(&images, input) >= 0 && images.count &&
        strcmp(*images.names, input) != 0) {
        for (int i = 0; i < images.count; i++)
            add_file(&sum, images.names[i]);
        input = images.names[images.count / 2];
    }
    kg_playlist_find(input, add_file, &sum);
    sum += kg_file_fingerprint(input) + kg_middle_fingerprint(input);
    kg_image_list_close(&images);
    return sum;
}

static uint64_t add_node(uint64_t hash, const kg_node *node) {
    hash = kg_fnv_text(kg_fnv_text(hash, node->key ? node->key : ""), node->text);
    for (const kg_node *child = node->first; child; child = child->next)
        hash = add_node(hash, child);
    return kg_fnv_text(hash, "");
}

static const kg_node *write_option(const kg_option *table, const void *state, kg_arena *arena) {
    kg_node *map = kg_node_make(arena, KG_NODE_MAP, NULL);
    kg_options_write(table, state, map, arena);
    return map ? map->first : NULL;
}

// 0 for a default, so that an option that a later release adds changes nothing.
static uint64_t option_fingerprint(const kg_vertex *vertex, kg_option row, kg_arena *arena) {
    row.required = false;
    const kg_option table[] = {row, {0}};
    void *defaults = kg_arena_alloc(arena, 1, vertex->type->state_size);
    const kg_node *given = write_option(table, vertex->stage.state, arena);
    if (!defaults || !given || kg_options_read(table, defaults, NULL, arena, NULL))
        return 0;
    for (const kg_path_use *use = vertex->paths; use; use = use->next)
        if (!strcmp(use->path, given->text))
            return use->use == KG_USE_READ && vertex->place > 0 ? kg_input_fingerprint(use->path)
                                                                : 0;
    const kg_node *usual = write_option(table, defaults, arena);
    uint64_t hash = add_node(KG_FNV_EMPTY, given);
    return usual && add_node(KG_FNV_EMPTY, usual) == hash ? 0 : hash;
}

uint64_t kg_options_fingerprint(const kg_vertex *vertex, bool as_first, kg_arena *arena) {
    uint64_t sum = 0;
    kg_option row;
    for (int i = 0; kg_option_at(vertex->type->options, i, &row); i++) {
        uint64_t hash = option_fingerprint(vertex, row, arena);
        row.fallback = row.first_fallback;
        sum += hash && as_first && row.fallback ? option_fingerprint(vertex, row, arena) : hash;
    }
    return sum;
}

uint64_t kg_vertex_fingerprint(const kg_graph *graph, const kg_vertex *vertex, kg_arena *arena) {
    uint64_t hashes[KG_MOST_STAGES] = {0};
    for (int place = 0; place <= vertex->place; place++) {
        const kg_vertex *each = graph->order[place];
        if (each != vertex && !(vertex->upstream >> place & 1))
            continue;
        uint64_t options = kg_options_fingerprint(each, false, arena);
        uint64_t hash =
            add_number(add_number(kg_text_fingerprint(each->type->name), options), *hashes);
        for (int i = 0; i < KG_MOST_INPUTS; i++)
            if (each->inputs[i].type)
                hash = add_number(hash, hashes[each->from[i]->place]);
        hashes[place] = hash;
    }
    return hashes[vertex->place];
}
