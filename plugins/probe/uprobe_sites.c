#include "plugins/probe/uprobe_sites.h"

#include "lib/base/file.h"
#include "lib/base/suggest.h"

#include <fcntl.h>
#include <gelf.h>
#include <inttypes.h>
#include <stdio.h>

enum { HIDDEN_VERSION = 0x8000, LONGEST_BUILD_ID = 64 };

struct elf_file {
    int fd;
    Elf *elf;
    GElf_Ehdr header;
};

struct search {
    const char *function;
    struct pc_suggestion suggestion;
    GElf_Sym found[PC_MOST_NAMESAKES];
    size_t count;
    bool current; /* what was found is the default version of the name */
    bool imported, too_many;
};

static void close_elf(struct elf_file *file)
{
    elf_end(file->elf);
    pc_close(&file->fd);
}

/* Call close_elf even after a failure. */
static int open_elf(struct elf_file *file, const char *path)
{
    *file = (struct elf_file){.fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK)};
    if (file->fd < 0)
        return -errno;
    elf_version(EV_CURRENT);
    errno = 0;
    file->elf = elf_begin(file->fd, ELF_C_READ_MMAP, NULL);
    if (!file->elf && errno == ENOMEM)
        return -ENOMEM;
    return file->elf && gelf_getehdr(file->elf, &file->header) ? 0 : -ENOEXEC;
}

/* The data of the first section of that type, or NULL. */
static Elf_Data *section_data(Elf *elf, GElf_Word type, GElf_Shdr *header)
{
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
        if (gelf_getshdr(section, header) && header->sh_type == type)
            return elf_getdata(section, NULL);
    return NULL;
}

/* An old version of a function may call the default one, so only one of them is kept. */
static void add_match(struct search *search, const GElf_Sym *symbol, bool current)
{
    if (current && !search->current)
        search->count = 0;
    search->current |= current;
    if (current != search->current)
        return;
    for (size_t i = 0; i < search->count; i++)
        if (search->found[i].st_value == symbol->st_value)
            return;
    if (search->count < PC_MOST_NAMESAKES)
        search->found[search->count++] = *symbol;
    else
        search->too_many = true;
}

static void search_table(struct search *search, Elf *elf, GElf_Word type)
{
    GElf_Shdr header;
    Elf_Data *versions = type == SHT_DYNSYM ? section_data(elf, SHT_GNU_versym, &header) : NULL;
    Elf_Data *symbols = section_data(elf, type, &header);
    GElf_Sym symbol;
    for (int i = 0; symbols && gelf_getsym(symbols, i, &symbol); i++) {
        int kind = GELF_ST_TYPE(symbol.st_info);
        const char *name = elf_strptr(elf, header.sh_link, symbol.st_name);
        if (!name || (kind != STT_FUNC && kind != STT_GNU_IFUNC))
            continue;
        const char *version = pc_after(name, search->function);
        bool matches = version && (!*version || *version == '@');
        GElf_Versym index = 0;
        if (symbol.st_shndx == SHN_UNDEF) {
            search->imported |= matches;
        } else if (matches) {
            bool hidden = versions && gelf_getversym(versions, i, &index) && index & HIDDEN_VERSION;
            add_match(search, &symbol, !hidden && (!*version || version[1] == '@'));
        } else if (!search->count) {
            pc_suggest(&search->suggestion, name);
        }
    }
}

static bool write_debug_path(Elf_Data *notes, char *path)
{
    GElf_Nhdr note;
    size_t name, id;
    for (size_t at = 0; notes && (at = gelf_getnote(notes, at, &note, &name, &id));) {
        const unsigned char *bytes = notes->d_buf;
        if (note.n_type != NT_GNU_BUILD_ID || note.n_namesz != sizeof("GNU") ||
            memcmp(bytes + name, "GNU", sizeof("GNU")) != 0 || note.n_descsz > LONGEST_BUILD_ID)
            continue;
        path += sprintf(path, "/usr/lib/debug/.build-id/");
        for (size_t i = 0; i < note.n_descsz; i++)
            path += sprintf(path, i ? "%02x" : "%02x/", bytes[id + i]);
        sprintf(path, ".debug");
        return true;
    }
    return false;
}

