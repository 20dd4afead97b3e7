#include "lib/base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum { READ_CHUNK = 4096 };

int pc_read_text(int directory, const char *path, char *text, size_t size)
{
    int fd = openat(directory, path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0)
        return -errno;
    ssize_t length = read(fd, text, size);
    int result = length < 0 ? -errno : (size_t)length == size ? -EFBIG : 0;
    close(fd);
    if (length < 0 || result < 0)
        return result;
    while (length > 0 && strchr(" \t\r\n", text[length - 1]))
        length--;
    text[length] = '\0';
    return (int)length;
}

long long pc_read_number(int directory, const char *path, long long otherwise)
{
    char text[32], *end;
    if (pc_read_text(directory, path, text, sizeof(text)) <= 0)
        return otherwise;
    long long number = strtoll(text, &end, 10);
    return *end ? otherwise : number;
}

int pc_read_all(int fd, struct pc_buffer *buffer, size_t limit)
{
    for (size_t start = buffer->length; buffer->length - start <= limit;) {
        char *end = pc_buffer_reserve(buffer, READ_CHUNK);
        if (!end)
            return -ENOMEM;
        ssize_t length = TEMP_FAILURE_RETRY(read(fd, end, buffer->capacity - buffer->length - 1));
        if (length <= 0) {
            *end = '\0';
            return length < 0 ? -errno : 0;
        }
        buffer->length += (size_t)length;
    }
    return -EFBIG;
}

int pc_read_file(int directory, const char *path, struct pc_buffer *buffer, size_t limit)
{
    int fd = openat(directory, path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return -errno;
    int result = pc_read_all(fd, buffer, limit);
    close(fd);
    return result;
}

int pc_list_directory(int directory, const char *path,
                      int (*visit)(void *context, const struct dirent *entry), void *context)
{
    int fd = openat(directory, path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0)
        return -errno;
    DIR *stream = fdopendir(fd);
    if (!stream) {
        close(fd);
        return -ENOMEM;
    }
    int result = 0;
    while (result == 0) {
        errno = 0;
        const struct dirent *entry = readdir(stream);
        if (!entry) {
            result = -errno;
            break;
        }
        if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
            result = visit(context, entry);
    }
    closedir(stream);
    return result;
}

static int count_entry(void *count, const struct dirent *entry)
{
    (void)entry;
    ++*(int *)count;
    return 0;
}

/* Since Linux 6.2 the directory's size is the count, which is far cheaper than listing it. */
int pc_count_descriptors(void)
{
    struct stat status;
    if (stat("/proc/self/fd", &status) == 0 && status.st_size > 0)
        return (int)status.st_size;
    int count = 0;
    return pc_list_directory(AT_FDCWD, "/proc/self/fd", count_entry, &count) < 0 ? 0 : count - 1;
}

void pc_close(int *fd)
{
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
}
