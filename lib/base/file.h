/* Reading files and directories. Failures are negative errnos. */
#ifndef LIB_BASE_FILE_H
#define LIB_BASE_FILE_H

#include "lib/base/buffer.h"

#include <dirent.h>

/* Reads a small file as a string without trailing white space, and returns its length. */
int pc_read_text(int directory, const char *path, char *text, size_t size);

/* The number in a file such as a sysctl, or `otherwise`. */
long long pc_read_number(int directory, const char *path, long long otherwise);

/* Appends the rest of a file and a NUL that is not counted. -EFBIG past `limit` bytes. */
int pc_read_all(int fd, struct pc_buffer *buffer, size_t limit);
int pc_read_file(int directory, const char *path, struct pc_buffer *buffer, size_t limit);

/* Visits each entry but "." and "..", until a visit returns other than 0. */
int pc_list_directory(int directory, const char *path,
                      int (*visit)(void *context, const struct dirent *entry), void *context);

/* Closes *fd if it is not negative, and sets it to -1. */
void pc_close(int *fd);

/* How many this process has open, or 0 if /proc does not say. */
int pc_count_descriptors(void);

#endif
