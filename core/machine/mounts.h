/* Finding a filesystem by its type, wherever it is mounted. */
#ifndef CORE_MACHINE_MOUNTS_H
#define CORE_MACHINE_MOUNTS_H

#include <limits.h>

/* The first mount point of `type` that has `option`, if that is not NULL. -ENODEV if none. */
int pc_find_mount(const char *type, const char *option, char directory[PATH_MAX]);

#endif
