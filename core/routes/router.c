#include "core/routes/router.h"

#include "core/routes/leaving.h"
#include "core/routes/recorder.h"
#include "core/routes/routes.h"
#include "lib/base/clock.h"
#include "lib/base/error.h"

#include <stdlib.h>

enum { PATIENCE_S = 10 }; /* how long closing waits for a reader that takes nothing */

struct pc_router {
    struct pc_registry *registry;
    struct pc_routes routes;
    struct pc_leaving leaving;
    const struct pcollect_group **chosen; /* room for one output's groups */
    struct pc_buffer command;
    bool closed;
};

int pc_router_new(struct pc_router **made, struct pc_registry *registry,
                  struct pcollect_error *error)
{
    struct pc_router *router = calloc(1, sizeof(*router));
    *made = NULL;
    if (!router)
        return pc_no_memory(error);
    router->registry = router->leaving.registry = registry;
    router->chosen = calloc(registry->settings->group_count + 1, sizeof(void *));
    const char *const *command = registry->context->options.command;
    for (size_t i = 0; command && command[i]; i++) {
        pc_buffer_text(&router->command, i ? " " : "");
        pc_buffer_text(&router->command, command[i]);
    }
    int result = !router->chosen || (command && !pc_buffer_string(&router->command))
                     ? pc_no_memory(error)
                     : pc_routes_build(&router->routes, registry, error);
    if (result < 0)
        pc_router_free(router);
    else
        *made = router;
    return result;
}

void pc_router_free(struct pc_router *router)
{
    if (!router)
        return;
    pc_routes_free(&router->routes);
    pc_leaving_close(&router->leaving, true);
    pc_buffer_free(&router->command);
    free(router->chosen);
    free(router);
}

uint64_t pc_router_default_interval(const struct pc_router *router,
                                    const struct pc_group_settings *group)
{
    uint64_t shortest = 0;
    PC_EACH_ROUTE (route, &router->routes) {
        bool reads = pc_route_takes(route, group->name) || pc_route_watches(route, group->name);
        uint64_t wanted = reads && !group->sampling ? route->output->format.default_interval_ns : 0;
        if (wanted && (!shortest || wanted < shortest))
            shortest = wanted;
    }
    return shortest;
}

static struct pcollect_run run_of(struct pc_router *router, const struct pc_route *route,
                                  const struct pcollect_group *const *groups)
{
    const struct pc_settings *settings = router->registry->settings;
    struct pcollect_run run = {.size = sizeof(run),
                               .groups = router->chosen,
                               .labels = settings->labels,
                               .label_count = settings->label_count,
                               .repeats = settings->repeats,
                               .command = router->command.data};
    for (size_t i = 0; i < settings->group_count; i++) {
        if (pc_route_takes(route, settings->groups[i].name))
            router->chosen[run.group_count++] = groups[i];
    }
    return run;
}

/* A path that the machine refuses is named by itself, as the output may come from a flag. */
static int blame(const struct pc_route *route, int result, struct pcollect_error *error)
{
    if (result >= 0 || route->implicit || (route->output->path_name && result != -EINVAL))
        return result;
    return pc_fail_at(error, result, "%s", route->settings->origin);
}

static int refuse_clash(const struct pc_route *routes, const struct pc_destination *found,
                        size_t index, struct pcollect_error *error)
{
    const struct pc_route *route = &routes[index];
    const struct pcollect_host *host = &route->output->host.table;
    for (size_t i = 0; i < index; i++) {
        if (pc_destinations_clash(&found[i], &found[index]))
            return pc_fail(
                error, -EINVAL, "%s: [%s] and [%s] both write to %s; give each a path of its own",
                route->settings->origin, routes[i].output->section, route->output->section,
                route->output->path_name ?: host->option(host, "path"));
    }
    return 0;
}

