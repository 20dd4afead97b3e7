/* The functions of an ELF file, and their instructions. */
#ifndef PLUGINS_PROBE_CODE_H
#define PLUGINS_PROBE_CODE_H

#include "lib/analysis/elf/file.h"
#include "plugins/probe/find_file.h"
#include "plugins/probe/instructions.h"
#include "plugins/probe/sites.h"

struct pc_code_symbol {
    const char *name;       /* "@VERSION" may follow it, or "@@VERSION" for the default one */
    uint64_t address, size; /* the size may be 0 */
    uint8_t local_entry;    /* POWER: how many bytes the calls from within the file skip */
    bool imported, indirect, old_version;
};

struct pc_code {
    const struct pcollect_host *host;
    const char *path; /* for messages */
    struct pc_elf file, debug;
    bool has_go;
    PC_VECTOR(struct pc_code_symbol) symbols; /* by address */
    PC_VECTOR(struct pc_instruction) listing; /* of the last pc_code_list */
    struct pc_buffer bytes;
    struct pc_arena arena;
};

/* Whether it names the stub through which a file calls a function of another. */
static inline bool pc_is_stub(const char *name)
{
    return strcmp(strchrnul(name, '@'), "@plt") == 0;
}

/* Reads through a copy of `fd`. Call pc_code_close even after a failure, which has a message. */
int pc_code_open(struct pc_code *code, const struct pcollect_host *host,
                 const struct pc_probe_file *file, int fd);
/* From the file's own tables, or else its debug file's. `with_unlisted` adds the code that
 * `report` names and no table does. */
int pc_code_read_symbols(struct pc_code *code, const struct pc_probe_file *file, int fd,
                         bool with_unlisted);
void pc_code_close(struct pc_code *code);

/* False if no segment with all of `flags` has the address. */
bool pc_code_file_offset(const struct pc_code *code, uint64_t address, unsigned flags,
                         uint64_t *offset);

/* The last symbol that starts at or before the address, or NULL. */
const struct pc_code_symbol *pc_code_symbol_before(const struct pc_code *code, uint64_t address);

/* Decodes the instructions that start in the range into `listing`. Returns 1 if all could be, 0 if
 * not, or a negative errno. */
int pc_code_list(struct pc_code *code, uint64_t start, uint64_t size);

#endif
