/* The kernel's symbol list. The kernel takes longer to print it than most reports take in all, so
 * a thread can read it meanwhile. A zeroed struct has not been started. */
#ifndef LIB_ANALYSIS_SYMBOLS_KALLSYMS_H
#define LIB_ANALYSIS_SYMBOLS_KALLSYMS_H

#include "lib/analysis/symbols/table.h"

#include <pthread.h>
#include <stdatomic.h>

enum { PC_MODULE_NAME_SIZE = 64 };

struct pc_module_symbols {
    char name[PC_MODULE_NAME_SIZE]; /* in brackets */
    struct pc_symbols symbols;
};

struct pc_kallsyms {
    const char *path;
    int error;            /* a negative errno, which may be -ENOMEM */
    uint64_t text, stext; /* 0 if addresses are hidden */
    struct pc_symbols core;
    PC_VECTOR(struct pc_module_symbols) modules;
    pthread_t thread;
    bool reading;
    atomic_bool finished, abandoned;
};

void pc_kallsyms_start(struct pc_kallsyms *list, const char *path, bool in_thread);
void pc_kallsyms_wait(struct pc_kallsyms *list);
void pc_kallsyms_free(struct pc_kallsyms *list);

#endif
