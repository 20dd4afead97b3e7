/* The entries of a unit. Each starts with the code of an abbreviation, which lists its attributes
 * and their forms. */
#ifndef LIB_ANALYSIS_DWARF_ENTRY_H
#define LIB_ANALYSIS_DWARF_ENTRY_H

#include "lib/analysis/dwarf/unit.h"

/* The attributes that are kept. Each stands for its standard and its GNU spelling. */
enum pc_attribute {
    PC_AT_OTHER,
    PC_AT_LOW_PC,
    PC_AT_HIGH_PC,
    PC_AT_RANGES,
    PC_AT_NAME,
    PC_AT_LINKAGE_NAME,
    PC_AT_ORIGIN, /* the entry that this one is an instance or the definition of */
    PC_AT_CALL_FILE,
    PC_AT_CALL_LINE,
    PC_AT_LINES,
    PC_AT_DIRECTORY,
    PC_AT_STRINGS_BASE,
    PC_AT_ADDRESSES_BASE,
    PC_AT_RANGES_BASE,
    PC_AT_SPLIT_ID,
    PC_AT_SPLIT_NAME,
    PC_AT_COUNT
};

struct pc_dwarf_value {
    uint64_t form;
    uint64_t number; /* of a DW_FORM_string, its offset in the section */
};

struct pc_entry {
    uint64_t offset;
    uint64_t tag; /* 0 at the end of a list of children, and after a failure */
    bool has_children;
    unsigned present; /* a bit for each attribute */
    struct pc_dwarf_value values[PC_AT_COUNT];
};

static inline bool pc_entry_has(const struct pc_entry *entry, enum pc_attribute attribute)
{
    return entry->present >> attribute & 1;
}

void pc_entry_read(struct pc_unit *unit, struct pc_debug_cursor *cursor, struct pc_entry *entry);

/* A walk through the descendants of an entry. */
struct pc_entry_walk {
    struct pc_unit *unit;
    struct pc_debug_cursor cursor;
    size_t open_lists; /* of children, at the cursor */
    size_t depth;      /* of `entry`: 1 for a child of the entry where the walk started */
    size_t shallowest; /* the least depth since the entry before it, its own included */
    struct pc_entry entry;
};

void pc_entry_walk_start(struct pc_entry_walk *walk, struct pc_unit *unit, uint64_t offset);
/* Moves on to the next entry with that tag which has code. False at the end. */
bool pc_entry_walk_next(struct pc_entry_walk *walk, uint64_t tag);

struct pc_dwarf_value pc_value_read(struct pc_debug_cursor *cursor,
                                    struct pc_dwarf_encoding encoding, uint64_t form);

void pc_abbreviations_free(struct pc_dwarf_file *file);

#endif
