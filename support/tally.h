/* What each event's records add up to. A zeroed tally is empty. */
#ifndef SUPPORT_TALLY_H
#define SUPPORT_TALLY_H

#include "support/arena.h"
#include "support/map.h"
#include "support/record.h"
#include "support/vector.h"

struct pc_event_tally {
    uint64_t samples, period, throttles;
    uint64_t lost, lost_in_rings, lost_at_end; /* see pc_tally_lost */
};

/* How much of one event a sample stands for. */
struct pc_share {
    const struct pcollect_capture_event *event;
    uint64_t period;
};

struct pc_tally {
    PC_VECTOR(struct pc_event_tally) events; /* see pc_tally_of */
    PC_VECTOR(struct pc_share) shares;       /* of the latest sample */
    uint64_t lost_sideband;                  /* maps, names and the like */
    bool has_lost_at_end;
    struct pc_map last_values;
    struct pc_arena arena;
};

/* Counts a sample and fills `shares`: one, or for a sample that carries its group's values (":S"),
 * one for each member that has advanced since the sample before. Give each sample once, in the
 * order of arrival or of time. Both return 0 or -ENOMEM. */
int pc_tally_sample(struct pc_tally *tally, const struct pcollect_capture *capture,
                    const struct pcollect_sample *sample);
int pc_tally_sideband(struct pc_tally *tally, const struct perf_event_header *record,
                      const struct pc_sideband *sideband);

struct pc_event_tally pc_tally_of(const struct pc_tally *tally,
                                  const struct pcollect_capture_event *event);
uint64_t pc_tally_lost(const struct pc_tally *tally, const struct pcollect_capture_event *event);
void pc_tally_free(struct pc_tally *tally);

#endif
