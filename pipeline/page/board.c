#include "pipeline/page/board.h"

#include "common/clock.h"
#include "io/system/wait.h"
#include "pipeline/page/counts.h"
#include "pipeline/stages/analysis/source.h"

#include <stdlib.h>
#include <string.h>

enum { VIEW_BITS = 32 };
static const double WATCHED_SECONDS = 2; // After a browser's last request.
static const double ORDER_SECONDS = 1, STOP_POLL_SECONDS = 0.05, RATE_SECONDS = 1;

typedef struct order {
    unsigned views;
    int64_t serial; // Of the frame that the browser has, and then of `picture`.
    bool is_answered;
    kg_lazy_jpeg *picture;
    struct order *next;
} order;

struct kg_board {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    bool is_attached;
    json_t *setup;
    unsigned offered_views;
    kg_playback playback;
    kg_recent recent;
    kg_counts counts;

    int64_t serial; // Counts the frames of all runs.
    int64_t frame;
    double time;
    int outages;
    double rate, rate_since;
    int64_t rate_serial;

    order *orders; // Oldest first. Each is on its browser's stack.
    double visited_until, watched_until, view_until[VIEW_BITS];
};

kg_board *kg_board_open(void) {
    kg_board *board = malloc(sizeof *board);
    if (board)
        *board = (kg_board){.lock = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER};
    return board;
}

void kg_board_close(kg_board **handle) {
    kg_board *board = *handle;
    if (!board)
        return;
    kg_recent_clear(&board->recent);
    json_decref(board->setup);
    pthread_cond_destroy(&board->changed);
    pthread_mutex_destroy(&board->lock);
    free(board);
    *handle = NULL;
}

static void lock(kg_board *board) {
    pthread_mutex_lock(&board->lock);
}

static void unlock(kg_board *board) {
    pthread_mutex_unlock(&board->lock);
}

static void announce_and_unlock(kg_board *board) {
    pthread_cond_broadcast(&board->changed);
    unlock(board);
}

// ---- For the run ----

void kg_board_describe(kg_board *board, json_t *setup, unsigned offered_views) {
    lock(board);
    json_decref(board->setup);
    board->setup = setup;
    board->offered_views = offered_views;
    unlock(board);
}

void kg_board_attach(kg_board *board) {
    lock(board);
    board->is_attached = true;
    kg_recent_clear(&board->recent);
    unlock(board);
}

void kg_board_detach(kg_board *board) {
    lock(board);
    board->is_attached = false;
    board->counts = (kg_counts){0};
    board->rate = 0;
    announce_and_unlock(board);
}

void kg_board_note_event(kg_board *board, const kg_stage_event *event, kg_lazy_jpeg *thumbnail) {
    lock(board);
    board->outages += event->type == &kg_signal_lost_event;
    kg_counts_note_event(&board->counts, event);
    kg_recent_add(&board->recent, event, thumbnail);
    unlock(board);
}

// A span that holds a pause or an outage would say little of the present.
static void measure_rate(kg_board *board) {
    double now = kg_seconds(), span = now - board->rate_since;
    if (span < RATE_SECONDS)
        return;
    int64_t frames = board->serial - board->rate_serial;
    if (board->rate_since > 0 && (span < 2 * RATE_SECONDS || frames == 1))
        board->rate = (double)frames / span;
    board->rate_since = now;
    board->rate_serial = board->serial;
}

void kg_board_note_frame(kg_board *board, const kg_frame *frame, const kg_objects *objects,
                         const kg_watch *watch) {
    lock(board);
    board->serial++;
    board->frame = frame->number;
    board->time = frame->time;
    measure_rate(board);
    kg_counts_note_frame(&board->counts, objects, watch);
    unlock(board);
}

bool kg_board_is_watched(kg_board *board, unsigned *views) {
    double now = kg_seconds();
    lock(board);
    *views = 0;
    for (int i = 0; i < VIEW_BITS; i++)
        *views |= (unsigned)(now < board->view_until[i]) << i;
    bool is_watched = now < board->watched_until;
    unlock(board);
    return is_watched;
}

static bool is_open(const kg_board *board, const order *each) {
    return !each->is_answered && each->serial != board->serial;
}

static bool find_order(const kg_board *board, unsigned followed, unsigned *views) {
    const order *each = board->orders;
    while (each && (!is_open(board, each) || each->views & ~followed))
        each = each->next;
    if (each)
        *views = each->views;
    return each;
}

bool kg_board_find_order(kg_board *board, unsigned followed, unsigned *views) {
    lock(board);
    bool is_found = find_order(board, followed, views);
    unlock(board);
    return is_found;
}

