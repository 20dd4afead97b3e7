/*
 * libpcollect: the embedding API.
 *
 * A function returns 0 or more on success. On failure it returns a negative errno and fills
 * `error`, which may be NULL. -EINVAL means that the config or the call is wrong; any other code
 * means that this machine cannot do what was asked, or that output was lost.
 *
 * Use each object from one thread at a time; different objects share nothing. Strings and options
 * are copied. The _free functions accept NULL. In a struct that starts with `size`, set it to the
 * struct's size and leave unused fields zero.
 */
#ifndef PCOLLECT_PCOLLECT_H
#define PCOLLECT_PCOLLECT_H

#include <pcollect/readings.h>

#ifdef __cplusplus
extern "C" {
#endif

struct perf_event_attr;
struct pcollect_listing;
struct pcollect_metric;
struct pcollect_plugin;

struct pcollect_error { /* fixed */
    int code;
    char message[2048]; /* the place, the cause and, where there is one, the fix */
};

PCOLLECT_API const char *pcollect_version(void);

/* The library's PCOLLECT_ABI. Since 0.2.0. The dynamic linker refuses to start a program with a
 * library that is older than a function which the program calls. */
PCOLLECT_API uint32_t pcollect_abi(void);

/* ---- Config: sections and keys, from files, strings or calls ---- */

struct pcollect_config;

PCOLLECT_API int pcollect_config_new(struct pcollect_config **config, struct pcollect_error *error);
PCOLLECT_API void pcollect_config_free(struct pcollect_config *config);

/* Gives ${NAME} a value in what is loaded afterwards. `lookup` returns NULL for an unset name. */
PCOLLECT_API void pcollect_config_set_variables(struct pcollect_config *config,
                                                const char *(*lookup)(void *context,
                                                                      const char *name),
                                                void *context);

/* Adds an INI file, or a directory's .ini files in name order. */
PCOLLECT_API int pcollect_config_load(struct pcollect_config *config, const char *path,
                                      struct pcollect_error *error);
PCOLLECT_API int pcollect_config_parse(struct pcollect_config *config, const char *text,
                                       struct pcollect_error *error);

/* Sets one key of a section such as "collect" or "group io". The value is taken literally.
 * It replaces the key's, but is added to events, metrics, spec, plugins, groups and an earlier
 * call's per. Errors about it will start with `origin`, such as the flag that it came from, if not
 * NULL. */
PCOLLECT_API int pcollect_config_set(struct pcollect_config *config, const char *section,
                                     const char *key, const char *value, const char *origin,
                                     struct pcollect_error *error);

/* Appends a list of specs to a group's events. `filter` and `functions`, if not NULL, apply to
 * each of them. */
PCOLLECT_API int pcollect_config_add_events(struct pcollect_config *config, const char *group,
                                            const char *specs, const char *filter,
                                            const char *functions, struct pcollect_error *error);

/* The same with any keys of an [event], such as filter, by, sum and histogram. Since 0.2.0. */
PCOLLECT_API int pcollect_config_add_events_with(struct pcollect_config *config, const char *group,
                                                 const char *specs,
                                                 const struct pcollect_label *keys,
                                                 size_t key_count, struct pcollect_error *error);

/* A key's first value, which lasts as long as the config, or NULL. */
PCOLLECT_API const char *pcollect_config_get(const struct pcollect_config *config,
                                             const char *section, const char *key);

/* The `interval` of [collect], or 0 if there is none. */
PCOLLECT_API int pcollect_config_interval(const struct pcollect_config *config,
                                          uint64_t *interval_ns, struct pcollect_error *error);

/* The config as INI text, which the caller frees with free(). */
PCOLLECT_API int pcollect_config_print(const struct pcollect_config *config, char **text,
                                       struct pcollect_error *error);

/* ---- The engine ---- */

struct pcollect_options { /* grows */
    size_t size;
    /* Stands in for /sys. Such an engine can plan and list, but opens nothing. */
    const char *sysfs_root;
    const char *plugin_directory;                 /* NULL: the installed one */
    const struct pcollect_plugin *const *plugins; /* more plugins, linked in; ends with NULL */
    /* The command that the host will start, for the record; ends with NULL. With it, `target`
     * defaults to `command`: the programs that the thread which opens the engine executes as its
     * children from then on. */
    const char *const *command;
    const char *const *invocation; /* the host's own argv, stored in recordings */
    bool default_output; /* with no [output]: a table, and perf.data for sampling groups */
    bool
        writer_threads; /* may start a thread for each file, so that a stalled one delays nothing */

    void *context;
    void (*on_log)(void *context, enum pcollect_log_level level, const char *message);
    void (*on_counts)(void *context, const struct pcollect_counts *counts);
    void (*on_capture)(void *context, const struct pcollect_capture *capture);
    void (*on_records)(void *context, const struct pcollect_records *records);
};

struct pcollect_engine;

/* Validates the config and resolves its events. The config may be freed afterwards. With a NULL or
 * empty config the engine can still list events and describe the machine. */
PCOLLECT_API int pcollect_engine_new(struct pcollect_engine **engine,
                                     const struct pcollect_config *config,
                                     const struct pcollect_options *options,
                                     struct pcollect_error *error);

/* Opens every event and output, and starts counting. Existing output files stay as they are until
 * the first dispatch, pause, read or stop, so a host whose command fails to start can just free the
 * engine. */
PCOLLECT_API int pcollect_engine_start(struct pcollect_engine *engine,
                                       struct pcollect_error *error);

/* Call it in the command's process, between fork or vfork and exec. It is async-signal-safe. */
PCOLLECT_API int pcollect_engine_enter_command(const struct pcollect_engine *engine);

/* Gives the CPU times that wait4 reported for the command, before the engine is stopped. Readings
 * are partial if it was counted for much less than that. */
PCOLLECT_API void pcollect_engine_command_ended(struct pcollect_engine *engine, uint64_t user_ns,
                                                uint64_t system_ns);

/* For `repeat` and `warmup`: call the first before each start of the command, and the second once
 * it has succeeded. That delivers the run's readings, and returns 1 if another run is to follow, or
 * 0 if it is time to stop. A run that is stopped without being ended is partial. With neither key
 * in the config, both do nothing and return 0. Since 0.2.0. */
PCOLLECT_API int pcollect_engine_begin_run(struct pcollect_engine *engine,
                                           struct pcollect_error *error);
PCOLLECT_API int pcollect_engine_end_run(struct pcollect_engine *engine,
                                         struct pcollect_error *error);

/* How many runs those keys ask for, warm-ups included; 0 with neither. Since 0.2.0. */
PCOLLECT_API uint64_t pcollect_engine_runs(const struct pcollect_engine *engine);

/* Readable whenever pcollect_engine_dispatch has work. The engine owns it. */
PCOLLECT_API int pcollect_engine_fd(const struct pcollect_engine *engine);

enum {
    /* The duration has passed, `control` said stop or, with no command, every watched task ended.
     */
    PCOLLECT_DONE = 1,
    PCOLLECT_NO_OUTPUT_LEFT /* all have failed for good, and no command awaits a duration's end */
};

/* Waits up to `timeout_ms` (0: not at all, -1: for ever) and does a bounded amount of work.
 * Returns 0 to go on, or a reason to stop: one of those above, or a later release's. */
PCOLLECT_API int pcollect_engine_dispatch(struct pcollect_engine *engine, int timeout_ms,
                                          struct pcollect_error *error);

/* Has dispatch call `ready` when one of the host's own descriptors is readable, for a host that
 * has no loop of its own. A NULL `ready` ends the watch. */
PCOLLECT_API int pcollect_engine_watch(struct pcollect_engine *engine, int fd,
                                       void (*ready)(void *context, uint32_t epoll_events),
                                       void *context, struct pcollect_error *error);

/* Switches a started engine to a new config. Unchanged groups and outputs go on undisturbed. On
 * failure the old config stays. A NULL config records a reload that failed in the host. */
PCOLLECT_API int pcollect_engine_reload(struct pcollect_engine *engine,
                                        const struct pcollect_config *config,
                                        struct pcollect_error *error);

/* Pauses or resumes the events of that name in all groups, or with NULL, everything. The change has
 * taken effect on return, and asking twice does no harm. Paused time is no gap, and is in no count,
 * sample or duration. Since 0.2.0. */
PCOLLECT_API int pcollect_engine_pause(struct pcollect_engine *engine, const char *event,
                                       struct pcollect_error *error);
PCOLLECT_API int pcollect_engine_resume(struct pcollect_engine *engine, const char *event,
                                        struct pcollect_error *error);

/* Ends an interval of that group now, or with NULL, of every group. Its readings, or its samples so
 * far, go to the callbacks and outputs before this returns. Since 0.2.0. */
PCOLLECT_API int pcollect_engine_read(struct pcollect_engine *engine, const char *group,
                                      struct pcollect_error *error);

/* Has each output with `keep_last` write what it holds to a new file, and returns how many will.
 * Later dispatches do the writing, and stopping finishes it. The file quotes `cause`, which may be
 * NULL. Fails with -EBUSY if too many dumps are waiting. Since 0.2.0. */
PCOLLECT_API int pcollect_dump(struct pcollect_engine *engine, const char *cause,
                               struct pcollect_error *error);

/* Delivers the last interval and closes the outputs. Fails if any output was lost in the run. */
PCOLLECT_API int pcollect_engine_stop(struct pcollect_engine *engine, struct pcollect_error *error);
PCOLLECT_API void pcollect_engine_free(struct pcollect_engine *engine);

/* How many tracepoints it has opened. Freeing the engine sleeps in the kernel for 10 to 50 ms on
 * each, so a host that has many may want to do that on another thread. It is 0 for an engine with
 * probes, whose descriptors no other process may hold while it is freed. */
PCOLLECT_API size_t pcollect_engine_tracepoints(const struct pcollect_engine *engine);

PCOLLECT_API const struct pcollect_health *
pcollect_engine_health(const struct pcollect_engine *engine);

/* ---- Looking before running ---- */

/* One event that a spec expands to. */
struct pcollect_planned_event { /* grows */
    const char *group, *name, *spec, *plugin, *pmu, *unit;
    double scale;
    const int *cpus; /* where it is opened; none if it follows a task on every CPU */
    size_t cpu_count;
    const struct perf_event_attr *attr; /* what the spec sets; NULL if there is none */
    const char *filter, *functions;     /* or NULL */
    int kernel_group;                   /* within a group, equal for events that are read as one */
    enum pcollect_status status;        /* ok, unsupported or denied */
    const char *reason;                 /* why it is not ok */

    /* The rest is there since 0.2.0. */
    const char *span_event; /* for a span, which of the events that it listens to; else NULL */
    const char *aggregate;  /* where a breakdown's hits are added up: "kernel" or "user"; or NULL */
    const char *aggregate_reason; /* why `aggregate = auto` did not choose the kernel, or NULL */
};

/* Since ABI 1.1. */
struct pcollect_planned_metric { /* grows */
    const char *group, *name, *unit;
    const char *expression, *description; /* or NULL */
    const char *const *events;            /* the names of those that it is computed from */
    size_t event_count;
    enum pcollect_status status; /* ok, unsupported or denied */
    const char *reason;          /* why it is not ok */
};

struct pcollect_plan { /* grows */
    const struct pcollect_planned_event *const *events;
    size_t event_count;
    size_t descriptors;       /* for events */
    size_t hardware_counters; /* the most that one CPU is asked for at once */
    size_t locked_bytes;      /* for sample rings */
    /* Since ABI 1.1. */
    const struct pcollect_planned_metric *const *metrics;
    size_t metric_count;
};

/* Does all that starting would do, short of opening outputs and counting, and fails as it would.
 * The plan is there even on failure, unless memory ran out, and lasts as long as the engine, which
 * cannot be started afterwards. */
PCOLLECT_API int pcollect_engine_check(struct pcollect_engine *engine,
                                       const struct pcollect_plan **plan,
                                       struct pcollect_error *error);

/* Visits the events whose spec contains `pattern`, or matches it as a glob; NULL matches all but
 * leaves out their fields. A visit that returns other than 0 ends the listing. The listing is in
 * <pcollect/plugin.h>. */
PCOLLECT_API int pcollect_engine_list(struct pcollect_engine *engine, const char *pattern,
                                      bool names_only,
                                      int (*visit)(void *context, const char *plugin,
                                                   const struct pcollect_listing *listing),
                                      void *context, struct pcollect_error *error);

/* Likewise for the metrics that plugins define, by their names or those of their sets. One that
 * this machine cannot compute has a `reason`. Since 0.2.0. */
PCOLLECT_API int pcollect_engine_list_metrics(struct pcollect_engine *engine, const char *pattern,
                                              int (*visit)(void *context, const char *plugin,
                                                           const struct pcollect_metric *metric),
                                              void *context, struct pcollect_error *error);

/* The descriptor of each plugin that is loaded so far, from index 0; NULL past the last. */
PCOLLECT_API const struct pcollect_plugin *
pcollect_engine_plugin(const struct pcollect_engine *engine, size_t index);

/* Visits facts about the machine: its CPUs, PMUs, permissions and limits. */
PCOLLECT_API int pcollect_engine_describe(struct pcollect_engine *engine,
                                          void (*visit)(void *context, const char *name,
                                                        const char *value),
                                          void *context, struct pcollect_error *error);

/* Copies into `directory` all that planning with it as the sysfs root needs. */
PCOLLECT_API int pcollect_engine_snapshot(struct pcollect_engine *engine, const char *directory,
                                          struct pcollect_error *error);

#ifdef __cplusplus
}
#endif
#endif
