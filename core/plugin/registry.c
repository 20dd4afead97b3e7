#include "core/plugin/registry.h"

#include "core/plugin/descriptor.h"
#include "core/plugin/left_out.h"
#include "lib/base/error.h"

#include <stdio.h>
#include <stdlib.h>

static struct pc_plugin *find_plugin(const struct pc_registry *registry, const char *name)
{
    for (size_t i = 0; i < registry->plugins.count; i++)
        if (strcasecmp(registry->plugins.items[i]->descriptor.name, name) == 0)
            return registry->plugins.items[i];
    return NULL;
}

static void free_plugin(struct pc_plugin *plugin)
{
    if (plugin->created && plugin->source.destroy)
        plugin->source.destroy(plugin->state);
    pc_shelf_free(&plugin->metrics);
    pc_map_free(&plugin->descriptions);
    pc_arena_free(&plugin->listed_texts);
    pc_host_free(&plugin->host);
    pc_library_close(&plugin->library);
    free(plugin);
}

static int create_instance(struct pc_registry *registry, struct pc_plugin *plugin,
                           struct pcollect_error *error)
{
    struct pc_host *host = &plugin->host;
    char section[128];
    pc_host_init(host, registry->context, registry, plugin->descriptor.name);
    host->option_tables[0] = plugin->descriptor.options;
    for (size_t i = 0; i < registry->settings->plugin_count; i++)
        if (strcasecmp(registry->settings->plugins[i].name, host->name) == 0)
            host->options = registry->settings->plugins[i].options;
    snprintf(section, sizeof(section), "plugin %s", host->name);
    int result = pc_options_check(&host->options, host->option_tables, section, error);
    plugin->state = &host->table;
    if (result == 0 && plugin->source.create)
        result = pc_host_result(host, plugin->source.create(&host->table, &plugin->state), error);
    plugin->created = result >= 0;
    if (!plugin->created)
        pc_host_free_timers(host);
    return result < 0 ? result : 0;
}

/* Owns the library. The instance is created later, so that its errors can name their own place. */
static int add_plugin(struct pc_registry *registry, struct pc_library *library, bool on_demand,
                      struct pcollect_error *error)
{
    struct pc_plugin *plugin = calloc(1, sizeof(*plugin));
    if (!plugin) {
        pc_library_close(library);
        return pc_no_memory(error);
    }
    plugin->library = *library;
    plugin->on_demand = on_demand;
    int result = pc_descriptor_adopt(plugin, library->descriptor, error);
    const struct pc_plugin *twin = result ? NULL : find_plugin(registry, plugin->descriptor.name);
    if (twin && twin->library.descriptor != library->descriptor)
        result =
            pc_fail(error, -EINVAL, "another plugin is also named '%s'", twin->descriptor.name);
    if (result == 0 && !twin) {
        if (PC_PUSH(&registry->plugins, plugin) == 0)
            return 0;
        result = pc_no_memory(error);
    }
    free_plugin(plugin);
    return result;
}

static int create_instances(struct pc_registry *registry, struct pcollect_error *error)
{
    int result = 0;
    for (size_t i = 0; result == 0 && i < registry->plugins.count; i++)
        if (!registry->plugins.items[i]->host.context)
            result = create_instance(registry, registry->plugins.items[i], error);
    return result;
}

/* Loading from one folder: every plugin, or only the one that is `name`. */
struct search {
    struct pc_registry *registry;
    bool on_demand;
    const char *name;
    struct pc_suggestion *suggestion;
};

static bool is_wanted(void *context, const char *name)
{
    const struct search *search = context;
    if (search->suggestion)
        pc_suggest(search->suggestion, name);
    /* A plugin that is linked in or named by the config stands in for the installed one. */
    return (!search->name || strcasecmp(search->name, name) == 0) &&
           !find_plugin(search->registry, name);
}

static int take_library(void *context, struct pc_library *library, struct pcollect_error *error)
{
    const struct search *search = context;
    return add_plugin(search->registry, library, search->on_demand, error);
}

static int load_folder(struct pc_registry *registry, const char *name, struct search search,
                       struct pcollect_error *error)
{
    struct pc_library_folder folder = {registry->context->options.plugin_directory, name, &search,
                                       is_wanted, take_library};
    search.registry = registry;
    search.on_demand = strcmp(name, "on-demand") == 0;
    return pc_library_open_folder(&folder, error) ?: create_instances(registry, error);
}

int pc_registry_load_sources(struct pc_registry *registry, bool on_demand_too,
                             struct pcollect_error *error)
{
    int result = 0;
    if (!registry->sources_loaded)
        result = load_folder(registry, "sources", (struct search){0}, error);
    registry->sources_loaded = true;
    if (result == 0 && on_demand_too && !registry->on_demand_loaded) {
        registry->on_demand_loaded = true;
        result = load_folder(registry, "on-demand", (struct search){0}, error);
    }
    return result;
}

