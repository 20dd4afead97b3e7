#include "plugins/outputs/table/notes.h"

#include "lib/base/escape.h"

enum { MOST_NAMES = 4, INDENT = 4 };

static void explain_statuses(struct pc_table_notes *notes, const struct pcollect_counts *counts)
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
        if (seen & ~notes->statuses & 1u << status)
            pc_buffer_text(&notes->gathered, meanings[status]);
    }
    notes->statuses |= seen;
}

/* Names all the quantities that share the reading's reason. */
static void explain_reason(struct pc_buffer *text, const struct pcollect_group *group,
                           const struct pcollect_reading *reading)
{
    const char *reason = reading->quantity->reason;
    size_t count = 0;
    for (size_t i = 0; i < group->quantity_count; i++) {
        const struct pcollect_quantity *quantity = group->quantities[i];
        if (!quantity->reason || strcmp(quantity->reason, reason) != 0 || count++ >= MOST_NAMES)
            continue;
        pc_buffer_text(text, count > 1 ? ", " : "");
        pc_escape_terminal(text, quantity->name);
    }
    if (count > MOST_NAMES)
        pc_buffer_printf(text, " and %zu more", count - MOST_NAMES);
    pc_buffer_printf(text, " (%s): ", pcollect_status_name(reading->status));
    pc_escape_terminal_lines(text, reason);
    pc_buffer_char(text, '\n');
}

bool pc_table_notes_gather(struct pc_table_notes *notes, const struct pcollect_counts *counts,
                           bool new_layout)
{
    explain_statuses(notes, counts);
    for (size_t i = 0; new_layout && i < counts->reading_count; i++) {
        const char *reason = counts->readings[i].quantity->reason;
        if (!reason)
            continue;
        /* Another group may lack other events for the same reason. */
        size_t start = notes->gathered.length;
        pc_buffer_printf(&notes->gathered, "%s\n%s", counts->group->name, reason);
        if (!pc_buffer_string(&notes->gathered))
            break;
        const char *key = notes->gathered.data + start;
        notes->gathered.length = start;
        if (pc_map_get_text(&notes->reasons, key))
            continue;
        char *copy = pc_arena_strdup(&notes->arena, key);
        notes->gathered.failed |= !copy || pc_map_put_text(&notes->reasons, copy, copy) < 0;
        explain_reason(&notes->gathered, counts->group, &counts->readings[i]);
    }
    return notes->gathered.length || notes->gathered.failed;
}

/* The bytes up to the end of the line, or to the last space that leaves them within the width. */
static size_t line_length(const char *text, size_t width)
{
    size_t line = strcspn(text, "\n"), fits = pc_display_prefix(text, line, width);
    const char *space = fits < line ? memrchr(text, ' ', fits + 1) : text + line;
    return space ? (size_t)(space - text) : strcspn(text, " \n");
}

void pc_table_notes_put(struct pc_table_notes *notes, struct pc_buffer *page, size_t width)
{
    const char *text = pc_buffer_string(&notes->gathered);
    page->failed |= !text;
    for (bool wrapped = false; text && *text;) {
        size_t length = line_length(text, width > INDENT ? width - INDENT : 1);
        pc_buffer_printf(page, "%*s%.*s\n", wrapped ? INDENT : INDENT / 2, "", (int)length, text);
        wrapped = text[length] == ' ';
        text += length + 1;
    }
    pc_buffer_free(&notes->gathered);
}

void pc_table_notes_free(struct pc_table_notes *notes)
{
    pc_map_free(&notes->reasons);
    pc_arena_free(&notes->arena);
    pc_buffer_free(&notes->gathered);
    *notes = (struct pc_table_notes){0};
}
