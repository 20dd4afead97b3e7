/* Asking the plugins whose a spec is. Messages name the cause, but not the spec or its place. */
#ifndef CORE_PLUGIN_CLAIM_H
#define CORE_PLUGIN_CLAIM_H

#include "core/plugin/registry.h"

/* A zeroed claim is empty; free(claim.events.items) ends it. */
struct pc_claim {
    struct pc_plugin *plugin;
    PC_VECTOR(struct pcollect_event) events; /* what they point to is in the arena */
    bool unknown;                            /* no plugin had anything to say about it */
};

/* Clears parsed->modifiers if their letters prove to be part of the name. The codes are those of a
 * plugin's `resolve`. */
int pc_claim_spec(struct pc_registry *registry, struct pc_arena *arena,
                  struct pc_parsed_spec *parsed, struct pc_claim *claim,
                  struct pcollect_error *error);

/* host->resolve. */
int pc_claim_for_plugin(struct pc_registry *registry, const char *text,
                        struct pcollect_event_sink *sink, struct pcollect_error *error);

#endif
