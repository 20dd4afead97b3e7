#include "core/routes/output.h"

#include "core/routes/recorder.h"
#include "core/routes/recorder_settings.h"
#include "lib/base/clock.h"
#include "lib/base/error.h"

#include <stdlib.h>

enum { SOON_MS = 100, LATER_MS = 400, DEFAULT_KEEP = 5, MOST_KEPT = 10000 };

static const struct pcollect_option stream_options[] = {
    {.name = "path", .type = PCOLLECT_OPTION_TEXT, .help = "a file, or - for standard output"},
    {.name = "append", .type = PCOLLECT_OPTION_BOOL, .help = "keep what earlier runs wrote"},
    {.name = "rotate_size", .type = PCOLLECT_OPTION_SIZE, .help = "start a new file at this size"},
    {.name = "rotate_age", .type = PCOLLECT_OPTION_DURATION, .help = "or at this age"},
    {.name = "keep", .type = PCOLLECT_OPTION_INTEGER, .help = "how many earlier files to keep"},
    {.name = "keep_last", .type = PCOLLECT_OPTION_DURATION, .help = "hold this much for dumps"},
    {.name = "keep_size", .type = PCOLLECT_OPTION_SIZE, .help = "in at most this much memory"},
    {.name = "dump_on", .type = PCOLLECT_OPTION_TEXT, .help = "dump when this turns true"},
    {.name = "dump_after", .type = PCOLLECT_OPTION_DURATION, .help = "and add this much more"},
    {0}};

/* So that a caller can ask any format for a fresh file. */
static const struct pcollect_option streamless_options[] = {
    {.name = "append", .type = PCOLLECT_OPTION_CHOICE, .help = "only no", .choices = "no"}, {0}};

static int copy_options(struct pc_output *output, const struct pc_options *options)
{
    struct pc_arena *arena = &output->arena;
    struct pc_entry *entries = PC_NEW(arena, struct pc_entry, options->count + 1);
    if (!entries)
        return -ENOMEM;
    for (size_t i = 0; i < options->count; i++) {
        entries[i] = (struct pc_entry){pc_arena_strdup(arena, options->entries[i].key),
                                       pc_arena_strdup(arena, options->entries[i].value),
                                       pc_arena_strdup(arena, options->entries[i].origin)};
        if (!entries[i].key || !entries[i].value || !entries[i].origin)
            return -ENOMEM;
    }
    output->host.options = (struct pc_options){entries, options->count};
    return 0;
}

static uint64_t number_or(const struct pc_output *output, const char *name, uint64_t otherwise)
{
    const struct pcollect_host *host = &output->host.table;
    return host->option(host, name) ? host->option_number(host, name) : otherwise;
}

static int read_stream_options(struct pc_output *output, const char *origin,
                               struct pcollect_error *error)
{
    bool has_command = output->host.context->options.command != NULL;
    struct pc_file_policy *policy = &output->policy;
    policy->recording = output->format.flags & PCOLLECT_OUTPUT_RECORDING;
    policy->documents = output->format.flags & PCOLLECT_OUTPUT_DOCUMENTS;
    policy->append = number_or(output, "append", !has_command);
    policy->rotate_size = number_or(output, "rotate_size", 0);
    policy->rotate_age_ns = number_or(output, "rotate_age", 0);
    policy->keep = number_or(output, "keep", pc_rotates(policy) ? DEFAULT_KEEP : PC_KEEP_ALL);
    if (number_or(output, "keep", 0) > MOST_KEPT)
        return pc_fail(error, -EINVAL, "%s: [%s] can keep at most %d files", origin,
                       output->section, MOST_KEPT);
    output->path = output->host.table.option(&output->host.table, "path");
    if (!output->path && policy->documents)
        return 0;
    if (!output->path)
        output->path = policy->recording ? "perf.data" : has_command ? "/dev/stderr" : "-";
    output->path_name = strcmp(output->path, "-") == 0             ? "standard output"
                        : strcmp(output->path, "/dev/stderr") == 0 ? "standard error"
                                                                   : output->path;
    return 0;
}

static void on_flush_timer(void *context, uint64_t now_ns);

