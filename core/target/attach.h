/* Opening a group on every thread of a process exactly once, while it may be starting more. */
#ifndef CORE_TARGET_ATTACH_H
#define CORE_TARGET_ATTACH_H

#include "core/collection/collection.h"

/* Both give -ESRCH if the task has gone. */
int pc_attach_process(struct pc_collection *collection, pid_t pid, struct pcollect_error *error);
int pc_attach_thread(struct pc_collection *collection, pid_t tid, struct pcollect_error *error);

#endif
