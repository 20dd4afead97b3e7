/* The dummy events that report forks, exits, names and new cgroups. */
#include "core/identity/identity.h"
#include "core/kernel/calls.h"
#include "lib/base/error.h"

#include <stdlib.h>

static int open_tracker(struct pc_identity *identity, const struct pc_site *site)
{
    struct perf_event_attr attr = pc_rings_dummy(identity->rings);
    attr.task = attr.comm = attr.comm_exec = 1;
    attr.cgroup = pc_plan_tells_cgroups_apart(identity->plan);
    struct pc_tracker *tracker = malloc(sizeof(*tracker));
    int result = tracker ? PC_RESERVE(&identity->trackers, identity->trackers.count + 1) : -ENOMEM;
    int fd = result ?: pc_open_at(&attr, site, -1);
    if (fd >= 0) {
        tracker->task = site->pid;
        tracker->ring = pc_rings_on(identity->rings, site->cpu);
        result = pc_ring_add_feed(tracker->ring, &tracker->feed, fd, attr.read_format);
    }
    if (fd >= 0 && result == 0) {
        identity->trackers.items[identity->trackers.count++] = tracker;
        return site->enable_on_exec ? 0 : pc_perf_ioctl(fd, PERF_EVENT_IOC_ENABLE, 0);
    }
    if (fd >= 0)
        pc_perf_close(fd);
    free(tracker);
    return fd < 0 ? fd : result;
}

static int open_trackers(struct pc_identity *identity, struct pc_site site,
                         struct pcollect_error *error)
{
    struct pc_topology *topology = &identity->plan->context->topology;
    struct pc_cpuset cpus = topology->online;
    /* Children cannot be given a tracker later, for a CPU that comes online. */
    if (site.pid >= 0 && !identity->trackers.count)
        pc_topology_read_cpus(topology, "devices/system/cpu/present", &identity->present_cpus);
    pc_cpuset_unite(&cpus, &identity->present_cpus);
    PC_EACH_CPU (cpu, &cpus) {
        int result = pc_rings_open(identity->rings, cpu, error);
        if (result < 0)
            return result;
        site.cpu = cpu;
        result = open_tracker(identity, &site);
        if (result < 0 && result != -ENODEV) /* that CPU has just gone */
            return pc_fail_system(error, result, "cannot follow tasks as they start and end");
    }
    return 0;
}

int pc_identity_watch_cpus(struct pc_identity *identity, struct pcollect_error *error)
{
    if (identity->on_cpus)
        return 0;
    identity->on_cpus = true;
    identity->picks_tasks = pc_plan_follows_tasks(identity->plan);
    int result = pc_plan_tells_cgroups_apart(identity->plan)
                     ? pc_cgroup_index_init(&identity->cgroups, identity->plan, error)
                     : 0;
    return result ?: open_trackers(identity, (struct pc_site){.pid = -1}, error);
}

int pc_identity_watch_task(struct pc_identity *identity, struct pc_site site,
                           struct pcollect_error *error)
{
    return open_trackers(identity, site, error);
}

static void close_tracker(struct pc_identity *identity, size_t index)
{
    struct pc_tracker *tracker = identity->trackers.items[index];
    identity->trackers.items[index] = identity->trackers.items[--identity->trackers.count];
    pc_ring_remove_feed(tracker->ring, &tracker->feed);
    pc_perf_close(tracker->feed.fd);
    free(tracker);
}

/* A task's trackers are mostly the last. */
void pc_identity_unwatch_task(struct pc_identity *identity, pid_t task)
{
    size_t left = pc_cpuset_count(&identity->present_cpus) ?: SIZE_MAX;
    for (size_t i = identity->trackers.count; left && i-- > 0;) {
        if (identity->trackers.items[i]->task != task)
            continue;
        close_tracker(identity, i);
        left--;
    }
}

/* The tracker of a CPU that has been away stays dead, and cannot be told from a live one. The new
 * ones are opened first, so that the other CPUs miss nothing; a record that comes twice is
 * harmless.
 */
void pc_identity_follow_cpus(struct pc_identity *identity)
{
    struct pcollect_error error;
    size_t old = identity->trackers.count;
    identity->stale = true;
    if (!identity->on_cpus)
        return;
    if (open_trackers(identity, (struct pc_site){.pid = -1}, &error) < 0) {
        pc_log(identity->plan->context, PCOLLECT_LOG_ERROR, "%s", error.message);
        identity->blind = true;
        return;
    }
    for (size_t i = old; i-- > 0;)
        close_tracker(identity, i);
}

void pc_identity_check_losses(struct pc_identity *identity, const struct pc_ring *ring,
                              bool damaged)
{
    identity->stale |= damaged;
    for (size_t i = 0; i < identity->trackers.count; i++)
        if (identity->trackers.items[i]->ring == ring)
            identity->stale |= pc_feed_new_losses(ring, &identity->trackers.items[i]->feed) > 0;
}
