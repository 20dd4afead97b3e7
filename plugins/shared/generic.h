/* Claiming and explaining the generic events: hardware, cache and software. */
#ifndef PLUGINS_SHARED_GENERIC_H
#define PLUGINS_SHARED_GENERIC_H

#include "lib/recording/generic_names.h"
#include "plugins/shared/pmu.h"

/* Sets the flags and unit of a software event. */
void pc_describe_software(uint64_t config, struct pcollect_event *event);

/* Marks the events that Intel's cores count only as one kernel group. */
void pc_describe_topdown(struct pc_pmus *pmus, struct pcollect_event *event);

/* Emits a hardware, cache or raw event for one core PMU. */
int pc_claim_on_core(struct pc_pmus *pmus, const char *pmu, struct pc_generic generic,
                     struct pcollect_event_sink *sink);

/* An `explain` for any event of a PMU that sysfs describes, or would. The state starts with
 * a pc_pmus. */
int pc_explain_pmu_event(void *state, const struct pcollect_event *event, int code);

#endif
