#include "lib/analysis/symbols/stored_rules.h"

#include "lib/analysis/symbols/stored.h"
#include "lib/analysis/symbols/storing.h"
#include "lib/recording/reader/bytes.h"
#include "lib/recording/record_build.h"

enum { FOUND = 1, OUTERMOST = 2, SIGNAL = 4, MOST_OPERATIONS = UINT8_MAX };

struct rule_head {
    uint8_t flags, return_register, count, unused;
};

struct expression_head {
    uint8_t target, count;
};

static bool put_expression(struct pc_buffer *out, const struct pc_dwarf_expression *expression)
{
    struct expression_head head = {(uint8_t)expression->target, (uint8_t)expression->count};
    pc_buffer_append(out, &head, sizeof(head));
    for (size_t i = 0; i < head.count; i++) {
        pc_buffer_char(out, (char)expression->ops[i].atom);
        pc_put_u64(out, expression->ops[i].number);
        pc_put_u64(out, expression->ops[i].number2);
    }
    return expression->count <= MOST_OPERATIONS;
}

void pc_storing_put_rule(struct pc_binaries *binaries, struct pc_binary *binary,
                         const struct pc_unwind_rule *rule)
{
    if (!binary->segments.count ||
        !pc_storing_is_new(binaries, binary, PC_NAMES_UNWIND_RULE, rule->address))
        return;
    struct pc_buffer entry = {0};
    struct rule_head head = {(rule->found ? FOUND : 0) | (rule->outermost ? OUTERMOST : 0) |
                                 (rule->signal ? SIGNAL : 0),
                             (uint8_t)rule->return_register, (uint8_t)rule->count, 0};
    pc_put_u64(&entry, rule->address);
    pc_buffer_append(&entry, &head, sizeof(head));
    bool fits = put_expression(&entry, &rule->frame_address);
    for (unsigned i = 0; i < rule->count; i++)
        fits &= put_expression(&entry, &rule->saved[i]);
    if (pc_allocated(binaries, !entry.failed) && fits)
        pc_storing_put(binaries, binary, PC_NAMES_UNWIND_RULE, entry.data, entry.length);
    pc_buffer_free(&entry);
}

static bool take_expression(struct pc_binaries *binaries, struct pc_arena *arena,
                            struct pc_bytes *bytes, struct pc_dwarf_expression *expression)
{
    const struct expression_head *head = pc_take_bytes(bytes, sizeof(*head));
    if (!head || head->target >= PC_UNWIND_REGISTERS)
        return false;
    struct pc_dwarf_operation *ops = PC_NEW(arena, struct pc_dwarf_operation, head->count + 1u);
    if (!pc_allocated(binaries, ops))
        return false;
    for (size_t i = 0; i < head->count; i++) {
        const uint8_t *atom = pc_take_bytes(bytes, 1);
        ops[i].atom = atom ? *atom : 0;
        ops[i].number = pc_take_u64(bytes);
        ops[i].number2 = pc_take_u64(bytes);
    }
    *expression = (struct pc_dwarf_expression){ops, head->count, head->target};
    return !bytes->overrun;
}

void pc_stored_take_rule(struct pc_binaries *binaries, struct pc_binary *binary,
                         const struct pc_names_entry *entry)
{
    struct pc_bytes bytes = {.next = entry->data, .left = entry->size};
    uint64_t address = pc_take_u64(&bytes);
    const struct rule_head *head = pc_take_bytes(&bytes, sizeof(*head));
    if (!head || head->count > PC_UNWIND_REGISTERS || pc_stored_rule(binary, address) ||
        (head->flags & FOUND && head->return_register >= PC_UNWIND_REGISTERS))
        return;
    struct pc_unwind_rule *rule =
        pc_arena_alloc(&binary->arena, 1, sizeof(*rule) + head->count * sizeof(*rule->saved));
    if (!pc_allocated(binaries, rule))
        return;
    *rule = (struct pc_unwind_rule){.address = address,
                                    .found = head->flags & FOUND,
                                    .outermost = head->flags & OUTERMOST,
                                    .signal = head->flags & SIGNAL,
                                    .return_register = head->return_register,
                                    .count = head->count};
    bool whole = take_expression(binaries, &binary->arena, &bytes, &rule->frame_address);
    for (unsigned i = 0; whole && i < rule->count; i++)
        whole = take_expression(binaries, &binary->arena, &bytes, &rule->saved[i]) &&
                rule->saved[i].count;
    if (whole)
        pc_allocated(binaries, pc_map_put(&binary->stored->rules, &rule->address, sizeof(address),
                                          rule) == 0);
}

const struct pc_unwind_rule *pc_stored_rule(const struct pc_binary *binary, uint64_t address)
{
    return binary->stored ? pc_map_get(&binary->stored->rules, &address, sizeof(address)) : NULL;
}
