/* The modules and BPF programs of the running kernel, and when each was there. Their addresses are
 * used again, so the symbol list alone cannot say what ran. A zeroed struct has not looked yet. */
#ifndef LIB_ANALYSIS_SYMBOLS_KERNEL_CODE_H
#define LIB_ANALYSIS_SYMBOLS_KERNEL_CODE_H

#include "lib/analysis/symbols/kallsyms.h"

struct pc_code_region {
    uint64_t start, size;
    uint32_t program; /* a BPF program's id, or 0 for a module */
    /* It was there for certain between these. The second is UINT64_MAX while it still is. */
    uint64_t since_ns, until_ns;
    char name[PC_MODULE_NAME_SIZE];
    bool listed, seen; /* it has been looked for in a list; and found by the look under way */
    struct pc_symbols symbols;
};

struct pc_kernel_code {
    PC_VECTOR(struct pc_code_region) regions;
    uint64_t looked_ns, changes;
    bool out_of_memory;
};

/* Notes what has come and gone. BPF programs show only to those with CAP_SYS_ADMIN. */
void pc_kernel_code_look(struct pc_kernel_code *code);
/* Whether naming the address takes a newer list than the last. */
bool pc_kernel_code_needs_list(const struct pc_kernel_code *code, uint64_t address);
/* For a list that was read after the last look. The modules' symbols are moved out of it. */
void pc_kernel_code_take_list(struct pc_kernel_code *code, struct pc_kallsyms *list);

/* The BPF program that was at the address at that time, or NULL if that is not certain. */
const struct pc_code_region *pc_kernel_code_program(const struct pc_kernel_code *code,
                                                    uint64_t address, uint64_t time_ns);
/* False if nothing was there at that time, or it could have been either of two. */
bool pc_kernel_code_find(const struct pc_kernel_code *code, uint64_t address, uint64_t time_ns,
                         struct pc_placed_code *found);
void pc_kernel_code_free(struct pc_kernel_code *code);

#define PC_BPF_OWNER "[bpf]"
#define PC_BPF_PREFIX "bpf_prog_"

#endif
