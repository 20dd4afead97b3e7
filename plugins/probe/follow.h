/* Keeps a probe on its code as that is replaced, and tells the core what it has missed. */
#ifndef PLUGINS_PROBE_FOLLOW_H
#define PLUGINS_PROBE_FOLLOW_H

#include "plugins/probe/probe.h"

int pc_probe_follow(struct pc_probe *probe, struct pcollect_follower *follower);
void pc_probe_look(struct pc_probe *probe);

#endif
