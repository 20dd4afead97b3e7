/* For an output without PCOLLECT_OUTPUT_BREAKDOWNS: readings that it could not tell apart are added
 * up, and quantities that it would misread are described in terms that it knows. */
#ifndef LIB_STATISTICS_SUMS_H
#define LIB_STATISTICS_SUMS_H

#include "lib/base/map.h"
#include "lib/base/vector.h"

#include <pcollect/readings.h>

/* Zeroed, it is empty. */
struct pc_sums {
    PC_VECTOR(struct pc_group_sums *) groups;
};

/* Does the group have keys that such an output does not know? */
bool pc_sums_merge(const struct pcollect_group *group);

/* Gives `counts` itself if they need no change, and NULL if memory ran out. The result lasts until
 * the next call. */
const struct pcollect_counts *pc_sums_of(struct pc_sums *sums,
                                         const struct pcollect_counts *counts);
void pc_sums_free(struct pc_sums *sums);

#endif
