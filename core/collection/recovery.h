/* Getting instances to count again after a CPU has left, or counters have been taken away. */
#ifndef CORE_COLLECTION_RECOVERY_H
#define CORE_COLLECTION_RECOVERY_H

#include "core/collection/collection.h"

/* CPUs have come or gone since `since_ns`. Those in `lost` were offline at some point, whatever
 * they are now. */
void pc_collection_follow_cpus(struct pc_collection *collection, const struct pc_cpuset *lost,
                               uint64_t since_ns);

/* Opens the events of a kernel group anew, one by one. It has had no counters since `since_ns`. */
void pc_collection_split(struct pc_collection *collection, const struct pc_placed_group *placed,
                         uint64_t since_ns);

#endif
