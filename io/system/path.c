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

static void keep_name(void *name, const char *found) {
    av_strlcpy(name, found, KG_PATH_SIZE);
}

kg_status kg_pattern_check(const char *pattern, bool overwrite, const kg_logger *log) {
    char name[KG_PATH_SIZE], folder[KG_PATH_SIZE];
    if (!kg_path_numbered(name, pattern, 0))
        return kg_fail(log, KG_INVALID, "%s needs one %%d or %%06d, for the number", pattern);
    if (kg_path_is_url(pattern))
        return kg_fail(log, KG_INVALID, "numbered files cannot be written to a URL");
    if (!kg_path_is_pattern(av_basename(pattern)))
        return kg_fail(log, KG_INVALID, "%s needs its number in the file's name, not a folder's",
                       pattern);
    if (kg_pattern_find(pattern, keep_name, name) >= 0)
        return kg_path_check(name, overwrite, log);
    // Check the outermost folder that would have to be made.
    for (find_folder(folder, name); access(folder, F_OK) != 0 && errno == ENOENT;
         find_folder(folder, name)) {
        if (strcmp(name, folder) == 0)
            break;
        av_strlcpy(name, folder, sizeof name);
    }
    return kg_path_check(name, overwrite, log);
}

kg_status kg_path_make_folders(const char *path, const kg_logger *log) {
    char folder[KG_PATH_SIZE];
    av_strlcpy(folder, path, sizeof folder);
    for (char *slash = strchr(folder, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        if (*folder && mkdir(folder, 0777) != 0 && errno != EEXIST)
            return refuse(path, errno, log);
        *slash = '/';
    }
    return KG_OK;
}
