/* Series that are updated together, each with its name and labels encoded once. */
#ifndef PLUGINS_OUTPUTS_SERIES_TABLE_H
#define PLUGINS_OUTPUTS_SERIES_TABLE_H

#include "lib/base/arena.h"
#include "lib/base/buffer.h"
#include "lib/base/vector.h"

#include <pcollect/readings.h>

enum pc_timeseries_form { PC_FORM_VALUE, PC_FORM_COUNT, PC_FORM_BUCKETS };

/* A histogram's values, in base units. */
struct pc_distribution {
    double sum, min, max; /* only where the encoding has no `bound` */
    uint64_t buckets[];   /* for each of the family's bounds, the values at or below it */
};

/* One series, or all the buckets of one histogram. */
struct pc_timeseries {
    struct pc_timeseries *next;
    uint64_t round; /* the last that it had a value in */
    union {
        double value;
        struct pcollect_wide count;
        struct pc_distribution *distribution;
    };
    uint32_t key_length;
    unsigned bound_at : 29; /* where in the key a bound's label goes */
    unsigned form : 2;      /* enum pc_timeseries_form */
    bool dropped : 1;
    char key[];
};

struct pc_bounds {
    size_t count;
    struct pc_bound {
        int64_t limit;     /* in the quantity's own unit; the last has none */
        double value;      /* the same in the base unit */
        const char *label; /* encoded */
        size_t label_length;
    } items[];
};

/* The series of one name. Two families may have the same name. */
struct pc_family {
    const char *name, *help;
    const char *unit; /* the base unit's name; NULL for pcollect's own series */
    bool counter, may_fall;
    const struct pc_bounds *bounds; /* NULL unless it is a histogram */
    struct pc_timeseries *first, *last;
    const struct pc_timeseries_table *table;
    struct pc_family *next;
};

/* How an output spells a series. */
struct pc_timeseries_encoding {
    /* Appends the key. The labels are sorted, include "__name__", and have valid
     * names and UTF-8 values that are not empty. Returns where an `le` label would go. */
    size_t (*key)(struct pc_buffer *key, const struct pc_family *family,
                  const struct pcollect_label *labels, size_t count);
    /* Appends an `le` label. If this is NULL, a histogram is one series, with its sum and count. */
    void (*bound)(struct pc_buffer *label, const char *value);
    const char *(*cgroup_label)(const char *name); /* the format's name for it; may be NULL */
    bool dated;                                    /* totals have a start time: see origin.h */
    int buckets_per_doubling;
    const struct pcollect_label *default_labels; /* where the user gives none of that name */
    size_t default_label_count;
};

struct pc_timeseries_table {
    struct pc_arena arena;
    const struct pc_timeseries_encoding *encoding;
    struct pc_family *first, *last;
    uint64_t round;        /* of its latest set of values */
    uint64_t served_round; /* the last that has left the process: the output sets this */
    bool has_dropped;
    bool failed; /* memory ran out, so some series is missing */
    /* The labels of every series, then those of the one being made. */
    PC_VECTOR(struct pcollect_label) labels, sorted;
    size_t constant_count;
    struct pc_arena pending; /* for its texts */
    struct pc_buffer scratch;
};

/* `group` may be NULL. Gives NULL if memory ran out. */
struct pc_timeseries_table *pc_timeseries_table_new(const struct pc_timeseries_encoding *encoding,
                                                    const char *group,
                                                    const struct pcollect_label *labels,
                                                    size_t label_count);
void pc_timeseries_table_free(struct pc_timeseries_table *table);

struct pc_figure {
    const char *name, *help; /* a counter's name ends in "_total" */
};

/* A table with one series for each figure: that of figure i is table->first[i].first. */
struct pc_timeseries_table *
pc_timeseries_table_new_fixed(const struct pc_timeseries_encoding *encoding,
                              const struct pcollect_label *labels, size_t label_count,
                              const struct pc_figure *figures, size_t figure_count);

/* The family and its texts must last as long as the table. */
void pc_timeseries_add_family(struct pc_timeseries_table *table, struct pc_family *family,
                              const char *name, const char *help, bool counter);

/* Gives the next series a label. Its texts must last until that is made. */
void pc_timeseries_label(struct pc_timeseries_table *table, const char *name, const char *value);

/* Gives NULL, and marks the table as failed, if memory ran out. */
struct pc_timeseries *pc_timeseries_add(struct pc_timeseries_table *table,
                                        struct pc_family *family);

/* The same, for one of a histogram's three names. */
struct pc_timeseries *pc_timeseries_add_part(struct pc_timeseries_table *table,
                                             struct pc_family *family, const char *suffix);
struct pc_timeseries *pc_timeseries_add_buckets(struct pc_timeseries_table *table,
                                                struct pc_family *family);

/* The series, which may be NULL, stays without a value until the next round starts. */
void pc_timeseries_drop(struct pc_timeseries_table *table, struct pc_timeseries *series);
void pc_timeseries_start_round(struct pc_timeseries_table *table);

/* These ignore a NULL series. */
static inline void pc_timeseries_set_wide(const struct pc_timeseries_table *table,
                                          struct pc_timeseries *series, struct pcollect_wide count)
{
    if (series) {
        series->round = table->round;
        series->form = PC_FORM_COUNT;
        series->count = count;
    }
}

static inline void pc_timeseries_set_count(const struct pc_timeseries_table *table,
                                           struct pc_timeseries *series, uint64_t count)
{
    pc_timeseries_set_wide(table, series, (struct pcollect_wide){.low = count});
}

static inline void pc_timeseries_set_value(const struct pc_timeseries_table *table,
                                           struct pc_timeseries *series, double value)
{
    if (series) {
        series->round = table->round;
        series->form = PC_FORM_VALUE;
        series->value = value;
    }
}

/* Copies the key, with the label of a bucket's bound unless that is NULL, and returns its end. */
static inline char *pc_timeseries_copy_key(char *out, const struct pc_timeseries *series,
                                           const struct pc_bound *bound)
{
    out = mempcpy(out, series->key, series->bound_at);
    if (bound)
        out = mempcpy(out, bound->label, bound->label_length);
    return mempcpy(out, series->key + series->bound_at, series->key_length - series->bound_at);
}

#define PC_EACH_SERIES(series, table)                                                              \
    for (const struct pc_family *family = (table)->first; family; family = family->next)           \
        for (const struct pc_timeseries *(series) = family->first; (series);                       \
             (series) = (series)->next)

#endif
