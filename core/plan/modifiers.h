/* The kernel accepts most modifiers on any event, and then applies only some of them. */
#ifndef CORE_PLAN_MODIFIERS_H
#define CORE_PLAN_MODIFIERS_H

#include "core/plan/findings.h"

/* Refuses each event that would not count what its modifiers say. Warns of those that change no
 * number, because they are about samples and the group takes none. */
int pc_plan_check_modifiers(struct pc_findings *findings, struct pcollect_error *error);

/* A clock that is read counts all time, whichever of user space and the kernel it excludes. */
bool pc_event_is_read_clock(const struct pc_plan *plan, const struct pc_event *event);

#endif
