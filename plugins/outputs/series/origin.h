/* Since when a total has been adding up, for the formats that tell. */
#ifndef PLUGINS_OUTPUTS_SERIES_ORIGIN_H
#define PLUGINS_OUTPUTS_SERIES_ORIGIN_H

#include "plugins/outputs/series/table.h"

/* Zero for a series that is no total. Only tables whose encoding is `dated` have them. */
struct pc_origin {
    /* When the total was 0. If that is not known, the time at which the series was first read. */
    uint64_t start_ns;
    double total; /* the latest, in the quantity's counts */
    bool is_new;  /* all of that total is from the latest interval */
    bool may_fall;
};

/* It lies after the key, so that other formats pay nothing for it. */
static inline struct pc_origin pc_origin_of(const struct pc_timeseries *series)
{
    struct pc_origin origin;
    memcpy(&origin, series->key + series->key_length, sizeof(origin));
    return origin;
}

/* Takes an interval's `total`, `is_new` and `may_fall`. The series may be NULL. */
void pc_origin_update(struct pc_timeseries *series, struct pc_origin latest,
                      const struct pcollect_counts *counts);

/* For a series that has just taken the place of another, of the same name and labels. */
void pc_origin_inherit(struct pc_timeseries *heir, const struct pc_timeseries *earlier);

#endif
