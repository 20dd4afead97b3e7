/* Reading numbers and strings from a debug section. A read past the end gives 0 or "", marks the
 * debug info as damaged, and makes every later read of that cursor fail too. */
#ifndef LIB_ANALYSIS_DWARF_CURSOR_H
#define LIB_ANALYSIS_DWARF_CURSOR_H

#include "lib/analysis/dwarf/file.h"

struct pc_debug_cursor {
    struct pc_debug_section *section;
    uint64_t at, end; /* offsets in the section; `at` never passes `end` */
    uint64_t loaded;  /* the bytes from `at` to here are in memory */
    bool failed;
};

/* From `offset` to the end of the section. */
struct pc_debug_cursor pc_debug_at(struct pc_dwarf_file *file, enum pc_debug_section_id section,
                                   uint64_t offset);
void pc_debug_fail(struct pc_debug_cursor *cursor);
bool pc_debug_load(struct pc_debug_cursor *cursor, uint64_t size);

/* Reads the length that starts a unit or table, and ends the cursor there. Returns the size of the
 * offsets in it: 4 or 8. */
uint8_t pc_debug_enter(struct pc_debug_cursor *cursor);
/* It stays valid until the file is closed. */
const char *pc_debug_string(struct pc_debug_cursor *cursor);
/* A number of up to 8 bytes, in the file's order. */
uint64_t pc_debug_number(struct pc_debug_cursor *cursor, unsigned size);
uint64_t pc_debug_leb(struct pc_debug_cursor *cursor, bool is_signed);

static inline bool pc_debug_more(const struct pc_debug_cursor *cursor)
{
    return cursor->at < cursor->end;
}

static inline void pc_debug_skip(struct pc_debug_cursor *cursor, uint64_t size)
{
    if (size > cursor->end - cursor->at)
        pc_debug_fail(cursor);
    else
        cursor->at += size;
}

static inline uint8_t pc_debug_byte(struct pc_debug_cursor *cursor)
{
    if (cursor->at >= cursor->loaded && !pc_debug_load(cursor, 1))
        return 0;
    return cursor->section->data[cursor->at++];
}

static inline uint64_t pc_debug_uleb(struct pc_debug_cursor *cursor)
{
    if (cursor->at < cursor->loaded && cursor->section->data[cursor->at] < 0x80)
        return cursor->section->data[cursor->at++];
    return pc_debug_leb(cursor, false);
}

#endif
