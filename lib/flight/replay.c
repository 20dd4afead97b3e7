#include "lib/flight/replay.h"

#include "lib/base/dump_label.h"
#include "lib/base/format.h"
#include "lib/recording/notes.h"
#include "lib/recording/writer/values.h"

#include <errno.h>
#include <stdlib.h>

#define CUT_SHORT "keep_size had no room for more"
/* Far above the numbers that a run gives its own gaps. */
#define FIRST_GAP_NUMBER UINT64_C(1000000000)

static uint64_t later(uint64_t one, uint64_t other)
{
    return one > other ? one : other;
}

static uint64_t earlier(uint64_t one, uint64_t other)
{
    return one < other ? one : other;
}

static const struct pcollect_counts *counts_of(const struct pc_tape_entry *entry)
{
    return (const struct pcollect_counts *)entry->data;
}

/* An interval that only just reaches into the stretch is left out, so that a stretch of ten
 * intervals has ten whichever way the timers stray. */
static bool has_interval(const struct pc_stretch *stretch, const struct pc_tape_entry *entry)
{
    uint64_t margin =
        earlier(counts_of(entry)->duration_ns, (stretch->end_ns - stretch->start_ns) / 8) / 2;
    return entry->time_ns > stretch->start_ns + margin && entry->time_ns <= stretch->end_ns;
}

static int hold(struct pc_replay *replay, struct pc_copy *copy)
{
    int result = PC_PUSH(&replay->copies, copy);
    if (result == 0)
        pc_copy_hold(copy);
    return result;
}

static bool have_same_fields(const struct pcollect_quantity *one,
                             const struct pcollect_quantity *other)
{
    bool same = one->flags == other->flags && one->by_count == other->by_count;
    for (size_t i = 0; same && i < one->by_count; i++)
        same = strcmp(one->by[i], other->by[i]) == 0;
    return same;
}

static bool have_same_columns(const struct pcollect_group *one, const struct pcollect_group *other)
{
    bool same = strcmp(one->name, other->name) == 0 && one->per == other->per &&
                one->sampling == other->sampling && one->quantity_count == other->quantity_count;
    for (size_t i = 0; same && i < one->quantity_count; i++)
        same = have_same_fields(one->quantities[i], other->quantities[i]);
    return same;
}

/* A reload may have changed the groups, and a file has one header for all. */
static int add_groups(struct pc_replay *replay, struct pc_copy *run)
{
    size_t known = replay->groups.count;
    int result = hold(replay, run);
    for (size_t i = 0; result == 0 && i < run->run.group_count; i++) {
        size_t like = 0;
        while (like < known && !have_same_columns(replay->groups.items[like], run->run.groups[i]))
            like++;
        if (like == known)
            result = PC_PUSH(&replay->groups, run->run.groups[i]);
    }
    return result;
}

static int note_interval(struct pc_replay *replay, struct pc_tape_entry *entry)
{
    const char *name = counts_of(entry)->group->name;
    struct pc_tape_entry **last = pc_map_get_text(&replay->last_intervals, name);
    if (!last && (!(last = PC_NEW(&replay->arena, struct pc_tape_entry *, 1)) ||
                  !(name = pc_arena_strdup(&replay->arena, name)) ||
                  pc_map_put_text(&replay->last_intervals, name, last) < 0))
        return -ENOMEM;
    *last = entry;
    return 0;
}

static int take_entries(struct pc_replay *replay, const struct pc_tape *tape)
{
    const struct pc_copy *run = tape->run;
    int result = add_groups(replay, tape->run);
    replay->next = tape->first;
    for (struct pc_tape_entry *entry = tape->first; entry && result == 0; entry = entry->next) {
        entry->users++;
        replay->entries_left++;
        if (entry->capture && !replay->source) {
            replay->source = entry->capture;
            replay->wall_shift = entry->wall_shift;
        }
        if (entry->run != run)
            result = add_groups(replay, entry->run);
        run = entry->run;
        if (result == 0 && entry->layout && has_interval(&replay->stretch, entry))
            result = note_interval(replay, entry);
    }
    if (!replay->source) {
        replay->source = tape->capture;
        replay->wall_shift = tape->ledger.wall_shift;
    }
    return result;
}

