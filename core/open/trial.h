/* Answers the planner's questions by opening events for a moment. */
#ifndef CORE_OPEN_TRIAL_H
#define CORE_OPEN_TRIAL_H

#include "core/plan/findings.h"

extern const struct pc_prober pc_kernel_prober;

/* The first event at this home that has been neither opened nor refused, or NULL. */
const struct pc_event *pc_first_unopened_event(const struct pc_findings *findings,
                                               enum pc_home home);
/* Finds out which of those the kernel refuses, when there is no subject to open them on yet. */
int pc_try_unopened_events(struct pc_findings *findings, enum pc_home home,
                           struct pcollect_error *error);

/* Who else may hold a PMU's counters, for a message. */
const char *pc_counter_holders(void);

#endif
