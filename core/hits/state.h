/* What the files of this folder share. */
#ifndef CORE_HITS_STATE_H
#define CORE_HITS_STATE_H

#include "core/identity/identity.h"
#include "lib/breakdown/way.h"

/* One quantity, and the way that adds it up. */
struct pc_hit_job {
    struct pc_results results; /* first, so that they lead back here */
    struct pc_job job;
    struct pc_hits *hits;
    const struct pc_quantity *quantity;
    const struct pc_event *first_event;
    struct pc_plugin *plugin; /* NULL while it has no way */
    const struct pcollect_way *way;
    void *state;
    bool from_rings;    /* its way is given the hits */
    bool needs_names;   /* an operand is the running task's name */
    bool borrows_names; /* it listens by itself, and has series of threads or processes */
    uint64_t unfinished, unstarted; /* in earlier intervals */
};

/* An instance's consumer_state while it is open. */
struct pc_tap_feed {
    struct pc_feed feed; /* first, so that it leads back here */
    struct pc_hit_job *job;
    size_t tap;
    uint64_t sample_type;
    bool hears_everyone; /* so the target has to be picked out */
    /* To hold the records against the event's own count. */
    uint64_t accounted;  /* what its records, its losses and earlier gaps stand for */
    uint64_t read_ns;    /* just after the count was read */
    uint64_t since_read; /* of `accounted`, what came later than that */
    bool fell_short;
};

struct pc_hits {
    struct pc_consumer consumer; /* first, so that it leads back here */
    struct pc_collection *collection;
    const struct pc_plan *plan;
    struct pc_series_table *table;
    PC_VECTOR(struct pc_hit_job) jobs;
    struct pc_hit_job **job_of; /* by quantity */
    struct pc_cpuset wanted_cpus;
    uint64_t interval_started_ns;

    /* Both stay zero if the kernel does all the work. */
    struct pc_rings rings;
    struct pc_identity identity;
    bool follows_tasks; /* something needs their names, their ends or their cgroups */
    bool on_cpus;       /* those of all tasks, and not just the target's */
    struct pc_map taps; /* the feeds that bring hits, by kernel id */
    struct pc_map tracked_threads;
    struct pc_arena arena;

    struct pc_buffer key_texts;
    PC_VECTOR(struct pc_cell) more_cells; /* of the latest `find` */
};

static inline bool pc_hit_job_is_paused(const struct pc_hit_job *job)
{
    return pc_series_is_paused(job->hits->table, job->quantity);
}

/* ---- jobs.c ---- */

/* Makes a job of each breakdown, and finds it a way. */
int pc_hit_jobs_create(struct pc_hits *hits, struct pcollect_error *error);
void pc_hit_jobs_destroy(struct pc_hits *hits);

/* ---- results.c ---- */

struct pc_results pc_hit_results(void);

/* ---- losses.c ---- */

/* Reports a gap, and tells the way that spans which were open until then cannot be trusted. */
void pc_hit_job_lose(struct pc_hit_job *job, uint64_t until_ns, const char *reason);
/* After a ring may have been full. With `for_all`, it is not known whose records were lost. */
void pc_hit_losses_check_ring(struct pc_hits *hits, struct pc_ring *ring, uint64_t until_ns,
                              bool for_all);
/* Drains the rings, and reports the hits that events have counted but given no record of. */
void pc_hit_losses_settle(struct pc_hits *hits);

/* ---- records.c ---- */

/* Prepares the rings, if any job needs them. */
void pc_hit_records_init(struct pc_hits *hits);
void pc_hit_records_free(struct pc_hits *hits);
void pc_hit_records_shape(struct pc_hits *hits, const struct pc_event *event,
                          struct perf_event_attr *attr);
/* Sees to it that the tasks of a subject are followed, if anything needs that. */
int pc_hit_records_follow(struct pc_hits *hits, const struct pc_subject *subject,
                          struct pcollect_error *error);
int pc_hit_records_add_feed(struct pc_hits *hits, struct pc_instance *instance,
                            struct pcollect_error *error);
void pc_hit_records_remove_feed(struct pc_hits *hits, struct pc_instance *instance);
void pc_hit_records_drain(struct pc_hits *hits);
/* Once every way has given its results: lets go of tasks that ended a while ago. */
void pc_hit_records_forget_ended(struct pc_hits *hits);
/* Fills in all of an actor but its CPU and cgroup. */
void pc_hit_actor(struct pc_hits *hits, struct pc_task *task, pid_t tid, struct pc_actor *actor);

#endif
