/*
 * The plugin ABI. A plugin links nothing from libpcollect: it exports one descriptor and is handed
 * a table of host functions.
 *
 * The major numbers of PCOLLECT_ABI must match; <pcollect/readings.h> says how structs grow within
 * one. A function returns 0 or more on success and a negative errno on failure, after giving the
 * reason to host->fail. Keep all state in the instance: engines may run on several threads.
 */
#ifndef PCOLLECT_PLUGIN_H
#define PCOLLECT_PLUGIN_H

#include <linux/perf_event.h>
#include <pcollect/readings.h>

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Options: the keys of [plugin NAME], or of an [output] in the plugin's format ---- */

enum pcollect_option_type {
    PCOLLECT_OPTION_TEXT,
    PCOLLECT_OPTION_BOOL,     /* as a number: 0 or 1 */
    PCOLLECT_OPTION_INTEGER,  /* not negative */
    PCOLLECT_OPTION_DURATION, /* as a number: nanoseconds */
    PCOLLECT_OPTION_SIZE,     /* as a number: bytes */
    PCOLLECT_OPTION_CHOICE    /* as a number: the index in `choices` */
};

/* A table of options ends with a NULL name. */
struct pcollect_option { /* fixed */
    const char *name;
    enum pcollect_option_type type;
    const char *default_value; /* as a user would type it, or NULL */
    const char *help;
    const char *choices; /* separated by spaces */
};

/* ---- Event sources ---- */

struct pcollect_term { /* fixed */
    const char *name;
    const char *value; /* NULL if there is no "=" */
};

/*
 * One event spec. The core has taken off braces, modifiers and the terms name, period, freq,
 * percore, call-graph and stack-size, and applies them itself. For "cpu/event=0x3c,inv,period=9/u",
 * name is "cpu" and there are two terms. For "sched:sched_switch:k", name is "sched:sched_switch".
 */
struct pcollect_spec { /* grows */
    size_t size;
    const char *name;
    bool has_terms; /* the slashes are there, even if no term is left between them */
    const struct pcollect_term *terms;
    size_t term_count;
    const char *filter;    /* or NULL */
    const char *functions; /* or NULL */
    /* Since ABI 1.1. The group's, as in pcollect_group, for a device that reads something about it.
     * NULL if another plugin asks. */
    const char *target;
};

enum pcollect_event_flag {
    /* It needs no hardware counter, so it is never multiplexed and can join any kernel group. */
    PCOLLECT_EVENT_SOFTWARE = 1 << 0,
    /* It counts a unit that CPUs share, so it cannot follow a task or a cgroup. It is opened once
     * for each of `cpus`. */
    PCOLLECT_EVENT_SHARED_UNIT = 1 << 1,
    /* What `attach` sets is lost in the copies that children and threads inherit. */
    PCOLLECT_EVENT_NO_INHERIT = 1 << 2,
    /* It fires only in the kernel, so counting user space alone would give a false 0. */
    PCOLLECT_EVENT_KERNEL_ONLY = 1 << 3,
    PCOLLECT_EVENT_GAUGE = 1 << 4,       /* a read gives a level, not a running count */
    PCOLLECT_EVENT_PER_PACKAGE = 1 << 5, /* every CPU of a package reads the same value */
    /* The plugin applies the spec's filter, or functions. Otherwise giving one is an error. */
    PCOLLECT_EVENT_TAKES_FILTER = 1 << 6,
    PCOLLECT_EVENT_TAKES_FUNCTIONS = 1 << 7,
    PCOLLECT_EVENT_NO_USER_STACK = 1 << 8, /* the kernel refuses user stacks in its samples */
    /* `cpus` is the PMU's own list in sysfs, which is read again when CPUs come and go. */
    PCOLLECT_EVENT_PMU_CPUS = 1 << 9,
    /* A follower opens only in a kernel group that is led by a leader on its PMU. */
    PCOLLECT_EVENT_LEADS = 1 << 10,
    PCOLLECT_EVENT_FOLLOWS = 1 << 11,
    /* Since ABI 1.1. Each hit adds exactly 1. Without it, a tracepoint is taken to be one that may
     * add more, as sched:sched_stat_runtime does. */
    PCOLLECT_EVENT_ADDS_ONE = 1 << 12,
    /* Since ABI 1.1. Writing pcollect's own outputs can set it off, so that each sample written
     * would cause more. An event with `config1_text` is always taken to be such. */
    PCOLLECT_EVENT_FIRES_ON_OUTPUT = 1 << 13,
    /* Since ABI 1.1. It exists only once the source's `set_up` has made it. */
    PCOLLECT_EVENT_NEEDS_SET_UP = 1 << 14,
    /* Since ABI 1.1. It never fires in a 32-bit program, so one in the target is a gap. */
    PCOLLECT_EVENT_MISSES_32_BIT = 1 << 15,
    /* Since ABI 1.1. A kprobe that never gets another form, and whose arg0 to arg5 and retval are
     * the registers of a C function. So a BPF program can stand in for its records. */
    PCOLLECT_EVENT_FIELDS_IN_REGISTERS = 1 << 16,
    /* Since ABI 1.1. A device's counter that never changes its pace, as a clock's: each wrap takes
     * `wrap_ns`, to 0.1%. So the wraps that no read saw can be counted from the time. */
    PCOLLECT_EVENT_STEADY = 1 << 17,
    /* Since ABI 1.1. A device's counter that is never reset without `read_latched` saying so. Any
     * other fall is a wrap. Without this, a fall that its pace does not explain is a reset. */
    PCOLLECT_EVENT_TELLS_RESETS = 1 << 18,
    /* Since ABI 1.1. A device's gauge whose low `counter_bits` are in two's complement. Without
     * this, all 64 bits of a device's level are those of an int64_t. */
    PCOLLECT_EVENT_SIGNED = 1 << 19,
    /* Since ABI 1.1. A gauge whose instances are averaged, not added up. Degrees, volts, hertz and
     * percentages are averaged even without it. */
    PCOLLECT_EVENT_AVERAGED = 1 << 20
};

