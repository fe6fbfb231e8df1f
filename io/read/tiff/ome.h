// OME-XML, the description in an OME-TIFF. It can give each page its own place, and can cover
// several series and several files.
#pragma once

#include "io/read/tiff/layout.h"

bool kg_is_ome(const char *description);
// Fills the layout and labels the pages, which are the file's directories in order. It takes the
// first series that has the layout's size and pages in this file.
int kg_ome_read(kg_stack_layout *layout, const char *description, const char *path,
                kg_labelled_page *pages, int count);
