/* Opening one event: its attr, the fallbacks, and why the kernel said no. */
#ifndef CORE_OPEN_EVENT_H
#define CORE_OPEN_EVENT_H

#include "core/open/consumer.h"

#include <sys/types.h>

/* An event is read as a group even alone, so that one whose leader has gone can still be read. */
#define PC_READ_FORMAT                                                                             \
    (PERF_FORMAT_GROUP | PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING)

struct pc_group_read {
    uint64_t count, enabled_ns, running_ns;
    uint64_t values[];
};

union pc_single_read {
    struct pc_group_read read;
    uint64_t room[4]; /* for one event */
};

/* Where an event is opened: the arguments of perf_event_open, and the attr bits that go with them.
 */
struct pc_site {
    pid_t pid; /* a task, 0 for the calling thread, -1 for a whole CPU, or a cgroup's descriptor */
    int cpu;
    bool cgroup, inherit, enable_on_exec;
    bool starts_enabled; /* see pc_collection_begin_head_start */
};

struct pc_opening {
    const struct pc_plan *plan;
    struct pc_consumer *consumer; /* NULL: it is only to be read, or tried */
    const struct pc_event *event;
    const struct pcollect_event *form; /* or NULL for the event as it was planned */
    const struct pc_site *site;
    int leader;                        /* or -1 */
    struct pc_concessions concessions; /* to start with; afterwards, those that it took */
    bool may_concede;                  /* more of them */
    bool is_trial;                     /* it is closed again at once */
};

/*
 * Returns the descriptor, attached; a leader is disabled. Failures, with the cause in `error`:
 *   -ESRCH   the task, cgroup or CPU has gone     -EACCES  denied
 *   -ENODEV  this machine cannot count it         -EINVAL  its filter is wrong
 */
int pc_open_event(struct pc_opening *opening, struct pcollect_error *error);

/* Makes an attr one that writes no records, and is read as a pc_group_read through its leader. */
void pc_shape_for_reading(bool leader, struct perf_event_attr *attr);

/* The same for one that samples, with all that a PMU may object to but no ring to write to. A PMU
 * may count what it cannot sample, or only sample, so a trial must do what the run will. */
void pc_shape_for_trial_samples(const struct pc_opening *opening, struct perf_event_attr *attr);

/* Arm's PMUs before Linux 6.6 refuse a generic event that names one of them in its config. */
bool pc_event_needs_cpu(const struct pc_event *event);

/* An event that counts nothing but its times, and that anyone who may watch the site may open. */
struct perf_event_attr pc_idle_attr(void);
int pc_open_idle(const struct pc_site *site, int leader);

/* Opens a helper event as any other would be, but with no fallback and no explanation. */
int pc_open_at(struct perf_event_attr *attr, const struct pc_site *site, int leader);

#endif
