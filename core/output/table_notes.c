#include "core/output/table_notes.h"

#include "support/escape.h"

enum { MOST_NAMES = 4 };

static void start_note(struct pc_buffer *page, bool *said)
{
    pc_buffer_text(page, *said ? "  " : "\n  ");
    *said = true;
}

static void explain_statuses(struct pc_table_notes *notes, struct pc_buffer *page,
                             const struct pcollect_counts *counts, bool *said)
{
    static const char *const meanings[] = {
        [PCOLLECT_STATUS_SCALED] =
            "(N%): an estimate, from the share of the time that the event had a counter\n",
        [PCOLLECT_STATUS_PARTIAL] = "(partial): some CPU or part of the time is missing\n",
        [PCOLLECT_STATUS_NOT_COUNTED] = "not counted: the event did not run in that time\n"};
    unsigned seen = 0;
    for (size_t i = 0; i < counts->reading_count; i++) {
        const struct pcollect_reading *reading = &counts->readings[i];
        if (reading->status != PCOLLECT_STATUS_OK &&
            reading->quantity->kind != PCOLLECT_KIND_METRIC && !reading->quantity->reason)
            seen |= 1u << reading->status;
    }
    for (int status = PCOLLECT_STATUS_SCALED; status <= PCOLLECT_STATUS_NOT_COUNTED; status++) {
        if (seen & ~notes->statuses & 1u << status) {
            start_note(page, said);
            pc_buffer_text(page, meanings[status]);
        }
    }
    notes->statuses |= seen;
}

/* Names the quantities from `first` on that share its reason. */
static void put_reason(struct pc_buffer *page, const struct pcollect_group *group, size_t first)
{
    const char *reason = group->quantities[first]->reason;
    size_t count = 0;
    for (size_t i = first; i < group->quantity_count; i++) {
        const struct pcollect_quantity *quantity = group->quantities[i];
        if (!quantity->reason || strcmp(quantity->reason, reason) != 0 || count++ >= MOST_NAMES)
            continue;
        pc_buffer_text(page, count > 1 ? ", " : "");
        pc_escape_terminal(page, quantity->name);
    }
    if (count > MOST_NAMES)
        pc_buffer_printf(page, " and %zu more", count - MOST_NAMES);
    pc_buffer_text(page, ": ");
    pc_escape_terminal_lines(page, reason);
    pc_buffer_char(page, '\n');
}

bool pc_table_notes_put(struct pc_table_notes *notes, struct pc_buffer *page,
                        const struct pcollect_counts *counts, bool new_layout)
{
    bool said = false;
    explain_statuses(notes, page, counts, &said);
    for (size_t i = 0; new_layout && i < counts->group->quantity_count; i++) {
        const char *reason = counts->group->quantities[i]->reason;
        if (!reason || pc_map_get_text(&notes->reasons, reason))
            continue;
        char *copy = pc_arena_strdup(&notes->arena, reason);
        page->failed |= !copy || pc_map_put_text(&notes->reasons, copy, copy) < 0;
        start_note(page, &said);
        put_reason(page, counts->group, i);
    }
    return said;
}

void pc_table_notes_free(struct pc_table_notes *notes)
{
    pc_map_free(&notes->reasons);
    pc_arena_free(&notes->arena);
    *notes = (struct pc_table_notes){0};
}
