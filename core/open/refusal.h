/* From the errno of perf_event_open to a cause and a fix. */
#ifndef CORE_OPEN_REFUSAL_H
#define CORE_OPEN_REFUSAL_H

#include "core/open/event.h"

#define PC_NO_CGROUP_STATE                                                                         \
    "the kernel has no perf_event state for the cgroup. On a fresh boot of cgroup "                \
    "v2, enabling any controller gives it that: write +pids to the root's "                        \
    "cgroup.subtree_control"

/* Returns one of pc_open_event's codes, or another if a resource ran out. */
int pc_explain_refusal(const struct pc_opening *opening, const union pc_attr *tried, int code,
                       struct pcollect_error *error);

/* Fails if this process cannot have `events` more descriptors, and a few for its own needs. */
int pc_check_descriptors(size_t events, size_t others, struct pcollect_error *error);

#endif
