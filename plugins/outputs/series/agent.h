/* What the agent reports about itself. */
#ifndef PLUGINS_OUTPUTS_SERIES_AGENT_H
#define PLUGINS_OUTPUTS_SERIES_AGENT_H

#include "plugins/outputs/series/table.h"

#include <pcollect/plugin.h>

struct pc_agent_series {
    struct pc_timeseries_table *table; /* NULL until labels are set */
    int memory_fd;
    uint64_t start_ns, descriptors, descriptor_limit, recount_ns;
};

void pc_agent_series_init(struct pc_agent_series *agent);
void pc_agent_series_free(struct pc_agent_series *agent);

/* Puts a new, empty table in place; the caller frees the one that was there. 0 or -ENOMEM. */
int pc_agent_series_set_labels(struct pc_agent_series *agent,
                               const struct pc_timeseries_encoding *encoding,
                               const struct pcollect_run *run);

/* Starts a round of the table and fills it. */
void pc_agent_series_update(struct pc_agent_series *agent, const struct pcollect_health *health);

#endif
