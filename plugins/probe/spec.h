/* Reads kprobe:, uprobe: and usdt: specs, and their return forms. */
#ifndef PLUGINS_PROBE_SPEC_H
#define PLUGINS_PROBE_SPEC_H

#include "plugins/probe/sites.h"

/* What `parsed` points to is in the arena. */
int pc_probe_spec_parse(const struct pcollect_host *host, struct pc_arena *arena,
                        const struct pcollect_spec *spec, struct pc_probe_spec *parsed);

#endif
