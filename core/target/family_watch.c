#include "core/target/family_watch.h"

#include "core/collection/gaps.h"
#include "core/kernel/calls.h"
#include "core/ring/drain.h"
#include "lib/base/clock.h"
#include "lib/base/error.h"
#include "lib/base/file.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    /* A process that runs a program takes about 600 bytes. */
    OWN_RING = 64 * 1024,
    SYSTEM_WIDE_RING = 512 * 1024,
    /* Each fork copies each inherited tracker, of which there is one for each CPU. */
    MOST_CPUS_FOR_INHERITING = 8
};

static void take_record(void *context, struct pc_ring *ring, const struct perf_event_header *record,
                        uint64_t time_ns)
{
    struct pc_family_watch *watch = context;
    (void)ring;
    watch->lost_records |= record->type == PERF_RECORD_LOST;
    if (record->type != PERF_RECORD_LOST)
        pc_family_take(&watch->family, record, time_ns, !watch->system_wide);
    pc_compat_take(&watch->compat, pc_family_watch_scope(watch), record);
}

static void check_losses(void *context, struct pc_ring *ring, bool damaged)
{
    struct pc_family_watch *watch = context;
    watch->lost_records |= damaged;
    for (size_t i = 0; i < ring->feeds.count; i++)
        watch->lost_records |= pc_feed_new_losses(ring, ring->feeds.items[i]) > 0;
}

static void begin_gaps(struct pc_family_watch *watch, uint64_t start_ns, const char *reason)
{
    for (size_t i = 0; i < watch->followers.count; i++) {
        struct pc_collection *collection = watch->followers.items[i];
        for (size_t j = 0; j < collection->subjects.count; j++)
            if (collection->subjects.items[j]->home == PC_HOME_TARGET)
                pc_gap_begin(collection, collection->subjects.items[j], NULL, start_ns, reason);
    }
}

/* What the program starts cannot be seen either, so nothing tells when the gap is over. */
static void report_drop(struct pc_family_watch *watch)
{
    struct pcollect_error reason;
    pc_fail(&reason, 0, "the program '%s' " PC_PRIVILEGED_PROGRAM, watch->family.dropped_comm);
    begin_gaps(watch, watch->family.dropped_ns, reason.message);
    pc_log(watch->context, PCOLLECT_LOG_WARNING, "%s", reason.message);
}

static bool all_are_running(const struct pc_family_watch *watch)
{
    for (size_t i = 0; i < watch->followers.count; i++)
        if (!watch->followers.items[i]->running)
            return false;
    return watch->followers.count;
}

void pc_family_watch_drain(struct pc_family_watch *watch)
{
    struct pc_family *family = &watch->family;
    uint64_t since_ns = watch->drained_ns, dropped_ns = family->dropped_ns;
    if (!watch->context)
        return;
    watch->drained_ns = pc_clock_ns(CLOCK_MONOTONIC);
    pc_rings_drain(&watch->rings, &(struct pc_ring_reader){watch, take_record, check_losses});
    if (watch->lost_records) {
        /* An exec whose maps were lost looks like one that was dropped. */
        family->dropped_ns = dropped_ns;
        family->incomplete = watch->compat.stale = true;
        pc_family_forget_execs(family);
        for (size_t i = 0; i < watch->followers.count; i++)
            pc_gap_report_everywhere(
                watch->followers.items[i], NULL, since_ns,
                "pcollect fell behind the starting of processes, and cannot tell whether the "
                "kernel stopped counting at a privileged one");
        watch->lost_records = false;
    }
    /* Until a group runs, its subjects may still change. */
    if (watch->told || !(family->dropped_ns || watch->blind.code) || !all_are_running(watch))
        return;
    watch->told = true;
    if (family->dropped_ns)
        report_drop(watch);
    else
        begin_gaps(watch, since_ns, watch->blind.message);
}

static void drain(void *watch)
{
    pc_family_watch_drain(watch);
}

