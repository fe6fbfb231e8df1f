#include "models/core/model_file.h"

#include "common/memory.h"
#include "common/numbers.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <jansson.h>
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

enum { LENGTH_BYTES = 8, LONGEST_HEADER = 4 << 20, MOST_VALUES = 1 << 28, CHECKSUM_SIZE = 9 };

static const char METADATA[] = "__metadata__", CHECKSUM[] = "kinegate_checksum",
                  BUILTIN[] = "builtin";

extern const unsigned char kg_builtin_cfgrbm[], kg_builtin_hgae[];
extern const size_t kg_builtin_cfgrbm_size, kg_builtin_hgae_size;

static const struct {
    const char *kind, *name;
    const unsigned char *bytes;
    const size_t *size;
} BUILTINS[] = {{"cfgrbm", "builtin:cfgrbm", kg_builtin_cfgrbm, &kg_builtin_cfgrbm_size},
                {"hgae", "builtin:hgae", kg_builtin_hgae, &kg_builtin_hgae_size}};

struct kg_model_file {
    const kg_logger *log;
    kg_arena arena;
    json_t *header;
    const char *name, *kind, *recipe;
    kg_tensor *tensors;
    int format, count;
};

#define refuse(file, format, ...)                                                                  \
    kg_fail((file)->log, KG_FAILED, "%s: " format, (file)->name, __VA_ARGS__)

static kg_status read_metadata(kg_model_file *file) {
    const char *version = NULL;
    if (json_unpack(file->header, "{s:{s:s,s:s,s:s}}", METADATA, "kinegate_format", &version,
                    "kind", &file->kind, "recipe", &file->recipe))
        return refuse(file, "%s", "not a kinegate model: it has no format version, kind or recipe");
    char *end = NULL;
    long number = strtol(version, &end, 10);
    if (*end || number < 1 || number > KG_MODEL_FORMAT)
        return refuse(file, "the model has format %.20s, and this kinegate reads up to format %d",
                      version, KG_MODEL_FORMAT);
    file->format = (int)number;
    return KG_OK;
}

static bool read_shape(const json_t *shape, json_int_t bytes, kg_tensor *tensor) {
    size_t rank = json_array_size(shape);
    if (rank < 1 || rank > 2)
        return false;
    json_int_t rows = rank == 2 ? json_integer_value(json_array_get(shape, 0)) : 1;
    json_int_t columns = json_integer_value(json_array_get(shape, rank - 1));
    if (rows < 1 || columns < 1 || columns > MOST_VALUES / rows)
        return false;
    tensor->rows = (int)rows;
    tensor->columns = (int)columns;
    return rows * columns * (json_int_t)sizeof(float) == bytes;
}

static size_t tensor_bytes(const kg_tensor *tensor) {
    return sizeof(float) * tensor->rows * tensor->columns;
}

static kg_status check_values(const kg_tensor *tensor, const char *path, const kg_logger *log) {
    for (size_t i = 0; i < tensor_bytes(tensor) / sizeof(float); i++)
        if (!(fabsf(tensor->values[i]) <= KG_LARGEST_STORED_VALUE))
            return kg_fail(log, KG_FAILED, "%s: tensor '%.80s' holds a value that is %s", path,
                           tensor->name,
                           isfinite(tensor->values[i]) ? "too large to be a weight" : "not finite");
    return KG_OK;
}

// A sum over the tensors, so that it survives a tool that stores them in another order.
static void make_checksum(char text[CHECKSUM_SIZE], const kg_tensor *tensors, int count) {
    uint32_t sum = 0;
    for (const kg_tensor *tensor = tensors; tensor < tensors + count; tensor++)
        sum += crc32_z(crc32_z(0, (const Bytef *)tensor->name, strlen(tensor->name)),
                       (const Bytef *)tensor->values, tensor_bytes(tensor));
    snprintf(text, CHECKSUM_SIZE, "%08" PRIx32, sum);
}

static kg_status verify_checksum(const kg_model_file *file) {
    const char *stored =
        json_string_value(json_object_get(json_object_get(file->header, METADATA), CHECKSUM));
    if (!stored)
        return KG_OK;
    char actual[CHECKSUM_SIZE];
    make_checksum(actual, file->tensors, file->count);
    if (strcmp(stored, actual) == 0)
        return KG_OK;
    return refuse(file,
                  "the file is damaged: its values do not match its checksum (if you edited them, "
                  "remove the metadata key %s)",
                  CHECKSUM);
}

