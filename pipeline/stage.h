// What a stage is, and what the pipeline does for it.
//
// pipeline/stages/KIND/NAME.c defines `const kg_stage_type kg_NAME_stage`, and the build lists it.
// Its product is declared in NAME.h beside it. stages/outputs/vectors.c is a short example.
//
// A stage's hooks never run at the same time as each other, and it sees frames in order. Different
// stages run at the same time, on different frames and on any thread.
#pragma once

#include "common/plane.h"
#include "config/option.h"
#include "io/system/pattern.h"
#include "models/core/cpu.h"
#include "pipeline/analysis/displacement/comparison.h"
#include "pipeline/analysis/units.h"
#include "pipeline/kinegate.h"
#include "pipeline/records/record.h"
#include "pipeline/run/site.h"

#include <stdatomic.h>

enum { KG_MOST_INPUTS = 16 };

// ---- Products: what a stage makes of each frame ----

typedef struct kg_product_type {
    const char *name; // For messages: "motion".
    size_t size;
    // The struct starts with one of this other type, and can be an input in its place.
    const struct kg_product_type *extends;
    // Adds the product's fields to a frame's record. Optional.
    void (*record)(const void *product, kg_record *record);
    // The same, after every product's `record`, so that new columns of CSV move no older ones.
    void (*record_last)(const void *product, kg_record *record);
} kg_product_type;

static inline bool kg_has_record(const kg_product_type *type) {
    return type && (type->record || type->record_last);
}

// A kg_picture. Whatever extends it can be written as a video.
extern const kg_product_type kg_picture_product;
// For `wants`. Without it, a picture's chroma planes may be null. Other bits are the producer's.
enum { KG_WANT_COLOUR = 1 };

// The source's product is this, or extends it.
typedef struct {
    kg_picture picture;
    int64_t number; // From 0, with gaps where live frames were dropped.
    double time;    // Seconds from the first frame. Always advances.
    bool restart;   // The signal was lost before this frame, so forget history. If the frame is
                    // dropped, the pipeline passes this on to the next one.
    bool is_margin; // It lies just outside --start and --end, or is the first of a pair. Only
                    // stages with `history` get it.
    double arrival; // When a live input gave it, by kg_seconds().
} kg_frame;
extern const kg_product_type kg_frame_product;

// Products are pooled. To keep one beyond `process`, hold it: this lets go of what `*place` held,
// and stores `product` there. Either may be null. Holds end by themselves when the run closes.
void kg_hold(const void **place, const void *product);
#define KG_HOLD(place, product) kg_hold((const void **)&(place), product)

// ---- Events: what a stage reports now and then ----

enum { KG_MOST_EVENT_FIELDS = 8, KG_MOST_EVENT_TYPES = 8 };

