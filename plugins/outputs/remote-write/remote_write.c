/* format = remote_write: pushes every interval, by version 1.0 of Prometheus's protocol. */
#include "lib/base/clock.h"
#include "plugins/outputs/push/endpoint.h"
#include "plugins/outputs/push/sender.h"
#include "plugins/outputs/remote-write/feed.h"
#include "plugins/outputs/remote-write/protocol.h"
#include "plugins/outputs/series/bounds.h"

#include <errno.h>
#include <stdlib.h>

struct output {
    const struct pcollect_host *host;
    struct pc_push_feed *feed;
    struct pc_push_sender *sender;
};

static const struct pcollect_option options[] = {
    PC_PUSH_OPTIONS("https://HOST/api/v1/write"), PC_BUCKETS_OPTION, {0}};

static int check(const struct pcollect_host *host, const struct pcollect_run *run)
{
    return pc_timeseries_check(host, run)
               ?: pc_push_endpoint_check(host, &pc_remote_write_protocol);
}

static int finish(struct output *output)
{
    struct pc_push_feed *feed = output->feed;
    pc_push_feed_end(feed);
    if (output->sender)
        pc_push_sender_drain(output->sender, output->host->patience_ns);
    pc_push_sender_close(output->sender);
    pc_push_queue_clear(&feed->queue);
    unsigned long long dropped = feed->queue.dropped_samples;
    pc_push_feed_free(feed);
    if (dropped == 0)
        return 0;
    return output->host->fail(output->host, -EIO, "%llu samples did not reach the receiver",
                              dropped);
}

/* If the output that replaces this one shares the feed, that one delivers what is queued. */
static int drain(void *state)
{
    struct output *output = state;
    if (output->feed->users > 1)
        return 0;
    pc_push_feed_end(output->feed);
    return pc_push_sender_hurry(output->sender);
}

static int close_output(void *state)
{
    struct output *output = state;
    int result = 0;
    if (--output->feed->users == 0)
        result = finish(output);
    else
        pc_push_sender_close(output->sender);
    free(output);
    return result;
}

static bool has_same(const struct pcollect_host *left, const struct pcollect_host *right,
                     const char *key)
{
    return strcmp(left->option(left, key) ?: "", right->option(right, key) ?: "") == 0;
}

/* What is queued goes on to a replacement, unless that writes somewhere else. */
static int reopen(const struct pcollect_host *host, struct pcollect_stream *stream, void *replaced,
                  void **state)
{
    const struct output *previous = replaced;
    struct output *output = calloc(1, sizeof(*output));
    (void)stream;
    if (!output)
        return -ENOMEM;
    output->host = host;
    if (previous && has_same(host, previous->host, "url") &&
        has_same(host, previous->host, "tenant"))
        (output->feed = previous->feed)->users++;
    else if (!(output->feed = pc_push_feed_new())) {
        free(output);
        return -ENOMEM;
    }
    int result = pc_push_sender_open(&output->sender, host, &output->feed->queue);
    if (result < 0)
        close_output(output);
    else
        *state = output;
    return result;
}

static int open_output(const struct pcollect_host *host, struct pcollect_stream *stream,
                       void **state)
{
    return reopen(host, stream, NULL, state);
}

static int configure(void *state, const struct pcollect_run *run)
{
    struct output *output = state;
    output->feed->queue.limit = output->host->option_number(output->host, "queue");
    int result = pc_push_feed_configure(output->feed, output->host, run);
    pc_push_sender_wake(output->sender);
    return result;
}

static int take_counts(void *state, const struct pcollect_counts *counts)
{
    struct output *output = state;
    int result = pc_push_feed_counts(output->feed, output->host, counts);
    pc_push_sender_wake(output->sender);
    return result;
}

static const struct pcollect_output format = {.size = sizeof(format),
                                              .format = "remote_write",
                                              .flags = PCOLLECT_OUTPUT_BREAKDOWNS,
                                              .options = options,
                                              .default_interval_ns = 15 * PC_SECOND,
                                              .check = check,
                                              .open = open_output,
                                              .reopen = reopen,
                                              .configure = configure,
                                              .counts = take_counts,
                                              .close = close_output,
                                              .drain = drain};

static const struct pcollect_plugin plugin = {
    .abi = PCOLLECT_ABI,
    .size = sizeof(plugin),
    .name = "remote_write",
    .description = "Pushes totals to Prometheus, or to a cluster that speaks its protocol",
    .output = &format};

PCOLLECT_PLUGIN(plugin)