/* Since ABI 1.1. A command is counted by way of a cgroup for events with PCOLLECT_EVENT_NO_INHERIT.
 * The process that enters it has this name until it has become the command. */
#define PCOLLECT_STARTING_COMM "pcollect:start"

/* What a spec resolves to. The core copies all of it. */
struct pcollect_event { /* grows */
    size_t size;
    /* NULL: the spec as written. The events of one spec that have the same name add up to one
     * series, as the boxes of a family do; the matches of a glob each give their own. */
    const char *name;
    const char *pmu; /* events with the same pmu compete for the same counters */
    /* attr->size says how large it is. NULL for a device that has no kernel driver. */
    const struct perf_event_attr *attr;
    const char *cpus;         /* a list such as "0-3,8" if it counts only there, else NULL */
    const char *unit;         /* or NULL */
    double scale;             /* 0 means 1 */
    unsigned flags;           /* enum pcollect_event_flag */
    unsigned counter_bits;    /* a device's counter wraps at this width; 0 means 64 */
    const char *config1_text; /* the core puts this string's address in attr.config1 */
    const char *tracepoint;   /* "system:event", whose format describes the samples */
    const void *data;         /* the plugin's own, handed back to attach, explain and open */
    size_t data_size;
    /* Since ABI 1.1. The text of the tracepoint's format file, if tracefs may not have it. */
    const char *format;
    const char *probe; /* since ABI 1.1: for a probe, the kernel function or the file */
    /* Since ABI 1.1. A filter that passes the hits which the event's own cannot judge, because a
     * string is not in memory. The core counts them with a copy of the event, whose `data` is this
     * text, and each is a gap. */
    const char *doubt_filter;
    /* Since ABI 1.1. For outputs, as in Prometheus's HELP. NULL: the one that `list` gives. */
    const char *description;
    /* Since ABI 1.1. The shortest time in which a device's counter can go through all its values,
     * or 0 if that is not known. It is read eight times as often. */
    uint64_t wrap_ns;
};

/* Where `resolve` puts events. Pass on a negative result of emit. */
struct pcollect_event_sink { /* fixed */
    int (*emit)(struct pcollect_event_sink *sink, const struct pcollect_event *event);
};

struct pcollect_listing { /* grows */
    size_t size;
    const char *spec;        /* `resolve` accepts it as it stands */
    const char *kind;        /* such as "software" or "tracepoint" */
    const char *unit;        /* or NULL */
    const char *description; /* or NULL */
    const char *fields;      /* that a filter can use, separated by spaces, or NULL */
};

