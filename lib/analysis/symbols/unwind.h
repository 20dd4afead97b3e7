/* Walking a copy of a user stack with DWARF call frame information. libdw finds the rule for an
 * address; it is kept with the binary, so every process and later sample reuses it. */
#ifndef LIB_ANALYSIS_SYMBOLS_UNWIND_H
#define LIB_ANALYSIS_SYMBOLS_UNWIND_H

#include "lib/analysis/symbols/binary.h"

enum { PC_UNWIND_REGISTERS = 33 };

struct pc_unwind_machine;

/* By uname's name for it, or NULL if its stacks cannot be unwound. */
const struct pc_unwind_machine *pc_unwind_machine(const char *architecture);

struct pc_unwinder {
    const struct pc_unwind_machine *machine;
    uint64_t pc;
    bool exact; /* `pc` is where execution stopped, not where a call returns to */
    uint64_t registers[PC_UNWIND_REGISTERS]; /* by DWARF number */
    const unsigned char *stack;
    uint64_t stack_start, stack_size;
    bool ran_out; /* the walk ended because the caller's frame lies beyond the copy */
};

/* `registers` has a value for each bit of the attr's `mask`. False without the needed ones. */
bool pc_unwind_start(struct pc_unwinder *unwinder, const struct pc_unwind_machine *machine,
                     uint64_t mask, const void *registers, const void *stack, uint64_t size);

/* Moves to the caller, or returns false at the end. `address` is the frame's place in `binary`.
 * Where that is NULL or has no rule, as in generated code, the frame pointer is followed. */
bool pc_unwind_step(struct pc_unwinder *unwinder, struct pc_binaries *binaries,
                    struct pc_binary *binary, uint64_t address);

/* Reads the binary's rules now, while its file is in reach. False without memory. */
bool pc_unwind_prepare(struct pc_binaries *binaries, struct pc_binary *binary);
void pc_unwind_tables_free(struct pc_unwind_tables *tables);

#endif
