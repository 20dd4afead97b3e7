#include "lib/analysis/elf/search.h"

#include <string.h>

bool pc_elf_symbol_address(struct pc_elf *file, const char *name, uint64_t *address)
{
    struct pc_elf_symbols walk;
    for (pc_elf_symbols_start(&walk, file, SHT_SYMTAB); pc_elf_symbols_next(&walk);) {
        if (strcmp(walk.name, name) == 0) {
            *address = walk.symbol.st_value;
            return true;
        }
    }
    return false;
}
