/* The flight recorder as a format: its life, and what it is given. */
#include "core/routes/recorder.h"

#include "core/routes/recorder_state.h"
#include "lib/base/clock.h"
#include "lib/base/dump_label.h"
#include "lib/base/error.h"
#include "lib/base/file.h"
#include "lib/files/claim.h"

#include <stdlib.h>

static struct pc_output *output_of(const struct pcollect_host *host)
{
    return (struct pc_output *)((char *)pc_host_of(host) - offsetof(struct pc_output, host));
}

static int check_run(const struct pcollect_host *host, const struct pcollect_run *run)
{
    const struct pc_output *output = output_of(host);
    const struct pc_recorder_settings *settings = output->recorder;
    struct pc_dump_names names;
    struct pcollect_error error;
    int result = pc_dump_name(&names, settings->path, pc_clock_ns(CLOCK_REALTIME), &error);
    if (result < 0)
        return host->fail(host, result, "cannot write the dumps of %s: %s", output->path_name,
                          error.message);
    if (run->repeats && settings->format.counts)
        return host->fail(host, -EINVAL, "keep_last cannot be used with repeat or warmup");
    for (size_t i = 0; i < run->label_count; i++)
        if (strcmp(run->labels[i].name, PC_DUMP_LABEL) == 0)
            return host->fail(host, -EINVAL, "dumps set the label %s themselves", PC_DUMP_LABEL);
    for (size_t i = 0; i < run->group_count; i++)
        if (!run->groups[i]->sampling && run->groups[i]->interval_ns > settings->keep_ns)
            return host->fail(host, -EINVAL,
                              "the interval of group %s is longer than keep_last, so a dump could "
                              "be empty",
                              run->groups[i]->name);
    return settings->format.check ? settings->format.check(host, run) : 0;
}

/* No file is open until a dump, but no other run may write the path meanwhile. */
static int claim_path(const struct pc_output *output, int *claim)
{
    const struct pcollect_host *host = &output->host.table;
    struct pcollect_error error;
    struct pc_path path;
    int result = pc_path_resolve(&path, output->recorder->path, &error)
                     ?: pc_claim_path(claim, &path, output->policy.recording ? PC_CLAIM_OLD : 0,
                                      pc_claim_owner(&output->host.context->health), &error);
    pc_path_close(&path);
    return result < 0
               ? host->fail(host, result, "cannot write %s: %s", output->path_name, error.message)
               : 0;
}

static void take_settings(struct pc_recorder *recorder, struct pc_output *owner)
{
    recorder->owner = owner;
    recorder->heir = NULL;
    recorder->host.name = owner->section;
    recorder->tape.most_bytes = owner->recorder->most_bytes;
    recorder->schedule.keep_ns = owner->recorder->keep_ns;
    recorder->schedule.after_ns = owner->recorder->after_ns;
}

static void free_recorder(struct pc_recorder *recorder)
{
    pc_loop_set_timer(&recorder->host.context->loop, &recorder->timer, 0);
    pc_recorded_names_close(&recorder->names);
    pc_host_free(&recorder->host);
    pc_tape_free(&recorder->tape);
    pc_seen_clear(&recorder->true_scopes);
    pc_dump_files_free(&recorder->files);
    free(recorder);
}

static int make_recorder(struct pc_output *output, struct pc_recorder **made)
{
    struct pc_recorder *recorder = calloc(1, sizeof(*recorder));
    struct pcollect_error error;
    if (!recorder)
        return -ENOMEM;
    pc_host_init(&recorder->host, output->host.context, output->host.registry, output->section);
    take_settings(recorder, output);
    recorder->tape.began_ns = pc_clock_ns(CLOCK_MONOTONIC);
    int result = output->recorder->names
                     ? pc_recorded_names_open(&recorder->names, &recorder->host.table, true)
                     : 0;
    if (pc_host_result(&recorder->host, result, &error) >= 0) {
        *made = recorder;
        return 0;
    }
    free_recorder(recorder);
    return output->host.table.fail(&output->host.table, result, "%s", error.message);
}

static bool can_inherit(const struct pc_output *output, const struct pc_recorder *recorder)
{
    const struct pc_recorder_settings *old = recorder->owner->recorder, *own = output->recorder;
    return pc_output_takes_data(recorder->owner) && old->format.open == own->format.open &&
           old->names == own->names;
}

