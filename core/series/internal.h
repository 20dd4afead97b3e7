/* What the files of this folder share. */
#ifndef CORE_SERIES_INTERNAL_H
#define CORE_SERIES_INTERNAL_H

#include "core/series/series.h"

/* ---- rows.c ---- */

/* These find or add, and give NULL if memory ran out. */
struct pc_row *pc_row_for(struct pc_series_table *table, const struct pcollect_scope *scope);
struct pc_series *pc_row_series(struct pc_series_table *table, struct pc_row *row, size_t quantity);

/* Whether the row is split by just the `by` fields of the quantity. */
bool pc_row_suits(const struct pc_row *row, const struct pcollect_quantity *quantity);

/* At the end of an interval: stops reporting the rows that nothing holds or that have ended. */
void pc_rows_retire(struct pc_series_table *table);
/* Puts the reported rows first, in the order of their scopes, and forgets what need not be kept. */
void pc_rows_sort(struct pc_series_table *table);

/* ---- naming.c. Failures are -ENOMEM. ---- */

/* Labels the rows of cgroups whose names are known, or not worth more waiting for. */
int pc_rows_name(struct pc_series_table *table, bool last);
/* In place of taking the readings of a row that is not named. */
void pc_row_withhold(struct pc_series_table *table, struct pc_row *row, uint64_t duration_ns);
/* Gives a row's series back what they counted while it was withheld, and returns for how long. */
uint64_t pc_row_catch_up(const struct pc_series_table *table, struct pc_row *row);
/* For reloads. */
int pc_row_continue_naming(struct pc_row *row, const struct pc_row *old);
int pc_series_continue_carried(struct pc_row *row, struct pc_series *series,
                               const struct pc_series *earlier);

static inline void pc_series_empty(struct pc_series *series)
{
    series->count = (struct pcollect_wide){0};
    series->raw = series->enabled_ns = series->running_ns = 0;
    series->levels = 0;
    series->marks = (struct pc_marks){0};
}

/* ---- absences.c ---- */

/* For a series of a quantity that is incomplete: sets its `absence` and `is_absent`. */
void pc_series_find_absence(const struct pc_series_table *table, const struct pc_row *row,
                            struct pc_series *series);
/* With `per = pmu`, a PMU that counts nothing still has a row to say why. Returns 0 or -ENOMEM. */
int pc_series_add_absent_pmus(struct pc_series_table *table);

/* ---- layout.c ---- */

/* Decides which series are shown, if that may have changed. Returns 0 or -ENOMEM. */
int pc_series_lay_out(struct pc_series_table *table);

static inline bool pc_row_has_no_keys(const struct pc_row *row)
{
    return !row->scope.keys && !row->scope.by_count && !row->scope.other;
}

/* The status of a series of that quantity with those marks, and the reason for it. */
enum pcollect_status pc_series_judge(const struct pc_quantity_findings *quantity,
                                     struct pc_marks marks, const char **reason);

/* It has no operands to be shown beside, so the row with no keys shows it. */
bool pc_metric_needs_placeholder(const struct pc_metric *metric);
/* Once the row's events, if it `has_events`, have been laid out. */
bool pc_row_shows_metric(const struct pc_series_table *table, const struct pc_row *row,
                         const struct pc_metric *metric, bool has_events);
/* Once the row's events have their readings. */
void pc_series_take_metric(struct pc_series_table *table, const struct pc_row *row,
                           struct pc_shown_metric *shown, double seconds,
                           struct pcollect_reading *reading);

#endif
