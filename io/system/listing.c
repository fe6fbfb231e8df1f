#include "io/system/listing.h"

#include "common/fnv.h"

#include <dirent.h>
#include <errno.h>
#include <libavutil/avstring.h>
#include <libavutil/macros.h>
#include <stdio.h>
#include <stdlib.h>

static const char DIGITS[] = "0123456789";

// A name is listed once for each run of digits in it, under a hash of the text around that run.
typedef struct kg_listed {
    uint64_t key;
    const char *name;
} listed;

static uint64_t key_around(const char *name, const char *digits) {
    return kg_fnv_text(kg_fnv_bytes(KG_FNV_EMPTY, name, digits - name),
                       digits + strspn(digits, DIGITS));
}

static int compare_keys(const void *first, const void *second) {
    return FFDIFFSIGN(((const listed *)first)->key, ((const listed *)second)->key);
}

static bool add(kg_listing *listing, size_t *room, const char *name) {
    char *copy = kg_arena_alloc(&listing->arena, strlen(name) + 1, 1);
    if (!copy)
        return false;
    memcpy(copy, name, strlen(name) + 1);
    for (const char *at = copy; (at = strpbrk(at, DIGITS)); at += strspn(at, DIGITS)) {
        if (listing->count == *room) {
            listed *names = reallocarray(listing->names, *room = 2 * *room + 64, sizeof *names);
            if (!names)
                return false;
            listing->names = names;
        }
        listing->names[listing->count++] = (listed){key_around(copy, at), copy};
    }
    return true;
}

static void forget(kg_listing *listing) {
    kg_arena_free(&listing->arena);
    free(listing->names);
    *listing = (kg_listing){0};
}

static bool read_folder(kg_listing *listing, const char *folder) {
    forget(listing);
    clock_gettime(CLOCK_REALTIME_COARSE, &listing->read_at); // The clock that stamps files.
    char *copy = kg_arena_alloc(&listing->arena, strlen(folder) + 1, 1);
    DIR *open = opendir(*folder ? folder : ".");
    bool is_whole = copy && (open || errno == ENOENT);
    size_t room = 0;
    for (const struct dirent *entry; open && is_whole && (entry = readdir(open));)
        is_whole = add(listing, &room, entry->d_name);
    if (open)
        closedir(open);
    if (listing->count)
        qsort(listing->names, listing->count, sizeof(listed), compare_keys);
    listing->folder = is_whole ? memcpy(copy, folder, strlen(folder) + 1) : NULL;
    return is_whole;
}

static const kg_listing *listing_of(kg_listings *listings, const char *folder,
                                    struct timespec since) {
    kg_listing *chosen = listings->folders;
    bool is_known = false;
    for (kg_listing *each = chosen; each < listings->folders + KG_MOST_LISTINGS && !is_known;
         each++) {
        is_known = each->folder && strcmp(each->folder, folder) == 0;
        chosen = is_known || each->last_use < chosen->last_use ? each : chosen;
    }
    struct timespec read_at = chosen->read_at;
    bool is_fresh = read_at.tv_sec != since.tv_sec ? read_at.tv_sec > since.tv_sec
                                                   : read_at.tv_nsec > since.tv_nsec;
    if (!(is_known && is_fresh) && !read_folder(chosen, folder))
        return NULL;
    chosen->last_use = ++listings->uses;
    return chosen;
}

static size_t first_with(const kg_listing *listing, uint64_t key) {
    size_t low = 0;
    for (size_t high = listing->count; low < high;) {
        size_t middle = (low + high) / 2;
        if (listing->names[middle].key < key)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

int64_t kg_listings_find(kg_listings *listings, const char *pattern, struct timespec since,
                         kg_path_found *found, void *user) {
    char zero[KG_PATH_SIZE], path[KG_PATH_SIZE];
    if (!listings || strstr(pattern, KG_CLOCK_FIELD) || !kg_path_numbered(zero, pattern, 0) ||
        !kg_path_numbered(path, pattern, 1))
        return kg_pattern_find(pattern, found, user);
    const char *name = basename(zero), *digits = name;
    while (*digits && *digits == path[digits - zero])
        digits++;
    while (digits > name && av_isdigit(digits[-1]))
        digits--;
    uint64_t key = key_around(name, digits);
    path[name - zero] = '\0';
    const kg_listing *listing = listing_of(listings, path, since);
    if (!listing)
        return kg_pattern_find(pattern, found, user);
    int64_t highest = -1;
    for (size_t i = first_with(listing, key); i < listing->count && listing->names[i].key == key;
         i++) {
        snprintf(path, sizeof path, "%s%s", listing->folder, listing->names[i].name);
        int64_t number = kg_pattern_number(pattern, path);
        highest = FFMAX(highest, number);
        if (found && number >= 0)
            found(user, path);
    }
    return highest;
}

void kg_listings_free(kg_listings *listings) {
    for (int i = 0; i < KG_MOST_LISTINGS; i++)
        forget(&listings->folders[i]);
}
