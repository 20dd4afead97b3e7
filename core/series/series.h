/*
 * A group's series, in a row for each scope, and the readings that are made of them.
 *
 * A series is either *held* by the instances that add to it, or *found* by a method that learns of
 * scopes as the run goes. Found series are bounded by the plan's max_series, and last until the
 * thread, process or cgroup of their scope is said to have ended.
 */
#ifndef CORE_SERIES_SERIES_H
#define CORE_SERIES_SERIES_H

#include "core/open/consumer.h"
#include "lib/base/histogram.h"
#include "lib/base/map.h"
#include "lib/base/wide.h"

#include <sys/types.h>

/* What the methods had to say of a series in this interval. */
enum pc_seen {
    PC_SEEN_COUNT = 1 << 0,
    PC_SEEN_IDLE = 1 << 1, /* it was watched, and nothing happened: a true 0 */
    PC_SEEN_SCALING = 1 << 2,
    PC_SEEN_NOTHING = 1 << 3, /* it should have counted and did not */
    PC_SEEN_GAP = 1 << 4      /* it counted for only part of the time */
};

struct pc_marks {
    unsigned seen;      /* enum pc_seen */
    const char *reason; /* the first for NOTHING or GAP; it must last as long as the table */
};

static inline void pc_mark(struct pc_marks *marks, unsigned seen, const char *reason)
{
    marks->seen |= seen;
    marks->reason = marks->reason ?: reason;
}

/* `value` over `running_ns`, extended to `enabled_ns`. */
static inline uint64_t pc_scale(uint64_t value, uint64_t enabled_ns, uint64_t running_ns)
{
    if (running_ns >= enabled_ns || running_ns == 0)
        return value;
    long double scaled = (long double)value * enabled_ns / running_ns + 0.5L;
    return scaled < 0x1p64L ? (uint64_t)scaled : UINT64_MAX;
}

struct pc_series_histograms {
    struct pc_histogram current; /* methods add to this one */
    struct pc_histogram delivered, total;
};

struct pc_series {
    /* Methods add to these, and the end of each interval empties them. With a histogram, the count
     * is taken from that. */
    struct pcollect_wide count;
    uint64_t raw, enabled_ns, running_ns;
    struct pc_marks marks;
    struct pc_series_histograms *histograms; /* NULL unless its quantity has one */
    const struct pc_absence *absence;        /* of a PMU or instance that belongs to it, or NULL */
    unsigned levels;                         /* of a gauge: how many were added in this interval */

    /* When last laid out, it was a counter that is counted, with no histogram, parts or absence. */
    bool plain;
    bool is_absent;    /* all that belong to it are */
    bool fed;          /* it has been held or found, and is not just there to show a status */
    bool found;        /* it counts towards max_series while its row is reported */
    size_t quantity;   /* its index in the group's description */
    uint64_t shown_in; /* the last layout that had it */
    size_t place;      /* among that one's readings */
    struct pc_series *carried; /* what it counted while its row was withheld, or NULL */
    struct pcollect_detail detail;
};

/* For a series that raw counts have been added to: makes up for the time without a counter. */
static inline void pc_series_scale(struct pc_series *series)
{
    if (series->running_ns >= series->enabled_ns)
        return;
    series->count = pc_wide(pc_scale(series->raw, series->enabled_ns, series->running_ns), false);
    if (series->marks.seen & PC_SEEN_COUNT)
        series->marks.seen |= PC_SEEN_SCALING;
    else
        pc_mark(&series->marks, PC_SEEN_NOTHING, "it got no hardware counter");
}

enum pc_row_naming {
    PC_ROW_NAMED,
    PC_ROW_AWAITS_NAMES,
    PC_ROW_LEFT_OUT /* a pause container, where only containers are wanted */
};

struct pc_row {
    struct pcollect_scope scope;
    char comm[PC_COMM_SIZE]; /* the latest name of its thread or process */
    struct pc_arena arena;   /* holds the row itself */
    const char *key;
    size_t key_length;
    size_t holders;
    bool found;
    enum pc_row_naming naming; /* unless it is named, it is withheld */
    bool has_ended;            /* while it awaited its names */
    bool in_container, in_pod;
    uint64_t awaits_since_ns; /* or 0 */
    uint64_t withheld_ns;     /* the length of the intervals that it was not shown in */
    uint64_t dormant_since;   /* 0 while it is reported */
    /* How many of each it has in the current layout. */
    size_t shown_events, shown_metrics;
    struct pc_series *series[]; /* by quantity; NULL where there is none */
};

/* A metric in one row. It keeps nothing from one interval to the next, so it needs no series. */
struct pc_shown_metric {
    const struct pc_metric *metric;
    struct pcollect_detail detail;
};

