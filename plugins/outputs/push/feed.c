#include "plugins/outputs/push/feed.h"

#include "lib/base/clock.h"
#include "lib/base/map.h"
#include "plugins/outputs/series/origin.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    AGENT_SPACING_MS = 900, /* so that intervals of a second each bring the agent's figures */
    /* After a longer step back, the earlier time was the wrong one, and is not waited for. */
    LONGEST_CLOCK_STEP_MS = 10 * 60 * 1000
};

static bool has_value(const struct pc_timeseries_table *table, const struct pc_timeseries *series)
{
    return series->round != 0 && series->round == table->round;
}

static struct pc_push_round new_round(struct pc_push_feed *feed,
                                      const struct pc_timeseries_table *table, uint64_t time_ms)
{
    /* The queue is as old as the output, which a reload may have added. */
    uint64_t opened_ms = feed->catalog.agent.start_ns / PC_MILLISECOND;
    return (struct pc_push_round){.queue = &feed->queue,
                                  .source = &feed->source,
                                  .time_ms = time_ms,
                                  .start_ms =
                                      table == feed->figures ? opened_ms : feed->run_start_ms};
}

static const struct pc_bounds *bounds_named(const struct pc_timeseries_table *table,
                                            const char *name)
{
    const struct pc_family *family = table ? table->first : NULL;
    while (family && (!family->bounds || strcmp(family->name, name) != 0))
        family = family->next;
    return family ? family->bounds : NULL;
}

/* Without memory for the map no marker is sent: a false one would hide a live series. */
static void retire(struct pc_timeseries_catalog *catalog, const struct pc_timeseries_table *table,
                   const struct pc_timeseries_table *successor)
{
    struct pc_push_feed *feed = (struct pc_push_feed *)catalog;
    struct pc_push_round round = new_round(feed, table, feed->marker_ms);
    struct pc_map kept = {0};
    int result = 0;
    if (successor)
        PC_EACH_SERIES (series, successor)
            if (result == 0 && has_value(successor, series))
                result = pc_map_put(&kept, series->key, series->key_length, (void *)series);
    PC_EACH_SERIES (series, table) {
        if (result < 0 || !has_value(table, series))
            continue;
        struct pc_timeseries *heir = pc_map_get(&kept, series->key, series->key_length);
        if (heir && table->encoding->dated)
            pc_origin_inherit(heir, series);
        if (!heir || series->form == PC_FORM_BUCKETS)
            feed->format->add_stale(&round, family, series,
                                    heir ? bounds_named(successor, family->name) : NULL);
    }
    pc_map_free(&kept);
}

struct pc_push_feed *pc_push_feed_new(const struct pc_push_format *format)
{
    struct pc_push_feed *feed = calloc(1, sizeof(*feed));
    if (!feed)
        return NULL;
    /* A scraper would add these. Without them, every machine would write the same series. */
    gethostname(feed->host_name, sizeof(feed->host_name) - 1);
    feed->identity[0] = (struct pcollect_label){"instance", feed->host_name};
    feed->identity[1] = (struct pcollect_label){"job", "pcollect"};
    pc_timeseries_catalog_init(&feed->catalog);
    feed->format = format;
    feed->catalog.encoding = format->encoding;
    feed->catalog.encoding.default_labels = feed->identity;
    feed->catalog.encoding.default_label_count =
        format->describe_source ? 0 : PC_COUNT(feed->identity);
    feed->catalog.retire = retire;
    feed->queue.protocol = &format->protocol;
    feed->users = 1;
    return feed;
}

void pc_push_feed_free(struct pc_push_feed *feed)
{
    pc_push_queue_clear(&feed->queue);
    pc_timeseries_catalog_free(&feed->catalog);
    pc_timeseries_table_free(feed->figures);
    pc_buffer_free(&feed->source);
    free(feed);
}

static void mark_after_newest(struct pc_push_feed *feed)
{
    feed->marker_ms = feed->newest_ms + 1;
    uint64_t now_ms = pc_clock_ns(CLOCK_REALTIME) / PC_MILLISECOND;
    if (now_ms > feed->marker_ms)
        feed->marker_ms = now_ms;
}

static void update_figures(struct pc_timeseries_table *table, const struct pc_push_queue *queue)
{
    const uint64_t counts[PC_PUSH_FIGURE_COUNT] = {queue->sent_samples, queue->dropped_samples,
                                                   queue->failed_requests, queue->bytes};
    pc_timeseries_start_round(table);
    for (int i = 0; i < PC_PUSH_FIGURE_COUNT; i++)
        pc_timeseries_set_count(table, table->first[i].first, counts[i]);
}

