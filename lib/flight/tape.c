#include "lib/flight/tape.h"

#include "lib/recording/notes.h"
#include "lib/recording/record.h"
#include "lib/recording/writer/values.h"

#include <errno.h>
#include <stdlib.h>

/* A spell of names ends when it has this share of the tape's time or room. */
enum { SPELLS = 8 };

void pc_tape_entry_release(struct pc_tape_entry *entry)
{
    if (--entry->users)
        return;
    pc_copy_release(entry->run);
    pc_copy_release(entry->capture);
    pc_copy_release(entry->layout);
    free(entry);
}

static struct pcollect_records records_of(const struct pc_tape_entry *entry)
{
    return (struct pcollect_records){&entry->capture->capture, entry->data, entry->size};
}

/* A sample is named after it has come, so no entry needs a spell that ended before it. */
static void drop_old_names(struct pc_tape *tape)
{
    struct pc_tape_names *spells = tape->names.items;
    while (tape->names.count > 1 && (!tape->first || spells->last_ns < tape->first->time_ns)) {
        tape->bytes -= spells->notes.length;
        pc_buffer_free(&spells->notes);
        memmove(spells, spells + 1, --tape->names.count * sizeof(*spells));
    }
}

static int drop_first(struct pc_tape *tape)
{
    struct pc_tape_entry *entry = tape->first;
    int result = 0;
    if (entry->capture) {
        struct pcollect_records records = records_of(entry);
        result = pc_history_add(&tape->history, &records);
    }
    if (!(tape->first = entry->next))
        tape->last = NULL;
    tape->bytes -= entry->charge;
    pc_tape_entry_release(entry);
    drop_old_names(tape);
    return result;
}

static uint64_t newest_in(const struct pc_tape_entry *entry)
{
    if (!entry->capture)
        return entry->time_ns;
    struct pcollect_records records = records_of(entry);
    const struct perf_event_header *record;
    uint64_t newest = 0;
    for (size_t offset = 0; (record = pc_record_next(&records, &offset));) {
        uint64_t time_ns = pc_history_takes(record) ? 0 : pc_record_time(records.capture, record);
        newest = time_ns > newest ? time_ns : newest;
    }
    return newest;
}

static int make_room(struct pc_tape *tape, uint64_t wanted)
{
    int result = 0;
    while (tape->first && tape->first->time_ns < tape->horizon_ns)
        result = drop_first(tape) ?: result;
    while (tape->first && tape->bytes + wanted > tape->most_bytes) {
        uint64_t newest = newest_in(tape->first);
        tape->cut_ns = newest > tape->cut_ns ? newest : tape->cut_ns;
        result = drop_first(tape) ?: result;
    }
    return result;
}

/* A stretch must have no hole, so without memory for an entry, the tape starts anew after it. */
static int start_anew(struct pc_tape *tape, uint64_t now_ns)
{
    while (tape->first)
        drop_first(tape);
    tape->cut_ns = now_ns;
    return -ENOMEM;
}

static struct pc_tape_entry *append(struct pc_tape *tape, size_t size, size_t charge,
                                    uint64_t now_ns)
{
    struct pc_tape_entry *entry = malloc(sizeof(*entry) + size);
    if (!entry)
        return NULL;
    *entry = (struct pc_tape_entry){.users = 1,
                                    .time_ns = now_ns,
                                    .wall_shift = tape->ledger.wall_shift,
                                    .run = pc_copy_hold(tape->run),
                                    .size = size,
                                    .charge = sizeof(*entry) + charge};
    *(tape->last ? &tape->last->next : &tape->first) = entry;
    tape->bytes += entry->charge;
    return tape->last = entry;
}

static bool has_group(const struct pcollect_run *run, const char *name)
{
    for (size_t i = 0; i < run->group_count; i++)
        if (strcmp(run->groups[i]->name, name) == 0)
            return true;
    return false;
}

int pc_tape_configure(struct pc_tape *tape, const struct pcollect_run *run)
{
    struct pc_copy *copy = pc_copy_run(run);
    size_t kept = 0;
    if (!copy)
        return -ENOMEM;
    pc_copy_release(tape->run);
    tape->run = copy;
    for (size_t i = 0; i < tape->layouts.count; i++) {
        struct pc_copy *layout = tape->layouts.items[i];
        if (has_group(run, layout->layout.group->name))
            tape->layouts.items[kept++] = layout;
        else
            pc_copy_release(layout);
    }
    tape->layouts.count = kept;
    return 0;
}

int pc_tape_describe(struct pc_tape *tape, const struct pcollect_capture *capture)
{
    struct pc_copy *copy = pc_copy_capture(capture);
    if (!copy)
        return -ENOMEM;
    if (!tape->capture)
        pc_ledger_anchor(&tape->ledger, capture);
    pc_copy_release(tape->capture);
    tape->capture = copy;
    return 0;
}

