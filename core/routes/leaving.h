/* The outputs that reloads have removed or replaced. Each is closed once it has delivered what it
 * had queued, and collection goes on meanwhile. */
#ifndef CORE_ROUTES_LEAVING_H
#define CORE_ROUTES_LEAVING_H

#include "core/routes/output.h"

/* Zero it and set `registry`. It must not move. */
struct pc_leaving {
    struct pc_registry *registry;
    struct pc_output *first;
    struct pc_timer timer;
    struct pcollect_error loss; /* the last, which has been logged */
};

/* Takes all that `previous` has. */
void pc_leaving_inherit(struct pc_leaving *leaving, struct pc_leaving *previous);
/* Ends the output and takes it. */
void pc_leaving_add(struct pc_leaving *leaving, struct pc_output *output);

/* Closes those that are done, and comes back for the others; with `wait`, closes them all. */
void pc_leaving_close(struct pc_leaving *leaving, bool wait);

#endif
