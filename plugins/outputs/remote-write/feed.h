/* Turns intervals into queued samples: in time order for each series, which ends with a stale
 * marker. */
#ifndef PLUGINS_OUTPUTS_REMOTE_WRITE_FEED_H
#define PLUGINS_OUTPUTS_REMOTE_WRITE_FEED_H

#include "plugins/outputs/push/queue.h"
#include "plugins/outputs/series/catalog.h"

#include <limits.h>

struct pc_push_feed {
    struct pc_timeseries_catalog catalog; /* first, so that it leads back here */
    struct pc_push_queue queue;
    unsigned users;                      /* two while a reload replaces the output */
    struct pc_timeseries_table *figures; /* the queue's own series */
    uint64_t newest_ms;                  /* of any sample */
    uint64_t agent_ms;                   /* of the agent's last samples */
    uint64_t marker_ms;                  /* for series that end now */
    struct pcollect_label identity[2];
    char host_name[HOST_NAME_MAX + 1];
};

struct pc_push_feed *pc_push_feed_new(void); /* or NULL */
void pc_push_feed_free(struct pc_push_feed *feed);

int pc_push_feed_configure(struct pc_push_feed *feed, const struct pcollect_host *host,
                           const struct pcollect_run *run);
int pc_push_feed_counts(struct pc_push_feed *feed, const struct pcollect_host *host,
                        const struct pcollect_counts *counts);

/* Queues a stale marker for every series that has none yet. */
void pc_push_feed_end(struct pc_push_feed *feed);

#endif