static int take_note(struct pc_tape *tape, const struct pcollect_records *records)
{
    struct pcollect_note note;
    if (!pc_is_note(records->data) || pc_note_decode(records->capture, records->data, &note) <= 0 ||
        note.kind == PCOLLECT_NOTE_COUNT)
        return 0;
    pc_ledger_forget_gaps_before(&tape->ledger, tape->horizon_ns);
    return pc_ledger_add(&tape->ledger, &note);
}

int pc_tape_add_records(struct pc_tape *tape, const struct pcollect_records *records,
                        uint64_t now_ns)
{
    if (!tape->capture || !records->size)
        return 0;
    int result = make_room(tape, records->size);
    struct pc_tape_entry *entry = append(tape, records->size, records->size, now_ns);
    result = take_note(tape, records) ?: result;
    if (!entry) {
        result = start_anew(tape, now_ns);
        pc_history_add(&tape->history, records);
        return result;
    }
    entry->capture = pc_copy_hold(tape->capture);
    memcpy(entry->data, records->data, records->size);
    struct pcollect_records own = records_of(entry);
    return pc_values_to_advances(&tape->values, &own) ?: result;
}

/* Adds to *charge if it makes a new one. NULL without memory. */
static struct pc_copy *layout_of(struct pc_tape *tape, const struct pcollect_counts *counts,
                                 size_t *charge)
{
    size_t place = 0;
    while (place < tape->layouts.count &&
           strcmp(tape->layouts.items[place]->layout.group->name, counts->group->name) != 0)
        place++;
    if (place < tape->layouts.count && tape->layouts.items[place]->layout.layout == counts->layout)
        return tape->layouts.items[place];
    struct pc_copy *made = PC_RESERVE(&tape->layouts, place + 1) ? NULL : pc_copy_layout(counts);
    if (!made)
        return NULL;
    if (place == tape->layouts.count)
        tape->layouts.count++;
    else
        pc_copy_release(tape->layouts.items[place]);
    *charge += made->bytes;
    return tape->layouts.items[place] = made;
}

int pc_tape_add_counts(struct pc_tape *tape, const struct pcollect_counts *counts, uint64_t now_ns)
{
    size_t size = pc_interval_size(counts), charge = size;
    struct pc_copy *layout = layout_of(tape, counts, &charge);
    int result = make_room(tape, charge);
    struct pc_tape_entry *entry = layout ? append(tape, size, charge, now_ns) : NULL;
    if (!entry)
        return start_anew(tape, now_ns);
    entry->layout = pc_copy_hold(layout);
    pc_interval_copy(entry->data, counts, &layout->layout);
    return result;
}

static bool is_over(const struct pc_tape *tape, const struct pc_tape_names *spell, uint64_t now_ns)
{
    return now_ns - spell->first_ns > (now_ns - tape->horizon_ns) / SPELLS ||
           spell->notes.length > tape->most_bytes / SPELLS;
}

int pc_tape_add_names(struct pc_tape *tape, const struct pc_buffer *notes, uint64_t now_ns)
{
    if (!notes->length)
        return 0;
    if (!tape->names.count || is_over(tape, &tape->names.items[tape->names.count - 1], now_ns)) {
        if (PC_PUSH(&tape->names, (struct pc_tape_names){.first_ns = now_ns}) < 0)
            return -ENOMEM;
        pc_seen_clear(&tape->named);
    }
    struct pc_tape_names *spell = &tape->names.items[tape->names.count - 1];
    size_t before = spell->notes.length;
    pc_names_copy(&spell->notes, notes->data, notes->length, 0, &tape->named);
    if (spell->notes.failed) {
        spell->notes.length = before;
        spell->notes.failed = false;
        pc_seen_clear(&tape->named);
        return -ENOMEM;
    }
    spell->last_ns = now_ns;
    tape->bytes += spell->notes.length - before;
    return make_room(tape, 0);
}

void pc_tape_free(struct pc_tape *tape)
{
    for (struct pc_tape_entry *entry = tape->first, *next; entry; entry = next) {
        next = entry->next;
        pc_tape_entry_release(entry);
    }
    for (size_t i = 0; i < tape->layouts.count; i++)
        pc_copy_release(tape->layouts.items[i]);
    free(tape->layouts.items);
    for (size_t i = 0; i < tape->names.count; i++)
        pc_buffer_free(&tape->names.items[i].notes);
    free(tape->names.items);
    pc_seen_clear(&tape->named);
    pc_copy_release(tape->run);
    pc_copy_release(tape->capture);
    pc_buffer_free(&tape->history.records);
    pc_ledger_free(&tape->ledger);
    pc_last_values_free(&tape->values);
}
