/* Beside an event whose filter the kernel cannot always judge, a second one counts the hits that it
 * could not. Both are on the same tracepoint, so closing the second takes no time. */
#ifndef CORE_OPEN_DOUBTS_H
#define CORE_OPEN_DOUBTS_H

#include "core/open/instance.h"

/* Once the instance's own events are open. It fails as pc_open_event does. */
int pc_doubts_open(struct pc_instance *instance, struct pc_findings *findings,
                   const struct pc_site *site, struct pcollect_error *error);

/* These accept NULL. Reading, and so closing, sets `doubted` in the findings of each event that has
 * had such hits since the last read. */
int pc_doubts_switch(struct pc_doubts *doubts, bool on);
void pc_doubts_read(struct pc_doubts *doubts);
void pc_doubts_close(struct pc_doubts *doubts);

#endif
