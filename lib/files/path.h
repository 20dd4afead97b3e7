/* Paths to write to, safe for root in a directory that others can write, such as /tmp. There,
 * another user's file or FIFO is refused, and from there on another user's symlink is too.
 * Messages give the cause, and the caller adds the path. */
#ifndef LIB_FILES_PATH_H
#define LIB_FILES_PATH_H

#include <limits.h>
#include <pcollect/pcollect.h>
#include <sys/stat.h>

/* Where a path leads once its symlinks are followed. It stays right after a chdir. */
struct pc_path {
    int directory;
    char name[NAME_MAX + 1];
    bool exists;
    struct stat status; /* if it exists */
    bool kernel_link;   /* it is a link in /proc, such as /dev/stdout leads to */
};

static inline bool pc_same_inode(const struct stat *one, const struct stat *other)
{
    return one->st_dev == other->st_dev && one->st_ino == other->st_ino;
}

/* Changes nothing. Call pc_path_close even after a failure. */
int pc_path_resolve(struct pc_path *path, const char *text, struct pcollect_error *error);
void pc_path_close(struct pc_path *path);

/* Could files be made and renamed there? */
int pc_path_check_directory(const struct pc_path *path, struct pcollect_error *error);

/* Opens the very file that was found, or creates one if none was. Do not pass O_TRUNC. Returns a
 * descriptor or a negative errno. */
int pc_path_open(const struct pc_path *path, int flags, mode_t mode);

/* Replaces the file atomically, through a hidden one beside it. 0 or a negative errno. */
int pc_path_replace(const struct pc_path *path, const void *data, size_t length, mode_t mode);

/* Fails with the text of a negative errno. */
int pc_path_refuse(struct pcollect_error *error, int code);

int pc_write_all(int fd, const void *data, size_t length); /* 0 or a negative errno */

#endif
