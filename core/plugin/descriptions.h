/* The descriptions that a plugin gives only in its listing. */
#ifndef CORE_PLUGIN_DESCRIPTIONS_H
#define CORE_PLUGIN_DESCRIPTIONS_H

#include "core/plugin/registry.h"

/* Gives an event that has no description the one that is listed for its name, or else for the
 * spec's. It lasts as long as the plugin. Returns 0 or -ENOMEM. */
int pc_describe_event(struct pc_plugin *plugin, const struct pcollect_spec *spec,
                      struct pcollect_event *event);

#endif
