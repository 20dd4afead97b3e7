/* Recordings in perf.data's pipe layout: the description comes first, and the rest is appended. */
#include "lib/base/arena.h"
#include "lib/base/clock.h"
#include "lib/base/dump_label.h"
#include "lib/base/map.h"
#include "lib/base/vector.h"
#include "lib/recording/history.h"
#include "lib/recording/notes.h"
#include "lib/recording/record.h"
#include "lib/recording/record_build.h"
#include "lib/recording/writer/describe.h"
#include "lib/recording/writer/recorded_names.h"
#include "lib/recording/writer/values.h"
#include "plugins/outputs/perf/standing.h"
#include "plugins/outputs/perf/zstd.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    MOST_HELD_BACK = 16 << 20,
    /* With rotation, records wait for their names until there are this many bytes or rounds. */
    MOST_AHEAD = 64 << 20,
    MOST_ROUNDS_AHEAD = 256,
    WORTH_A_FRAME = 192 << 10 /* so it need not be copied to join others */
};

struct recorder {
    const struct pcollect_host *host;
    struct pcollect_stream *stream;
    bool compresses, rotates;
    struct pc_arena group_names;
    struct pc_map groups;

    const struct pcollect_capture *capture;
    PC_VECTOR(const struct pcollect_capture_event *) events; /* those that come here */
    size_t declared;                                         /* events in this file */
    uint64_t declared_id;                                    /* the highest of theirs */
    size_t tracing_bytes;
    char run[48]; /* when it was first described, and by which process */

    struct pc_buffer frame; /* records that wait to be compressed */
    struct pc_buffer out;
    struct pc_perf_compressor compressor;
    struct pc_history history; /* of what has been released from `ahead` */
    struct pc_standing_notes standing;
    struct pc_last_values values_in_run, values_in_file;
    struct pc_buffer notes; /* with ids that this file knows */
    /* With rotation, records wait here for a round: the fork or map that a sample depends on may be
     * in another CPU's ring, and a file that ends must be able to include it. They
     * also wait for their names, which must not go to the next file. */
    struct pc_buffer ahead;
    size_t round_ends[MOST_ROUNDS_AHEAD], rounds_ahead; /* in it */
    uint64_t rounds;                                    /* so far */
    struct pc_recorded_names names;

    /* While the stream has no room: what is dropped, and the records that samples depend on. */
    struct pc_buffer held_back;
    PC_VECTOR(uint64_t) dropped; /* by event index */
    uint64_t dropped_others;
    bool dropping;
};

static int open_recorder(const struct pcollect_host *host, struct pcollect_stream *stream,
                         void **state)
{
    struct recorder *recorder = *state = calloc(1, sizeof *recorder);
    if (!recorder)
        return -ENOMEM;
    recorder->host = host;
    recorder->stream = stream;
    recorder->compresses = strcmp(host->option(host, "compress"), "none") != 0;
    recorder->rotates =
        host->option_number(host, "rotate_size") || host->option_number(host, "rotate_age");
    int result = host->option_number(host, "names")
                     ? pc_recorded_names_open(&recorder->names, host, recorder->rotates)
                     : 0;
    if (result < 0) {
        pc_recorded_names_close(&recorder->names);
        free(recorder);
    }
    return result;
}

static int configure(void *state, const struct pcollect_run *run)
{
    struct recorder *recorder = state;
    pc_map_free(&recorder->groups);
    pc_arena_free(&recorder->group_names);
    for (size_t i = 0; i < run->group_count; i++) {
        char *name = pc_arena_strdup(&recorder->group_names, run->groups[i]->name);
        if (!name || pc_map_put_text(&recorder->groups, name, name) < 0)
            return -ENOMEM;
    }
    return 0;
}

/* All or nothing, so that the file always ends with a whole record. */
static int send(struct recorder *recorder)
{
    struct pc_buffer *out = &recorder->out;
    int result = out->failed    ? -ENOMEM
                 : !out->length ? 0
                                : recorder->stream->write(recorder->stream, out->data, out->length);
    out->length = 0;
    out->failed = false;
    return result;
}