struct pcollect_list_sink { /* grows */
    /* False for a spec that the caller would discard: skip the work of describing it. */
    bool (*wants)(struct pcollect_list_sink *sink, const char *spec);
    int (*emit)(struct pcollect_list_sink *sink, const struct pcollect_listing *listing);
    bool names_only;     /* unit, description and fields are not looked at */
    bool without_fields; /* fields are not looked at */
    /* Since ABI 1.1. What the user asked for, or NULL: a source may have more to list for that. */
    const char *pattern;
};

/*
 * A formula that users can name. Since ABI 1.1. The core copies all of it.
 *
 * Its expression is that of a [metric], and names this plugin's other metrics or any event spec.
 * Quote a spec that has more than letters, digits and _ - : . in it. Several formulas may have the
 * same name and pmu: the first that the machine has all events for is used.
 */
struct pcollect_metric { /* grows */
    size_t size;
    const char *name;        /* letters, digits and _ - . % */
    const char *expression;  /* NULL if there is a reason */
    const char *unit;        /* or NULL */
    const char *description; /* or NULL */
    const char *sets;        /* that it is in, separated by spaces, or NULL */
    double scale; /* multiplies the value, but not where other formulas use it; 0 means 1 */
    /* On a hybrid CPU, the PMU of the kind of core that it is for, else NULL. Its events then count
     * only there, and it goes by NAME@PMU. */
    const char *pmu;
    const char *parent;    /* in a top-down tree; "" at the top level; NULL outside one */
    const char *threshold; /* an expression that is not 0 when the value is a bottleneck, or NULL */
    const char *reason;    /* why it cannot be computed on this machine, or NULL */
};

struct pcollect_metric_sink { /* fixed */
    int (*emit)(struct pcollect_metric_sink *sink, const struct pcollect_metric *metric);
};

/*
 * `resolve` answers one of these, or "mine but wrong" through host->fail:
 *   -EINVAL  wrong on every machine        -ENOENT  this machine has no such name or value
 *   -EACCES  not allowed to look           -ENODEV  this machine lacks the whole facility
 * Another plugin's claim overrides a failure. Two claims are an error.
 */
enum pcollect_answer { PCOLLECT_NOT_MINE = 0, PCOLLECT_CLAIMED = 1 };

/* Since ABI 1.1. The core's side of an event that has been set up. Call it only from `follow`,
 * `look` or a `ready` function. */
struct pcollect_follower { /* grows */
    size_t size;
    /* Hits may have gone uncounted since the last `look`: that becomes a gap, with this reason. */
    void (*missed)(struct pcollect_follower *follower, const char *reason);
    /* Opens another form of the event wherever the event is open, and adds its hits to the event's.
     * A form differs only in attr->config, attr->config2, config1_text and data. It is not copied,
     * and must last until it is removed. */
    int (*add_form)(struct pcollect_follower *follower, const struct pcollect_event *form);
    /* Closes a form for good. NULL is the event as it was set up. */
    void (*remove_form)(struct pcollect_follower *follower, const struct pcollect_event *form);
};

/* Since ABI 1.1. One counter in a call of `read_latched`. */
struct pcollect_latched { /* fixed */
    void *counter;        /* from `open` */
    uint64_t value;       /* the plugin sets this */
    /* The plugin may set this to any number that changes each time the counter starts again from 0,
     * such as a count of the device's resets. */
    uint64_t resets;
};

struct pcollect_host;

