#include "core/routes/router.h"

#include "core/routes/leaving.h"
#include "core/routes/routes.h"
#include "lib/base/clock.h"
#include "lib/base/error.h"

#include <stdlib.h>

enum { PATIENCE_S = 10 }; /* how long closing waits for a reader that takes nothing */

struct pc_outputs {
    struct pc_registry *registry;
    struct pc_routes routes;
    struct pc_leaving leaving;
    const struct pcollect_group **chosen; /* room for one output's groups */
    struct pc_buffer command;
    bool closed;
};

int pc_outputs_new(struct pc_outputs **made, struct pc_registry *registry,
                   struct pcollect_error *error)
{
    struct pc_outputs *outputs = calloc(1, sizeof(*outputs));
    *made = NULL;
    if (!outputs)
        return pc_no_memory(error);
    outputs->registry = outputs->leaving.registry = registry;
    outputs->chosen = calloc(registry->settings->group_count + 1, sizeof(void *));
    const char *const *command = registry->context->options.command;
    for (size_t i = 0; command && command[i]; i++) {
        pc_buffer_text(&outputs->command, i ? " " : "");
        pc_buffer_text(&outputs->command, command[i]);
    }
    int result = !outputs->chosen || (command && !pc_buffer_string(&outputs->command))
                     ? pc_no_memory(error)
                     : pc_routes_build(&outputs->routes, registry, error);
    if (result < 0)
        pc_outputs_free(outputs);
    else
        *made = outputs;
    return result;
}

void pc_outputs_free(struct pc_outputs *outputs)
{
    if (!outputs)
        return;
    pc_routes_free(&outputs->routes);
    pc_leaving_close(&outputs->leaving, true);
    pc_buffer_free(&outputs->command);
    free(outputs->chosen);
    free(outputs);
}

uint64_t pc_outputs_default_interval(const struct pc_outputs *outputs,
                                     const struct pc_group_settings *group)
{
    uint64_t shortest = 0;
    PC_EACH_ROUTE (route, &outputs->routes) {
        uint64_t wanted =
            pc_route_takes(route, group->name) ? route->output->format.default_interval_ns : 0;
        if (wanted && (!shortest || wanted < shortest))
            shortest = wanted;
    }
    return shortest;
}

static struct pcollect_run run_of(struct pc_outputs *outputs, const struct pc_route *route,
                                  const struct pcollect_group *const *groups)
{
    const struct pc_settings *settings = outputs->registry->settings;
    struct pcollect_run run = {.size = sizeof(run),
                               .groups = outputs->chosen,
                               .labels = settings->labels,
                               .label_count = settings->label_count,
                               .command = outputs->command.data};
    for (size_t i = 0; i < settings->group_count; i++) {
        if (pc_route_takes(route, settings->groups[i].name))
            outputs->chosen[run.group_count++] = groups[i];
    }
    return run;
}