int pc_output_new(struct pc_output **made, struct pc_registry *registry,
                  const struct pc_output_settings *settings, const struct pcollect_output *format,
                  struct pcollect_error *error)
{
    struct pc_output *output = *made = calloc(1, sizeof(*output));
    if (!output)
        return pc_no_memory(error);
    output->format = *format;
    output->flush_timer = (struct pc_timer){.fire = on_flush_timer, .context = output};
    output->section = pc_arena_printf(&output->arena, "output %s", settings->name);
    output->signature = pc_arena_strdup(&output->arena, settings->signature);
    pc_host_init(&output->host, registry->context, registry, output->section);
    output->host.table.format = format->format;
    output->host.table.http_servers = &registry->context->http_servers;
    if (!output->section || !output->signature || copy_options(output, &settings->options) < 0)
        return pc_no_memory(error);
    bool has_stream = format->flags & PCOLLECT_OUTPUT_STREAM;
    const struct pcollect_option **tables = output->host.option_tables;
    if (format->options)
        *tables++ = format->options;
    *tables = has_stream ? stream_options : streamless_options;
    int result =
        pc_options_check(&output->host.options, output->host.option_tables, output->section, error);
    if (result < 0 || !has_stream)
        return result;
    result = read_stream_options(output, settings->origin, error)
                 ?: pc_recorder_settings_read(output, error);
    if (output->recorder)
        pc_recorder_stand_in(output);
    return result;
}

void pc_output_free(struct pc_output *output)
{
    if (!output)
        return;
    pc_output_close(output,
                    (struct pc_patience){.since_ns = pc_clock_ns(CLOCK_MONOTONIC), .ns = PC_SECOND},
                    NULL);
    pc_host_free(&output->host);
    pc_sums_free(&output->sums);
    pc_arena_free(&output->arena);
    free(output);
}

static int blame_path(const struct pc_output *output, int result, struct pcollect_error *error)
{
    return result < 0 ? pc_fail_at(error, result, "cannot write %s", output->path_name) : 0;
}

int pc_output_check(struct pc_output *output, const struct pcollect_run *run,
                    struct pc_destination *destination, struct pcollect_error *error)
{
    const char *path = output->recorder ? output->recorder->path : output->path;
    int result = 0;
    if (path)
        result = blame_path(output, pc_destination_find(destination, path, &output->policy, error),
                            error);
    if (result == 0 && output->recorder && !destination->is_file)
        result = pc_fail(error, -EINVAL, "keep_last needs the path of a regular file, not %s",
                         output->path_name);
    if (result == 0 && output->format.check)
        result =
            pc_host_result(&output->host, output->format.check(&output->host.table, run), error);
    /* A format that writes its `path` itself has just said whether it can. */
    const char *own = path ? NULL : output->host.table.option(&output->host.table, "path");
    if (own &&
        (pc_destination_find(destination, own, &output->policy, NULL) < 0 || !destination->is_file))
        pc_destination_close(destination);
    return result < 0 ? result : 0;
}

int pc_output_find(struct pc_output *output, struct pcollect_error *error)
{
    int result = output->path ? pc_stream_find(&output->stream, output->host.context, output->path,
                                               output->path_name, &output->policy, error)
                              : 0;
    return blame_path(output, result, error);
}

int pc_output_open(struct pc_output *output, const struct pc_output *predecessor,
                   struct pcollect_error *error)
{
    int result = 0;
    /* A file that another's writer may be rotating just now is left to that one. */
    if (output->path && !(output->goes_on_from && output->stream.is_file))
        result = blame_path(output, pc_stream_open(&output->stream, error), error);
    if (result == 0 && output->format.open) {
        struct pcollect_stream *stream = output->path ? &output->stream.table : NULL;
        const struct pcollect_host *host = &output->host.table;
        result = predecessor
                     ? output->format.reopen(host, stream, predecessor->state, &output->state)
                     : output->format.open(host, stream, &output->state);
        result = pc_host_result(&output->host, result, error);
    }
    output->open = result >= 0;
    return result < 0 ? result : 0;
}

