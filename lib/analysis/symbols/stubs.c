/* Code that no symbol table lists: linkage stubs, and functions whose names were stripped. */
#include "lib/analysis/symbols/elf_table.h"

#include "lib/base/arena.h"

#include <dwarf.h>

/* A slot of the global offset table, and the function that the loader puts there. */
struct slot {
    uint64_t address;
    const char *name;
};

struct slots {
    PC_VECTOR(struct slot) list;
    struct pc_arena names;
    uint64_t table; /* its address */
};

static int32_t read_i32(const unsigned char *bytes)
{
    int32_t value;
    memcpy(&value, bytes, sizeof(value));
    return value;
}

static int by_address(const void *a, const void *b)
{
    return PC_COMPARE(((const struct slot *)a)->address, ((const struct slot *)b)->address);
}

/* 32-bit x86 has relocations without addends. */
static bool read_relocation(Elf_Data *relocations, int index, GElf_Rela *relocation)
{
    GElf_Rel plain;
    if (relocations->d_type != ELF_T_REL)
        return gelf_getrela(relocations, index, relocation);
    if (!gelf_getrel(relocations, index, &plain))
        return false;
    *relocation = (GElf_Rela){plain.r_offset, plain.r_info, 0};
    return true;
}

static void collect_slots(struct pc_elf *file, const char *section_name, struct pc_symbols *table,
                          struct slots *slots)
{
    GElf_Shdr header;
    Elf_Data *relocations = pc_elf_data(file, pc_elf_section(file, section_name, &header));
    if (!relocations)
        return;
    struct pc_elf_symbols symbols;
    pc_elf_symbols_in(&symbols, file, elf_getscn(file->elf, header.sh_link));
    GElf_Rela relocation;
    for (int i = 0; !file->too_large && read_relocation(relocations, i, &relocation); i++) {
        uint64_t type = GELF_R_TYPE(relocation.r_info), index = GELF_R_SYM(relocation.r_info);
        const char *name = NULL;
        char *chosen = NULL;
        if ((type == R_X86_64_IRELATIVE && file->header.e_machine == EM_X86_64) ||
            type == R_AARCH64_IRELATIVE) {
            const struct pc_symbol *chooser = pc_symbols_find(table, relocation.r_addend);
            name = chosen = chooser ? pc_symbol_readable_name(table, chooser) : NULL;
            table->out_of_memory |= chooser && !chosen;
        } else if (index && pc_elf_symbols_seek(&symbols, (int)index)) {
            name = symbols.name;
        }
        if (name && *name && pc_elf_spend(file, sizeof(struct slot) + strlen(name))) {
            struct slot slot = {relocation.r_offset,
                                pc_arena_printf(&slots->names, "%s@plt", name)};
            table->out_of_memory |= !slot.name || PC_PUSH(&slots->list, slot) < 0;
        }
        free(chosen);
    }
}

/* The slot in "jmp *slot". Before that may come an endbr, mold's move of the stub's number into a
 * register, and a bnd or notrack prefix. 32-bit code may find the slot from the `table`'s start. */
static uint64_t x86_slot(const unsigned char *code, size_t size, uint64_t address, bool narrow,
                         uint64_t table)
{
    size_t at = memcmp(code, "\xf3\x0f\x1e", 3) == 0 ? 4 : 0;
    at += code[at] == 0x41 && code[at + 1] == 0xbb ? 6 : code[at] == 0xb9 ? 5 : 0;
    at += at < size && (code[at] == 0xf2 || code[at] == 0x3e);
    if (at + 6 > size || code[at] != 0xff)
        return 0;
    uint64_t operand = (uint64_t)(int64_t)read_i32(code + at + 2);
    if (code[at + 1] == 0x25)
        return narrow ? (uint32_t)operand : address + at + 6 + operand;
    return narrow && code[at + 1] == 0xa3 ? (uint32_t)(table + operand) : 0;
}

/* The slot in "adrp x16, page; ldr x17, [x16, offset]". */
static uint64_t arm64_slot(const unsigned char *code, uint64_t address)
{
    uint32_t page = (uint32_t)read_i32(code), load = (uint32_t)read_i32(code + 4);
    if ((page & 0x9f00001f) != 0x90000010 || (load & 0xffc003ff) != 0xf9400211)
        return 0;
    uint64_t pages = (page >> 5 & 0x7ffff) << 2 | (page >> 29 & 3);
    pages = (pages ^ 0x100000) - 0x100000;
    return (address & ~UINT64_C(0xfff)) + (pages << 12) + (uint64_t)(load >> 10 & 0xfff) * 8;
}

/* A stub that is found at one of its later instructions starts at the bti before it. */
static size_t arm64_lead(const unsigned char *section, size_t at)
{
    return at >= 4 && (uint32_t)read_i32(section + at - 4) == 0xd503245f ? 4 : 0;
}

/* Up to its "br x17", which may follow a check of the pointer's signature. */
static size_t arm64_size(const unsigned char *code, size_t room)
{
    return room >= 20 && (uint32_t)read_i32(code + 16) == 0xd61f0220 ? 20 : 16;
}

/* A jump with nothing before it, and no push for lazy binding after it, takes half the room. */
static size_t x86_size(const unsigned char *code, size_t room)
{
    bool bare = code[0] == 0xf2 || (code[0] == 0xff && code[6] != 0x68 && code[6] != 0xcc);
    bool next_follows = room >= 16 && (code[8] == 0xff || code[8] == 0xf2);
    return room < 16 || bare || (code[0] == 0xff && next_follows && code[6] != 0x68) ? 8 : 16;
}

