/* Series that are updated together, each with its name and labels encoded once. */
#ifndef PLUGINS_OUTPUTS_SERIES_TABLE_H
#define PLUGINS_OUTPUTS_SERIES_TABLE_H

#include "lib/base/arena.h"
#include "lib/base/buffer.h"
#include "lib/base/vector.h"

#include <pcollect/readings.h>

struct pc_timeseries {
    struct pc_timeseries *next;
    uint64_t round; /* the last that it had a value in */
    union {
        uint64_t count;
        double value;
    };
    uint32_t key_length;
    bool is_count;
    char key[];
};

/* The series of one name. Two families may have the same name. */
struct pc_family {
    const char *name, *help;
    bool counter;
    struct pc_timeseries *first, *last;
    const struct pc_timeseries_table *table;
    struct pc_family *next;
};

/* How an output spells a series. */
struct pc_timeseries_encoding {
    /* Appends the key. The labels are sorted, include "__name__", and have valid
     * names and UTF-8 values that are not empty. */
    void (*key)(struct pc_buffer *key, const struct pcollect_label *labels, size_t count);
    const struct pcollect_label *default_labels; /* where the user gives none of that name */
    size_t default_label_count;
};

struct pc_timeseries_table {
    struct pc_arena arena;
    const struct pc_timeseries_encoding *encoding;
    struct pc_family *first, *last;
    uint64_t round; /* add 1 before setting a new set of values */
    bool failed;    /* memory ran out, so some series is missing */
    /* The labels of every series, then those of the one being made. */
    PC_VECTOR(struct pcollect_label) labels, sorted;
    size_t constant_count;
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

/* A NULL series is ignored. */
static inline void pc_timeseries_set_count(const struct pc_timeseries_table *table,
                                           struct pc_timeseries *series, uint64_t count)
{
    if (series) {
        series->round = table->round;
        series->is_count = true;
        series->count = count;
    }
}

static inline void pc_timeseries_set_value(const struct pc_timeseries_table *table,
                                           struct pc_timeseries *series, double value)
{
    if (series) {
        series->round = table->round;
        series->is_count = false;
        series->value = value;
    }
}

#define PC_EACH_SERIES(series, table)                                                              \
    for (const struct pc_family *family = (table)->first; family; family = family->next)           \
        for (const struct pc_timeseries *(series) = family->first; (series);                       \
             (series) = (series)->next)

#endif