void kg_board_deliver(kg_board *board, unsigned views, kg_lazy_jpeg *picture) {
    lock(board);
    for (order *each = board->orders; each; each = each->next) {
        if (!is_open(board, each) || each->views != views)
            continue;
        kg_lazy_jpeg_hold(&each->picture, picture);
        each->serial = board->serial;
        each->is_answered = true;
    }
    announce_and_unlock(board);
}

void kg_board_set_playback(kg_board *board, kg_playback playback) {
    lock(board);
    board->playback = playback;
    unlock(board);
}

kg_playback kg_board_playback(kg_board *board) {
    lock(board);
    kg_playback playback = board->playback;
    unlock(board);
    return playback;
}

bool kg_board_await_order(kg_board *board, double due, const atomic_bool *stop, unsigned *views) {
    bool is_found = false;
    lock(board);
    while (!*stop && board->playback != KG_REPLAYING && board->playback != KG_CLOSING) {
        double now = kg_seconds(), poll = now + STOP_POLL_SECONDS;
        bool plays = board->playback == KG_PLAYING && now < board->visited_until;
        if ((plays && now >= due) || (is_found = find_order(board, ~0u, views)))
            break;
        kg_wait_for_signal(&board->changed, &board->lock, plays ? fmin(due, poll) : poll);
    }
    unlock(board);
    return is_found;
}

// ---- For the server ----

static const char *const PLAYBACK_NAMES[] = {"unpaced", "playing", "paused",
                                             "at_end",  "playing", "at_end"};

void kg_board_summarise(kg_board *board, json_t *summary) {
    lock(board);
    json_object_update_new(summary,
                           json_pack("{sf si ss sI sf}", "rate", board->rate, "outages",
                                     board->outages, "playback", PLAYBACK_NAMES[board->playback],
                                     "frame", (json_int_t)board->frame, "time", board->time));
    unlock(board);
}

json_t *kg_board_details(kg_board *board) {
    lock(board);
    board->visited_until = kg_seconds() + WATCHED_SECONDS;
    json_t *details =
        json_pack("{so? so so}", "setup", json_deep_copy(board->setup), "counts",
                  kg_counts_json(&board->counts), "events", kg_recent_json(&board->recent));
    unlock(board);
    return details;
}

static order **place_of(kg_board *board, const order *wanted) {
    order **place = &board->orders;
    while (*place != wanted)
        place = &(*place)->next;
    return place;
}

kg_lazy_jpeg *kg_board_order(kg_board *board, unsigned views, int64_t *serial) {
    double now = kg_seconds();
    lock(board);
    order own = {.views = views & board->offered_views, .serial = *serial};
    board->visited_until = board->watched_until = now + WATCHED_SECONDS;
    for (int i = 0; i < VIEW_BITS; i++)
        if (own.views >> i & 1)
            board->view_until[i] = board->watched_until;
    *place_of(board, NULL) = &own;
    pthread_cond_broadcast(&board->changed);
    for (bool has_time = true; has_time && !own.is_answered && board->is_attached;)
        has_time = kg_wait_for_signal(&board->changed, &board->lock, now + ORDER_SECONDS);
    *place_of(board, &own) = own.next;
    unlock(board);
    *serial = own.serial;
    return own.picture;
}

int kg_board_open_file(kg_board *board, int64_t id, kg_event_file file, const char **type) {
    lock(board);
    const kg_recent_event *event = kg_recent_find(&board->recent, id);
    kg_recent_event copy = event ? *event : (kg_recent_event){0};
    copy.record = json_deep_copy(copy.record);
    unlock(board); // A disk can be slow.
    int opened = kg_recent_open(&copy, file, type);
    json_decref(copy.record);
    return opened;
}

kg_lazy_jpeg *kg_board_thumbnail(kg_board *board, int64_t id) {
    kg_lazy_jpeg *thumbnail = NULL;
    lock(board);
    const kg_recent_event *event = kg_recent_find(&board->recent, id);
    kg_lazy_jpeg_hold(&thumbnail, event ? event->thumbnail : NULL);
    unlock(board);
    return thumbnail;
}

bool kg_board_command(kg_board *board, const char *command) {
    static const struct {
        const char *name;
        kg_playback from, to;
    } COMMANDS[] = {{"play", KG_PAUSED, KG_PLAYING},
                    {"pause", KG_PLAYING, KG_PAUSED},
                    {"replay", KG_AT_END, KG_REPLAYING},
                    {"close", KG_AT_END, KG_CLOSING}};
    bool is_done = false;
    lock(board);
    for (int i = 0; i < KG_COUNT(COMMANDS) && !is_done; i++) {
        is_done = !strcmp(command, COMMANDS[i].name) && board->playback == COMMANDS[i].from;
        if (is_done)
            board->playback = COMMANDS[i].to;
    }
    announce_and_unlock(board);
    return is_done;
}
