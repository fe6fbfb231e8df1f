#include "io/sequence.h"

#include "io/path.h"

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>

#define IMAGE_ENDINGS                                                                              \
    "png,jpg,jpeg,tif,tiff,bmp,webp,pgm,ppm,pbm,pnm,pam,tga,exr,dpx,jp2,j2k,jxl,avif,gif,qoi"

bool kg_is_sequence(const char *input) {
    struct stat file;
    if (stat(input, &file) == 0)
        return S_ISDIR(file.st_mode) || kg_is_stack(input);
    return !kg_path_is_url(input) && kg_path_is_pattern(input);
}

// Takes `name`, which may be null.
static void add(kg_sequence *sequence, char *name) {
    if (!name || av_dynarray_add_nofree(&sequence->names, &sequence->count, name) < 0) {
        av_free(name);
        sequence->incomplete = true;
    }
}

static void add_copy(void *sequence, const char *name) {
    add(sequence, av_strdup(name));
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

static int list(kg_sequence *sequence, const char *input) {
    DIR *folder = opendir(input);
    if (folder) {
        for (const struct dirent *entry; (entry = readdir(folder));)
            if (entry->d_name[0] != '.' && av_match_ext(entry->d_name, IMAGE_ENDINGS))
                add(sequence, av_append_path_component(input, entry->d_name));
        closedir(folder);
    } else if (errno == ENOENT) {
        kg_pattern_find(input, add_copy, sequence);
    } else {
        return AVERROR(errno);
    }
    if (sequence->count)
        qsort(sequence->names, sequence->count, sizeof *sequence->names, compare_naturally);
    return sequence->incomplete ? AVERROR(ENOMEM) : 0;
}

kg_status kg_sequence_open(kg_sequence *sequence, const char *input, const kg_logger *log) {
    int error = kg_is_stack(input) ? kg_stack_open(&sequence->stack, input) : list(sequence, input);
    sequence->count += sequence->stack.count;
    if (error < 0 || sequence->count == 0)
        return kg_fail(log, KG_FAILED, "cannot read %s: %s", input,
                       error < 0 ? kg_av_reason(error) : "no images were found");
    return KG_OK;
}

void kg_sequence_close(kg_sequence *sequence) {
    for (int i = 0; sequence->names && i < sequence->count; i++)
        av_free(sequence->names[i]);
    av_free(sequence->names);
    kg_stack_close(&sequence->stack);
    *sequence = (kg_sequence){0};
}

static int decode(kg_sequence *sequence, int place, AVFrame *frame) {
    return sequence->names ? kg_decode_image(sequence->names[place], frame)
                           : kg_stack_decode(&sequence->stack, place, frame);
}

// The first image may be a dark one, so this looks at some from all through the list.
static void sample_depth(kg_sequence *sequence) {
    enum { SAMPLES = 8 };
    AVFrame *frame = av_frame_alloc();
    for (int i = sequence->count - 1; frame && i > 0; i -= sequence->count / SAMPLES + 1) {
        if (decode(sequence, i, frame) >= 0)
            kg_depth_measure(&sequence->depth, frame);
        av_frame_unref(frame);
    }
    av_frame_free(&frame);
}

static int brighten(kg_sequence *sequence, AVFrame *frame) {
    if (!sequence->depth.is_measured && kg_depth_applies(frame)) {
        kg_depth_measure(&sequence->depth, frame);
        sample_depth(sequence);
    }
    return kg_depth_stretch(&sequence->depth, frame);
}

void kg_sequence_approach(kg_sequence *sequence, int64_t distance, int warm_up) {
    enum { SPARE = 8 }; // Some may be unreadable.
    int left = (int)FFMIN(distance, sequence->count - sequence->next);
    sequence->next += distance > 0 ? FFMAX(left - warm_up - SPARE, 0) : 0;
}

int kg_sequence_next(kg_sequence *sequence, AVFrame *frame, const kg_logger *log) {
    while (sequence->next < sequence->count) {
        int place = sequence->next++;
        int error = decode(sequence, place, frame);
        if (error >= 0) {
            sequence->has_read = true;
            frame->best_effort_timestamp = place;
            return brighten(sequence, frame);
        }
        if (error == AVERROR(ENOMEM) || (error == KG_ERROR_TOO_LARGE && !sequence->has_read))
            return error;
        av_frame_unref(frame);
        char page[64];
        snprintf(page, sizeof page, "page %d%s", place + 1,
                 place + 1 == sequence->count ? " and any after it" : "");
        kg_log(log, KG_LOG_WARNING, "left out %s: %s",
               sequence->names ? sequence->names[place] : page, kg_av_reason(error));
    }
    return AVERROR_EOF;
}