// `unclaimed` counts down the data, so that overlapping tensors cannot outgrow their file.
static kg_status read_tensor(kg_model_file *file, const char *name, json_t *entry,
                             const uint8_t *data, size_t size, size_t *unclaimed) {
    const char *type = NULL;
    json_t *shape = NULL;
    json_int_t begin = 0, end = 0;
    if (json_unpack(entry, "{s:s,s:o,s:[II!]}", "dtype", &type, "shape", &shape, "data_offsets",
                    &begin, &end) ||
        begin < 0 || end < begin)
        return refuse(file, "tensor '%.80s' is malformed", name);
    if (strcmp(type, "F32") != 0)
        return refuse(file, "tensor '%.80s' is %.20s, and must be F32", name, type);
    kg_tensor *tensor = &file->tensors[file->count++];
    size_t bytes = (size_t)(end - begin);
    if (!read_shape(shape, end - begin, tensor))
        return refuse(file, "tensor '%.80s' has a shape that does not fit its data", name);
    if ((uint64_t)end > size || bytes > *unclaimed)
        return refuse(file, "the file is truncated inside tensor '%.80s'", name);
    *unclaimed -= bytes;
    tensor->name = name;
    tensor->values = kg_arena_alloc(&file->arena, 1, bytes);
    if (!tensor->values)
        return kg_out_of_memory(file->log);
    memcpy(tensor->values, data + begin, bytes);
    return check_values(tensor, file->name, file->log);
}

static kg_status read_tensors(kg_model_file *file, const uint8_t *data, size_t size) {
    file->tensors = kg_arena_alloc(&file->arena, json_object_size(file->header), sizeof(kg_tensor));
    if (!file->tensors)
        return kg_out_of_memory(file->log);
    size_t unclaimed = size;
    const char *name = NULL;
    json_t *entry = NULL;
    json_object_foreach(file->header, name, entry) {
        if (strcmp(name, METADATA) != 0 && read_tensor(file, name, entry, data, size, &unclaimed))
            return KG_FAILED;
    }
    return unclaimed ? refuse(file, "%zu bytes belong to no tensor", unclaimed)
                     : verify_checksum(file);
}

static kg_status read_contents(kg_model_file *file, const uint8_t *bytes, size_t size) {
    uint64_t length = 0;
    if (size <= LENGTH_BYTES)
        return refuse(file, "%s", "the file is empty or truncated");
    memcpy(&length, bytes, LENGTH_BYTES);
    bytes += LENGTH_BYTES;
    size -= LENGTH_BYTES;
    if (*bytes != '{' || length > LONGEST_HEADER)
        return refuse(file, "%s", "not a safetensors model");
    if (length > size)
        return refuse(file, "%s", "the file is truncated inside its header");
    json_error_t error;
    file->header = json_loadb((const char *)bytes, length, JSON_REJECT_DUPLICATES, &error);
    if (!file->header)
        return refuse(file, "the model's header is damaged: %s", error.text);
    kg_status status = read_metadata(file);
    return status ? status : read_tensors(file, bytes + length, size - length);
}

kg_status kg_model_file_parse(kg_model_file **handle, const void *bytes, size_t size,
                              const char *name, const kg_logger *log) {
    size_t name_size = strlen(name) + 1;
    kg_model_file *file = *handle = calloc(1, sizeof *file + name_size);
    if (!file)
        return kg_out_of_memory(log);
    file->log = log;
    file->name = memcpy(file + 1, name, name_size);
    kg_status status = read_contents(file, bytes, size);
    if (status)
        kg_model_file_close(handle);
    return status;
}

kg_status kg_model_file_read(kg_model_file **file, const char *path, const kg_logger *log) {
    *file = NULL;
    struct stat about;
    if (stat(path, &about))
        return kg_fail(log, KG_FAILED, "%s: %s", path, strerror(errno));
    if (!S_ISREG(about.st_mode))
        return kg_fail(log, KG_FAILED, "%s: not a model file", path);
    if (!about.st_size)
        return kg_model_file_parse(file, "", 0, path, log);
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return kg_fail(log, KG_FAILED, "%s: %s", path, strerror(errno));
    void *bytes = mmap(NULL, about.st_size, PROT_READ, MAP_PRIVATE, descriptor, 0);
    close(descriptor);
    if (bytes == MAP_FAILED)
        return kg_fail(log, KG_FAILED, "%s: %s", path, strerror(errno));
    kg_status status = kg_model_file_parse(file, bytes, about.st_size, path, log);
    munmap(bytes, about.st_size);
    return status;
}

static kg_status open_named(kg_model_file **file, const char *name, const char *kind,
                            const kg_logger *log) {
    size_t length = strcspn(name, ":");
    if (length != strlen(BUILTIN) || strncmp(name, BUILTIN, length) != 0)
        return kg_model_file_read(file, name, log);
    const char *wanted = name[length] ? name + length + 1 : kind;
    for (int i = 0; wanted && i < KG_COUNT(BUILTINS); i++)
        if (strcmp(wanted, BUILTINS[i].kind) == 0)
            return kg_model_file_parse(file, BUILTINS[i].bytes, *BUILTINS[i].size, BUILTINS[i].name,
                                       log);
    return kg_fail(log, KG_INVALID, "%s: the built-in models are %s and %s", name, BUILTINS[0].name,
                   BUILTINS[1].name);
}

