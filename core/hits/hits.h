/* The method for breakdowns and spans: it has a way add up their hits, one by one. */
#ifndef CORE_HITS_HITS_H
#define CORE_HITS_HITS_H

#include "core/series/method.h"

extern const struct pc_method_kind pc_hits_method;

/* For the planner: loads the programs that the kernel's way would run, and attaches none. */
bool pc_hits_suit_kernel(const struct pc_plan *plan, const struct pc_breakdown *breakdown,
                         size_t count);

#endif
