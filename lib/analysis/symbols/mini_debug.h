/* MiniDebugInfo: a stripped file's other function names, as an xz-compressed ELF file in its
 * section .gnu_debugdata. */
#ifndef LIB_ANALYSIS_SYMBOLS_MINI_DEBUG_H
#define LIB_ANALYSIS_SYMBOLS_MINI_DEBUG_H

#include "lib/analysis/elf/file.h"
#include "lib/analysis/symbols/table.h"

/* Does nothing if the section is missing, damaged or past the limit. */
void pc_elf_add_mini_debug_info(struct pc_elf *file, struct pc_symbols *table);
/* The same for the section's contents. */
void pc_mini_debug_info_add(const void *packed, size_t size, struct pc_symbols *table);

#endif
