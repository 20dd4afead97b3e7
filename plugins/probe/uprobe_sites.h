/* Where in an ELF file a uprobe or a static probe goes. */
#ifndef PLUGINS_PROBE_UPROBE_SITES_H
#define PLUGINS_PROBE_UPROBE_SITES_H

#include "plugins/probe/find_file.h"
#include "plugins/probe/sites.h"

/* `fd` is the file, open for reading. Free the sites even after a failure. */
int pc_find_file_sites(const struct pcollect_host *host, const struct pc_probe_spec *spec,
                       const struct pc_probe_file *file, int fd, struct pc_probe_sites *sites);

/* Lists the file's static probes, as "usdt:NAME:...". */
int pc_list_static_probes(const struct pcollect_host *host, const char *name,
                          const struct pc_probe_file *file, int fd,
                          struct pcollect_list_sink *sink);

#endif
