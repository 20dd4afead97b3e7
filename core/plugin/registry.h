/*
 * The plugins of one config. Under the plugin directory:
 *   sources/     loaded for every run
 *   on-demand/   sources loaded only for a spec that no other claims
 *   metrics/     sources of metrics, loaded when a group names one
 *   outputs/     FORMAT.so, loaded when an output names the format
 *   ways/        ways of adding up hits, loaded for a breakdown
 *   namers/      names.so, loaded for a recording that holds names
 */
#ifndef CORE_PLUGIN_REGISTRY_H
#define CORE_PLUGIN_REGISTRY_H

#include "core/plugin/host.h"
#include "core/plugin/loader.h"
#include "lib/base/suggest.h"
#include "lib/metrics/shelf.h"

/* The tables are full-size copies, zero beyond what the plugin knows. */
struct pc_plugin {
    struct pcollect_plugin descriptor;
    struct pcollect_source source;
    struct pcollect_output output;
    struct pcollect_codec codec;
    struct pc_library library;
    bool on_demand, created;
    struct pc_host host; /* the source's */
    void *state;
    struct pc_shelf metrics;
    bool metrics_known;         /* it has been asked for them */
    struct pc_map descriptions; /* from its listing, by spec */
    struct pc_arena listed_texts;
    bool descriptions_known;
};

struct pc_registry {
    struct pc_context *context;
    const struct pc_settings *settings;
    PC_VECTOR(struct pc_plugin *) plugins;
    bool sources_loaded, on_demand_loaded, metrics_loaded;
    size_t counters;    /* that its groups have resolved to so far */
    size_t suggestions; /* made for unknown names in optional groups */
};

/* Loads what the options and the settings name, and the sources if there are groups. Call
 * pc_registry_close even after a failure. */
int pc_registry_open(struct pc_registry *registry, struct pc_context *context,
                     const struct pc_settings *settings, struct pcollect_error *error);
void pc_registry_close(struct pc_registry *registry);

int pc_registry_load_sources(struct pc_registry *registry, bool on_demand_too,
                             struct pcollect_error *error);
int pc_registry_load_metrics(struct pc_registry *registry, struct pcollect_error *error);

/* The plugin for an output format. -ENOENT if there is none, with no message: the installed
 * formats have then been offered to `suggestion`, which may be NULL. */
int pc_registry_find_output(struct pc_registry *registry, const char *format,
                            const struct pc_plugin **plugin, struct pc_suggestion *suggestion,
                            struct pcollect_error *error);

/* The plugin of that name in ways/. -ENOENT if there is none, with no message. */
int pc_registry_find_way(struct pc_registry *registry, const char *name, struct pc_plugin **plugin,
                         struct pcollect_error *error);

/* Gives NULL if none is installed. */
int pc_registry_find_namer(struct pc_registry *registry, const struct pcollect_namer **namer,
                           struct pcollect_error *error);

#endif