static int reopen(const struct pcollect_host *host, struct pcollect_stream *stream, void *previous,
                  void **state)
{
    struct pc_output *output = output_of(host);
    struct pc_recorder_handle *handle = *state = malloc(sizeof(*handle));
    (void)stream;
    if (!handle)
        return -ENOMEM;
    *handle = (struct pc_recorder_handle){.output = output, .claim = -1};
    int result = claim_path(output, &handle->claim);
    if (result == 0 && previous && can_inherit(output, pc_recorder_of(previous))) {
        handle->recorder = pc_recorder_of(previous);
        handle->recorder->heir = output;
    } else if (result == 0) {
        result = make_recorder(output, &handle->recorder);
    }
    if (result < 0) {
        pc_close(&handle->claim);
        free(handle);
    }
    return result;
}

static int open_recorder(const struct pcollect_host *host, struct pcollect_stream *stream,
                         void **state)
{
    return reopen(host, stream, NULL, state);
}

/* Also moves the tape's horizon. */
static uint64_t tick(struct pc_recorder *recorder)
{
    uint64_t now_ns = pc_clock_ns(CLOCK_MONOTONIC);
    recorder->tape.horizon_ns = pc_schedule_horizon(&recorder->schedule, now_ns);
    return now_ns;
}

static int configure(void *state, const struct pcollect_run *run)
{
    return pc_tape_configure(&pc_recorder_of(state)->tape, run);
}

static int take_counts(void *state, const struct pcollect_counts *counts)
{
    struct pc_recorder *recorder = pc_recorder_of(state);
    return pc_tape_add_counts(&recorder->tape, counts, tick(recorder));
}

static int describe(void *state, const struct pcollect_capture *capture)
{
    struct pc_recorder *recorder = pc_recorder_of(state);
    pc_recorded_names_describe(&recorder->names, capture);
    return pc_tape_describe(&recorder->tape, capture);
}

static int take_records(void *state, const struct pcollect_records *records)
{
    struct pc_recorder *recorder = pc_recorder_of(state);
    if (!recorder->tape.capture || !records->size)
        return 0;
    int result = pc_tape_add_records(&recorder->tape, records, tick(recorder));
    if (((const struct perf_event_header *)records->data)->type == PCOLLECT_RECORD_ROUND) {
        pc_recorder_take_names(recorder);
        recorder->rounds++;
    }
    pc_recorded_names_feed(&recorder->names, records);
    return result;
}

/* An output that a reload removes leaves a dump, since its path may be another output's now. */
static int end(void *state)
{
    struct pc_recorder_handle *handle = state;
    struct pc_recorder *recorder = handle->recorder;
    if (recorder->heir) {
        take_settings(recorder, recorder->heir);
        handle->recorder = NULL;
        return 0;
    }
    recorder->ending = true;
    handle->writes_path = !handle->output->left_ns;
    if (!handle->writes_path) {
        pc_schedule_request(&recorder->schedule, "a reload ended its output", tick(recorder));
        pc_recorder_schedule(recorder);
    }
    return 0;
}

static int count_dumps_left(void *state)
{
    const struct pc_recorder *recorder = pc_recorder_of(state);
    return recorder ? (int)recorder->schedule.count + (recorder->writing != NULL) : 0;
}

static int close_recorder(void *state)
{
    struct pc_recorder_handle *handle = state;
    struct pc_recorder *recorder = handle->recorder;
    const struct pcollect_host *host = &handle->output->host.table;
    int result = 0;
    if (recorder && recorder->owner != handle->output) { /* the reload has failed */
        recorder->heir = NULL;
    } else if (recorder) {
        pc_recorder_finish(recorder, handle->writes_path);
        result = recorder->failure;
        free_recorder(recorder);
    }
    pc_close(&handle->claim);
    free(handle);
    return result < 0 ? host->fail(host, result, "not every dump could be written") : 0;
}

void pc_recorder_stand_in(struct pc_output *output)
{
    const struct pcollect_output *real = &output->recorder->format;
    output->path = NULL;
    output->format = (struct pcollect_output){.size = sizeof(output->format),
                                              .format = real->format,
                                              .flags = PCOLLECT_OUTPUT_BREAKDOWNS,
                                              .default_interval_ns =
                                                  pc_recorder_default_interval(output->recorder),
                                              .check = check_run,
                                              .open = open_recorder,
                                              .reopen = reopen,
                                              .configure = configure,
                                              .counts = real->counts ? take_counts : NULL,
                                              .describe = real->records ? describe : NULL,
                                              .records = real->records ? take_records : NULL,
                                              .end = end,
                                              .drain = count_dumps_left,
                                              .close = close_recorder};
}
