/* The table of functions that Go's runtime needs, and that stripping therefore leaves in. */
#ifndef LIB_ANALYSIS_SYMBOLS_GO_H
#define LIB_ANALYSIS_SYMBOLS_GO_H

#include "lib/analysis/elf/file.h"
#include "lib/analysis/symbols/table.h"

/* Adds the functions of a Go program, and does nothing for any other file. */
void pc_elf_add_go_functions(struct pc_elf *file, struct pc_symbols *table);

/* The same for a bare table. `text` is where Go's code starts, which tables since Go 1.18 count
 * from. Returns false, and adds nothing, if the bytes are no such table. */
bool pc_go_add_functions(const void *data, size_t size, uint64_t text, struct pc_symbols *table);

#endif
