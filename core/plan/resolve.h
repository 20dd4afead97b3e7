/* From a group's items to its quantities and their events. */
#ifndef CORE_PLAN_RESOLVE_H
#define CORE_PLAN_RESOLVE_H

#include "core/plan/plan.h"

int pc_plan_resolve(struct pc_plan *plan, const struct pc_prober *prober,
                    struct pcollect_error *error);

/* The events of a spec that a metric needs, which are not in the plan yet. It must not move. */
struct pc_draft {
    struct pc_alternative spec;
    struct pc_item item;
    struct pc_quantity quantity;
    struct pc_event *events; /* at least one */
    size_t count;
    bool narrowed; /* to one kind of core */
};

/* Fills in a draft that has its spec. The message names only the cause. */
int pc_plan_draft(struct pc_plan *plan, struct pc_draft *draft, const struct pc_prober *prober,
                  struct pcollect_error *error);

/* Whether the two are known to count the same. */
bool pc_events_are_alike(const struct pc_event *a, const struct pc_event *b);

/* Adds copies of a quantity and of its events, once the group's own are resolved. The name gets a
 * number if it is taken. NULL if memory ran out. */
struct pc_quantity *pc_plan_add_quantity(struct pc_plan *plan, const struct pc_quantity *model,
                                         const struct pc_event *events, size_t count);

#endif
