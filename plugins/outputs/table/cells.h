/* A reading in words for people. Each function needs PC_CELL_SIZE bytes at `out`, adds no NUL and
 * returns the end of what it wrote. */
#ifndef PLUGINS_OUTPUTS_TABLE_CELLS_H
#define PLUGINS_OUTPUTS_TABLE_CELLS_H

#include <pcollect/readings.h>

enum { PC_CELL_SIZE = 128 };

/* True if it counts nanoseconds, or has histograms of them. */
bool pc_cell_has_times(const struct pcollect_quantity *quantity);

/* The unit that values are shown in. */
const char *pc_cell_unit(const struct pcollect_quantity *quantity);

/* A small number gets more decimals, so that what is not 0 never looks like it. */
char *pc_cell_decimal(char *out, double value, int decimals);

/* A mean: with decimals only if it is small and not whole. */
char *pc_cell_amount(char *out, double value);

/* The value, or else the status. */
char *pc_cell_value(char *out, const struct pcollect_reading *reading,
                    const struct pcollect_detail *detail);

/* What follows a scaled or partial value: "(50%)" or "(partial)". */
char *pc_cell_caveat(char *out, const struct pcollect_reading *reading);

/* A counter's rate, such as "1.25 M/s". Nothing for others, or for a count of 0. */
enum { PC_RATE_DIGITS = 8 }; /* the columns of the number that it starts with */
char *pc_cell_rate(char *out, const struct pcollect_reading *reading, uint64_t duration_ns);

/* Such as "1.25 ms" or "3.001 s". */
char *pc_cell_duration(char *out, uint64_t ns);

#endif