/* They last until the next call. */
static const struct pcollect_label *add_label(struct pc_replay *replay,
                                              const struct pcollect_label *labels, size_t *count)
{
    if (PC_RESERVE(&replay->labels, *count + 1) < 0)
        return NULL;
    if (*count)
        memcpy(replay->labels.items, labels, *count * sizeof(*labels));
    replay->labels.items[(*count)++] =
        (struct pcollect_label){PC_DUMP_LABEL, replay->stretch.cause};
    return replay->labels.items;
}

static int add_lasting_label(struct pc_replay *replay, const struct pcollect_label **labels,
                             size_t *count)
{
    const struct pcollect_label *all = add_label(replay, *labels, count);
    *labels = all ? pc_arena_copy(&replay->arena, all, *count * sizeof(*all)) : NULL;
    return *labels ? 0 : -ENOMEM;
}

static int use_capture(struct pc_replay *replay, struct pc_copy *source)
{
    struct pcollect_capture *capture =
        pc_arena_copy(&replay->arena, &source->capture, sizeof(*capture));
    if (!capture || hold(replay, source) < 0)
        return -ENOMEM;
    capture->clock_ns = replay->stretch.start_ns;
    capture->wall_ns = replay->stretch.start_ns + replay->wall_shift;
    capture->holds_names = replay->holds_names;
    replay->source = source;
    replay->capture = capture;
    replay->described = false;
    return add_lasting_label(replay, &capture->labels, &capture->label_count);
}

static bool takes(const struct pc_replay *replay, const struct pcollect_capture_event *event)
{
    for (size_t i = 0; i < replay->groups.count; i++)
        if (strcmp(replay->groups.items[i]->name, event->group) == 0)
            return true;
    return false;
}

/* One that the output will know, for the records that belong to no event; or 0. */
static uint64_t any_id(const struct pc_replay *replay)
{
    for (size_t i = 0; i < replay->capture->event_count; i++)
        if (takes(replay, replay->capture->events[i]))
            return replay->capture->events[i]->ids[0];
    return 0;
}

static void put_gap(struct pc_replay *replay, struct pcollect_gap gap, uint64_t id)
{
    struct pcollect_note note = {.kind = PCOLLECT_NOTE_GAP, .gap = gap};
    note.time_ns = later(gap.start_ns, replay->stretch.start_ns);
    pc_note_encode(&replay->notes, &note, id);
}

static void put_gaps(struct pc_replay *replay, const struct pc_tape *tape, uint64_t wanted_ns,
                     uint64_t id)
{
    const struct pc_stretch *stretch = &replay->stretch;
    for (size_t i = 0; wanted_ns < stretch->start_ns && i < replay->groups.count; i++)
        if (replay->groups.items[i]->sampling)
            put_gap(replay,
                    (struct pcollect_gap){FIRST_GAP_NUMBER + i, wanted_ns, stretch->start_ns,
                                          replay->groups.items[i]->name, CUT_SHORT},
                    id);
    for (size_t i = 0; i < tape->ledger.gaps.count; i++) {
        const struct pc_kept_gap *gap = &tape->ledger.gaps.items[i];
        uint64_t start_ns = later(gap->start_ns, stretch->start_ns);
        uint64_t end_ns = earlier(gap->end_ns ?: UINT64_MAX, stretch->end_ns);
        if (start_ns <= end_ns)
            put_gap(replay,
                    (struct pcollect_gap){gap->number, start_ns, end_ns, gap->group, gap->reason},
                    id);
    }
}

static void put_names(struct pc_replay *replay, const struct pc_tape *tape, uint64_t id)
{
    struct pc_buffer all_named = {0};
    struct pc_seen seen = {0};
    for (size_t i = 0; i < tape->names.count; i++) {
        const struct pc_buffer *notes = &tape->names.items[i].notes;
        pc_names_copy(&replay->notes, notes->data, notes->length, id, &seen);
    }
    pc_named_until_encode(&all_named, UINT64_MAX);
    replay->notes.failed |= all_named.failed;
    if (!all_named.failed)
        pc_names_copy(&replay->notes, all_named.data, all_named.length, id, NULL);
    pc_buffer_free(&all_named);
    pc_seen_clear(&seen);
}

static int prepare_opening(struct pc_replay *replay, const struct pc_tape *tape, uint64_t wanted_ns)
{
    uint64_t id = any_id(replay);
    struct pc_history history = tape->history;
    history.records = (struct pc_buffer){0};
    pc_buffer_append(&history.records, tape->history.records.data, tape->history.records.length);
    int result = history.records.failed ? -ENOMEM : pc_history_prune(&history, replay->capture, id);
    replay->history = history.records;
    if (replay->holds_names)
        put_names(replay, tape, id);
    put_gaps(replay, tape, wanted_ns, id);
    return replay->notes.failed ? -ENOMEM : result;
}

