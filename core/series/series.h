/* A group's series, in a row for each scope, and the readings that are made of them. */
#ifndef CORE_SERIES_SERIES_H
#define CORE_SERIES_SERIES_H

#include "core/open/consumer.h"
#include "lib/base/map.h"

#include <sys/types.h>

/* What a series' instances had to say in this interval. */
enum pc_seen {
    PC_SEEN_COUNT = 1 << 0,
    PC_SEEN_IDLE = 1 << 1, /* its task or cgroup did not run: a true 0 */
    PC_SEEN_SCALING = 1 << 2,
    PC_SEEN_NOTHING = 1 << 3, /* it should have counted and did not */
    PC_SEEN_GAP = 1 << 4      /* it counted for only part of the time */
};

struct pc_series {
    uint64_t count, raw, enabled_ns, running_ns; /* in this interval */
    uint64_t total;
    const char *reason; /* the first for NOTHING or GAP */
    unsigned seen;
    bool present; /* some instance has fed it */
};

static inline void pc_series_mark(struct pc_series *series, unsigned seen, const char *reason)
{
    series->seen |= seen;
    series->reason = series->reason ?: reason;
}

struct pc_row {
    struct pc_arena arena; /* holds the row itself */
    struct pcollect_scope scope;
    char comm[PC_COMM_SIZE];
    const char *key;
    size_t key_length;
    size_t holders;
    uint64_t dormant_since;    /* 0 while it is reported */
    struct pc_series series[]; /* by quantity */
};

struct pc_series_table {
    const struct pc_plan *plan;
    const struct pc_findings *findings;
    PC_VECTOR(struct pc_row *) rows;
    struct pc_map by_key;
    struct pc_buffer key;
    uint64_t layout;   /* 0 when the readings have to be laid out again */
    uint64_t revision; /* of the findings and the labels, when they were laid out */
    uint64_t intervals;
    size_t reported_rows;
    bool has_unheld_rows;
    PC_VECTOR(struct pcollect_reading) readings;
    double *values;                 /* of one row, by quantity */
    enum pcollect_status *statuses; /* likewise */
};

/* All that is known of where an instance counts. What does not apply is -1 or NULL. */
struct pc_origin {
    int cpu;
    pid_t thread;
    const char *cgroup, *pmu;
};

/* Failures are negative errnos. Call pc_series_free even after pc_series_init fails. */
int pc_series_init(struct pc_series_table *table, const struct pc_findings *findings);
void pc_series_free(struct pc_series_table *table);

/* Finds or adds the row that the group's `per` keys put an origin in. */
int pc_series_row(struct pc_series_table *table, const struct pc_origin *origin,
                  struct pc_row **row);

/* A cgroup's row is reported until the end of the interval in which it is last held. */
struct pc_series *pc_series_hold(struct pc_series_table *table, struct pc_row *row,
                                 const struct pc_quantity *quantity);
void pc_series_release(struct pc_series_table *table, struct pc_row *row);

/* Goes on from the totals that another table has for the same quantities and scopes. */
int pc_series_continue(struct pc_series_table *table, const struct pc_series_table *earlier);

/* Ends the interval: fills in the readings and the layout of `counts`, which gives its duration. */
int pc_series_readings(struct pc_series_table *table, struct pcollect_counts *counts);

#endif
