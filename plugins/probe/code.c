#include "plugins/probe/code.h"

#include "lib/analysis/elf/debug_file.h"
#include "lib/analysis/symbols/elf_table.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { HIDDEN_VERSION = 0x8000, LONGEST_LISTING = 16 << 20, LONGEST_INSTRUCTION = 15 };

int pc_code_open(struct pc_code *code, const struct pcollect_host *host,
                 const struct pc_probe_file *file, int fd)
{
    GElf_Shdr header;
    *code = (struct pc_code){.host = host, .path = file->path};
    int copy = fcntl(fd, F_DUPFD_CLOEXEC, 0);
    int result = copy < 0 ? -errno : pc_elf_adopt(&code->file, copy);
    if (result < 0)
        return pc_probe_fail_to_read(host, result, file->path);
    code->has_go = pc_elf_section(&code->file, ".go.buildinfo", &header) ||
                   pc_elf_section(&code->file, ".note.go.buildid", &header) ||
                   pc_elf_section(&code->file, ".gopclntab", &header);
    return 0;
}

/* Assembly often leaves a function without a type; Arm's "$x" and "$d" only mark kinds of bytes. */
static bool names_code(const struct pc_elf_symbols *walk)
{
    GElf_Shdr section;
    int type = GELF_ST_TYPE(walk->symbol.st_info);
    if (type == STT_FUNC || type == STT_GNU_IFUNC)
        return *walk->name;
    return type == STT_NOTYPE && *walk->name && *walk->name != '$' &&
           gelf_getshdr(elf_getscn(walk->elf, walk->symbol.st_shndx), &section) &&
           section.sh_flags & SHF_EXECINSTR;
}

/* Returns 1 if the file has such a table, 0 if not, or a negative errno. */
static int read_table(struct pc_code *code, struct pc_elf *file, unsigned type)
{
    GElf_Shdr header;
    struct pc_elf_symbols walk;
    Elf_Data *versions =
        type == SHT_DYNSYM
            ? pc_elf_data(file, pc_elf_section_of_type(file, SHT_GNU_versym, &header))
            : NULL;
    bool present = pc_elf_symbols_start(&walk, file, type);
    while (pc_elf_symbols_next(&walk)) {
        if (!names_code(&walk))
            continue;
        const char *version = strchr(walk.name, '@');
        GElf_Versym index = 0;
        if (versions)
            gelf_getversym(versions, walk.index, &index);
        bool imported = walk.symbol.st_shndx == SHN_UNDEF;
        struct pc_code_symbol symbol = {
            .name = walk.name,
            .address = imported ? 0 : walk.symbol.st_value,
            .size = imported ? 0 : walk.symbol.st_size,
            .local_entry = file->header.e_machine == EM_PPC64
                               ? PPC64_LOCAL_ENTRY_OFFSET(walk.symbol.st_other)
                               : 0,
            .imported = imported,
            .indirect = GELF_ST_TYPE(walk.symbol.st_info) == STT_GNU_IFUNC,
            .old_version = index & HIDDEN_VERSION || (version && version[1] != '@')};
        if (PC_PUSH(&code->symbols, symbol) < 0)
            return -ENOMEM;
    }
    return pc_elf_error(file) ?: present;
}

/* Where `report` looks: on this machine, and in the file's own container. */
static int open_debug_file(struct pc_code *code, const struct pc_probe_file *file, int fd)
{
    char real[PATH_MAX], container[PC_FD_PATH_SIZE];
    const char *roots[] = {"", file->root >= 0 ? pc_fd_path(file->root, container) : NULL};
    int found = 0;
    pc_real_path(fd, real);
    for (size_t i = 0; !found && i < PC_COUNT(roots) && roots[i]; i++)
        found = pc_debug_file_by_id(roots[i], &code->file, &code->debug)
                    ?: pc_debug_file_by_link(roots[i], real, &code->file, &code->debug);
    return found;
}

static int by_address(const void *left, const void *right)
{
    const struct pc_code_symbol *a = left, *b = right;
    return a->address != b->address ? (a->address > b->address ? 1 : -1)
                                    : (a->size > b->size) - (a->size < b->size);
}

