/* All that is open for one group: its subjects, their instances, and the consumer that they feed.
 */
#ifndef CORE_COLLECTION_COLLECTION_H
#define CORE_COLLECTION_COLLECTION_H

#include "core/open/instance.h"

struct pc_collection {
    const struct pc_plan *plan;
    struct pc_findings *findings;
    struct pc_placement placement;
    struct pc_consumer *consumer;
    PC_VECTOR(struct pc_subject *) subjects;
    PC_VECTOR(struct pc_form *) forms;
    struct pc_following *following; /* NULL if no event was set up */
    struct pc_pauses *pauses;       /* NULL until something is paused */
    bool *head_start;               /* by quantity, those paused for one; or NULL */
    bool running; /* what is opened from now on is enabled at once, and a failure is a gap */
    bool logged_failure;
    uint64_t register_reads; /* of kernel groups, with no system call */
    struct pc_arena arena;
    struct pc_map reasons; /* of its gaps, each kept once */
};

/* The collection must not move. Call pc_collection_free even after a failure, or on a zeroed one.
 */
int pc_collection_init(struct pc_collection *collection, struct pc_findings *findings,
                       const struct pc_consumer_kind *kind, const struct pc_sink *sink,
                       struct pcollect_error *error);
void pc_collection_free(struct pc_collection *collection);

/* What it takes to watch that many subjects. */
struct pc_cost pc_collection_cost(const struct pc_collection *collection, size_t subjects);

/* Copies `model`, of which only what describes the subject is read, and opens the kernel groups
 * on it. -ESRCH if it has gone. `added` may be NULL. */
int pc_collection_add(struct pc_collection *collection, const struct pc_subject *model,
                      struct pc_subject **added, struct pcollect_error *error);
/* Adds the one subject of PC_HOME_DEVICE or PC_HOME_CPUS, if the plan opens anything there. */
int pc_collection_add_home(struct pc_collection *collection, enum pc_home home,
                           struct pcollect_error *error);
void pc_collection_name(struct pc_collection *collection, const struct pc_subject *subject,
                        const char *comm);
/* The consumer takes its last data first. */
void pc_collection_remove(struct pc_collection *collection, struct pc_subject *subject);

int pc_collection_start(struct pc_collection *collection, struct pcollect_error *error);
/* Enables or disables the instances, but leaves those that rest as they are. */
void pc_collection_switch(struct pc_collection *collection, bool on);

/* Opens whatever the placement wants on a subject and is not open. `missed`, if not NULL, is the
 * gap that each of those instances has had. */
int pc_collection_fill(struct pc_collection *collection, struct pc_subject *subject,
                       const struct pc_gap *missed, struct pcollect_error *error);
/* Opens a form on a running thread that is the subject or has inherited from it. A thread that has
 * ended is no failure. */
int pc_collection_open_on_task(struct pc_collection *collection, struct pc_subject *subject,
                               const struct pc_form *form, pid_t task);
/* The subject's last instance takes its index. */
void pc_collection_drop_instance(struct pc_collection *collection, struct pc_subject *subject,
                                 size_t index);

#endif
