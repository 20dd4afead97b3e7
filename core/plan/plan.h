/*
 * The plan for one group: what its specs resolve to, and how those events are opened. Once made, a
 * plan is read-only. What the kernel makes of it is in the findings, and the CPUs that it is on
 * just now are in the placement.
 */
#ifndef CORE_PLAN_PLAN_H
#define CORE_PLAN_PLAN_H

#include "core/plugin/registry.h"
#include "lib/breakdown/recipe.h"
#include "lib/recording/attr.h"

/* The `per` keys that need to know the CPU. */
enum {
    PC_PER_PLACE = PCOLLECT_PER_CPU | PCOLLECT_PER_CORE | PCOLLECT_PER_DIE | PCOLLECT_PER_PACKAGE |
                   PCOLLECT_PER_NODE
};

/* Those that need to know the task. */
enum { PC_PER_TASK = PCOLLECT_PER_THREAD | PCOLLECT_PER_PROCESS | PCOLLECT_PER_COMM };

enum { PC_LARGEST_KERNEL_GROUP = 2045 }; /* a group's read must fit in 16 KB */

/* What users name. It has one series in each scope, to which all of its events add. */
struct pc_quantity {
    struct pcollect_quantity planned; /* with a reason if its specs resolve to nothing here */
    enum pcollect_status status;      /* ok, or with that reason, unsupported or denied */
    const struct pc_item *item;
    const struct pc_alternative *chosen;
    size_t index;
    size_t namesakes;               /* the numbers that later quantities of its name have used up */
    size_t event_count;             /* several on a hybrid CPU or a family of boxes */
    const struct pc_recipe *recipe; /* of a span, else NULL */
    const struct pc_breakdown *breakdown; /* NULL unless its hits are added up one by one */
    size_t first_event, end_event; /* its events, and maybe others, are between these indexes */
    /* If a metric needs each kind of core apart, the events add to *parts*, and the whole is the
     * sum of those. They are quantities too, and come after it. */
    const struct pc_quantity *whole;
    size_t first_part, part_count;
    bool per_core; /* although the group counts per CPU, it has one series for each core */
};

/* One attr on one PMU, or one counter of a device. */
struct pc_event {
    const struct pc_quantity *quantity;
    const struct pc_alternative *alternative; /* the spec that it comes from */
    size_t part, tap;                         /* in its quantity's recipe and breakdown */
    struct pc_plugin *plugin;
    struct pcollect_event source; /* as the plugin gave it */
    union pc_attr attr;           /* with the spec's modifiers, period and frequency */
    struct pc_modifiers modifiers;
    bool has_own_rate;  /* its spec has period= or freq= */
    bool per_core;      /* its spec has percore */
    bool has_own_stack; /* its spec has call-graph= */
    enum pc_stack_method own_stack;
    uint64_t own_stack_size;          /* or 0 */
    const struct pc_cpuset *pmu_cpus; /* where it can count; NULL: anywhere */
    size_t index;
    size_t kernel_group; /* its index, unless the event was refused while it was planned */
    unsigned leader;     /* if not 0: which of the leaders on its PMU a metric needs it beside */
};

/* What `per = pmu` calls its place. */
static inline const char *pc_pmu_of(const struct pc_event *event)
{
    return event->source.pmu ?: event->plugin->descriptor.name;
}

/* It takes a counter. */
static inline bool pc_event_is_hardware(const struct pc_event *event)
{
    return event->source.attr && !(event->source.flags & PCOLLECT_EVENT_SOFTWARE);
}

/* What a kernel group is opened on. */
enum pc_home {
    PC_HOME_TARGET,
    PC_HOME_CPUS,          /* whole CPUs, whatever the target is: its method picks the target out */
    PC_HOME_DEVICE,        /* a plugin's own counter, which counts whatever the target is */
    PC_HOME_COMMAND_CGROUP /* a cgroup that holds the command, for what children cannot inherit */
};

/* How the counts of a kernel group get into series, in a group that gives readings. */
enum pc_method {
    PC_METHOD_READS,    /* its counters are read at the end of each interval */
    PC_METHOD_HITS,     /* each hit is added up by its fields, in the kernel or from the rings */
    PC_METHOD_SWITCHES, /* they are read at each switch, and credited to the task that leaves */
    PC_METHOD_EXITS,    /* they are inherited, and each task's count is reported as it ends */
    PC_METHODS
};

/* Events that are scheduled and read as one, or the counters of a device that are latched as one.
 */
struct pc_kernel_group {
    const struct pc_event **events; /* the leader first */
    size_t count;
    unsigned flags; /* PCOLLECT_EVENT_SOFTWARE if all have it; the others if any has */
    const struct pc_cpuset *pmu_cpus;
    bool braced; /* the user asked for it */
    bool pooled; /* on a task, one of several kinds of core whose counts add up before scaling */
    enum pc_method method;
    enum pc_home home;
    bool per_cpu; /* it is opened CPU by CPU, not once for any CPU */
};

/* A unit that CPUs share goes on working while the CPU that reads it is away. */
static inline bool pc_kernel_group_is_shared(const struct pc_kernel_group *kernel_group)
{
    return kernel_group->flags & (PCOLLECT_EVENT_SHARED_UNIT | PCOLLECT_EVENT_PER_PACKAGE);
}

/* The modifier S, on any member, makes the leader's records carry the values of all. */
bool pc_kernel_group_carries_values(const struct pc_kernel_group *kernel_group);

