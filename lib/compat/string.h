/* We use glibc's basename, which never changes its argument. musl has only POSIX's, which may. */
#include_next <string.h>

#if !defined(__GLIBC__) && !defined(basename)
#include <libgen.h>

static inline char *pc_basename(const char *path)
{
    const char *slash = strrchr(path, '/');
    return (char *)(slash ? slash + 1 : path);
}

#define basename pc_basename
#endif
