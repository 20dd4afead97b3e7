/* The events that the kernel names the same way on every machine: hardware, cache and software. */
#ifndef PLUGINS_SHARED_GENERIC_H
#define PLUGINS_SHARED_GENERIC_H

#include "plugins/shared/pmu.h"

struct pc_generic {
    uint32_t type;
    uint64_t config;
};

/* 1 if the name is generic, 0 if not, or -EINVAL for an operation that its cache does not have. */
int pc_generic_find(const char *name, struct pc_generic *generic);

/* Visits every usual name, until a visit returns other than 0. */
int pc_generic_each(int (*visit)(void *context, const char *name, struct pc_generic generic,
                                 const char *description),
                    void *context);
void pc_generic_suggest(struct pc_suggestion *suggestion);

/* Sets the flags and unit of a software event. */
void pc_describe_software(uint64_t config, struct pcollect_event *event);

/* Emits a hardware, cache or raw event for one core PMU. */
int pc_claim_on_core(struct pc_pmus *pmus, const char *pmu, struct pc_generic generic,
                     struct pcollect_event_sink *sink);

/* An `explain` for any event of a PMU that sysfs describes, or would. */
int pc_explain_pmu_event(void *pmus, const struct pcollect_event *event, int code);

#endif
