/* A sampler's life, and the descriptors that the open stage hands it. */
#include "core/kernel/calls.h"
#include "core/plan/placement.h"
#include "core/sample/state.h"
#include "lib/base/error.h"
#include "lib/base/file.h"

#include <fcntl.h>
#include <stdlib.h>

static int index_counters(struct pc_sampler *sampler)
{
    const struct pc_plan *plan = sampler->plan;
    sampler->counters =
        PC_NEW(&sampler->arena, struct pc_sampled_counter, plan->counters.count + 1);
    if (!sampler->counters)
        return -ENOMEM;
    for (; sampler->counter_count < plan->counters.count; sampler->counter_count++) {
        struct pc_sampled_counter *sampled = &sampler->counters[sampler->counter_count];
        sampled->counter = plan->counters.items[sampler->counter_count];
        if (pc_map_put(&sampler->counters_by_address, &sampled->counter, sizeof(void *), sampled) <
            0)
            return -ENOMEM;
    }
    return 0;
}

static void read_rate_limit(struct pc_sampler *sampler)
{
    const struct pc_group_settings *settings = sampler->plan->settings;
    uint64_t asked = settings->frequency;
    long long limit =
        sampler->context->sysfs.live
            ? pc_read_number(AT_FDCWD, "/proc/sys/kernel/perf_event_max_sample_rate", 0)
            : 0;
    sampler->highest_frequency = limit > 0 ? (uint64_t)limit : UINT64_MAX;
    for (size_t i = 0; i < sampler->counter_count; i++) {
        const struct perf_event_attr *attr = &sampler->counters[i].counter->attr.fields;
        if (attr->freq && attr->sample_freq > asked)
            asked = attr->sample_freq;
    }
    if (asked > sampler->highest_frequency)
        pc_log(sampler->context, PCOLLECT_LOG_WARNING,
               "group '%s' samples at %lld Hz, not %llu: that is kernel.perf_event_max_sample_rate",
               settings->name, limit, (unsigned long long)asked);
}

/* Before Linux 6.12, new threads and children cannot inherit samples that carry values. */
static int place_value_carriers(struct pc_sampler *sampler, struct pcollect_error *error)
{
    struct pc_plan *plan = sampler->plan;
    enum pc_target target = plan->settings->target;
    bool moved = false;
    for (size_t i = 0; i < plan->batches.count; i++) {
        struct pc_batch *batch = &plan->batches.items[i];
        if ((target != PC_TARGET_COMMAND && target != PC_TARGET_PROCESSES) ||
            !pc_batch_carries_values(batch))
            continue;
        if (!moved && pc_sampler_can_inherit_values(sampler))
            return 0;
        if (target == PC_TARGET_PROCESSES)
            return pc_fail(error, -ENODEV,
                           "%s: before Linux 6.12 the modifier S cannot follow a process's new "
                           "threads and children; watch its cgroup (-G) or single threads (-t)",
                           batch->counters[0]->event->item->origin);
        batch->flags |= PCOLLECT_EVENT_NO_INHERIT;
        moved = true;
    }
    return moved ? pc_plan_sites(plan, error) : 0;
}

int pc_sampler_new(struct pc_sampler **sampler, struct pc_plan *plan, struct pcollect_error *error)
{
    struct pc_sampler *made = calloc(1, sizeof *made);
    *sampler = NULL;
    if (!made)
        return pc_no_memory(error);
    made->plan = plan;
    made->context = plan->context;
    int result = pc_topology_load(&plan->context->topology) ?: index_counters(made);
    result = result < 0 ? pc_fail_system(error, result, "cannot prepare sampling")
                        : place_value_carriers(made, error);
    if (result < 0) {
        pc_sampler_free(made);
        return result;
    }
    read_rate_limit(made);
    pc_rings_choose_size(made);
    *sampler = made;
    return 0;
}

void pc_sampler_free(struct pc_sampler *sampler)
{
    if (!sampler)
        return;
    if (sampler->sampling)
        pc_sampling_forget(sampler->sampling, sampler);
    pc_rings_close(sampler);
    pc_map_free(&sampler->counters_by_address);
    pc_map_free(&sampler->feeds);
    pc_buffer_free(&sampler->prologue);
    pc_map_free(&sampler->tracked);
    pc_arena_free(&sampler->arena);
    free(sampler);
}

int pc_sampler_adopt(struct pc_sampler *sampler, const struct pc_sampled_batch *opened,
                     struct pcollect_error *error)
{
    int result =
        pc_rings_open(sampler, opened->cpu, error) ?: pc_trackers_cover(sampler, opened, error);
    for (size_t i = 0; result == 0 && i < opened->batch->count; i++) {
        const struct pc_counter *counter = opened->batch->counters[i];
        struct pc_feed *feed;
        if (opened->fds[i] < 0)
            continue;
        result = pc_ring_add_feed(sampler->rings.items[opened->cpu], opened->fds[i],
                                  pc_sampler_counter(sampler, counter), &feed);
        if (result == 0) {
            feed->on_task = opened->tid >= 0;
        } else {
            pc_sampler_release(sampler, opened);
            result = pc_fail_system(error, result, "cannot take samples of '%s' on CPU %d",
                                    counter->event->quantity.name, opened->cpu);
        }
    }
    return result;
}

/* A descriptor can be asked for its id, but releasing must work even when that fails. */
static struct pc_feed *find_feed(const struct pc_ring *ring, int fd)
{
    uint64_t id;
    if (pc_perf_ioctl(fd, PERF_EVENT_IOC_ID, (unsigned long)&id) == 0)
        return pc_map_get(&ring->sampler->feeds, &id, sizeof id);
    for (size_t i = 0; i < ring->feeds.count; i++)
        if (ring->feeds.items[i]->fd == fd)
            return ring->feeds.items[i];
    return NULL;
}

void pc_sampler_release(struct pc_sampler *sampler, const struct pc_sampled_batch *opened)
{
    struct pc_ring *ring =
        (size_t)opened->cpu < sampler->rings.count ? sampler->rings.items[opened->cpu] : NULL;
    if (!ring)
        return;
    if (sampler->sampling) {
        pc_sampling_announce(sampler->sampling);
        for (size_t i = 0; i < opened->batch->count; i++)
            if (opened->fds[i] >= 0)
                pc_perf_ioctl(opened->fds[i], PERF_EVENT_IOC_DISABLE, 0);
        pc_ring_drain(ring);
    }
    for (size_t i = 0; i < opened->batch->count; i++) {
        struct pc_feed *feed = opened->fds[i] < 0 ? NULL : find_feed(ring, opened->fds[i]);
        if (feed && sampler->sampling)
            pc_feed_report_losses(ring, feed);
        if (feed)
            pc_ring_remove_feed(ring, feed);
    }
}
