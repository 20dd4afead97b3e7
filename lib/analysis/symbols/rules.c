#include "lib/analysis/symbols/rules.h"

#include "lib/analysis/symbols/locate.h"
#include "lib/analysis/symbols/stored_rules.h"

#include <dwarf.h>

enum { MOST_RULES = 1 << 15, RULE_BYTES = 512 /* roughly */ };

struct pc_unwind_tables {
    struct pc_elf file;
    struct pc_frame_table eh_frame, debug_frame;
    bool tried_debug_frame;
    struct pc_map rules; /* by address */
    struct pc_arena arena;
};

static struct pc_unwind_tables *open_tables(struct pc_binaries *binaries, struct pc_binary *binary)
{
    struct pc_unwind_tables *tables = calloc(1, sizeof(*tables));
    if (!tables || !pc_locate_binary(binaries, binary, &tables->file))
        return tables;
    tables->file.most_bytes = binaries->sources.most_symbol_bytes;
    pc_allocated(binaries, pc_frame_table_read_eh(&tables->eh_frame, &tables->file));
    pc_elf_detach(&tables->file);
    return tables;
}

static void read_debug_frame(struct pc_binaries *binaries, struct pc_binary *binary,
                             struct pc_unwind_tables *tables)
{
    struct pc_elf file, debug = {0};
    GElf_Shdr header;
    tables->tried_debug_frame = true;
    if (!tables->file.elf || !pc_locate_binary(binaries, binary, &file))
        return;
    file.most_bytes = binaries->sources.most_symbol_bytes;
    bool has_own = pc_elf_section(&file, ".debug_frame", &header) ||
                   pc_elf_section(&file, ".zdebug_frame", &header);
    if (has_own || pc_locate_debug_file(binaries, binary, &file, &debug)) {
        debug.most_bytes = file.most_bytes;
        pc_allocated(binaries,
                     pc_frame_table_read_debug(&tables->debug_frame, has_own ? &file : &debug));
    }
    pc_elf_close(&debug);
    pc_elf_close(&file);
    pc_allocated(binaries, !file.out_of_memory);
}

/* Returns the table that has the row, or NULL. */
static struct pc_frame_table *find_row(struct pc_binaries *binaries, struct pc_binary *binary,
                                       uint64_t address, struct pc_frame_row *row)
{
    struct pc_unwind_tables *tables = binary->unwind;
    if (pc_frame_table_find(&tables->eh_frame, address, row))
        return &tables->eh_frame;
    if (!tables->tried_debug_frame)
        read_debug_frame(binaries, binary, tables);
    return pc_frame_table_find(&tables->debug_frame, address, row) ? &tables->debug_frame : NULL;
}

/* A register's expression starts from the frame's address, and gives the place in memory where the
 * register is, unless it ends by saying otherwise. Its `ops` are NULL without memory. */
static struct pc_dwarf_expression expression_for(struct pc_arena *arena,
                                                 struct pc_frame_table *table,
                                                 const struct pc_frame_place *place,
                                                 bool of_register)
{
    struct pc_dwarf_operation ops[PC_LONGEST_FRAME_EXPRESSION + 2] = {
        {.atom = DW_OP_call_frame_cfa}};
    size_t count = of_register;
    if (place->kind == PC_PLACE_REGISTER) {
        ops[0] = (struct pc_dwarf_operation){of_register ? DW_OP_regx : DW_OP_bregx, place->number,
                                             place->offset};
        count = 1;
    } else if (place->kind == PC_PLACE_OFFSET) {
        ops[count++] = (struct pc_dwarf_operation){DW_OP_plus_uconst, place->offset, 0};
    } else {
        size_t more = pc_frame_table_expression(table, place, ops + count);
        if (!more) /* evaluating this fails */
            ops[count++] = (struct pc_dwarf_operation){0};
        count += more;
    }
    if (of_register && place->is_value)
        ops[count++] = (struct pc_dwarf_operation){.atom = DW_OP_stack_value};
    return (struct pc_dwarf_expression){pc_arena_copy(arena, ops, count * sizeof(*ops)),
                                        (uint32_t)count, 0};
}

