/* Where in the kernel a kprobe goes. */
#ifndef PLUGINS_PROBE_KPROBE_SITES_H
#define PLUGINS_PROBE_KPROBE_SITES_H

#include "plugins/probe/sites.h"
#include "plugins/shared/functions.h"

/* `functions` is filled from the running kernel if it is empty, and is the caller's to free. Free
 * the sites even after a failure. */
int pc_find_kernel_sites(const struct pcollect_host *host, const struct pc_probe_spec *spec,
                         struct pc_functions *functions, struct pc_probe_sites *sites);

#endif
