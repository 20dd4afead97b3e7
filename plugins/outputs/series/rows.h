/* Which series each reading has. A reading keeps them from one layout to the next, and a total
 * whose thread, process or cgroup has ended stays until it has been served. */
#ifndef PLUGINS_OUTPUTS_SERIES_ROWS_H
#define PLUGINS_OUTPUTS_SERIES_ROWS_H

#include "lib/base/map.h"
#include "plugins/outputs/series/table.h"

enum pc_part {
    PC_PART_VALUE, /* of a histogram, its buckets */
    PC_PART_SUM,
    PC_PART_COUNT,
    PC_PART_TOTAL_PARTIAL,
    PC_PART_INCOMPLETE, /* one for each status from `scaled` to `not_counted` */
    PC_PARTS = PC_PART_INCOMPLETE + PCOLLECT_STATUS_NOT_COUNTED
};

struct pc_series_row {
    size_t quantity;                       /* its index in the group */
    struct pc_timeseries *parts[PC_PARTS]; /* each is made when it first has a value */
    uint64_t layout;                       /* the last that had it */
    uint64_t name_hash;                    /* of its task's latest name */
    uint64_t last_round, ended_ns;         /* once it has ended */
    bool waits;                            /* to be served, once it has ended */
    size_t key_length;
    char key[];
};

/* Zeroed, it has none. */
struct pc_series_rows {
    uint64_t layout;
    PC_VECTOR(struct pc_series_row *) current; /* like the readings */
    PC_VECTOR(struct pc_series_row *) all;     /* with those that wait, the oldest first */
    struct pc_map by_key;
};

/* Call it at the start of each round. 0 or -ENOMEM, after which it can only be freed. */
int pc_series_rows_follow(struct pc_series_rows *rows, struct pc_timeseries_table *table,
                          const struct pcollect_counts *counts);
void pc_series_rows_free(struct pc_series_rows *rows);

#endif