int pc_router_check(struct pc_router *router, const struct pcollect_group *const *groups,
                    struct pcollect_error *error)
{
    struct pc_route *routes = router->routes.all.items;
    struct pc_destination *found = calloc(router->routes.all.count + 1, sizeof(*found));
    if (!found)
        return pc_no_memory(error);
    int result = 0;
    size_t count = 0;
    for (; count < router->routes.all.count && result == 0; count++) {
        struct pc_route *route = &routes[count];
        struct pcollect_run run = run_of(router, route, groups);
        found[count] = PC_NO_DESTINATION;
        route->output->host.table.earlier_output =
            count ? &routes[count - 1].output->host.table : NULL;
        result = blame(route, pc_output_check(route->output, &run, &found[count], error), error)
                     ?: refuse_clash(routes, found, count, error)
                     ?: pc_recorder_bind(route->output, &route->trigger, groups,
                                         router->registry->settings->group_count, error);
    }
    while (count--)
        pc_destination_close(&found[count]);
    free(found);
    return result;
}

static struct pc_route *find_named(const struct pc_router *router, const struct pc_route *like)
{
    PC_EACH_ROUTE (route, &router->routes) {
        if (route->implicit == like->implicit &&
            strcmp(route->settings->name, like->settings->name) == 0)
            return route;
    }
    return NULL;
}

/* One that has failed for good, or whose file was moved away, gets a fresh start. */
static struct pc_route *find_unchanged(const struct pc_router *previous,
                                       const struct pc_route *route)
{
    struct pc_route *old = previous ? find_named(previous, route) : NULL;
    bool same = old && old->output && !pc_output_is_dead(old->output) &&
                old->output->format.open == route->output->format.open &&
                strcmp(old->output->signature, route->output->signature) == 0 &&
                !pc_stream_was_moved(&old->output->stream, old->output->path);
    return same ? old : NULL;
}

static bool can_succeed(const struct pc_route *old, const struct pc_route *route)
{
    return old->output && old->output->open && !old->succeeded && route->output->format.reopen &&
           old->output->format.reopen == route->output->format.reopen;
}

/* The output that a changed one goes on from: its namesake, or else one whose name is gone. */
static struct pc_output *take_predecessor(const struct pc_router *router,
                                          const struct pc_router *previous,
                                          const struct pc_route *route)
{
    struct pc_route *found = find_named(previous, route);
    if (found && !can_succeed(found, route))
        found = NULL;
    PC_EACH_ROUTE (old, &previous->routes) {
        if (!found && can_succeed(old, route) && !find_named(router, old))
            found = old;
    }
    if (!found)
        return NULL;
    found->succeeded = true;
    return found->output;
}

static struct pc_stream *find_same_destination(const struct pc_router *previous,
                                               const struct pc_stream *stream)
{
    PC_EACH_ROUTE (old, &previous->routes) {
        if (old->output && pc_stream_can_succeed(stream, &old->output->stream, old->output->path))
            return &old->output->stream;
    }
    for (struct pc_output *old = previous->leaving.first; old; old = old->next) {
        if (pc_stream_can_succeed(stream, &old->stream, old->path))
            return &old->stream;
    }
    return NULL;
}

static int open_route(const struct pc_router *router, const struct pc_router *previous,
                      const struct pc_route *route, struct pcollect_error *error)
{
    struct pc_output *output = route->output;
    output->policy.append |= previous != NULL; /* the file may be this very run's */
    int result = pc_output_find(output, error);
    if (result < 0 || !previous)
        return result ?: pc_output_open(output, NULL, error);
    output->goes_on_from = find_same_destination(previous, &output->stream);
    return pc_output_open(output, take_predecessor(router, previous, route), error);
}

static void take_over(struct pc_router *router, struct pc_router *previous)
{
    PC_EACH_ROUTE (route, &router->routes) {
        struct pc_route *old = route->unchanged;
        if (!old)
            continue;
        pc_output_free(route->output);
        route->output = old->output;
        route->output->host.registry = router->registry;
        old->output = NULL;
    }
    pc_leaving_inherit(&router->leaving, &previous->leaving);
    PC_EACH_ROUTE (old, &previous->routes) {
        if (old->output)
            pc_leaving_add(&router->leaving, old->output);
        old->output = NULL;
    }
}

int pc_router_open(struct pc_router *router, const struct pcollect_group *const *groups,
                   struct pc_router *previous, struct pcollect_error *error)
{
    int result = pc_router_check(router, groups, error);
    PC_EACH_ROUTE (route, &router->routes) {
        if (result >= 0 && !(route->unchanged = find_unchanged(previous, route)))
            result = blame(route, open_route(router, previous, route, error), error);
    }
    if (result < 0 && previous) {
        PC_EACH_ROUTE (old, &previous->routes)
            old->succeeded = false;
    }
    if (result < 0)
        return result;
    if (previous)
        take_over(router, previous);
    pc_routes_explain(&router->routes, router->registry);
    return 0;
}

