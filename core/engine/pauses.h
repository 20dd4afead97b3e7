/* Pausing and resuming an engine's groups. The public calls for that are in pauses.c too. */
#ifndef CORE_ENGINE_PAUSES_H
#define CORE_ENGINE_PAUSES_H

#include "core/engine/group.h"

/* Before the groups are opened: takes up `delay`, `paused` and `control`. */
int pc_engine_prepare_pauses(struct pcollect_engine *engine, struct pcollect_error *error);

/* Before the group is opened: pauses each quantity that is paused in the group which it replaces,
 * or if that has no namesake, in the engine as a whole. `predecessor` may be NULL. */
int pc_group_inherit_pauses(struct pc_group *group, const struct pc_group *predecessor,
                            struct pcollect_error *error);

/* At the start of a run, after its groups: an interval that ends with the delay is then all paused.
 */
void pc_engine_start_delay(struct pcollect_engine *engine);

/* After a reload, which pauses or resumes only if it has changed `paused`. */
int pc_engine_reload_pauses(struct pcollect_engine *engine, const struct pc_pause_settings *earlier,
                            struct pcollect_error *error);

/* Before a command is run again: undoes what the run before has paused or resumed. */
int pc_engine_reset_pauses(struct pcollect_engine *engine, struct pcollect_error *error);

/* For how long every group has been paused, from the engine's start. */
uint64_t pc_engine_paused_time(const struct pcollect_engine *engine, uint64_t until_ns);

/* Tells the log the name of each event, and whether it is paused. */
void pc_engine_log_events(const struct pcollect_engine *engine);

#endif
