#include "pipeline/batch/batch.h"

#include "io/system/path.h"
#include "io/system/redact.h"
#include "pipeline/batch/at_once.h"
#include "pipeline/batch/clashes.h"
#include "pipeline/batch/template.h"
#include "pipeline/graph/catalogue.h"

#include <string.h>

// ---- One input ----

// Files are known by their paths, and cameras by their names.
static const char *shown_name_of(const kg_turn *turn) {
    const kg_listed_input *listed = turn->listed;
    bool is_camera = listed->is_name_given || listed->kind == KG_INPUT_CAMERA ||
                     kg_site_health(turn->batch->seat.site, turn->camera).is_live;
    return is_camera ? listed->name : NULL;
}

// Among many inputs, each message must say which it is about.
static void log_with_input(void *user, kg_log_level level, const char *message) {
    const kg_turn *turn = user;
    const char *name = shown_name_of(turn);
    char shown[KG_PATH_SIZE];
    kg_redact_name(shown, sizeof shown, name ? name : turn->listed->input);
    bool names_it = !name && strstr(message, shown);
    kg_log(&turn->batch->pipeline->log, level, "%s%s%s", names_it ? "" : shown,
           names_it ? "" : ": ", message);
}

static kg_status run_copy(kg_turn *turn, kg_pipeline *copy) {
    const kg_batch *batch = turn->batch;
    const kg_listed_input *listed = turn->listed;
    copy->halt = turn->halt;
    copy->seat = batch->seat;
    copy->seat.camera = turn->camera;
    if (batch->list.count > 1)
        copy->redactor.caller = (kg_logger){log_with_input, turn};
    if (listed->is_redundant) {
        kg_log(&copy->log, KG_LOG_INFO, "skipped: it is named twice, or is another input's output");
        return KG_END;
    }
    if (listed->threatened)
        return kg_fail(&copy->log, KG_INVALID, "%s is an input, and is never overwritten",
                       listed->threatened);
    kg_status status = kg_listed_input_apply(listed, copy);
    if (status)
        return status;
    kg_run_settings settings = batch->run;
    settings.overwrite &= !turn->has_written;
    status =
        listed->plan ? kg_job_run(copy, listed, &settings) : kg_pipeline_run(copy, &settings, NULL);
    turn->has_written |=
        copy->totals.frames > 0 && kg_site_health(copy->seat.site, turn->camera).is_live;
    return status;
}

void kg_turn_report(const kg_turn *turn, const kg_summary *summary) {
    kg_batch *batch = turn->batch;
    kg_outcome outcome = {turn->listed->input, turn->listed->status, summary, shown_name_of(turn),
                          batch->list.count};
    pthread_mutex_lock(&batch->lock);
    if (batch->settings.report)
        batch->settings.report(batch->settings.user, &outcome);
    pthread_mutex_unlock(&batch->lock);
}

static kg_pipeline *pipeline_of(const kg_batch *batch, const kg_listed_input *listed) {
    return listed->own ? listed->own : batch->pipeline;
}

void kg_turn_run(kg_turn *turn) {
    kg_listed_input *listed = turn->listed;
    kg_pipeline *copy;
    kg_status status = kg_pipeline_copy(&copy, listed->plan ? listed->plan->pipeline
                                                            : pipeline_of(turn->batch, listed));
    listed->status = status = status ? status : run_copy(turn, copy);
    bool has_failed = status == KG_FAILED || status == KG_INVALID;
    kg_site_note_end(turn->batch->seat.site, turn->camera, has_failed ? kg_last_error() : NULL);
    if (!turn->may_retry || status != KG_FAILED)
        kg_turn_report(turn, copy && copy->has_run ? &copy->summary : NULL);
    kg_pipeline_close(&copy);
}

// ---- All of them ----

static void run_in_turn(kg_batch *batch) {
    kg_pipeline *pipeline = batch->pipeline;
    KG_FOR_EACH_INPUT(&batch->list, each) {
        // A failure sets the flag too, so each copy needs it anew, and it must outlive them.
        pipeline->stop_copy = false;
        if (pipeline->stop)
            pipeline->stop_copy = true;
        if (pipeline->stop_copy && batch->list.count > 1)
            return;
        kg_turn_run(&(kg_turn){batch, each, .halt = &pipeline->stop_copy});
    }
}

