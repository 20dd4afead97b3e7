#include "lib/files/destination.h"

#include "lib/base/error.h"
#include "lib/base/file.h"
#include "lib/base/number.h"
#include "lib/base/signals.h"
#include "lib/base/vector.h"
#include "lib/files/claim.h"

#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <sys/socket.h>
#include <unistd.h>

/* Opening these by name would start at offset 0 of a redirected file, and fail for a socket. */
int pc_descriptor_named(const char *text)
{
    static const char *const directories[] = {"/dev/fd/", "/proc/self/fd/"};
    if (strcmp(text, "-") == 0 || strcmp(text, "/dev/stdout") == 0)
        return STDOUT_FILENO;
    if (strcmp(text, "/dev/stderr") == 0)
        return STDERR_FILENO;
    for (size_t i = 0; i < PC_COUNT(directories); i++) {
        size_t length = strlen(directories[i]);
        uint64_t number;
        if (strncmp(text, directories[i], length) == 0 &&
            pc_parse_u64(text + length, &number) == 0 && number <= INT_MAX)
            return (int)number;
    }
    return -1;
}

static int refuse_terminal(struct pc_destination *destination, int fd, struct pcollect_error *error)
{
    destination->terminal = S_ISCHR(destination->path.status.st_mode) && isatty(fd);
    if (destination->terminal && destination->policy.recording)
        return pc_fail(error, -EINVAL,
                       "a recording is binary, and this is a terminal; name a file or use a pipe");
    return 0;
}

static int find_descriptor(struct pc_destination *destination, struct pcollect_error *error)
{
    int fd = destination->inherited, flags = fcntl(fd, F_GETFL);
    struct stat *status = &destination->path.status;
    /* If the host closed the descriptor, the number may now be that of an epoll or event descriptor
     * of the engine. Those have no file type. */
    if (flags < 0 || (flags & O_ACCMODE) == O_RDONLY || fstat(fd, status) < 0 ||
        !(status->st_mode & S_IFMT))
        return pc_fail(error, -EBADF, "it is not open for writing");
    destination->path.exists = true;
    return refuse_terminal(destination, fd, error);
}

static int find_path(struct pc_destination *destination, const char *text, bool rotates,
                     struct pcollect_error *error)
{
    struct pc_path *path = &destination->path;
    int result = pc_path_resolve(path, text, error);
    if (result < 0)
        return result;
    destination->is_file = !path->exists || (S_ISREG(path->status.st_mode) && !path->kernel_link);
    bool moves = destination->is_file && destination->policy.recording;
    /* ENOENT is no fault: during a reload, the running writer may just have rotated the file. */
    if (path->exists && !moves && faccessat(path->directory, path->name, W_OK, AT_EACCESS) < 0 &&
        errno != ENOENT)
        return pc_fail_system(error, -errno, "it is not writable");
    if (!path->exists || moves || (destination->is_file && rotates))
        return pc_path_check_directory(path, error);
    return 0;
}

int pc_destination_find(struct pc_destination *destination, const char *text,
                        const struct pc_file_policy *policy, struct pcollect_error *error)
{
    *destination = PC_NO_DESTINATION;
    destination->policy = *policy;
    destination->inherited = pc_descriptor_named(text);
    bool rotates = pc_rotates(policy);
    int result = destination->inherited >= 0 ? find_descriptor(destination, error)
                                             : find_path(destination, text, rotates, error);
    if (result == 0 && rotates && !destination->is_file)
        return pc_fail(error, -EINVAL,
                       "rotate_size and rotate_age need the path of a regular file");
    return result;
}

static bool same_name(const struct pc_path *one, const struct pc_path *other)
{
    struct stat here, there;
    return one->name[0] && strcmp(one->name, other->name) == 0 &&
           fstat(one->directory, &here) == 0 && fstat(other->directory, &there) == 0 &&
           pc_same_inode(&here, &there);
}

bool pc_destinations_clash(const struct pc_destination *one, const struct pc_destination *other)
{
    const struct pc_path *first = &one->path, *second = &other->path;
    /* Standard output and error are often the same file on purpose, as with 2>&1. */
    if (one->inherited >= 0 && other->inherited >= 0)
        return one->inherited == other->inherited;
    if (first->exists && second->exists)
        return pc_same_inode(&first->status, &second->status) && !S_ISCHR(first->status.st_mode);
    return same_name(first, second);
}

bool pc_destinations_match(const struct pc_destination *one, const struct pc_destination *other)
{
    if (one->is_file || other->is_file)
        return one->is_file == other->is_file && same_name(&one->path, &other->path);
    /* Several outputs may write to a device such as /dev/null, so it identifies none of them. */
    return one->inherited == other->inherited &&
           pc_same_inode(&one->path.status, &other->path.status) &&
           (one->inherited >= 0 || !S_ISCHR(one->path.status.st_mode));
}

