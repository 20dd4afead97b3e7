/* What `top` adds to the config that its flags make. */
#ifndef CLI_VIEW_TOP_GROUPS_H
#define CLI_VIEW_TOP_GROUPS_H

#include "cli/arguments.h"
#include "lib/base/arena.h"

/* Many PMUs can only count. Such an event is read at each tick of a clock that samples, and so
 * still charged to symbols, or else moved to `count_flag`. Rewritten values are in the arena. */
void pc_top_fit_events(struct pc_arguments *arguments, const struct pc_flag *count_flag,
                       struct pc_arena *arena);

/* Adds the group for --count and an interval, which is also the time between screens. */
int pc_top_complete_config(struct pcollect_config *config, const struct pc_arguments *arguments,
                           uint64_t *interval_ns, struct pcollect_error *error);

#endif
