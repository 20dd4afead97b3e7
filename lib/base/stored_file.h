/* Opening a path that someone else chose, such as one in a recording or in a process's maps. */
#ifndef LIB_BASE_STORED_FILE_H
#define LIB_BASE_STORED_FILE_H

#include <sys/stat.h>

/* Opens it for reading only if it is a file of stored bytes, and gives -ENOEXEC if not: opening a
 * device, a FIFO or one of the kernel's own files can block or change something. `flags` is 0 or
 * O_NOFOLLOW. Returns a descriptor or a negative errno. */
int pc_open_stored(int directory, const char *path, int flags, struct stat *status);

#endif
