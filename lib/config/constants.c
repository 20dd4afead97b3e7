#include "lib/config/constants.h"

#include "lib/base/ascii.h"

enum pc_constant pc_find_constant(struct pc_suggestion *suggestion)
{
    static const char names[PC_CONSTANTS][16] = {
        "num_cpus_online", "num_cores", "num_dies", "num_packages",    "num_cpus",
        "smt_on",          "core_wide", "slots",    "system_tsc_freq", "has_pmem"};
    for (enum pc_constant constant = 0; constant < PC_CONSTANTS; constant++)
        if (pc_same_word(suggestion->typed, names[constant]))
            return constant;
    for (size_t i = 0; i < PC_CONSTANTS; i++)
        pc_suggest(suggestion, names[i]);
    return PC_CONSTANTS;
}
