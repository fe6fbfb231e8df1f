#include "io/data/output.h"

#include "io/data/destination.h"
#include "io/data/log_file.h"

#include <errno.h>
#include <libavutil/bprint.h>
#include <stdlib.h>
#include <unistd.h>

enum { MOST_HELD_BYTES = 1 << 20 };

struct kg_output {
    kg_descriptor file;
    AVBPrint record;
    const kg_logger *log;
    kg_status status;
    bool has_failed; // With no `status`, if the run outlives a full disk.
    bool is_log;     // Of a live run. After a full disk it is opened again for each record.
    AVBPrint held;   // What such a log found no room for, to write as soon as there is some.
    char *heading;   // The first record of such a CSV.
    char path[KG_PATH_SIZE], name[KG_PATH_SIZE];
};

static kg_status check(kg_output *output, int error) {
    if (error >= 0 || output->has_failed)
        return output->status;
    kg_descriptor_cut_back(&output->file);
    output->status = kg_write_failure(output->name, error, output->log);
    output->has_failed = output->status || !output->is_log;
    if (output->is_log)
        kg_descriptor_close(&output->file);
    return output->status;
}

static int write_whole(kg_output *output, const void *bytes, size_t size) {
    int error = kg_descriptor_write(&output->file, bytes, size);
    if (error >= 0)
        kg_descriptor_mark_whole(&output->file);
    return error;
}

// A table with other columns is left alone, and this one goes on beside it.
static int move_beside(kg_output *output) {
    char pattern[KG_PATH_SIZE];
    if (!kg_pattern_beside(pattern, output->path, ".csv"))
        return AVERROR(ENAMETOOLONG);
    int error = AVERROR(EEXIST);
    for (int64_t i = 0; error == AVERROR(EEXIST) && kg_path_numbered(output->path, pattern, i); i++)
        error = kg_log_file_continue(&output->file, output->path, output->heading);
    kg_log(output->log, KG_LOG_WARNING, "%s has other columns, so this run writes %s", output->name,
           output->path);
    kg_output_name(output->name, output->path);
    return error;
}

static int continue_log(kg_output *output) {
    int error = kg_log_file_continue(&output->file, output->path, output->heading);
    if (error == AVERROR(EEXIST))
        error = move_beside(output);
    bool lacks_heading = error >= 0 && output->heading && output->file.whole == 0;
    return lacks_heading ? write_whole(output, output->heading, strlen(output->heading)) : error;
}

static bool awaits_heading(const kg_output *output) {
    return output->is_log && !output->heading && kg_path_ends_with(output->path, ".csv");
}

kg_status kg_output_open(kg_output **output, const char *path, const kg_logger *log) {
    kg_output *self = *output = calloc(1, sizeof *self);
    if (!self)
        return kg_out_of_memory(log);
    self->log = log;
    av_bprint_init(&self->record, 0, AV_BPRINT_SIZE_UNLIMITED);
    av_bprint_init(&self->held, 0, AV_BPRINT_SIZE_UNLIMITED);
    kg_output_name(self->name, path);
    av_strlcpy(self->path, path, sizeof self->path);
    self->is_log = kg_write_policy_get()->appends && kg_is_log(path) && kg_is_file_output(path);
    int error = kg_path_is_url(path)   ? AVERROR_PROTOCOL_NOT_FOUND
                : !self->is_log        ? kg_descriptor_create(&self->file, path)
                : awaits_heading(self) ? 0
                                       : continue_log(self);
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

static int catch_up(kg_output *output) {
    AVBPrint *held = &output->held;
    int error = output->file.is_open ? 0 : continue_log(output);
    if (error >= 0 && held->len)
        error = av_bprint_is_complete(held) ? write_whole(output, held->str, held->len)
                                            : AVERROR(ENOMEM);
    if (error >= 0)
        av_bprint_clear(held);
    return error;
}

kg_status kg_output_write(kg_output *output, const void *bytes, size_t size) {
    if (output->has_failed || size == 0)
        return output->status;
    if (awaits_heading(output)) {
        output->heading = strndup(bytes, size);
        return check(output, output->heading ? continue_log(output) : AVERROR(ENOMEM));
    }
    int error = catch_up(output);
    if (error >= 0)
        error = write_whole(output, bytes, size);
    if (error < 0 && output->is_log && output->held.len + size <= MOST_HELD_BYTES)
        av_bprint_append_data(&output->held, bytes, size);
    return check(output, error);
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
    bool done = output->has_failed || pwrite(output->file.number, bytes, size, 0) == (ssize_t)size;
    return check(output, done ? 0 : AVERROR(errno));
}

static kg_status close_output(kg_output **output, bool must_be_whole) {
    kg_output *self = *output;
    if (!self)
        return KG_OK;
    kg_output_commit(self);
    if (self->held.len && !self->has_failed)
        check(self, catch_up(self));
    bool is_ours = self->file.is_regular;
    kg_status status = check(self, kg_descriptor_close(&self->file));
    if (must_be_whole && self->has_failed && is_ours)
        unlink(self->path);
    free(self->heading);
    av_bprint_finalize(&self->record, NULL);
    av_bprint_finalize(&self->held, NULL);
    free(self);
    *output = NULL;
    return status;
}

kg_status kg_output_close(kg_output **output) {
    return close_output(output, false);
}

kg_status kg_output_close_whole(kg_output **output) {
    return close_output(output, true);
}

kg_status kg_file_write(const char *path, const void *bytes, size_t size, const kg_logger *log) {
    kg_output *output;
    kg_status status = kg_output_open(&output, path, log);
    if (status)
        return status;
    kg_output_write(output, bytes, size);
    return kg_output_close_whole(&output);
}
