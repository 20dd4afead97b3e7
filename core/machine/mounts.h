/* Finding a filesystem by its type, wherever it is mounted. */
#ifndef CORE_MACHINE_MOUNTS_H
#define CORE_MACHINE_MOUNTS_H

#include <limits.h>
#include <stdbool.h>

/* The first mount point of `type` that has `option`, if that is not NULL. -ENODEV if none. */
int pc_find_mount(const char *type, const char *option, char directory[PATH_MAX]);
/* Visits all such mount points, until a visit returns true. -ENODEV if none does. */
int pc_visit_mounts(const char *type, const char *option,
                    bool (*visit)(void *context, const char *directory), void *context);

#endif
