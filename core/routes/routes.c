#include "core/routes/routes.h"

#include "core/plugin/left_out.h"
#include "core/routes/recorder_settings.h"
#include "lib/base/error.h"
#include "plugins/outputs/linked.h"

#include <stdlib.h>
#include <unistd.h>

static const struct pcollect_output *const built_in[] = {&pc_table_output, &pc_csv_output,
                                                         &pc_jsonl_output};

static const struct pc_entry to_stderr = {"path", "/dev/stderr", "the default output"};

static const struct pc_output_settings default_table = {
    .name = "table", .origin = "the default output", .signature = "table", .format = "table"};
static const struct pc_output_settings default_table_on_stderr = {.name = "table",
                                                                  .origin = "the default output",
                                                                  .signature = "table on stderr",
                                                                  .format = "table",
                                                                  .options = {&to_stderr, 1}};
static const struct pc_output_settings default_recording = {
    .name = "perf", .origin = "the default output", .signature = "perf", .format = "perf"};

static int find_format(struct pc_registry *registry, const struct pc_output_settings *settings,
                       const struct pcollect_output **format, struct pcollect_error *error)
{
    struct pc_suggestion suggestion = {.typed = settings->format};
    for (size_t i = 0; i < PC_COUNT(built_in); i++) {
        *format = built_in[i];
        if (strcmp(built_in[i]->format, settings->format) == 0)
            return 0;
    }
    for (size_t i = 0; i < PC_COUNT(built_in); i++)
        pc_suggest(&suggestion, built_in[i]->format);
    const char *origin = settings->format_origin ?: settings->origin;
    const struct pc_plugin *plugin;
    int result = pc_registry_find_output(registry, settings->format, &plugin, &suggestion, error);
    if (result == -ENOENT && pc_why_left_out(settings->format))
        return pc_fail(error, -EINVAL, "%s: this build has no output format '%s': %s", origin,
                       settings->format, pc_why_left_out(settings->format));
    if (result == -ENOENT)
        return pc_fail(error, -EINVAL, "%s: no output format '%s' is built in or installed%s",
                       origin, settings->format, pc_suggestion_hint(&suggestion));
    if (result < 0)
        return pc_fail_at(error, result, "%s", origin);
    *format = &plugin->output;
    return 0;
}

static int add_route(struct pc_routes *routes, struct pc_registry *registry,
                     const struct pc_output_settings *settings, struct pcollect_error *error)
{
    const struct pcollect_output *format;
    int result = find_format(registry, settings, &format, error);
    if (result < 0)
        return result;
    if (PC_PUSH(&routes->all, (struct pc_route){.settings = settings}) < 0)
        return pc_no_memory(error);
    return pc_output_new(&routes->all.items[routes->all.count - 1].output, registry, settings,
                         format, error);
}

static int send_group(struct pc_route *route, const char *name, struct pcollect_error *error)
{
    return pc_map_put_text(&route->groups, name, route->output) < 0 ? pc_no_memory(error) : 0;
}

static int choose_groups(struct pc_route *route, const struct pc_settings *settings,
                         struct pcollect_error *error)
{
    const struct pc_output_settings *own = route->settings;
    const struct pcollect_output *format = &route->output->format;
    const char *takes = format->counts ? "counts, not samples" : "samples, not counts";
    int result = 0;
    for (size_t i = 0; i < own->group_count && result == 0; i++)
        result = send_group(route, own->groups[i], error);
    for (size_t i = 0; i < settings->group_count && result == 0; i++) {
        const struct pc_group_settings *group = &settings->groups[i];
        bool fits = group->sampling ? format->records != NULL : format->counts != NULL;
        if (fits && !own->groups)
            result = send_group(route, group->name, error);
        else if (!fits && pc_route_takes(route, group->name))
            return pc_fail(error, -EINVAL, "%s: [output %s] cannot take group '%s': %s takes %s",
                           own->origin, own->name, group->name, own->format, takes);
        route->samples |= group->sampling && pc_route_takes(route, group->name);
    }
    if (result == 0 && settings->group_count && route->groups.count == 0)
        return pc_fail(error, -EINVAL, "%s: no group is for [output %s]: %s takes %s", own->origin,
                       own->name, own->format, takes);
    return result;
}

/* A name that no group's settings show may come from a set of metrics, in any group that has one.
 */
