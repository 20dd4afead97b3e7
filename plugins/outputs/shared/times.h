/* The times of a repeated command, which the built-in formats give as three more events of their
 * first group. */
#ifndef PLUGINS_OUTPUTS_SHARED_TIMES_H
#define PLUGINS_OUTPUTS_SHARED_TIMES_H

#include <pcollect/plugin.h>

enum { PC_RUN_TIMES = 3 };

#define PC_WALL_TIME "duration_time"

/* A zeroed one gives none. */
struct pc_run_times {
    uint64_t group_hash; /* of the name of the group that they join */
    unsigned wanted;     /* a bit for each that the group does not count itself */
    struct pcollect_counts counts;
    struct pcollect_reading readings[PC_RUN_TIMES];
    struct pcollect_detail details[PC_RUN_TIMES];
    const struct pcollect_detail *detail_list[PC_RUN_TIMES];
};

void pc_run_times_configure(struct pc_run_times *times, const struct pcollect_run *run);

/* The readings that are to follow those counts, or NULL. They last until the next call. */
const struct pcollect_counts *pc_run_times_after(struct pc_run_times *times,
                                                 const struct pcollect_counts *counts);

#endif
