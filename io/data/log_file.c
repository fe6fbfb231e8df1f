#include "io/data/log_file.h"

#include "io/system/path.h"

#include <errno.h>
#include <unistd.h>

bool kg_is_log(const char *path) {
    return kg_path_ends_with(path, ".jsonl") || kg_path_ends_with(path, ".csv");
}

// A live run dates its segments, and lists only a few.
bool kg_is_live_playlist(const char *path) {
    char text[1 << 13] = "";
    FILE *file = fopen(path, "re");
    if (!file)
        return false;
    bool is_short = fread(text, 1, sizeof text - 1, file) < sizeof text - 1;
    fclose(file);
    return is_short && strstr(text, "#EXT-X-PROGRAM-DATE-TIME");
}

// -1 if it cannot be read.
static int byte_at(const kg_descriptor *file, int64_t place) {
    unsigned char byte;
    return pread(file->number, &byte, 1, place) == 1 ? byte : -1;
}

// A file that ends within the heading has it too.
static bool has_heading(const kg_descriptor *file, const char *heading) {
    for (int64_t i = 0; heading[i] && i < file->whole; i++)
        if (byte_at(file, i) != (unsigned char)heading[i])
            return false;
    return true;
}

// Whether the line is an object that never closes, or the zeros that a power cut leaves.
static bool is_torn_json(const kg_descriptor *file, int64_t start) {
    int depth = 0;
    bool is_in_text = false;
    if (byte_at(file, start) != '{')
        return byte_at(file, start) == 0;
    for (int64_t i = start; i < file->whole; i++) {
        int byte = byte_at(file, i);
        i += byte == '\\';
        is_in_text ^= byte == '"';
        depth += is_in_text ? 0 : (byte == '{') - (byte == '}');
    }
    return depth > 0 || byte_at(file, file->whole - 1) == 0;
}

int kg_log_file_continue(kg_descriptor *file, const char *path, const char *heading) {
    int error = kg_descriptor_append(file, path);
    if (error < 0)
        return error;
    if (heading && !has_heading(file, heading)) {
        kg_descriptor_close(file);
        return AVERROR(EEXIST);
    }
    int64_t line = file->whole;
    while (line > 0 && byte_at(file, line - 1) != '\n')
        line--;
    if (line == file->whole)
        return 0;
    if (heading || is_torn_json(file, line)) {
        file->whole = line;
        kg_descriptor_cut_back(file);
        return 0;
    }
    error = kg_descriptor_write(file, "\n", 1);
    kg_descriptor_mark_whole(file);
    return error;
}
