/* A unit's table of source files and lines. */
#ifndef LIB_ANALYSIS_DWARF_LINES_H
#define LIB_ANALYSIS_DWARF_LINES_H

#include "lib/analysis/dwarf/unit.h"

/* Sets the number of the file and the line that the code at an address came from, if it is known.
 */
bool pc_unit_find_line(struct pc_unit *unit, uint64_t address, uint64_t *file, uint32_t *line);
/* The path of the file with that number, or NULL. */
const char *pc_unit_file(struct pc_unit *unit, uint64_t number);

void pc_line_table_free(struct pc_line_table *table);

#endif
