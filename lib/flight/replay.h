/* Plays a stretch of a tape to a new output, a little at a time, as if that stretch had been a
 * whole run. Once it is open, the tape may move on. Functions that return an int give 0 or -ENOMEM.
 */
#ifndef LIB_FLIGHT_REPLAY_H
#define LIB_FLIGHT_REPLAY_H

#include "lib/flight/stretch_counts.h"
#include "lib/flight/tape.h"

struct pc_stretch {
    uint64_t start_ns, end_ns;
    uint64_t drained_ns; /* by then, every loss up to the end had been told */
    const char *cause;
};

struct pc_replay_sink {
    void *context;
    void (*describe)(void *context, const struct pcollect_capture *capture);
    void (*records)(void *context, const struct pcollect_records *records);
    void (*counts)(void *context, const struct pcollect_counts *counts);
};

struct pc_replay {
    struct pcollect_run run;   /* for the output: all groups of the stretch, and its label */
    struct pc_stretch stretch; /* as far as the tape had it */
    bool cut_short, done;

    struct pc_arena arena;
    struct pc_tape_entry *next;
    size_t entries_left;
    PC_VECTOR(struct pc_copy *) copies; /* that the output may point into */
    PC_VECTOR(const struct pcollect_group *) groups;
    struct pc_map last_intervals; /* their entries, by the name of the group */
    struct pc_copy *source;       /* of the capture */
    struct pcollect_capture *capture;
    bool holds_names, described;
    uint64_t wall_shift;
    struct pc_buffer history, notes; /* what goes first */
    struct pc_buffer piece;
    PC_VECTOR(struct pcollect_label) labels;
    struct pc_last_values values;
    struct pc_stretch_counts counted;
};

/* Close it even after a failure. */
int pc_replay_open(struct pc_replay *replay, const struct pc_tape *tape,
                   const struct pc_stretch *stretch, bool holds_names);
/* Plays about that many bytes, and sets `done` after the last. */
int pc_replay_step(struct pc_replay *replay, const struct pc_replay_sink *sink, size_t bytes);
/* After the output, which may use the capture until it is closed. */
void pc_replay_close(struct pc_replay *replay);

#endif
