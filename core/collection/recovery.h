/* Getting instances to count again after a CPU has left, or counters have been taken away. */
#ifndef CORE_COLLECTION_RECOVERY_H
#define CORE_COLLECTION_RECOVERY_H

#include "core/collection/collection.h"

/* CPUs have come or gone. Those in `lost` were offline at some point, whatever they are now. */
void pc_collection_follow_cpus(struct pc_collection *collection, const struct pc_cpuset *lost);

/* Names the batches that have waited this long for counters, and splits those that it may. */
void pc_collection_relieve(struct pc_collection *collection, uint64_t starved_ns, bool may_split);

#endif
