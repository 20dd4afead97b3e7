/* A config after validation: typed, with defaults filled in. Nothing in it depends on the machine.
 */
#ifndef LIB_CONFIG_SETTINGS_H
#define LIB_CONFIG_SETTINGS_H

#include "lib/base/arena.h"
#include "lib/base/cpuset.h"
#include "lib/config/expression.h"
#include "lib/config/spec.h"

#include <pcollect/pcollect.h>
#include <pcollect/plugin.h>

/* Throughout, an `origin` is what a message starts with: "FILE:LINE", or a flag. It is never NULL.
 */
struct pc_entry {
    const char *key; /* in lower case */
    const char *value;
    const char *origin;
};

/* Keys that a plugin declares, so that only pc_options_check can validate them. */
struct pc_options {
    const struct pc_entry *entries;
    size_t count;
};

struct pc_alternative {
    const char *text; /* one spec, whose syntax has been checked */
    const char *origin;
};

/* Where the name that an item's readings go by comes from. */
enum pc_name_source {
    PC_NAMED_BY_SPEC,       /* it has no [event], or one that is named after its only spec */
    PC_NAMED_BY_USER,       /* its [event] has a name of its own */
    PC_NAMED_BY_CHOSEN_SPEC /* [event default] goes by whichever of its specs the machine has */
};

enum { PC_MOST_KEYS = 8, PC_MOST_MATCHES = 4 };
enum { PC_DEFAULT_MAX_SERIES = 10000, PC_HIGHEST_MAX_SERIES = 10000000 };

/* The names of fields that one key gives; none if the key is not there. */
struct pc_fields {
    const char *const *names;
    size_t count;
    const char *origin;
};

/* What an [event] or a [span] wants beyond a count of its hits. */
struct pc_breakdown_settings {
    struct pc_fields by, sum, histogram;
    const struct pc_item *from, *to;       /* the ends of a [span], else NULL */
    struct pc_fields match_from, match_to; /* of a [span], in pairs */
};

#define PC_LATENCY_PREFIX "latency:"

/* Whether it names one of the spans that are ready made. */
static inline bool pc_is_latency_spec(const char *spec)
{
    return strncmp(spec, PC_LATENCY_PREFIX, strlen(PC_LATENCY_PREFIX)) == 0;
}

/* One item of a group's `events`: a spec, or the name of an [event] or a [span]. A span has the
 * alternatives of its start. */
struct pc_item {
    const char *name; /* the [event]'s, with any modifiers written after it, or NULL */
    enum pc_name_source naming;
    const char *number; /* what follows the spec in a name such as SPEC#2, else "" */
    const char *origin;
    const struct pc_alternative *alternatives; /* one, unless an [event] has several */
    size_t alternative_count;
    const char *filter, *functions; /* or NULL */
    const char *filter_origin;      /* of the filter, else of the functions */
    const char *unit;               /* or NULL; for an event that has no unit or scale of its own */
    double scale;                   /* units for each count; 0 means 1 */
    int brace;                      /* 0, or the number of the braces around it, from 1 */
    struct pc_modifiers modifiers;  /* of the braces, and after an [event]'s name */
    const struct pc_breakdown_settings *breakdown; /* or NULL */
    bool off_cpu;       /* its samples of context switches become waits */
    bool for_metric;    /* no config lists it: a named metric has brought it */
    bool follows_event; /* the spec is an [event]'s name and a ":", but then no valid modifiers */
};

/* Either all of an item's specs are ready-made spans, or none is. */
static inline bool pc_item_is_span(const struct pc_item *item)
{
    return (item->breakdown && item->breakdown->from) ||
           pc_is_latency_spec(item->alternatives->text);
}

struct pc_metric_settings {
    const char *name, *origin, *unit; /* the origin is that of `expr`; the unit may be "" */
    const char *expression;           /* compiled once the group's event names are known */
};

enum pc_target {
    PC_TARGET_COMMAND,
    PC_TARGET_SYSTEM,
    PC_TARGET_PROCESSES,
    PC_TARGET_THREADS,
    PC_TARGET_CGROUPS
};

enum pc_aggregate { PC_AGGREGATE_AUTO, PC_AGGREGATE_KERNEL, PC_AGGREGATE_USER };

