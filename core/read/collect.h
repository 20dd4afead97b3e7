/* Reading instances into their series, scaled for the time that each went without a counter. */
#ifndef CORE_READ_COLLECT_H
#define CORE_READ_COLLECT_H

#include "core/read/state.h"

/* Reads through its leader, and tries again while a task that forks or exits makes that fail. */
ssize_t pc_read_kernel_group(int leader, struct pc_group_read *read, size_t members);

/* Adds what has been counted since the last call. Allocates nothing. */
void pc_collect_instance(struct pc_reads *reads, const struct pc_subject *subject,
                         struct pc_instance *instance);
void pc_collect_subject(struct pc_reads *reads, const struct pc_subject *subject);

/* Marks each series of the instance for this interval. `seen` is enum pc_seen. */
void pc_mark_instance(const struct pc_instance *instance, unsigned seen, const char *reason);

#endif
