#include "lib/analysis/symbols/rules.h"

#include "lib/analysis/symbols/landmarks.h"

#include <dwarf.h>
#include <fnmatch.h>
#include <linux/perf_event.h>

struct pc_unwind_machine {
    const char *name;
    const char *narrow; /* the machine that its 32-bit programs are for, or NULL */
    unsigned word;      /* in bytes */
    unsigned registers, stack_pointer, frame_pointer, program_counter; /* DWARF numbers */
    unsigned link_register; /* 0 where a call pushes its return address */
    uint64_t code_mask;     /* without the bits that may hold a pointer's signature */
    uint8_t sampled_as[PC_UNWIND_REGISTERS]; /* each register's bit in sample_regs_user */
};

static const struct pc_unwind_machine machines[] = {
    {.name = "x86_64",
     .narrow = "i?86",
     .word = 8,
     .registers = 17,
     .stack_pointer = 7,
     .frame_pointer = 6,
     .program_counter = 16,
     .code_mask = UINT64_MAX,
     .sampled_as = {0, 3, 2, 1, 4, 5, 6, 7, 16, 17, 18, 19, 20, 21, 22, 23, 8}},
    {.name = "i?86",
     .narrow = "i?86",
     .word = 4,
     .registers = 9,
     .stack_pointer = 4,
     .frame_pointer = 5,
     .program_counter = 8,
     .code_mask = UINT32_MAX,
     .sampled_as = {0, 2, 3, 1, 7, 6, 4, 5, 8}},
    {.name = "aarch64",
     .word = 8,
     .registers = 33,
     .stack_pointer = 31,
     .frame_pointer = 29,
     .program_counter = 32,
     .link_register = 30,
     .code_mask = UINT64_MAX >> 16,
     .sampled_as = {0,  1,  2,  3,  4,  5,  6,  7,  8,  9,  10, 11, 12, 13, 14, 15, 16,
                    17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31, 32}},
};

const struct pc_unwind_machine *pc_unwind_machine(const char *architecture)
{
    for (size_t i = 0; architecture && i < PC_COUNT(machines); i++)
        if (fnmatch(machines[i].name, architecture, 0) == 0)
            return &machines[i];
    return NULL;
}

const struct pc_unwind_machine *pc_unwind_machine_for(const struct pc_unwind_machine *machine,
                                                      uint64_t abi)
{
    return !machine || abi == PERF_SAMPLE_REGS_ABI_64 ? machine
                                                      : pc_unwind_machine(machine->narrow);
}

static uint64_t as_word(const struct pc_unwinder *unwinder, uint64_t value)
{
    return unwinder->machine->word == 4 ? (uint32_t)value : value;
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
        unwinder->registers[i] = as_word(unwinder, unwinder->registers[i]);
    }
    unwinder->pc = unwinder->registers[machine->program_counter];
    unwinder->stack_start = unwinder->registers[machine->stack_pointer];
    unwinder->first_frame = unwinder->registers[machine->frame_pointer];
    return true;
}

static bool load(const struct pc_unwinder *unwinder, uint64_t address, uint64_t *value)
{
    uint64_t offset = address - unwinder->stack_start;
    uint32_t half;
    if (offset > unwinder->stack_size || unwinder->stack_size - offset < unwinder->machine->word)
        return false;
    if (unwinder->machine->word == sizeof(half)) {
        memcpy(&half, unwinder->stack + offset, sizeof(half));
        *value = half;
    } else {
        memcpy(value, unwinder->stack + offset, sizeof(*value));
    }
    return true;
}

/* The value that an operation without operands on the stack gives. */
static bool constant(const struct pc_unwinder *unwinder, const struct pc_dwarf_operation *op,
                     uint64_t *value)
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
    for (const struct pc_dwarf_operation *op = expression->ops;
         op < expression->ops + expression->count; op++) {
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
    *result = as_word(unwinder, stack[top]);
    return top > 0;
}

static bool restore(const struct pc_unwinder *unwinder, const struct pc_dwarf_expression *saved,
                    uint64_t frame_address, uint64_t *value)
{
    unsigned last = saved->ops[saved->count - 1].atom;
    return evaluate(unwinder, saved, frame_address, value) &&
           (last == DW_OP_stack_value || last == DW_OP_regx || load(unwinder, *value, value));
}

/* Notes where a return address is that could not be loaded, if a larger copy might have had it. */
static void miss(struct pc_unwinder *unwinder, uint64_t slot)
{
    enum { LARGEST_STACK = 1 << 30 };
    if (slot - unwinder->stack_start < LARGEST_STACK)
        unwinder->missed_slot = slot;
}