/* What lies between stubs serves lazy binding, or is of a form that is not known. */
static void add_unknown_stubs(struct pc_symbols *table, uint64_t start, uint64_t end)
{
    static const char name[] = "@plt";
    if (end > start)
        pc_symbols_add(table, start, end - start, PC_RANK_SIZED, name, strlen(name));
}

/* Stubs need not be in the order of their relocations, so each is decoded. */
static void add_stubs(struct pc_elf *file, const char *section_name, const struct slots *slots,
                      struct pc_symbols *table)
{
    GElf_Shdr header;
    Elf_Data *data = pc_elf_data(file, pc_elf_section(file, section_name, &header));
    if (!data || !data->d_buf)
        return;
    bool arm64 = file->header.e_machine == EM_AARCH64;
    const unsigned char *section = data->d_buf;
    size_t least = arm64 ? 16 : 8, named_until = 0;
    for (size_t at = 0; slots->list.count && at + least <= data->d_size; at += arm64 ? 4 : 8) {
        size_t room = data->d_size - at;
        uint64_t address = header.sh_addr + at;
        struct slot key = {.address =
                               arm64 ? arm64_slot(section + at, address)
                                     : x86_slot(section + at, room, address,
                                                file->header.e_machine == EM_386, slots->table)};
        const struct slot *slot =
            bsearch(&key, slots->list.items, slots->list.count, sizeof(key), by_address);
        if (!slot || at < named_until)
            continue;
        size_t start = at - (arm64 ? arm64_lead(section, at) : 0);
        add_unknown_stubs(table, header.sh_addr + named_until, header.sh_addr + start);
        named_until = at + (arm64 ? arm64_size(section + at, room) : x86_size(section + at, room));
        pc_symbols_add(table, header.sh_addr + start, named_until - start, PC_RANK_SIZED,
                       slot->name, strlen(slot->name));
    }
    add_unknown_stubs(table, header.sh_addr + named_until, header.sh_addr + data->d_size);
}

void pc_elf_add_plt(struct pc_elf *file, struct pc_symbols *table)
{
    static const char *const sections[] = {".plt", ".plt.sec", ".plt.got", ".iplt"};
    unsigned machine = file->header.e_machine;
    GElf_Shdr header;
    if (machine != EM_X86_64 && machine != EM_AARCH64 && machine != EM_386)
        return;
    struct slots slots = {.table = pc_elf_section(file, ".got.plt", &header) ||
                                           pc_elf_section(file, ".got", &header)
                                       ? header.sh_addr
                                       : 0};
    collect_slots(file, machine == EM_386 ? ".rel.plt" : ".rela.plt", table, &slots);
    collect_slots(file, ".rela.iplt", table, &slots);
    if (pc_elf_section(file, ".plt.got", &header) || pc_elf_section(file, ".iplt", &header))
        collect_slots(file, machine == EM_386 ? ".rel.dyn" : ".rela.dyn", table, &slots);
    PC_SORT(&slots.list, by_address);
    for (size_t i = 0; i < PC_COUNT(sections); i++)
        add_stubs(file, sections[i], &slots, table);
    free(slots.list.items);
    pc_arena_free(&slots.names);
    pc_symbols_sort(table);
}

void pc_elf_add_unnamed(struct pc_elf *file, struct pc_symbols *table)
{
    static const unsigned char usual_encoding[] = {
        1, DW_EH_PE_pcrel | DW_EH_PE_sdata4, DW_EH_PE_udata4, DW_EH_PE_datarel | DW_EH_PE_sdata4};
    enum { INDEX_START = 12, INDEX_ENTRY = 8, FDE_START = 8, FDE_RANGE = 12, FDE_SIZE = 16 };
    GElf_Shdr index_header, frames_header;
    Elf_Data *index = pc_elf_data(file, pc_elf_section(file, ".eh_frame_hdr", &index_header));
    Elf_Data *frames = pc_elf_data(file, pc_elf_section(file, ".eh_frame", &frames_header));
    if (!index || !frames || index->d_size < INDEX_START || frames->d_size < FDE_SIZE ||
        memcmp(index->d_buf, usual_encoding, sizeof(usual_encoding)) != 0)
        return;
    PC_VECTOR(struct pc_symbol) found = {0};
    for (size_t at = INDEX_START; at + INDEX_ENTRY <= index->d_size; at += INDEX_ENTRY) {
        const unsigned char *entry = (const unsigned char *)index->d_buf + at;
        uint64_t start = index_header.sh_addr + (uint64_t)(int64_t)read_i32(entry);
        uint64_t address = index_header.sh_addr + (uint64_t)(int64_t)read_i32(entry + 4);
        uint64_t offset = address - frames_header.sh_addr;
        if (offset > frames->d_size - FDE_SIZE || pc_symbols_find(table, start))
            continue;
        /* The range is encoded like the start, which is checked against the index. */
        const unsigned char *fde = (const unsigned char *)frames->d_buf + offset;
        if (address + FDE_START + (uint64_t)(int64_t)read_i32(fde + FDE_START) == start)
            table->out_of_memory |=
                PC_PUSH(&found, (struct pc_symbol){start, (uint32_t)read_i32(fde + FDE_RANGE), 0}) <
                0;
    }
    for (size_t i = 0; i < found.count; i++)
        pc_symbols_add(table, found.items[i].start, found.items[i].size, PC_RANK_PRESENT, "", 0);
    free(found.items);
    pc_symbols_sort(table);
}
