/* Every event that the plugins know of. */
#ifndef CORE_PLUGIN_LIST_H
#define CORE_PLUGIN_LIST_H

#include "core/plugin/registry.h"

/* As pcollect_engine_list. */
int pc_list_events(struct pc_registry *registry, const char *pattern, bool names_only,
                   int (*visit)(void *context, const char *plugin,
                                const struct pcollect_listing *listing),
                   void *context, struct pcollect_error *error);

void pc_suggest_event(struct pc_registry *registry, struct pc_suggestion *suggestion);

/* Whether it contains the pattern, or matches it as a glob. A NULL pattern matches all. */
bool pc_matches_pattern(const char *pattern, const char *spec);

#endif
