#include "lib/base/stored_file.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <stdbool.h>
#include <stdio.h>
#include <sys/vfs.h>
#include <unistd.h>

/* The files of the kernel's other file systems, such as tracefs, all claim to be empty. */
static int check_stored(int handle, struct stat *status)
{
    struct statfs system;
    if (fstat(handle, status) < 0 || fstatfs(handle, &system) < 0)
        return -errno;
    bool stored = S_ISREG(status->st_mode) && status->st_size &&
                  system.f_type != PROC_SUPER_MAGIC && system.f_type != SYSFS_MAGIC;
    return stored ? 0 : -ENOEXEC;
}

int pc_open_stored(int directory, const char *path, int flags, struct stat *status)
{
    int handle = openat(directory, path, O_PATH | O_CLOEXEC | flags);
    if (handle < 0)
        return -errno;
    int result = check_stored(handle, status);
    /* The file is opened through the handle, because by now the path may lead elsewhere. */
    if (result == 0) {
        char same[32];
        snprintf(same, sizeof same, "/proc/self/fd/%d", handle);
        int fd = open(same, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
        result = fd < 0 ? -errno : fd;
    }
    close(handle);
    return result;
}
