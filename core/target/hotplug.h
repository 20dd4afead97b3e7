/* Notices CPUs that come and go, even if one leaves and returns between two looks. */
#ifndef CORE_TARGET_HOTPLUG_H
#define CORE_TARGET_HOTPLUG_H

#include "core/context/context.h"

/* A kernel group of two that is never enabled. Reading it interrupts no CPU, and it falls apart
 * when its CPU goes offline. */
enum { PC_SENTINEL_DESCRIPTORS = 2 };
struct pc_sentinel {
    int cpu, leader, member;
};

/* Set `engine`, `changed` and `context`, and zero the rest. */
struct pc_hotplug {
    struct pc_context *engine;
    /* The topology is up to date by then. `lost` has been offline at some time since `since_ns`. */
    void (*changed)(void *context, const struct pc_cpuset *lost, uint64_t since_ns);
    void *context;
    bool started;
    int uevents, online_file;
    struct pc_cpuset guarded, online;
    PC_VECTOR(struct pc_sentinel) sentinels;
    uint64_t looked_ns, next_look_ns;
};

/* Starts watching, and keeps a sentinel on these CPUs too. Call it before opening events there. */
int pc_hotplug_guard(struct pc_hotplug *hotplug, const struct pc_cpuset *cpus,
                     struct pcollect_error *error);

/* The kernel's notices do not reach every container, nor tell of a suspend, so each interval also
 * looks. Without `now`, it does nothing if the last look was a moment ago. */
void pc_hotplug_look(struct pc_hotplug *hotplug, uint64_t now_ns, bool now);
void pc_hotplug_free(struct pc_hotplug *hotplug);

#endif
