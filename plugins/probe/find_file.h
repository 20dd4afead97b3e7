/* The file that a uprobe names. */
#ifndef PLUGINS_PROBE_FIND_FILE_H
#define PLUGINS_PROBE_FIND_FILE_H

#include "plugins/shared/source.h"

#include <limits.h>

struct pc_probe_file {
    char path[PATH_MAX]; /* absolute, with its symbolic links: they may come to lead elsewhere */
    int root;            /* of the process that a path under /proc/PID goes through, or -1 */
    size_t inside;       /* where the part below /proc/PID/root starts, or 0 */
};

/* `name` is a path, or the name of an installed program or library, such as bash, libc or
 * libssl.so.3. Close `root` even after a failure. */
int pc_probe_find_file(const struct pcollect_host *host, const char *name,
                       struct pc_probe_file *file);

/* What the path leads to now, or with `directory` the folder that holds its last name. These are
 * O_PATH descriptors: the file stays in reach, and does not count as open. Or a negative errno. */
int pc_probe_file_pin(const struct pc_probe_file *file, bool directory);
/* Opens a pinned file for reading. */
int pc_probe_file_read(int pinned);

int pc_probe_fail_to_read(const struct pcollect_host *host, int code, const char *path);

enum { PC_FD_PATH_SIZE = 40 };

/* A path by which the kernel finds that very file, whatever its name and mount namespace. */
const char *pc_fd_path(int fd, char path[PC_FD_PATH_SIZE]);
/* The name of an open file in its own mount namespace, or "". */
void pc_real_path(int fd, char path[PATH_MAX]);

#endif
