/* Opening a group on a whole family, after a reload has replaced the events that its children had
 * inherited. */
#ifndef CORE_TARGET_REATTACH_H
#define CORE_TARGET_REATTACH_H

#include "core/target/family_watch.h"

/* Attaches to each member exactly once. If that is not certain, there is a gap. */
int pc_attach_family(struct pc_collection *collection, struct pc_family_watch *watch,
                     struct pcollect_error *error);

#endif
