/* Reading one ELF file: its identity, layout and functions. */
#ifndef LIB_ANALYSIS_ELF_FILE_H
#define LIB_ANALYSIS_ELF_FILE_H

#include "lib/analysis/symbols/table.h"
#include "lib/base/build_id.h"

#include <gelf.h>
#include <sys/stat.h>

struct pc_build_id {
    uint8_t size; /* 0: unknown */
    uint8_t bytes[PC_BUILD_ID_SIZE];
};

struct pc_build_id pc_build_id(const void *bytes, size_t size);
struct pc_build_id pc_read_build_id(const char *notes); /* such as /sys/kernel/notes */
bool pc_build_id_equal(const struct pc_build_id *a, const struct pc_build_id *b);
void pc_build_id_text(const struct pc_build_id *id, char text[2 * PC_BUILD_ID_SIZE + 1]);

struct pc_elf {
    Elf *elf; /* NULL: not open */
    int fd;
    struct stat status;
    struct pc_build_id build_id;
};

int pc_elf_open(struct pc_elf *file, const char *path);
int pc_elf_open_own_vdso(struct pc_elf *file);
/* Gives the descriptor back. What has been read stays usable. */
void pc_elf_detach(struct pc_elf *file);
void pc_elf_close(struct pc_elf *file);

Elf_Scn *pc_elf_section(Elf *elf, const char *name, GElf_Shdr *header); /* or NULL */

/* Adds the functions of the SHT_SYMTAB or SHT_DYNSYM section, and tells if there is one. */
bool pc_elf_add_symbols(Elf *elf, unsigned section_type, struct pc_symbols *table);
bool pc_elf_symbol_address(Elf *elf, const char *name, uint64_t *address);

/* Each takes a sorted table and leaves it sorted. */
void pc_elf_add_plt(Elf *elf, struct pc_symbols *table);
/* The unwind index still has the bounds of functions whose names were stripped: they get "". */
void pc_elf_add_unnamed(Elf *elf, struct pc_symbols *table);

#endif
