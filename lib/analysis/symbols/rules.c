#include "lib/analysis/symbols/rules.h"

#include "lib/analysis/symbols/locate.h"

struct pc_unwind_tables {
    struct pc_elf file, debug_file;
    Dwarf *debug;
    Dwarf_CFI *eh_frame, *debug_frame;
    bool tried_debug_frame;
    struct pc_map rules; /* by address */
};

static struct pc_unwind_tables *open_tables(const struct pc_symbol_sources *sources,
                                            struct pc_binary *binary)
{
    struct pc_unwind_tables *tables = PC_ALLOCATE(struct pc_unwind_tables, 1);
    if (pc_locate_binary(sources, binary, &tables->file))
        tables->eh_frame = dwarf_getcfi_elf(tables->file.elf);
    pc_elf_detach(&tables->file);
    return tables;
}

static bool has_debug_frame(Elf *elf)
{
    GElf_Shdr header;
    return pc_elf_section(elf, ".debug_frame", &header) ||
           pc_elf_section(elf, ".zdebug_frame", &header);
}

/* Left until .eh_frame fails, because libdw reads all debug sections along with it. */
static void open_debug_frame(const struct pc_symbol_sources *sources, struct pc_binary *binary,
                             struct pc_unwind_tables *tables)
{
    struct pc_elf file;
    tables->tried_debug_frame = true;
    if (!tables->file.elf || !pc_locate_binary(sources, binary, &file))
        return;
    if (has_debug_frame(file.elf)) {
        tables->debug_file = file;
    } else {
        pc_locate_debug_file(sources, binary, &file, &tables->debug_file);
        pc_elf_close(&file);
    }
    if (has_debug_frame(tables->debug_file.elf))
        tables->debug = dwarf_begin_elf(tables->debug_file.elf, DWARF_C_READ, NULL);
    tables->debug_frame = dwarf_getcfi(tables->debug);
    pc_elf_detach(&tables->debug_file);
}

static Dwarf_Frame *find_frame(const struct pc_symbol_sources *sources, struct pc_binary *binary,
                               uint64_t address)
{
    struct pc_unwind_tables *tables = binary->unwind;
    Dwarf_Frame *frame;
    if (dwarf_cfi_addrframe(tables->eh_frame, address, &frame) == 0)
        return frame;
    if (!tables->tried_debug_frame)
        open_debug_frame(sources, binary, tables);
    return dwarf_cfi_addrframe(tables->debug_frame, address, &frame) == 0 ? frame : NULL;
}

static struct pc_dwarf_expression keep(struct pc_arena *arena, const Dwarf_Op *ops, size_t count,
                                       unsigned target)
{
    return (struct pc_dwarf_expression){pc_must(pc_arena_copy(arena, ops, count * sizeof(*ops))),
                                        (uint32_t)count, target};
}

static struct pc_unwind_rule *make_rule(struct pc_arena *arena, Dwarf_Frame *frame,
                                        unsigned registers)
{
    struct pc_unwind_rule head = {0};
    struct pc_dwarf_expression saved[PC_UNWIND_REGISTERS];
    Dwarf_Op space[3], *ops;
    size_t count;
    if (frame && dwarf_frame_cfa(frame, &ops, &count) == 0 && count) {
        head.return_register = (unsigned)dwarf_frame_info(frame, NULL, NULL, &head.signal);
        head.found = head.return_register < registers;
        head.frame_address = keep(arena, ops, count, 0);
    }
    for (unsigned i = 0; head.found && i < registers; i++) {
        if (dwarf_frame_register(frame, (int)i, space, &ops, &count) != 0)
            continue;
        if (count)
            saved[head.count++] = keep(arena, ops, count, i);
        else if (ops && i == head.return_register)
            head.outermost = true; /* declared undefined; with no `ops` it is unchanged */
    }
    size_t size = head.count * sizeof(*saved);
    struct pc_unwind_rule *rule = pc_must(pc_arena_alloc(arena, 1, sizeof(head) + size));
    *rule = head;
    memcpy(rule->saved, saved, size);
    return rule;
}

const struct pc_unwind_rule *pc_unwind_rule(const struct pc_symbol_sources *sources,
                                            struct pc_binary *binary, uint64_t address,
                                            unsigned registers)
{
    if (!binary->unwind)
        binary->unwind = open_tables(sources, binary);
    struct pc_unwind_rule *rule = pc_map_get(&binary->unwind->rules, &address, sizeof(address));
    if (rule)
        return rule;
    Dwarf_Frame *frame = find_frame(sources, binary, address);
    rule = make_rule(&binary->arena, frame, registers);
    free(frame);
    rule->address = address;
    pc_must_grow(pc_map_put(&binary->unwind->rules, &rule->address, sizeof(address), rule));
    return rule;
}

void pc_unwind_tables_free(struct pc_unwind_tables *tables)
{
    if (!tables)
        return;
    dwarf_cfi_end(tables->eh_frame);
    dwarf_end(tables->debug);
    pc_elf_close(&tables->file);
    pc_elf_close(&tables->debug_file);
    pc_map_free(&tables->rules);
    free(tables);
}
