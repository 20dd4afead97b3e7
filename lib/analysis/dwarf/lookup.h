/* From an address to its source line and the inlined calls around it, with DWARF 2 to 5.
 *
 * libdw is not used here: it decompresses every section when it opens a file, and Debian 12's reads
 * no .dwp packages, no zstd, and no unit that .debug_aranges leaves out, as clang's are. */
#ifndef LIB_ANALYSIS_DWARF_LOOKUP_H
#define LIB_ANALYSIS_DWARF_LOOKUP_H

#include "lib/analysis/dwarf/debuginfod.h"

enum { PC_DEEPEST_INLINING = 256 }; /* levels at one address; the outer calls beyond are left out */

/* A function that an address is in, and the place in its source. */
struct pc_source_level {
    const char *function; /* mangled; NULL in the last level, which is the symbol's own */
    const char *file;     /* NULL if unknown */
    uint32_t line;        /* 0 for code that the compiler gave to no line */
};

/* Where to look for the files that the debug info refers to. */
struct pc_dwarf_places {
    const char *root;              /* stands in for "/"; may be empty */
    const char *program;           /* its path under the root */
    struct pc_debuginfod *servers; /* or NULL */
};

struct pc_dwarf;

/* 0 or -ENOMEM. Gives NULL if the file has no debug info. `elf` may be closed afterwards. */
int pc_dwarf_open(struct pc_dwarf **opened, struct pc_elf *elf,
                  const struct pc_dwarf_places *places);
void pc_dwarf_close(struct pc_dwarf *dwarf);

/* Returns the number of levels, which is 0 if nothing is known, or -ENOMEM. They come innermost
 * first, and last until the next call; their strings last until the end. Without `with_lines`,
 * they have no files or lines, and no table of lines is read. */
int pc_dwarf_lookup(struct pc_dwarf *dwarf, uint64_t address, bool with_lines,
                    const struct pc_source_level **levels);

/* Closes the descriptor, if parts of the file are still unread. Lookups must then wait for
 * pc_dwarf_resume to succeed, which needs the very same file, or NULL if none was closed. */
void pc_dwarf_suspend(struct pc_dwarf *dwarf);
bool pc_dwarf_resume(struct pc_dwarf *dwarf, const struct pc_elf *elf);

/* Why some answers so far may have been incomplete, or NULL. */
const char *pc_dwarf_shortcoming(const struct pc_dwarf *dwarf);

#endif
