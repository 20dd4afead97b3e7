/* The series that a recording's hits are added up in, shown as those of a live run are. */
#ifndef CLI_VIEW_REPORT_RECORDED_SERIES_H
#define CLI_VIEW_REPORT_RECORDED_SERIES_H

#include "cli/view/text/sink.h"
#include "lib/breakdown/way.h"

struct pc_recorded_quantity {
    struct pcollect_quantity shown;
    const char *shortfall; /* why its series are partial, or NULL */
    bool has_series;
};

/* A zeroed one with `per` and `most` set is empty. */
struct pc_recorded_series {
    unsigned per;
    size_t most;
    PC_VECTOR(struct pc_recorded_quantity *) quantities;
    PC_VECTOR(struct pc_one_series *) all;
    struct pc_map by_key;
    struct pc_buffer key;
    struct pc_arena arena;
};

struct pc_recorded_quantity *pc_recorded_series_add(struct pc_recorded_series *series,
                                                    const char *name,
                                                    const struct pc_breakdown *breakdown);

/* Past `most` series, the cell is that of the quantity's (other). */
struct pc_cell pc_recorded_series_find(struct pc_recorded_series *series,
                                       struct pc_recorded_quantity *quantity,
                                       const struct pc_actor *actor,
                                       const struct pcollect_key *keys);

/* `interval` gives the times, and `title` heads a table. */
void pc_recorded_series_print(struct pc_recorded_series *series, const char *title,
                              struct pcollect_counts interval, bool json, struct pc_sink *sink);
void pc_recorded_series_free(struct pc_recorded_series *series);

#endif