/* A path that the machine refuses is named by itself, as the output may come from a flag. */
static int blame(const struct pc_route *route, int result, struct pcollect_error *error)
{
    if (result >= 0 || route->implicit || (route->output->path && result != -EINVAL))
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

int pc_outputs_check(struct pc_outputs *outputs, const struct pcollect_group *const *groups,
                     struct pcollect_error *error)
{
    const struct pc_route *routes = outputs->routes.all.items;
    struct pc_destination *found = calloc(outputs->routes.all.count + 1, sizeof(*found));
    if (!found)
        return pc_no_memory(error);
    int result = 0;
    size_t count = 0;
    for (; count < outputs->routes.all.count && result == 0; count++) {
        const struct pc_route *route = &routes[count];
        struct pcollect_run run = run_of(outputs, route, groups);
        found[count] = PC_NO_DESTINATION;
        result = blame(route, pc_output_check(route->output, &run, &found[count], error), error)
                     ?: refuse_clash(routes, found, count, error);
    }
    while (count--)
        pc_destination_close(&found[count]);
    free(found);
    return result;
}

static struct pc_route *find_named(const struct pc_outputs *outputs, const struct pc_route *like)
{
    PC_EACH_ROUTE (route, &outputs->routes) {
        if (route->implicit == like->implicit &&
            strcmp(route->settings->name, like->settings->name) == 0)
            return route;
    }
    return NULL;
}

/* One that has failed for good, or whose file was moved away, gets a fresh start. */
static struct pc_route *find_unchanged(const struct pc_outputs *previous,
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
static struct pc_output *take_predecessor(const struct pc_outputs *outputs,
                                          const struct pc_outputs *previous,
                                          const struct pc_route *route)
{
    struct pc_route *found = find_named(previous, route);
    if (found && !can_succeed(found, route))
        found = NULL;
    PC_EACH_ROUTE (old, &previous->routes) {
        if (!found && can_succeed(old, route) && !find_named(outputs, old))
            found = old;
    }
    if (!found)
        return NULL;
    found->succeeded = true;
    return found->output;
}

static struct pc_stream *find_same_destination(const struct pc_outputs *previous,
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

static int open_route(const struct pc_outputs *outputs, const struct pc_outputs *previous,
                      const struct pc_route *route, struct pcollect_error *error)
{
    struct pc_output *output = route->output;
    output->policy.append |= previous != NULL; /* the file may be this very run's */
    int result = pc_output_find(output, error);
    if (result < 0 || !previous)
        return result ?: pc_output_open(output, NULL, error);
    output->goes_on_from = find_same_destination(previous, &output->stream);
    return pc_output_open(output, take_predecessor(outputs, previous, route), error);
}

static void take_over(struct pc_outputs *outputs, struct pc_outputs *previous)
{
    PC_EACH_ROUTE (route, &outputs->routes) {
        struct pc_route *old = route->unchanged;
        if (!old)
            continue;
        pc_output_free(route->output);
        route->output = old->output;
        route->output->host.registry = outputs->registry;
        old->output = NULL;
    }
    pc_leaving_inherit(&outputs->leaving, &previous->leaving);
    PC_EACH_ROUTE (old, &previous->routes) {
        if (old->output)
            pc_leaving_add(&outputs->leaving, old->output);
        old->output = NULL;
    }
}

int pc_outputs_open(struct pc_outputs *outputs, const struct pcollect_group *const *groups,
                    struct pc_outputs *previous, struct pcollect_error *error)
{
    int result = pc_outputs_check(outputs, groups, error);
    PC_EACH_ROUTE (route, &outputs->routes) {
        if (result >= 0 && !(route->unchanged = find_unchanged(previous, route)))
            result = blame(route, open_route(outputs, previous, route, error), error);
    }
    if (result < 0 && previous) {
        PC_EACH_ROUTE (old, &previous->routes)
            old->succeeded = false;
    }
    if (result < 0)
        return result;
    if (previous)
        take_over(outputs, previous);
    pc_routes_explain(&outputs->routes, outputs->registry);
    return 0;
}

void pc_outputs_commit(struct pc_outputs *outputs, const struct pcollect_group *const *groups)
{
    PC_EACH_ROUTE (route, &outputs->routes) {
        struct pcollect_run run = run_of(outputs, route, groups);
        pc_output_commit(route->output, &run);
    }
    pc_leaving_close(&outputs->leaving, false);
}

void pc_outputs_counts(struct pc_outputs *outputs, const struct pcollect_counts *counts)
{
    const struct pcollect_options *options = &outputs->registry->context->options;
    PC_EACH_ROUTE (route, &outputs->routes) {
        if (pc_route_takes(route, counts->group->name))
            pc_output_counts(route->output, counts);
    }
    if (options->on_counts && !outputs->closed)
        options->on_counts(options->context, counts);
}

void pc_outputs_describe(struct pc_outputs *outputs, const struct pcollect_capture *capture)
{
    const struct pcollect_options *options = &outputs->registry->context->options;
    PC_EACH_ROUTE (route, &outputs->routes) {
        if (route->output && route->samples)
            pc_output_describe(route->output, capture);
    }
    if (options->on_capture && !outputs->closed)
        options->on_capture(options->context, capture);
}

void pc_outputs_records(struct pc_outputs *outputs, const char *group,
                        const struct pcollect_records *records)
{
    const struct pcollect_options *options = &outputs->registry->context->options;
    PC_EACH_ROUTE (route, &outputs->routes) {
        if (group ? pc_route_takes(route, group) : route->output && route->samples)
            pc_output_records(route->output, records);
    }
    if (options->on_records && !outputs->closed)
        options->on_records(options->context, records);
}

static bool writes_on(const struct pc_output *output, pid_t tid)
{
    return output && output->stream.writer && pc_writer_is_thread(output->stream.writer, tid);
}

bool pc_outputs_owns_thread(const struct pc_outputs *outputs, pid_t tid)
{
    PC_EACH_ROUTE (route, &outputs->routes) {
        if (writes_on(route->output, tid))
            return true;
    }
    const struct pc_output *output = outputs->leaving.first;
    while (output && !writes_on(output, tid))
        output = output->next;
    return output != NULL;
}

bool pc_outputs_all_dead(const struct pc_outputs *outputs)
{
    const struct pcollect_options *options = &outputs->registry->context->options;
    PC_EACH_ROUTE (route, &outputs->routes) {
        if (route->output && !pc_output_is_dead(route->output))
            return false;
    }
    return outputs->routes.all.count > 0 && !options->on_counts && !options->on_records;
}

/* The first failure goes to `error`, and the others to the log. */
static int close_some(struct pc_outputs *outputs, bool streams, struct pc_patience patience,
                      int first, struct pcollect_error *error)
{
    PC_EACH_ROUTE (route, &outputs->routes) {
        struct pcollect_error own;
        if (!route->output || (route->output->path != NULL) != streams)
            continue;
        int result = pc_output_close(route->output, patience, &own);
        if (result < 0 && first < 0)
            pc_log(outputs->registry->context, PCOLLECT_LOG_ERROR, "%s", own.message);
        else if (result < 0)
            first = pc_fail(error, result, "%s", own.message);
    }
    return first;
}

/* In this order no output waits for another's reader to get its last data: streams end without
 * waiting, and their readers may take for ever. */
int pc_outputs_close(struct pc_outputs *outputs, struct pcollect_error *error)
{
    const struct pcollect_error *loss = &outputs->leaving.loss;
    struct pc_patience patience = {
        .since_ns = pc_clock_ns(CLOCK_MONOTONIC), .ns = PATIENCE_S * PC_SECOND, .for_pager = true};
    outputs->closed = true;
    PC_EACH_ROUTE (route, &outputs->routes) {
        if (route->output)
            pc_output_end(route->output, true);
    }
    int result = close_some(outputs, false, patience, 0, error);
    result = close_some(outputs, true, patience, result, error);
    pc_leaving_close(&outputs->leaving, true);
    return result ?: loss->code ? pc_fail(error, loss->code, "%s", loss->message) : 0;
}
