#ifndef PLUGINS_PROBE_FIND_FILE_H
#define PLUGINS_PROBE_FIND_FILE_H

#include "plugins/shared/source.h"

#include <limits.h>

/* The absolute path of the file that a uprobe names: a path, or the name of an installed program
 * or library, such as bash, libc or libssl.so.3. */
int pc_probe_find_file(const struct pcollect_host *host, const char *name, char path[PATH_MAX]);

#endif
