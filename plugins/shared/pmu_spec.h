/* Specs that name a PMU: PMU/TERMS/, PMU:EVENT and PMU:rHEX. */
#ifndef PLUGINS_SHARED_PMU_SPEC_H
#define PLUGINS_SHARED_PMU_SPEC_H

#include "plugins/shared/encode.h"

struct pc_pmu_spec {
    const char *pattern; /* a PMU, a family of boxes or a glob */
    struct pc_terms terms;
};

/* False, with no I/O, if the spec has another shape. */
bool pc_pmu_spec_parse(struct pc_pmus *pmus, const struct pcollect_spec *spec,
                       struct pc_pmu_spec *parsed);

bool pc_pmus_are_shared(struct pc_pmus *pmus, struct pc_names chosen);

/* Emits an event for each chosen PMU that has the terms, and fails if none has. `names` is NULL,
 * or names the event of each PMU. */
int pc_claim_on_pmus(struct pc_pmus *pmus, struct pc_names chosen, struct pc_terms terms,
                     const char *const *names, struct pcollect_event_sink *sink);

/* Lists the named events of the PMUs that have a cpumask, by family, or of the others. */
int pc_list_pmu_events(struct pc_pmus *pmus, bool shared, struct pcollect_list_sink *sink);

#endif