/* What holds for every series of one quantity. */
struct pc_quantity_account {
    struct pc_marks marks; /* in this interval */
    uint64_t unfinished,
        unstarted; /* of a span, in this interval: starts and ends that had no pair */
    bool missed;   /* some series of it missed something in this interval */
    enum pcollect_status total_status; /* that a new series starts from */
    bool has_series;                   /* in the current layout */
    bool has_placeholder;              /* for want of those, a series with no keys */
    bool paused;
    struct pc_marks marks_before_pause; /* in this interval */
    uint64_t paused_ns;                 /* as in pcollect_detail */
};

struct pc_series_table {
    const struct pc_plan *plan;
    const struct pc_findings *findings;
    struct pc_quantity_account *accounts; /* by quantity */
    uint64_t *gaps;                       /* likewise, as in pcollect_counts */
    /* A found series stays where it is for as long as this number is the same. It changes only at
     * the end of an interval. */
    uint64_t removals;

    PC_VECTOR(struct pc_row *) rows;
    struct pc_map by_key;
    struct pc_buffer key;
    size_t found_count;
    uint8_t *folded_keys; /* a bit set of the hashes of series that went into (other), or NULL */
    struct pc_map ended;  /* the threads, processes and cgroups that ended in this interval */
    struct pc_arena ended_keys;
    bool has_unheld_rows;
    bool has_withheld_rows;
    uint64_t names_revision; /* of the kubelet's, when those were last looked at */
    char *cgroup_root;       /* once it has been needed */

    uint64_t layout;   /* 0 when the readings have to be laid out again */
    uint64_t revision; /* of the findings and the labels, when they were laid out */
    uint64_t intervals;
    size_t reported_rows;
    bool lacks_series; /* for some quantity */
    PC_VECTOR(struct pcollect_reading) readings;
    PC_VECTOR(const struct pcollect_detail *) details; /* like the readings */
    PC_VECTOR(struct pc_series *) shown;               /* like those readings that are of events */
    PC_VECTOR(struct pc_shown_metric) shown_metrics;   /* like the others */
    double *values;                                    /* of one row, by quantity */
};

/* All that is known of where something was counted. Numbers that are not known are -1, and texts
 * NULL; a thread or process of 0 is not known either. Texts are copied. */
struct pc_origin {
    int cpu;
    pid_t thread;
    const char *cgroup, *pmu;
    pid_t process;
    const char *comm;
    const struct pcollect_key *by; /* one for each of the quantity's `by` fields */
};

/* ---- rows.c. Failures are negative errnos. ---- */

/* Call pc_series_free even after a failure. */
int pc_series_init(struct pc_series_table *table, const struct pc_findings *findings);
void pc_series_free(struct pc_series_table *table);

/* Finds or adds the row that the group's `per` keys put a quantity's origin in. */
int pc_series_row(struct pc_series_table *table, const struct pc_origin *origin,
                  const struct pc_quantity *quantity, struct pc_row **row);

/* NULL if memory ran out. A cgroup's row is reported until the end of the interval in which it is
 * last held. */
struct pc_series *pc_series_hold(struct pc_series_table *table, struct pc_row *row,
                                 const struct pc_quantity *quantity);
void pc_series_release(struct pc_series_table *table, struct pc_row *row);
/* Does nothing unless it is the row of a thread or process, and `comm` is not one of its keys. */
void pc_row_rename(struct pc_series_table *table, struct pc_row *row, const char *comm);

/* The series that the group's `per` keys and the quantity's `by` fields put an origin in, or past
 * max_series, the quantity's (other). The origin's comm becomes the name of a thread's or process's
 * row. On failure it gives NULL, and has marked the quantity. `row` may be NULL. */
struct pc_series *pc_series_find(struct pc_series_table *table, const struct pc_origin *origin,
                                 const struct pc_quantity *quantity, struct pc_row **row);

/* The rows of the origin's thread, process or cgroup, whichever it names, are reported once more
 * and then go, unless one of their series is found again before that. */
void pc_series_end(struct pc_series_table *table, const struct pc_origin *origin);

/* The marks that count for all series of a quantity in this interval, those found later included.
 * A method that finds series marks this PC_SEEN_IDLE in each interval in which it was watching. */
static inline struct pc_marks *pc_series_marks_of(struct pc_series_table *table,
                                                  const struct pc_quantity *quantity)
{
    return &table->accounts[quantity->index].marks;
}

/* While it is, methods must neither find its series nor add to them. */
static inline bool pc_series_is_paused(const struct pc_series_table *table,
                                       const struct pc_quantity *quantity)
{
    return table->accounts[quantity->index].paused;
}

/* Goes on from the totals that another table has for the same quantities and scopes. */
int pc_series_continue(struct pc_series_table *table, const struct pc_series_table *earlier);

/* ---- readings.c ---- */

/* Ends the interval: completes `counts`, which gives its duration. Returns 0 or -ENOMEM. */
int pc_series_readings(struct pc_series_table *table, struct pcollect_counts *counts);

/* For a table without histograms. */
void pc_series_forget_totals(struct pc_series_table *table);

#endif
