/* All that is open for one group: its subjects, their instances, and the series that they feed. */
#ifndef CORE_COLLECTION_COLLECTION_H
#define CORE_COLLECTION_COLLECTION_H

#include "core/count/collect.h"

struct pc_collection {
    struct pc_plan *plan;
    struct pc_sampler *sampler; /* NULL for a counting group */
    struct pc_table table;
    struct pc_reader reader;
    PC_VECTOR(struct pc_subject *) subjects;
    bool running; /* what is opened from now on is enabled at once, and failures are logged */
    bool complained;
};

/* Call pc_collection_free even after a failure, or on a zeroed collection. */
int pc_collection_init(struct pc_collection *collection, struct pc_plan *plan,
                       struct pcollect_error *error);
void pc_collection_free(struct pc_collection *collection);

/* Copies `model`, of which only what describes the subject is read, and opens its batches on it.
 * -ESRCH if it has gone. `added` may be NULL. */
int pc_collection_add(struct pc_collection *collection, const struct pc_subject *model,
                      struct pc_subject **added, struct pcollect_error *error);
/* It was active before it was found, so its first counts are partial. */
void pc_collection_mark_late(struct pc_subject *subject);
/* Takes its last counts first. */
void pc_collection_remove(struct pc_collection *collection, struct pc_subject *subject);

int pc_collection_start(struct pc_collection *collection, struct pcollect_error *error);
void pc_collection_switch(struct pc_collection *collection, bool on);

/* Reads every instance into the table. */
void pc_collection_read(struct pc_collection *collection, bool interval_ends);

/* Opens whatever the plan wants on a subject and is not open. With `late`, it has missed a while.
 */
int pc_collection_fill(struct pc_collection *collection, struct pc_subject *subject, bool late,
                       struct pcollect_error *error);
/* The subject's last instance takes its index. */
void pc_collection_drop_instance(struct pc_collection *collection, struct pc_subject *subject,
                                 size_t index);

#endif
