/* The latest readings of counting groups, each with its recent history. Zeroed, it is empty. */
#ifndef CLI_VIEW_TOP_COUNTERS_H
#define CLI_VIEW_TOP_COUNTERS_H

#include "cli/view/text/memory.h"

#include <pcollect/readings.h>

enum { PC_HISTORY = 60 };

struct pc_counter_line {
    char *label, *unit; /* safe to print */
    enum pcollect_kind kind;
    enum pcollect_status status;
    bool integer;
    double value, total; /* a counter's value is its rate for one second */
    uint64_t total_count;
    uint64_t readings;
    float history[PC_HISTORY]; /* a ring; NAN where there was no value */
};

struct pc_counted_group {
    char *name;
    uint64_t layout;
    bool ended;
    PC_VECTOR(struct pc_counter_line) series;
};

struct pc_counters {
    PC_VECTOR(struct pc_counted_group) groups;
};

void pc_counters_update(struct pc_counters *counters, const struct pcollect_counts *counts);
void pc_counters_drop_ended(struct pc_counters *counters);
void pc_counters_free(struct pc_counters *counters);

struct pc_counter_line_list {
    const struct pc_counter_line **items;
    size_t count, capacity;
};

/* Appends the series whose label contains `search`. */
void pc_counters_select(const struct pc_counters *counters, const char *search,
                        struct pc_counter_line_list *list);

/* A heading, and a line for each series with as much history as fits `width`. */
void pc_counters_print(const struct pc_counter_line *const *list, size_t count, size_t width,
                       bool unicode, struct pc_buffer *out);

#endif
