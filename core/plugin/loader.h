/* Plugins as files: the only code that uses the dynamic linker. */
#ifndef CORE_PLUGIN_LOADER_H
#define CORE_PLUGIN_LOADER_H

#include <pcollect/pcollect.h>
#include <pcollect/plugin.h>

struct pc_library {
    void *handle; /* NULL for a plugin that is linked in */
    const struct pcollect_plugin *descriptor;
};

/* The message names the cause but not the path. */
int pc_library_open(struct pc_library *library, const char *path, struct pcollect_error *error);
void pc_library_close(struct pc_library *library);

/* A folder of the plugin directory; a NULL `directory` is the one installed beside the library. */
struct pc_library_folder {
    const char *directory, *folder;
    void *context;
    /* Is asked for each NAME.so, in name order; NULL wants all. */
    bool (*wants)(void *context, const char *name);
    /* Owns the library from then on, even if it fails. */
    int (*take)(void *context, struct pc_library *library, struct pcollect_error *error);
};

/* A folder that does not exist is empty. */
int pc_library_open_folder(const struct pc_library_folder *folder, struct pcollect_error *error);

#endif
