#include "lib/analysis/symbols/go.h"

enum { HEADER_SIZE = 8, LONGEST_NAME = 4096, TEXT_WORD = 2, TEXT_WORD_OF_MODULE = 22 };

/* The last byte of the table's first word, whose others are all ones. */
enum go_version { GO_1_2 = 0xfb, GO_1_16 = 0xfa, GO_1_18 = 0xf0, GO_1_20 = 0xf1 };

struct go_table {
    const unsigned char *data;
    size_t size;
    bool big_endian;
    size_t word, field; /* the sizes of a pointer, and of each number in the index */
    bool relative;      /* addresses count from the start of the text */
    uint64_t count;
    uint64_t index, functions, names; /* offsets in the table */
};

/* 0 for one that lies outside. */
static uint64_t number_at(const struct go_table *go, uint64_t offset, size_t size)
{
    uint64_t number = 0;
    if (offset > go->size || size > go->size - offset)
        return 0;
    for (size_t i = 0; i < size; i++)
        number = number << 8 | go->data[offset + (go->big_endian ? i : size - 1 - i)];
    return number;
}

static uint64_t header_word(const struct go_table *go, unsigned index)
{
    return number_at(go, HEADER_SIZE + index * go->word, go->word);
}

static bool read_header(struct go_table *go, const unsigned char *data, size_t size)
{
    if (size < HEADER_SIZE || data[1] != 0xff || data[2] != 0xff || data[4] || data[5] ||
        (data[7] != 4 && data[7] != 8) || (data[0] != 0xff && data[3] != 0xff))
        return false;
    *go = (struct go_table){data, size, data[0] == 0xff, .word = data[7], .field = data[7]};
    go->count = header_word(go, 0);
    switch (data[go->big_endian ? 3 : 0]) {
    case GO_1_2:
        go->index = HEADER_SIZE + go->word;
        break;
    case GO_1_16:
        go->names = header_word(go, 2);
        go->index = go->functions = header_word(go, 6);
        break;
    case GO_1_18:
    case GO_1_20:
        go->relative = true;
        go->field = 4;
        go->names = header_word(go, 3);
        go->index = go->functions = header_word(go, 7);
        break;
    default:
        return false;
    }
    return go->count && go->index >= HEADER_SIZE && go->index < size && go->names < size &&
           go->count <= (size - go->index) / (2 * go->field);
}

/* The index has each function's address and the offset of its description, which starts with the
 * address again and the offset of the name. A function ends where the next one starts. */
static void add_functions(const struct go_table *go, uint64_t text, struct pc_symbols *table)
{
    /* Names are not shared, so more bytes of them than the table has can only be damage. */
    size_t budget = go->size;
    for (uint64_t i = 0, at = go->index; i < go->count; i++, at += 2 * go->field) {
        uint64_t start = number_at(go, at, go->field);
        uint64_t end = number_at(go, at + 2 * go->field, go->field);
        uint64_t function = go->functions + number_at(go, at + go->field, go->field);
        uint64_t name = go->names + number_at(go, function + go->field, 4);
        if (end <= start || number_at(go, function, go->field) != start || name >= go->size)
            continue;
        const char *characters = (const char *)go->data + name;
        size_t left = go->size - name;
        size_t length = strnlen(characters, left < LONGEST_NAME ? left : LONGEST_NAME);
        if (length > budget)
            return;
        budget -= length;
        pc_symbols_add(table, start + (go->relative ? text : 0), end - start,
                       PC_RANK_PRESENT | PC_RANK_SIZED, characters, length);
    }
}

bool pc_go_add_functions(const void *data, size_t size, uint64_t text, struct pc_symbols *table)
{
    struct go_table go;
    if (!read_header(&go, data, size))
        return false;
    add_functions(&go, text, table);
    return true;
}

/* In a position-independent program, some linkers leave a pointer's value only in its relocation.
 */
static uint64_t relocated(struct pc_elf *file, uint64_t address)
{
    GElf_Shdr header;
    GElf_Rela relocation;
    Elf_Data *data = pc_elf_data(file, pc_elf_section(file, ".rela.dyn", &header)
                                           ?: pc_elf_section(file, ".rela", &header));
    for (int i = 0; data && gelf_getrela(data, i, &relocation); i++)
        if (relocation.r_offset == address)
            return (uint64_t)relocation.r_addend;
    return 0;
}

/* With cgo this is not the start of .text. A table that does not say leaves it to the runtime's
 * description of the module. 0 if it is unknown. */
static uint64_t start_of_text(struct pc_elf *file, const struct go_table *go, uint64_t address)
{
    GElf_Shdr header;
    uint64_t text =
        header_word(go, TEXT_WORD) ?: relocated(file, address + HEADER_SIZE + TEXT_WORD * go->word);
    const Elf_Data *data =
        text ? NULL : pc_elf_data(file, pc_elf_section(file, ".go.module", &header));
    if (!data || !data->d_buf)
        return text;
    struct go_table module = {data->d_buf, data->d_size, .big_endian = go->big_endian};
    return number_at(&module, TEXT_WORD_OF_MODULE * go->word, go->word)
               ?: relocated(file, header.sh_addr + TEXT_WORD_OF_MODULE * go->word);
}

/* Another linker merges the table into a larger section, where it has to be searched for. */
static bool add_from_section(struct pc_elf *file, const char *name, struct pc_symbols *table)
{
    GElf_Shdr header;
    struct go_table go;
    const Elf_Data *data = pc_elf_data(file, pc_elf_section(file, name, &header));
    for (size_t at = 0; data && data->d_buf && at < data->d_size; at += 4) {
        if (!read_header(&go, (const unsigned char *)data->d_buf + at, data->d_size - at))
            continue;
        uint64_t text = go.relative ? start_of_text(file, &go, header.sh_addr + at) : 0;
        if (text || !go.relative)
            add_functions(&go, text, table);
        return true;
    }
    return false;
}

void pc_elf_add_go_functions(struct pc_elf *file, struct pc_symbols *table)
{
    GElf_Shdr header;
    if (!add_from_section(file, ".gopclntab", table) &&
        !add_from_section(file, ".data.rel.ro.gopclntab", table) &&
        (pc_elf_section(file, ".go.buildinfo", &header) ||
         pc_elf_section(file, ".note.go.buildid", &header)))
        add_from_section(file, ".data.rel.ro", table);
}
