#include "plugins/outputs/push/output.h"

#include "plugins/outputs/push/sender.h"

#include <errno.h>
#include <stdlib.h>

struct output {
    const struct pcollect_host *host;
    struct pc_push_feed *feed;
    struct pc_push_sender *sender;
};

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
int pc_push_output_drain(void *state)
{
    struct output *output = state;
    if (output->feed->users > 1)
        return pc_push_sender_give_way(output->sender);
    pc_push_feed_end(output->feed);
    return pc_push_sender_hurry(output->sender);
}

int pc_push_output_close(void *state)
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
int pc_push_output_open(const struct pc_push_format *format, const struct pcollect_host *host,
                        void *replaced, void **state)
{
    const struct output *previous = replaced;
    struct output *output = calloc(1, sizeof(*output));
    if (!output)
        return -ENOMEM;
    output->host = host;
    if (previous && has_same(host, previous->host, "url") &&
        has_same(host, previous->host, "tenant"))
        (output->feed = previous->feed)->users++;
    else if (!(output->feed = pc_push_feed_new(format))) {
        free(output);
        return -ENOMEM;
    }
    int result = pc_push_sender_open(&output->sender, host, &output->feed->queue);
    if (result < 0)
        pc_push_output_close(output);
    else
        *state = output;
    return result;
}

int pc_push_output_configure(void *state, const struct pcollect_run *run)
{
    struct output *output = state;
    output->feed->queue.limit = output->host->option_number(output->host, "queue");
    int result = pc_push_feed_configure(output->feed, output->host, run);
    pc_push_sender_wake(output->sender);
    return result;
}

int pc_push_output_counts(void *state, const struct pcollect_counts *counts)
{
    struct output *output = state;
    int result = pc_push_feed_counts(output->feed, output->host, counts);
    pc_push_sender_wake(output->sender);
    return result;
}
