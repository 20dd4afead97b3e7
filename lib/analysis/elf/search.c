#include "lib/analysis/elf/search.h"

#include "lib/analysis/elf/debug_file.h"

#include <errno.h>
#include <string.h>

enum { HIDDEN_VERSION = 0x8000 };

/* An old version of a function may call the default one, so only one of them is kept. */
static void add_match(struct pc_function_search *search, const GElf_Sym *symbol, bool is_default)
{
    if (is_default && !search->default_version)
        search->count = 0;
    search->default_version |= is_default;
    if (is_default != search->default_version)
        return;
    for (size_t i = 0; i < search->count; i++)
        if (search->found[i].st_value == symbol->st_value)
            return;
    if (search->count < PC_MOST_NAMESAKES)
        search->found[search->count++] = *symbol;
    else
        search->too_many = true;
}

static void search_table(struct pc_function_search *search, struct pc_elf *file, unsigned type)
{
    GElf_Shdr header;
    Elf_Data *versions =
        type == SHT_DYNSYM
            ? pc_elf_data(file, pc_elf_section_of_type(file, SHT_GNU_versym, &header))
            : NULL;
    size_t length = strlen(search->function);
    struct pc_elf_symbols walk;
    for (pc_elf_symbols_start(&walk, file, type); pc_elf_symbols_next(&walk);) {
        int kind = GELF_ST_TYPE(walk.symbol.st_info);
        if (kind != STT_FUNC && kind != STT_GNU_IFUNC)
            continue;
        /* "@VERSION" may follow a name, or "@@VERSION" for the default one. */
        const char *version =
            strncmp(walk.name, search->function, length) == 0 ? walk.name + length : NULL;
        bool matches = version && (!*version || *version == '@');
        GElf_Versym index = 0;
        if (walk.symbol.st_shndx == SHN_UNDEF) {
            search->imported |= matches;
        } else if (matches) {
            bool hidden =
                versions && gelf_getversym(versions, walk.index, &index) && index & HIDDEN_VERSION;
            add_match(search, &walk.symbol, !hidden && (!*version || version[1] == '@'));
        } else if (!search->count && *walk.name) {
            pc_suggest(&search->suggestion, walk.name);
        }
    }
}

int pc_elf_find_function(struct pc_elf *file, const char *function,
                         struct pc_function_search *search)
{
    struct pc_elf debug = {0};
    *search = (struct pc_function_search){.function = function, .suggestion.typed = function};
    search_table(search, file, SHT_DYNSYM);
    search_table(search, file, SHT_SYMTAB);
    if (!search->count && pc_debug_file_by_id("", file, &debug) > 0)
        search_table(search, &debug, SHT_SYMTAB);
    pc_elf_close(&debug);
    return pc_elf_error(file) ?: pc_elf_error(&debug);
}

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
