// Deletes the oldest clips, snapshots and segments.
#include "common/clock.h"
#include "config/text.h"
#include "io/data/retention.h"
#include "pipeline/stage.h"

#include <math.h>
#include <string.h>

typedef struct {
    kg_texts limit;

    kg_retention_limits limits;
    double due;
    bool has_begun, has_warned;
} keep;

static const kg_option options[] = {
    {KG_OPTION(keep, limit, KG_TEXTS), .required = true,
     .help = "Delete the oldest clips, snapshots and segments beyond an age such as 7d, or a size "
             "such as 20GB"},
    {0}};

static const kg_flag flags[] = {{.name = "keep", .value = "LIMIT", .option = "limit"}, {0}};

static kg_status plan_keep(kg_stage *stage) {
    keep *self = stage->state;
    self->limits = (kg_retention_limits){INFINITY, INFINITY};
    for (int i = 0; i < self->limit.count; i++) {
        double count;
        const char *unit = kg_text_number(self->limit.values[i], &count);
        if (!unit || !kg_retention_unit(&self->limits, count, unit + (*unit == ' ')))
            return kg_fail(
                stage->log, KG_INVALID,
                "cannot keep '%s': give an age such as 30m, 12h or 7d, or a size such as "
                "500MB or 20GB",
                self->limit.values[i]);
    }
    return KG_OK;
}

static kg_status open_keep(kg_stage *stage) {
    return kg_find_recordings(stage, NULL, NULL)
               ? KG_OK
               : kg_fail(stage->log, KG_INVALID, "--keep needs --clips, --snapshots or --segment");
}

static void prune(kg_stage *stage) {
    const double shortest_pause = 1, share_of_time = 0.005;
    keep *self = stage->state;
    double began = kg_clock_seconds(CLOCK_THREAD_CPUTIME_ID);
    kg_recordings recordings = {0};
    kg_find_recordings(stage, kg_recordings_add, &recordings);
    int error = kg_recordings_prune(&recordings, self->limits);
    if (error && !self->has_warned)
        kg_log(stage->log, KG_LOG_WARNING, "cannot delete an old recording: %s", strerror(error));
    self->has_warned |= error != 0;
    self->has_begun = true;
    double spent = kg_clock_seconds(CLOCK_THREAD_CPUTIME_ID) - began;
    self->due = kg_seconds() + fmax(shortest_pause, spent / share_of_time);
}

static kg_status process_keep(kg_stage *stage) {
    if (kg_seconds() >= ((const keep *)stage->state)->due)
        prune(stage);
    return KG_OK;
}

// By now the last recordings are complete. A run that was refused deletes nothing.
static void close_keep(kg_stage *stage) {
    if (((const keep *)stage->state)->has_begun)
        prune(stage);
}

const kg_stage_type kg_keep_stage = {
    .name = "keep",
    .help = "Deletes the oldest clips, snapshots and segments",
    .state_size = sizeof(keep),
    .options = options,
    .flags = flags,
    .inputs = {{&kg_frame_product}},
    .plan = plan_keep,
    .open = open_keep,
    .process = process_keep,
    .close = close_keep,
};
