/*
 * The one account of gaps. Whatever learns that part of a group's target went unobserved says here
 * what, since when and why. The group's consumer makes a status or a record of that.
 *
 * Throughout, a NULL instance stands for all of the subject's. Reasons are copied.
 */
#ifndef CORE_COLLECTION_GAPS_H
#define CORE_COLLECTION_GAPS_H

#include "core/collection/collection.h"

/* A gap that ends now. */
void pc_gap_report(struct pc_collection *collection, const struct pc_subject *subject,
                   const struct pc_instance *instance, uint64_t start_ns, const char *reason);

/* The same, when it is not known where in the target. `event` is NULL for all of the group's. */
void pc_gap_report_everywhere(struct pc_collection *collection, const struct pc_event *event,
                              uint64_t start_ns, const char *reason);

/* A gap that lasts until it is ended, or its instance or subject is dropped. If one has begun
 * already, that one goes on. */
void pc_gap_begin(struct pc_collection *collection, struct pc_subject *subject,
                  struct pc_instance *instance, uint64_t start_ns, const char *reason);
void pc_gap_end(struct pc_collection *collection, struct pc_subject *subject,
                struct pc_instance *instance);

/* Nothing can be missed while the whole group is paused, so its consumer is told of no gap then.
 * For the consumer, those that last end just before the pause, and begin again after it. */
void pc_gaps_suspend(struct pc_collection *collection);
void pc_gaps_resume(struct pc_collection *collection);

#endif
