/* Stands in for the perf system calls, so that a test can say what each one answers. */
#ifndef TESTS_SCRIPTED_KERNEL_H
#define TESTS_SCRIPTED_KERNEL_H

#include "core/kernel/calls.h"

#include <stdbool.h>
#include <stdint.h>

enum { MOST_SCRIPTED_EVENTS = 4096 };
/* Raw configs, like Intel's slots and topdown-retiring: the second opens only under the first. */
enum { SCRIPTED_LEADER = 1024, SCRIPTED_FOLLOWER = 32768 };

struct scripted_event {
    bool open, enabled;
    struct perf_event_attr attr;
    pid_t pid;
    int cpu;
    struct scripted_event *leader; /* itself, if it leads */
    uint64_t value, enabled_ns, running_ns;
    int busy_reads; /* answered with ECHILD before the next good one */
    bool detached;  /* its leader's reads leave it out, as after its CPU has gone offline */
    bool in_error;  /* reads as empty until it is enabled again */
};

struct scripted_kernel {
    struct scripted_event events[MOST_SCRIPTED_EVENTS];
    size_t count, reads;
    size_t counters;      /* a larger hardware group is EINVAL; 0: no limit */
    size_t held_counters; /* of those: a group that needs them opens, but never runs */
    int filter_result;
    int (*refuse)(const struct perf_event_attr *attr, pid_t pid, int cpu); /* an errno, or 0 */
};

extern struct scripted_kernel kernel;

/* The open event with this config on this CPU, which must exist. */
struct scripted_event *scripted_event(uint32_t type, uint64_t config, int cpu);
size_t scripted_open_count(uint32_t type);

/* Sets an event's value and its group's times. */
void scripted_set(struct scripted_event *event, uint64_t value, uint64_t enabled_ns,
                  uint64_t running_ns);

#endif