/* Every function may be NULL, but a source needs one of the two resolvers, or `metrics`. */
struct pcollect_source { /* grows */
    size_t size;
    /* Without `create`, the state is the host table itself. Every run creates every installed
     * source, so do no work here that `resolve` can do when a spec needs it. */
    int (*create)(const struct pcollect_host *host, void **state);
    void (*destroy)(void *state);
    /* No side effects: it also runs for other machines' sysfs trees. */
    int (*resolve)(void *state, const struct pcollect_spec *spec, struct pcollect_event_sink *sink);
    /* A second round, for a spec that no `resolve` claimed. */
    int (*resolve_unclaimed)(void *state, const struct pcollect_spec *spec,
                             struct pcollect_event_sink *sink);
    int (*list)(void *state, struct pcollect_list_sink *sink);
    /* After each open and before enabling: the place for filter ioctls. If it fails, the event is
     * closed; -EINVAL blames the config. */
    int (*attach)(void *state, const struct pcollect_event *event, int fd);
    /* The kernel refused to open the event with `code`, a negative errno. Return 0 to leave the
     * explanation to the core, or host->fail: -EACCES for denied, -ENODEV for unsupported. */
    int (*explain)(void *state, const struct pcollect_event *event, int code);
    /* For events with no attr: once for each of the event's `cpus`, or once with cpu -1. Fail
     * with -ENODEV for an instance that is absent: an optional group goes on with the others. */
    int (*open)(void *state, const struct pcollect_event *event, int cpu, void **counter);
    int (*read)(void *state, void *counter, uint64_t *value);
    void (*close)(void *state, void *counter);

    /* Since ABI 1.1, for events with PCOLLECT_EVENT_NEEDS_SET_UP. `set_up` makes the event on this
     * machine before it is opened, and fails like `resolve`. It may change *event, which may then
     * point to the plugin's memory until `tear_down`. With `inherited`, threads and children will
     * get copies of it. */
    int (*set_up)(void *state, struct pcollect_event *event, bool inherited);
    void (*tear_down)(void *state, const struct pcollect_event *event); /* once it is closed */
    /* Before it is first opened. The follower lasts until `tear_down`, which must not call it. */
    int (*follow)(void *state, const struct pcollect_event *event,
                  struct pcollect_follower *follower);
    /* Before each read, at the end, and each second: the time to tell of missed hits. */
    void (*look)(void *state, const struct pcollect_event *event);
    /* Emits all of its metrics for this machine. It is called once, and only by a run that names or
     * lists metrics. */
    int (*metrics)(void *state, struct pcollect_metric_sink *sink);
    /* Stands in for `read`. It is given all of a group's counters that have the same `pmu` and
     * `cpus` and were opened for the same CPU, so that it can take them at one moment. */
    int (*read_latched)(void *state, struct pcollect_latched *counters, size_t count);
    /* Its events carry whatever descriptions it has, so a run need not look for them in `list`. */
    bool describes_events;
};

/* ---- Outputs ---- */

/* What an output will be given. It lasts only for the call. */
struct pcollect_run { /* grows */
    size_t size;
    const struct pcollect_group *const *groups; /* those routed to this output */
    size_t group_count;
    const struct pcollect_label *labels;
    size_t label_count;
    const char *command; /* the measured command line, or NULL */
    uint64_t repeats;    /* its runs, or 0 if it is not repeated. Since ABI 1.1. */
};

/* An output's `path`. The core opens, buffers and rotates it, and reports its failures. */
struct pcollect_stream { /* grows */
    size_t size;
    /* Queues the bytes whole, or fails with -ENOBUFS and queues none. */
    int (*write)(struct pcollect_stream *stream, const void *data, size_t length);
    size_t (*room)(struct pcollect_stream *stream); /* how much `write` would take now */
    bool terminal;
    unsigned columns; /* of the terminal when it was opened, or 0 */
};

enum pcollect_output_flag {
    PCOLLECT_OUTPUT_STREAM = 1 << 0, /* it writes to a pcollect_stream */
    /* Its files are binary and private (0600), cannot be appended to, and are kept as .old. */
    PCOLLECT_OUTPUT_RECORDING = 1 << 1,
    /* Its header depends on the run, so `begin` follows each `configure`. If a reload changes the
     * header, a new file is started. */
    PCOLLECT_OUTPUT_COLUMNS = 1 << 2,
    /* Since ABI 1.1. It shows a scope's `process`, `comm`, `by` and `other`, and heeds a quantity's
     * flags. An output without this is given sums over the keys that it could not show. */
    PCOLLECT_OUTPUT_BREAKDOWNS = 1 << 3,
    /* Since ABI 1.1, for pcollect's own outputs. It names the sampled code, unless its option
     * `names` is off. So a dump's capture `holds_names`, and they come among its records. */
    PCOLLECT_OUTPUT_NAMES = 1 << 4,
    /* Since ABI 1.1. Each `write` to its stream, at any time, is a whole file. So it heeds
     * `rotate_age` itself. Without a `path` it has no stream. */
    PCOLLECT_OUTPUT_DOCUMENTS = 1 << 5
};

