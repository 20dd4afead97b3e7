/*
 * Lets Debian's static libraries link with musl. On x86-64 the two C libraries lay their types out
 * alike, but Debian's compiler turns some calls into variants that only glibc has.
 */
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/select.h>
#include <sys/sendfile.h>
#include <unistd.h>

/* Their formats are the callers'. */
#pragma GCC diagnostic ignored "-Wformat-nonliteral"

/* Weak, as some versions of musl have some of them. */
#define CALL(type, name, ...)                                                                      \
    __attribute__((weak, visibility("hidden"))) type stand_in_##name(__VA_ARGS__) __asm__(#name);  \
    type stand_in_##name(__VA_ARGS__)

static size_t fitting(size_t size, size_t room)
{
    if (size > room)
        abort();
    return size;
}

CALL(long, __fdelt_chk, long fd)
{
    return (long)(fitting((size_t)fd, FD_SETSIZE - 1) / (8 * sizeof(long)));
}

CALL(void *, __memcpy_chk, void *to, const void *from, size_t size, size_t room)
{
    return memcpy(to, from, fitting(size, room));
}

CALL(void *, __memset_chk, void *to, int byte, size_t size, size_t room)
{
    return memset(to, byte, fitting(size, room));
}

CALL(int, __vfprintf_chk, FILE *file, int level, const char *format, va_list arguments)
{
    (void)level;
    return vfprintf(file, format, arguments);
}

CALL(int, __fprintf_chk, FILE *file, int level, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    int length = stand_in___vfprintf_chk(file, level, format, arguments);
    va_end(arguments);
    return length;
}

CALL(int, __snprintf_chk, char *text, size_t size, int level, size_t room, const char *format, ...)
{
    va_list arguments;
    (void)level;
    va_start(arguments, format);
    int length = vsnprintf(text, fitting(size, room), format, arguments);
    va_end(arguments);
    return length;
}

CALL(int, __sprintf_chk, char *text, int level, size_t room, const char *format, ...)
{
    va_list arguments;
    (void)level;
    va_start(arguments, format);
    int length = vsnprintf(text, room > 0x7fffffff ? 0x7fffffff : room, format, arguments);
    va_end(arguments);
    return (int)fitting((size_t)length + 1, room) - 1;
}

CALL(FILE *, fopen64, const char *path, const char *mode)
{
    return fopen(path, mode);
}

CALL(ssize_t, pread64, int fd, void *data, size_t size, off_t offset)
{
    return pread(fd, data, size, offset);
}

CALL(ssize_t, sendfile64, int to, int from, off_t *offset, size_t size)
{
    return sendfile(to, from, offset, size);
}
