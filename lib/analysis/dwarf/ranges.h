/* Address ranges that may nest or overlap, each with a number. A zeroed set is empty. */
#ifndef LIB_ANALYSIS_DWARF_RANGES_H
#define LIB_ANALYSIS_DWARF_RANGES_H

#include "lib/analysis/dwarf/file.h"

struct pc_code_range {
    uint64_t start, end;
    uint64_t value;
    size_t around; /* the nearest earlier range that is open where this one starts, from 1 */
};

struct pc_code_ranges {
    struct pc_code_range *items;
    size_t count, capacity;
};

enum pc_range_choice { PC_LEAST_VALUE, PC_GREATEST_VALUE };

/* Leaves out empty ranges, and those of code that the linker of `file` discarded. */
void pc_code_ranges_add(struct pc_code_ranges *ranges, const struct pc_dwarf_file *file,
                        uint64_t start, uint64_t end, uint64_t value);
/* Call it between adding and finding. */
void pc_code_ranges_sort(struct pc_code_ranges *ranges);
/* One of the ranges that hold the address, or NULL. */
const struct pc_code_range *pc_code_ranges_find(const struct pc_code_ranges *ranges,
                                                uint64_t address, enum pc_range_choice choice);

#endif
