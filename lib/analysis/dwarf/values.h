/* What the values of attributes mean. Many point into other sections. */
#ifndef LIB_ANALYSIS_DWARF_VALUES_H
#define LIB_ANALYSIS_DWARF_VALUES_H

#include "lib/analysis/dwarf/entry.h"

/* `section` is the one that the value was read from. NULL if it is no string. */
const char *pc_value_string(const struct pc_unit *unit, enum pc_debug_section_id section,
                            struct pc_dwarf_value value);
/* NULL if the entry has no such string. */
const char *pc_entry_string(const struct pc_unit *unit, const struct pc_entry *entry,
                            enum pc_attribute attribute);
uint64_t pc_value_address(const struct pc_unit *unit, struct pc_dwarf_value value);

/* The unit of the entry that a value refers to, or NULL. `offset` is set to the entry's. */
struct pc_unit *pc_value_follow(struct pc_unit *unit, struct pc_dwarf_value value,
                                uint64_t *offset);

/* Adds the addresses of an entry's code, each with `number`. */
void pc_entry_add_ranges(const struct pc_unit *unit, const struct pc_entry *entry, uint64_t number,
                         struct pc_code_ranges *ranges);

#endif
