/* Taking in a plugin that may have been built against another version of the headers. */
#ifndef CORE_PLUGIN_DESCRIPTOR_H
#define CORE_PLUGIN_DESCRIPTOR_H

#include "core/plugin/registry.h"

/* Checks a descriptor against the ABI's rules, and copies it and its tables into the plugin. */
int pc_descriptor_adopt(struct pc_plugin *plugin, const struct pcollect_plugin *descriptor,
                        struct pcollect_error *error);

#endif
