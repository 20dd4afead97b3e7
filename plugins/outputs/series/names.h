/* What events and metrics are called in Prometheus, and the units that they get there. */
#ifndef PLUGINS_OUTPUTS_SERIES_NAMES_H
#define PLUGINS_OUTPUTS_SERIES_NAMES_H

#include "lib/base/arena.h"

#include <pcollect/plugin.h>

#define PC_SERIES_AGENT "pcollect_agent_"
#define PC_SERIES_STATUS "pcollect_status"
#define PC_SERIES_COVERAGE "pcollect_coverage_ratio"
#define PC_SERIES_INCOMPLETE "pcollect_incomplete_coverage_ratio"
#define PC_SERIES_GAPS "pcollect_gaps_total"
#define PC_SERIES_TOTAL_PARTIAL "pcollect_total_partial"
#define PC_SERIES_READ_TIME "pcollect_last_read_timestamp_seconds"

/* A value in the base unit is value * multiplier / divisor. */
struct pc_base_unit {
    double multiplier, divisor;
    const char *name;
};

/* Each gives NULL, or a NULL name, if memory ran out. */
const char *pc_timeseries_name(struct pc_arena *arena, const struct pcollect_quantity *quantity);
struct pc_base_unit pc_timeseries_base_unit(struct pc_arena *arena, const char *unit);

enum pc_naming_rule { PC_NAMES_AS_THEY_ARE, PC_NAMES_WITHOUT_TOTAL };

/* Fails with -EINVAL if two different things would get one name, or one label. */
int pc_timeseries_check(const struct pcollect_host *host, const struct pcollect_run *run,
                        enum pc_naming_rule rule);

#endif
