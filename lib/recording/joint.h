/* The events of several recordings as one list, in which events that are alike stand once. */
#ifndef LIB_RECORDING_JOINT_H
#define LIB_RECORDING_JOINT_H

#include "lib/base/arena.h"
#include "lib/base/vector.h"

#include <pcollect/recording.h>

/* A zeroed joint is empty. */
struct pc_joint {
    /* All events, on the machine of the first recording. Each has one id: its index plus 1. */
    struct pcollect_capture all;
    /* The recording at hand, by which its records are decoded. Its events are those of `all`, so an
     * event's index is not its place here. */
    struct pcollect_capture part;
    bool borrows; /* `all` points into the recording at hand, which must then outlast the joint */

    PC_VECTOR(const struct pcollect_capture_event *) events, part_events;
    PC_VECTOR(struct pcollect_capture_id) ids, part_ids;
    size_t parts, search_from;
    uint64_t part_revision;
    struct pc_arena arena;
};

/* Call it before each recording. */
void pc_joint_begin_part(struct pc_joint *joint);
/* Takes in what the recording at hand has described so far. 0 or -ENOMEM. */
int pc_joint_update(struct pc_joint *joint, const struct pcollect_capture *capture);
void pc_joint_free(struct pc_joint *joint);

#endif
