/* What the table shows of a repeated command: each series' mean and spread over the runs. */
#ifndef PLUGINS_OUTPUTS_TABLE_MEANS_H
#define PLUGINS_OUTPUTS_TABLE_MEANS_H

#include "lib/statistics/runs.h"
#include "plugins/outputs/shared/times.h"

/* A zeroed one is empty. */
struct pc_table_means {
    struct pc_runs runs;
    struct pc_run_times times;
    struct pc_buffer name, keys;
    PC_VECTOR(double) walls; /* of the runs that have finished */
    uint64_t planned_runs;
    bool has_unfinished_run;
};

/* These return 0 or -ENOMEM. */
int pc_table_means_add(struct pc_table_means *means, const struct pcollect_counts *counts);
/* Follows the command's name in the title. */
int pc_table_means_put(const struct pc_table_means *means, struct pc_buffer *page,
                       bool several_groups);

void pc_table_means_free(struct pc_table_means *means);

#endif