/* Under another source all series are new ones, so the earlier ones end. */
static int follow_source(struct pc_push_feed *feed, const struct pcollect_host *host,
                         const struct pcollect_run *run)
{
    struct pc_buffer source = {0};
    feed->format->describe_source(&source, host, run, feed->host_name);
    if (source.failed) {
        pc_buffer_free(&source);
        return -ENOMEM;
    }
    if (source.length != feed->source.length ||
        memcmp(source.data, feed->source.data, source.length) != 0)
        pc_push_feed_end(feed);
    pc_buffer_free(&feed->source);
    feed->source = source;
    return 0;
}

int pc_push_feed_configure(struct pc_push_feed *feed, const struct pcollect_host *host,
                           const struct pcollect_run *run)
{
    if (feed->format->describe_source && follow_source(feed, host, run) < 0)
        return -ENOMEM;
    mark_after_newest(feed);
    struct pc_timeseries_table *table =
        pc_timeseries_table_new_fixed(&feed->catalog.encoding, run->labels, run->label_count,
                                      feed->format->figures, PC_PUSH_FIGURE_COUNT);
    if (!table)
        return -ENOMEM;
    update_figures(table, &feed->queue);
    if (feed->figures)
        retire(&feed->catalog, feed->figures, table);
    pc_timeseries_table_free(feed->figures);
    feed->figures = table;
    return pc_timeseries_catalog_configure(&feed->catalog, host, run);
}

static void send_round(struct pc_push_feed *feed, const struct pc_timeseries_table *table,
                       uint64_t time_ms)
{
    struct pc_push_round round = new_round(feed, table, time_ms);
    PC_EACH_SERIES (series, table) {
        if (has_value(table, series))
            feed->format->add(&round, family, series);
        else if (series->round != 0 && series->round + 1 == table->round)
            feed->format->add_stale(&round, family, series, NULL);
    }
}

static bool may_follow(uint64_t time_ms, uint64_t earlier_ms)
{
    return time_ms > earlier_ms || earlier_ms - time_ms > LONGEST_CLOCK_STEP_MS;
}

static void send_agent(struct pc_push_feed *feed, const struct pcollect_host *host,
                       uint64_t time_ms)
{
    struct pc_agent_series *agent = &feed->catalog.agent;
    if (!agent->table || !may_follow(time_ms, feed->agent_ms + AGENT_SPACING_MS))
        return;
    feed->agent_ms = time_ms;
    pc_agent_series_update(agent, host->health(host));
    send_round(feed, agent->table, time_ms);
    update_figures(feed->figures, &feed->queue);
    send_round(feed, feed->figures, time_ms);
}

/* An interval that ends no later than the one before, to the millisecond, is left out: the next
 * total has its counts. The last one is moved instead. */
int pc_push_feed_counts(struct pc_push_feed *feed, const struct pcollect_host *host,
                        const struct pcollect_counts *counts)
{
    const struct pc_timeseries_group *group =
        pc_timeseries_catalog_find(&feed->catalog, counts->group->name);
    uint64_t time_ms = counts->time_ns / PC_MILLISECOND;
    if (group && !may_follow(time_ms, group->time_ns / PC_MILLISECOND)) {
        if (!counts->last)
            return 0;
        time_ms = group->time_ns / PC_MILLISECOND + 1;
    }
    if (may_follow(time_ms, feed->newest_ms))
        feed->newest_ms = time_ms;
    feed->marker_ms = time_ms;
    feed->run_start_ms =
        feed->run_start_ms ?: (counts->time_ns - counts->elapsed_ns) / PC_MILLISECOND;
    struct pc_timeseries_table *table = pc_timeseries_catalog_update(&feed->catalog, counts);
    if (table) {
        send_round(feed, table, time_ms);
        table->served_round = table->round;
    }
    send_agent(feed, host, time_ms);
    if (counts->last) {
        mark_after_newest(feed);
        pc_timeseries_catalog_drop_ended(&feed->catalog);
    }
    return table ? 0 : -ENOMEM;
}

void pc_push_feed_end(struct pc_push_feed *feed)
{
    mark_after_newest(feed);
    pc_timeseries_catalog_end_all(&feed->catalog);
    pc_timeseries_catalog_drop_ended(&feed->catalog);
    if (feed->agent_ms) {
        retire(&feed->catalog, feed->catalog.agent.table, NULL);
        retire(&feed->catalog, feed->figures, NULL);
        /* They have no values now, so they do not end twice. */
        pc_timeseries_start_round(feed->catalog.agent.table);
        pc_timeseries_start_round(feed->figures);
    }
    feed->agent_ms = 0;
}
