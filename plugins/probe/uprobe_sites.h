/* Where in an ELF file a uprobe goes. */
#ifndef PLUGINS_PROBE_UPROBE_SITES_H
#define PLUGINS_PROBE_UPROBE_SITES_H

#include "plugins/shared/source.h"

enum { PC_MOST_PROBE_SITES = 64 };

/* A place in the code: a function and an offset into it, or an address. */
struct pc_probe_place {
    const char *function; /* NULL for an address */
    uint64_t offset;
};

/* Offsets in the file. Static functions of one name each have their own. */
struct pc_probe_sites {
    uint64_t offsets[PC_MOST_PROBE_SITES];
    size_t count;
};

int pc_probe_find_sites(const struct pcollect_host *host, const char *path,
                        struct pc_probe_place place, struct pc_probe_sites *sites);

#endif
