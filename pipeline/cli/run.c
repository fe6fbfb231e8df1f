// kinegate run, and kinegate config, which takes the same options.
#include "config/text.h"
#include "pipeline/cli/commands.h"
#include "pipeline/cli/terminal.h"
#include "pipeline/kinegate.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static const kg_flag_info pipeline_flags[] = {
    {"preset", .value = "NAME", .help = "fast, balanced (the default) or accurate"},
    {"config", 'c', "FILE.yaml", .help = "The pipeline to start from, instead of the built-in one"},
    {"set", .value = "STAGE.OPTION=VALUE",
     .help = "Change one option; 'kinegate stages' lists them"},
    {"for", .value = "CAMERA",
     .help = "Give the options that follow, up to the next --for, to this camera alone"},
    {"timings", .help = "Print each stage's CPU time at the end; complete with --threads 1"},
    {0}};

enum { MOST_FAILURES_NAMED = 5 };

typedef struct {
    const arguments *given;
    kg_arena arena;
    int inputs, reported, done, skipped, incomplete, failed;
    const char *failures[MOST_FAILURES_NAMED + 2];
} tally;

static kg_pipeline *_Atomic running;

// Whatever their order on the line, the narrower edit wins: the preset, then flags, then --set.
typedef enum { PRESETS, FLAGS, SETTINGS, EDITS } edit_kind;

static edit_kind kind_of(const given_flag *given) {
    const char *name = given->flag->name;
    return given->edits              ? FLAGS
           : !strcmp(name, "preset") ? PRESETS
           : !strcmp(name, "set")    ? SETTINGS
                                     : EDITS;
}

static kg_status apply_edits(kg_pipeline *pipeline, const arguments *given, edit_kind kind) {
    const char *camera = NULL;
    kg_status status = KG_OK;
    for (const given_flag *each = given->flags; each < given->flags + given->flag_count && !status;
         each++) {
        if (!strcmp(each->flag->name, "for"))
            camera = each->value;
        else if (kind_of(each) != kind)
            continue;
        else if (camera)
            status = kg_pipeline_flag_for(pipeline, camera, each->flag->name, each->value);
        else
            status = kind == PRESETS ? kg_pipeline_preset(pipeline, each->value)
                     : kind == FLAGS ? kg_pipeline_flag(pipeline, each->flag->name, each->value)
                                     : kg_pipeline_set(pipeline, each->value);
    }
    return status;
}

static kg_status describe_pipeline(kg_pipeline **handle, const arguments *given) {
    int files = 0;
    for (int i = 0; i < given->flag_count; i++)
        files += !strcmp(given->flags[i].flag->name, "config");
    if (files > 1)
        return kg_fail(&terminal, KG_INVALID, "-c is given twice; a run has one pipeline");
    kg_status status = kg_pipeline_open(handle, flag_value(given, "config"), &terminal);
    for (edit_kind kind = PRESETS; kind < EDITS && !status; kind++)
        status = apply_edits(*handle, given, kind);
    return status;
}

static void show_run(void *user, const kg_progress *now) {
    const tally *so_far = user;
    char place[32] = "";
    if (so_far->given->word_count > 1 && now->share >= 0)
        snprintf(place, sizeof place, "%d of %d  ", so_far->reported + 1,
                 so_far->given->word_count);
    double rate = (double)now->frames / now->seconds;
    if (now->share > 0)
        show_progress("%s%3.0f%%  %" PRId64 " frames  %.0f fps  %s left", place, 100 * now->share,
                      now->frames, rate,
                      format_duration(now->seconds * (1 - now->share) / now->share).text);
    else
        show_progress("%s%s  %" PRId64 " frames  %.0f fps  %" PRId64 " dropped", place,
                      format_duration(now->time).text, now->frames, rate, now->dropped);
}

static const char *name_of(const kg_outcome *outcome) {
    return outcome->name ? outcome->name : outcome->input;
}

static void print_summary(const kg_outcome *outcome, kg_arena *arena) {
    const kg_summary *summary = outcome->summary;
    const kg_progress *total = summary->progress;
    const char *line = kg_text_format(
        arena, "%s%s%" PRId64 " frame%s in %s (%.0f fps)",
        outcome->input_count > 1 ? kg_text_format(arena, "%s: ", name_of(outcome)) : "",
        outcome->status == KG_INTERRUPTED  ? "Interrupted after "
        : outcome->status == KG_INCOMPLETE ? "Incomplete: "
                                           : "",
        total->frames, total->frames == 1 ? "" : "s", format_duration(total->seconds).text,
        (double)total->frames / total->seconds);
    if (total->dropped)
        line = kg_text_format(arena, "%s, %" PRId64 " dropped", line, total->dropped);
    kg_log(&terminal, KG_LOG_INFO, "%s%s%s%s%s", line, *summary->findings ? ", " : "",
           summary->findings, *summary->outputs ? "; wrote " : "", summary->outputs);
}

