// The image files in a folder, or that a numbered pattern names. Any other file is a list of one.
#pragma once

#include "common/status.h"

#include <stdbool.h>

// Zero-initialise.
typedef struct {
    char **names; // In natural order: f2 before f10.
    int count;
    bool has_failed;
} kg_image_list;

// Gives 0 or a negative AVERROR. Close it after a failure too.
int kg_image_list_open(kg_image_list *list, const char *input);
void kg_image_list_close(kg_image_list *list);
// Takes out thumbnails and overviews, with a warning.
int kg_image_list_drop_strays(kg_image_list *list, const kg_logger *log);

// The number after one of `words` in a file's name, or -1. "c,ch" finds 2 in t01_ch2.tif.
int kg_number_in_name(const char *path, const char *words);
