#include "lib/analysis/symbols/rules.h"

#include <dwarf.h>

struct pc_unwind_machine {
    const char *name;
    unsigned registers, stack_pointer, frame_pointer, program_counter; /* DWARF numbers */
    uint64_t code_mask; /* without the bits that may hold a pointer's signature */
    uint8_t sampled_as[PC_UNWIND_REGISTERS]; /* each register's bit in sample_regs_user */
};

static const struct pc_unwind_machine machines[] = {
    {"x86_64",
     17,
     7,
     6,
     16,
     UINT64_MAX,
     {0, 3, 2, 1, 4, 5, 6, 7, 16, 17, 18, 19, 20, 21, 22, 23, 8}},
    {"aarch64", 33, 31, 29, 32, UINT64_MAX >> 16, {0,  1,  2,  3,  4,  5,  6,  7,  8,  9,  10,
                                                   11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21,
                                                   22, 23, 24, 25, 26, 27, 28, 29, 30, 31, 32}},
};

const struct pc_unwind_machine *pc_unwind_machine(const char *architecture)
{
    for (size_t i = 0; i < PC_COUNT(machines); i++)
        if (strcmp(machines[i].name, architecture) == 0)
            return &machines[i];
    return NULL;
}

bool pc_unwind_start(struct pc_unwinder *unwinder, const struct pc_unwind_machine *machine,
                     uint64_t mask, const void *registers, const void *stack, uint64_t size)
{
    if (!(mask >> machine->sampled_as[machine->stack_pointer] & 1) ||
        !(mask >> machine->sampled_as[machine->program_counter] & 1))
        return false;
    *unwinder =
        (struct pc_unwinder){.machine = machine, .exact = true, .stack = stack, .stack_size = size};
    for (unsigned i = 0; i < machine->registers; i++) {
        uint64_t bit = UINT64_C(1) << machine->sampled_as[i];
        size_t index = (size_t)__builtin_popcountll(mask & (bit - 1));
        if (mask & bit)
            memcpy(&unwinder->registers[i], (const char *)registers + index * 8, 8);
    }
    unwinder->pc = unwinder->registers[machine->program_counter];
    unwinder->stack_start = unwinder->registers[machine->stack_pointer];
    return true;
}

static bool load(const struct pc_unwinder *unwinder, uint64_t address, uint64_t *value)
{
    uint64_t offset = address - unwinder->stack_start;
    if (unwinder->stack_size < sizeof(*value) || offset > unwinder->stack_size - sizeof(*value))
        return false;
    memcpy(value, unwinder->stack + offset, sizeof(*value));
    return true;
}

/* The value that an operation without operands on the stack gives. */
static bool constant(const struct pc_unwinder *unwinder, const Dwarf_Op *op, uint64_t *value)
{
    uint64_t number = op->number, offset = 0;
    if (op->atom >= DW_OP_lit0 && op->atom <= DW_OP_lit31) {
        *value = op->atom - DW_OP_lit0;
        return true;
    }
    if (op->atom >= DW_OP_const1u && op->atom <= DW_OP_consts) {
        *value = op->number;
        return true;
    }
    if (op->atom >= DW_OP_breg0 && op->atom <= DW_OP_breg31) {
        number = op->atom - DW_OP_breg0;
        offset = op->number;
    } else if (op->atom == DW_OP_bregx) {
        offset = op->number2;
    } else if (op->atom != DW_OP_regx) {
        return false;
    }
    if (number >= unwinder->machine->registers)
        return false;
    *value = unwinder->registers[number] + offset;
    return true;
}

static bool combine(unsigned atom, uint64_t *left, uint64_t right)
{
    switch (atom) {
    case DW_OP_plus:
        *left += right;
        return true;
    case DW_OP_minus:
        *left -= right;
        return true;
    case DW_OP_mul:
        *left *= right;
        return true;
    case DW_OP_and:
        *left &= right;
        return true;
    case DW_OP_shl:
        *left = right < 64 ? *left << right : 0;
        return true;
    case DW_OP_ge:
        *left = (int64_t)*left >= (int64_t)right;
        return true;
    default:
        return false;
    }
}