/* Without a table, the rule says that none was found. */
static struct pc_unwind_rule *make_rule(struct pc_arena *arena, struct pc_frame_table *table,
                                        const struct pc_frame_row *row, unsigned registers)
{
    struct pc_unwind_rule head = {.found = table && row->return_register < registers};
    struct pc_dwarf_expression saved[PC_UNWIND_REGISTERS];
    bool whole = true;
    if (head.found) {
        head.return_register = (unsigned)row->return_register;
        head.signal = row->signal;
        head.outermost = row->registers[head.return_register].kind == PC_PLACE_UNDEFINED;
        head.frame_address = expression_for(arena, table, &row->frame_address, false);
        whole = head.frame_address.ops;
    }
    for (unsigned i = 0; head.found && i < registers; i++) {
        const struct pc_frame_place *place = &row->registers[i];
        if (place->kind == PC_PLACE_UNCHANGED || place->kind == PC_PLACE_UNDEFINED)
            continue;
        saved[head.count] = expression_for(arena, table, place, true);
        saved[head.count].target = i;
        whole &= saved[head.count++].ops != NULL;
    }
    size_t size = head.count * sizeof(*saved);
    struct pc_unwind_rule *rule = pc_arena_alloc(arena, 1, sizeof(head) + size);
    if (!rule || !whole)
        return NULL;
    *rule = head;
    memcpy(rule->saved, saved, size);
    return rule;
}

static bool has_tables(struct pc_binaries *binaries, struct pc_binary *binary)
{
    if (!binary->unwind)
        binary->unwind = open_tables(binaries, binary);
    return pc_allocated(binaries, binary->unwind);
}

/* Go's programs have only .debug_frame. */
bool pc_unwind_prepare(struct pc_binaries *binaries, struct pc_binary *binary)
{
    if (!has_tables(binaries, binary))
        return false;
    if (!binary->unwind->eh_frame.functions.list.count && !binary->unwind->tried_debug_frame)
        read_debug_frame(binaries, binary, binary->unwind);
    return true;
}

static void forget_rules(struct pc_unwind_tables *tables)
{
    pc_map_free(&tables->rules);
    pc_arena_free(&tables->arena);
}

static const struct pc_unwind_rule *rule_from_file(struct pc_binaries *binaries,
                                                   struct pc_binary *binary, uint64_t address,
                                                   unsigned registers)
{
    if (!has_tables(binaries, binary))
        return NULL;
    struct pc_unwind_tables *tables = binary->unwind;
    struct pc_unwind_rule *rule = pc_map_get(&tables->rules, &address, sizeof(address));
    struct pc_frame_row row;
    if (rule)
        return rule;
    if (binaries->sources.live && tables->rules.count >= MOST_RULES)
        forget_rules(tables);
    rule = make_rule(&tables->arena, find_row(binaries, binary, address, &row), &row, registers);
    if (!pc_allocated(binaries, rule))
        return NULL;
    rule->address = address;
    pc_allocated(binaries, pc_map_put(&tables->rules, &rule->address, sizeof(address), rule) == 0);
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

size_t pc_unwind_tables_size(const struct pc_unwind_tables *tables)
{
    return tables ? pc_frame_table_size(&tables->eh_frame) +
                        pc_frame_table_size(&tables->debug_frame) + tables->rules.count * RULE_BYTES
                  : 0;
}

void pc_unwind_tables_free(struct pc_unwind_tables *tables)
{
    if (!tables)
        return;
    pc_frame_table_free(&tables->eh_frame);
    pc_frame_table_free(&tables->debug_frame);
    pc_elf_close(&tables->file);
    forget_rules(tables);
    free(tables);
}