/* A thread of -1 is the whole CPU, and 0 is the command. */
static int add_tracker(struct pc_family_watch *watch, pid_t tid, int cpu,
                       struct pcollect_error *error)
{
    int result = pc_rings_open(&watch->rings, cpu, error);
    if (result < 0)
        return result;
    struct perf_event_attr attr = pc_rings_dummy(&watch->rings);
    attr.mmap = attr.comm = attr.comm_exec = attr.task = 1;
    attr.inherit = tid >= 0 && watch->family.with_children;
    attr.disabled = attr.enable_on_exec = tid == 0;
    int fd = pc_perf_open(&attr, tid, cpu, -1, 0);
    if (fd == -ESRCH || fd == -ENODEV) /* the thread has gone, or the CPU is offline */
        return 0;
    struct pc_feed *feed = fd < 0 ? NULL : malloc(sizeof(*feed));
    result = fd < 0  ? fd
             : !feed ? -ENOMEM
                     : PC_RESERVE(&watch->trackers, watch->trackers.count + 1);
    if (result == 0 && (result = pc_ring_add_feed(pc_rings_on(&watch->rings, cpu), feed, fd,
                                                  attr.read_format)) == 0) {
        watch->trackers.items[watch->trackers.count++] = feed;
        return 0;
    }
    if (fd >= 0)
        pc_perf_close(fd);
    free(feed);
    return pc_fail_system(error, result, "cannot open an event for that");
}

struct tracking {
    struct pc_family_watch *watch;
    struct pc_cpuset cpus;
    struct pcollect_error *error;
    int result;
};

static int track(struct tracking *tracking, pid_t tid)
{
    PC_EACH_CPU (cpu, &tracking->cpus)
        tracking->result =
            tracking->result ?: add_tracker(tracking->watch, tid, cpu, tracking->error);
    return tracking->result;
}

static int track_listed_thread(void *tracking, const struct dirent *entry)
{
    return track(tracking, (pid_t)strtol(entry->d_name, NULL, 10));
}

static int add_trackers(struct pc_family_watch *watch, const struct pc_group_settings *settings,
                        struct pcollect_error *error)
{
    struct pc_topology *topology = &watch->context->topology;
    struct tracking tracking = {watch, topology->online, error, 0};
    if (watch->system_wide)
        return track(&tracking, -1);
    /* Children cannot be given a tracker later, for a CPU that comes online. */
    struct pc_cpuset present;
    if (pc_topology_read_cpus(topology, "devices/system/cpu/present", &present) == 0)
        pc_cpuset_unite(&tracking.cpus, &present);
    if (settings->target == PC_TARGET_COMMAND)
        return track(&tracking, 0);
    for (size_t i = 0; settings->target == PC_TARGET_THREADS && i < settings->id_count; i++)
        track(&tracking, settings->ids[i]);
    for (size_t i = 0; settings->target == PC_TARGET_PROCESSES && i < watch->family.members.count;
         i++) {
        char path[32];
        snprintf(path, sizeof(path), "/proc/%d/task", watch->family.members.items[i]->pid);
        int result = pc_list_directory(AT_FDCWD, path, track_listed_thread, &tracking);
        if (result < 0 && result != -ENOENT && result != -ESRCH)
            return tracking.result ?: pc_fail_system(error, result, "%s", path);
    }
    return tracking.result;
}

static bool may_watch_cpus(const struct pc_topology *topology)
{
    int fd = pc_open_idle(
        &(struct pc_site){.pid = -1, .cpu = pc_cpuset_next(&topology->online, -1)}, -1);
    if (fd >= 0)
        pc_perf_close(fd);
    return fd >= 0;
}

/* Inherited trackers cost each fork, and a process needs one for each thread and CPU. But for a
 * counted command on a small machine they are the quickest to start. */
static bool prefers_system_wide(const struct pc_plan *plan)
{
    return plan->settings->target != PC_TARGET_COMMAND || plan->needs.takes_records ||
           pc_cpuset_count(&plan->context->topology.online) > MOST_CPUS_FOR_INHERITING;
}

