/*
 * Trackers: dummy events that report maps, names, forks and exits. They are on every CPU, because a
 * task can map a file on one that is not sampled. They are apart from the sampled events, so that
 * the kernel counts lost samples and other lost records apart.
 *
 * But each fork copies each inherited event, for some 6 µs. So a command's profile, whose samples
 * are only statistics, has its first event do this work.
 */
#include "core/kernel/calls.h"
#include "core/sample/state.h"
#include "lib/base/clock.h"
#include "lib/base/error.h"
#include "lib/base/file.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>

static int open_tracker(struct pc_ring *ring, pid_t tid, struct pc_sampler_feed **feed)
{
    struct perf_event_attr attr = pc_sampler_tracker_attr(pc_sampler_of_ring(ring));
    attr.inherit = tid >= 0;
    attr.disabled = attr.enable_on_exec = tid == 0;
    int fd = pc_perf_open(&attr, tid, ring->cpu, -1, 0);
    if (fd == -ESRCH || fd == -ENODEV) /* the thread or the CPU has just gone */
        return 0;
    int result = fd < 0 ? fd : pc_sampler_add_feed(ring, fd, NULL, feed);
    if (fd >= 0 && result < 0)
        pc_perf_close(fd);
    return result;
}

static bool is_tracked(const struct pc_sampler *sampler, pid_t tid, int cpu)
{
    int key[2] = {tid, cpu};
    return pc_map_get(&sampler->tracked, key, sizeof key);
}

static int mark_tracked(struct pc_sampler *sampler, pid_t tid, int cpu)
{
    int *key = pc_arena_copy(&sampler->arena, (int[]){tid, cpu}, 2 * sizeof *key);
    return key ? pc_map_put(&sampler->tracked, key, 2 * sizeof *key, key) : -ENOMEM;
}

/* A thread of -1 is the whole CPU, and 0 is the command. */
static int track(struct pc_sampler *sampler, pid_t tid)
{
    for (int cpu = 0; (size_t)cpu < sampler->rings.by_cpu.count; cpu++) {
        struct pc_ring *ring = sampler->rings.by_cpu.items[cpu];
        struct pc_sampler_feed *feed = NULL;
        if (!ring || is_tracked(sampler, tid, cpu))
            continue;
        int result = open_tracker(ring, tid, &feed) ?: mark_tracked(sampler, tid, cpu);
        if (tid < 0)
            ring->state = feed;
        if (result < 0)
            return result;
    }
    return 0;
}

static int track_listed_thread(void *sampler, const struct dirent *entry)
{
    return track(sampler, (pid_t)strtol(entry->d_name, NULL, 10));
}

/* Any thread of a process can change the maps of all. */
static int track_siblings(struct pc_sampler *sampler, pid_t tid)
{
    char path[32];
    snprintf(path, sizeof path, "/proc/%d/task", tid);
    int result = pc_list_directory(AT_FDCWD, path, track_listed_thread, sampler);
    return result == -ENOENT || result == -ESRCH ? 0 : result;
}

int pc_trackers_cover(struct pc_sampler *sampler, pid_t tid, const struct pc_instance *instance,
                      struct pcollect_error *error)
{
    enum pc_target target = sampler->plan->settings->target;
    int result = 0;
    if (is_tracked(sampler, tid, instance->cpu))
        return 0;
    if (target != PC_TARGET_COMMAND)
        result = track(sampler, tid);
    else if (instance->fds[0] >= 0 && pc_event_tracks(sampler, instance->kernel_group->events[0]))
        result = mark_tracked(sampler, 0, instance->cpu);
    if (result == 0 && target == PC_TARGET_THREADS)
        result = track_siblings(sampler, tid);
    return result < 0 ? pc_fail_system(error, result, "cannot follow maps and process names") : 0;
}

/* The tracker of a CPU that has been away stays dead, and cannot be told from a live one. */
static int replace_tracker(struct pc_ring *ring)
{
    struct pc_sampler_feed *old = ring->state, *fresh = old;
    int result = open_tracker(ring, -1, &fresh);
    ring->state = fresh;
    if (old && old != fresh) {
        pc_sampler_report_losses(ring, old);
        pc_sampler_remove_feed(ring, old);
    }
    return result;
}

int pc_trackers_cover_rest(struct pc_sampler *sampler)
{
    if (sampler->plan->settings->target == PC_TARGET_COMMAND)
        return track(sampler, 0);
    return pc_plan_follows_tasks(sampler->plan) ? 0 : pc_rings_open(&sampler->rings, -1, NULL) ?: track(sampler, -1);
}

static void set_lacking(struct pc_sampler *sampler, bool lacking)
{
    static const char reason[] =
        "maps and process names cannot be followed on every CPU, so samples may be misnamed";
    uint64_t now = pc_clock_ns(CLOCK_MONOTONIC);
    if (lacking && !sampler->lacks_trackers)
        pc_sampler_gap(sampler, reason, now, 0);
    else if (!lacking && sampler->lacks_trackers)
        pc_sampler_end_gap(sampler, reason, now);
    sampler->lacks_trackers = lacking;
}

void pc_trackers_follow_cpus(struct pc_sampler *sampler)
{
    if (!sampler->live || !sampler->sideband_id || pc_plan_follows_tasks(sampler->plan))
        return;
    pc_live_capture_announce(sampler->live);
    int result = 0;
    for (size_t cpu = 0; result == 0 && cpu < sampler->rings.by_cpu.count; cpu++)
        if (is_tracked(sampler, -1, (int)cpu))
            result = replace_tracker(sampler->rings.by_cpu.items[cpu]);
    result = result ?: pc_trackers_cover_rest(sampler);
    set_lacking(sampler, result < 0);
    if (result < 0)
        pc_log(sampler->context, PCOLLECT_LOG_WARNING,
               "group '%s' cannot follow maps and process names on every CPU: %s",
               sampler->plan->settings->name, strerror(-result));
}

size_t pc_sampler_descriptors(const struct pc_sampler *sampler, size_t tasks)
{
    enum pc_target target = sampler->plan->settings->target;
    bool on_tasks = target == PC_TARGET_PROCESSES || target == PC_TARGET_THREADS;
    size_t trackers = on_tasks ? tasks : 1;
    if (sampler->plan->events.count && pc_event_tracks(sampler, sampler->plan->events.items[0]))
        trackers = 0;
    return (1 + trackers + (sampler->waits.event != NULL)) *
           pc_cpuset_count(&sampler->context->topology.online);
}
