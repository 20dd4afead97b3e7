/* What each sampled event counted in a stretch. The kernel's counts are read only about once a
 * second, and the stretch starts between two readings. So its count is what its samples and losses
 * stand for, and what those readings found to be unsampled. A zeroed struct is at the start. */
#ifndef LIB_FLIGHT_STRETCH_COUNTS_H
#define LIB_FLIGHT_STRETCH_COUNTS_H

#include "lib/recording/tally.h"

struct pc_noted_count {
    double counted, unsampled;
    uint64_t time_ns; /* of the latest note */
};

struct pc_stretch_counts {
    struct pc_tally tally;
    PC_VECTOR(struct pc_noted_count) noted; /* by the event's index */
};

/* These return 0 or -ENOMEM. The records must be in the stretch; the note need not be. */
int pc_stretch_counts_add(struct pc_stretch_counts *counts, const struct pcollect_records *records);
int pc_stretch_counts_add_note(struct pc_stretch_counts *counts, const struct pcollect_note *note,
                               uint64_t start_ns, uint64_t end_ns);

struct pcollect_sampled_count pc_stretch_count_of(const struct pc_stretch_counts *counts,
                                                  const struct pcollect_capture_event *event);
/* For the events of another capture. */
void pc_stretch_counts_restart(struct pc_stretch_counts *counts);
void pc_stretch_counts_free(struct pc_stretch_counts *counts);

#endif
