/* Which outputs a config has, and which groups go to each. */
#ifndef CORE_ROUTES_ROUTES_H
#define CORE_ROUTES_ROUTES_H

#include "core/routes/output.h"
#include "lib/base/map.h"
#include "lib/flight/trigger.h"

struct pc_route {
    const struct pc_output_settings *settings;
    struct pc_output *output; /* NULL once a reload has taken it */
    struct pc_map groups;     /* its groups' names */
    struct pc_map watched;    /* those of the groups that its trigger may be about */
    struct pc_trigger trigger;
    bool samples;               /* one of them samples */
    struct pc_route *unchanged; /* during a reload, the route whose output this one takes over */
    bool implicit;              /* no [output] asked for it */
    bool succeeded;             /* in the reload at hand, a new output goes on from it */
};

struct pc_routes {
    PC_VECTOR(struct pc_route) all;
};

/* Call pc_routes_free even after a failure. */
int pc_routes_build(struct pc_routes *routes, struct pc_registry *registry,
                    struct pcollect_error *error);
void pc_routes_free(struct pc_routes *routes);

/* Warns of each group that would not end up where the config says. */
void pc_routes_explain(const struct pc_routes *routes, const struct pc_registry *registry);

static inline bool pc_route_takes(const struct pc_route *route, const char *group)
{
    return route->output && pc_map_get_text(&route->groups, group);
}

static inline bool pc_route_watches(const struct pc_route *route, const char *group)
{
    return route->output && pc_map_get_text(&route->watched, group);
}

#define PC_EACH_ROUTE(route, routes)                                                               \
    for (struct pc_route * (route) = (routes)->all.items;                                          \
         (route) && (route) < (routes)->all.items + (routes)->all.count; (route)++)

#endif
