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
    size_t first_counter, counter_count;
    enum pcollect_status status; /* ok, unsupported or denied */
    bool user_only;              /* the kernel's share was denied */
};

struct pc_counter {
    struct pc_event *event;
    struct pc_plugin *plugin;
    struct pcollect_event source; /* as the plugin gave it */
    union pc_attr attr;           /* with the spec's modifiers, period and frequency */
    struct pc_modifiers modifiers;
    const struct pc_cpuset *cpus; /* where it can count; NULL: anywhere */
    size_t batch;
    bool proven; /* it has been opened at least once */
};

struct pc_batch {
    struct pc_counter **counters; /* the leader first */
    size_t count;
    unsigned flags; /* PCOLLECT_EVENT_SOFTWARE if all have it; the others if any has */
    const struct pc_cpuset *cpus;
    bool braced; /* the user asked for it */
    bool pooled; /* on a task, one of several kinds of core whose counts add up before scaling */
};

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
};

#endif