struct pc_metric {
    struct pcollect_quantity quantity; /* with a reason if it cannot be computed here */
    enum pcollect_status status;       /* ok, or with that reason, unsupported or denied */
    const char *origin, *text;
    const char *pmu;                            /* the kind of core that it is for, or NULL */
    struct pc_expression expression, threshold; /* the threshold may have no steps */
    bool only_beside_operands;                  /* rows with none of its operands leave it out */
};

static inline struct pc_metric pc_metric_named(const char *name, const char *unit)
{
    return (struct pc_metric){
        .quantity = {.name = name, .unit = unit, .kind = PCOLLECT_KIND_METRIC, .scale = 1}};
}

static inline void pc_metric_give_up(struct pc_metric *metric, enum pcollect_status status,
                                     const char *reason)
{
    metric->status = status;
    metric->quantity.reason = reason;
    metric->expression = metric->threshold = (struct pc_expression){0};
    metric->only_beside_operands = true;
}

/* An event that its source has made on this machine, and takes away again with the plan. */
struct pc_set_up_event {
    struct pc_plugin *plugin;
    struct pcollect_event source;
};

/* All that the stages before a group's consumer know of it. */
struct pc_needs {
    bool takes_records;   /* its events write into rings, each of which belongs to one CPU */
    bool gives_readings;  /* it has series, and so a place for each quantity's status */
    bool takes_stacks;    /* with those records, unless an event says otherwise */
    bool reads_registers; /* the thread that is counted reads the counters itself where it may */
};

struct pc_plan {
    struct pc_arena arena;
    struct pc_context *context;
    struct pc_registry *registry;
    const struct pc_group_settings *settings;
    struct pc_needs needs;
    uint64_t interval_ns;       /* the settings', or else the one that its outputs want */
    unsigned per;               /* the keys of its scopes */
    size_t max_series;          /* that are found as the run goes */
    unsigned methods;           /* a bit for each that it uses */
    bool has_kinds;             /* some event may count on only one kind of core */
    bool has_parts;             /* some quantity has */
    enum pc_method attribution; /* the one that counts plain events for its target and `per` */
    PC_VECTOR(struct pc_quantity *) quantities;
    PC_VECTOR(struct pc_event *) events;
    PC_VECTOR(struct pc_kernel_group) kernel_groups;
    PC_VECTOR(struct pc_set_up_event) set_up;
    PC_VECTOR(struct pc_metric) metrics;
    struct pc_map names; /* the quantity that has each */
};

struct pc_findings;

/* Planning opens nothing itself. With a prober, it asks the kernel what it cannot know, and has
 * sources set up the events that need it. */
struct pc_prober {
    /* Fails as opening the event would. */
    int (*opens)(const struct pc_plan *plan, const struct pc_event *event,
                 struct pcollect_error *error);
    /* Fails with -ENOSPC if the events cannot run as one kernel group. With `patient`, it waits
     * for other users of the PMU to take their turns. */
    int (*fits)(const struct pc_findings *findings, const struct pc_event *const *events,
                size_t count, bool patient, struct pcollect_error *error);
    /* Whether new threads and children can inherit events whose records carry values. */
    bool (*inherits_values)(void);
    /* Whether a generic event gets its kind of core only by being opened on a CPU of that kind. */
    bool (*needs_cpu)(const struct pc_event *event);
};

struct pc_plan_request {
    struct pc_registry *registry;
    const struct pc_group_settings *settings;
    struct pc_needs needs;
    uint64_t interval_ns;
    const struct pc_prober *prober; /* or NULL */
    /* Whether PC_METHOD_SWITCHES can serve the group, and if not, why. NULL: it cannot. */
    int (*try_switches)(const struct pc_plan *plan, struct pcollect_error *error);
    /* Whether the kernel can add it up, as one of `count` in the group. NULL: it cannot. */
    bool (*suits_kernel)(const struct pc_plan *plan, const struct pc_breakdown *breakdown,
                         size_t count);
};

/* Starts the findings too, with the events that are refused already. Free both, even after a
 * failure. */
int pc_plan_build(struct pc_plan *plan, struct pc_findings *findings,
                  const struct pc_plan_request *request, struct pcollect_error *error);
void pc_plan_free(struct pc_plan *plan);

static inline bool pc_plan_uses(const struct pc_plan *plan, enum pc_method method)
{
    return plan->methods >> method & 1;
}

/* The quantity behind an operand of a metric's expression. */
static inline const struct pc_quantity *pc_operand_quantity(const struct pc_plan *plan,
                                                            size_t operand)
{
    return plan->quantities.items[operand];
}

static inline bool pc_plan_follows_tasks(const struct pc_plan *plan)
{
    return plan->settings->target != PC_TARGET_SYSTEM &&
           plan->settings->target != PC_TARGET_CGROUPS;
}

/* False if all of it is counted on whole CPUs, so that nothing is opened on a task or cgroup. */
bool pc_plan_needs_subjects(const struct pc_plan *plan);

static inline bool pc_plan_tells_cgroups_apart(const struct pc_plan *plan)
{
    return plan->settings->target == PC_TARGET_CGROUPS || (plan->per & PCOLLECT_PER_CGROUP);
}

static inline const struct pc_kernel_group *pc_plan_group_of(const struct pc_plan *plan,
                                                             const struct pc_event *event)
{
    return &plan->kernel_groups.items[event->kernel_group];
}

#endif
