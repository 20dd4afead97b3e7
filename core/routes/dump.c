#include "core/routes/dump.h"

#include "core/routes/recorder_settings.h"
#include "lib/base/clock.h"
#include "lib/base/error.h"

enum { STEP_BYTES = 128 << 10, MOST_BACKLOG = 4 << 20 };
#define PATIENCE_FOR_FORMAT (30 * PC_SECOND)

static int make_output(struct pc_dump_file *file, const struct pc_output *recorder,
                       const char *path, struct pcollect_error *error)
{
    struct pc_arena scratch = {0};
    struct pc_output_settings settings = {.name = recorder->section + strlen("output "),
                                          .origin = recorder->recorder->origin,
                                          .signature = ""};
    int result = pc_recorder_dump_options(recorder, path, &scratch, &settings.options) < 0
                     ? pc_no_memory(error)
                     : pc_output_new(&file->output, recorder->host.registry, &settings,
                                     &recorder->recorder->format, error);
    pc_arena_free(&scratch);
    return result;
}

/* As the user spelt the recorder's path. */
static const char *shown_name(struct pc_dump_file *file, const struct pc_output *recorder)
{
    const char *date = file->dated ? file->names.final + strlen(recorder->recorder->path) : "";
    return pc_arena_printf(&file->output->arena, "%s%s", recorder->path_name, date);
}

int pc_dump_file_open(struct pc_dump_file *file, const struct pc_output *recorder, uint64_t wall_ns,
                      struct pcollect_error *error)
{
    const char *path = recorder->recorder->path;
    int result = wall_ns ? pc_dump_name(&file->names, path, wall_ns, error) : 0;
    if (result < 0)
        return pc_fail_at(error, result, "cannot write a dump of %s", recorder->path_name);
    file->dated = wall_ns;
    file->opened_ns = file->stepped_ns = pc_clock_ns(CLOCK_MONOTONIC);
    if ((result = make_output(file, recorder, wall_ns ? file->names.hidden : path, error)) < 0)
        return result;
    struct pc_output *output = file->output;
    output->policy.append = !file->dated && recorder->policy.append;
    if (!(output->path_name = shown_name(file, recorder)))
        return pc_no_memory(error);
    result = pc_output_find(output, error) ?: pc_output_open(output, NULL, error);
    if (result == 0)
        pc_output_commit(output, &file->replay.run);
    return result;
}

static void describe(void *output, const struct pcollect_capture *capture)
{
    pc_output_describe(output, capture);
}

static void take_records(void *output, const struct pcollect_records *records)
{
    pc_output_records(output, records);
}

static void take_counts(void *output, const struct pcollect_counts *counts)
{
    pc_output_counts(output, counts);
}

int pc_dump_file_step(struct pc_dump_file *file, bool hurried, struct pcollect_error *error)
{
    struct pc_output *output = file->output;
    const struct pc_replay_sink sink = {output, describe, take_records, take_counts};
    if (pc_output_is_dead(output))
        return PC_DUMP_WRITTEN; /* as far as it can be: closing says why */
    /* In this order, or a queue that the writer's thread has just emptied would seem stuck. */
    bool draining =
        pc_output_is_draining(output, (struct pc_patience){.since_ns = file->opened_ns});
    struct pc_writer_state state = pc_writer_state(output->stream.writer);
    if (state.backlog > (output->ended ? 0 : MOST_BACKLOG)) {
        if (draining && !(hurried && state.failure)) {
            pc_stream_flush(&output->stream, false);
            return PC_DUMP_WAITS;
        }
        return pc_fail_system(error, state.failure ?: -ETIMEDOUT, "cannot write %s",
                              output->path_name);
    }
    if (output->ended)
        return PC_DUMP_WRITTEN;
    uint64_t now_ns = pc_clock_ns(CLOCK_MONOTONIC);
    if (output->format.drain && output->format.drain(output->state) > 0)
        return now_ns - file->stepped_ns < PATIENCE_FOR_FORMAT
                   ? PC_DUMP_WAITS
                   : pc_fail(error, -ETIMEDOUT,
                             "cannot write %s: its format has taken nothing for 30 s",
                             output->path_name);
    file->stepped_ns = now_ns;
    if (file->replay.done)
        pc_output_end(output, false);
    else if (pc_replay_step(&file->replay, &sink, STEP_BYTES) < 0)
        return pc_fail(error, -ENOMEM, "cannot write %s: out of memory", output->path_name);
    return PC_DUMP_GOES_ON;
}

int pc_dump_file_close(struct pc_dump_file *file, int result, struct pcollect_error *error)
{
    struct pc_output *output = file->output;
    struct pc_patience patience = {.since_ns = file->opened_ns};
    struct pcollect_error later;
    if (output) {
        int closed = pc_output_close(output, patience, result < 0 ? &later : error);
        result = result < 0 ? result : closed;
        if (file->dated && result == 0 && (result = pc_dump_publish(&file->names, error)) < 0)
            pc_fail_at(error, result, "cannot write %s", output->path_name);
    }
    if (file->dated && result < 0)
        pc_dump_discard(&file->names);
    pc_output_free(output);
    file->output = NULL;
    pc_replay_close(&file->replay);
    return result;
}
