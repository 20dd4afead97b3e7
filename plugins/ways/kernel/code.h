/*
 * An assembler for BPF. R0 takes results, a call takes its arguments in R1 to R5 and destroys them,
 * R6 to R9 outlast calls, and STACK points past the end of 512 bytes of the program's own.
 */
#ifndef PLUGINS_WAYS_KERNEL_CODE_H
#define PLUGINS_WAYS_KERNEL_CODE_H

#include "lib/base/vector.h"

#include <linux/bpf.h>
#include <stdbool.h>
#include <stdint.h>

enum pc_register { R0, R1, R2, R3, R4, R5, R6, R7, R8, R9, STACK };

enum { PC_WORD = 8 };

static inline int pc_whole_words(int size)
{
    return (size + PC_WORD - 1) / PC_WORD * PC_WORD;
}

typedef int pc_label;

struct pc_place_in_code {
    size_t position;
    bool jumped_to;
};

/* A zeroed one is empty. Code that nothing leads to is left out, because the kernel refuses it. */
struct pc_code {
    PC_VECTOR(struct bpf_insn) instructions;
    PC_VECTOR(struct pc_place_in_code) labels;
    bool unreachable, out_of_memory;
};

/* Resolves the labels. Returns 0, -ENOMEM, or -E2BIG if a jump cannot reach that far. */
int pc_code_finish(struct pc_code *code);
void pc_code_free(struct pc_code *code);

pc_label pc_new_label(struct pc_code *code);
void pc_place(struct pc_code *code, pc_label label);

/* `operation` is BPF_ADD, BPF_MOV or the like. All work on 64 bits. */
void pc_do(struct pc_code *code, int operation, enum pc_register target, int32_t number);
void pc_do_with(struct pc_code *code, int operation, enum pc_register target,
                enum pc_register source);
void pc_set(struct pc_code *code, enum pc_register target, uint64_t number);
void pc_set_sum(struct pc_code *code, enum pc_register target, enum pc_register base, int offset);
void pc_set_map(struct pc_code *code, enum pc_register target, int map);
void pc_set_address(struct pc_code *code, enum pc_register target, int region);
/* Keeps the low `size` bytes, and extends their sign or fills up with zeros. */
void pc_narrow(struct pc_code *code, enum pc_register target, unsigned size, bool is_signed);

void pc_load_sized(struct pc_code *code, unsigned size, enum pc_register target,
                   enum pc_register base, int offset);
void pc_store_sized(struct pc_code *code, unsigned size, enum pc_register base, int offset,
                    enum pc_register source);

/* These move whole words. The copy destroys R0. */
void pc_load(struct pc_code *code, enum pc_register target, enum pc_register base, int offset);
void pc_store(struct pc_code *code, enum pc_register base, int offset, enum pc_register source);
void pc_store_number(struct pc_code *code, enum pc_register base, int offset, int32_t number);
void pc_store_zeros(struct pc_code *code, enum pc_register base, int offset, int size);
void pc_copy(struct pc_code *code, enum pc_register to, int to_offset, enum pc_register from,
             int from_offset, int size);
/* BPF_ADD, BPF_OR or BPF_AND; BPF_XCHG, which gives the old word in `source`; or BPF_CMPXCHG, which
 * stores only if the word equals R0, and gives the old one in R0. */
void pc_atomic(struct pc_code *code, int operation, enum pc_register base, int offset,
               enum pc_register source);
/* Stores 0 in a lock's word, after all earlier loads and stores. It may destroy R5. */
void pc_unlock(struct pc_code *code, enum pc_register base, int offset);

/* `test` is BPF_JEQ or the like. A number that needs more than 32 bits goes through R5. */
void pc_jump_if(struct pc_code *code, enum pc_register left, int test, uint64_t number,
                pc_label label);
void pc_jump_if_with(struct pc_code *code, enum pc_register left, int test, enum pc_register right,
                     pc_label label);
void pc_jump(struct pc_code *code, pc_label label);
void pc_call(struct pc_code *code, enum bpf_func_id helper);
void pc_return(struct pc_code *code);

#endif
