/* The latest readings of counting groups, each with its recent history. Zeroed, it is empty. */
#ifndef CLI_VIEW_TOP_COUNTERS_H
#define CLI_VIEW_TOP_COUNTERS_H

#include "cli/view/text/memory.h"

#include <pcollect/readings.h>

enum { PC_HISTORY = 60, PC_PERCENTILES_SIZE = 160 };

struct pc_counter_line {
    char *label, *unit; /* safe to print */
    enum pcollect_kind kind;
    enum pcollect_status status;
    enum pcollect_status total_status;
    char *reason; /* or NULL; safe to print */
    bool integer, other;
    /* 0, or the same for all series that are ranked against each other. */
    size_t ranking;
    double value, total; /* a counter's value is its rate for one second */
    double weight;       /* what it is ranked by */
    struct pcollect_wide total_count;
    char percentiles[PC_PERCENTILES_SIZE]; /* of its histogram, if it has one */
    uint64_t readings;
    float history[PC_HISTORY]; /* a ring; NAN where there was no value */
};

struct pc_counted_group {
    char *name;
    uint64_t layout;
    bool ended;
    size_t ranking_count;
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
    size_t left_out;
};

/* Appends the series whose label contains `search`. Each breakdown is ranked, and cut to its share
 * of `room` lines; a room of SIZE_MAX has all. */
void pc_counters_select(const struct pc_counters *counters, const char *search, size_t room,
                        struct pc_counter_line_list *list);

/* A heading, and a line for each series with as much history as fits `width`. */
void pc_counters_print(const struct pc_counter_line *const *list, size_t count, size_t width,
                       bool unicode, struct pc_buffer *out);

#endif