/* How many of the bytes are whole records that fit one frame. */
static size_t frame_of(const char *data, size_t size)
{
    size_t length = 0;
    if (size <= PC_PERF_FRAME_SIZE)
        return size;
    while (length <= PC_PERF_FRAME_SIZE - UINT16_MAX)
        length += ((const struct perf_event_header *)(data + length))->size;
    return length;
}

static void encode(struct recorder *recorder, const char *data, size_t size)
{
    for (size_t length; size; data += length, size -= length) {
        length = frame_of(data, size);
        if (recorder->compresses)
            pc_perf_compress(&recorder->compressor, data, length, &recorder->out);
        else
            pc_buffer_append(&recorder->out, data, length);
    }
}

static void drop(struct recorder *recorder, const char *data, size_t size)
{
    struct pcollect_records records = {recorder->capture, data, size};
    struct pc_buffer *held = &recorder->held_back;
    const struct perf_event_header *record;
    struct pcollect_sample sample;
    struct pc_sideband other;
    size_t offset = 0;
    recorder->dropping = true;
    while ((record = pc_record_next(&records, &offset))) {
        if (record->type == PERF_RECORD_SAMPLE) {
            if (pc_sample_decode(records.capture, record, &sample) == 0)
                recorder->dropped.items[sample.event->index]++;
        } else if (record->type == PERF_RECORD_LOST_SAMPLES) {
            if (pc_sideband_decode(records.capture, record, &other) == 0)
                recorder->dropped.items[other.event->index] += other.lost;
        } else if (record->type == PCOLLECT_RECORD_ROUND) {
            continue;
        } else if (held->length < MOST_HELD_BACK && pc_buffer_reserve(held, record->size)) {
            pc_buffer_append(held, record, record->size);
        } else {
            recorder->dropped_others++;
        }
    }
}

/* Puts what was held back, and the losses, in front of whatever goes out next. */
static void encode_arrears(struct recorder *recorder)
{
    struct pc_sample_id id = {.time_ns = pc_clock_ns(recorder->capture->clock)};
    encode(recorder, recorder->held_back.data, recorder->held_back.length);
    for (size_t i = 0; i < recorder->events.count; i++) {
        const struct pcollect_capture_event *event = recorder->events.items[i];
        id.id = event->ids[0];
        if (recorder->dropped.items[event->index])
            pc_record_loss(&recorder->out, true, recorder->dropped.items[event->index], &id);
    }
    if (recorder->dropped_others)
        pc_record_loss(&recorder->out, false, recorder->dropped_others, &id);
}

static int write_records(struct recorder *recorder, const char *data, size_t size)
{
    struct pcollect_stream *stream = recorder->stream;
    /* Arrears can be large: do not compress them again and again for a stream that is still full.
     */
    bool hopeless = recorder->dropping && stream->room(stream) < recorder->held_back.length + size;
    if (!hopeless && recorder->dropping)
        encode_arrears(recorder);
    if (!hopeless)
        encode(recorder, data, size);
    int result = hopeless ? -ENOBUFS : send(recorder);
    if (result < 0) {
        drop(recorder, data, size);
    } else if (recorder->dropping) {
        pc_buffer_free(&recorder->held_back);
        memset(recorder->dropped.items, 0, recorder->dropped.count * sizeof(uint64_t));
        recorder->dropped_others = 0;
        recorder->dropping = false;
    }
    return result;
}

static int write_frame(struct recorder *recorder)
{
    size_t size = recorder->frame.length;
    recorder->frame.length = 0;
    return size || recorder->dropping ? write_records(recorder, recorder->frame.data, size) : 0;
}

static int add_to_frame(struct recorder *recorder, const struct pcollect_records *records)
{
    struct pc_buffer *frame = &recorder->frame;
    int result = 0;
    if (frame->length + records->size > PC_PERF_FRAME_SIZE)
        result = write_frame(recorder);
    if (records->size >= WORTH_A_FRAME || !pc_buffer_reserve(frame, records->size)) {
        frame->failed = false;
        result = write_frame(recorder) ?: result;
        return write_records(recorder, records->data, records->size) ?: result;
    }
    pc_buffer_append(frame, records->data, records->size);
    return result;
}

