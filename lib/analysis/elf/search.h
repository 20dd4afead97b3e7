/* Finding symbols in an ELF file by name. */
#ifndef LIB_ANALYSIS_ELF_SEARCH_H
#define LIB_ANALYSIS_ELF_SEARCH_H

#include "lib/analysis/elf/file.h"
#include "lib/base/suggest.h"

enum { PC_MOST_NAMESAKES = 64 };

struct pc_function_search {
    const char *function;
    GElf_Sym found[PC_MOST_NAMESAKES]; /* static functions can share a name */
    size_t count;
    bool too_many;
    bool default_version;            /* of the name is what was found */
    bool imported;                   /* the file calls a function of that name in a library */
    struct pc_suggestion suggestion; /* if none was found */
};

/* Looks in the file and then in its installed debug file. Returns 0, even if there is no such
 * function, or a negative errno. */
int pc_elf_find_function(struct pc_elf *file, const char *function,
                         struct pc_function_search *search);

/* For a symbol of any type. */
bool pc_elf_symbol_address(struct pc_elf *file, const char *name, uint64_t *address);

#endif