kg_status kg_model_file_open(kg_model_file **file, const char *name, const char *kind,
                             const kg_logger *log) {
    *file = NULL;
    kg_status status = open_named(file, name, kind, log);
    if (!status && kind && (status = kg_model_file_expect(*file, kind)))
        kg_model_file_close(file);
    return status;
}

void kg_model_file_close(kg_model_file **file) {
    if (!*file)
        return;
    json_decref((*file)->header);
    kg_arena_free(&(*file)->arena);
    free(*file);
    *file = NULL;
}

const char *kg_model_file_name(const kg_model_file *file) {
    return file->name;
}

int kg_model_file_format(const kg_model_file *file) {
    return file->format;
}

const char *kg_model_file_kind(const kg_model_file *file) {
    return file->kind;
}

const char *kg_model_file_recipe(const kg_model_file *file) {
    return file->recipe;
}

kg_status kg_model_file_expect(const kg_model_file *file, const char *kind) {
    if (strcmp(file->kind, kind) == 0)
        return KG_OK;
    return refuse(file, "the model is of kind '%.40s', where '%s' is needed", file->kind, kind);
}

const kg_tensor *kg_model_file_tensors(const kg_model_file *file, int *count) {
    *count = file->count;
    return file->tensors;
}

const kg_tensor *kg_model_file_tensor(const kg_model_file *file, const char *name) {
    for (int i = 0; i < file->count; i++)
        if (strcmp(file->tensors[i].name, name) == 0)
            return &file->tensors[i];
    return NULL;
}

kg_status kg_model_file_find(const kg_model_file *file, const char *name, kg_tensor *tensor) {
    const kg_tensor *found = kg_model_file_tensor(file, name);
    if (!found)
        return refuse(file, "tensor '%s' is missing", name);
    *tensor = *found;
    return KG_OK;
}

kg_status kg_model_file_copy(const kg_model_file *file, const kg_tensor *tensors, int count) {
    for (const kg_tensor *wanted = tensors; wanted < tensors + count; wanted++) {
        kg_tensor found;
        if (kg_model_file_find(file, wanted->name, &found))
            return KG_FAILED;
        if (found.rows != wanted->rows || found.columns != wanted->columns)
            return refuse(file, "tensor '%s' has the shape %dx%d, and must be %dx%d", found.name,
                          found.rows, found.columns, wanted->rows, wanted->columns);
        memcpy(wanted->values, found.values, sizeof(float) * found.rows * found.columns);
    }
    return KG_OK;
}

static char *make_header(const char *kind, const char *recipe, const kg_tensor *tensors,
                         int count) {
    char checksum[CHECKSUM_SIZE];
    make_checksum(checksum, tensors, count);
    json_t *header = json_pack("{s:{s:o,s:s,s:s,s:s}}", METADATA, "kinegate_format",
                               json_sprintf("%d", KG_MODEL_FORMAT), "kind", kind, "recipe", recipe,
                               CHECKSUM, checksum);
    json_int_t begin = 0;
    int failed = 0;
    for (const kg_tensor *tensor = tensors; tensor < tensors + count; tensor++) {
        json_int_t end = begin + (json_int_t)tensor_bytes(tensor);
        failed |= json_object_set_new(header, tensor->name,
                                      json_pack("{s:s,s:[ii],s:[II]}", "dtype", "F32", "shape",
                                                tensor->rows, tensor->columns, "data_offsets",
                                                begin, end));
        begin = end;
    }
    char *text = failed ? NULL : json_dumps(header, JSON_COMPACT);
    json_decref(header);
    return text;
}

static bool write_contents(FILE *out, const char *header, const kg_tensor *tensors, int count) {
    uint64_t length = (strlen(header) + 7) / 8 * 8;
    fwrite(&length, sizeof length, 1, out);
    fprintf(out, "%-*s", (int)length, header);
    for (int i = 0; i < count; i++)
        fwrite(tensors[i].values, 1, tensor_bytes(&tensors[i]), out);
    bool written = !fflush(out) && !ferror(out) && !fsync(fileno(out));
    return !fclose(out) && written;
}

kg_status kg_model_file_write(const char *path, const char *kind, const char *recipe,
                              const kg_tensor *tensors, int count, const kg_logger *log) {
    for (int i = 0; i < count; i++)
        if (check_values(&tensors[i], path, log))
            return KG_FAILED;
    char *header = make_header(kind, recipe, tensors, count), *draft = NULL;
    if (!header || asprintf(&draft, "%s.%ld.part", path, (long)getpid()) < 0) {
        free(header);
        return kg_out_of_memory(log);
    }
    kg_status status = KG_OK;
    FILE *out = fopen(draft, "wbx");
    if (!out || !write_contents(out, header, tensors, count) || rename(draft, path)) {
        status = kg_fail(log, KG_FAILED, "cannot write %s: %s", path, strerror(errno));
        if (out)
            remove(draft);
    }
    free(draft);
    free(header);
    return status;
}
