/* The maps, names and forks that a new file needs in order to stand alone. They are kept as they
 * came, with their times, less those that later ones have made pointless. A zeroed one is empty. */
#ifndef PLUGINS_PERF_HISTORY_H
#define PLUGINS_PERF_HISTORY_H

#include "support/buffer.h"

#include <pcollect/recording.h>

struct pc_perf_history {
    struct pc_buffer records;
    size_t pruned_length;
    size_t round_ends[2]; /* the length at the last two rounds, the older first */
};

/* Both return 0 or -ENOMEM. */
int pc_perf_history_add(struct pc_perf_history *history, const struct pcollect_records *records);
/* Also gives every record the event id `id`. */
int pc_perf_history_prune(struct pc_perf_history *history, const struct pcollect_capture *capture,
                          uint64_t id);

#endif