static int release_ahead(struct recorder *recorder, size_t rounds, size_t size)
{
    struct pc_buffer *ahead = &recorder->ahead;
    struct pcollect_records records = {recorder->capture, ahead->data, size};
    int result = 0;
    if (size && ahead->data) {
        result = pc_history_add(&recorder->history, &records);
        result = pc_values_to_advances(&recorder->values_in_run, &records) ?: result;
        result = pc_values_from_advances(&recorder->values_in_file, &records) ?: result;
        result = add_to_frame(recorder, &records) ?: result;
        memmove(ahead->data, ahead->data + size, ahead->length - size);
    }
    ahead->length -= size;
    recorder->rounds_ahead -= rounds;
    for (size_t i = 0; i < recorder->rounds_ahead; i++)
        recorder->round_ends[i] = recorder->round_ends[i + rounds] - size;
    pc_recorded_names_forget(&recorder->names, recorder->rounds - recorder->rounds_ahead);
    return result;
}

static int release_all(struct recorder *recorder)
{
    return release_ahead(recorder, recorder->rounds_ahead, recorder->ahead.length);
}

static int release_ripe(struct recorder *recorder)
{
    bool awaits_names = recorder->names.naming && recorder->host->writer_threads &&
                        recorder->ahead.length < MOST_AHEAD &&
                        recorder->rounds_ahead < MOST_ROUNDS_AHEAD;
    uint64_t waiting = 1 + (awaits_names ? recorder->rounds - recorder->names.rounds : 0);
    size_t ripe = recorder->rounds_ahead > waiting ? recorder->rounds_ahead - (size_t)waiting : 0;
    return ripe ? release_ahead(recorder, ripe, recorder->round_ends[ripe - 1]) : 0;
}

static int take_names(struct recorder *recorder)
{
    const struct pc_buffer *notes = &recorder->names.notes;
    if (!recorder->declared)
        return 0;
    pc_recorded_names_take(&recorder->names, recorder->declared_id);
    return notes->length
               ? add_to_frame(recorder, &(struct pcollect_records){recorder->capture, notes->data,
                                                                   notes->length})
               : 0;
}

static int flush(void *state)
{
    struct recorder *recorder = state;
    int result = take_names(recorder) ?: release_ripe(recorder);
    return write_frame(recorder) ?: result;
}

static int add_records(struct recorder *recorder, const struct pcollect_records *records)
{
    bool ends_round =
        ((const struct perf_event_header *)records->data)->type == PCOLLECT_RECORD_ROUND;
    int result = ends_round ? take_names(recorder) : 0;
    recorder->rounds += ends_round;
    pc_recorded_names_feed(&recorder->names, records);
    if (!recorder->rotates)
        return add_to_frame(recorder, records) ?: result;
    if (!pc_buffer_reserve(&recorder->ahead, records->size)) {
        recorder->ahead.failed = false;
        pc_history_add(&recorder->history, records);
        drop(recorder, records->data, records->size);
        return -ENOMEM;
    }
    pc_buffer_append(&recorder->ahead, records->data, records->size);
    if (!ends_round)
        return result;
    recorder->round_ends[recorder->rounds_ahead++] = recorder->ahead.length;
    return release_ripe(recorder) ?: result;
}

/* perf stops at a note whose id the file has not declared, and the id in a gap or a step of the
 * clock may be that of a group which goes elsewhere. */
static int add_notes(struct recorder *recorder, const struct pcollect_records *records)
{
    struct pc_buffer *notes = &recorder->notes;
    const struct perf_event_header *record;
    struct pcollect_note note;
    int result = 0;
    notes->length = 0;
    notes->failed = false;
    for (size_t offset = 0; (record = pc_record_next(records, &offset));) {
        int known = pc_note_decode(records->capture, record, &note);
        if (known == 0 && records->capture->holds_names) /* as those of a dump do */
            pc_names_copy(notes, (const char *)record, record->size,
                          recorder->events.items[0]->ids[0], NULL);
        if (known <= 0)
            continue;
        bool of_event = note.kind == PCOLLECT_NOTE_COUNT;
        pc_note_encode(notes, &note,
                       (of_event ? note.count.event : recorder->events.items[0])->ids[0]);
        if (recorder->rotates)
            result = pc_standing_notes_add(&recorder->standing, &note) ?: result;
    }
    if (notes->failed || !notes->length)
        return notes->failed ? -ENOMEM : 0;
    return add_records(recorder,
                       &(struct pcollect_records){records->capture, notes->data, notes->length})
               ?: result;
}