static void go_blind(struct pc_family_watch *watch, const struct pcollect_error *error)
{
    pc_fail(&watch->blind, error->code,
            "pcollect cannot tell whether the kernel stops counting at a privileged program: %s",
            error->message);
}

int pc_family_watch_open(struct pc_family_watch *watch, const struct pc_collection *collection,
                         struct pcollect_error *error)
{
    const struct pc_plan *plan = collection->plan;
    if (watch->context)
        return 0;
    int result = pc_topology_load(&plan->context->topology);
    if (result < 0)
        return pc_fail_topology(result, error);
    watch->context = plan->context;
    watch->system_wide = prefers_system_wide(plan) && may_watch_cpus(&plan->context->topology);
    watch->family.command_parent = plan->settings->target == PC_TARGET_COMMAND ? gettid() : 0;
    watch->family.with_children = plan->settings->target != PC_TARGET_THREADS;
    watch->drained_ns = pc_clock_ns(CLOCK_MONOTONIC);
    watch->drain = (struct pc_chore){.run = drain, .context = watch};
    pc_loop_add_chore(&watch->context->loop, &watch->drain);
    pc_rings_init_sized(&watch->rings, watch->context,
                        watch->system_wide ? SYSTEM_WIDE_RING : OWN_RING);
    result = add_trackers(watch, plan->settings, error);
    if (result == -EMFILE)
        return pc_fail_at(error, result, "cannot follow the processes that the target starts");
    if (result < 0)
        go_blind(watch, error);
    return 0;
}

void pc_family_watch_close(struct pc_family_watch *watch)
{
    pc_family_free(&watch->family);
    pc_compat_free(&watch->compat);
    free(watch->followers.items);
    if (!watch->context)
        return;
    pc_loop_remove_chore(&watch->context->loop, &watch->drain);
    for (size_t i = 0; i < watch->trackers.count; i++) {
        pc_perf_close(watch->trackers.items[i]->fd);
        free(watch->trackers.items[i]);
    }
    pc_rings_free(&watch->rings);
    free(watch->trackers.items);
}

int pc_family_watch_follow(struct pc_family_watch *watch, struct pc_collection *collection)
{
    return PC_PUSH(&watch->followers, collection);
}

void pc_family_watch_unfollow(struct pc_family_watch *watch, const struct pc_collection *collection)
{
    for (size_t i = watch->followers.count; i-- > 0;)
        if (watch->followers.items[i] == collection)
            watch->followers.items[i] = watch->followers.items[--watch->followers.count];
}

static void remove_tracker(struct pc_family_watch *watch, struct pc_ring *ring)
{
    struct pc_feed *feed = ring->feeds.items[0];
    for (size_t i = watch->trackers.count; i-- > 0;)
        if (watch->trackers.items[i] == feed)
            watch->trackers.items[i] = watch->trackers.items[--watch->trackers.count];
    pc_ring_remove_feed(ring, feed);
    pc_perf_close(feed->fd);
    free(feed);
}

/* The tracker of a CPU that has been offline stays dead. */
void pc_family_watch_follow_cpus(struct pc_family_watch *watch, const struct pc_cpuset *lost)
{
    struct pcollect_error error;
    if (!watch->system_wide)
        return;
    pc_family_watch_drain(watch);
    pc_family_forget_execs(&watch->family);
    PC_EACH_CPU (cpu, lost) {
        struct pc_ring *ring = pc_rings_on(&watch->rings, cpu);
        if (ring && ring->feeds.count)
            remove_tracker(watch, ring);
    }
    PC_EACH_CPU (cpu, &watch->context->topology.online) {
        const struct pc_ring *ring = pc_rings_on(&watch->rings, cpu);
        if ((!ring || !ring->feeds.count) && add_tracker(watch, -1, cpu, &error) < 0)
            go_blind(watch, &error);
    }
}
