#include "core/plugin/loader.h"

#include "core/plugin/trust.h"
#include "lib/base/error.h"

#include <dirent.h>
#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define ENTRY_POINT "pcollect_plugin_entry"
#define SUFFIX ".so"

static int open_resolved(struct pc_library *library, const char *path, size_t trusted,
                         struct pcollect_error *error)
{
    *library = (struct pc_library){0};
    int result = pc_check_trust(path, trusted, error);
    if (result < 0)
        return result;
    /* Never unloaded: a thread that a plugin or its libraries started may outlive its instance, and
     * to ThreadSanitizer, unloading in one engine looks like a race with loading in another. */
    library->handle = dlopen(path, RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
    if (!library->handle)
        return pc_fail(error, -ENOEXEC, "cannot be loaded: %s", dlerror());
    const struct pcollect_plugin *(*entry)(void) = dlsym(library->handle, ENTRY_POINT);
    if (!entry) {
        pc_library_close(library);
        return pc_fail(error, -EINVAL,
                       "it does not export " ENTRY_POINT ", which PCOLLECT_PLUGIN() defines");
    }
    library->descriptor = entry();
    return 0;
}

int pc_library_open(struct pc_library *library, const char *path, struct pcollect_error *error)
{
    char resolved[PATH_MAX];
    if (realpath(path, resolved))
        return open_resolved(library, resolved, 0, error);
    return errno == ENOENT ? pc_fail(error, -EINVAL, "no such file")
                           : pc_fail_system(error, -errno, "cannot be read");
}

void pc_library_close(struct pc_library *library)
{
    if (library->handle)
        dlclose(library->handle);
    *library = (struct pc_library){0};
}

static int locate_folder(const struct pc_library_folder *folder, char resolved[PATH_MAX])
{
    char path[2 * PATH_MAX];
    Dl_info self;
    if (folder->directory)
        snprintf(path, sizeof(path), "%s/%s", folder->directory, folder->folder);
    else if (dladdr(pc_library_open_folder, &self) && strstr(self.dli_fname, "/libpcollect.so") &&
             realpath(self.dli_fname, resolved))
        snprintf(path, sizeof(path), "%.*s/pcollect/%s", (int)(strrchr(resolved, '/') - resolved),
                 resolved, folder->folder);
    else
        snprintf(path, sizeof(path), "%s/%s", PCOLLECT_PLUGIN_DIRECTORY, folder->folder);
    return realpath(path, resolved) ? 0 : -errno;
}

static int is_library(const struct dirent *entry)
{
    const char *suffix = strrchr(entry->d_name, '.');
    return entry->d_name[0] != '.' && suffix && strcmp(suffix, SUFFIX) == 0;
}

static int open_entry(const struct pc_library_folder *folder, const char *directory,
                      struct dirent *entry, struct pcollect_error *error)
{
    char path[PATH_MAX + NAME_MAX + 2];
    struct pc_library library;
    snprintf(path, sizeof(path), "%s/%s", directory, entry->d_name);
    entry->d_name[strlen(entry->d_name) - strlen(SUFFIX)] = '\0';
    if (folder->wants && !folder->wants(folder->context, entry->d_name))
        return 0;
    int result = entry->d_type == DT_REG ? open_resolved(&library, path, strlen(directory), error)
                                         : pc_library_open(&library, path, error);
    if (result == 0)
        result = folder->take(folder->context, &library, error);
    return result < 0 ? pc_fail_at(error, result, "plugin %s", path) : 0;
}

int pc_library_open_folder(const struct pc_library_folder *folder, struct pcollect_error *error)
{
    char directory[PATH_MAX];
    struct dirent **entries;
    int result = locate_folder(folder, directory);
    if (result == -ENOENT)
        return 0;
    if (result < 0)
        return pc_fail_system(error, result, "cannot find the plugin directory");
    int count = scandir(directory, &entries, is_library, versionsort);
    if (count < 0)
        return pc_fail_system(error, -errno, "cannot read the plugin directory %s", directory);
    result = pc_check_trust(directory, 0, error);
    if (result < 0)
        pc_fail_at(error, result, "the plugins in %s", directory);
    for (int i = 0; i < count; i++) {
        if (result == 0)
            result = open_entry(folder, directory, entries[i], error);
        free(entries[i]);
    }
    free(entries);
    return result;
}
