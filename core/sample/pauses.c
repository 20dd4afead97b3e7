/* Pauses. A sample is judged by its own time, since it may be drained long after it was taken. */
#include "core/sample/state.h"
#include "lib/base/clock.h"

#include <sys/param.h>

/* What they have counted and lost is added, or for an event that is paused, passed over. */
static void read_events(struct pc_sampler *sampler)
{
    for (size_t cpu = 0; cpu < sampler->rings.by_cpu.count; cpu++) {
        struct pc_ring *ring = sampler->rings.by_cpu.items[cpu];
        if (ring && sampler->live)
            pc_sampler_read_ring(ring, false);
        /* A head start can end before there is a capture to report to. */
        for (size_t i = 0; ring && !sampler->live && i < ring->feeds.count; i++) {
            struct pc_sampler_feed *feed = (struct pc_sampler_feed *)ring->feeds.items[i];
            if (feed->event && feed->event->paused)
                pc_sampler_read_feed(feed);
        }
    }
}

static void end_pause(struct pc_live_capture *live, uint64_t now_ns)
{
    if (live->paused_ns && now_ns > live->paused_ns)
        pc_live_capture_note(live, NULL,
                             &(struct pcollect_note){.kind = PCOLLECT_NOTE_PAUSE,
                                                     .time_ns = now_ns,
                                                     .paused_ns = now_ns - live->paused_ns});
    live->paused_ns = 0;
}

/* Counts are read just within the time that is sampled, so that none of them lacks its sample. */
void pc_sampler_pause(struct pc_sampler *sampler, const bool *chosen, bool paused)
{
    uint64_t before_ns = pc_clock_ns(CLOCK_MONOTONIC);
    read_events(sampler);
    uint64_t edge_ns = paused ? pc_clock_ns(CLOCK_MONOTONIC) : before_ns;
    for (size_t i = 0; i < sampler->plan->events.count; i++) {
        struct pc_sampled_event *event = &sampler->events[i];
        if (!chosen[sampler->plan->events.items[i]->quantity->index])
            continue;
        event->paused = paused;
        event->edge_ns = edge_ns;
        /* Tasks are partway through a period at each end of a pause. */
        event->count.unfinished_periods += paused;
        if (event == sampler->waits.event)
            pc_waits_set_paused(sampler, paused, edge_ns);
    }
    if (sampler->live && !paused)
        end_pause(sampler->live, edge_ns);
}

void pc_live_capture_follow_pauses(struct pc_live_capture *live, bool final)
{
    uint64_t since_ns = live->drained_ns;
    for (size_t i = 0; i < live->samplers.count; i++) {
        const struct pc_sampler *sampler = live->samplers.items[i];
        if (!pc_collection_is_paused(sampler->collection))
            return;
        for (size_t j = 0; j < sampler->plan->events.count; j++)
            since_ns = MAX(since_ns, sampler->events[j].edge_ns);
    }
    live->paused_ns = live->paused_ns ?: since_ns;
    if (!final && !live->context->account_wanted)
        return;
    uint64_t now_ns = pc_clock_ns(CLOCK_MONOTONIC);
    end_pause(live, now_ns);
    live->paused_ns = final ? 0 : now_ns;
}

/* A thread that falls asleep in a pause and wakes after it needs the stack that it left with. */
bool pc_sampler_runs_in_pause(const struct pc_sampler *sampler, const struct pc_instance *instance)
{
    for (size_t i = 0; i < instance->kernel_group->count; i++)
        if (&sampler->events[instance->kernel_group->events[i]->index] == sampler->waits.event)
            return true;
    return false;
}