/* Linkage stubs, and with the name "", the functions that only the unwind tables still know. */
static int add_unlisted(struct pc_code *code)
{
    int result = 0;
#if WITH_ANALYSIS
    struct pc_symbols table = {0};
    pc_elf_add_symbols(&code->file, SHT_DYNSYM, &table);
    pc_elf_add_symbols(code->debug.elf ? &code->debug : &code->file, SHT_SYMTAB, &table);
    pc_symbols_sort(&table);
    pc_elf_add_plt(&code->file, &table);
    pc_elf_add_unnamed(&code->file, &table);
    for (size_t i = 0; result == 0 && i < table.list.count; i++) {
        const struct pc_symbol *entry = &table.list.items[i];
        if (table.names.data[entry->name] && !pc_is_stub(table.names.data + entry->name))
            continue;
        char *name = pc_symbol_readable_name(&table, entry);
        struct pc_code_symbol symbol = {.name = name ? pc_arena_strdup(&code->arena, name) : NULL,
                                        .address = entry->start,
                                        .size = entry->size};
        result = symbol.name ? PC_PUSH(&code->symbols, symbol) : -ENOMEM;
        free(name);
    }
    result = table.out_of_memory ? -ENOMEM : result;
    pc_symbols_free(&table);
#else
    (void)code;
#endif
    return result;
}

int pc_code_read_symbols(struct pc_code *code, const struct pc_probe_file *file, int fd,
                         bool with_unlisted)
{
    int result = read_table(code, &code->file, SHT_DYNSYM);
    if (result >= 0)
        result = read_table(code, &code->file, SHT_SYMTAB);
    if (result == 0 && (result = open_debug_file(code, file, fd)) > 0)
        result = read_table(code, &code->debug, SHT_SYMTAB);
    if (result >= 0 && with_unlisted)
        result = add_unlisted(code);
    if (result < 0)
        return pc_fail_to_read(code->host, result, code->path);
    if (code->symbols.count)
        qsort(code->symbols.items, code->symbols.count, sizeof(*code->symbols.items), by_address);
    return 0;
}

void pc_code_close(struct pc_code *code)
{
    pc_elf_close(&code->file);
    pc_elf_close(&code->debug);
    free(code->symbols.items);
    free(code->listing.items);
    pc_buffer_free(&code->bytes);
    pc_arena_free(&code->arena);
}

bool pc_code_file_offset(const struct pc_code *code, uint64_t address, unsigned flags,
                         uint64_t *offset)
{
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(code->file.elf, i, &segment); i++) {
        if (segment.p_type == PT_LOAD && (segment.p_flags & flags) == flags &&
            address - segment.p_vaddr < segment.p_filesz) {
            *offset = address - segment.p_vaddr + segment.p_offset;
            return *offset <= INT64_MAX / 2;
        }
    }
    return false;
}

const struct pc_code_symbol *pc_code_symbol_before(const struct pc_code *code, uint64_t address)
{
    size_t low = 0, high = code->symbols.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (code->symbols.items[middle].address <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low && !code->symbols.items[low - 1].imported ? &code->symbols.items[low - 1] : NULL;
}

int pc_code_list(struct pc_code *code, uint64_t start, uint64_t size)
{
    uint64_t offset;
    code->listing.count = 0;
    if (!size || size > LONGEST_LISTING || !pc_code_file_offset(code, start, PF_X, &offset))
        return 0;
    uint8_t *bytes = (uint8_t *)pc_buffer_reserve(&code->bytes, size + LONGEST_INSTRUCTION);
    if (!bytes)
        return -ENOMEM;
    ssize_t length = pread(code->file.fd, bytes, size + LONGEST_INSTRUCTION, (off_t)offset);
    if (length < 0)
        return pc_fail_to_read(code->host, -errno, code->path);
    for (size_t at = 0; at < size;) {
        struct pc_instruction instruction = {.address = start + at};
        if (!pc_decode(code->file.header.e_machine, bytes + at, (size_t)length - at, &instruction))
            return 0;
        if (PC_PUSH(&code->listing, instruction) < 0)
            return -ENOMEM;
        at += instruction.length;
    }
    return 1;
}
