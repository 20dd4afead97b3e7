/* One [group] at work: its plan, what is open for it, its target and its clock. */
#ifndef CORE_ENGINE_GROUP_H
#define CORE_ENGINE_GROUP_H

#include "core/engine/setup.h"
#include "core/target/target.h"

struct pc_group {
    size_t users; /* the setups that have it */
    struct pcollect_engine *engine;
    struct pc_generation *generation;
    struct pc_plan plan;
    struct pc_findings findings;
    struct pc_collection collection;
    struct pc_followed_target target;
    bool opened;
    uint64_t ticks; /* the number of the interval that the timer is set to end */
    uint64_t interval_started_ns;
    struct pc_timer tick;
    struct pc_timer look; /* for what went unseen, in a group without intervals */
    uint64_t looked_ns;
};

/* Plans it. Release the group even after a failure, unless it is NULL. */
int pc_group_new(struct pc_group **made, struct pcollect_engine *engine,
                 struct pc_generation *generation, const struct pc_group_settings *settings,
                 uint64_t interval_ns, struct pcollect_error *error);
void pc_group_release(struct pc_group *group);

int pc_group_cost(const struct pc_group *group, struct pc_cost *cost, struct pcollect_error *error);

/* Adds the CPUs on which it has events that end when the CPU goes offline. */
void pc_group_add_watched_cpus(const struct pc_group *group, struct pc_cpuset *cpus);

int pc_group_open(struct pc_group *group, struct pcollect_error *error);

/* These two are in unseen.c. Look before the events are read or disabled, and again after a read.
 */
void pc_group_start_looking(struct pc_group *group, uint64_t now_ns);
void pc_group_look_for_unseen(struct pc_group *group, bool after_read);

/* Those that follow are in intervals.c. */

int pc_group_start(struct pc_group *group, struct pcollect_error *error);

/* Brings the account of gaps up to date. */
void pc_group_look_for_gaps(struct pc_group *group);

/* Starts an interval, and forgets the time since the last one ended. */
void pc_group_begin_interval(struct pc_group *group, uint64_t now_ns);

/* Delivers the readings so far, or disables the events of a group that has none. `last` is as in
 * the counts. */
void pc_group_end(struct pc_group *group, bool last);

/* The host table's `read_group`. `context` is an engine's. */
void pc_group_read_on_demand(struct pc_context *context, const char *name);

#endif
