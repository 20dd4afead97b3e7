#include "lib/files/path.h"

#include "lib/base/clock.h"
#include "lib/base/error.h"
#include "lib/base/file.h"

#include <fcntl.h>
#include <inttypes.h>
#include <linux/magic.h>
#include <stdio.h>
#include <sys/vfs.h>
#include <unistd.h>

enum { MOST_LINKS = 40, LOOK = O_PATH | O_CLOEXEC };

struct walk {
    struct pc_path *path;
    char rest[PATH_MAX];
    struct stat directory;
    bool exposed; /* the path has led through a directory that others can write */
    int links;
};

int pc_path_refuse(struct pcollect_error *error, int code)
{
    return pc_fail(error, code == -EINVAL ? -EIO : code, "%s", strerror(-code));
}

static bool is_shared(const struct stat *directory)
{
    mode_t mode = directory->st_mode;
    return (mode & S_IWOTH) || ((mode & S_ISVTX) && (mode & S_IWGRP));
}

static bool is_foreign(const struct stat *status)
{
    return status->st_uid != 0 && status->st_uid != geteuid();
}

/* A relative path may start below a shared directory, so the parents are checked too. One that
 * cannot be examined counts as shared. */
static bool is_under_shared(const struct walk *walk)
{
    char above[PATH_MAX] = "..", *end = above + strlen(above);
    struct stat status, below = walk->directory;
    for (; !walk->exposed && end + sizeof("/..") < above + sizeof(above);
         end = stpcpy(end, "/..")) {
        if (fstatat(walk->path->directory, above, &status, 0) < 0 || is_shared(&status))
            break;
        if (pc_same_inode(&status, &below))
            return false;
        below = status;
    }
    return true;
}

static int enter(struct walk *walk, const char *name, int flags)
{
    int from = walk->path->directory < 0 ? AT_FDCWD : walk->path->directory;
    int fd = openat(from, name, LOOK | O_DIRECTORY | flags);
    if (fd < 0)
        return -errno;
    pc_close(&walk->path->directory);
    walk->path->directory = fd;
    if (fstat(fd, &walk->directory) < 0)
        return -errno;
    walk->exposed |= is_shared(&walk->directory);
    return 0;
}

/* Moves the first component of the rest into the path's name. */
static int take_name(struct walk *walk)
{
    const char *start = walk->rest + strspn(walk->rest, "/");
    size_t length = strcspn(start, "/");
    if (length == 0)
        return -EISDIR;
    if (length > NAME_MAX)
        return -ENAMETOOLONG;
    memcpy(walk->path->name, start, length);
    walk->path->name[length] = '\0';
    memmove(walk->rest, start + length, strlen(start + length) + 1);
    return 0;
}

static int look(struct pc_path *path, int flags)
{
    path->exists = fstatat(path->directory, path->name, &path->status, flags) == 0;
    return path->exists ? 0 : -errno;
}

/* Puts a symlink's target in front of the rest. */
static int expand_link(struct walk *walk)
{
    char target[PATH_MAX];
    ssize_t length = readlinkat(walk->path->directory, walk->path->name, target, sizeof(target));
    if (length < 0)
        return -errno;
    size_t rest = strlen(walk->rest) + 1;
    if (++walk->links > MOST_LINKS)
        return -ELOOP;
    if ((size_t)length + rest > sizeof(walk->rest))
        return -ENAMETOOLONG;
    memmove(walk->rest + length, walk->rest, rest);
    memcpy(walk->rest, target, (size_t)length);
    return walk->rest[0] == '/' ? enter(walk, "/", 0) : 0;
}

/* The text of a link in /proc is no path, so only the kernel can follow it. */
static int follow_link(struct walk *walk)
{
    struct pc_path *path = walk->path;
    struct statfs filesystem;
    if (fstatfs(path->directory, &filesystem) < 0)
        return -errno;
    if (filesystem.f_type != PROC_SUPER_MAGIC)
        return expand_link(walk);
    if (walk->rest[0])
        return enter(walk, path->name, 0);
    path->kernel_link = true;
    return look(path, 0);
}

