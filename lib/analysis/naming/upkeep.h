/* Keeps a resolver in step with a live run: gets hold of files before they go, and forgets tasks
 * and binaries some time after they have gone. */
#ifndef LIB_ANALYSIS_NAMING_UPKEEP_H
#define LIB_ANALYSIS_NAMING_UPKEEP_H

#include "lib/analysis/naming/reach.h"

struct pc_upkeep {
    struct pc_resolver *resolver;
    struct pc_reach reach;
    uint64_t swept_ns;
    uint64_t marked_ns, marks[2]; /* the epochs of two moments, by which binaries age */
};

/* `may_read` is as in a pc_reach. */
void pc_upkeep_init(struct pc_upkeep *upkeep, struct pc_resolver *resolver, bool may_read);
void pc_upkeep_free(struct pc_upkeep *upkeep);

/* Gets hold of the files that the records tell of. That cannot wait, so do it for all records at
 * hand before resolving any. */
void pc_upkeep_meet(struct pc_upkeep *upkeep, const struct pcollect_records *records);

/* A sweep asks the kernel which tasks are gone, so it must wait until their samples have been
 * resolved. `reached_ns` is how far the records at hand go. */
bool pc_upkeep_is_due(const struct pc_upkeep *upkeep, uint64_t interval_ns, uint64_t reached_ns);
/* The samples up to `resolved_ns` have been resolved. The ids of frames may change their meaning.
 */
void pc_upkeep_sweep(struct pc_upkeep *upkeep, uint64_t resolved_ns);

#endif