// A field of an event's record, and a column of events in CSV. A name that ends in _ is a speed's,
// and its unit follows in the record: "speed_" stands for speed_px_s. "box" is a group of x, y,
// width and height. The run adds `clock` and `source` to a live input's events.
typedef struct {
    const char *name;
    size_t member; // Its offset in the library's kg_event, or 0 if it has no member there.
} kg_event_field;
#define KG_EVENT_MEMBER(field)                                                                     \
    { #field, offsetof(kg_event, field) }

// A stage lists these in its type's `events`, and that is all that a new kind needs. To emit a kind
// or a field that is not declared fails the run.
typedef struct {
    const char *name;
    kg_event_field fields[KG_MOST_EVENT_FIELDS]; // Beyond type, frame and time. Each is optional.
} kg_event_type;

typedef struct {
    const kg_event_type *type;
    int64_t frame;
    double time;
    kg_record record; // These three, and then the fields.
} kg_stage_event;

// For a KG_CHOICES option: the name of every kind, and a default that chooses all but those
// that are given on request. Then the same as bits.
extern const char *kg_event_names[];
extern char kg_usual_events[];
extern unsigned kg_usual_event_kinds;
int kg_event_index(const kg_event_type *type); // In kg_event_names, and so its bit.

// ---- A stage in a pipeline ----

// What the source knows once it is open.
typedef struct {
    int width, height;
    bool full_range, bt709;
    double rate;         // Nominal frames a second.
    double pixel_aspect; // A pixel's width over its height.
    double start, end;   // The times that the run will cover. `end` is 0 if unknown.
    bool live;           // Frames that the pipeline has no room for are dropped.
    kg_units units;
    kg_comparison comparison;
    bool is_rate_assumed; // Frames are pushed, and no rate was given.
    const void *media;    // For the video stage: sound and tags. The source's header has its type.
} kg_source_info;

typedef struct {
    // Set in `plan`.
    bool unused;    // These options do not need the input, so its stage need not run.
    bool needed;    // These options do need the input, though it is `optional`.
    unsigned wants; // Extras asked of the producer. The product's header names the bits.
    // From `open` on. `type` is null if the input is unused or absent.
    const kg_product_type *type;
    const char *name;  // The producing stage's.
    int width, height; // As the producer set them.
    const void *info;
    // During `process`. Null if the input is unused or absent.
    const void *product;
} kg_input;

typedef struct {
    const char *name;
    void *state; // `state_size` bytes, zeroed, with the options filled in.
    const kg_logger *log;
    kg_arena *arena;      // This stage's own, freed after `close`. Checked after each hook.
    kg_input *inputs;     // In the order of the type's `inputs`.
    unsigned event_kinds; // Set in `plan` if it `reads_events`: a bit for each kind that it wants.
    bool is_output;       // It runs even if nothing reads it. True at first if it has no product.
    bool seems_live;      // Set in a source's `plan`. It makes the default output a window.
    // Set in `plan`: the frames before --start that it needs, to give what a whole run gives. It
    // then gets margins on both sides, as do the stages that it reads. Events from those are
    // dropped.
    int history;

    // From `open` on.
    kg_compute compute;
    int threads;             // The run's cap, for codecs. At least 1.
    const atomic_bool *stop; // Set when the run is to end. Anything that blocks must poll it.
    kg_site *site;           // Where it meets the stages of other cameras.
    int camera;              // Its place there.
    const char *camera_name; // UTF-8, with no secret. A file has one too.
    bool is_merged;          // Other cameras write its file too. See `merges_cameras`.
    kg_source_info *source;  // The source fills it in `open`. Others only read it.
    unsigned wanted;         // The `wants` of every stage that reads this one, or-ed.
    unsigned unwanted;       // The bits that at least one of them leaves out.
    bool measures_idle;      // Something reads its product that is not `can_idle`.
    int width, height;       // Of the product. The clip's, unless `open` changes them.
    const void *info;        // Anything else that `open` wants to tell its readers.

    // During `process`.
    const kg_frame *frame; // The source's product, whether or not it is an input.
    void *product;         // To fill. It holds whatever an earlier frame left in it.
    bool no_frame; // A source sets this to pass on events, such as signal_lost, with no frame.
} kg_stage;

// From `open` on. With no size yet, the source is waiting for a camera that is down.
static inline bool kg_is_live(const kg_stage *stage) {
    return stage->source->live || !stage->source->width;
}

// For `plan`. The pipeline refuses an output that exists (unless told to overwrite), that cannot
// be written, that another output shares, or that is read. "-" and URLs are understood.
// Writing makes the stage an output. `path` is the value of one of its KG_TEXT options. From `open`
// on, that option says where to create the file, which may be a draft: see io/data/destination.h.
void kg_will_write(kg_stage *stage, const char *path);
// The same for a pattern with one %d or %06d, and %% for a percent sign. Its folder is created.
void kg_will_write_numbered(kg_stage *stage, const char *pattern);
// The same for clips, snapshots and segments, which --keep may delete. The pattern may have {clock}
// in place of a number. With `goes_on`, as in any live run, earlier files are simply numbered on
// from.
void kg_will_record(kg_stage *stage, const char *pattern, bool goes_on);
// Calls `found` with each such pattern of the run. False if it has none.
bool kg_list_recordings(const kg_stage *stage, kg_path_found *found, void *user);
const char *kg_input_path(const kg_stage *stage); // With its secrets.
// The name of a pattern's file for a frame. A live run's numbers start after the highest that
// exists.
kg_status kg_numbered_name(const kg_stage *stage, char name[KG_PATH_SIZE], const char *pattern,
                           int64_t frame);
void kg_will_read(kg_stage *stage, const char *path); // A file, folder or numbered pattern.

// The input of exactly this type, whether it is in the type's `inputs` or there for its events.
kg_input *kg_input_of(kg_stage *stage, const kg_product_type *type);

// Starts an event with its type, frame and time. Add other fields to the result, which is never
// null. For `process`, `event` and `finish`, and a source's `open`. The frame is the current one,
// or else the latest.
kg_record *kg_emit(kg_stage *stage, const kg_event_type *type);
kg_record *kg_emit_at(kg_stage *stage, const kg_event_type *type, int64_t frame, double time);
// A copy that lasts as long as the stage's latest event, for a field such as a new file's name.
const char *kg_event_text(kg_stage *stage, const char *text);
// For `event`: puts the file's name in the record, as the stage's `file_field`.
void kg_event_add_file(kg_stage *stage, const kg_stage_event *event, const char *path);
// For a source's `open` that is about to wait: starts the `frameless` stages, and gives them what
// it has emitted. Only the clip's units need be known.
kg_status kg_announce(kg_stage *source);

// ---- A type of stage ----

// `from` is matched to these by type, in any order. Where `from` is left out, each input is the
// first stage that makes its type, and one is added if there is none. `from` need not name the
// source.
typedef struct {
    const kg_product_type *type;
    bool optional; // The stage works without it, and no producer is added for it.
} kg_input_type;

// A command-line flag is an edit to the pipeline: it sets `option` on every stage of this type,
// after adding one if there is none.
typedef struct {
    const char *name;   // Without dashes. Null ends the list.
    char letter;        // The short form, or 0.
    const char *value;  // For help: "FILE". Null for a switch, which sets the option to true.
    const char *option; // Null only adds the stage.
    const char *help;   // Null for the option's own.
    const char *from;   // Only stages that read a stage of this type count: "hgae".
    const char *stage;  // The name of a stage that it adds. Null for the type's `usual_name`.
    // Where types share a flag, one that accepts the value wins over one with no test.
    bool (*accepts)(const char *value);
    const char *sets; // What a switch sets the option to, if not true.
} kg_flag;

// Every hook is optional. One that fails logs why, once.
typedef struct {
    const char *name;       // As in YAML, and as its file is called.
    const char *usual_name; // For a stage that is added unasked. Null for `name`.
    const char *help;
    size_t state_size;
    const kg_option *options; // Offsets into the state.
    const kg_flag *flags;
    kg_input_type inputs[KG_MOST_INPUTS]; // None for the source.
    bool reads_records; // Instead of `inputs`: any stages whose products have a `record` hook.
    // As well as `inputs`: the stages that emit its `event_kinds`, which are added if need be, and
    // any outputs in the pipeline that emit them.
    bool reads_events;
    bool frameless; // It needs only events, so it can start before there is a frame.
    // With no `from`, a stage of this type is added too, if the pipeline has all that it reads.
    const char *usual_reporter;
    const kg_product_type *product;
    const kg_event_type *events[KG_MOST_EVENT_TYPES]; // That it emits.
    // A field that this output adds to the events that it gets. Other outputs get those afterwards.
    const char *file_field;
    bool merges_cameras; // Several cameras may name one file for it, which it shares by the site.
    // It only watches for movement, so an idle frame need not be measured for it: see
    // kg_motion.is_idle. Its events must be the same whether or not one is.
    bool can_idle;
    bool events_on_request; // It is costly to run, so a reader gets those only by naming them.

    // Checks the options, marks unused inputs, and declares paths. Allocates only from the arena
    // and opens nothing: it also runs for `kinegate config`.
    kg_status (*plan)(kg_stage *stage);
    // Loads and allocates, producers first. Creates no file, because a later stage may fail.
    kg_status (*open)(kg_stage *stage);
    // Creates the outputs, once every stage is open.
    kg_status (*start)(kg_stage *stage);
    // Gives a new, zeroed product its buffers, from the arena. The pool grows only as needed.
    void (*make_product)(kg_stage *stage, void *product);
    // Lets go of what a product refers to (an AVFrame, a held input) when its last hold ends.
    // Unlike the other hooks it can run on any thread at any time.
    void (*clear_product)(void *product);
    // Frees what `make_product` took from outside the arena. Runs before `close`.
    void (*free_product)(void *product);
    // Gets each event of the stages that it reads, directly or not, before that frame's `process`.
    // If it `reads_events`, it gets only its `event_kinds`. Its inputs have their products, if
    // there is a frame.
    kg_status (*event)(kg_stage *stage, const kg_stage_event *event);
    // One frame. A source gives KG_END at the end, or KG_INTERRUPTED if `stop` broke off a read.
    // An output gives KG_END if it wants no more frames. When all have, the run is done.
    kg_status (*process)(kg_stage *stage);
    // Completes the outputs. Runs after `start` however the run ends, even if `start` failed.
    kg_status (*finish)(kg_stage *stage);
    // A few words for the closing line, such as "prediction 34.1 dB".
    void (*summarise)(const kg_stage *stage, char *text, size_t size);
    // Runs if `open` did, even if that failed.
    void (*close)(kg_stage *stage);
} kg_stage_type;

extern const kg_stage_type *const kg_stage_types[]; // Null-terminated.
