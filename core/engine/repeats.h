/* Running the command more than once. */
#ifndef CORE_ENGINE_REPEATS_H
#define CORE_ENGINE_REPEATS_H

#include "lib/base/vector.h"

#include <pcollect/pcollect.h>

/* A zeroed one is before the first run. */
struct pc_repeats {
    uint64_t begun; /* runs, warm-ups included */
    bool between;   /* one has been ended, and the next has not begun */
    /* Its `run` is 0 while what is counted is thrown away: in warm-ups, and between runs. */
    struct pcollect_repetition current;
    uint64_t started_ns, ended_ns; /* of the command; the second is 0 while it runs */
    bool keeps_events;             /* they can stay open from run to run */
    bool left_something;           /* the last run did, so that they cannot this time */
    PC_VECTOR(int) anchors;
    uint64_t paused_before_ns; /* the engine's paused time when the run started */
};

/* Whether the config asks for repeats or warm-ups. */
bool pc_engine_repeats(const struct pcollect_engine *engine);

/* As the engine stops: delivers what there is of a run that has not been ended. */
void pc_repeats_abandon(struct pcollect_engine *engine);

void pc_repeats_free(struct pc_repeats *repeats);

#endif
