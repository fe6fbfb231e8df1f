// Models as safetensors files of float32 matrices, with a kind, a format version, a recipe and a
// checksum.
#pragma once

#include "common/status.h"

#include <stddef.h>

// Raise this when a tensor's name, shape or meaning changes, or a new one must not be ignored, and
// go on reading the files in tests/stored/.
enum { KG_MODEL_FORMAT = 1 };

// No training gives a weight this large, and products of larger ones overflow.
#define KG_LARGEST_STORED_VALUE 1e6f

// Row-major. A vector has one row.
typedef struct {
    const char *name;
    int rows, columns;
    float *values;
} kg_tensor;

typedef struct kg_model_file kg_model_file;

// Both refuse, by name, a file that is truncated, malformed, non-finite, of a later format, or that
// has a checksum and fails it. `name` stands for the file in messages. The logger must outlive the
// result.
kg_status kg_model_file_read(kg_model_file **file, const char *path, const kg_logger *log);
kg_status kg_model_file_parse(kg_model_file **file, const void *bytes, size_t size,
                              const char *name, const kg_logger *log);
// As kg_model_file_read, but `name` may also be "builtin:KIND", or "builtin" for that of `kind`.
// Unless `kind` is null, a model of another kind is refused.
kg_status kg_model_file_open(kg_model_file **file, const char *name, const char *kind,
                             const kg_logger *log);
void kg_model_file_close(kg_model_file **file);

const char *kg_model_file_name(const kg_model_file *file);
int kg_model_file_format(const kg_model_file *file);
const char *kg_model_file_kind(const kg_model_file *file);
const char *kg_model_file_recipe(const kg_model_file *file);
// Fails, naming both kinds, unless the file holds a model of this kind.
kg_status kg_model_file_expect(const kg_model_file *file, const char *kind);

// These live as long as the file.
const kg_tensor *kg_model_file_tensors(const kg_model_file *file, int *count);
const kg_tensor *kg_model_file_tensor(const kg_model_file *file, const char *name); // Or null.
// The same, but a missing tensor is a failure.
kg_status kg_model_file_find(const kg_model_file *file, const char *name, kg_tensor *tensor);
// Fills each tensor's values from the one of its name, which must have its shape.
kg_status kg_model_file_copy(const kg_model_file *file, const kg_tensor *tensors, int count);

// Replaces `path` atomically. Values that reading would refuse are refused here too.
kg_status kg_model_file_write(const char *path, const char *kind, const char *recipe,
                              const kg_tensor *tensors, int count, const kg_logger *log);
