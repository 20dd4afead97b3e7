#include "lib/analysis/symbols/elf_table.h"

/* Assembly often leaves a function without a type; Arm's "$x" and "$d" only mark kinds of bytes. */
static bool names_code(const GElf_Sym *symbol, const char *name)
{
    int type = GELF_ST_TYPE(symbol->st_info);
    return *name &&
           (type == STT_FUNC || type == STT_GNU_IFUNC || (type == STT_NOTYPE && *name != '$'));
}

/* Such a name is kept only for programs that were linked long ago. The full table spells it
 * NAME@VERSION, with one "@"; the dynamic one has a bit for it in `versions`, which may be NULL. */
static bool is_old_version(const struct pc_elf_symbols *walk, Elf_Data *versions)
{
    enum { HIDDEN = 0x8000 };
    GElf_Versym version;
    if (versions)
        return gelf_getversym(versions, walk->index, &version) && version & HIDDEN;
    const char *suffix = strchr(walk->name, '@');
    return suffix && suffix[1] != '@';
}

static unsigned rank_of(const GElf_Sym *symbol, bool is_old)
{
    int binding = GELF_ST_BIND(symbol->st_info);
    return PC_RANK_PRESENT | (symbol->st_size ? PC_RANK_SIZED : 0) |
           (binding != STB_WEAK ? PC_RANK_STRONG : 0) |
           (binding == STB_GLOBAL && !is_old ? PC_RANK_GLOBAL : 0);
}

bool pc_elf_add_symbols(struct pc_elf *file, unsigned section_type, struct pc_symbols *table)
{
    GElf_Shdr section;
    struct pc_elf_symbols walk;
    const GElf_Sym *symbol = &walk.symbol;
    if (!pc_elf_symbols_start(&walk, file, section_type))
        return false;
    Elf_Data *versions =
        section_type == SHT_DYNSYM
            ? pc_elf_data(file, pc_elf_section_of_type(file, SHT_GNU_versym, &section))
            : NULL;
    while (!table->too_large && pc_elf_symbols_next(&walk)) {
        if (!names_code(symbol, walk.name) ||
            !gelf_getshdr(elf_getscn(file->elf, symbol->st_shndx), &section) ||
            !(section.sh_flags & SHF_EXECINSTR))
            continue;
        /* The low bit marks Thumb code. */
        uint64_t start =
            file->header.e_machine == EM_ARM ? symbol->st_value & ~UINT64_C(1) : symbol->st_value;
        if (start - section.sh_addr < section.sh_size)
            pc_symbols_add(
                table, start, symbol->st_size ?: section.sh_addr + section.sh_size - start,
                rank_of(symbol, is_old_version(&walk, versions)), walk.name, strlen(walk.name));
    }
    return true;
}