int pc_replay_open(struct pc_replay *replay, const struct pc_tape *tape,
                   const struct pc_stretch *stretch, bool holds_names)
{
    char held[PC_NUMBER_SIZE + 1];
    *replay = (struct pc_replay){.run = tape->run->run, .holds_names = holds_names};
    struct pc_stretch *own = &replay->stretch;
    *own = *stretch;
    uint64_t wanted_ns = earlier(later(stretch->start_ns, tape->began_ns), stretch->end_ns);
    bool cut = replay->cut_short = tape->cut_ns > wanted_ns;
    own->start_ns = cut ? earlier(tape->cut_ns + 1, stretch->end_ns) : wanted_ns;
    *pc_format_time(held, (double)(own->end_ns - own->start_ns)) = '\0';
    own->cause = cut ? pc_arena_printf(&replay->arena, "%s; cut short to %s, as " CUT_SHORT,
                                       stretch->cause, held)
                     : pc_arena_strdup(&replay->arena, stretch->cause);
    int result = !own->cause ? -ENOMEM : take_entries(replay, tape);
    replay->run.groups = replay->groups.items;
    replay->run.group_count = replay->groups.count;
    result = result ?: add_lasting_label(replay, &replay->run.labels, &replay->run.label_count);
    if (result < 0 || !replay->source)
        return result;
    return use_capture(replay, replay->source) ?: prepare_opening(replay, tape, wanted_ns);
}

static void send(struct pc_replay *replay, const struct pc_replay_sink *sink, const void *data,
                 size_t size)
{
    if (size)
        sink->records(sink->context, &(struct pcollect_records){replay->capture, data, size});
}

/* Outputs expect each note by itself. */
static int send_notes(struct pc_replay *replay, const struct pc_replay_sink *sink)
{
    struct pcollect_records notes = {replay->capture, replay->notes.data, replay->notes.length};
    const struct perf_event_header *record;
    if (replay->notes.failed)
        return -ENOMEM;
    for (size_t offset = 0; (record = pc_record_next(&notes, &offset));)
        send(replay, sink, record, record->size);
    pc_buffer_free(&replay->notes);
    return 0;
}

static void describe(struct pc_replay *replay, const struct pc_replay_sink *sink)
{
    if (!replay->capture || replay->described)
        return;
    replay->described = true;
    sink->describe(sink->context, replay->capture);
    send(replay, sink, replay->history.data, replay->history.length);
    pc_buffer_free(&replay->history);
    send_notes(replay, sink);
}

static int send_counted(struct pc_replay *replay, const struct pc_replay_sink *sink,
                        uint64_t time_ns)
{
    for (size_t i = 0; replay->capture && i < replay->capture->event_count; i++) {
        const struct pcollect_capture_event *event = replay->capture->events[i];
        struct pcollect_note note = {.kind = PCOLLECT_NOTE_COUNT,
                                     .time_ns = earlier(time_ns, replay->stretch.end_ns),
                                     .count = pc_stretch_count_of(&replay->counted, event)};
        if (takes(replay, event))
            pc_note_encode(&replay->notes, &note, event->ids[0]);
    }
    pc_stretch_counts_restart(&replay->counted);
    return send_notes(replay, sink);
}

static int play_pause(struct pc_replay *replay, const struct pc_replay_sink *sink,
                      struct pcollect_note note)
{
    uint64_t from_ns = later(note.time_ns - note.paused_ns, replay->stretch.start_ns);
    note.time_ns = earlier(note.time_ns, replay->stretch.end_ns);
    if (from_ns >= note.time_ns)
        return 0;
    note.paused_ns = note.time_ns - from_ns;
    pc_note_encode(&replay->notes, &note, any_id(replay));
    return send_notes(replay, sink);
}

