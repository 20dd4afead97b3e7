#include "core/plugin/list.h"

#include "lib/base/error.h"
#include "lib/base/sized.h"

#include <fnmatch.h>

struct lister {
    struct pcollect_list_sink sink; /* first, so that the sink leads back here */
    const char *pattern;
    const struct pc_plugin *plugin;
    int (*visit)(void *context, const char *plugin, const struct pcollect_listing *listing);
    void *context;
    bool ended, quiet;
};

bool pc_matches_pattern(const char *pattern, const char *spec)
{
    if (!pattern)
        return true;
    return strpbrk(pattern, "*?[") ? fnmatch(pattern, spec, FNM_CASEFOLD) == 0
                                   : strcasestr(spec, pattern) != NULL;
}

static bool matches(struct pcollect_list_sink *sink, const char *spec)
{
    return pc_matches_pattern(((struct lister *)sink)->pattern, spec);
}

static int pass_on(struct pcollect_list_sink *sink, const struct pcollect_listing *given)
{
    struct lister *lister = (struct lister *)sink;
    const struct pcollect_host *host = &lister->plugin->host.table;
    struct pcollect_listing listing;
    pc_copy_sized(&listing, sizeof(listing), given, given->size);
    if (!listing.spec)
        return host->fail(host, -EPROTO, "it listed an event with no spec, or with no size");
    listing.size = sizeof(listing);
    if (!listing.kind)
        listing.kind = lister->plugin->descriptor.name;
    if (!lister->ended && matches(sink, listing.spec))
        lister->ended = lister->visit(lister->context, lister->plugin->descriptor.name, &listing);
    return lister->ended ? -ECANCELED : 0;
}

static int list_all(struct pc_registry *registry, struct lister *lister,
                    struct pcollect_error *error)
{
    int result = pc_registry_load_sources(registry, true, error);
    for (size_t i = 0; result >= 0 && !lister->ended && i < registry->plugins.count; i++) {
        struct pc_plugin *plugin = registry->plugins.items[i];
        struct pcollect_error failure;
        if (!plugin->source.list || !plugin->created)
            continue;
        lister->plugin = plugin;
        result = plugin->source.list(plugin->state, &lister->sink);
        if (pc_host_result(&plugin->host, result, &failure) >= 0 || lister->ended)
            continue;
        /* What this machine lacks or hides from one plugin does not spoil the others' lists. */
        if (result != -EACCES && result != -ENODEV && result != -ENOENT)
            return pc_fail(error, result, "plugin %s: %s", plugin->descriptor.name,
                           failure.message);
        if (!lister->quiet)
            pc_log(registry->context, PCOLLECT_LOG_WARNING, "%s events are not listed: %s",
                   plugin->descriptor.name, failure.message);
        result = 0;
    }
    return result < 0 && !lister->ended ? result : 0;
}

int pc_list_events(struct pc_registry *registry, const char *pattern, bool names_only,
                   int (*visit)(void *context, const char *plugin,
                                const struct pcollect_listing *listing),
                   void *context, struct pcollect_error *error)
{
    struct lister lister = {{matches, pass_on, names_only, names_only || !pattern, pattern},
                            pattern,
                            .visit = visit,
                            context};
    return list_all(registry, &lister, error);
}

static int offer(void *suggestion, const char *plugin, const struct pcollect_listing *listing)
{
    (void)plugin;
    pc_suggest(suggestion, listing->spec);
    return 0;
}

void pc_suggest_event(struct pc_registry *registry, struct pc_suggestion *suggestion)
{
    struct lister lister = {
        {matches, pass_on, true, true, NULL}, .visit = offer, suggestion, .quiet = true};
    list_all(registry, &lister, NULL);
}
