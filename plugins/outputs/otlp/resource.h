/* The attributes that say which agent, on which machine, the metrics are from. */
#ifndef PLUGINS_OUTPUTS_OTLP_RESOURCE_H
#define PLUGINS_OUTPUTS_OTLP_RESOURCE_H

#include "lib/base/arena.h"

#include <pcollect/pcollect.h>
#include <pcollect/plugin.h>

enum { PC_OTLP_MOST_ATTRIBUTES = 64 };

/* Zero it, and free its arena even after a failure. */
struct pc_otlp_resource {
    struct pc_arena arena;
    struct pcollect_label attributes[PC_OTLP_MOST_ATTRIBUTES];
    size_t count;
};

/* `list` is the output's key `resource`, or NULL. */
int pc_otlp_resource_parse(struct pc_otlp_resource *resource, const char *list,
                           struct pcollect_error *error);
/* Adds those that the list did not have. */
void pc_otlp_resource_complete(struct pc_otlp_resource *resource, const struct pcollect_run *run,
                               const char *host_name, const char *version);

/* True for the labels that become attributes of the resource. */
bool pc_otlp_resource_takes(const char *label);

#endif
