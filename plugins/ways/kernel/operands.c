#include "plugins/ways/kernel/operands.h"

#include "plugins/ways/kernel/tasks.h"

#include <string.h>
#include <sys/syscall.h>

/* The argument of its raw tracepoint that a field is a copy of, or -1. */
static int argument_of(const struct pc_tap *tap, const struct pc_trace_field *field)
{
    static const struct {
        char tracepoint[24], field[4];
        int argument;
    } copies[] = {{"raw_syscalls:sys_enter", "id", 1}, {"raw_syscalls:sys_exit", "ret", 1}};
    for (size_t i = 0; i < PC_COUNT(copies); i++)
        if (strcmp(tap->event->tracepoint, copies[i].tracepoint) == 0 &&
            strcmp(field->name, copies[i].field) == 0)
            return copies[i].argument;
    return -1;
}

/* The word of the kernel's struct pt_regs that a probe's field is a copy of, or -1. */
static int register_of(const struct pc_trace_field *field)
{
    static const char names[][7] = {"arg0", "arg1", "arg2", "arg3", "arg4", "arg5", "retval"};
#if defined(__x86_64__)
    static const int words[] = {14, 13, 12, 11, 9, 8, 10};
#elif defined(__aarch64__)
    static const int words[] = {0, 1, 2, 3, 4, 5, 0};
#else
    static const int words[] = {-1, -1, -1, -1, -1, -1, -1};
#endif
    for (size_t i = 0; field->kind == PC_FIELD_NUMBER && i < PC_COUNT(names); i++)
        if (strcmp(field->name, names[i]) == 0)
            return words[i];
    return -1;
}

bool pc_can_read(struct pc_program *program, const struct pc_trace_field *field)
{
    if (program->form == PC_REGISTERS) {
        if (register_of(field) < 0)
            PC_REFUSE_PROGRAM(
                program,
                "'%s' is no number in a register, and a BPF program gets nothing else of a probe",
                field->name);
        return register_of(field) >= 0;
    }
    if (field->place != PC_FIELD_FIXED || !field->size)
        PC_REFUSE_PROGRAM(program,
                          "'%s' has no fixed length, and only a GPL-licensed program can read such "
                          "a field",
                          field->name);
    else if (field->offset < PC_WORD)
        PC_REFUSE_PROGRAM(program, "the kernel hides '%s' from BPF programs", field->name);
    else if (field->kind == PC_FIELD_NUMBER && field->offset % field->size)
        PC_REFUSE_PROGRAM(program, "'%s' is not aligned, so a BPF program cannot read it",
                          field->name);
    else if (program->form == PC_RAW && argument_of(program->tap, field) < 0)
        program->needs_record = true;
    else
        return true;
    return false;
}

void pc_emit_field(struct pc_program *program, const struct pc_trace_field *field)
{
    struct pc_code *code = &program->code;
    if (!pc_can_read(program, field))
        return;
    if (program->form == PC_RAW)
        pc_load(code, R0, HIT, argument_of(program->tap, field) * PC_WORD);
    else if (program->form == PC_REGISTERS)
        pc_load(code, R0, HIT, register_of(field) * PC_WORD);
    else
        pc_load_sized(code, field->size, R0, HIT, (int)field->offset);
    if (program->form != PC_RECORD || field->is_signed)
        pc_narrow(code, R0, field->size, field->is_signed);
}

/* When an exec returns, the program that finds out that the task is 64-bit may not have run yet.
 * On x86 the number tells: in a 32-bit program it is that of a call that no C library makes. */
static void emit_unless_wide_exec(struct pc_program *program, pc_label wide)
{
    if (strcmp(program->tap->format->name, "sys_exit") != 0)
        return;
#ifdef __x86_64__
    pc_jump_if(&program->code, R0, BPF_JEQ, SYS_execve, wide);
#else
    (void)wide;
    PC_REFUSE_PROGRAM(program, "it cannot tell whether an exec returns to a 32-bit program");
#endif
}

static void emit_syscall(struct pc_program *program, const struct pc_trace_field *field)
{
    struct pc_code *code = &program->code;
    bool may_be_narrow = pc_hears_32_bit_calls(program->tap);
    pc_label named = pc_new_label(code);
    if (may_be_narrow) {
        pc_emit_ids(program);
        pc_emit_test_task(program, &program->state->tasks.narrow);
        pc_do_with(code, BPF_MOV, R1, R0);
        pc_do(code, BPF_LSH, R1, __builtin_ctzll(PC_SYSCALL_32_BIT));
    }
    pc_emit_field(program, field);
    pc_narrow(code, R0, sizeof(uint32_t), false);
    if (may_be_narrow) {
        emit_unless_wide_exec(program, named);
        pc_do_with(code, BPF_OR, R0, R1);
    }
    pc_place(code, named);
}

