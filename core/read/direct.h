/* Reading the calling thread's hardware counters from their registers, with no system call. */
#ifndef CORE_READ_DIRECT_H
#define CORE_READ_DIRECT_H

#include "core/open/event.h"

struct pc_direct;

/* For one kernel group of the calling thread, still disabled; a descriptor of -1 is skipped. NULL
 * if its registers cannot be read. */
struct pc_direct *pc_direct_open(const int *fds, size_t count);
void pc_direct_close(struct pc_direct *direct); /* accepts NULL */

/* Fills `read` as read(2) would. If it cannot this time, call read(2) and then pc_direct_anchor. */
bool pc_direct_read(struct pc_direct *direct, struct pc_group_read *read);
void pc_direct_anchor(struct pc_direct *direct, const struct pc_group_read *read);

#endif
