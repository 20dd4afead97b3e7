/* What a container hides from a group that watches the system or cgroups, and how to show it. */
#ifndef CORE_TARGET_SURROUNDINGS_H
#define CORE_TARGET_SURROUNDINGS_H

#include "core/plan/plan.h"

/* Warns of each namespace, mount and capability for want of which names will be missing. */
void pc_check_surroundings(const struct pc_plan *plan);

#endif