static int take_records(void *state, const struct pcollect_records *records)
{
    struct recorder *recorder = state;
    if (!recorder->events.count || !records->size)
        return 0;
    return pc_is_note(records->data) ? add_notes(recorder, records)
                                     : add_records(recorder, records);
}

/* Ids only rise, so those that the file knows come first. */
static int compare_events(const void *left, const void *right)
{
    const struct pcollect_capture_event *const *a = left, *const *b = right;
    return ((*a)->ids[0] > (*b)->ids[0]) - ((*a)->ids[0] < (*b)->ids[0]);
}

static void declare_new_events(struct recorder *recorder)
{
    if (!recorder->run[0])
        snprintf(recorder->run, sizeof recorder->run, "%" PRIu64 "-%d", pc_clock_ns(CLOCK_REALTIME),
                 (int)getpid());
    struct pc_perf_description description = {
        .host = recorder->host,
        .capture = recorder->capture,
        .events = recorder->events.items,
        .count = recorder->events.count,
        .declared = recorder->declared,
        .frame_size = recorder->compresses ? PC_PERF_FRAME_SIZE : 0,
        .level = PC_PERF_LEVEL,
        .holds_names = recorder->names.naming || recorder->capture->holds_names,
        .is_dump = pc_dump_cause(recorder->capture->labels, recorder->capture->label_count),
        .run = recorder->run,
        .tracing_bytes = &recorder->tracing_bytes};
    while (description.known < description.count &&
           description.events[description.known]->ids[0] <= recorder->declared_id)
        description.known++;
    pc_perf_describe(&recorder->out, &description);
    if (description.known < description.count)
        recorder->declared_id = description.events[description.count - 1]->ids[0];
    recorder->declared += description.count - description.known;
}

/* Tells the file which of its events the new capture no longer has. */
static void retire_events(struct recorder *recorder, const struct pcollect_capture *next)
{
    for (size_t i = 0; i < recorder->events.count; i++)
        if (!pc_capture_find(next, recorder->events.items[i]->ids[0]))
            pc_perf_put_note(&recorder->out, recorder->events.items[i]->ids[0], "replaced", "");
}

static int describe(void *state, const struct pcollect_capture *capture)
{
    struct recorder *recorder = state;
    int result = release_all(recorder) ?: write_frame(recorder);
    retire_events(recorder, capture);
    if (!recorder->capture)
        pc_ledger_anchor(&recorder->standing.ledger, capture);
    recorder->capture = capture;
    recorder->events.count = recorder->dropped.count = 0;
    recorder->dropping = false;
    for (size_t i = 0; result == 0 && i < capture->event_count; i++) {
        result = PC_PUSH(&recorder->dropped, 0);
        if (result == 0 && pc_map_get_text(&recorder->groups, capture->events[i]->group))
            result = PC_PUSH(&recorder->events, capture->events[i]);
    }
    if (result == 0 && recorder->events.count) {
        qsort(recorder->events.items, recorder->events.count, sizeof(void *), compare_events);
        declare_new_events(recorder);
        pc_recorded_names_describe(&recorder->names, capture);
    }
    return send(recorder) ?: result;
}