/* Covers the operations that compilers, linkers and libc's assembly put in unwind tables. */
static bool evaluate(const struct pc_unwinder *unwinder,
                     const struct pc_dwarf_expression *expression, uint64_t frame_address,
                     uint64_t *result)
{
    uint64_t stack[16] = {0};
    size_t top = 0;
    for (const Dwarf_Op *op = expression->ops; op < expression->ops + expression->count; op++) {
        if (top + 1 == PC_COUNT(stack))
            return false;
        if (op->atom == DW_OP_call_frame_cfa) {
            stack[++top] = frame_address;
        } else if (op->atom == DW_OP_plus_uconst) {
            stack[top] += op->number;
        } else if (op->atom == DW_OP_deref) {
            if (!load(unwinder, stack[top], &stack[top]))
                return false;
        } else if (constant(unwinder, op, &stack[top + 1])) {
            top++;
        } else if (top >= 2 &&
                   (op->atom == DW_OP_drop || combine(op->atom, &stack[top - 1], stack[top]))) {
            top--;
        } else if (op->atom != DW_OP_stack_value) {
            return false;
        }
    }
    *result = stack[top];
    return top > 0;
}

static bool restore(const struct pc_unwinder *unwinder, const struct pc_dwarf_expression *saved,
                    uint64_t frame_address, uint64_t *value)
{
    unsigned last = saved->ops[saved->count - 1].atom;
    return evaluate(unwinder, saved, frame_address, value) &&
           (last == DW_OP_stack_value || last == DW_OP_regx || load(unwinder, *value, value));
}

static bool apply_rule(struct pc_unwinder *unwinder, const struct pc_unwind_rule *rule)
{
    uint64_t frame_address, values[PC_UNWIND_REGISTERS];
    if (rule->outermost || !evaluate(unwinder, &rule->frame_address, 0, &frame_address))
        return false;
    for (unsigned i = 0; i < rule->count; i++) {
        if (restore(unwinder, &rule->saved[i], frame_address, &values[i]))
            continue;
        if (rule->saved[i].target == rule->return_register) {
            unwinder->ran_out = frame_address > unwinder->stack_start + unwinder->stack_size;
            return false;
        }
        /* An epilogue has popped it already: its slot is below the copy, and the value is live. */
        values[i] = unwinder->registers[rule->saved[i].target];
    }
    unwinder->registers[unwinder->machine->stack_pointer] = frame_address;
    for (unsigned i = 0; i < rule->count; i++)
        unwinder->registers[rule->saved[i].target] = values[i];
    unwinder->pc = unwinder->registers[rule->return_register];
    unwinder->exact = rule->signal;
    return true;
}

static bool follow_frame_pointer(struct pc_unwinder *unwinder)
{
    uint64_t *pointer = &unwinder->registers[unwinder->machine->frame_pointer], frame = *pointer;
    unwinder->registers[unwinder->machine->stack_pointer] = frame + 16;
    unwinder->exact = false;
    return load(unwinder, frame + 8, &unwinder->pc) && load(unwinder, frame, pointer);
}

bool pc_unwind_step(struct pc_unwinder *unwinder, struct pc_binaries *binaries,
                    struct pc_binary *binary, uint64_t address)
{
    const struct pc_unwind_machine *machine = unwinder->machine;
    const struct pc_unwind_rule *rule = NULL;
    if (binary && binary->identity->kind <= PC_BINARY_VDSO)
        rule = pc_unwind_rule(binaries, binary, address, machine->registers);
    uint64_t pc = unwinder->pc, before = unwinder->registers[machine->stack_pointer];
    if (!(rule && rule->found ? apply_rule(unwinder, rule) : follow_frame_pointer(unwinder)))
        return false;
    unwinder->pc &= machine->code_mask;
    uint64_t after = unwinder->registers[machine->stack_pointer];
    return unwinder->pc && (after > before || (after == before && unwinder->pc != pc));
}