/* Gaps and counts are given for the stretch as a whole. */
static int play_note(struct pc_replay *replay, const struct pc_replay_sink *sink,
                     const struct pc_tape_entry *entry)
{
    struct pcollect_note note = {0};
    bool known = pc_note_decode(replay->capture, (const void *)entry->data, &note) > 0;
    if (known && note.kind == PCOLLECT_NOTE_COUNT)
        return pc_stretch_counts_add_note(&replay->counted, &note, replay->stretch.start_ns,
                                          replay->stretch.end_ns);
    if (known && note.kind == PCOLLECT_NOTE_GAP)
        return 0;
    if (known && note.kind == PCOLLECT_NOTE_PAUSE)
        return play_pause(replay, sink, note);
    if (known && note.kind == PCOLLECT_NOTE_CLOCK)
        replay->wall_shift = note.wall_ns - note.time_ns;
    send(replay, sink, entry->data, entry->size);
    return 0;
}

static bool belongs(const struct pc_replay *replay, const struct perf_event_header *record)
{
    const struct pc_stretch *stretch = &replay->stretch;
    if (record->type == PCOLLECT_RECORD_ROUND)
        return true;
    uint64_t time_ns = pc_record_time(replay->capture, record);
    if (pc_history_takes(record))
        return time_ns <= stretch->end_ns;
    bool is_loss = record->type == PERF_RECORD_LOST || record->type == PERF_RECORD_LOST_SAMPLES;
    return time_ns >= stretch->start_ns &&
           time_ns <= (is_loss ? stretch->drained_ns : stretch->end_ns);
}

static int play_records(struct pc_replay *replay, const struct pc_replay_sink *sink,
                        const struct pc_tape_entry *entry)
{
    int result = 0;
    if (entry->capture != replay->source)
        result = send_counted(replay, sink, entry->time_ns) ?: use_capture(replay, entry->capture);
    if (result < 0)
        return result;
    describe(replay, sink);
    if (pc_is_note((const void *)entry->data))
        return play_note(replay, sink, entry);
    struct pcollect_records records = {replay->capture, entry->data, entry->size};
    const struct perf_event_header *record;
    replay->piece.length = 0;
    for (size_t offset = 0; (record = pc_record_next(&records, &offset));)
        if (belongs(replay, record))
            pc_buffer_append(&replay->piece, record, record->size);
    if (replay->piece.failed)
        return -ENOMEM;
    records = (struct pcollect_records){replay->capture, replay->piece.data, replay->piece.length};
    result = pc_values_from_advances(&replay->values, &records)
                 ?: pc_stretch_counts_add(&replay->counted, &records);
    send(replay, sink, records.data, records.size);
    return result;
}

static int play_interval(struct pc_replay *replay, const struct pc_replay_sink *sink,
                         const struct pc_tape_entry *entry)
{
    if (!has_interval(&replay->stretch, entry))
        return 0;
    struct pcollect_counts counts = *counts_of(entry);
    struct pc_tape_entry **last = pc_map_get_text(&replay->last_intervals, counts.group->name);
    counts.last |= *last == entry;
    if (!(counts.labels = add_label(replay, counts.labels, &counts.label_count)))
        return -ENOMEM;
    sink->counts(sink->context, &counts);
    return 0;
}

static void pass_entry(struct pc_replay *replay)
{
    struct pc_tape_entry *entry = replay->next;
    replay->next = --replay->entries_left ? entry->next : NULL;
    pc_tape_entry_release(entry);
}

int pc_replay_step(struct pc_replay *replay, const struct pc_replay_sink *sink, size_t bytes)
{
    describe(replay, sink);
    for (size_t played = 0; replay->entries_left; pass_entry(replay)) {
        const struct pc_tape_entry *entry = replay->next;
        if (played >= bytes)
            return 0;
        played += entry->charge;
        int result = (entry->layout ? play_interval : play_records)(replay, sink, entry);
        if (result < 0)
            return result;
    }
    replay->done = true;
    return send_counted(replay, sink, UINT64_MAX);
}

void pc_replay_close(struct pc_replay *replay)
{
    while (replay->entries_left)
        pass_entry(replay);
    for (size_t i = 0; i < replay->copies.count; i++)
        pc_copy_release(replay->copies.items[i]);
    free(replay->copies.items);
    free(replay->groups.items);
    free(replay->labels.items);
    pc_map_free(&replay->last_intervals);
    pc_buffer_free(&replay->history);
    pc_buffer_free(&replay->notes);
    pc_buffer_free(&replay->piece);
    pc_last_values_free(&replay->values);
    pc_stretch_counts_free(&replay->counted);
    pc_arena_free(&replay->arena);
    *replay = (struct pc_replay){0};
}
