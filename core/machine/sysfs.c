#include "core/machine/sysfs.h"

#include "core/machine/mounts.h"
#include "lib/base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <linux/mount.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <unistd.h>

static int open_directory(int parent, const char *path)
{
    int fd = openat(parent, path, O_PATH | O_DIRECTORY | O_CLOEXEC);
    return fd < 0 ? -errno : fd;
}

static int open_if_tracefs(int parent, const char *path)
{
    struct statfs filesystem;
    int fd = open_directory(parent, path);
    if (fd < 0)
        return fd == -ENOENT ? -ENODEV : fd;
    if (fstatfs(fd, &filesystem) == 0 && filesystem.f_type == TRACEFS_MAGIC)
        return fd;
    close(fd);
    return -ENODEV;
}

/* The mount is attached to no directory, so no mount table shows it and it ends with its fd. */
static int mount_tracefs_privately(void)
{
    long mount = -1, setup = syscall(SYS_fsopen, "tracefs", FSOPEN_CLOEXEC);
    if (setup >= 0 && syscall(SYS_fsconfig, setup, FSCONFIG_CMD_CREATE, NULL, NULL, 0) == 0)
        mount = syscall(SYS_fsmount, setup, FSMOUNT_CLOEXEC, 0);
    int failure = errno == EPERM ? -EACCES : errno == ENOSYS ? -ENODEV : -errno;
    if (setup >= 0)
        close((int)setup);
    return mount < 0 ? failure : (int)mount;
}

static int find_tracefs(const struct pc_sysfs *sysfs)
{
    if (!sysfs->live) {
        int fd = open_directory(sysfs->root, PC_TRACING_DIRECTORY);
        return fd == -ENOENT ? -ENODEV : fd;
    }
    char mount[PATH_MAX];
    int fd = open_if_tracefs(sysfs->root, PC_TRACING_DIRECTORY);
    if (fd < 0 && pc_find_mount("tracefs", NULL, mount) == 0)
        fd = open_if_tracefs(AT_FDCWD, mount);
    if (fd < 0)
        fd = mount_tracefs_privately();
    /* Last, because looking under debugfs mounts tracefs there for everyone. */
    if (fd < 0 && pc_find_mount("debugfs", NULL, mount) == 0) {
        int debugfs = open_directory(AT_FDCWD, mount);
        fd = debugfs < 0 ? debugfs : open_if_tracefs(debugfs, "tracing");
        pc_close(&debugfs);
    }
    return fd;
}

/* The directory that *path is relative to, once it has been shortened to suit. */
static int locate(struct pc_sysfs *sysfs, const char **path)
{
    size_t prefix = strlen(PC_TRACING_DIRECTORY);
    *path += strspn(*path, "/");
    if (strncmp(*path, PC_TRACING_DIRECTORY, prefix) != 0 || !strchr("/", (*path)[prefix]))
        return sysfs->root;
    *path += prefix + strspn(*path + prefix, "/");
    if (!**path)
        *path = ".";
    if (!sysfs->tracefs_sought) {
        sysfs->tracefs = find_tracefs(sysfs);
        sysfs->tracefs_sought = true;
    }
    return sysfs->tracefs;
}

int pc_sysfs_init(struct pc_sysfs *sysfs, const char *root)
{
    *sysfs = (struct pc_sysfs){.live = !root, .tracefs = -1};
    sysfs->root = open_directory(AT_FDCWD, root ? root : "/sys");
    return sysfs->root < 0 ? sysfs->root : 0;
}

void pc_sysfs_close(struct pc_sysfs *sysfs)
{
    pc_close(&sysfs->root);
    pc_close(&sysfs->tracefs);
}

int pc_sysfs_open(struct pc_sysfs *sysfs, const char *path)
{
    int directory = locate(sysfs, &path);
    if (directory < 0)
        return directory;
    int fd = openat(directory, path, O_RDONLY | O_CLOEXEC);
    return fd < 0 ? -errno : fd;
}

int pc_sysfs_read_text(struct pc_sysfs *sysfs, const char *path, char *text, size_t size)
{
    int directory = locate(sysfs, &path);
    return directory < 0 ? directory : pc_read_text(directory, path, text, size);
}

int pc_sysfs_read_file(struct pc_sysfs *sysfs, const char *path, struct pc_buffer *buffer,
                       size_t limit)
{
    int directory = locate(sysfs, &path);
    return directory < 0 ? directory : pc_read_file(directory, path, buffer, limit);
}

struct name_visitor {
    int (*visit)(void *context, const char *name);
    void *context;
};

static int visit_name(void *context, const struct dirent *entry)
{
    const struct name_visitor *visitor = context;
    return visitor->visit(visitor->context, entry->d_name);
}

int pc_sysfs_list(struct pc_sysfs *sysfs, const char *path,
                  int (*visit)(void *context, const char *name), void *context)
{
    struct name_visitor visitor = {visit, context};
    int directory = locate(sysfs, &path);
    return directory < 0 ? directory : pc_list_directory(directory, path, visit_name, &visitor);
}
