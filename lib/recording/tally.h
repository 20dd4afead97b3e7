/* What each event's records add up to. A zeroed tally is empty. */
#ifndef LIB_RECORDING_TALLY_H
#define LIB_RECORDING_TALLY_H

#include "lib/base/vector.h"
#include "lib/recording/cgroup_paths.h"
#include "lib/recording/last_values.h"
#include "lib/recording/ledger.h"
#include "lib/recording/record.h"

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
    const struct pc_cgroup_path *cgroup;     /* likewise, or NULL */
    struct pc_cgroup_paths cgroups;
    uint64_t lost_sideband;  /* maps, names and the like */
    uint64_t damaged;        /* records that could not be decoded */
    struct pc_ledger ledger; /* its user anchors it */
    bool has_lost_at_end;
    struct pc_last_values last_values;
};

/* A record's type tells which it is. */
union pc_decoded {
    struct pcollect_sample sample;
    struct pc_sideband sideband;
};

/* Decodes and counts a record. For a sample it fills `shares`: one, or if it carries its group's
 * values (":S"), one for each member that has advanced since the sample before. Give each record
 * once, in the order of arrival or of time. Returns 0, -EBADMSG or -ENOMEM. */
int pc_tally_record(struct pc_tally *tally, const struct pcollect_capture *capture,
                    const struct perf_event_header *record, union pc_decoded *decoded);

struct pc_event_tally pc_tally_of(const struct pc_tally *tally,
                                  const struct pcollect_capture_event *event);
uint64_t pc_tally_lost(const struct pc_tally *tally, const struct pcollect_capture_event *event);
void pc_tally_free(struct pc_tally *tally);

#endif
