/* One ELF file: its build id, sections and symbols. This folder needs only libelf and zlib, so
 * that a run with uprobes loads no more. */
#ifndef LIB_ANALYSIS_ELF_FILE_H
#define LIB_ANALYSIS_ELF_FILE_H

#include "lib/base/build_id.h"

#include <errno.h>
#include <gelf.h>
#include <sys/stat.h>

enum { PC_ELF_MOST_SECTIONS = 24 }; /* that are read of a file with a limit */

struct pc_elf {
    Elf *elf; /* NULL: not open */
    int fd;
    void *image; /* the copy in memory, if there is no descriptor */
    GElf_Ehdr header;
    struct stat status;
    struct pc_build_id build_id;
    const uint8_t *whole_id; /* may be longer than `build_id`, and names the debug file */
    size_t whole_id_size;
    /* Set it to limit what is read from then on: any user can run a file whose sections claim to be
     * huge. To libelf's callers, a section past the limit looks like one that the file lacks. */
    size_t most_bytes;
    size_t spent_bytes;
    bool too_large;
    Elf_Scn *paid_for[PC_ELF_MOST_SECTIONS];
    /* Both stay set, even once the file is closed. To libelf's callers, a part that it could not
     * load looks like one that the file lacks. */
    bool out_of_memory;
    int read_error; /* a negative errno, or 0 */
};

static inline int pc_elf_error(const struct pc_elf *file)
{
    return file->out_of_memory ? -ENOMEM : file->read_error;
}

/* Each returns 0 or a negative errno, which is -ENOEXEC for a file of another kind. */
int pc_elf_open(struct pc_elf *file, const char *format, ...) __attribute__((format(printf, 2, 3)));
int pc_elf_adopt(struct pc_elf *file, int fd); /* closes the descriptor even after a failure */
int pc_elf_adopt_image(struct pc_elf *file, void *image, size_t size); /* frees it likewise */
int pc_elf_open_own_vdso(struct pc_elf *file);

/* Closes the descriptor. What has been read stays usable. */
void pc_elf_detach(struct pc_elf *file);
void pc_elf_close(struct pc_elf *file);

/* Each gives NULL if there is none. `section` may be NULL. */
Elf_Scn *pc_elf_section(struct pc_elf *file, const char *name, GElf_Shdr *header);
Elf_Scn *pc_elf_section_of_type(struct pc_elf *file, unsigned type, GElf_Shdr *header);
Elf_Data *pc_elf_data(struct pc_elf *file, Elf_Scn *section);
/* Any part of the file, by its offset. */
Elf_Data *pc_elf_bytes(struct pc_elf *file, uint64_t offset, uint64_t size);

/* Counts memory that is taken for the file's contents. False if that passes its limit. */
bool pc_elf_spend(struct pc_elf *file, uint64_t bytes);

/* A walk through a symbol table. */
struct pc_elf_symbols {
    Elf *elf;
    Elf_Data *data;
    size_t names; /* the section that holds them */
    int index;
    GElf_Sym symbol;
    const char *name; /* "" if it has none */
};

/* Both return false, and give an empty walk, if there is no such table. */
bool pc_elf_symbols_in(struct pc_elf_symbols *walk, struct pc_elf *file, Elf_Scn *section);
/* `type` is SHT_SYMTAB or SHT_DYNSYM. */
bool pc_elf_symbols_start(struct pc_elf_symbols *walk, struct pc_elf *file, unsigned type);

static inline bool pc_elf_symbols_seek(struct pc_elf_symbols *walk, int index)
{
    walk->index = index;
    if (!gelf_getsym(walk->data, index, &walk->symbol))
        return false;
    walk->name = elf_strptr(walk->elf, walk->names, walk->symbol.st_name) ?: "";
    return true;
}

static inline bool pc_elf_symbols_next(struct pc_elf_symbols *walk)
{
    return pc_elf_symbols_seek(walk, walk->index + 1);
}

#endif
