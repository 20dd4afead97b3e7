/* What the files of this plugin share. Each looks at sysfs and offers only the formulas that suit
 * the machine, so that no spec is tried in vain. */
#ifndef PLUGINS_METRICS_OFFER_H
#define PLUGINS_METRICS_OFFER_H

#include "plugins/shared/cpu_model.h"

/* Once `result` is negative every step does nothing, so one check at the end is enough. */
struct pc_offering {
    struct pc_pmus *pmus;
    struct pcollect_metric_sink *sink;
    char cpu[PC_LONGEST_CPU_ID];
    int result;
};

/* A metric with an expression is offered without its reason. */
void pc_offer_metric(struct pc_offering *offering, struct pcollect_metric metric);

/* A text that lasts as long as the plugin. */
const char *pc_offering_text(struct pc_offering *offering, const char *format, ...)
    PCOLLECT_PRINTF(2, 3);

/* Whether sysfs names the event on any PMU of that family, or with NULL, on any core PMU. */
bool pc_offering_has(struct pc_offering *offering, const char *family, const char *event);

/* The model number if the CPU is of that vendor and family, such as "GenuineIntel-6-", or -1. */
int pc_offering_model(const struct pc_offering *offering, const char *family);

void pc_offer_topdown(struct pc_offering *offering);
void pc_offer_memory_bandwidth(struct pc_offering *offering);
void pc_offer_power(struct pc_offering *offering);

#endif
