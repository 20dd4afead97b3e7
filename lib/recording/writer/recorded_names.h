/* The names that a recording holds. They come from the namer some time after their samples.
 * In a zeroed struct there is no namer, and every call does nothing. */
#ifndef LIB_RECORDING_WRITER_RECORDED_NAMES_H
#define LIB_RECORDING_WRITER_RECORDED_NAMES_H

#include "lib/base/vector.h"
#include "lib/recording/namer.h"
#include "lib/recording/names.h"

#include <pcollect/plugin.h>

/* Where something ends in a buffer, and the round that it is of, from 1. */
struct pc_round_end {
    uint64_t round;
    size_t end;
};

struct pc_recorded_names {
    const struct pcollect_host *host;
    const struct pcollect_namer *namer;
    struct pc_naming *naming;
    struct pcollect_timer *timer;
    uint64_t hurry_until_ns;
    uint64_t rounds; /* that the namer has worked through */
    bool rotates, warned;
    struct pc_buffer taken, notes;
    /* With rotation: what this file has, and what the rounds that are not yet written need. */
    struct pc_seen seen;
    PC_VECTOR(struct pc_round_end) taken_ends;
};

int pc_recorded_names_open(struct pc_recorded_names *names, const struct pcollect_host *host,
                           bool rotates);
void pc_recorded_names_close(struct pc_recorded_names *names);

void pc_recorded_names_describe(struct pc_recorded_names *names,
                                const struct pcollect_capture *capture);
void pc_recorded_names_feed(struct pc_recorded_names *names,
                            const struct pcollect_records *records);
/* Waits until all that was fed is named, and warns if some is not. */
void pc_recorded_names_catch_up(struct pc_recorded_names *names);

/* For a user that keeps the notes itself: leaves in `taken` what is new, as the namer gave it. */
void pc_recorded_names_take_all(struct pc_recorded_names *names);

/* These two fill `notes`, under the event id: with what is new, and with what a new file needs. */
void pc_recorded_names_take(struct pc_recorded_names *names, uint64_t id);
void pc_recorded_names_restate(struct pc_recorded_names *names, uint64_t id);
/* The records up to the end of this round have been written. */
void pc_recorded_names_forget(struct pc_recorded_names *names, uint64_t round);

#endif
