#include "core/plugin/descriptions.h"

#include "lib/base/sized.h"

#include <errno.h>

struct collector {
    struct pcollect_list_sink sink; /* first, so that the sink leads back here */
    struct pc_plugin *plugin;
    int failure;
};

static bool wants_all(struct pcollect_list_sink *sink, const char *spec)
{
    (void)sink, (void)spec;
    return true;
}

static int keep(struct pcollect_list_sink *sink, const struct pcollect_listing *given)
{
    struct collector *collector = (struct collector *)sink;
    struct pc_plugin *plugin = collector->plugin;
    struct pcollect_listing listing;
    pc_copy_sized(&listing, sizeof(listing), given, given->size);
    if (!listing.spec || !listing.description)
        return 0;
    char *spec = pc_arena_strdup(&plugin->listed_texts, listing.spec);
    char *description = pc_arena_strdup(&plugin->listed_texts, listing.description);
    if (!spec || !description || pc_map_put_text(&plugin->descriptions, spec, description) < 0)
        collector->failure = -ENOMEM;
    return collector->failure;
}

/* If the plugin cannot list its events, they count all the same. */
static int read_listing(struct pc_plugin *plugin)
{
    struct collector collector = {{wants_all, keep, .without_fields = true}, .plugin = plugin};
    struct pcollect_error ignored;
    plugin->descriptions_known = true;
    pc_host_result(&plugin->host, plugin->source.list(plugin->state, &collector.sink), &ignored);
    return collector.failure;
}

int pc_describe_event(struct pc_plugin *plugin, const struct pcollect_spec *spec,
                      struct pcollect_event *event)
{
    if (event->description || plugin->source.describes_events || !plugin->source.list)
        return 0;
    if (!plugin->descriptions_known && read_listing(plugin) < 0)
        return -ENOMEM;
    event->description = pc_map_get_text(&plugin->descriptions, event->name ?: spec->name)
                             ?: pc_map_get_text(&plugin->descriptions, spec->name);
    return 0;
}
