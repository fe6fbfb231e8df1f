// Where one input's run meets the browsers that watch it. All of it is thread-safe.
//
// A browser orders one picture at a time, and the run draws only what has been ordered. So a slow
// browser merely orders fewer, and no lock is held while a picture is drawn, encoded or sent.
#pragma once

#include "pipeline/analysis/watch.h"
#include "pipeline/page/recent.h"

typedef struct kg_board kg_board;

// Browsers pace a file that has no other output. Any other input is KG_UNPACED.
typedef enum {
    KG_UNPACED,
    KG_PLAYING, // While someone watches.
    KG_PAUSED,
    KG_AT_END,
    KG_REPLAYING,
    KG_CLOSING,
} kg_playback;

kg_board *kg_board_open(void); // Null if memory runs out.
void kg_board_close(kg_board **board);

// ---- For the run ----

// `setup` is an object with what the page must know of the run, and is taken over. It can be given
// again, with more.
void kg_board_describe(kg_board *board, json_t *setup, unsigned offered_views);
// Forgets the last run's events and counts. Detach before the names in `watch` are freed.
void kg_board_attach(kg_board *board);
void kg_board_detach(kg_board *board);

void kg_board_note_event(kg_board *board, const kg_stage_event *event, kg_lazy_jpeg *thumbnail);
void kg_board_note_frame(kg_board *board, const kg_frame *frame, const kg_objects *objects,
                         const kg_watch *watch);
// Whether any picture has been ordered lately, and of which views.
bool kg_board_is_watched(kg_board *board, unsigned *views);
// The views of the oldest order for the latest frame that has none but `followed`.
bool kg_board_find_order(kg_board *board, unsigned followed, unsigned *views);
// To every order for those views. Null, if memory has run out, sends them away with nothing.
void kg_board_deliver(kg_board *board, unsigned views, kg_lazy_jpeg *picture);

void kg_board_set_playback(kg_board *board, kg_playback playback);
kg_playback kg_board_playback(kg_board *board);
// For a paced file. Waits for an order, and gives true. Gives false once the file is to go on,
// which is at `due` by kg_seconds() at the earliest, or is to stop.
bool kg_board_await_order(kg_board *board, double due, const atomic_bool *stop, unsigned *views);

// ---- For the server ----

// Adds the rate of frames, the outages and the playback to an object.
void kg_board_summarise(kg_board *board, json_t *summary);
// The setup, the counts and the events.
json_t *kg_board_details(kg_board *board);
// A picture to let go of, of any frame but `*serial`, which it updates. Null if none comes soon.
// Views that are not offered are left out.
kg_lazy_jpeg *kg_board_order(kg_board *board, unsigned views, int64_t *serial);
// As kg_recent_open.
int kg_board_open_file(kg_board *board, int64_t event, kg_event_file file, const char **type);
// One to let go of, or null.
kg_lazy_jpeg *kg_board_thumbnail(kg_board *board, int64_t event);
// play, pause, replay or close. False if that cannot be done now.
bool kg_board_command(kg_board *board, const char *command);
