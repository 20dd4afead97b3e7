/* Deep copies of what an output is given only for the length of a call. */
#ifndef LIB_FLIGHT_COPIES_H
#define LIB_FLIGHT_COPIES_H

#include "lib/base/arena.h"

#include <pcollect/plugin.h>
#include <pcollect/recording.h>

/* It is shared, and freed when its last user releases it. */
struct pc_copy {
    unsigned users;
    size_t bytes;
    bool failed;
    struct pc_arena arena;
    union {
        struct pcollect_run run;
        struct pcollect_capture capture;
        struct pcollect_counts layout; /* of its readings, only the quantities and scopes */
    };
};

/* Each gives a copy with one user, or NULL if memory ran out. */
struct pc_copy *pc_copy_run(const struct pcollect_run *run);
struct pc_copy *pc_copy_capture(const struct pcollect_capture *capture);
struct pc_copy *pc_copy_layout(const struct pcollect_counts *counts);

/* Both take NULL. */
struct pc_copy *pc_copy_hold(struct pc_copy *copy);
void pc_copy_release(struct pc_copy *copy);

/* What an interval has beyond its layout, as one block that starts with a pcollect_counts. */
size_t pc_interval_size(const struct pcollect_counts *counts);
void pc_interval_copy(void *block, const struct pcollect_counts *counts,
                      const struct pcollect_counts *layout);

#endif