static bool apply_rule(struct pc_unwinder *unwinder, const struct pc_unwind_rule *rule)
{
    uint64_t frame_address, values[PC_UNWIND_REGISTERS];
    unwinder->finished = rule->outermost;
    if (rule->outermost || !evaluate(unwinder, &rule->frame_address, 0, &frame_address))
        return false;
    for (unsigned i = 0; i < rule->count; i++) {
        if (restore(unwinder, &rule->saved[i], frame_address, &values[i]))
            continue;
        if (rule->saved[i].target == rule->return_register) {
            uint64_t slot = 0;
            evaluate(unwinder, &rule->saved[i], frame_address, &slot);
            miss(unwinder, slot);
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
    const struct pc_unwind_machine *machine = unwinder->machine;
    uint64_t *pointer = &unwinder->registers[machine->frame_pointer], frame = *pointer;
    unwinder->registers[machine->stack_pointer] = frame + UINT64_C(2) * machine->word;
    unwinder->exact = false;
    if (load(unwinder, frame + machine->word, &unwinder->pc) && load(unwinder, frame, pointer))
        return true;
    miss(unwinder, frame + machine->word);
    return false;
}

/* Takes this word from the top of the stack as the return address, if it points to code. */
static bool return_through(struct pc_unwinder *unwinder, unsigned index)
{
    uint64_t *top = &unwinder->registers[unwinder->machine->stack_pointer], address;
    uint64_t slot = *top + (uint64_t)index * unwinder->machine->word;
    if (!load(unwinder, slot, &address) || !pc_space_find(unwinder->code, address))
        return false;
    *top = slot + unwinder->machine->word;
    unwinder->pc = address;
    unwinder->exact = false;
    return true;
}

/* For lazy binding a stub pushes up to two words, neither of which points to code. */
static bool leave_stub(struct pc_unwinder *unwinder)
{
    if (!unwinder->machine->link_register)
        return return_through(unwinder, 0) || return_through(unwinder, 1) ||
               return_through(unwinder, 2);
    unwinder->pc = unwinder->registers[unwinder->machine->link_register];
    unwinder->exact = false;
    return true;
}

/* A 32-bit x86 program enters the kernel through its vDSO, whose rules a 64-bit program cannot get.
 * The frame pointer and two more registers have been pushed there. */
static bool leave_system_call(struct pc_unwinder *unwinder, const struct pc_frame *frame)
{
    const struct pc_unwind_machine *machine = unwinder->machine;
    uint64_t saved;
    if (machine->word != 4 || !unwinder->in_kernel || strcmp(frame->binary->path, "[vdso]") != 0 ||
        !load(unwinder, unwinder->registers[machine->stack_pointer], &saved) ||
        !return_through(unwinder, 3))
        return false;
    unwinder->registers[machine->frame_pointer] = saved;
    return true;
}

static bool step_without_rule(struct pc_unwinder *unwinder, const struct pc_frame *frame)
{
    if (frame && pc_is_thread_start(frame->name)) {
        unwinder->finished = true;
        return false;
    }
    if (frame && unwinder->exact && pc_is_stub(frame->name))
        return leave_stub(unwinder);
    return (frame && unwinder->exact && leave_system_call(unwinder, frame)) ||
           follow_frame_pointer(unwinder);
}

bool pc_unwind_step(struct pc_unwinder *unwinder, struct pc_binaries *binaries,
                    const struct pc_frame *frame, uint64_t address)
{
    const struct pc_unwind_machine *machine = unwinder->machine;
    const struct pc_unwind_rule *rule = NULL;
    if (frame && frame->binary->identity->kind <= PC_BINARY_VDSO)
        rule = pc_unwind_rule(binaries, frame->binary, address, machine->registers);
    uint64_t pc = unwinder->pc, before = unwinder->registers[machine->stack_pointer];
    if (!(rule && rule->found ? apply_rule(unwinder, rule) : step_without_rule(unwinder, frame)))
        return false;
    unwinder->pc &= machine->code_mask;
    unwinder->finished = !unwinder->pc && !unwinder->registers[machine->frame_pointer];
    uint64_t after = unwinder->registers[machine->stack_pointer];
    return unwinder->pc && (after > before || (after == before && unwinder->pc != pc));
}

size_t pc_unwind_rejoin(const struct pc_unwinder *unwinder, bool *seamless)
{
    uint64_t frame = unwinder->first_frame, word = unwinder->machine->word, next;
    size_t index = 1;
    for (; frame + word < unwinder->missed_slot; frame = next, index++)
        if (!load(unwinder, frame, &next) || next <= frame)
            return 0;
    *seamless = frame + word == unwinder->missed_slot;
    return unwinder->missed_slot ? index : 0;
}