static kg_status verdict_on(const kg_input_list *list) {
    int failed = 0, refused = 0, incomplete = 0;
    KG_FOR_EACH_INPUT(list, each) {
        if (each->status == KG_INTERRUPTED)
            return KG_INTERRUPTED;
        incomplete += each->status == KG_INCOMPLETE;
        failed += each->status < 0 && each->status != KG_INCOMPLETE;
        refused += each->status == KG_INVALID;
    }
    if (refused == list->count)
        return KG_INVALID;
    return failed ? KG_FAILED : incomplete ? KG_INCOMPLETE : KG_OK;
}

static kg_status run_all(kg_batch *batch) {
    int cameras = 0, count = batch->list.count;
    KG_FOR_EACH_INPUT(&batch->list, each) {
        cameras += kg_has_own_place(each);
        each->status = KG_INTERRUPTED; // Unless it gets its turn.
    }
    batch->seat.site = kg_site_open(cameras + (cameras < count), count > 1, &batch->pipeline->log);
    kg_status status = batch->seat.site ? KG_OK : kg_out_of_memory(&batch->pipeline->log);
    if (!status && cameras && count > 1)
        status = kg_batch_run_at_once(batch);
    else if (!status)
        run_in_turn(batch);
    kg_site_close(&batch->seat.site);
    return status ? status : verdict_on(&batch->list);
}

static bool has_template(const kg_pipeline *pipeline) {
    for (const kg_node *entry = pipeline->stages->first; entry; entry = entry->next) {
        const kg_stage_type *type = kg_entry_type(entry);
        for (const kg_node *option = entry->first; type && option; option = option->next)
            if (!type->product && kg_is_template(option->text))
                return true;
    }
    return false;
}

// Inputs with no stages of their own share the last two plans: one for files, and one for cameras.
static kg_status make_plans(kg_batch *batch, kg_job_plan *plans) {
    kg_input_list *list = &batch->list;
    kg_status status = KG_OK;
    KG_FOR_EACH_INPUT(list, each) {
        bool is_camera = each->kind == KG_INPUT_CAMERA;
        kg_job_plan *plan = &plans[each->own ? each - list->inputs : list->count + is_camera];
        if (!status && !plan->pipeline)
            status = kg_job_plan_make(plan, pipeline_of(batch, each), is_camera);
        each->plan = plan;
    }
    return status ? status : kg_clashes_find(list, &batch->seat.merged);
}

static kg_status run_planned(kg_batch *batch) {
    int count = batch->list.count + 2;
    kg_job_plan *plans = kg_arena_alloc(&batch->list.arena, count, sizeof *plans);
    kg_status status = plans ? make_plans(batch, plans) : kg_out_of_memory(&batch->pipeline->log);
    if (!status)
        status = run_all(batch);
    for (int i = 0; plans && i < count; i++)
        kg_job_plan_free(&plans[i]);
    return status;
}

kg_status kg_pipeline_run_each(kg_pipeline *pipeline, const kg_batch_settings *each,
                               const kg_run_settings *settings) {
    kg_batch batch = {.pipeline = pipeline, .lock = PTHREAD_MUTEX_INITIALIZER};
    kg_status status = kg_settings_read(&batch.settings, each, &pipeline->log);
    if (!status)
        status = kg_settings_read(&batch.run, settings, &pipeline->log);
    if (status)
        return status;
    batch.run.struct_size = sizeof batch.run;
    sigset_t signals = kg_call_enter();
    status = kg_input_list_make(&batch.list, pipeline, batch.settings.inputs,
                                batch.settings.input_count);
    if (!status) {
        const kg_listed_input *first = batch.list.inputs;
        bool is_plain =
            batch.list.count == 1 && !(first->input && has_template(pipeline_of(&batch, first)));
        status = is_plain ? run_all(&batch) : run_planned(&batch);
    }
    kg_input_list_free(&batch.list);
    kg_call_leave(&signals);
    return batch.list.count > 1 ? kg_redactor_report(&pipeline->redactor, status) : status;
}