struct pc_group_settings {
    const char *name, *origin;
    /* A hash of the group, its events and metrics, and the plugin settings. A reload keeps a group
     * running while that stays the same. */
    const char *signature;
    const struct pc_item *items;
    size_t item_count;
    const struct pc_metric_settings *metrics;
    size_t metric_count;
    const struct pc_entry *named_metrics; /* of `metrics`, which plugins define */
    size_t named_metric_count;

    enum pc_target target;
    const char *target_text, *target_origin;
    const int *ids; /* of "pid:N,N" or "tid:N,N" */
    size_t id_count;
    const char *const *cgroups; /* the globs of "cgroup:GLOB,GLOB", with no "/" at either end */
    size_t cgroup_count;
    bool only_containers; /* `target = containers`: of all cgroups, those of containers */
    const struct pc_entry *cgroup_root;      /* of [collect], with no "/" at its end; or NULL */
    const struct pc_cpuset *cpus, *packages; /* NULL: all */
    unsigned per;                            /* enum pcollect_per, as written */
    uint64_t interval_ns;                    /* its own, else that of [collect], else 0 */
    uint64_t max_series;                     /* 0: the planner chooses */
    bool optional;
    bool needs_one; /* `optional = some`: it fails if no event is left */

    bool has_breakdowns; /* among its items, spans included */
    enum pc_aggregate aggregate;
    const char *aggregate_origin;

    bool sampling;              /* it has frequency or period, or `sample = yes` */
    uint64_t frequency, period; /* at most one is not 0; with neither, the sampler chooses */
    enum pc_stack_method stack;
    bool off_cpu, addresses;
    uint64_t stack_size, ring_size; /* bytes; 0: the sampler chooses */
};

struct pc_output_settings {
    const char *name, *origin;
    const char *signature;
    const char *format;        /* in lower case; guessed from `path` if not given */
    const char *format_origin; /* NULL if it was guessed */
    const char *const *groups; /* existing names; NULL: every group that the format can take */
    size_t group_count;
    struct pc_options options; /* every other key, `path` included */
};

struct pc_plugin_settings {
    const char *name, *origin;
    struct pc_options options;
};

enum { PC_CONTROL_COMMANDS, PC_CONTROL_ACKS, PC_CONTROL_ENDS };

struct pc_control_settings {
    const char *text, *origin; /* NULL if there is no `control` */
    size_t end_count;
    struct pc_control_end {
        const char *path; /* of a FIFO, or NULL for a descriptor */
        int fd;
    } ends[PC_CONTROL_ENDS];
};

struct pc_pause_settings {
    uint64_t delay_ns;
    bool paused;
    struct pc_control_settings control;
};

struct pc_settings {
    struct pc_arena arena;
    struct pc_pause_settings pauses;
    uint64_t duration_ns;      /* 0: none */
    uint64_t repeats, warmups; /* with only warm-ups there is 1 repeat, and with neither 0 */
    const struct pc_entry *plugin_paths; /* one path in each value */
    size_t plugin_path_count;
    const struct pcollect_label *labels;
    size_t label_count;
    const struct pc_group_settings *groups;
    size_t group_count;
    const struct pc_output_settings *outputs;
    size_t output_count;
    const struct pc_plugin_settings *plugins;
    size_t plugin_count;
};

/* Fills `settings`, which keeps nothing of the config. A NULL config is an empty one. Call
 * pc_settings_free even after a failure. */
int pc_settings_compile(struct pc_settings *settings, const struct pcollect_config *config,
                        bool has_command, struct pcollect_error *error);
void pc_settings_free(struct pc_settings *settings);

/* A host can also pause a run whose config has no word of that. */
static inline bool pc_settings_may_pause(const struct pc_settings *settings)
{
    return settings->pauses.delay_ns || settings->pauses.paused || settings->pauses.control.text;
}

/* `tables` ends with NULL. Fails on a key that none declares, or a value of the wrong type;
 * `section`, such as "output log", is for the message. */
int pc_options_check(const struct pc_options *options, const struct pcollect_option *const *tables,
                     const char *section, struct pcollect_error *error);

/* A checked option's value or default: NULL or 0 if it has neither. */
const char *pc_options_text(const struct pc_options *options,
                            const struct pcollect_option *const *tables, const char *name);
uint64_t pc_options_number(const struct pc_options *options,
                           const struct pcollect_option *const *tables, const char *name);

#endif
