/* Filling a table with an ELF file's functions. If memory runs out, the table or the file says so.
 */
#ifndef LIB_ANALYSIS_SYMBOLS_ELF_TABLE_H
#define LIB_ANALYSIS_SYMBOLS_ELF_TABLE_H

#include "lib/analysis/elf/file.h"
#include "lib/analysis/symbols/table.h"

/* Adds the functions of the SHT_SYMTAB or SHT_DYNSYM section, and tells if there is one. */
bool pc_elf_add_symbols(struct pc_elf *file, unsigned section_type, struct pc_symbols *table);

/* Each takes a sorted table and leaves it sorted. */
void pc_elf_add_plt(struct pc_elf *file, struct pc_symbols *table);
/* The unwind index still has the bounds of functions whose names were stripped: they get "". */
void pc_elf_add_unnamed(struct pc_elf *file, struct pc_symbols *table);

#endif
