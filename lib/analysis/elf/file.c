#include "lib/analysis/elf/file.h"

#include "lib/base/file.h"
#include "lib/base/stored_file.h"

#include <elfutils/libdwelf.h>
#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <stdio.h>
#include <sys/auxv.h>

struct pc_build_id pc_build_id(const void *bytes, size_t size)
{
    struct pc_build_id id = {.size = size < PC_BUILD_ID_SIZE ? size : PC_BUILD_ID_SIZE};
    if (size)
        memcpy(id.bytes, bytes, id.size);
    return id;
}

struct pc_build_id pc_read_build_id(const char *notes)
{
    struct pc_build_id id = {0};
    int fd = open(notes, O_RDONLY | O_CLOEXEC);
    if (fd >= 0)
        id.size = (uint8_t)pc_build_id_of_notes(fd, id.bytes);
    pc_close(&fd);
    return id;
}

/* Old recordings pad short ids with zeros and drop the size, so the size is not compared. */
bool pc_build_id_equal(const struct pc_build_id *a, const struct pc_build_id *b)
{
    return memcmp(a->bytes, b->bytes, sizeof(a->bytes)) == 0;
}

void pc_build_id_text(const struct pc_build_id *id, char text[2 * PC_BUILD_ID_SIZE + 1])
{
    text[0] = '\0';
    for (size_t i = 0; i < id->size; i++)
        sprintf(text + 2 * i, "%02x", id->bytes[i]);
}

static int identify(struct pc_elf *file)
{
    if (!file->elf || elf_kind(file->elf) != ELF_K_ELF) {
        elf_end(file->elf);
        file->elf = NULL;
        pc_close(&file->fd);
        return -ENOEXEC;
    }
    const void *bytes;
    ssize_t size = dwelf_elf_gnu_build_id(file->elf, &bytes);
    if (size > 0)
        file->build_id = pc_build_id(bytes, (size_t)size);
    return 0;
}

int pc_elf_open(struct pc_elf *file, const char *path)
{
    *file = (struct pc_elf){0};
    file->fd = pc_open_stored(AT_FDCWD, path, 0, &file->status);
    if (file->fd < 0)
        return file->fd;
    elf_version(EV_CURRENT);
    /* Not mapped: a file that is being rewritten would raise SIGBUS. */
    file->elf = elf_begin(file->fd, ELF_C_READ, NULL);
    return identify(file);
}

int pc_elf_open_own_vdso(struct pc_elf *file)
{
    *file = (struct pc_elf){.fd = -1};
    ElfW(Ehdr) *header = (void *)getauxval(AT_SYSINFO_EHDR);
    if (!header)
        return -ENOENT;
    /* libelf may write to an image, and the vDSO is read-only. */
    static char *image;
    size_t size = header->e_shoff + (size_t)header->e_shnum * header->e_shentsize;
    if (!image)
        image = memcpy(pc_must(malloc(size)), header, size);
    elf_version(EV_CURRENT);
    file->elf = elf_memory(image, size);
    return identify(file);
}

void pc_elf_detach(struct pc_elf *file)
{
    if (file->elf && file->fd >= 0) {
        elf_cntl(file->elf, ELF_C_FDDONE);
        pc_close(&file->fd);
    }
}

void pc_elf_close(struct pc_elf *file)
{
    pc_elf_detach(file);
    elf_end(file->elf);
    file->elf = NULL;
}

Elf_Scn *pc_elf_section(Elf *elf, const char *name, GElf_Shdr *header)
{
    size_t names;
    if (!elf || elf_getshdrstrndx(elf, &names) < 0)
        return NULL;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        const char *found =
            gelf_getshdr(section, header) ? elf_strptr(elf, names, header->sh_name) : NULL;
        if (found && header->sh_type != SHT_NOBITS && strcmp(found, name) == 0)
            return section;
    }
    return NULL;
}

static Elf_Data *symbol_section(Elf *elf, unsigned type, GElf_Shdr *header)
{
    for (Elf_Scn *section = NULL; elf && (section = elf_nextscn(elf, section));)
        if (gelf_getshdr(section, header) && header->sh_type == type)
            return elf_getdata(section, NULL);
    return NULL;
}

/* Assembly often leaves a function without a type; Arm's "$x" and "$d" only mark kinds of bytes. */
static bool names_code(const GElf_Sym *symbol, const char *name)
{
    int type = GELF_ST_TYPE(symbol->st_info);
    return name && *name &&
           (type == STT_FUNC || type == STT_GNU_IFUNC || (type == STT_NOTYPE && *name != '$'));
}

static unsigned rank_of(const GElf_Sym *symbol)
{
    int binding = GELF_ST_BIND(symbol->st_info);
    return PC_RANK_PRESENT | (symbol->st_size ? PC_RANK_SIZED : 0) |
           (binding != STB_WEAK ? PC_RANK_STRONG : 0) |
           (binding == STB_GLOBAL ? PC_RANK_GLOBAL : 0);
}

bool pc_elf_add_symbols(Elf *elf, unsigned section_type, struct pc_symbols *table)
{
    GElf_Ehdr file;
    GElf_Shdr header, home;
    GElf_Sym symbol;
    Elf_Data *data = symbol_section(elf, section_type, &header);
    if (!data || !gelf_getehdr(elf, &file))
        return false;
    for (int i = 1; gelf_getsym(data, i, &symbol); i++) {
        const char *name = elf_strptr(elf, header.sh_link, symbol.st_name);
        if (!names_code(&symbol, name) || !gelf_getshdr(elf_getscn(elf, symbol.st_shndx), &home) ||
            !(home.sh_flags & SHF_EXECINSTR))
            continue;
        /* The low bit marks Thumb code. */
        uint64_t start =
            file.e_machine == EM_ARM ? symbol.st_value & ~UINT64_C(1) : symbol.st_value;
        if (start - home.sh_addr < home.sh_size)
            pc_symbols_add(table, start, symbol.st_size ?: home.sh_addr + home.sh_size - start,
                           rank_of(&symbol), name, strlen(name));
    }
    return true;
}

bool pc_elf_symbol_address(Elf *elf, const char *name, uint64_t *address)
{
    GElf_Shdr header;
    GElf_Sym symbol;
    Elf_Data *data = symbol_section(elf, SHT_SYMTAB, &header);
    for (int i = 1; data && gelf_getsym(data, i, &symbol); i++) {
        const char *found = elf_strptr(elf, header.sh_link, symbol.st_name);
        if (found && strcmp(found, name) == 0) {
            *address = symbol.st_value;
            return true;
        }
    }
    return false;
}
