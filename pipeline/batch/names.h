// What an input is called in events, topics and the names of files.
#pragma once

#include "common/memory.h"
#include "common/status.h"

enum { KG_NAME_DETAILS = 5 };

// A name that holds no secret of the input's. With a `detail` of 0 it is the end of the path. More
// tells cameras apart: 1 is the host, 2 adds the port, 3 the whole path, and 4 the query.
const char *kg_name_of(const char *input, int detail, kg_arena *arena);
// Whether a user may choose this name. Logs why not.
kg_status kg_name_check(const char *name, const kg_logger *log);
