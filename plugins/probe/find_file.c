#include "plugins/probe/find_file.h"

#include "lib/base/file.h"
#include "lib/base/vector.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>

static const char *const directories[] = {
    "/usr/local/lib",
    ("/usr/lib/" MULTIARCH),
    ("/lib/" MULTIARCH),
    "/usr/lib64",
    "/lib64",
    "/usr/lib",
    "/lib",
    "/usr/local/bin",
    "/usr/bin",
    "/usr/sbin",
    "/bin",
    "/sbin",
};

struct search {
    const struct pcollect_host *host;
    const char *directory, *name;
    char *path; /* "" until one is found */
};

/* NAME itself, or NAME.so.VERSION. A plain NAME.so is often a script for the linker. */
static int consider(void *context, const struct dirent *entry)
{
    const struct search *search = context;
    const char *rest = pc_after(entry->d_name, search->name);
    char path[PATH_MAX], real[PATH_MAX];
    if (!rest || entry->d_type == DT_DIR || (*rest && !pc_after(rest, ".so.")))
        return 0;
    snprintf(path, sizeof(path), "%s/%s", search->directory, entry->d_name);
    if (!realpath(path, real))
        return 0;
    if (*search->path && strcmp(search->path, real) != 0)
        return search->host->fail(search->host, -EEXIST, "'%s' could be %s or %s: give the path",
                                  search->name, search->path, real);
    memcpy(search->path, real, strlen(real) + 1);
    return 0;
}

int pc_probe_find_file(const struct pcollect_host *host, const char *name, char path[PATH_MAX])
{
    if (strchr(name, '/'))
        return realpath(name, path) ? 0 : pc_fail_to_read(host, -errno, name);
    *path = '\0';
    for (size_t i = 0; i < PC_COUNT(directories); i++) {
        struct search search = {host, directories[i], name, path};
        int result = pc_list_directory(AT_FDCWD, directories[i], consider, &search);
        if (result == -EEXIST)
            return -ENOENT;
        if (result < 0 && result != -ENOENT && result != -EACCES)
            return pc_fail_to_read(host, result, directories[i]);
        if (*path)
            return 0;
    }
    return host->fail(host, -ENOENT,
                      "no installed program or library is named '%s': give its path, as in ./%s",
                      name, name);
}
