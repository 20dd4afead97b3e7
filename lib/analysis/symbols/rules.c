#include "lib/analysis/symbols/rules.h"

#include "lib/analysis/symbols/locate.h"
#include "lib/analysis/symbols/stored_rules.h"

struct pc_unwind_tables {
    struct pc_elf file, debug_file;
    Dwarf *debug;
    Dwarf_CFI *eh_frame, *debug_frame;
    bool tried_debug_frame;
    struct pc_map rules; /* by address */
};

static struct pc_unwind_tables *open_tables(struct pc_binaries *binaries, struct pc_binary *binary)
{
    struct pc_unwind_tables *tables = calloc(1, sizeof(*tables));
    if (!tables)
        return NULL;
    if (pc_locate_binary(binaries, binary, &tables->file))
        tables->eh_frame = dwarf_getcfi_elf(tables->file.elf);
    pc_elf_detach(&tables->file);
    return tables;
}

static bool has_debug_frame(struct pc_elf *file)
{
    GElf_Shdr header;
    return pc_elf_section(file, ".debug_frame", &header) ||
           pc_elf_section(file, ".zdebug_frame", &header);
}

/* Left until .eh_frame fails, because libdw reads all debug sections along with it. */
static void open_debug_frame(struct pc_binaries *binaries, struct pc_binary *binary,
                             struct pc_unwind_tables *tables)
{
    struct pc_elf file;
    tables->tried_debug_frame = true;
    if (!tables->file.elf || !pc_locate_binary(binaries, binary, &file))
        return;
    if (has_debug_frame(&file)) {
        tables->debug_file = file;
    } else {
        pc_locate_debug_file(binaries, binary, &file, &tables->debug_file);
        pc_elf_close(&file);
    }
    if (has_debug_frame(&tables->debug_file))
        tables->debug = dwarf_begin_elf(tables->debug_file.elf, DWARF_C_READ, NULL);
    tables->debug_frame = dwarf_getcfi(tables->debug);
    pc_elf_detach(&tables->debug_file);
    pc_allocated(binaries, !file.out_of_memory && !tables->debug_file.out_of_memory);
}

static Dwarf_Frame *find_frame(struct pc_binaries *binaries, struct pc_binary *binary,
                               uint64_t address)
{
    struct pc_unwind_tables *tables = binary->unwind;
    Dwarf_Frame *frame;
    if (dwarf_cfi_addrframe(tables->eh_frame, address, &frame) == 0)
        return frame;
    if (!tables->tried_debug_frame)
        open_debug_frame(binaries, binary, tables);
    return dwarf_cfi_addrframe(tables->debug_frame, address, &frame) == 0 ? frame : NULL;
}

static struct pc_dwarf_expression keep(struct pc_arena *arena, const Dwarf_Op *ops, size_t count,
                                       unsigned target)
{
    return (struct pc_dwarf_expression){pc_arena_copy(arena, ops, count * sizeof(*ops)),
                                        (uint32_t)count, target};
}

static struct pc_unwind_rule *make_rule(struct pc_arena *arena, Dwarf_Frame *frame,
                                        unsigned registers)
{
    struct pc_unwind_rule head = {0};
    struct pc_dwarf_expression saved[PC_UNWIND_REGISTERS];
    Dwarf_Op space[3], *ops;
    size_t count;
    bool whole = true;
    if (frame && dwarf_frame_cfa(frame, &ops, &count) == 0 && count) {
        head.return_register = (unsigned)dwarf_frame_info(frame, NULL, NULL, &head.signal);
        head.found = head.return_register < registers;
        head.frame_address = keep(arena, ops, count, 0);
        whole = head.frame_address.ops;
    }
    for (unsigned i = 0; head.found && i < registers; i++) {
        if (dwarf_frame_register(frame, (int)i, space, &ops, &count) != 0)
            continue;
        if (count) {
            saved[head.count] = keep(arena, ops, count, i);
            whole &= saved[head.count++].ops != NULL;
        } else if (ops && i == head.return_register) {
            head.outermost = true; /* declared undefined; with no `ops` it is unchanged */
        }
    }
    size_t size = head.count * sizeof(*saved);
    struct pc_unwind_rule *rule = pc_arena_alloc(arena, 1, sizeof(head) + size);
    if (!rule || !whole)
        return NULL;
    *rule = head;
    memcpy(rule->saved, saved, size);
    return rule;
}

bool pc_unwind_prepare(struct pc_binaries *binaries, struct pc_binary *binary)
{
    if (!binary->unwind)
        binary->unwind = open_tables(binaries, binary);
    return pc_allocated(binaries, binary->unwind);
}

static const struct pc_unwind_rule *rule_from_file(struct pc_binaries *binaries,
                                                   struct pc_binary *binary, uint64_t address,
                                                   unsigned registers)
{
    if (!pc_unwind_prepare(binaries, binary))
        return NULL;
    struct pc_unwind_rule *rule = pc_map_get(&binary->unwind->rules, &address, sizeof(address));
    if (rule)
        return rule;
    Dwarf_Frame *frame = find_frame(binaries, binary, address);
    rule = make_rule(&binary->arena, frame, registers);
    free(frame);
    if (!pc_allocated(binaries, rule))
        return NULL;
    rule->address = address;
    pc_allocated(binaries,
                 pc_map_put(&binary->unwind->rules, &rule->address, sizeof(address), rule) == 0);
    return rule;
}

const struct pc_unwind_rule *pc_unwind_rule(struct pc_binaries *binaries, struct pc_binary *binary,
                                            uint64_t address, unsigned registers)
{
    const struct pc_unwind_rule *rule =
        pc_stored_rule(binary, address) ?: rule_from_file(binaries, binary, address, registers);
    if (rule && binaries->storing)
        pc_storing_put_rule(binaries, binary, rule);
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