/* A stripped file's symbols may be installed apart, under its build id. */
static void search_debug_file(struct search *search, Elf *elf)
{
    char path[2 * LONGEST_BUILD_ID + 64];
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        if (!gelf_getshdr(section, &header) || header.sh_type != SHT_NOTE ||
            !write_debug_path(elf_getdata(section, NULL), path))
            continue;
        struct elf_file debug;
        if (open_elf(&debug, path) == 0)
            search_table(search, debug.elf, SHT_SYMTAB);
        close_elf(&debug);
        return;
    }
}

static int add_site(const struct pcollect_host *host, Elf *elf, uint64_t address,
                    struct pc_probe_sites *sites)
{
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(elf, i, &segment); i++) {
        if (segment.p_type == PT_LOAD && segment.p_flags & PF_X &&
            address - segment.p_vaddr < segment.p_filesz) {
            sites->offsets[sites->count++] = address - segment.p_vaddr + segment.p_offset;
            return 0;
        }
    }
    return host->fail(host, -ENOENT, "the file has no code at address %#" PRIx64, address);
}

static uint64_t entry_address(const struct elf_file *file, const GElf_Sym *symbol)
{
    /* On POWER, calls within a file skip the function's first instructions. */
    if (file->header.e_machine == EM_PPC64)
        return symbol->st_value + PPC64_LOCAL_ENTRY_OFFSET(symbol->st_other);
    return symbol->st_value;
}

static int add_function(const struct pcollect_host *host, const struct elf_file *file,
                        const GElf_Sym *symbol, struct pc_probe_place place,
                        struct pc_probe_sites *sites)
{
    if (GELF_ST_TYPE(symbol->st_info) == STT_GNU_IFUNC)
        return host->fail(host, -ENOENT,
                          "'%s' only picks one of several versions when the program loads, so a "
                          "probe there would miss the calls: name the version that this CPU uses",
                          place.function);
    if (place.offset && symbol->st_size && place.offset >= symbol->st_size)
        return host->fail(host, -ENOENT, "'%s' is only %" PRIu64 " bytes long", place.function,
                          symbol->st_size);
    uint64_t address = place.offset ? symbol->st_value + place.offset : entry_address(file, symbol);
    return add_site(host, file->elf, address, sites);
}

static int find_function(const struct pcollect_host *host, const struct elf_file *file,
                         const char *path, struct pc_probe_place place,
                         struct pc_probe_sites *sites)
{
    struct search search = {.function = place.function, .suggestion.typed = place.function};
    search_table(&search, file->elf, SHT_DYNSYM);
    search_table(&search, file->elf, SHT_SYMTAB);
    if (!search.count)
        search_debug_file(&search, file->elf);
    if (!search.count && search.imported)
        return host->fail(host, -ENOENT, "%s only calls '%s': name the library that holds it", path,
                          place.function);
    if (!search.count)
        return host->fail(host, -ENOENT,
                          "%s has no function '%s' (it may be inlined or stripped)%s", path,
                          place.function, pc_suggestion_hint(&search.suggestion));
    if (search.too_many || (search.count > 1 && place.offset))
        return host->fail(host, -ENOENT, "%s has several functions '%s': give the address of one",
                          path, place.function);
    int result = 0;
    for (size_t i = 0; result == 0 && i < search.count; i++)
        result = add_function(host, file, &search.found[i], place, sites);
    return result;
}

int pc_probe_find_sites(const struct pcollect_host *host, const char *path,
                        struct pc_probe_place place, struct pc_probe_sites *sites)
{
    struct elf_file file;
    int result = open_elf(&file, path);
    sites->count = 0;
    if (result == -ENOEXEC)
        result = host->fail(host, -ENOENT, "%s is not an ELF program or library", path);
    else if (result < 0)
        result = pc_fail_to_read(host, result, path);
    else if (place.function)
        result = find_function(host, &file, path, place, sites);
    else
        result = add_site(host, file.elf, place.offset, sites);
    close_elf(&file);
    return result;
}
