#include "io/system/path.h"

#include <errno.h>
#include <libavutil/avstring.h>
#include <libgen.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

bool kg_path_ends_with(const char *path, const char *ending) {
    size_t length = strlen(path), tail = strlen(ending);
    return length >= tail && av_strcasecmp(path + length - tail, ending) == 0;
}

const char *kg_path_ending(const char *path) {
    const char *dot = strrchr(path, '.');
    return dot && !strchr(dot, '/') ? dot : path + strlen(path);
}

bool kg_path_is_url(const char *path) {
    size_t scheme = strspn(path, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789+");
    return scheme > 0 && av_strstart(path + scheme, "://", NULL);
}

bool kg_path_is_descriptor(const char *path) {
    return strcmp(path, "-") == 0 || av_strstart(path, "/dev/std", NULL) ||
           av_strstart(path, "/dev/fd/", NULL) || av_strstart(path, "/proc/self/fd/", NULL);
}

static bool is_stream(const char *path) {
    return strcmp(path, "-") == 0 || kg_path_is_url(path);
}

static void find_folder(char folder[KG_PATH_SIZE], const char *path) {
    char copy[KG_PATH_SIZE];
    av_strlcpy(copy, path, sizeof copy);
    av_strlcpy(folder, dirname(copy), KG_PATH_SIZE);
}

static bool same_node(const struct stat *first, const struct stat *second) {
    return first->st_dev == second->st_dev && first->st_ino == second->st_ino;
}

bool kg_path_is_in(const char *path, const char *folder) {
    char own[KG_PATH_SIZE];
    struct stat one, other;
    find_folder(own, path);
    return !is_stream(path) && stat(own, &one) == 0 && stat(folder, &other) == 0 &&
           same_node(&one, &other);
}

bool kg_path_same(const char *first, const char *second) {
    if (is_stream(first) || is_stream(second))
        return false;
    struct stat one, other;
    if (stat(first, &one) == 0)
        return S_ISREG(one.st_mode) && stat(second, &other) == 0 && same_node(&one, &other);
    if (strcmp(first, second) == 0)
        return true;
    char folders[2][KG_PATH_SIZE];
    find_folder(folders[0], first);
    find_folder(folders[1], second);
    return strcmp(av_basename(first), av_basename(second)) == 0 && stat(folders[0], &one) == 0 &&
           stat(folders[1], &other) == 0 && same_node(&one, &other);
}

void kg_path_follow(char place[KG_PATH_SIZE], const char *path) {
    enum { MOST_LINKS = 40 };
    char target[KG_PATH_SIZE];
    ssize_t size;
    av_strlcpy(place, path, KG_PATH_SIZE);
    for (int i = 0; i < MOST_LINKS && (size = readlink(place, target, sizeof target)) > 0; i++) {
        char *slash = strrchr(place, '/'), *name = slash && *target != '/' ? slash + 1 : place;
        snprintf(name, place + KG_PATH_SIZE - name, "%.*s", (int)size, target);
    }
}

static kg_status refuse(const char *path, int error, const kg_logger *log) {
    return kg_fail(log, KG_FAILED, "cannot write %s: %s", path, strerror(error));
}

kg_status kg_path_check(const char *path, bool overwrite, const kg_logger *log) {
    if (is_stream(path))
        return KG_OK;
    if (!*path)
        return kg_fail(log, KG_INVALID, "an output's name is empty");
    struct stat file;
    if (stat(path, &file) == 0) {
        if (S_ISDIR(file.st_mode))
            return refuse(path, EISDIR, log);
        if (S_ISREG(file.st_mode) && !overwrite)
            return kg_fail(log, KG_INVALID, "%s exists; use -y to overwrite it", path);
        return access(path, W_OK) == 0 ? KG_OK : refuse(path, errno, log);
    }
    if (errno != ENOENT)
        return refuse(path, errno, log);
    char folder[KG_PATH_SIZE];
    find_folder(folder, path);
    if (access(folder, W_OK | X_OK) != 0 && errno != ENOENT)
        return refuse(path, errno, log);
    if (access(folder, F_OK) != 0 || kg_path_ends_with(path, "/"))
        return kg_fail(log, KG_FAILED, "cannot write %s: there is no such folder", path);
    return KG_OK;
}

int kg_path_try_folders(const char *path) {
    char folder[KG_PATH_SIZE];
    av_strlcpy(folder, path, sizeof folder);
    for (char *slash = strchr(folder, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        if (*folder && mkdir(folder, 0777) != 0 && errno != EEXIST)
            return errno;
        *slash = '/';
    }
    return 0;
}

kg_status kg_path_make_folders(const char *path, const kg_logger *log) {
    int error = kg_path_try_folders(path);
    return error ? refuse(path, error, log) : KG_OK;
}