/* Takes the result of a call into the format. A run of failures is logged once. */
static bool succeeded(struct pc_output *output, int result)
{
    if (result >= 0)
        return true;
    struct pcollect_error error;
    pc_host_result(&output->host, result, &error);
    if (result == -ENOBUFS && output->stream.dropped)
        return false; /* the stream has said so, and will fail to close */
    if (!output->failing)
        pc_log(output->host.context, PCOLLECT_LOG_ERROR, "%s: %s", output->section, error.message);
    output->failing = true;
    output->failure = output->failure ?: result;
    return false;
}

static bool call(struct pc_output *output, int (*function)(void *state),
                 enum pc_admission admission)
{
    output->stream.admission = admission;
    bool done = !function || succeeded(output, function(output->state));
    output->stream.admission = PC_ADMIT_WHAT_FITS;
    return done;
}

static void flush(struct pc_output *output)
{
    pc_loop_set_timer(&output->host.context->loop, &output->flush_timer, 0);
    call(output, output->format.flush, PC_ADMIT_WHAT_FITS);
    if (!output->stream.unflushed)
        return;
    pc_writer_trim(output->stream.writer);
    pc_stream_flush(&output->stream, false);
}

static void on_flush_timer(void *context, uint64_t now_ns)
{
    (void)now_ns;
    flush(context);
}

static void flush_by(struct pc_output *output, uint64_t due_ns)
{
    if (!output->path && !output->format.flush)
        return;
    if (!output->flush_timer.due_ns || due_ns < output->flush_timer.due_ns)
        pc_loop_set_timer(&output->host.context->loop, &output->flush_timer, due_ns);
}

static void warn_of_sums(const struct pc_output *output, const struct pcollect_run *run)
{
    if (!output->format.counts || (output->format.flags & PCOLLECT_OUTPUT_BREAKDOWNS))
        return;
    for (size_t i = 0; i < run->group_count; i++)
        if (pc_sums_merge(run->groups[i]))
            pc_log(output->host.context, PCOLLECT_LOG_WARNING,
                   "%s: format %s does not know breakdowns, so it gets the sums of group '%s'",
                   output->section, output->format.format, run->groups[i]->name);
}

void pc_output_commit(struct pc_output *output, const struct pcollect_run *run)
{
    const struct pcollect_output *format = &output->format;
    if (output->broken)
        return;
    warn_of_sums(output, run);
    output->broken = format->configure && !succeeded(output, format->configure(output->state, run));
    if (output->broken)
        return;
    if (output->committed) {
        if (output->path && (format->flags & PCOLLECT_OUTPUT_COLUMNS) &&
            call(output, format->begin, PC_ADMIT_HEADER))
            pc_stream_renew_header(&output->stream);
        return;
    }
    output->broken = !call(output, format->begin, PC_ADMIT_HEADER);
    output->committed = !output->broken;
    if (output->committed && output->goes_on_from)
        pc_stream_succeed(&output->stream, output->goes_on_from);
    else if (output->committed && output->path)
        pc_stream_commit(&output->stream);
}

static void rotate_if_full(struct pc_output *output, uint64_t now_ns)
{
    if (!pc_stream_is_full(&output->stream, output->last_delivery, now_ns))
        return;
    call(output, output->format.flush, PC_ADMIT_ALL);
    call(output, output->format.end, PC_ADMIT_ALL);
    call(output, output->format.begin, PC_ADMIT_HEADER);
    pc_stream_rotate(&output->stream);
}

bool pc_output_takes_data(const struct pc_output *output)
{
    return output->open && output->committed && !output->broken && !output->ended;
}

