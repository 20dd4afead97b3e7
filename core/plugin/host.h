/* The host table that one instance of a source or an output is given. */
#ifndef CORE_PLUGIN_HOST_H
#define CORE_PLUGIN_HOST_H

#include "core/context/context.h"
#include "lib/config/settings.h"

struct pc_host {
    struct pcollect_host table; /* first, so that the table leads back here */
    struct pc_context *context;
    struct pc_registry *registry;
    const char *name; /* starts what the plugin logs */
    struct pc_options options;
    const struct pcollect_option *option_tables[3]; /* ends with NULL */
    char *failure;                                  /* what the plugin last gave to `fail` */
    bool failure_suggests;                          /* it offers a name that may have been meant */
    bool resolving;
    const int32_t *thread;         /* as given to own_thread */
    struct pcollect_timer *timers; /* a list of all that the instance has */
};

static inline struct pc_host *pc_host_of(const struct pcollect_host *table)
{
    return (struct pc_host *)table;
}

/* Set options and option_tables afterwards. The host must not move. */
void pc_host_init(struct pc_host *host, struct pc_context *context, struct pc_registry *registry,
                  const char *name);
void pc_host_free(struct pc_host *host);

/* Call it as soon as the instance's state is gone, so that no timer fires into that. */
void pc_host_free_timers(struct pc_host *host);

/* Takes the result of a call into the plugin and returns it. If it is a failure, `error` gets the
 * plugin's reason, or the errno's text if it gave none. */
int pc_host_result(struct pc_host *host, int result, struct pcollect_error *error);

#endif
