/* The events that --dump-on names, for a command line whose own group only samples. */
#ifndef CLI_TRIGGER_EVENTS_H
#define CLI_TRIGGER_EVENTS_H

#include <pcollect/pcollect.h>

#define PC_TRIGGER_GROUP "trigger"

/* Adds each to that group. */
int pc_add_trigger_events(struct pcollect_config *config, const char *trigger,
                          struct pcollect_error *error);

#endif
