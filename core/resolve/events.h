/* From a group's items to its events and counters. */
#ifndef CORE_RESOLVE_EVENTS_H
#define CORE_RESOLVE_EVENTS_H

#include "core/plan/plan.h"

int pc_resolve_events(struct pc_plan *plan, const struct pc_prober *prober,
                      struct pcollect_error *error);

#endif
