/* How to get a caller's registers at one address of a binary. */
#ifndef LIB_ANALYSIS_SYMBOLS_RULES_H
#define LIB_ANALYSIS_SYMBOLS_RULES_H

#include "lib/analysis/symbols/unwind.h"

struct pc_dwarf_expression {
    const struct pc_dwarf_operation *ops;
    uint32_t count;
    uint32_t target; /* the register that it restores */
};

struct pc_unwind_rule {
    uint64_t address;
    bool found, outermost, signal;
    unsigned return_register, count;
    struct pc_dwarf_expression frame_address, saved[];
};

/* Covers the first `registers` DWARF numbers. The rule lasts until the next call.
 * NULL without memory. */
const struct pc_unwind_rule *pc_unwind_rule(struct pc_binaries *binaries, struct pc_binary *binary,
                                            uint64_t address, unsigned registers);

#endif