static void print_timings(const kg_summary *summary) {
    clear_progress();
    for (int i = 0; i < summary->stage_count; i++)
        fprintf(stderr, "%-12s %8.3f ms a frame\n", summary->timings[i]->stage,
                1000 * summary->timings[i]->seconds / (double)summary->progress->frames);
}

static void report(void *user, const kg_outcome *outcome) {
    tally *so_far = user;
    bool has_failed = outcome->status == KG_FAILED || outcome->status == KG_INVALID;
    so_far->inputs = outcome->input_count;
    so_far->reported += outcome->status != KG_INTERRUPTED;
    so_far->incomplete += outcome->status == KG_INCOMPLETE;
    so_far->done += outcome->status == KG_OK;
    so_far->skipped += outcome->status == KG_END;
    if (has_failed && so_far->failed <= MOST_FAILURES_NAMED)
        so_far->failures[so_far->failed] =
            so_far->failed < MOST_FAILURES_NAMED && name_of(outcome)
                ? kg_text_format(&so_far->arena, "%s", name_of(outcome))
                : "...";
    so_far->failed += has_failed;
    if (outcome->summary && has_flag(so_far->given, "timings"))
        print_timings(outcome->summary);
    kg_arena arena = {0};
    if (outcome->summary && !has_failed)
        print_summary(outcome, &arena);
    kg_arena_free(&arena);
}

static void print_tally(const tally *all, kg_status status, kg_arena *arena) {
    int count = all->inputs, reported = all->reported;
    if (count <= 1 && all->skipped)
        kg_log(&terminal, KG_LOG_INFO, "Skipped: its outputs are finished; -y redoes them");
    if (count <= 1 || (!reported && status != KG_INTERRUPTED))
        return;
    kg_log(&terminal,
           all->failed       ? KG_LOG_ERROR
           : all->incomplete ? KG_LOG_WARNING
                             : KG_LOG_INFO,
           "%d inputs: %d done, %s%d skipped, %d failed%s%s", count, all->done,
           all->incomplete ? kg_text_format(arena, "%d incomplete, ", all->incomplete) : "",
           all->skipped, all->failed,
           all->failed ? kg_text_format(arena, " (%s)", kg_text_join(arena, all->failures)) : "",
           reported < count ? kg_text_format(arena, ", %d left", count - reported) : "");
}

// Records that scroll past on the same terminal would be torn by a progress line.
static bool prints_to_terminal(const arguments *given) {
    for (int i = 0; i < given->flag_count; i++)
        if (given->flags[i].value && !strcmp(given->flags[i].value, "-"))
            return isatty(STDOUT_FILENO);
    return false;
}

static void stop_running(void) {
    kg_pipeline *pipeline = running;
    if (pipeline)
        kg_pipeline_stop(pipeline);
}

static kg_status run(arguments *given) {
    tally all = {.given = given, .inputs = given->word_count};
    kg_batch_settings batch = {sizeof batch, given->words, given->word_count, report, &all};
    kg_run_settings settings = {.struct_size = sizeof settings,
                                .cpu = flag_value(given, "cpu"),
                                .overwrite = has_flag(given, "overwrite"),
                                .progress = prints_to_terminal(given) ? NULL : show_run,
                                .user = &all};
    kg_pipeline *pipeline = NULL;
    kg_status status = read_threads(given, &settings.threads);
    if (!status)
        status = describe_pipeline(&pipeline, given);
    if (!status) {
        running = pipeline;
        catch_signals(stop_running);
        status = kg_pipeline_run_each(pipeline, &batch, &settings);
        running = NULL;
        print_tally(&all, status, &given->arena);
    }
    kg_arena_free(&all.arena);
    kg_pipeline_close(&pipeline);
    return status;
}

static kg_status print_config(arguments *given) {
    kg_pipeline *pipeline = NULL;
    const char *yaml;
    kg_batch_settings batch = {sizeof batch, given->words, .input_count = given->word_count};
    kg_status status = describe_pipeline(&pipeline, given);
    if (!status)
        status = kg_pipeline_print_each(pipeline, &batch, &yaml);
    if (!status)
        fputs(yaml, stdout);
    kg_pipeline_close(&pipeline);
    return status;
}

const command run_command = {
    .name = "run",
    .usage = "INPUT... [options]",
    .help = "Analyse files, folders of images, cameras, URLs, or - for a pipe",
    .most_words = INT_MAX,
    .flags = {pipeline_flags, compute_flags, writing_flags},
    .takes_stage_flags = true,
    .run = run,
};

// It takes every option of run, so that either word can stand before the same line.
const command config_command = {
    .name = "config",
    .usage = "[INPUT...] [options]",
    .help = "Print the pipeline that the options of run mean, as YAML",
    .most_words = INT_MAX,
    .flags = {pipeline_flags, compute_flags, writing_flags},
    .takes_stage_flags = true,
    .run = print_config,
};