static int open_descriptor(struct pc_destination *destination)
{
    mode_t type = destination->path.status.st_mode;
    if (S_ISFIFO(type)) {
        /* Opened anew, the pipe can be made non-blocking without affecting those who share it. */
        char name[32];
        snprintf(name, sizeof(name), "/proc/self/fd/%d", destination->inherited);
        destination->fd = open(name, O_WRONLY | O_NONBLOCK | O_CLOEXEC);
        if (destination->fd >= 0)
            return 0;
    }
    if (S_ISSOCK(type))
        destination->method = PC_WRITE_SEND;
    else if (S_ISFIFO(type) || destination->terminal)
        destination->method = PC_WRITE_AFTER_POLL;
    destination->fd = fcntl(destination->inherited, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    return destination->fd < 0 ? -errno : 0;
}

static int open_path(struct pc_destination *destination)
{
    struct pc_path *path = &destination->path;
    bool reads_back = destination->is_file && destination->policy.append;
    int fd = pc_path_open(path, (reads_back ? O_RDWR : O_WRONLY) | O_APPEND | O_NONBLOCK,
                          destination->policy.recording ? 0600 : 0666);
    if (fd < 0)
        return fd == -ENXIO && S_ISFIFO(path->status.st_mode) ? -EAGAIN : fd;
    struct stat status;
    if (destination->is_file)
        pc_claim_open_file(fd, destination->owner);
    destination->fd = fd;
    destination->inode = fstat(fd, &status) == 0 ? status.st_ino : 0;
    return 0;
}

static unsigned other_names(const struct pc_file_policy *policy)
{
    return (policy->recording ? PC_CLAIM_OLD : 0) |
           (policy->append || pc_rotates(policy) ? PC_CLAIM_NUMBERED : 0);
}

int pc_destination_open(struct pc_destination *destination, unsigned owner,
                        struct pcollect_error *error)
{
    bool exists = destination->path.exists;
    destination->owner = owner;
    int result = destination->is_file
                     ? pc_claim_path(&destination->claim, &destination->path,
                                     other_names(&destination->policy), owner, error)
                     : 0;
    if (result < 0)
        return result;
    if (destination->is_file && destination->policy.recording && exists)
        return 0; /* the old recording must be moved aside first */
    result = destination->inherited >= 0 ? open_descriptor(destination) : open_path(destination);
    if (result < 0)
        return result == -EAGAIN ? 0 : pc_fail_system(error, result, "it cannot be opened");
    destination->provisional = !exists;
    return refuse_terminal(destination, destination->fd, error);
}

int pc_destination_close(struct pc_destination *destination)
{
    if (destination->provisional)
        unlinkat(destination->path.directory, destination->path.name, 0);
    /* A network filesystem may report a failed write only now. */
    int result = destination->fd >= 0 && close(destination->fd) < 0 ? -errno : 0;
    pc_close(&destination->claim);
    pc_path_close(&destination->path);
    *destination = PC_NO_DESTINATION;
    return result;
}

static bool wait_for_room(int fd, int timeout_ms)
{
    return poll(&(struct pollfd){.fd = fd, .events = POLLOUT}, 1, timeout_ms) > 0;
}

void pc_destination_wait(const struct pc_destination *destination, int timeout_ms)
{
    wait_for_room(destination->fd, timeout_ms);
}

static ssize_t write_some(int fd, const void *data, size_t length)
{
    ssize_t written = TEMP_FAILURE_RETRY(write(fd, data, length));
    return written < 0 ? -errno : written ?: -EIO;
}

static ssize_t write_without_signals(int fd, const void *data, size_t length)
{
    sigset_t before;
    pc_hold_write_signals(&before);
    ssize_t written = write_some(fd, data, length);
    pc_release_write_signals(&before, written != (ssize_t)length && written != -EAGAIN);
    return written;
}

ssize_t pc_destination_write(struct pc_destination *destination, const void *data, size_t length,
                             bool signals_blocked)
{
    int result = destination->fd < 0 ? open_path(destination) : 0;
    if (result < 0)
        return result;
    if (destination->method == PC_WRITE_SEND) {
        ssize_t sent = send(destination->fd, data, length, MSG_DONTWAIT | MSG_NOSIGNAL);
        return sent < 0 ? -errno : sent;
    }
    if (destination->method == PC_WRITE_AFTER_POLL) {
        if (!wait_for_room(destination->fd, 0))
            return -EAGAIN;
        length = length < PIPE_BUF ? length : PIPE_BUF;
    }
    return (signals_blocked ? write_some : write_without_signals)(destination->fd, data, length);
}

bool pc_destination_retract(const struct pc_destination *destination, size_t length)
{
    struct stat status;
    return destination->is_file && fstat(destination->fd, &status) == 0 &&
           ftruncate(destination->fd, status.st_size - (off_t)length) == 0;
}
