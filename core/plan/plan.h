/*
 * The plan for one group.
 *
 *   event    what users name; it has one series in each scope
 *   counter  one attr on one PMU; an event has several on a hybrid CPU or a family of boxes
 *   batch    counters that are opened as one kernel group, on each of the batch's CPUs
 */
#ifndef CORE_PLAN_PLAN_H
#define CORE_PLAN_PLAN_H

#include "core/plugin/registry.h"

/* The `per` keys that need to know the CPU. */
enum {
    PC_PER_PLACE = PCOLLECT_PER_CPU | PCOLLECT_PER_CORE | PCOLLECT_PER_DIE | PCOLLECT_PER_PACKAGE |
                   PCOLLECT_PER_NODE
};

enum { PC_LARGEST_KERNEL_GROUP = 2045 }; /* a group's read must fit in 16 KB */

/* Room for attrs newer than the headers that this was built with. */
union pc_attr {
    struct perf_event_attr fields;
    uint64_t words[32];
};

struct pc_event {
    struct pcollect_quantity quantity;
    const struct pc_item *item;
    const struct pc_alternative *chosen;
    const char *key; /* what metrics call it: its name before any ":u" was added */
    size_t index;
    size_t namesakes;            /* the numbers that later events of its name have used up */
    size_t counter_count;        /* less those that were refused */
    enum pcollect_status status; /* ok, unsupported or denied */
    bool user_only;              /* the kernel's share was denied */
    int fatal;                   /* the refusal that failed the group, or 0 */
    bool incomplete;             /* some of its counters were refused */
};

struct pc_counter {
    struct pc_event *event;
    struct pc_plugin *plugin;
    struct pcollect_event source; /* as the plugin gave it */
    union pc_attr attr;           /* with the spec's modifiers, period and frequency */
    struct pc_modifiers modifiers;
    struct pc_cpuset *cpus; /* where it can count; NULL: anywhere */
    size_t batch;
    bool proven;        /* it has been opened at least once */
    bool refused;       /* it cannot be opened here, and the group goes on without it */
    unsigned precise;   /* for the P modifier: the highest level not yet refused */
    bool exclude_guest; /* its PMU cannot count guests */
};

/* What a batch is opened on. */
enum pc_home {
    PC_HOME_TARGET,
    PC_HOME_MACHINE,       /* a device, which counts whatever the target is */
    PC_HOME_COMMAND_CGROUP /* a cgroup that holds the command, for what children cannot inherit */
};

struct pc_batch {
    struct pc_counter **counters; /* the leader first */
    size_t count;
    unsigned flags; /* PCOLLECT_EVENT_SOFTWARE if all have it; the others if any has */
    const struct pc_cpuset *cpus;
    bool braced; /* the user asked for it */
    bool pooled; /* on a task, one of several kinds of core whose counts add up before scaling */
    bool reported_idle; /* the log has said that it gets no counters */
    enum pc_home home;
    bool per_cpu; /* it is opened on each of `sites`, not once for any CPU */
    struct pc_cpuset sites;
};

/* A unit that CPUs share goes on working while the CPU that reads it is away. */
static inline bool pc_batch_is_shared(const struct pc_batch *batch)
{
    return batch->flags & (PCOLLECT_EVENT_SHARED_UNIT | PCOLLECT_EVENT_PER_PACKAGE);
}

static inline bool pc_batch_is_pinned(const struct pc_batch *batch)
{
    return batch->count && batch->counters[0]->attr.fields.pinned;
}

struct pc_metric {
    struct pcollect_quantity quantity;
    struct pc_expression expression;
};

struct pc_plan {
    struct pc_arena arena;
    struct pc_context *context;
    struct pc_registry *registry;
    const struct pc_group_settings *settings;
    struct pcollect_group description;
    PC_VECTOR(struct pc_event *) events;
    PC_VECTOR(struct pc_counter *) counters;
    PC_VECTOR(struct pc_batch) batches;
    struct pc_metric *metrics; /* as many as in the settings */
    struct pc_map names;       /* the event that has each */
    bool placed;
};

/* Planning opens nothing itself. With a prober, it asks the kernel what it cannot know. */
struct pc_prober {
    /* Fails as opening the counter would. */
    int (*opens)(struct pc_plan *plan, struct pc_counter *counter, struct pcollect_error *error);
    /* Fails with -ENOSPC if the counters cannot run as one kernel group. With `patient`, it waits
     * for other users of the PMU to take their turns. */
    int (*fits)(struct pc_plan *plan, struct pc_counter *const *counters, size_t count,
                bool patient, struct pcollect_error *error);
};

/* `prober` may be NULL. Call pc_plan_free even after a failure. */
int pc_plan_build(struct pc_plan *plan, struct pc_registry *registry,
                  const struct pc_group_settings *settings, const struct pc_prober *prober,
                  struct pcollect_error *error);
void pc_plan_free(struct pc_plan *plan);

static inline bool pc_plan_follows_tasks(const struct pc_plan *plan)
{
    return plan->settings->target != PC_TARGET_SYSTEM &&
           plan->settings->target != PC_TARGET_CGROUPS;
}

/* Takes the reason, in `error`, why a counter cannot be opened. Returns 0 if the group goes on
 * without it, else the code, with the event's place put in front of the reason. */
int pc_plan_refuse(struct pc_plan *plan, struct pc_counter *counter, struct pcollect_error *error);

/* Fails if no event is left to count in a group that is not optional. */
int pc_plan_check_not_empty(const struct pc_plan *plan, struct pcollect_error *error);

#endif
