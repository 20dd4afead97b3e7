#include "plugins/outputs/remote-write/feed.h"

#include "lib/base/clock.h"
#include "lib/base/map.h"
#include "plugins/outputs/remote-write/protocol.h"
#include "plugins/outputs/series/names.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    AGENT_SPACING_MS = 900, /* so that intervals of a second each bring the agent's figures */
    /* After a longer step back, the earlier time was the wrong one, and is not waited for. */
    LONGEST_CLOCK_STEP_MS = 10 * 60 * 1000
};

enum figure { SENT, DROPPED, FAILED, QUEUED, FIGURES };

/* The protocol carries no help text. */
static const struct pc_figure figures[FIGURES] = {
    [SENT] = {PC_SERIES_AGENT "remote_write_sent_samples_total", ""},
    [DROPPED] = {PC_SERIES_AGENT "remote_write_dropped_samples_total", ""},
    [FAILED] = {PC_SERIES_AGENT "remote_write_failed_requests_total", ""},
    [QUEUED] = {PC_SERIES_AGENT "remote_write_queue_bytes", ""},
};

static bool has_value(const struct pc_timeseries_table *table, const struct pc_timeseries *series)
{
    return series->round != 0 && series->round == table->round;
}

/* Without memory for the map no marker is sent: a false one would hide a live series. */
static void retire(struct pc_timeseries_catalog *catalog, const struct pc_timeseries_table *table,
                   const struct pc_timeseries_table *successor)
{
    struct pc_push_feed *feed = (struct pc_push_feed *)catalog;
    struct pc_map kept = {0};
    int result = 0;
    if (successor)
        PC_EACH_SERIES (series, successor)
            if (result == 0 && has_value(successor, series))
                result = pc_map_put(&kept, series->key, series->key_length, (void *)family);
    PC_EACH_SERIES (series, table) {
        if (result < 0 || !has_value(table, series))
            continue;
        const struct pc_family *heir = pc_map_get(&kept, series->key, series->key_length);
        if (!heir || series->form == PC_FORM_BUCKETS)
            pc_remote_write_add_stale(&feed->queue, family, series, heir ? heir->bounds : NULL,
                                      feed->marker_ms);
    }
    pc_map_free(&kept);
}

struct pc_push_feed *pc_push_feed_new(void)
{
    struct pc_push_feed *feed = calloc(1, sizeof(*feed));
    if (!feed)
        return NULL;
    /* A scraper would add these. Without them, every machine would write the same series. */
    gethostname(feed->host_name, sizeof(feed->host_name) - 1);
    feed->identity[0] = (struct pcollect_label){"instance", feed->host_name};
    feed->identity[1] = (struct pcollect_label){"job", "pcollect"};
    pc_timeseries_catalog_init(&feed->catalog);
    feed->catalog.encoding =
        (struct pc_timeseries_encoding){.key = pc_remote_write_encode_key,
                                        .bound = pc_remote_write_encode_bound,
                                        .default_labels = feed->identity,
                                        .default_label_count = PC_COUNT(feed->identity)};
    feed->catalog.retire = retire;
    feed->queue.protocol = &pc_remote_write_protocol;
    feed->users = 1;
    return feed;
}

void pc_push_feed_free(struct pc_push_feed *feed)
{
    pc_push_queue_clear(&feed->queue);
    pc_timeseries_catalog_free(&feed->catalog);
    pc_timeseries_table_free(feed->figures);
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
    const uint64_t counts[FIGURES] = {[SENT] = queue->sent_samples,
                                      [DROPPED] = queue->dropped_samples,
                                      [FAILED] = queue->failed_requests,
                                      [QUEUED] = queue->bytes};
    pc_timeseries_start_round(table);
    for (int i = 0; i < FIGURES; i++)
        pc_timeseries_set_count(table, table->first[i].first, counts[i]);
}

int pc_push_feed_configure(struct pc_push_feed *feed, const struct pcollect_host *host,
                           const struct pcollect_run *run)
{
    mark_after_newest(feed);
    struct pc_timeseries_table *table = pc_timeseries_table_new_fixed(
        &feed->catalog.encoding, run->labels, run->label_count, figures, FIGURES);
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
    PC_EACH_SERIES (series, table) {
        if (has_value(table, series))
            pc_remote_write_add(&feed->queue, family, series, time_ms);
        else if (series->round != 0 && series->round + 1 == table->round)
            pc_remote_write_add_stale(&feed->queue, family, series, NULL, time_ms);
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
    }
    feed->agent_ms = 0;
}
