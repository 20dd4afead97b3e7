/* The kernel accepts most modifiers on any event, and then applies only some of them. */
#ifndef CORE_PLAN_MODIFIERS_H
#define CORE_PLAN_MODIFIERS_H

#include "core/plan/findings.h"

/* Refuses each event that would not count what its modifiers say. Warns of those that change no
 * number, because they are about samples and the group takes none. */
int pc_plan_check_modifiers(struct pc_findings *findings, struct pcollect_error *error);

/* A clock that is read counts all time, whichever of user space and the kernel it excludes. */
bool pc_event_is_read_clock(const struct pc_plan *plan, const struct pc_event *event);

/* It takes samples of its own. */
bool pc_event_is_sampled(const struct pc_plan *plan, const struct pc_event *event);

/* In a group that counts per CPU, gives the events with the term percore a scope for each core. */
void pc_plan_apply_per_core(struct pc_plan *plan);

#endif
