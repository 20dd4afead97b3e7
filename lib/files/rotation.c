#include "lib/files/rotation.h"

#include "lib/base/clock.h"
#include "lib/base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

enum { NAME_SIZE = NAME_MAX + 48, BLOCK = 4096 };

static const char *numbered(const struct pc_path *path, uint64_t number, char name[NAME_SIZE])
{
    snprintf(name, NAME_SIZE, "%s.%" PRIu64, path->name, number);
    return name;
}

static bool is_there(const struct pc_path *path, const char *name)
{
    struct stat status;
    return fstatat(path->directory, name, &status, AT_SYMLINK_NOFOLLOW) == 0;
}

static int move(const struct pc_path *path, const char *from, const char *to)
{
    return renameat(path->directory, from, path->directory, to) < 0 ? -errno : 0;
}

/* How many numbered files there are, up to `most`. */
static uint64_t count_numbered(const struct pc_path *path, uint64_t most)
{
    char name[NAME_SIZE];
    uint64_t count = 0;
    while (count < most && is_there(path, numbered(path, count + 1, name)))
        count++;
    return count;
}

/* Makes `name` the first of the numbered files. */
static int make_newest_numbered(const struct pc_path *path, const char *name, uint64_t keep)
{
    char from[NAME_SIZE], to[NAME_SIZE];
    if (!is_there(path, name))
        return 0;
    if (keep == 0)
        return unlinkat(path->directory, name, 0) < 0 ? -errno : 0;
    uint64_t last = count_numbered(path, keep - 1) + 1;
    int result = 0;
    for (; last > 0 && result == 0; last--)
        result =
            move(path, last > 1 ? numbered(path, last - 1, from) : name, numbered(path, last, to));
    return result;
}

static int leave_file(struct pc_destination *destination)
{
    int fd = destination->fd;
    destination->fd = -1;
    destination->inode = 0;
    destination->path.exists = false;
    return fd >= 0 && close(fd) < 0 ? -errno : 0;
}

int pc_rotate_file(struct pc_destination *destination)
{
    return make_newest_numbered(&destination->path, destination->path.name,
                                destination->policy.keep)
               ?: leave_file(destination);
}

bool pc_remove_oldest_file(const struct pc_destination *destination)
{
    const struct pc_path *path = &destination->path;
    char name[NAME_SIZE];
    uint64_t oldest = count_numbered(path, destination->policy.keep);
    return oldest && unlinkat(path->directory, numbered(path, oldest, name), 0) == 0;
}

/* When all files are kept, none is renumbered: each is named by the time of its last write. */
static int archive(const struct pc_path *path, const char *name)
{
    struct stat status;
    char dated[NAME_SIZE];
    if (fstatat(path->directory, name, &status, AT_SYMLINK_NOFOLLOW) < 0)
        return errno == ENOENT ? 0 : -errno;
    uint64_t second = (uint64_t)status.st_mtime;
    long nanosecond = status.st_mtim.tv_nsec;
    do
        snprintf(dated, sizeof(dated), "%s.%" PRIu64 ".%09ld", path->name, second, nanosecond++);
    while (is_there(path, dated));
    return move(path, name, dated);
}

static int displace_recording(const struct pc_path *path, const struct pc_file_policy *policy)
{
    struct stat status;
    char old[NAME_SIZE];
    if (fstatat(path->directory, path->name, &status, AT_SYMLINK_NOFOLLOW) < 0)
        return errno == ENOENT ? 0 : -errno;
    if (status.st_size == 0) /* removed, so that it pushes out no real recording */
        return make_newest_numbered(path, path->name, 0);
    if (policy->append && pc_rotates(policy)) /* it is the newest of its run's files */
        return make_newest_numbered(path, path->name, policy->keep ?: 1);
    snprintf(old, sizeof(old), "%s.old", path->name);
    int result = !policy->append               ? 0
                 : policy->keep == PC_KEEP_ALL ? archive(path, old)
                                               : make_newest_numbered(path, old, policy->keep);
    return result ?: move(path, path->name, old);
}

int pc_displace_file(struct pc_destination *destination)
{
    const struct pc_path *path = &destination->path;
    const struct pc_file_policy *policy = &destination->policy;
    int result = policy->recording ? displace_recording(path, policy)
                                   : make_newest_numbered(path, path->name, policy->keep ?: 1);
    return result ?: leave_file(destination);
}

static int starts_with(int fd, const struct pc_buffer *header)
{
    char block[BLOCK];
    for (size_t at = 0; at < header->length; at += BLOCK) {
        size_t wanted = header->length - at < BLOCK ? header->length - at : BLOCK;
        ssize_t length = pread(fd, block, wanted, (off_t)at);
        if (length < 0)
            return -errno;
        if ((size_t)length != wanted || memcmp(block, header->data + at, wanted) != 0)
            return false;
    }
    return true;
}

/* A CSV field that was cut inside its quotes would swallow the rows that follow. */
static int find_ending(int fd, struct pc_inheritance *inheritance)
{
    char block[BLOCK];
    off_t start = inheritance->size > BLOCK ? (off_t)inheritance->size - BLOCK : 0;
    ssize_t length = pread(fd, block, BLOCK, start);
    if (length <= 0 || block[length - 1] == '\n')
        return length < 0 ? -errno : 0;
    bool quoted = false;
    while (length > 0 && block[--length] != '\n')
        quoted ^= block[length] == '"';
    inheritance->ending = quoted ? "\"\n" : "\n";
    return 0;
}

/* Counted from the file's creation, or an agent that restarts often would never rotate by age. */
static uint64_t age_of(int fd)
{
    struct statx status;
    if (statx(fd, "", AT_EMPTY_PATH, STATX_BTIME, &status) < 0 || !(status.stx_mask & STATX_BTIME))
        return 0;
    uint64_t now = pc_clock_ns(CLOCK_REALTIME);
    uint64_t birth = (uint64_t)status.stx_btime.tv_sec * PC_SECOND + status.stx_btime.tv_nsec;
    return now > birth ? now - birth : 0;
}

static int continue_file(struct pc_destination *destination, const struct pc_buffer *header,
                         uint64_t size, struct pc_inheritance *inheritance)
{
    int matches = starts_with(destination->fd, header);
    if (matches < 0)
        return matches;
    if (!matches) {
        inheritance->displaced = true;
        return pc_displace_file(destination);
    }
    inheritance->size = size;
    if (destination->policy.rotate_age_ns)
        inheritance->age_ns = age_of(destination->fd);
    return find_ending(destination->fd, inheritance);
}

int pc_take_over_file(struct pc_destination *destination, const struct pc_buffer *header,
                      struct pc_inheritance *inheritance)
{
    struct stat status;
    *inheritance = (struct pc_inheritance){0};
    destination->provisional = false;
    if (!destination->is_file || !destination->path.exists)
        return 0;
    if (destination->policy.recording)
        return pc_displace_file(destination);
    if (fstat(destination->fd, &status) < 0)
        return -errno;
    if (status.st_size == 0)
        return 0;
    if (destination->policy.append)
        return continue_file(destination, header, (uint64_t)status.st_size, inheritance);
    return ftruncate(destination->fd, 0) < 0 ? -errno : 0;
}