static int begin(void *state)
{
    struct recorder *recorder = state;
    int result = 0;
    recorder->declared = recorder->declared_id = recorder->tracing_bytes = 0;
    pc_last_values_free(&recorder->values_in_file);
    pc_put_u64(&recorder->out, PC_FILE_MAGIC);
    pc_put_u64(&recorder->out, 2 * sizeof(uint64_t));
    if (recorder->events.count) {
        declare_new_events(recorder);
        result = pc_history_prune(&recorder->history, recorder->capture, recorder->declared_id);
        encode(recorder, recorder->history.records.data, recorder->history.records.length);
        pc_standing_notes_restate(&recorder->standing, &recorder->out, recorder->declared_id);
        pc_recorded_names_restate(&recorder->names, recorder->declared_id);
        encode(recorder, recorder->names.notes.data, recorder->names.notes.length);
    }
    return send(recorder) ?: result;
}

/* A gap is noted after it has begun, so one that still waits concerns the file that ends too. */
static bool is_gap(const struct recorder *recorder, const struct perf_event_header *record)
{
    struct pcollect_note note;
    return pc_is_note(record) && pc_note_decode(recorder->capture, record, &note) > 0 &&
           note.kind == PCOLLECT_NOTE_GAP;
}

static int write_all_names(struct recorder *recorder)
{
    pc_recorded_names_catch_up(&recorder->names);
    return take_names(recorder) ?: write_frame(recorder);
}

static int write_end(struct recorder *recorder)
{
    struct pcollect_records ahead = {recorder->capture, recorder->ahead.data,
                                     recorder->ahead.length};
    const struct perf_event_header *record;
    for (size_t offset = 0; ahead.data && (record = pc_record_next(&ahead, &offset));)
        if (pc_history_takes(record) || is_gap(recorder, record))
            pc_buffer_append(&recorder->out, record, record->size);
    if (recorder->declared)
        pc_perf_put_note(&recorder->out, recorder->declared_id, "end", "");
    return send(recorder);
}

/* With rotation and a thread, what is not yet named has not been written either. */
static int end(void *state)
{
    struct recorder *recorder = state;
    int result =
        recorder->rotates && recorder->host->writer_threads ? 0 : write_all_names(recorder);
    return write_end(recorder) ?: result;
}

static int close_recorder(void *state)
{
    struct recorder *recorder = state;
    /* Only now is it known that the file that has ended was the last. */
    int result = recorder->ahead.length ? write_all_names(recorder) ?: release_all(recorder) ?: write_frame(recorder) ?: write_end(recorder) : 0;
    pc_recorded_names_close(&recorder->names);
    pc_buffer_free(&recorder->ahead);
    pc_perf_compressor_free(&recorder->compressor);
    pc_buffer_free(&recorder->history.records);
    pc_ledger_free(&recorder->standing.ledger);
    pc_last_values_free(&recorder->values_in_run);
    pc_last_values_free(&recorder->values_in_file);
    pc_buffer_free(&recorder->notes);
    pc_buffer_free(&recorder->held_back);
    pc_buffer_free(&recorder->frame);
    pc_buffer_free(&recorder->out);
    pc_map_free(&recorder->groups);
    pc_arena_free(&recorder->group_names);
    free(recorder->events.items);
    free(recorder->dropped.items);
    free(recorder);
    return result;
}

static const struct pcollect_option options[] = {
    {.name = "compress",
     .type = PCOLLECT_OPTION_CHOICE,
     .default_value = "zstd",
     .help = "none, for a viewer that lacks zstd",
     .choices = "zstd none"},
    {.name = "names",
     .type = PCOLLECT_OPTION_BOOL,
     .default_value = "yes",
     .help = "hold the names of the code that was sampled"},
    {0}};

static const struct pcollect_output output = {
    .size = sizeof output,
    .format = "perf",
    .flags = PCOLLECT_OUTPUT_STREAM | PCOLLECT_OUTPUT_RECORDING | PCOLLECT_OUTPUT_NAMES,
    .options = options,
    .open = open_recorder,
    .configure = configure,
    .begin = begin,
    .end = end,
    .describe = describe,
    .records = take_records,
    .flush = flush,
    .close = close_recorder};

static const struct pcollect_plugin plugin = {.abi = PCOLLECT_ABI,
                                              .size = sizeof plugin,
                                              .name = "perf",
                                              .description = "recordings in perf.data's format",
                                              .output = &output,
                                              .codec = &pc_perf_codec};

PCOLLECT_PLUGIN(plugin)
