/*
 * What a run produces. Hosts and output plugins see the same types.
 *
 * Every struct in pcollect's headers is marked as one of two kinds:
 *
 *   fixed  Callers index arrays of it or allocate it, so it never changes. New data goes beside it,
 *          or behind a function.
 *   grows  Later releases add fields at its end, each marked "Since ABI 1.N". If it starts with
 *          `size`, whoever fills it in sets that, and PCOLLECT_HAS tells whether a field is there.
 *          If it does not, only the library may allocate it, and the field is there if the
 *          library's ABI is at least PCOLLECT_ABI_OF(1, N). A host learns that from pcollect_abi(),
 *          and a plugin from host->abi.
 *
 * These checks are needed only to run with an older library than the headers are from.
 *
 * Enums keep their values. Sets of bits gain new ones, so ignore those that you do not know.
 */
#ifndef PCOLLECT_READINGS_H
#define PCOLLECT_READINGS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#if defined(__GNUC__)
#define PCOLLECT_API __attribute__((visibility("default")))
#define PCOLLECT_PRINTF(text, first) __attribute__((format(printf, text, first)))
#else
#define PCOLLECT_API
#define PCOLLECT_PRINTF(text, first)
#endif

/* The version of the structs, for hosts and plugins alike. */
#define PCOLLECT_ABI_MAJOR 1u
#define PCOLLECT_ABI_MINOR 1u
#define PCOLLECT_ABI_OF(major, minor) ((uint32_t)(major) << 16 | (uint32_t)(minor))
#define PCOLLECT_ABI (PCOLLECT_ABI_MAJOR << 16 | PCOLLECT_ABI_MINOR)

/* Whether a struct that starts with `size` reaches as far as `field`. */
#define PCOLLECT_HAS(object, field)                                                                \
    ((size_t)((const char *)(&(object)->field + 1) - (const char *)(object)) <= (object)->size)

/* There will be no more levels. */
enum pcollect_log_level { PCOLLECT_LOG_ERROR, PCOLLECT_LOG_WARNING, PCOLLECT_LOG_INFO };

/* There will be no more statuses: programs built for ABI 1.0 index a table of these six, and tell
 * by their order which have a value. Finer distinctions are given as reasons. */
enum pcollect_status {
    PCOLLECT_STATUS_OK,
    PCOLLECT_STATUS_SCALED,      /* multiplexed: an estimate from part of the interval */
    PCOLLECT_STATUS_PARTIAL,     /* some CPU or part of the interval is missing */
    PCOLLECT_STATUS_NOT_COUNTED, /* from here on a reading has no value */
    PCOLLECT_STATUS_UNSUPPORTED,
    PCOLLECT_STATUS_DENIED
};

static inline bool pcollect_status_has_value(enum pcollect_status status)
{
    return status < PCOLLECT_STATUS_NOT_COUNTED;
}

static inline const char *pcollect_status_name(enum pcollect_status status)
{
    static const char *const names[] = {"ok",          "scaled",      "partial",
                                        "not_counted", "unsupported", "denied"};
    return (size_t)status < sizeof(names) / sizeof(names[0]) ? names[status] : "unknown";
}

/* The keys of `per`, as bits. */
enum pcollect_per {
    PCOLLECT_PER_CPU = 1 << 0,
    PCOLLECT_PER_CORE = 1 << 1,
    PCOLLECT_PER_DIE = 1 << 2,
    PCOLLECT_PER_PACKAGE = 1 << 3,
    PCOLLECT_PER_NODE = 1 << 4,
    PCOLLECT_PER_PMU = 1 << 5,
    PCOLLECT_PER_THREAD = 1 << 6,
    PCOLLECT_PER_CGROUP = 1 << 7,
    PCOLLECT_PER_PROCESS = 1 << 8,
    PCOLLECT_PER_COMM = 1 << 9
};

struct pcollect_label { /* fixed */
    const char *name;
    const char *value;
};

/* The value of one `by` field. */
struct pcollect_key { /* fixed */
    const char *name;
    const char *text; /* NULL for a number */
    uint64_t number;
    bool is_signed; /* the number's bits are those of an int64_t */
};

#define PCOLLECT_OTHER "(other)"

/* Where a series was counted. Only the fields named in `keys` hold anything. */
struct pcollect_scope { /* grows */
    unsigned keys; /* enum pcollect_per; core and die bring package, within which they are unique */
    int cpu, core, die, package, node, thread;
    const char *pmu;
    const char *comm;   /* with comm; with only thread or process, the latest name */
    const char *cgroup; /* path from the hierarchy's root, starting with "/" */
    /* With cgroup: "unit", "container_id" and "pod_uid", each where the path gives one. */
    const struct pcollect_label *labels;
    size_t label_count;
    /* Since ABI 1.1. */
    int process;
    const struct pcollect_key *by; /* like its quantity's `by` */
    size_t by_count;
    /* The sum of the series past `max_series`. Its texts are PCOLLECT_OTHER, and its numbers -1. */
    bool other;
};

/* There will be no more kinds: they tell every output which fields of a reading to use. */
enum pcollect_kind {
    PCOLLECT_KIND_COUNTER,
    PCOLLECT_KIND_GAUGE, /* a level, such as a temperature: it has no total */
    PCOLLECT_KIND_METRIC /* computed from events: it has only a value and a status */
};

enum pcollect_quantity_flag {
    PCOLLECT_QUANTITY_SIGNED = 1 << 0, /* the bits of its counts are those of an int64_t */
    /* Its readings have histograms, in its unit, and their values are numbers of hits. */
    PCOLLECT_QUANTITY_HISTOGRAM = 1 << 1,
    PCOLLECT_QUANTITY_MATCHED = 1 << 2, /* one of several that a pattern gave: nobody named it */
    /* A gauge whose value is the mean of its scope's levels. Its count is that mean, rounded. */
    PCOLLECT_QUANTITY_AVERAGED = 1 << 3
};