void pc_router_commit(struct pc_router *router, const struct pcollect_group *const *groups)
{
    PC_EACH_ROUTE (route, &router->routes) {
        struct pcollect_run run = run_of(router, route, groups);
        pc_output_commit(route->output, &run);
    }
    pc_leaving_close(&router->leaving, false);
}

void pc_router_counts(struct pc_router *router, const struct pcollect_counts *counts)
{
    const struct pcollect_options *options = &router->registry->context->options;
    PC_EACH_ROUTE (route, &router->routes) {
        if (pc_route_takes(route, counts->group->name))
            pc_output_counts(route->output, counts);
        if (route->output && route->trigger.group &&
            strcmp(route->trigger.group->name, counts->group->name) == 0)
            pc_recorder_watch(route->output, &route->trigger, counts);
    }
    if (options->on_counts && !router->closed)
        options->on_counts(options->context, counts);
}

void pc_router_describe(struct pc_router *router, const struct pcollect_capture *capture)
{
    const struct pcollect_options *options = &router->registry->context->options;
    PC_EACH_ROUTE (route, &router->routes) {
        if (route->output && route->samples)
            pc_output_describe(route->output, capture);
    }
    if (options->on_capture && !router->closed)
        options->on_capture(options->context, capture);
}

void pc_router_records(struct pc_router *router, const char *group,
                       const struct pcollect_records *records)
{
    const struct pcollect_options *options = &router->registry->context->options;
    PC_EACH_ROUTE (route, &router->routes) {
        if (group ? pc_route_takes(route, group) : route->output && route->samples)
            pc_output_records(route->output, records);
    }
    if (options->on_records && !router->closed)
        options->on_records(options->context, records);
}

int pc_router_dump(struct pc_router *router, const char *cause, struct pcollect_error *error)
{
    int dumps = 0, result = 0;
    PC_EACH_ROUTE (route, &router->routes) {
        if (!route->output || !route->output->recorder || pc_output_is_dead(route->output))
            continue;
        result = pc_recorder_dump(route->output, cause, error) ?: result;
        dumps++;
    }
    return result ?: dumps;
}

bool pc_router_all_dead(const struct pc_router *router)
{
    const struct pcollect_options *options = &router->registry->context->options;
    PC_EACH_ROUTE (route, &router->routes) {
        if (route->output && !pc_output_is_dead(route->output))
            return false;
    }
    return router->routes.all.count > 0 && !options->on_counts && !options->on_records;
}

/* The first failure goes to `error`, and the others to the log. */
static int close_some(struct pc_router *router, bool streams, struct pc_patience patience,
                      int first, struct pcollect_error *error)
{
    PC_EACH_ROUTE (route, &router->routes) {
        struct pcollect_error own;
        if (!route->output || (route->output->path != NULL) != streams)
            continue;
        int result = pc_output_close(route->output, patience, &own);
        if (result < 0 && first < 0)
            pc_log(router->registry->context, PCOLLECT_LOG_ERROR, "%s", own.message);
        else if (result < 0)
            first = pc_fail(error, result, "%s", own.message);
    }
    return first;
}

/* In this order no output waits for another's reader to get its last data: streams end without
 * waiting, and their readers may take for ever. */
int pc_router_close(struct pc_router *router, struct pcollect_error *error)
{
    const struct pcollect_error *loss = &router->leaving.loss;
    struct pc_patience patience = {
        .since_ns = pc_clock_ns(CLOCK_MONOTONIC), .ns = PATIENCE_S * PC_SECOND, .for_pager = true};
    router->closed = true;
    PC_EACH_ROUTE (route, &router->routes) {
        if (route->output)
            pc_output_end(route->output, true);
    }
    int result = close_some(router, false, patience, 0, error);
    result = close_some(router, true, patience, result, error);
    pc_leaving_close(&router->leaving, true);
    return result ?: loss->code ? pc_fail(error, loss->code, "%s", loss->message) : 0;
}
