/* Kernel groups that are open but get no hardware counters. */
#ifndef CORE_READ_STARVATION_H
#define CORE_READ_STARVATION_H

#include "core/read/state.h"

/* Warns, once, of each kernel group that has waited this long, and splits those that it may. */
void pc_handle_starved_groups(struct pc_reads *reads, uint64_t starved_ns, bool may_split);

#endif
