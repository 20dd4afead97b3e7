/* The channel of `[collect] control`, on which a harness speaks perf's protocol to an engine. */
#ifndef CORE_ENGINE_CONTROL_H
#define CORE_ENGINE_CONTROL_H

#include "lib/config/settings.h"

struct pc_control;

/* Fails as opening would, but opens nothing: that would wake a harness that waits at a FIFO. */
int pc_control_check(const struct pc_control_settings *settings, struct pcollect_error *error);

/* *made becomes NULL if the settings ask for none, or on failure. */
int pc_control_open(struct pc_control **made, struct pcollect_engine *engine,
                    const struct pc_control_settings *settings, struct pcollect_error *error);

/* These accept NULL. */
bool pc_control_asks_to_stop(const struct pc_control *control);
/* Once the outputs are closed, which is when a `stop` is acknowledged. */
void pc_control_stopped(struct pc_control *control);
void pc_control_free(struct pc_control *control);

#endif