/* It takes counting groups if it has `counts`, and sampling groups if it has `records`. No call
 * may block: use host->watch. */
struct pcollect_output { /* grows */
    size_t size;
    const char *format;
    unsigned flags; /* enum pcollect_output_flag */
    const struct pcollect_option *options;
    uint64_t default_interval_ns; /* for groups that name none, if one total is of no use to it */
    /* No side effects: can it take this run? -EINVAL blames the config. */
    int (*check)(const struct pcollect_host *host, const struct pcollect_run *run);
    /* The run may yet fail to start, so change no file here. `stream` is NULL without the flag. */
    int (*open)(const struct pcollect_host *host, struct pcollect_stream *stream, void **state);
    /* Once the run has started, and after each reload. */
    int (*configure)(void *state, const struct pcollect_run *run);
    /* At the start and end of each file. What `begin` writes is the file's header. */
    int (*begin)(void *state);
    int (*end)(void *state);
    int (*counts)(void *state, const struct pcollect_counts *counts);
    /* Before the first records, and again when the sampled events change. The capture lasts until
     * the next call. */
    int (*describe)(void *state, const struct pcollect_capture *capture);
    int (*records)(void *state, const struct pcollect_records *records);
    int (*flush)(void *state); /* within a second of each counts or records call */
    int (*close)(void *state); /* frees the state; a failure means that output was lost */
    /* Stands in for `open` when a reload changes an output, so that a port or a queue can be handed
     * over. If the reload succeeds `previous` is closed, and otherwise the new state is. */
    int (*reopen)(const struct pcollect_host *host, struct pcollect_stream *stream, void *previous,
                  void **state);
    /* For an output without a stream that a reload has ended, so that `close` need not wait: more
     * than 0 while it is still delivering. It is asked again for a while, and then closed. */
    int (*drain)(void *state);
};

/* Undoes the compression of recordings, so that the core needs no library for it. */
struct pcollect_codec { /* grows */
    size_t size;
    int (*open)(void **state);
    /* Takes what it can of the input, advancing it, and returns the number of bytes produced. */
    ptrdiff_t (*decode)(void *state, const void **input, size_t *input_size, void *output,
                        size_t output_size);
    void (*close)(void *state);
};

/* ---- The host ---- */

typedef void pcollect_ready_fn(void *context, uint32_t epoll_events);

struct pcollect_timer;
struct pcollect_namer;
struct pcollect_http_server;

/* One table for each instance, valid as long as the instance. Call it only on the engine's thread.
 * Paths are relative to the sysfs root; "kernel/tracing" is tracefs wherever that is mounted. */
struct pcollect_host { /* grows */
    size_t size;
    bool live;           /* false if the sysfs root is another machine's tree */
    bool writer_threads; /* an output may start a thread, so that a stalled file delays nothing */
    void (*log)(const struct pcollect_host *host, enum pcollect_log_level level, const char *format,
                ...) PCOLLECT_PRINTF(3, 4);
    /* Records why the current call fails, and returns `code`. */
    int (*fail)(const struct pcollect_host *host, int code, const char *format, ...)
        PCOLLECT_PRINTF(3, 4);
    /* A declared option's value or default, already validated. NULL or 0 if it has neither. */
    const char *(*option)(const struct pcollect_host *host, const char *name);
    uint64_t (*option_number)(const struct pcollect_host *host, const char *name);
    /* Reads a small file as a string without trailing white space, and returns its length. */
    int (*read_file)(const struct pcollect_host *host, const char *path, char *text, size_t size);
    /* Opens a file or directory for reading. The caller closes the descriptor. */
    int (*open_file)(const struct pcollect_host *host, const char *path);
    /* Visits each name in a directory, in no set order, until one visit returns other than 0. */
    int (*list_directory)(const struct pcollect_host *host, const char *path,
                          int (*visit)(void *context, const char *name), void *context);
    int (*ioctl)(const struct pcollect_host *host, int fd, unsigned long request, const void *arg);
    /* Resolves another spec through the other plugins. It refuses modifiers, and the terms period,
     * freq, percore, call-graph and stack-size, with -EINVAL. */
    int (*resolve)(const struct pcollect_host *host, const char *spec,
                   struct pcollect_event_sink *sink);
    /* Calls `ready` from the engine's loop. Watching again replaces; unwatch before closing. */
    int (*watch)(const struct pcollect_host *host, int fd, uint32_t epoll_events,
                 pcollect_ready_fn *ready, void *context);
    void (*unwatch)(const struct pcollect_host *host, int fd);
    const struct pcollect_health *(*health)(const struct pcollect_host *host);
    /* How long an output's `close` may wait for its reader. Short in a reload, which it delays. */
    uint64_t patience_ns;
    /* For an output that is asked for readings: ends a group's interval now, if the config gives
     * it none and it has lasted 100 ms. `counts` is called before this returns, so call it only
     * from a `ready` function. */
    void (*read_group)(const struct pcollect_host *host, const char *name);

