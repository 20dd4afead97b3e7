/* One config, made ready to run: its settings and plugins, its groups and its outputs. */
#ifndef CORE_ENGINE_SETUP_H
#define CORE_ENGINE_SETUP_H

#include "core/open/consumer.h"
#include "core/routes/router.h"
#include "lib/base/map.h"

/* A group that outlives a reload keeps the settings and plugins that it was planned with. */
struct pc_generation {
    size_t users;
    struct pc_settings settings;
    struct pc_registry registry;
};

struct pc_generation *pc_generation_hold(struct pc_generation *generation);
void pc_generation_release(struct pc_generation *generation);

struct pc_setup {
    struct pc_generation *generation;
    struct pc_router *router;
    /* These are indexed like the settings' groups. */
    struct pc_group **groups;
    const struct pcollect_group **descriptions;
    struct pc_consumer **consumers;
    size_t group_count;
    struct pc_map by_name;
};

/* Plans each group, except those that the engine's current setup has unchanged, which the two then
 * share. Call pc_setup_free even after a failure. */
int pc_setup_plan(struct pc_setup *setup, struct pcollect_engine *engine,
                  const struct pcollect_config *config, struct pcollect_error *error);
void pc_setup_free(struct pc_setup *setup);

/* Of all its groups. */
int pc_setup_cost(const struct pc_setup *setup, struct pc_cost *cost, struct pcollect_error *error);

/* Opens the groups that are not open yet, having made sure that there is room. None counts yet. */
int pc_setup_open_groups(struct pc_setup *setup, struct pcollect_error *error);

struct pc_group *pc_setup_find(const struct pc_setup *setup, const char *name);

#endif
