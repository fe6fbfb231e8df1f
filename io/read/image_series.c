#include "io/read/image_series.h"

#include "io/system/path.h"

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>

#define IMAGE_ENDINGS                                                                              \
    "png,jpg,jpeg,tif,tiff,bmp,webp,pgm,ppm,pbm,pnm,pam,tga,exr,dpx,jp2,j2k,jxl,avif,gif,qoi"

bool kg_is_image_series(const char *input) {
    struct stat file;
    if (stat(input, &file) == 0)
        return S_ISDIR(file.st_mode) || kg_is_stack(input);
    return !kg_path_is_url(input) && kg_path_is_pattern(input);
}

// Takes `name`, which may be null.
static void add(kg_image_series *series, char *name) {
    if (!name || av_dynarray_add_nofree(&series->names, &series->count, name) < 0) {
        av_free(name);
        series->incomplete = true;
    }
}

static void add_copy(void *series, const char *name) {
    add(series, av_strdup(name));
}

static int compare_naturally(const void *first, const void *second) {
    const char *const whole[] = {*(char *const *)first, *(char *const *)second};
    for (const char *one = whole[0], *other = whole[1]; *one || *other;) {
        size_t length = 1;
        if (av_isdigit(*one) && av_isdigit(*other)) {
            one += strspn(one, "0");
            other += strspn(other, "0");
            length = strspn(one, "0123456789");
            size_t other_length = strspn(other, "0123456789");
            if (length != other_length)
                return length < other_length ? -1 : 1;
        }
        int order = av_strncasecmp(one, other, length);
        if (order != 0)
            return order;
        one += length;
        other += length;
    }
    return strcmp(whole[0], whole[1]);
}

static int list(kg_image_series *series, const char *input) {
    DIR *folder = opendir(input);
    if (folder) {
        for (const struct dirent *entry; (entry = readdir(folder));)
            if (entry->d_name[0] != '.' && av_match_ext(entry->d_name, IMAGE_ENDINGS))
                add(series, av_append_path_component(input, entry->d_name));
        closedir(folder);
    } else if (errno == ENOENT) {
        kg_pattern_find(input, add_copy, series);
    } else {
        return AVERROR(errno);
    }
    if (series->count)
        qsort(series->names, series->count, sizeof *series->names, compare_naturally);
    return series->incomplete ? AVERROR(ENOMEM) : 0;
}

kg_status kg_image_series_open(kg_image_series *series, const char *input, const kg_logger *log) {
    int error = kg_is_stack(input) ? kg_stack_open(&series->stack, input) : list(series, input);
    series->count += series->stack.count;
    if (error < 0 || series->count == 0)
        return kg_fail(log, KG_FAILED, "cannot read %s: %s", input,
                       error < 0 ? kg_av_reason(error) : "no images were found");
    return KG_OK;
}

void kg_image_series_close(kg_image_series *series) {
    for (int i = 0; series->names && i < series->count; i++)
        av_free(series->names[i]);
    av_free(series->names);
    kg_stack_close(&series->stack);
    *series = (kg_image_series){0};
}

static int decode(kg_image_series *series, int place, AVFrame *frame) {
    return series->names ? kg_decode_image(series->names[place], frame)
                         : kg_stack_decode(&series->stack, place, frame);
}

// The first image may be a dark one, so this looks at some from all through the list.
static void sample_depth(kg_image_series *series) {
    enum { SAMPLES = 8 };
    AVFrame *frame = av_frame_alloc();
    for (int i = series->count - 1; frame && i > 0; i -= series->count / SAMPLES + 1) {
        if (decode(series, i, frame) >= 0)
            kg_depth_measure(&series->depth, frame);
        av_frame_unref(frame);
    }
    av_frame_free(&frame);
}

static int brighten(kg_image_series *series, AVFrame *frame) {
    if (!series->depth.is_measured && kg_depth_applies(frame)) {
        kg_depth_measure(&series->depth, frame);
        sample_depth(series);
    }
    return kg_depth_stretch(&series->depth, frame);
}

void kg_image_series_approach(kg_image_series *series, int64_t distance, int warm_up) {
    enum { SPARE = 8 }; // Some may be unreadable.
    int left = (int)FFMIN(distance, series->count - series->next);
    series->next += distance > 0 ? FFMAX(left - warm_up - SPARE, 0) : 0;
}

int kg_image_series_next(kg_image_series *series, AVFrame *frame, const kg_logger *log) {
    while (series->next < series->count) {
        int place = series->next++;
        int error = decode(series, place, frame);
        if (error >= 0) {
            series->has_read = true;
            frame->best_effort_timestamp = place;
            return brighten(series, frame);
        }
        if (error == AVERROR(ENOMEM) || (error == KG_ERROR_TOO_LARGE && !series->has_read))
            return error;
        av_frame_unref(frame);
        char page[64];
        snprintf(page, sizeof page, "page %d%s", place + 1,
                 place + 1 == series->count ? " and any after it" : "");
        kg_log(log, KG_LOG_WARNING, "left out %s: %s", series->names ? series->names[place] : page,
               kg_av_reason(error));
    }
    return AVERROR_EOF;
}
