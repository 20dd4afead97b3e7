/* Stands in for loader.c in a static build, which has no dynamic linker. */
#include "core/plugin/linked.h"

#include "core/plugin/loader.h"
#include "lib/base/error.h"

#include <string.h>

int pc_library_open(struct pc_library *library, const char *path, struct pcollect_error *error)
{
    (void)path;
    *library = (struct pc_library){0};
    return pc_fail(error, -ENOTSUP,
                   "this is a static build, which loads no files; link the plugin in with "
                   "PCOLLECT_PLUGINS");
}

void pc_library_close(struct pc_library *library)
{
    *library = (struct pc_library){0};
}

int pc_library_open_folder(const struct pc_library_folder *folder, struct pcollect_error *error)
{
    for (const struct pc_linked_plugin *plugin = pc_linked_plugins; plugin->entry; plugin++) {
        if (strcmp(plugin->folder, folder->folder) != 0 ||
            (folder->wants && !folder->wants(folder->context, plugin->name)))
            continue;
        struct pc_library library = {.descriptor = plugin->entry()};
        int result = folder->take(folder->context, &library, error);
        if (result < 0)
            return pc_fail_at(error, result, "linked-in plugin %s", plugin->name);
    }
    return 0;
}
