/* The lines beside a table that say what its marks mean, and why a value is missing or partial.
 * Each is said once. A zeroed struct has said nothing, and so has one that was freed. */
#ifndef PLUGINS_OUTPUTS_TABLE_NOTES_H
#define PLUGINS_OUTPUTS_TABLE_NOTES_H

#include "lib/base/arena.h"
#include "lib/base/buffer.h"
#include "lib/base/map.h"

#include <pcollect/readings.h>

struct pc_table_notes {
    bool explained_scaling;
    struct pc_map reasons;
    struct pc_arena arena;
    struct pc_buffer key;
    struct pc_buffer gathered; /* a line for each note */
};

/* Returns true if there is something new to put. */
bool pc_table_notes_gather(struct pc_table_notes *notes, const struct pcollect_counts *counts,
                           bool new_layout);
void pc_table_notes_put(struct pc_table_notes *notes, struct pc_buffer *page, size_t width);
void pc_table_notes_free(struct pc_table_notes *notes);

#endif
