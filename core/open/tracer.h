/*
 * A function-tracer event traces every function from its open until its filter is set, so the
 * kernel rewrites the entry of each, twice, for every CPU. While two unfiltered events stay open it
 * has nothing to rewrite. Holding two makes that cost the same for any number of CPUs.
 */
#ifndef CORE_OPEN_TRACER_H
#define CORE_OPEN_TRACER_H

#include "core/open/instance.h"

enum { PC_TRACERS_HELD = 2 };

struct pc_tracer_hold {
    int fds[PC_TRACERS_HELD];
};

/* Holds only if enough such events of the subject are about to be opened. It cannot fail. */
struct pc_tracer_hold pc_tracer_hold_for_subject(const struct pc_findings *findings,
                                                 const struct pc_subject *subject);
/* Holds across the trial and all the cgroups that a group starts with, a command's included. */
struct pc_tracer_hold pc_tracer_hold_for_cgroups(const struct pc_findings *findings);
void pc_tracer_release(struct pc_tracer_hold hold);

#endif
