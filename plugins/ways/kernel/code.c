#include "plugins/ways/kernel/code.h"

#include <errno.h>
#include <stdlib.h>

static void emit(struct pc_code *code, int opcode, int target, int source, int offset,
                 int32_t number)
{
    struct bpf_insn instruction = {(uint8_t)opcode, target, source, (int16_t)offset, number};
    if (!code->unreachable && PC_PUSH(&code->instructions, instruction) < 0)
        code->out_of_memory = true;
}

static bool is_jump(const struct bpf_insn *instruction)
{
    return BPF_CLASS(instruction->code) == BPF_JMP && BPF_OP(instruction->code) != BPF_CALL &&
           BPF_OP(instruction->code) != BPF_EXIT;
}

/* Until now, the offset of a jump has held its label. */
int pc_code_finish(struct pc_code *code)
{
    if (code->out_of_memory)
        return -ENOMEM;
    if (code->instructions.count > INT16_MAX || code->labels.count > INT16_MAX)
        return -E2BIG;
    for (size_t i = 0; i < code->instructions.count; i++) {
        struct bpf_insn *instruction = &code->instructions.items[i];
        if (is_jump(instruction))
            instruction->off = (int16_t)(code->labels.items[instruction->off].position - i - 1);
    }
    return 0;
}

void pc_code_free(struct pc_code *code)
{
    free(code->instructions.items);
    free(code->labels.items);
}

pc_label pc_new_label(struct pc_code *code)
{
    code->out_of_memory |= PC_PUSH(&code->labels, (struct pc_place_in_code){0}) < 0;
    return (pc_label)code->labels.count - 1;
}

void pc_place(struct pc_code *code, pc_label label)
{
    if (code->out_of_memory)
        return;
    code->labels.items[label].position = code->instructions.count;
    code->unreachable &= !code->labels.items[label].jumped_to;
}

void pc_do(struct pc_code *code, int operation, enum pc_register target, int32_t number)
{
    emit(code, BPF_ALU64 | operation, target, 0, 0, number);
}

void pc_do_with(struct pc_code *code, int operation, enum pc_register target,
                enum pc_register source)
{
    emit(code, BPF_ALU64 | operation | BPF_X, target, source, 0, 0);
}

static void set_wide(struct pc_code *code, enum pc_register target, int meaning, uint64_t number)
{
    emit(code, BPF_LD | BPF_DW, target, meaning, 0, (int32_t)number);
    emit(code, 0, 0, 0, 0, (int32_t)(number >> 32));
}

static bool fits_instruction(uint64_t number)
{
    return (int64_t)number == (int32_t)number;
}

void pc_set(struct pc_code *code, enum pc_register target, uint64_t number)
{
    if (fits_instruction(number))
        pc_do(code, BPF_MOV, target, (int32_t)number);
    else
        set_wide(code, target, 0, number);
}

void pc_set_sum(struct pc_code *code, enum pc_register target, enum pc_register base, int offset)
{
    pc_do_with(code, BPF_MOV, target, base);
    if (offset)
        pc_do(code, BPF_ADD, target, offset);
}

void pc_set_map(struct pc_code *code, enum pc_register target, int map)
{
    set_wide(code, target, BPF_PSEUDO_MAP_FD, (uint32_t)map);
}

void pc_set_address(struct pc_code *code, enum pc_register target, int region)
{
    set_wide(code, target, BPF_PSEUDO_MAP_VALUE, (uint32_t)region);
}

void pc_narrow(struct pc_code *code, enum pc_register target, unsigned size, bool is_signed)
{
    int spare_bits = 8 * (PC_WORD - (int)size);
    if (size == sizeof(uint32_t) && !is_signed) {
        emit(code, BPF_ALU | BPF_MOV | BPF_X, target, target, 0, 0);
    } else if (spare_bits) {
        pc_do(code, BPF_LSH, target, spare_bits);
        pc_do(code, is_signed ? BPF_ARSH : BPF_RSH, target, spare_bits);
    }
}

static int size_bits(unsigned size)
{
    return size == 1 ? BPF_B : size == 2 ? BPF_H : size == 4 ? BPF_W : BPF_DW;
}

void pc_load_sized(struct pc_code *code, unsigned size, enum pc_register target,
                   enum pc_register base, int offset)
{
    emit(code, BPF_LDX | BPF_MEM | size_bits(size), target, base, offset, 0);
}

void pc_store_sized(struct pc_code *code, unsigned size, enum pc_register base, int offset,
                    enum pc_register source)
{
    emit(code, BPF_STX | BPF_MEM | size_bits(size), base, source, offset, 0);
}

void pc_load(struct pc_code *code, enum pc_register target, enum pc_register base, int offset)
{
    pc_load_sized(code, PC_WORD, target, base, offset);
}

void pc_store(struct pc_code *code, enum pc_register base, int offset, enum pc_register source)
{
    pc_store_sized(code, PC_WORD, base, offset, source);
}

void pc_store_number(struct pc_code *code, enum pc_register base, int offset, int32_t number)
{
    emit(code, BPF_ST | BPF_MEM | BPF_DW, base, 0, offset, number);
}

void pc_store_zeros(struct pc_code *code, enum pc_register base, int offset, int size)
{
    for (int done = 0; done < size; done += PC_WORD)
        pc_store_number(code, base, offset + done, 0);
}

void pc_copy(struct pc_code *code, enum pc_register to, int to_offset, enum pc_register from,
             int from_offset, int size)
{
    for (int done = 0; done < size; done += PC_WORD) {
        pc_load(code, R0, from, from_offset + done);
        pc_store(code, to, to_offset + done, R0);
    }
}

void pc_atomic(struct pc_code *code, int operation, enum pc_register base, int offset,
               enum pc_register source)
{
    emit(code, BPF_STX | BPF_ATOMIC | BPF_DW, base, source, offset, operation);
}

void pc_unlock(struct pc_code *code, enum pc_register base, int offset)
{
#ifdef __x86_64__ /* where no store overtakes what came before it */
    pc_store_number(code, base, offset, 0);
#else
    pc_set(code, R5, 0);
    pc_atomic(code, BPF_XCHG, base, offset, R5);
#endif
}

static void jump(struct pc_code *code, int test, int left, int right, int32_t number,
                 pc_label label)
{
    if (!code->unreachable && !code->out_of_memory)
        code->labels.items[label].jumped_to = true;
    emit(code, BPF_JMP | test, left, right, label, number);
}

void pc_jump_if(struct pc_code *code, enum pc_register left, int test, uint64_t number,
                pc_label label)
{
    if (fits_instruction(number)) {
        jump(code, test, left, 0, (int32_t)number, label);
    } else {
        pc_set(code, R5, number);
        pc_jump_if_with(code, left, test, R5, label);
    }
}

void pc_jump_if_with(struct pc_code *code, enum pc_register left, int test, enum pc_register right,
                     pc_label label)
{
    jump(code, test | BPF_X, left, right, 0, label);
}

void pc_jump(struct pc_code *code, pc_label label)
{
    jump(code, BPF_JA, 0, 0, 0, label);
    code->unreachable = true;
}

void pc_call(struct pc_code *code, enum bpf_func_id helper)
{
    emit(code, BPF_JMP | BPF_CALL, 0, 0, 0, helper);
}

void pc_return(struct pc_code *code)
{
    emit(code, BPF_JMP | BPF_EXIT, 0, 0, 0, 0);
    code->unreachable = true;
}
