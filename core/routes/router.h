/* The outputs of one engine: which groups go where, their streams, and when they are flushed.
 * One output's failure is logged and remembered, and never stops another. */
#ifndef CORE_ROUTES_ROUTER_H
#define CORE_ROUTES_ROUTER_H

#include "core/plugin/registry.h"

#include <sys/types.h>

/* The outputs of one config. They use the registry and its settings until they are freed. */
struct pc_outputs;

/* Finds each format and validates its keys and groups. Opens nothing. */
int pc_outputs_new(struct pc_outputs **made, struct pc_registry *registry,
                   struct pcollect_error *error);
/* An output that was never committed leaves its files as they were. */
void pc_outputs_free(struct pc_outputs *outputs);

/* The interval that the outputs of a group want if it names none, or 0. */
uint64_t pc_outputs_default_interval(const struct pc_outputs *outputs,
                                     const struct pc_group_settings *group);

/* Throughout, `groups` is indexed like the settings' groups. */

/* No side effects: would opening work? It asks each format, and looks at each path. */
int pc_outputs_check(struct pc_outputs *outputs, const struct pcollect_group *const *groups,
                     struct pcollect_error *error);

/* Checks, then opens. `previous` is NULL except in a reload. On success, `previous` is left empty:
 * its outputs whose signature is unchanged go on here without a break, and the others deliver what
 * they have queued from here. On failure it goes on as it was. */
int pc_outputs_open(struct pc_outputs *outputs, const struct pcollect_group *const *groups,
                    struct pc_outputs *previous, struct pcollect_error *error);

/* The run has started: now files are truncated or moved aside, and headers are written. */
void pc_outputs_commit(struct pc_outputs *outputs, const struct pcollect_group *const *groups);

/* These also call the host's callbacks. A group is found by its name. */
void pc_outputs_counts(struct pc_outputs *outputs, const struct pcollect_counts *counts);
void pc_outputs_describe(struct pc_outputs *outputs, const struct pcollect_capture *capture);
/* With a NULL group, they go once to each output that takes samples. */
void pc_outputs_records(struct pc_outputs *outputs, const char *group,
                        const struct pcollect_records *records);

bool pc_outputs_owns_thread(const struct pc_outputs *outputs, pid_t tid);

/* True once every output has failed for good, as when the reader of a pipe has gone. */
bool pc_outputs_all_dead(const struct pc_outputs *outputs);

/* Flushes and closes. Fails if anything was lost since the outputs were opened. What they are given
 * afterwards is ignored. */
int pc_outputs_close(struct pc_outputs *outputs, struct pcollect_error *error);

#endif
