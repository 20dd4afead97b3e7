/* Asks the plugins which of them owns a spec. Messages name the cause, but not the spec or its
 * place. */
#ifndef CORE_PLUGIN_CLAIM_H
#define CORE_PLUGIN_CLAIM_H

#include "core/plugin/registry.h"

/* A zeroed claim is empty; free(claim.events.items) ends it. */
struct pc_claim {
    struct pc_plugin *plugin;
    PC_VECTOR(struct pcollect_event) events; /* what they point to is in the arena */
    bool unknown;                            /* no plugin had anything to say about it */
    bool suggests; /* the failure offers a name that may have been meant */
};

/* Clears parsed->modifiers if their letters prove to be part of the name. The codes are those of a
 * plugin's `resolve`. */
int pc_claim_spec(struct pc_registry *registry, struct pc_arena *arena,
                  struct pc_parsed_spec *parsed, struct pc_claim *claim,
                  struct pcollect_error *error);

/* host->resolve. `suggests` is set as in a claim. */
int pc_claim_for_plugin(struct pc_registry *registry, const char *text,
                        struct pcollect_event_sink *sink, bool *suggests,
                        struct pcollect_error *error);

#endif
