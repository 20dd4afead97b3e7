/* What a cgroup's path says about its owner. */
#ifndef CORE_SERIES_CGROUP_LABELS_H
#define CORE_SERIES_CGROUP_LABELS_H

#include "lib/base/arena.h"

#include <pcollect/readings.h>

/* Gives "unit", "container_id" and "pod_uid", in that order, each where `path` has one; of nested
 * ones, the innermost. `path` starts with "/". Returns 0 or -ENOMEM. */
int pc_cgroup_labels(struct pc_arena *arena, const char *path, const struct pcollect_label **labels,
                     size_t *count);

#endif
