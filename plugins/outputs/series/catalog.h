/* Every series of one output: a table for each group, and one for the agent. */
#ifndef PLUGINS_OUTPUTS_SERIES_CATALOG_H
#define PLUGINS_OUTPUTS_SERIES_CATALOG_H

#include "lib/base/map.h"
#include "plugins/outputs/series/agent.h"
#include "plugins/outputs/series/readings.h"

struct pc_timeseries_group {
    uint64_t layout, time_ns;          /* of its last interval */
    struct pc_timeseries_table *table; /* or NULL */
    struct pc_reading_series *series;
    bool ended;
    char name[];
};

struct pc_timeseries_catalog {
    struct pc_timeseries_encoding encoding;
    /* Called, if not NULL, before a table is freed. Its successor, if any, has its values. */
    void (*retire)(struct pc_timeseries_catalog *catalog, const struct pc_timeseries_table *table,
                   const struct pc_timeseries_table *successor);
    PC_VECTOR(struct pc_timeseries_group *) groups;
    struct pc_map by_name;
    bool has_ended; /* some group may have */
    struct pc_agent_series agent;
    uint64_t tables_version; /* changes when a table comes or goes */
};

/* Zeroes it; set `encoding` and `retire` afterwards. It must not move. */
void pc_timeseries_catalog_init(struct pc_timeseries_catalog *catalog);
void pc_timeseries_catalog_free(struct pc_timeseries_catalog *catalog);

/* Drops the groups that the run does not have, and labels the agent's series. */
int pc_timeseries_catalog_configure(struct pc_timeseries_catalog *catalog,
                                    const struct pcollect_host *host,
                                    const struct pcollect_run *run);

/* Gives NULL for a group that has not reported yet. */
struct pc_timeseries_group *pc_timeseries_catalog_find(struct pc_timeseries_catalog *catalog,
                                                       const char *name);

/* Takes an interval, and returns the table that has it, or NULL if memory ran out. */
struct pc_timeseries_table *pc_timeseries_catalog_update(struct pc_timeseries_catalog *catalog,
                                                         const struct pcollect_counts *counts);

/* The latest values have been served, so series that end with them may go. */
void pc_timeseries_catalog_served(struct pc_timeseries_catalog *catalog);

/* A group that has reported for the last time stays until this, so that a final page has it. */
void pc_timeseries_catalog_drop_ended(struct pc_timeseries_catalog *catalog);
void pc_timeseries_catalog_end_all(struct pc_timeseries_catalog *catalog);

#endif
