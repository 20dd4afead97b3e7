#include "lib/base/namespaces.h"

#include "lib/base/clock.h"
#include "lib/base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

/* The kernel gives its first namespaces fixed inode numbers. */
#define FIRST_PID_NAMESPACE 0xeffffffcu
#define FIRST_CGROUP_NAMESPACE 0xeffffffbu
#define FIRST_TIME_NAMESPACE 0xeffffffau

enum { LARGEST_STATUS = 1 << 20 };

static bool is_first(const char *link, ino_t first)
{
    struct stat status;
    if (stat(link, &status) == 0)
        return status.st_ino == first;
    /* A kernel without such namespaces lacks the link. */
    return errno != ENOENT || access("/proc/self/ns", F_OK) == 0;
}

bool pc_in_first_pid_namespace(void)
{
    return is_first("/proc/self/ns/pid", FIRST_PID_NAMESPACE);
}

bool pc_in_first_cgroup_namespace(void)
{
    return is_first("/proc/self/ns/cgroup", FIRST_CGROUP_NAMESPACE);
}

bool pc_proc_is_ours(void)
{
    static const char key[] = "\nNSpid:\t";
    struct pc_buffer status = {0};
    if (pc_in_first_pid_namespace())
        return true;
    /* The line has our pid in each namespace from that of /proc down to our own. */
    const char *line = pc_read_file(AT_FDCWD, "/proc/self/status", &status, LARGEST_STATUS) == 0
                           ? strstr(status.data, key)
                           : NULL;
    bool ours = line && line[strlen(key) + strcspn(line + strlen(key), "\t\n")] == '\n';
    pc_buffer_free(&status);
    return ours;
}

int pc_monotonic_offset(int64_t *offset_ns)
{
    static const char key[] = "monotonic";
    struct stat own, of_children;
    char text[256], *end;
    *offset_ns = 0;
    if (stat("/proc/self/ns/time", &own) < 0)
        return errno == ENOENT ? 0 : -errno;
    if (own.st_ino == FIRST_TIME_NAMESPACE)
        return 0;
    if (stat("/proc/self/ns/time_for_children", &of_children) < 0)
        return -errno;
    int result = pc_read_text(AT_FDCWD, "/proc/self/timens_offsets", text, sizeof(text));
    if (result < 0)
        return result;
    /* The file is about the namespace that our children will get. */
    const char *line = own.st_ino == of_children.st_ino ? strstr(text, key) : NULL;
    if (!line)
        return -ENOTSUP;
    int64_t seconds = strtoll(line + strlen(key), &end, 10);
    *offset_ns = seconds * (int64_t)PC_SECOND + strtoll(end, NULL, 10);
    return 0;
}
