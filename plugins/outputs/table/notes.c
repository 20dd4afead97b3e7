#include "plugins/outputs/table/notes.h"

#include "lib/base/escape.h"
#include "lib/base/readings.h"

#include <stdlib.h>

enum { MOST_NAMES = 4, INDENT = 4, MOST_AT_ONCE = 8, MOST_REMEMBERED = 1000 };

/* Names the quantities that have the reason of the reading at `first`, which is the first that has.
 */
static void explain(struct pc_buffer *text, const struct pcollect_counts *counts, size_t first)
{
    enum pcollect_status status = counts->readings[first].status;
    const char *reason = counts->details[first]->reason;
    bool *named = calloc(counts->group->quantity_count, sizeof(*named));
    size_t count = 0;
    text->failed |= !named;
    for (size_t i = 0, place = 0; named && i < counts->reading_count; i++) {
        place = pc_quantity_index(counts, i, place);
        if (named[place] || counts->readings[i].status != status ||
            strcmp(counts->details[i]->reason, reason) != 0)
            continue;
        named[place] = true;
        if (count++ >= MOST_NAMES)
            continue;
        pc_buffer_text(text, count > 1 ? ", " : "");
        pc_escape_terminal(text, counts->readings[i].quantity->name);
    }
    free(named);
    if (count > MOST_NAMES)
        pc_buffer_printf(text, " and %zu more", count - MOST_NAMES);
    pc_buffer_printf(text, " (%s): ",
                     status == PCOLLECT_STATUS_NOT_COUNTED ? "not counted"
                                                           : pcollect_status_name(status));
    pc_escape_terminal_lines(text, reason);
    pc_buffer_char(text, '\n');
}

/* Remembers a reason. Another group may have the same one for other events. */
static bool is_new(struct pc_table_notes *notes, const struct pcollect_counts *counts, size_t index)
{
    struct pc_buffer *key = &notes->key;
    key->length = 0;
    pc_buffer_text(key, counts->group->name);
    pc_buffer_char(key, (char)(counts->readings[index].status + 1));
    pc_buffer_text(key, counts->details[index]->reason);
    if (!pc_buffer_string(key) || pc_map_get(&notes->reasons, key->data, key->length))
        return false;
    char *copy = pc_arena_strdup(&notes->arena, key->data);
    notes->gathered.failed |= !copy || pc_map_put_text(&notes->reasons, copy, copy) < 0;
    return true;
}

bool pc_table_notes_gather(struct pc_table_notes *notes, const struct pcollect_counts *counts,
                           bool new_layout)
{
    const char *previous = NULL;
    size_t gaps = 0;
    /* Reasons may have numbers in them, so a long run could collect them without end. */
    if (notes->reasons.count > MOST_REMEMBERED)
        pc_table_notes_free(notes);
    for (size_t i = 0; i < counts->reading_count; i++) {
        const struct pcollect_reading *reading = &counts->readings[i];
        if (reading->status == PCOLLECT_STATUS_OK)
            continue;
        if (reading->status == PCOLLECT_STATUS_SCALED && !notes->explained_scaling &&
            reading->quantity->kind != PCOLLECT_KIND_METRIC) {
            pc_buffer_text(&notes->gathered, "(N%): an estimate, from the share of the time that "
                                             "the event had a counter\n");
            notes->explained_scaling = true;
        }
        const char *reason = counts->details[i]->reason;
        bool lasts = reading->status > PCOLLECT_STATUS_NOT_COUNTED;
        if (!reason || reason == previous || (lasts && !new_layout))
            continue;
        previous = reason;
        if (is_new(notes, counts, i) && (lasts || gaps++ < MOST_AT_ONCE))
            explain(&notes->gathered, counts, i);
    }
    if (gaps > MOST_AT_ONCE)
        pc_buffer_printf(&notes->gathered,
                         "and %zu more reasons: CSV and JSON Lines give each row's\n",
                         gaps - MOST_AT_ONCE);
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
    pc_buffer_free(&notes->key);
    *notes = (struct pc_table_notes){0};
}
