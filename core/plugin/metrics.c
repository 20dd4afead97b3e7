#include "core/plugin/metrics.h"

#include "lib/base/ascii.h"
#include "lib/base/error.h"

struct stocking {
    struct pcollect_metric_sink sink; /* first, so that the sink leads back here */
    struct pc_plugin *plugin;
    int failure;
};

static int take_metric(struct pcollect_metric_sink *sink, const struct pcollect_metric *metric)
{
    struct stocking *stocking = (struct stocking *)sink;
    const struct pcollect_host *host = &stocking->plugin->host.table;
    const char *fault = NULL;
    if (!stocking->failure)
        stocking->failure = pc_shelf_add(&stocking->plugin->metrics, metric, &fault);
    return fault ? host->fail(host, -EPROTO, "it gave a metric with %s", fault) : stocking->failure;
}

static int fill_shelf(struct pc_plugin *plugin, struct pcollect_error *error)
{
    struct stocking stocking = {{take_metric}, .plugin = plugin};
    if (plugin->metrics_known || !plugin->created || !plugin->source.metrics)
        return 0;
    int result = plugin->source.metrics(plugin->state, &stocking.sink);
    result = pc_host_result(&plugin->host, stocking.failure ?: result, error);
    plugin->metrics_known = result >= 0;
    if (result >= 0)
        return 0;
    pc_shelf_free(&plugin->metrics);
    return pc_fail_at(error, result == -ENOENT ? -EINVAL : result, "plugin %s",
                      plugin->descriptor.name);
}

struct search {
    const char *name; /* or NULL for all */
    bool any_case;
    pc_formula_visitor *visit;
    void *context;
    bool found;
};

static int search_plugin(struct pc_plugin *plugin, struct search *search,
                         struct pcollect_error *error)
{
    const char *name = search->name, *colon = name ? strchr(name, ':') : NULL;
    if (colon && !pc_spells(name, (size_t)(colon - name), plugin->descriptor.name))
        return 0;
    int result = fill_shelf(plugin, error);
    for (size_t i = 0; result == 0 && i < plugin->metrics.firsts.count; i++) {
        const struct pc_formula *first = plugin->metrics.firsts.items[i];
        if (name && !pc_formula_answers_to(first, colon ? colon + 1 : name, search->any_case))
            continue;
        search->found = name != NULL;
        result = search->visit(search->context, plugin, first, error);
    }
    return result;
}

/* Plugins that are loaded on demand come last, so that a built-in name costs no table. */
static int search_plugins(struct pc_registry *registry, struct search *search,
                          struct pcollect_error *error)
{
    int result = pc_registry_load_metrics(registry, error);
    for (int on_demand = 0; result == 0 && !search->found && on_demand < 2; on_demand++) {
        result = pc_registry_load_sources(registry, on_demand, error);
        for (size_t i = 0; result == 0 && !search->found && i < registry->plugins.count; i++)
            if (registry->plugins.items[i]->on_demand == on_demand)
                result = search_plugin(registry->plugins.items[i], search, error);
    }
    return result;
}

int pc_find_metrics(struct pc_registry *registry, const char *name, pc_formula_visitor *visit,
                    void *context, struct pcollect_error *error)
{
    struct search search = {name, .visit = visit, context};
    int result = search_plugins(registry, &search, error);
    search.any_case = true;
    if (result == 0 && !search.found)
        result = search_plugins(registry, &search, error);
    if (result != 0 || search.found)
        return result;
    struct pc_suggestion suggestion = {.typed = name};
    for (size_t i = 0; i < registry->plugins.count; i++)
        pc_shelf_suggest(&registry->plugins.items[i]->metrics, &suggestion);
    return pc_fail(error, -ENOENT, "no such metric or set%s",
                   suggestion.best[0] ? pc_suggestion_hint(&suggestion)
                                      : "; see 'pcollect list metrics', and give a vendor's tables "
                                        "with 'directory' in [plugin tables]");
}

int pc_visit_metrics(struct pc_registry *registry, pc_formula_visitor *visit, void *context,
                     struct pcollect_error *error)
{
    return search_plugins(registry, &(struct search){.visit = visit, context}, error);
}
