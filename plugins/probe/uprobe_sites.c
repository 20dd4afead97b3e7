#include "plugins/probe/uprobe_sites.h"

#include "lib/analysis/elf/search.h"

#include <fcntl.h>
#include <inttypes.h>

_Static_assert((int)PC_MOST_PROBE_SITES >= (int)PC_MOST_NAMESAKES, "each namesake gets a site");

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

static uint64_t entry_address(const struct pc_elf *file, const GElf_Sym *symbol)
{
    /* On POWER, calls within a file skip the function's first instructions. */
    if (file->header.e_machine == EM_PPC64)
        return symbol->st_value + PPC64_LOCAL_ENTRY_OFFSET(symbol->st_other);
    return symbol->st_value;
}

static int add_function(const struct pcollect_host *host, const struct pc_elf *file,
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

static int find_function(const struct pcollect_host *host, struct pc_elf *file, const char *path,
                         struct pc_probe_place place, struct pc_probe_sites *sites)
{
    struct pc_function_search search;
    int result = pc_elf_find_function(file, place.function, &search);
    if (result < 0)
        return pc_fail_to_read(host, result, path);
    if (!search.count && search.imported)
        return host->fail(host, -ENOENT, "%s only calls '%s': name the library that holds it", path,
                          place.function);
    if (!search.count)
        return host->fail_suggesting(host, -ENOENT, search.suggestion.best,
                                     "%s has no function '%s' (it may be inlined or stripped)",
                                     path, place.function);
    if (search.too_many || (search.count > 1 && place.offset))
        return host->fail(host, -ENOENT, "%s has several functions '%s': give the address of one",
                          path, place.function);
    for (size_t i = 0; result == 0 && i < search.count; i++)
        result = add_function(host, file, &search.found[i], place, sites);
    return result;
}

int pc_probe_find_sites(const struct pcollect_host *host, const char *path,
                        struct pc_probe_place place, struct pc_probe_sites *sites)
{
    struct pc_elf file = {0};
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    int result = fd < 0 ? -errno : pc_elf_adopt(&file, fd);
    sites->count = 0;
    if (result == -ENOEXEC)
        result = host->fail(host, -ENOENT, "%s is not an ELF program or library", path);
    else if (result < 0)
        result = pc_fail_to_read(host, result, path);
    else if (place.function)
        result = find_function(host, &file, path, place, sites);
    else
        result = add_site(host, file.elf, place.offset, sites);
    pc_elf_close(&file);
    return result;
}
