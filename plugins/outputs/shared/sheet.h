/* What the built-in formats share: text on its way to the stream, and each group's constant text,
 * kept while its layout stays the same. */
#ifndef PLUGINS_OUTPUTS_SHARED_SHEET_H
#define PLUGINS_OUTPUTS_SHARED_SHEET_H

#include "lib/base/arena.h"
#include "lib/base/buffer.h"
#include "lib/base/map.h"
#include "lib/base/vector.h"

#include <pcollect/plugin.h>

struct pc_kept_text {
    uint64_t layout; /* 0: not rendered */
    struct pc_buffer text;
    struct pc_arena arena;
    void *index;  /* the format's own, in the arena */
    size_t place; /* in the sheet's list */
    char group[];
};

/* Set `stream` and zero the rest. */
struct pc_sheet {
    struct pcollect_stream *stream;
    struct pc_buffer page; /* whole rows that the stream has not been given yet */
    int result;
    struct pc_map by_group;
    PC_VECTOR(struct pc_kept_text *) kept;
};

void pc_sheet_free(struct pc_sheet *sheet);

/* The text of the counts' group, emptied if it is for another layout. NULL if memory ran out. */
struct pc_kept_text *pc_sheet_kept(struct pc_sheet *sheet, const struct pcollect_counts *counts);
/* Once the group has ended. */
void pc_sheet_forget(struct pc_sheet *sheet, struct pc_kept_text *kept);

void pc_sheet_send(struct pc_sheet *sheet);

/* After each row, so that the page stays small. */
static inline void pc_sheet_end_row(struct pc_sheet *sheet)
{
    if (sheet->page.length >= 30 << 10)
        pc_sheet_send(sheet);
}

/* Sends the rest, and returns the first failure since the last call. */
int pc_sheet_finish(struct pc_sheet *sheet);

#endif
