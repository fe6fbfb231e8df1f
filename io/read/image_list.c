#include "io/read/image_list.h"

#include "io/read/image_file.h"
#include "io/system/pattern.h"

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>

#define IMAGE_ENDINGS                                                                              \
    "png,jpg,jpeg,tif,tiff,btf,bmp,webp,pgm,ppm,pbm,pnm,pam,pfm,tga,exr,dpx,jp2,j2k,jxl,avif,gif," \
    "qoi"

// Takes `name`, which may be null.
static void add(kg_image_list *list, char *name) {
    if (!name || av_dynarray_add_nofree(&list->names, &list->count, name) < 0) {
        av_free(name);
        list->has_failed = true;
    }
}

static void add_copy(void *list, const char *name) {
    add(list, av_strdup(name));
}

#define DIGITS "0123456789"

// The digits at `at`, if they follow a number and a point.
static size_t fraction_length(const char *name, const char *at) {
    return at >= name + 2 && at[-1] == '.' && av_isdigit(at[-2]) ? strspn(at, DIGITS) : 0;
}

// 1.5 comes after 1.25 if they are times, and before it if they count. A count that gets so far
// passes 1.10, and a fraction ends in 0 only if all have one length, so that either order is right.
static bool counts_after_point(const char *name) {
    for (const char *at = name; *at; at++) {
        size_t length = fraction_length(name, at);
        if (length > 1 && at[length - 1] == '0')
            return true;
    }
    return false;
}

static int compare_naturally(const void *first, const void *second, void *has_fractions) {
    const char *const whole[] = {*(char *const *)first, *(char *const *)second};
    for (const char *one = whole[0], *other = whole[1]; *one || *other;) {
        size_t length = 1;
        if (av_isdigit(*one) && av_isdigit(*other)) {
            bool is_fraction = *(bool *)has_fractions && fraction_length(whole[0], one);
            one += is_fraction ? 0 : strspn(one, "0");
            other += is_fraction ? 0 : strspn(other, "0");
            length = strspn(one, DIGITS);
            size_t other_length = strspn(other, DIGITS);
            int order = is_fraction ? strncmp(one, other, FFMIN(length, other_length)) : 0;
            if (length != other_length)
                return order ? order : FFDIFFSIGN(length, other_length);
        }
        int order = av_strncasecmp(one, other, length);
        if (order != 0)
            return order;
        one += length;
        other += length;
    }
    return strcmp(whole[0], whole[1]);
}

int kg_image_list_open(kg_image_list *list, const char *input) {
    DIR *folder = opendir(input);
    if (folder) {
        for (const struct dirent *entry; (entry = readdir(folder));)
            if (entry->d_name[0] != '.' && av_match_ext(entry->d_name, IMAGE_ENDINGS))
                add(list, av_append_path_component(input, entry->d_name));
        closedir(folder);
    } else if (errno == ENOTDIR) {
        add_copy(list, input);
    } else if (errno == ENOENT && kg_path_is_pattern(input)) {
        kg_pattern_find(input, add_copy, list);
    } else {
        return AVERROR(errno);
    }
    bool has_fractions = true;
    for (int i = 0; i < list->count; i++)
        has_fractions &= !counts_after_point(av_basename(list->names[i]));
    if (list->count)
        qsort_r(list->names, list->count, sizeof *list->names, compare_naturally, &has_fractions);
    return list->has_failed ? AVERROR(ENOMEM) : 0;
}

void kg_image_list_close(kg_image_list *list) {
    for (int i = 0; i < list->count; i++)
        av_free(list->names[i]);
    av_free(list->names);
    *list = (kg_image_list){0};
}

static bool differ_only_in_numbers(const char *one, const char *other) {
    for (;; one++, other++) {
        one += strspn(one, DIGITS);
        other += strspn(other, DIGITS);
        if (av_tolower(*one) != av_tolower(*other) || !*one)
            return !*one && !*other;
    }
}

typedef struct {
    int place;
    double bytes;
} sized_file;

static int compare_bytes(const void *first, const void *second) {
    return FFDIFFSIGN(((const sized_file *)first)->bytes, ((const sized_file *)second)->bytes);
}

// By half as much again, or more. 0 is unknown.
static bool are_far_apart(double one, double other) {
    return one > 0 && other > 0 && fmax(one, other) >= 1.5 * fmin(one, other);
}

// A numbered image within the series holds a moment of it, whatever its size.
static bool is_stray(const kg_image_list *list, int place, const char *usual, int usual_side) {
    bool is_numbered = differ_only_in_numbers(list->names[place], usual);
    if ((is_numbered && place > 0) ||
        !are_far_apart(kg_image_file_side(list->names[place]), usual_side))
        return false;
    return !is_numbered || kg_image_file_side(list->names[1]) == usual_side;
}

// Opening every image would be slow, so only those with an unusual number of bytes are looked at.
int kg_image_list_drop_strays(kg_image_list *list, const kg_logger *log) {
    if (list->count < 3)
        return 0;
    sized_file *files = av_calloc(list->count, sizeof *files);
    if (!files)
        return AVERROR(ENOMEM);
    for (int i = 0; i < list->count; i++) {
        struct stat file;
        files[i] = (sized_file){i, stat(list->names[i], &file) == 0 ? (double)file.st_size : 0};
    }
    qsort(files, list->count, sizeof *files, compare_bytes);
    sized_file usual = files[list->count * INT64_C(7) / 10]; // Each frame may have a thumbnail.
    const char *usual_name = list->names[usual.place];
    int side = kg_image_file_side(usual_name), strays = 0, kept = 0;
    for (int i = 0; i < list->count; i++)
        if (are_far_apart(files[i].bytes, usual.bytes) &&
            is_stray(list, files[i].place, usual_name, side))
            files[strays++] = files[i];
    if (strays)
        kg_log(log, KG_LOG_WARNING, "left out %d image%s of another size, such as %s", strays,
               strays == 1 ? "" : "s", list->names[files->place]);
    for (int i = 0; i < strays; i++)
        av_freep(&list->names[files[i].place]);
    for (int i = 0; i < list->count; i++)
        if (list->names[i])
            list->names[kept++] = list->names[i];
    list->count = kept;
    av_free(files);
    return 0;
}

int kg_number_in_name(const char *path, const char *words) {
    for (const char *rest = av_basename(path); *rest;) {
        char word[16];
        size_t length = 0;
        while (av_tolower(rest[length]) >= 'a' && av_tolower(rest[length]) <= 'z')
            length++;
        av_strlcpy(word, rest, FFMIN(length + 1, sizeof word));
        rest += FFMAX(length, 1);
        if (length && av_isdigit(*rest) && av_match_name(word, words))
            return (int)FFMIN(strtol(rest, NULL, 10), INT_MAX);
    }
    return -1;
}
