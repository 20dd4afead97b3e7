/* Finding symbols in an ELF file by name. */
#ifndef LIB_ANALYSIS_ELF_SEARCH_H
#define LIB_ANALYSIS_ELF_SEARCH_H

#include "lib/analysis/elf/file.h"

/* For a symbol of any type. */
bool pc_elf_symbol_address(struct pc_elf *file, const char *name, uint64_t *address);

#endif
