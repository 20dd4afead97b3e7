/* The series of each scope. A scope keeps them from one layout to the next, and the totals of a
 * thread, process or cgroup that has ended stay until they have been served. */
#ifndef PLUGINS_OUTPUTS_SERIES_ROWS_H
#define PLUGINS_OUTPUTS_SERIES_ROWS_H

#include "lib/base/map.h"
#include "plugins/outputs/series/table.h"

#include <stdlib.h>

enum pc_part {
    PC_PART_VALUE, /* of a histogram, its buckets */
    PC_PART_SUM,
    PC_PART_COUNT,
    PC_PART_TOTAL_PARTIAL,
    PC_PART_INCOMPLETE, /* one for each status from `scaled` to `not_counted` */
    PC_PARTS = PC_PART_INCOMPLETE + PCOLLECT_STATUS_NOT_COUNTED
};

struct pc_series_row {
    struct pc_timeseries **parts[PC_PARTS]; /* each is NULL, or indexed by quantity */
    uint64_t layout;                        /* the last that had it */
    uint64_t name_hash;                     /* of its task's latest name */
    uint64_t last_round, ended_ns;          /* once it has ended */
    bool has_keys;
    size_t key_length;
    char key[];
};

/* Set `quantity_count` and zero the rest. */
struct pc_series_rows {
    size_t quantity_count;
    uint64_t layout;
    PC_VECTOR(struct pc_series_row *) current; /* in the order of the readings */
    PC_VECTOR(struct pc_series_row *) all;     /* with those that wait, the oldest first */
    struct pc_map by_key;
};

/* Where a row keeps one of a quantity's series, or NULL if memory ran out. */
static inline struct pc_timeseries **pc_series_slot(const struct pc_series_rows *rows,
                                                    struct pc_series_row *row, unsigned part,
                                                    size_t quantity)
{
    if (!row->parts[part] && !(row->parts[part] = calloc(rows->quantity_count, sizeof(void *))))
        return NULL;
    return &row->parts[part][quantity];
}

/* Call it at the start of each round. 0 or -ENOMEM, after which it can only be freed. */
int pc_series_rows_follow(struct pc_series_rows *rows, struct pc_timeseries_table *table,
                          const struct pcollect_counts *counts);
void pc_series_rows_free(struct pc_series_rows *rows);

#endif
