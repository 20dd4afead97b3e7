#include "core/machine/mounts.h"

#include <errno.h>
#include <mntent.h>
#include <stdio.h>
#include <string.h>

int pc_find_mount(const char *type, const char *option, char directory[PATH_MAX])
{
    FILE *table = setmntent("/proc/self/mounts", "re");
    if (!table)
        return errno == ENOENT ? -ENODEV : -errno;
    int result = -ENODEV;
    struct mntent entry;
    char line[PATH_MAX];
    while (result < 0 && getmntent_r(table, &entry, line, sizeof(line))) {
        if (strcmp(entry.mnt_type, type) == 0 && (!option || hasmntopt(&entry, option))) {
            snprintf(directory, PATH_MAX, "%s", entry.mnt_dir);
            result = 0;
        }
    }
    endmntent(table);
    return result;
}
