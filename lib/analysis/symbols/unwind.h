/* Walking a copy of a user stack with DWARF call frame information. The rule for an
 * address is kept with the binary, so every process and later sample reuses it. */
#ifndef LIB_ANALYSIS_SYMBOLS_UNWIND_H
#define LIB_ANALYSIS_SYMBOLS_UNWIND_H

#include "lib/analysis/dwarf/frames.h"
#include "lib/analysis/symbols/binary.h"
#include "lib/analysis/symbols/space.h"

struct pc_unwind_machine;

/* By uname's name for it, or NULL if its stacks cannot be unwound. */
const struct pc_unwind_machine *pc_unwind_machine(const char *architecture);

/* That of a sample with this PERF_SAMPLE_REGS_ABI_ on `machine`. Either may be NULL. */
const struct pc_unwind_machine *pc_unwind_machine_for(const struct pc_unwind_machine *machine,
                                                      uint64_t abi);

struct pc_unwinder {
    /* Set these after pc_unwind_start. */
    const struct pc_space *code; /* the process's */
    bool in_kernel;              /* the sample was taken there */

    const struct pc_unwind_machine *machine;
    uint64_t pc;
    bool exact; /* `pc` is where execution stopped, not where a call returns to */
    uint64_t registers[PC_UNWIND_REGISTERS]; /* by DWARF number */
    const unsigned char *stack;
    uint64_t stack_start, stack_size;
    uint64_t first_frame; /* where the frame pointer led at the start */
    /* Why the walk has ended, if for one of these reasons. */
    bool finished;        /* there is no caller */
    uint64_t missed_slot; /* the next return address is here, beyond the copy */
};

/* `registers` has a value for each bit of the attr's `mask`. False without the needed ones. */
bool pc_unwind_start(struct pc_unwinder *unwinder, const struct pc_unwind_machine *machine,
                     uint64_t mask, const void *registers, const void *stack, uint64_t size);

/* Moves to the caller, or returns false at the end. `address` is the frame's place in its binary.
 * Where the frame is NULL or has no rule, as in generated code, the frame pointer is followed. */
bool pc_unwind_step(struct pc_unwinder *unwinder, struct pc_binaries *binaries,
                    const struct pc_frame *frame, uint64_t address);

/* For a walk that has run out of its copy: where it goes on among the user's addresses that the
 * kernel found by frame pointers, or 0. Unless it is `seamless`, frames are missing in between. */
size_t pc_unwind_rejoin(const struct pc_unwinder *unwinder, bool *seamless);

/* Reads the binary's rules now, while its file is in reach. False without memory. */
bool pc_unwind_prepare(struct pc_binaries *binaries, struct pc_binary *binary);
size_t pc_unwind_tables_size(const struct pc_unwind_tables *tables); /* in bytes; takes NULL */
void pc_unwind_tables_free(struct pc_unwind_tables *tables);

#endif
