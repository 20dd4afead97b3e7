/* The flight recorder. It stands in for the format of an output with `keep_last`: it holds what the
 * output is given, and plays a stretch of that to the real format for each dump. */
#ifndef CORE_ROUTES_RECORDER_H
#define CORE_ROUTES_RECORDER_H

#include "core/routes/output.h"
#include "lib/flight/trigger.h"

/* For an output whose `recorder` is set. It then has no stream of its own. */
void pc_recorder_stand_in(struct pc_output *output);

/* The message starts with the origin of the trigger. Without one, it does nothing. */
int pc_recorder_bind(const struct pc_output *output, struct pc_trigger *trigger,
                     const struct pcollect_group *const *groups, size_t group_count,
                     struct pcollect_error *error);
/* After the outputs have been given an interval of the trigger's group. */
void pc_recorder_watch(struct pc_output *output, struct pc_trigger *trigger,
                       const struct pcollect_counts *counts);
int pc_recorder_dump(struct pc_output *output, const char *cause, struct pcollect_error *error);

#endif
