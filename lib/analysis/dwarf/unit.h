/* The units of .debug_info, which each describe one compilation. */
#ifndef LIB_ANALYSIS_DWARF_UNIT_H
#define LIB_ANALYSIS_DWARF_UNIT_H

#include "lib/analysis/dwarf/cursor.h"
#include "lib/analysis/dwarf/ranges.h"

/* What the size of an attribute's value depends on. */
struct pc_dwarf_encoding {
    uint16_t version;
    uint8_t address_size, offset_size;
};

struct pc_unit {
    struct pc_dwarf_file *file;
    uint64_t offset, root, end; /* of its header, its first entry and the next unit */
    struct pc_dwarf_encoding encoding;
    uint8_t type; /* a DW_UT_ value */
    uint64_t abbreviations_offset;
    struct pc_abbreviations *abbreviations;

    /* With split DWARF, a skeleton in the program stands for a unit in a .dwo or .dwp file. */
    uint64_t split_id;
    const char *split_name;
    struct pc_unit *split;
    struct pc_unit *skeleton; /* itself, unless it is a split unit */

    /* pc_unit_prepare reads these from the first entry. */
    bool prepared, has_lines;
    uint64_t base_address, lines_offset;
    uint64_t strings_base, addresses_base, ranges_base;
    const char *directory;

    bool indexed;
    struct pc_code_ranges functions; /* the value is the offset of the function's entry */
    struct pc_line_table *lines;
};

/* The unit whose header is at that offset, or NULL if that is damaged. */
struct pc_unit *pc_unit_at(struct pc_dwarf_file *file, uint64_t offset);
/* By its place in the file. NULL after the last one. */
struct pc_unit *pc_unit_numbered(struct pc_dwarf_file *file, size_t number);
/* The unit that has an entry at that offset, or NULL. */
struct pc_unit *pc_unit_around(struct pc_dwarf_file *file, uint64_t offset);

/* Call it before asking for the meaning of any value in the unit. */
void pc_unit_prepare(struct pc_unit *unit);
/* From an entry's offset to the end of the unit. */
struct pc_debug_cursor pc_unit_entries(const struct pc_unit *unit, uint64_t offset);

void pc_units_free(struct pc_dwarf_file *file);

#endif
