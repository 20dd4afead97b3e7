/* Static probes, which a program declares in notes of the kind that <sys/sdt.h> writes. */
#ifndef PLUGINS_PROBE_USDT_H
#define PLUGINS_PROBE_USDT_H

#include "plugins/probe/code.h"

/* `name` is PROVIDER:NAME. */
int pc_usdt_find_sites(struct pc_code *code, const char *name, struct pc_probe_sites *sites);

/* `file` is how the specs are to name the file. */
int pc_usdt_list(struct pc_code *code, const char *file, struct pcollect_list_sink *sink);

#endif