void pc_emit_number(struct pc_program *program, const struct pc_operand *operand, pc_label on_loss)
{
    struct pc_code *code = &program->code;
    switch (operand->source) {
    case PC_OPERAND_FIELD:
        pc_emit_field(program, &operand->field);
        break;
    case PC_OPERAND_SYSCALL:
        emit_syscall(program, &operand->field);
        break;
    case PC_OPERAND_THREAD:
        pc_emit_local_ids(program, on_loss);
        pc_narrow(code, R0, sizeof(uint32_t), false);
        break;
    case PC_OPERAND_PROCESS:
        pc_emit_local_ids(program, on_loss);
        pc_do(code, BPF_RSH, R0, 32);
        break;
    case PC_OPERAND_CPU:
        pc_call(code, BPF_FUNC_get_smp_processor_id);
        break;
    case PC_OPERAND_CONSTANT:
    case PC_OPERAND_COMM:
    case PC_OPERAND_NONE:
        pc_set(code, R0, operand->number);
        break;
    }
}

void pc_emit_comm(struct pc_program *program, enum pc_register base, int offset)
{
    pc_set_sum(&program->code, R1, base, offset);
    pc_set(&program->code, R2, PC_TASK_NAME_SIZE);
    pc_call(&program->code, BPF_FUNC_get_current_comm);
}

int pc_operand_size(const struct pc_operand *operand)
{
    if (operand->source == PC_OPERAND_NONE)
        return 0;
    if (operand->field.kind == PC_FIELD_NUMBER)
        return PC_WORD;
    if (operand->source == PC_OPERAND_COMM)
        return PC_TASK_NAME_SIZE;
    return (int)(operand->source == PC_OPERAND_CONSTANT ? strlen(operand->text)
                                                        : operand->field.size);
}

/* The verifier wants each load and store aligned to its size. */
static void emit_bytes(struct pc_program *program, const struct pc_trace_field *field,
                       struct pc_room room, bool stop_at_nul)
{
    struct pc_code *code = &program->code;
    pc_label copied = pc_new_label(code);
    for (unsigned done = 0, step; done < field->size; done += step) {
        step = stop_at_nul ? 1 : PC_WORD;
        while ((field->offset | done) % step || done + step > field->size)
            step /= 2;
        pc_load_sized(code, step, R0, HIT, (int)(field->offset + done));
        if (stop_at_nul)
            pc_jump_if(code, R0, BPF_JEQ, 0, copied);
        pc_store_sized(code, step, room.base, room.offset + (int)done, R0);
    }
    pc_place(code, copied);
}

static void emit_text(struct pc_program *program, const char *text, struct pc_room room)
{
    for (size_t done = 0, length = strlen(text); done < length; done += PC_WORD) {
        uint64_t word = 0;
        memcpy(&word, text + done, length - done < PC_WORD ? length - done : PC_WORD);
        pc_set(&program->code, R0, word);
        pc_store(&program->code, room.base, room.offset + (int)done, R0);
    }
}

void pc_emit_task_name(struct pc_program *program, enum pc_register base, int offset)
{
    pc_label idle = pc_new_label(&program->code), named = pc_new_label(&program->code);
    pc_emit_ids(program);
    pc_jump_if(&program->code, R0, BPF_JEQ, 0, idle);
    pc_emit_comm(program, base, offset);
    pc_jump(&program->code, named);
    pc_place(&program->code, idle);
    pc_store_zeros(&program->code, base, offset, PC_TASK_NAME_SIZE);
    emit_text(program, "swapper", (struct pc_room){base, offset, PC_TASK_NAME_SIZE});
    pc_place(&program->code, named);
}

void pc_emit_operand(struct pc_program *program, const struct pc_operand *operand,
                     struct pc_room room, bool canonical, pc_label on_loss)
{
    if (operand->field.kind == PC_FIELD_NUMBER) {
        pc_emit_number(program, operand, on_loss);
        pc_store(&program->code, room.base, room.offset, R0);
        return;
    }
    pc_store_zeros(&program->code, room.base, room.offset, room.size);
    if (operand->source == PC_OPERAND_COMM)
        pc_emit_task_name(program, room.base, room.offset);
    else if (operand->source == PC_OPERAND_CONSTANT)
        emit_text(program, operand->text, room);
    else if (pc_can_read(program, &operand->field))
        emit_bytes(program, &operand->field, room,
                   canonical && operand->field.kind == PC_FIELD_TEXT);
}

void pc_emit_conditions(struct pc_program *program, const struct pc_rule *rule, pc_label otherwise)
{
    struct pc_code *code = &program->code;
    for (size_t i = 0; i < rule->condition_count; i++) {
        const struct pc_condition *condition = &rule->conditions[i];
        pc_emit_number(program, &condition->number, otherwise);
        pc_set(code, R1, condition->mask);
        pc_do_with(code, BPF_AND, R0, R1);
        pc_jump_if(code, R0, condition->unequal ? BPF_JEQ : BPF_JNE, condition->value, otherwise);
    }
}
