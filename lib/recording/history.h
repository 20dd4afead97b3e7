/* The maps, names and forks that a new file needs in order to stand alone. They are kept as they
 * came, with their times, less those that later ones have made pointless. A zeroed one is empty. */
#ifndef LIB_RECORDING_HISTORY_H
#define LIB_RECORDING_HISTORY_H

#include "lib/base/buffer.h"

#include <pcollect/recording.h>

/* A task's last samples can come a round after its exit, and are written two rounds after that. */
enum { PC_HISTORY_RECENT_ROUNDS = 4 };

static inline bool pc_history_takes(const struct perf_event_header *record)
{
    enum {
        TAKEN = 1 << PERF_RECORD_MMAP | 1 << PERF_RECORD_MMAP2 | 1 << PERF_RECORD_COMM |
                1 << PERF_RECORD_FORK | 1 << PERF_RECORD_EXIT | 1 << PERF_RECORD_KSYMBOL |
                1 << PERF_RECORD_CGROUP
    };
    return record->type < 32 && (TAKEN >> record->type & 1);
}

struct pc_history {
    struct pc_buffer records;
    size_t pruned_length;
    size_t round_ends[PC_HISTORY_RECENT_ROUNDS]; /* the length at each, the oldest first */
};

/* Both return 0 or -ENOMEM. */
int pc_history_add(struct pc_history *history, const struct pcollect_records *records);
/* Also gives every record the event id `id`. */
int pc_history_prune(struct pc_history *history, const struct pcollect_capture *capture,
                     uint64_t id);

#endif