static int choose_watched(struct pc_route *route, const struct pc_settings *settings,
                          struct pcollect_error *error)
{
    const struct pc_recorder_settings *recorder = route->output->recorder;
    for (int round = 0; recorder && recorder->trigger && round < 2 && !route->watched.count;
         round++) {
        for (size_t i = 0; i < settings->group_count; i++) {
            const struct pc_group_settings *group = &settings->groups[i];
            if ((round ? group->named_metric_count : pc_recorder_mentions(recorder, group)) &&
                pc_map_put_text(&route->watched, group->name, route->output) < 0)
                return pc_no_memory(error);
        }
    }
    return 0;
}

/* Until a trigger is bound, its group is only a guess. */
static bool is_watched(const struct pc_routes *routes, const char *group)
{
    PC_EACH_ROUTE (route, routes) {
        const struct pcollect_group *bound = route->trigger.group;
        if (bound ? strcmp(bound->name, group) == 0 : pc_route_watches(route, group))
            return true;
    }
    return false;
}

static const struct pc_route *first_taker(const struct pc_routes *routes, const char *group)
{
    PC_EACH_ROUTE (route, routes) {
        if (pc_route_takes(route, group))
            return route;
    }
    return NULL;
}

static bool host_takes(const struct pc_registry *registry, const struct pc_group_settings *group)
{
    const struct pcollect_options *options = &registry->context->options;
    return group->sampling ? options->on_records != NULL : options->on_counts != NULL;
}

static bool uses_stdout(const struct pc_routes *routes)
{
    PC_EACH_ROUTE (route, routes) {
        if (route->output->path && pc_descriptor_named(route->output->path) == STDOUT_FILENO)
            return true;
    }
    return false;
}

/* Gives the groups of one kind that go nowhere an output. */
static int add_default(struct pc_routes *routes, struct pc_registry *registry, bool sampling,
                       struct pcollect_error *error)
{
    const struct pc_settings *settings = registry->settings;
    const struct pc_output_settings *fallback = sampling              ? &default_recording
                                                : uses_stdout(routes) ? &default_table_on_stderr
                                                                      : &default_table;
    size_t index = routes->all.count;
    for (size_t i = 0; i < settings->group_count; i++) {
        const struct pc_group_settings *group = &settings->groups[i];
        if (group->sampling != sampling || first_taker(routes, group->name) ||
            is_watched(routes, group->name) ||
            (settings->output_count && host_takes(registry, group)))
            continue;
        int result = routes->all.count > index ? 0 : add_route(routes, registry, fallback, error);
        result = result ?: send_group(&routes->all.items[index], group->name, error);
        if (result < 0)
            return result;
        routes->all.items[index].implicit = true;
        routes->all.items[index].samples = sampling;
    }
    return 0;
}

int pc_routes_build(struct pc_routes *routes, struct pc_registry *registry,
                    struct pcollect_error *error)
{
    const struct pc_settings *settings = registry->settings;
    int result = 0;
    for (size_t i = 0; i < settings->output_count && result == 0; i++)
        result = add_route(routes, registry, &settings->outputs[i], error)
                     ?: choose_groups(&routes->all.items[i], settings, error)
                     ?: choose_watched(&routes->all.items[i], settings, error);
    if (result < 0 || !registry->context->options.default_output)
        return result;
    return add_default(routes, registry, false, error)
               ?: add_default(routes, registry, true, error);
}

void pc_routes_explain(const struct pc_routes *routes, const struct pc_registry *registry)
{
    const struct pc_settings *settings = registry->settings;
    for (size_t i = 0; i < settings->group_count; i++) {
        const struct pc_group_settings *group = &settings->groups[i];
        const struct pc_route *route = first_taker(routes, group->name);
        if (!route && !host_takes(registry, group) && !is_watched(routes, group->name))
            pc_log(registry->context, PCOLLECT_LOG_WARNING,
                   "no output or callback takes group '%s', so it goes nowhere", group->name);
        else if (route && route->implicit && settings->output_count)
            pc_log(registry->context, PCOLLECT_LOG_WARNING,
                   "no [output] takes group '%s', so it goes to %s", group->name,
                   route->output->path_name);
    }
}

void pc_routes_free(struct pc_routes *routes)
{
    PC_EACH_ROUTE (route, routes) {
        pc_output_free(route->output);
        pc_map_free(&route->groups);
        pc_map_free(&route->watched);
        pc_trigger_free(&route->trigger);
    }
    free(routes->all.items);
}
