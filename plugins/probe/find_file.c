#include "plugins/probe/find_file.h"

#include "lib/base/file.h"
#include "lib/base/stored_file.h"
#include "lib/base/vector.h"

#include <fcntl.h>
#include <linux/openat2.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

static const char *const directories[] = {
    "/usr/local/lib",
    ("/usr/lib/" MULTIARCH),
    ("/lib/" MULTIARCH),
    "/usr/lib64",
    "/lib64",
    "/usr/lib",
    "/lib",
    "/usr/local/bin",
    "/usr/bin",
    "/usr/sbin",
    "/bin",
    "/sbin",
};

struct search {
    const struct pcollect_host *host;
    const char *directory, *name;
    char *path; /* "" until one is found */
    char real[PATH_MAX];
};

/* NAME itself, or NAME.so.VERSION. A plain NAME.so is often a script for the linker. */
static int consider(void *context, const struct dirent *entry)
{
    struct search *search = context;
    const char *rest = pc_after(entry->d_name, search->name);
    char path[PATH_MAX], real[PATH_MAX];
    if (!rest || entry->d_type == DT_DIR || (*rest && !pc_after(rest, ".so.")))
        return 0;
    snprintf(path, sizeof(path), "%s/%s", search->directory, entry->d_name);
    if (!realpath(path, real))
        return errno == ENOMEM ? -ENOMEM : 0;
    if (*search->path && strcmp(search->real, real) != 0)
        return search->host->fail(search->host, -EEXIST, "'%s' could be %s or %s: give the path",
                                  search->name, search->real, real);
    /* The shortest name is the link that programs load, and that an upgrade moves. */
    if (!*search->path || strlen(path) < strlen(search->path))
        memcpy(search->path, path, strlen(path) + 1);
    memcpy(search->real, real, strlen(real) + 1);
    return 0;
}

static int find_installed(const struct pcollect_host *host, const char *name, char path[PATH_MAX])
{
    for (size_t i = 0; i < PC_COUNT(directories); i++) {
        struct search search = {
            .host = host, .directory = directories[i], .name = name, .path = path};
        int result = pc_list_directory(AT_FDCWD, directories[i], consider, &search);
        if (result == -EEXIST)
            return -ENOENT;
        if (result < 0 && result != -ENOENT && result != -EACCES)
            return pc_fail_to_read(host, result, directories[i]);
        if (*path)
            return 0;
    }
    return host->fail(host, -ENOENT,
                      "no installed program or library is named '%s': give its path, as in ./%s",
                      name, name);
}

static int open_process_root(const struct pcollect_host *host, struct pc_probe_file *file)
{
    const char *pid = pc_after(file->path, "/proc/");
    size_t digits = pid ? strspn(pid, "0123456789") : 0;
    char path[64];
    if (!digits || digits > 10 || pid[digits] != '/')
        return 0;
    int length = snprintf(path, sizeof(path), "/proc/%.*s/root/", (int)digits, pid);
    file->inside = pc_after(file->path, path) ? (size_t)length - 1 : 0;
    file->root = open(path, O_PATH | O_CLOEXEC);
    return file->root < 0 ? pc_fail_to_read(host, -errno, file->path) : 0;
}

int pc_probe_find_file(const struct pcollect_host *host, const char *name,
                       struct pc_probe_file *file)
{
    char directory[PATH_MAX] = "";
    *file = (struct pc_probe_file){.root = -1};
    if (!strchr(name, '/'))
        return find_installed(host, name, file->path);
    if (*name != '/' && !getcwd(directory, sizeof(directory)))
        return pc_fail_to_read(host, -errno, name);
    if (snprintf(file->path, sizeof(file->path), "%s%s%s", directory, *directory ? "/" : "",
                 pc_after(name, "./") ?: name) >= (int)sizeof(file->path))
        return pc_fail_to_read(host, -ENAMETOOLONG, name);
    return open_process_root(host, file);
}

int pc_probe_file_pin(const struct pc_probe_file *file, bool directory)
{
    /* Left to itself, an absolute link in a container would lead to the host's file. */
    struct open_how how = {.flags = O_PATH | O_CLOEXEC, .resolve = RESOLVE_IN_ROOT};
    char copy[PATH_MAX];
    const char *path = file->path + file->inside;
    if (directory) {
        snprintf(copy, sizeof(copy), "%.*s", (int)(basename(path) - path), path);
        path = copy;
    }
    long fd = file->inside ? syscall(SYS_openat2, file->root, path, &how, sizeof(how))
                           : open(path, O_PATH | O_CLOEXEC);
    return fd < 0 ? -errno : (int)fd;
}

int pc_probe_file_read(int pinned)
{
    char path[PC_FD_PATH_SIZE];
    struct stat status;
    return pc_open_stored(AT_FDCWD, pc_fd_path(pinned, path), 0, &status);
}

int pc_probe_fail_to_read(const struct pcollect_host *host, int code, const char *path)
{
    return code == -ENOEXEC ? host->fail(host, -ENOENT, "%s is not an ELF program or library", path)
                            : pc_fail_to_read(host, code, path);
}

const char *pc_fd_path(int fd, char path[PC_FD_PATH_SIZE])
{
    snprintf(path, PC_FD_PATH_SIZE, "/proc/thread-self/fd/%d", fd);
    return path;
}

void pc_real_path(int fd, char path[PATH_MAX])
{
    char link[PC_FD_PATH_SIZE];
    ssize_t length = readlink(pc_fd_path(fd, link), path, PATH_MAX - 1);
    path[length > 0 ? length : 0] = '\0';
}
