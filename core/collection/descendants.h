/* The live threads that carry inherited copies of a subject's events. */
#ifndef CORE_COLLECTION_DESCENDANTS_H
#define CORE_COLLECTION_DESCENDANTS_H

#include "core/collection/collection.h"

struct pc_carrier {
    pid_t tid;
    struct pc_subject *subject; /* that its counts belong to */
};

/* A zeroed list is empty; free(list.threads.items) ends it. */
struct pc_carriers {
    PC_VECTOR(struct pc_carrier) threads;
    bool incomplete; /* a process whose parent has ended may be one of them too */
};

/* Lists the threads of the subjects' processes, and of the descendants that those have started
 * since `since_ns` on the boot clock. Returns 0 or a negative errno. */
int pc_find_carriers(const struct pc_collection *collection, uint64_t since_ns,
                     struct pc_carriers *carriers);

#endif
