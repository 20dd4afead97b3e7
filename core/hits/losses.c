/* Hits that never reached their way: a ring was full, or the kernel wrote no record of them. */
#include "core/hits/state.h"
#include "lib/base/clock.h"

#define RING_WAS_FULL                                                                              \
    "hits were lost, because a ring was full; raise ring_size, or filter the event"

void pc_hit_job_lose(struct pc_hit_job *job, uint64_t until_ns, const char *reason)
{
    if (!job->from_rings || !job->way)
        return;
    job->results.gap(&job->results, reason);
    job->way->hits_lost(job->state, until_ns);
}

static void take_losses(struct pc_tap_feed *feed, uint64_t lost, uint64_t until_ns)
{
    feed->accounted += lost;
    if (!lost || pc_hit_job_is_paused(feed->job))
        return;
    feed->job->hits->plan->context->health.lost_samples += lost;
    pc_hit_job_lose(feed->job, until_ns, RING_WAS_FULL);
}

/* NULL for a tracker. */
static struct pc_tap_feed *tap_of(const struct pc_hits *hits, const struct pc_feed *feed)
{
    return pc_map_get(&hits->taps, &feed->kernel_id, sizeof(feed->kernel_id));
}

static void read_feed(struct pc_tap_feed *feed, uint64_t until_ns)
{
    uint64_t lost = pc_feed_read(&feed->feed);
    feed->read_ns = pc_clock_ns(CLOCK_MONOTONIC);
    feed->since_read = 0;
    take_losses(feed, lost, until_ns ?: feed->read_ns);
}

void pc_hit_losses_check_ring(struct pc_hits *hits, struct pc_ring *ring, uint64_t until_ns,
                              bool for_all)
{
    for (size_t i = 0; i < ring->feeds.count; i++) {
        struct pc_tap_feed *feed = tap_of(hits, ring->feeds.items[i]);
        if (feed)
            read_feed(feed, until_ns);
    }
    for (size_t i = 0; for_all && i < hits->jobs.count; i++)
        pc_hit_job_lose(&hits->jobs.items[i], until_ns, RING_WAS_FULL);
}

static uint64_t shortfall(const struct pc_tap_feed *feed)
{
    uint64_t accounted = feed->accounted - feed->since_read;
    return feed->feed.count > accounted ? feed->feed.count - accounted : 0;
}

/* Returns whether any visit did. */
static bool visit_taps(struct pc_hits *hits, bool (*visit)(struct pc_tap_feed *feed))
{
    bool any = false;
    for (size_t cpu = 0; cpu < hits->rings.by_cpu.count; cpu++) {
        const struct pc_ring *ring = hits->rings.by_cpu.items[cpu];
        for (size_t i = 0; ring && i < ring->feeds.count; i++) {
            struct pc_tap_feed *feed = tap_of(hits, ring->feeds.items[i]);
            any |= feed && visit(feed);
        }
    }
    return any;
}

static bool read_count(struct pc_tap_feed *feed)
{
    read_feed(feed, 0);
    return false;
}

static bool note_shortfall(struct pc_tap_feed *feed)
{
    return feed->fell_short = shortfall(feed) > 0;
}

static bool report_shortfall(struct pc_tap_feed *feed)
{
    if (!feed->fell_short || !shortfall(feed))
        return false;
    feed->accounted += shortfall(feed);
    feed->job->results.gap(&feed->job->results,
                           "the kernel counted hits of which it wrote no record");
    return true;
}

/* A hit is counted a moment before its record is written, so one look may find that still missing.
 * And the records of a drain may be newer than the count: those stand for none of it. */
void pc_hit_losses_settle(struct pc_hits *hits)
{
    visit_taps(hits, read_count);
    pc_hit_records_drain(hits);
    if (!visit_taps(hits, note_shortfall))
        return;
    visit_taps(hits, read_count);
    pc_hit_records_drain(hits);
    visit_taps(hits, report_shortfall);
}
