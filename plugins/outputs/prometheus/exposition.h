/* Every series of an output as a page in Prometheus's text format. */
#ifndef PLUGINS_OUTPUTS_PROMETHEUS_EXPOSITION_H
#define PLUGINS_OUTPUTS_PROMETHEUS_EXPOSITION_H

#include "plugins/outputs/series/catalog.h"

struct pc_exposition {
    struct pc_timeseries_catalog catalog;
    uint64_t intervals; /* taken so far */
    unsigned users;     /* two while a reload replaces the output */
    /* The families of all tables by name, and their comment lines. */
    PC_VECTOR(struct pc_exposition_entry) entries;
    struct pc_buffer comments;
    uint64_t sorted_version;
};

struct pc_exposition *pc_exposition_new(void); /* or NULL */
void pc_exposition_release(struct pc_exposition *exposition);

/* Replaces what `page` holds. 0 or -ENOMEM. */
int pc_exposition_render(struct pc_exposition *exposition, const struct pcollect_health *health,
                         struct pc_buffer *page);

#endif
