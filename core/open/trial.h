/* Answers the planner's questions by opening events for a moment. */
#ifndef CORE_OPEN_TRIAL_H
#define CORE_OPEN_TRIAL_H

#include "core/plan/plan.h"

extern const struct pc_prober pc_kernel_prober;

/* Who else may hold a PMU's counters, for a message. */
const char *pc_counter_holders(void);

#endif
