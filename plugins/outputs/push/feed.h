/* Turns intervals into queued samples: in time order for each series, which ends with a stale
 * marker. */
#ifndef PLUGINS_OUTPUTS_PUSH_FEED_H
#define PLUGINS_OUTPUTS_PUSH_FEED_H

#include "plugins/outputs/push/queue.h"
#include "plugins/outputs/series/catalog.h"
#include "plugins/outputs/series/names.h"

#include <limits.h>

/* Samples of one table and one time, which are queued one after the other. */
struct pc_push_round {
    struct pc_push_queue *queue;
    const struct pc_buffer *source; /* as `describe_source` gave it */
    uint64_t time_ms;
    uint64_t start_ms; /* of the totals that have no origin of their own */
    /* For the format, and zero at first: what it has open in the queue's batch. */
    const struct pc_family *family;
    size_t marks[4];
};

/* The queue's own series, in this order. `prefix` is the format's name and "_". */
enum { PC_PUSH_FIGURE_COUNT = 4 };
// clang-format off
#define PC_PUSH_FIGURES(prefix) {                                                                  \
    {PC_SERIES_AGENT prefix "sent_samples_total", "Samples that the receiver took."},              \
    {PC_SERIES_AGENT prefix "dropped_samples_total", "Samples rejected, or past the queue's limit."}, \
    {PC_SERIES_AGENT prefix "failed_requests_total", "Requests that were not taken."},             \
    {PC_SERIES_AGENT prefix "queue_bytes", "Compressed samples that wait to be sent."}}
// clang-format on

/* How an output that pushes spells its series. */
struct pc_push_format {
    struct pc_push_protocol protocol;
    struct pc_timeseries_encoding encoding;
    struct pc_figure figures[PC_PUSH_FIGURE_COUNT];
    /* Appends what says whose samples they are. If this is NULL, each series has the labels `job`
     * and `instance` for that. */
    void (*describe_source)(struct pc_buffer *source, const struct pcollect_host *host,
                            const struct pcollect_run *run, const char *host_name);
    /* Queues the series' current value. */
    void (*add)(struct pc_push_round *round, const struct pc_family *family,
                const struct pc_timeseries *series);
    /* Queues the marker that tells the receiver that the series has ended. With `kept` it is a
     * histogram that goes on, and only its buckets that are not among those bounds end. */
    void (*add_stale)(struct pc_push_round *round, const struct pc_family *family,
                      const struct pc_timeseries *series, const struct pc_bounds *kept);
};

struct pc_push_feed {
    struct pc_timeseries_catalog catalog; /* first, so that it leads back here */
    const struct pc_push_format *format;
    struct pc_push_queue queue;
    struct pc_buffer source;
    unsigned users;                      /* two while a reload replaces the output */
    struct pc_timeseries_table *figures; /* the queue's own series */
    uint64_t run_start_ms;               /* known from the first interval on */
    uint64_t newest_ms;                  /* of any sample */
    uint64_t agent_ms;                   /* of the agent's last samples */
    uint64_t marker_ms;                  /* for series that end now */
    struct pcollect_label identity[2];
    char host_name[HOST_NAME_MAX + 1];
};

struct pc_push_feed *pc_push_feed_new(const struct pc_push_format *format); /* or NULL */
void pc_push_feed_free(struct pc_push_feed *feed);

int pc_push_feed_configure(struct pc_push_feed *feed, const struct pcollect_host *host,
                           const struct pcollect_run *run);
int pc_push_feed_counts(struct pc_push_feed *feed, const struct pcollect_host *host,
                        const struct pcollect_counts *counts);

/* Queues a stale marker for every series that has none yet. */
void pc_push_feed_end(struct pc_push_feed *feed);

#endif
