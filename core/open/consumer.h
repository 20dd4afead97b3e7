/*
 * The seam between opening events and consuming them.
 *
 * Each group has one consumer, chosen by the engine. It shapes the attrs, hears of what is opened,
 * closed and missed, and hands readings or records to a sink. The stages before it know only this
 * file, and the consumer knows nothing of where its sink leads. Calls are made for a group, a
 * subject or an instance, never for a reading or a sample.
 */
#ifndef CORE_OPEN_CONSUMER_H
#define CORE_OPEN_CONSUMER_H

#include "core/plan/findings.h"
#include "lib/recording/tasks.h"

struct pc_collection;
struct pc_instance;
struct pc_subject;

struct pc_sink {
    void *context;
    void (*counts)(void *context, const struct pcollect_counts *counts);
    void (*describe)(void *context, const struct pcollect_capture *capture);
    /* A NULL group is for records that concern every group that samples. */
    void (*records)(void *context, const char *group, const struct pcollect_records *records);
};

/* A stretch of time in which part of a group's target went unobserved. */
struct pc_gap {
    const struct pc_subject *subject;   /* NULL: the whole target, even what has no subject yet */
    const struct pc_instance *instance; /* NULL: all of the subject's */
    const struct pc_event
        *event; /* without a subject: the only event that missed something, or NULL */
    uint64_t start_ns, end_ns; /* monotonic; the end is 0 while the gap lasts */
    const char *reason;        /* lasts as long as the collection */
};

/* What a consumer takes from the machine, beyond the descriptors of the group's events. */
struct pc_cost {
    size_t descriptors, locked_bytes;
};

/* The start of each consumer's own struct. */
struct pc_consumer {
    const struct pc_consumer_kind *kind;
};

/* Functions that are marked "optional" may be NULL. Failures are negative errnos. */
struct pc_consumer_kind {
    struct pc_needs needs;
    /* Sets *made as soon as there is something for `destroy`, even if it then fails. */
    int (*create)(struct pc_consumer **made, struct pc_collection *collection,
                  const struct pc_sink *sink, struct pcollect_error *error);
    void (*destroy)(struct pc_consumer *consumer);
    struct pc_cost (*cost)(const struct pc_consumer *consumer, size_t subjects);

    /* ---- From the stages that open events ---- */

    /* Completes the attr that is about to be opened, read_format included. */
    void (*shape)(struct pc_consumer *consumer, const struct pc_event *event, bool leader,
                  struct perf_event_attr *attr);
    /* Optional. An instance is added closed, and may be opened and closed many times. */
    int (*instance_added)(struct pc_consumer *consumer, struct pc_subject *subject,
                          struct pc_instance *instance);
    void (*instance_dropped)(struct pc_consumer *consumer, struct pc_instance *instance);
    /* Its events are still disabled, or paused for a head start. After a failure, `closing` is not
     * called. */
    int (*opened)(struct pc_consumer *consumer, const struct pc_subject *subject,
                  struct pc_instance *instance, struct pcollect_error *error);
    /* Optional. Just before its events are enabled or disabled. */
    int (*switching)(struct pc_consumer *consumer, struct pc_instance *instance, bool on);
    void (*closing)(struct pc_consumer *consumer, struct pc_instance *instance);
    /* Optional. The subject is a thread of this name. */
    void (*subject_named)(struct pc_consumer *consumer, const struct pc_subject *subject,
                          const char *comm);
    /* Optional. It has gone during the run, and its instances are about to be closed. */
    void (*subject_leaving)(struct pc_consumer *consumer, struct pc_subject *subject);
    /* Optional. The same for one open instance, while its subject stays. */
    void (*instance_leaving)(struct pc_consumer *consumer, struct pc_subject *subject,
                             struct pc_instance *instance);
    /* Before instances are closed and opened for that. The topology is up to date. */
    void (*cpus_changed)(struct pc_consumer *consumer);
    /* Optional. After that, whether the kernel has ended an open instance for good. */
    bool (*has_ended)(struct pc_consumer *consumer, struct pc_subject *subject,
                      struct pc_instance *instance, bool cpu_was_offline);
    /* Optional. A gap that lasts is told twice: when it begins, and with its end. */
    void (*gap)(struct pc_consumer *consumer, const struct pc_gap *gap);
    /* From now on it leaves out, or again takes in, what happens to the chosen quantities. Their
     * events run on both sides of this call, which may also come before any is opened. */
    void (*pausing)(struct pc_consumer *consumer, const bool *chosen, bool paused);
    /* Optional. True if the instance must not be disabled even while all of the group is paused. */
    bool (*runs_in_pause)(struct pc_consumer *consumer, const struct pc_instance *instance);

    /* ---- From the engine, to a consumer that gives readings ---- */

    /* Its events have been enabled. */
    void (*started)(struct pc_consumer *consumer);
    /* Takes in all that was counted until now. */
    void (*end_interval)(struct pc_consumer *consumer);
    /* Completes `counts` with that interval's readings, and gives them to the sink. */
    int (*deliver)(struct pc_consumer *consumer, struct pcollect_counts *counts);
    /* In a reload, goes on from the totals of a consumer of the same kind. */
    int (*succeed)(struct pc_consumer *consumer, const struct pc_consumer *predecessor);
};

#endif
