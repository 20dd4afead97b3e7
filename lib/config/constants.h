/* The names of the machine's constants, which an expression writes after a "#". */
#ifndef LIB_CONFIG_CONSTANTS_H
#define LIB_CONFIG_CONSTANTS_H

#include "lib/base/suggest.h"

enum pc_constant {
    PC_CONSTANT_CPUS_ONLINE,
    PC_CONSTANT_CORES,
    PC_CONSTANT_DIES,
    PC_CONSTANT_PACKAGES,
    PC_CONSTANT_CPUS_PRESENT,
    PC_CONSTANT_SMT_ON,
    PC_CONSTANT_CORE_WIDE,
    PC_CONSTANT_SLOTS,
    PC_CONSTANT_TSC_RATE,
    PC_CONSTANT_HAS_PMEM,
    PC_CONSTANTS
};

/* The one that suggestion->typed names, in any case. Or else PC_CONSTANTS, and a suggestion. */
enum pc_constant pc_find_constant(struct pc_suggestion *suggestion);

#endif