/* An event or metric, as users name it. */
struct pcollect_quantity { /* grows */
    const char *name;
    const char *unit; /* "" for a plain count */
    enum pcollect_kind kind;
    double scale;       /* units for each count */
    const char *reason; /* why it is unsupported or denied, else NULL */
    /* Since ABI 1.1. */
    unsigned flags;        /* enum pcollect_quantity_flag */
    const char *const *by; /* the fields that it has a series for each value of */
    size_t by_count;
    const char *description; /* its plugin's, or NULL */
    const char *parent; /* its name, in a top-down tree; "" at the top level; NULL outside one */
};

/* True if `count` and `total_count` are the values, with all 64 bits. */
static inline bool pcollect_quantity_is_integer(const struct pcollect_quantity *quantity)
{
    return quantity->kind != PCOLLECT_KIND_METRIC && quantity->scale == 1.0 &&
           !(quantity->flags & PCOLLECT_QUANTITY_AVERAGED);
}

/* One series (a quantity in a scope) over one interval. */
struct pcollect_reading { /* fixed */
    const struct pcollect_quantity *quantity;
    const struct pcollect_scope *scope;
    enum pcollect_status status;
    double value, total;         /* in the quantity's unit */
    uint64_t count, total_count; /* after multiplex scaling, before the quantity's scale */
    uint64_t raw, enabled_ns, running_ns;
};

/* An exact sum: high * 2^64 + low. */
struct pcollect_wide { /* fixed */
    uint64_t low;
    int64_t high;
};

/* The values above the next smaller possible bound, up to this one. */
struct pcollect_bucket { /* fixed */
    uint64_t upper_bound, count;
};

/* With no values, all of it is 0. */
struct pcollect_histogram { /* grows */
    bool is_signed;         /* the bits of its values and bounds are those of an int64_t */
    uint64_t count;
    struct pcollect_wide sum;
    uint64_t min, max;
    uint64_t p50, p90, p99;                /* within 5% */
    const struct pcollect_bucket *buckets; /* those that are not empty, in rising order */
    size_t bucket_count;
};

/* What there is to say of a reading beyond its own fields. */
struct pcollect_detail { /* grows */
    const char *reason;  /* NULL if, and only if, the status is ok or scaled */
    /* ok, scaled or partial: the worst of all that the total holds, or has missed. */
    enum pcollect_status total_status;
    /* The reading's `count` and `total_count` stop at the most that 64 bits hold. These do not. */
    struct pcollect_wide count, total;
    const struct pcollect_histogram *histogram, *total_histogram; /* or NULL */
    bool over_threshold; /* by a metric's own threshold, this value is a bottleneck */
    uint64_t paused_ns;  /* of the interval's `duration_ns`: while its event was paused by name */
};

struct pcollect_group { /* grows */
    const char *name;
    const char *target;   /* as in the config: "command", "system", "pid:42"... */
    unsigned per;         /* the keys of its scopes */
    uint64_t interval_ns; /* 0: one total at the end */
    bool sampling;
    const struct pcollect_quantity *const *quantities; /* events, then metrics */
    size_t quantity_count;
};

/* Which run of a repeated command some counts belong to. Since ABI 1.1. */
struct pcollect_repetition { /* grows */
    uint64_t run, runs;      /* the first is 1; nothing is delivered of warm-up runs */
    bool ended;              /* these are its last counts, and only then is the rest filled in */
    bool finished;           /* it did not fail, and was not cut short */
    bool has_cpu_times;      /* the command had ended */
    uint64_t wall_ns, user_ns, system_ns;
    uint64_t paused_ns; /* `wall_ns` leaves this out, but the CPU times cannot */
};

/* One interval of one group. It and all it points to last only for the call that delivers it. */
struct pcollect_counts { /* grows */
    const struct pcollect_group *group;
    const struct pcollect_label *labels;
    size_t label_count;
    /* Scope by scope, each with its events and then its metrics. */
    const struct pcollect_reading *readings;
    size_t reading_count;
    /* Never 0. While it stays the same, so do the labels and each reading's quantity and scope,
     * so text rendered from them can be kept. */
    uint64_t layout;
    uint64_t time_ns;     /* wall clock at the interval's end */
    uint64_t elapsed_ns;  /* monotonic, since the run started */
    uint64_t duration_ns; /* of this interval, less `paused_ns` */
    bool last;            /* no group of this name reports again */
    /* Since ABI 1.1. */
    const struct pcollect_detail *const *details; /* one for each reading */
    /* For each of the group's quantities, the intervals so far in which it missed something. */
    const uint64_t *gaps;
    /* NULL unless the command is repeated. Totals and `elapsed_ns` start from 0 in each run. */
    const struct pcollect_repetition *repetition;
    uint64_t paused_ns; /* for how much of this interval all of the group was paused */
};

/* The engine's account of itself. Every number only grows. */
struct pcollect_health { /* grows */
    size_t size;
    uint64_t intervals;
    uint64_t missed_intervals; /* their counts are in the next one */
    uint64_t samples, lost_samples, throttles;
    uint64_t dropped_bytes; /* that an output's file or pipe could not take */
    uint64_t reloads, failed_reloads;
    bool last_reload_failed;
    uint64_t written_bytes; /* to the outputs' files and pipes, or queued for them */
    bool paused;            /* every group is, just now. Since ABI 1.1. */
};

/* Samples and their description: see <pcollect/recording.h>. */
struct pcollect_capture;
struct pcollect_records;

#ifdef __cplusplus
}
#endif
#endif