static int check_found(const struct walk *walk, struct pcollect_error *error)
{
    const struct stat *found = &walk->path->status;
    if (S_ISDIR(found->st_mode))
        return pc_path_refuse(error, -EISDIR);
    bool shared = is_shared(&walk->directory);
    if (shared && is_foreign(found) && found->st_uid != walk->directory.st_uid)
        return pc_fail(error, -EACCES,
                       "it belongs to user %u, in a shared directory; remove it or choose "
                       "another path",
                       found->st_uid);
    if (found->st_nlink > 1 && (shared || (is_foreign(&walk->directory) && is_under_shared(walk))))
        return pc_fail(
            error, -EACCES,
            "it is a hard link in or under a shared directory; remove it or choose another path");
    return 0;
}

int pc_path_resolve(struct pc_path *path, const char *text, struct pcollect_error *error)
{
    struct walk walk = {.path = path};
    *path = (struct pc_path){.directory = -1};
    size_t size = strlen(text) + 1;
    if (size == 1 || size > sizeof(walk.rest))
        return pc_path_refuse(error, size == 1 ? -ENOENT : -ENAMETOOLONG);
    memcpy(walk.rest, text, size);
    int result = enter(&walk, text[0] == '/' ? "/" : ".", 0);
    while (result == 0 && walk.rest[0] && (result = take_name(&walk)) == 0) {
        result = look(path, AT_SYMLINK_NOFOLLOW);
        if (result < 0)
            return result == -ENOENT && !walk.rest[0] ? 0 : pc_path_refuse(error, result);
        bool link = S_ISLNK(path->status.st_mode);
        if (link && is_foreign(&path->status) && is_under_shared(&walk))
            return pc_fail(error, -EACCES,
                           "'%s' is a symlink of user %u under a shared directory; name its "
                           "target instead",
                           path->name, path->status.st_uid);
        result = link           ? follow_link(&walk)
                 : walk.rest[0] ? enter(&walk, path->name, O_NOFOLLOW)
                                : 0;
    }
    return result < 0 ? pc_path_refuse(error, result) : check_found(&walk, error);
}

void pc_path_close(struct pc_path *path)
{
    pc_close(&path->directory);
}

int pc_path_check_directory(const struct pc_path *path, struct pcollect_error *error)
{
    if (faccessat(path->directory, ".", W_OK, AT_EACCESS) < 0)
        return pc_fail_system(error, -errno, "its directory is not writable");
    return 0;
}

int pc_path_open(const struct pc_path *path, int flags, mode_t mode)
{
    flags |= O_CLOEXEC | O_NOCTTY | (path->kernel_link ? 0 : O_NOFOLLOW);
    int fd =
        openat(path->directory, path->name, flags | (path->exists ? 0 : O_CREAT | O_EXCL), mode);
    if (fd < 0 || !path->exists)
        return fd < 0 ? -errno : fd;
    struct stat opened;
    if (fstat(fd, &opened) == 0 && opened.st_dev == path->status.st_dev &&
        opened.st_ino == path->status.st_ino && opened.st_uid == path->status.st_uid)
        return fd;
    close(fd);
    return -ESTALE;
}

int pc_path_replace(const struct pc_path *path, const void *data, size_t length, mode_t mode)
{
    struct pc_path hidden = {.directory = path->directory};
    snprintf(hidden.name, sizeof(hidden.name), ".%.200s.%" PRIx64, path->name,
             pc_clock_ns(CLOCK_REALTIME));
    int fd = pc_path_open(&hidden, O_WRONLY, mode);
    if (fd < 0)
        return fd;
    int result = pc_write_all(fd, data, length);
    if (close(fd) < 0 && result == 0)
        result = -errno;
    if (result == 0 && renameat(path->directory, hidden.name, path->directory, path->name) < 0)
        result = -errno;
    if (result < 0)
        unlinkat(path->directory, hidden.name, 0);
    return result;
}

int pc_write_all(int fd, const void *data, size_t length)
{
    for (const char *next = data; length;) {
        ssize_t written = TEMP_FAILURE_RETRY(write(fd, next, length));
        if (written <= 0)
            return written < 0 ? -errno : -EIO;
        next += written;
        length -= (size_t)written;
    }
    return 0;
}
