/* For targets whose parsers read files, or are in plugins. */
#include "tests/fuzz/harness.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <glob.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static char directory[PATH_MAX / 2];

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
    (void)status;
    (void)kind;
    (void)walk;
    return remove(path);
}

static void remove_directory(void)
{
    nftw(directory, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

const char *fuzz_directory(void)
{
    if (!directory[0]) {
        snprintf(directory, sizeof(directory), "%s/pcollect-fuzz-XXXXXX",
                 getenv("TMPDIR") ?: "/tmp");
        REQUIRE(mkdtemp(directory) && atexit(remove_directory) == 0);
    }
    return directory;
}

static void make_parents(char *path)
{
    for (char *slash = path + strlen(directory); (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        REQUIRE(mkdir(path, 0700) == 0 || errno == EEXIST);
    }
}

const char *fuzz_put_file(const char *name, const void *data, size_t size)
{
    static char path[PATH_MAX];
    snprintf(path, sizeof(path), "%s/%s", fuzz_directory(), name);
    if (!data) {
        unlink(path);
        return path;
    }
    /* Truncating after the write spares the file system a flush. */
    int fd = open(path, O_WRONLY | O_CLOEXEC);
    if (fd < 0) {
        make_parents(path);
        fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    }
    REQUIRE(fd >= 0 && write(fd, data, size) == (ssize_t)size && ftruncate(fd, (off_t)size) == 0);
    close(fd);
    return path;
}

void fuzz_keep_plugins_loaded(void)
{
    static bool loaded;
    glob_t found;
    if (loaded || glob(TEST_PLUGIN_DIRECTORY "/*/*.so", 0, NULL, &found) != 0)
        return;
    for (size_t i = 0; i < found.gl_pathc; i++)
        REQUIRE(dlopen(found.gl_pathv[i], RTLD_NOW | RTLD_LOCAL));
    globfree(&found);
    loaded = true;
}
