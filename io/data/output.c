#include "io/data/output.h"

#include "io/data/destination.h"
#include "io/system/descriptor.h"

#include <errno.h>
#include <libavutil/bprint.h>
#include <stdlib.h>
#include <unistd.h>

struct kg_output {
    kg_descriptor file;
    AVBPrint record;
    const kg_logger *log;
    kg_status status;
    char name[KG_PATH_SIZE];
};

static kg_status check(kg_output *output, int error) {
    if (error < 0 && !output->status) {
        kg_descriptor_cut_back(&output->file);
        output->status = kg_write_failure(output->name, error, output->log);
    }
    return output->status;
}

kg_status kg_output_open(kg_output **output, const char *path, const kg_logger *log) {
    kg_output *self = *output = calloc(1, sizeof *self);
    if (!self)
        return kg_out_of_memory(log);
    self->log = log;
    av_bprint_init(&self->record, 0, AV_BPRINT_SIZE_UNLIMITED);
    kg_output_name(self->name, path);
    int error =
        kg_path_is_url(path) ? AVERROR_PROTOCOL_NOT_FOUND : kg_descriptor_create(&self->file, path);
    kg_status status = check(self, error);
    if (status)
        kg_output_close(output);
    return status;
}

void kg_output_add(kg_output *output, const void *bytes, size_t size) {
    av_bprint_append_data(&output->record, bytes, size);
}

void kg_output_print(kg_output *output, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    av_vbprintf(&output->record, format, arguments);
    va_end(arguments);
}

kg_status kg_output_write(kg_output *output, const void *bytes, size_t size) {
    if (!output->status && check(output, kg_descriptor_write(&output->file, bytes, size)) == KG_OK)
        kg_descriptor_mark_whole(&output->file);
    return check(output, 0);
}

kg_status kg_output_commit(kg_output *output) {
    AVBPrint *record = &output->record;
    kg_status status = av_bprint_is_complete(record)
                           ? kg_output_write(output, record->str, record->len)
                           : check(output, AVERROR(ENOMEM));
    av_bprint_clear(record);
    return status;
}

kg_status kg_output_rewrite_start(kg_output *output, const void *bytes, size_t size) {
    bool done = pwrite(output->file.number, bytes, size, 0) == (ssize_t)size;
    return check(output, done ? 0 : AVERROR(errno));
}

kg_status kg_output_close(kg_output **output) {
    kg_output *self = *output;
    if (!self)
        return KG_OK;
    kg_output_commit(self);
    kg_status status = check(self, kg_descriptor_close(&self->file));
    av_bprint_finalize(&self->record, NULL);
    free(self);
    *output = NULL;
    return status;
}

kg_status kg_output_close_whole(kg_output **output, const char *path) {
    bool is_regular = (*output)->file.is_regular;
    kg_status status = kg_output_close(output);
    if (status != KG_OK && is_regular)
        unlink(path);
    return status;
}

kg_status kg_file_write(const char *path, const void *bytes, size_t size, const kg_logger *log) {
    kg_output *output;
    kg_status status = kg_output_open(&output, path, log);
    if (status)
        return status;
    kg_output_write(output, bytes, size);
    return kg_output_close_whole(&output, path);
}
