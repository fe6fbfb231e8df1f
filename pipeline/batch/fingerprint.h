// Numbers that change when what an output is made from does.
#pragma once

#include "pipeline/graph/graph.h"

uint64_t kg_text_fingerprint(const char *text);
// Of a file's name, size and time of change. 0 if there is no such file.
uint64_t kg_file_fingerprint(const char *path);
// Of 4 KiB from a file's middle, to tell apart two of one size.
uint64_t kg_middle_fingerprint(const char *path);
// Of every file that the input stands for. It does not depend on the folder that they are in.
uint64_t kg_input_fingerprint(const char *input);
// What receipts of format 1 hold for a URL. One with a token in its query matches none of them,
// since they cannot tell which token it was.
uint64_t kg_url_first_fingerprint(const char *url);
// Of the options that a running stage has changed from their defaults. 0 if there are none. With
// `as_first`, the defaults of release 0.1.0 count as defaults too.
uint64_t kg_options_fingerprint(const kg_vertex *vertex, bool as_first, kg_arena *arena);
// Of a running stage's options and models, and those of the stages that it reads. The names of the
// input and the outputs are no part of it.
uint64_t kg_vertex_fingerprint(const kg_graph *graph, const kg_vertex *vertex, kg_arena *arena);