    /* The rest is there since ABI 1.1: PCOLLECT_HAS(host, abi) tells. */
    uint32_t abi;        /* the library's PCOLLECT_ABI */
    const char *version; /* the library's, as pcollect_version() gives it */
    /* Like `fail`, for a name that may be misspelt. Unless `suggestion` is NULL or empty, the
     * message ends by offering it, and is preferred to other plugins' -ENOENT that offer none. */
    int (*fail_suggesting)(const struct pcollect_host *host, int code, const char *suggestion,
                           const char *format, ...) PCOLLECT_PRINTF(4, 5);
    /* A timer that is not set yet, or NULL if memory ran out. The engine's loop calls `fire`, which
     * counts as a `ready` function. The core frees the timers that an instance leaves behind. */
    struct pcollect_timer *(*new_timer)(const struct pcollect_host *host,
                                        void (*fire)(void *context), void *context);
    void (*free_timer)(const struct pcollect_host *host,
                       struct pcollect_timer *timer); /* or NULL */
    /* It fires once, when CLOCK_MONOTONIC has reached `due_ns`, and never inside this call. Setting
     * it again replaces the time, and 0 cancels it. */
    void (*set_timer)(const struct pcollect_host *host, struct pcollect_timer *timer,
                      uint64_t due_ns);
    /* The same, but a timer that is set to an earlier time keeps that. 0 changes nothing. */
    void (*hasten_timer)(const struct pcollect_host *host, struct pcollect_timer *timer,
                         uint64_t due_ns);
    /* For an instance with a thread of its own, whose system calls are then not sampled. *tid is 0
     * until the thread stores its id there, atomically. It must last until the next call, and NULL
     * takes it back. Returns 0 or -ENOMEM. */
    int (*own_thread)(const struct pcollect_host *host, const int32_t *tid);
    /* For pcollect's own outputs. Gives NULL, and 0, if the plugin `names` is not installed. */
    int (*find_namer)(const struct pcollect_host *host, const struct pcollect_namer **namer);
    /* For pcollect's own outputs, which can share a port. NULL for a source. */
    const char *format;
    const struct pcollect_host *earlier_output; /* in the config; only during `check` */
    struct pcollect_http_server **http_servers; /* one list for each engine */
};

/* ---- The descriptor ---- */

struct pcollect_plugin { /* grows */
    uint32_t abi;        /* PCOLLECT_ABI */
    size_t size;
    const char *name;
    const char *description;
    const struct pcollect_option *options; /* of [plugin NAME], or NULL */
    const struct pcollect_source *source;  /* each of these may be NULL */
    const struct pcollect_output *output;
    const struct pcollect_codec *codec;
    const struct pcollect_way *way;     /* since ABI 1.1; only pcollect's own plugins have one */
    const struct pcollect_namer *namer; /* likewise */
};

/* A static build gives each plugin's entry point a name of its own. */
#ifndef PCOLLECT_PLUGIN_ENTRY
#define PCOLLECT_PLUGIN_ENTRY pcollect_plugin_entry
#endif

PCOLLECT_API const struct pcollect_plugin *PCOLLECT_PLUGIN_ENTRY(void);

#define PCOLLECT_PLUGIN(descriptor)                                                                \
    const struct pcollect_plugin *PCOLLECT_PLUGIN_ENTRY(void)                                      \
    {                                                                                              \
        return &(descriptor);                                                                      \
    }

#ifdef __cplusplus
}
#endif
#endif
