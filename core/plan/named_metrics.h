/* The metrics that plugins define: those that a group names, and the list of all. */
#ifndef CORE_PLAN_NAMED_METRICS_H
#define CORE_PLAN_NAMED_METRICS_H

#include "core/plan/plan.h"

/* Adds them to the plan, with the events that they need. */
int pc_plan_named_metrics(struct pc_plan *plan, const struct pc_prober *prober,
                          struct pcollect_error *error);

/* As pcollect_engine_list_metrics. */
int pc_list_metrics(struct pc_registry *registry, const struct pc_prober *prober,
                    const char *pattern,
                    int (*visit)(void *context, const char *plugin,
                                 const struct pcollect_metric *metric),
                    void *context, struct pcollect_error *error);

#endif
