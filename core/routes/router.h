/* Takes readings and records to the outputs that the config names for their group, and to the host.
 * One output's failure is logged and remembered, and never stops another. */
#ifndef CORE_ROUTES_ROUTER_H
#define CORE_ROUTES_ROUTER_H

#include "core/plugin/registry.h"

/* One for each config. It uses the registry and its settings until it is freed. */
struct pc_router;

/* Finds each format and validates its keys and groups. Opens nothing. */
int pc_router_new(struct pc_router **made, struct pc_registry *registry,
                  struct pcollect_error *error);
/* An output that was never committed leaves its files as they were. */
void pc_router_free(struct pc_router *router);

/* The interval that the outputs of a group want if it names none, or 0. */
uint64_t pc_router_default_interval(const struct pc_router *router,
                                    const struct pc_group_settings *group);

/* Throughout, `groups` is indexed like the settings' groups. */

/* No side effects: would opening work? It asks each format, and looks at each path. */
int pc_router_check(struct pc_router *router, const struct pcollect_group *const *groups,
                    struct pcollect_error *error);

/* Checks, then opens. `previous` is NULL except in a reload. On success, `previous` is left empty:
 * its outputs whose signature is unchanged go on here without a break, and the others deliver what
 * they have queued from here. On failure it goes on as it was. */
int pc_router_open(struct pc_router *router, const struct pcollect_group *const *groups,
                   struct pc_router *previous, struct pcollect_error *error);

/* The run has started: now files are truncated or moved aside, and headers are written. */
void pc_router_commit(struct pc_router *router, const struct pcollect_group *const *groups);

/* These also call the host's callbacks. A group is found by its name. */
void pc_router_counts(struct pc_router *router, const struct pcollect_counts *counts);
void pc_router_describe(struct pc_router *router, const struct pcollect_capture *capture);
/* With a NULL group, they go once to each output that takes samples. */
void pc_router_records(struct pc_router *router, const char *group,
                       const struct pcollect_records *records);

/* Returns how many outputs will dump. */
int pc_router_dump(struct pc_router *router, const char *cause, struct pcollect_error *error);

/* True once every output has failed for good, as when the reader of a pipe has gone. */
bool pc_router_all_dead(const struct pc_router *router);

/* Flushes and closes. Fails if anything was lost since the outputs were opened. What they are given
 * afterwards is ignored. */
int pc_router_close(struct pc_router *router, struct pcollect_error *error);

#endif