int pc_registry_load_metrics(struct pc_registry *registry, struct pcollect_error *error)
{
    bool loaded = registry->metrics_loaded;
    registry->metrics_loaded = true;
    return loaded ? 0 : load_folder(registry, "metrics", (struct search){0}, error);
}

static int load_configured(struct pc_registry *registry, const struct pc_plugin_settings *settings,
                           struct pcollect_error *error)
{
    static const char *const folders[] = {"sources", "on-demand", "metrics", "outputs"};
    struct pc_suggestion suggestion = {.typed = settings->name};
    struct search search = {.name = settings->name, .suggestion = &suggestion};
    int result = 0;
    for (size_t i = 0; i < PC_COUNT(folders) && !find_plugin(registry, settings->name); i++)
        if ((result = load_folder(registry, folders[i], search, error)) < 0)
            return result;
    if (find_plugin(registry, settings->name))
        return result;
    if (pc_why_left_out(settings->name))
        return pc_fail(error, -EINVAL, "%s: this build has no plugin '%s': %s", settings->origin,
                       settings->name, pc_why_left_out(settings->name));
    for (size_t i = 0; i < registry->plugins.count; i++)
        pc_suggest(&suggestion, registry->plugins.items[i]->descriptor.name);
    return pc_fail(error, -EINVAL, "%s: no plugin named '%s' is installed or in `plugins`%s",
                   settings->origin, settings->name, pc_suggestion_hint(&suggestion));
}

int pc_registry_open(struct pc_registry *registry, struct pc_context *context,
                     const struct pc_settings *settings, struct pcollect_error *error)
{
    *registry = (struct pc_registry){.context = context, .settings = settings};
    const struct pcollect_plugin *const *linked = context->options.plugins;
    int result = 0;
    for (size_t i = 0; linked && linked[i]; i++) {
        struct pc_library library = {.descriptor = linked[i]};
        if ((result = add_plugin(registry, &library, false, error)) < 0)
            return pc_fail_at(error, result, "linked-in plugin %zu", i + 1);
    }
    for (size_t i = 0; i < settings->plugin_path_count; i++) {
        const struct pc_entry *path = &settings->plugin_paths[i];
        struct pc_library library;
        result = pc_library_open(&library, path->value, error)
                     ?: add_plugin(registry, &library, false, error);
        if (result < 0)
            return pc_fail_at(error, result, "%s: plugin %s", path->origin, path->value);
    }
    result = create_instances(registry, error);
    if (result == 0 && settings->group_count)
        result = pc_registry_load_sources(registry, false, error);
    for (size_t i = 0; result == 0 && i < settings->plugin_count; i++)
        result = load_configured(registry, &settings->plugins[i], error);
    return result;
}

void pc_registry_close(struct pc_registry *registry)
{
    while (registry->plugins.count)
        free_plugin(registry->plugins.items[--registry->plugins.count]);
    free(registry->plugins.items);
}

static const struct pc_plugin *find_format(const struct pc_registry *registry, const char *format,
                                           struct pc_suggestion *suggestion)
{
    for (size_t i = 0; i < registry->plugins.count; i++) {
        const struct pc_plugin *plugin = registry->plugins.items[i];
        if (plugin->output.format && strcasecmp(plugin->output.format, format) == 0)
            return plugin;
        if (plugin->output.format && suggestion)
            pc_suggest(suggestion, plugin->output.format);
    }
    return NULL;
}

int pc_registry_find_output(struct pc_registry *registry, const char *format,
                            const struct pc_plugin **plugin, struct pc_suggestion *suggestion,
                            struct pcollect_error *error)
{
    struct search search = {.name = format, .suggestion = suggestion};
    if (!find_format(registry, format, NULL)) {
        int result = load_folder(registry, "outputs", search, error);
        if (result < 0)
            return result == -ENOENT ? -EIO : result;
    }
    *plugin = find_format(registry, format, suggestion);
    return *plugin ? 0 : -ENOENT;
}

int pc_registry_find_way(struct pc_registry *registry, const char *name, struct pc_plugin **plugin,
                         struct pcollect_error *error)
{
    if (!find_plugin(registry, name)) {
        int result = load_folder(registry, "ways", (struct search){.name = name}, error);
        if (result < 0)
            return result == -ENOENT ? -EIO : result;
    }
    *plugin = find_plugin(registry, name);
    return *plugin && (*plugin)->descriptor.way ? 0 : -ENOENT;
}

int pc_registry_find_namer(struct pc_registry *registry, const struct pcollect_namer **namer,
                           struct pcollect_error *error)
{
    int result = find_plugin(registry, "names")
                     ? 0
                     : load_folder(registry, "namers", (struct search){.name = "names"}, error);
    const struct pc_plugin *plugin = result < 0 ? NULL : find_plugin(registry, "names");
    *namer = plugin ? plugin->descriptor.namer : NULL;
    return result;
}