void pc_output_counts(struct pc_output *output, const struct pcollect_counts *counts)
{
    struct pc_stream *stream = &output->stream;
    if (!pc_output_takes_data(output) || !output->format.counts)
        return;
    if (!(output->format.flags & PCOLLECT_OUTPUT_BREAKDOWNS) &&
        !(counts = pc_sums_of(&output->sums, counts))) {
        succeeded(output, -ENOMEM);
        return;
    }
    /* Each flush wakes a thread, which costs more than the rows of a short interval. */
    bool hurries = !stream->is_file || counts->group->interval_ns >= SOON_MS * PC_MILLISECOND;
    uint64_t now = pc_clock_ns(CLOCK_MONOTONIC),
             delay = (hurries ? SOON_MS : LATER_MS) * PC_MILLISECOND;
    rotate_if_full(output, now);
    /* An interval is taken whole or dropped whole, however large it is. */
    if (output->path)
        stream->admission =
            counts->last || stream->table.room(&stream->table) ? PC_ADMIT_ALL : PC_ADMIT_NONE;
    uint64_t size_before = stream->file_size;
    if (succeeded(output, output->format.counts(output->state, counts)))
        output->failing = false;
    stream->admission = PC_ADMIT_WHAT_FITS;
    output->last_delivery = stream->file_size - size_before;
    /* Flush now if the next interval would come too late, which saves the timer's wake-up. After
     * the last one, closing usually comes first, and needs no thread. */
    uint64_t due = output->flush_timer.due_ns ?: now + delay;
    due = due < now + delay ? due : now + delay;
    uint64_t after_other_groups = output->host.context->loop.firing_ns;
    if (counts->last || !(stream->table.terminal || now + counts->group->interval_ns >= due))
        flush_by(output, now + delay);
    else if (after_other_groups)
        flush_by(output, after_other_groups);
    else
        flush(output);
}

static void flush_records_soon(struct pc_output *output, uint64_t now_ns)
{
    flush_by(output,
             now_ns + (output->stream.table.terminal ? SOON_MS : LATER_MS) * PC_MILLISECOND);
}

void pc_output_describe(struct pc_output *output, const struct pcollect_capture *capture)
{
    if (!pc_output_takes_data(output) || !output->format.describe)
        return;
    bool used = output->stream.file_used;
    output->stream.admission = PC_ADMIT_ALL;
    output->broken = !succeeded(output, output->format.describe(output->state, capture));
    output->stream.admission = PC_ADMIT_WHAT_FITS;
    output->stream.file_used = used;
    /* From here on even a run that is killed leaves a recording that can be read. */
    if (output->stream.is_file && output->policy.recording)
        pc_stream_flush(&output->stream, true);
    flush_records_soon(output, pc_clock_ns(CLOCK_MONOTONIC));
}

void pc_output_records(struct pc_output *output, const struct pcollect_records *records)
{
    if (!pc_output_takes_data(output) || !output->format.records)
        return;
    uint64_t now = pc_clock_ns(CLOCK_MONOTONIC);
    rotate_if_full(output, now);
    if (succeeded(output, output->format.records(output->state, records)))
        output->failing = false;
    flush_records_soon(output, now);
}

bool pc_output_is_dead(const struct pc_output *output)
{
    return output->broken || output->stream.dead;
}

static void close_format(struct pc_output *output)
{
    if (output->open)
        call(output, output->format.close, output->committed ? PC_ADMIT_ALL : PC_ADMIT_HEADER);
    output->open = false;
    pc_host_free_timers(&output->host);
}

void pc_output_end(struct pc_output *output, bool closing)
{
    if (pc_output_takes_data(output)) {
        call(output, output->format.flush, PC_ADMIT_ALL);
        call(output, output->format.end, PC_ADMIT_ALL);
    }
    output->ended = true;
    pc_loop_set_timer(&output->host.context->loop, &output->flush_timer, 0);
    if (output->path) /* it may write a last time, and has nothing to wait for */
        close_format(output);
    if (output->stream.unflushed)
        pc_stream_flush(&output->stream, closing);
}

bool pc_output_is_draining(struct pc_output *output, struct pc_patience patience)
{
    if (output->path)
        return pc_stream_is_draining(&output->stream, patience);
    return output->open && output->format.drain && output->format.drain(output->state) > 0 &&
           pc_clock_ns(CLOCK_MONOTONIC) - patience.since_ns < patience.ns;
}

int pc_output_close(struct pc_output *output, struct pc_patience patience,
                    struct pcollect_error *error)
{
    output->host.table.patience_ns = patience.ns;
    pc_output_end(output, true);
    close_format(output);
    int failure = output->failure;
    output->failure = 0;
    int result = pc_stream_close(&output->stream, patience, error);
    if (result == 0 && failure < 0)
        return pc_fail(error, failure == -EINVAL ? -EIO : failure, "[%s] is incomplete",
                       output->section);
    return result;
}
