/* The plugins of a static build. cmake/Static.cmake writes the table. */
#ifndef CORE_PLUGIN_LINKED_H
#define CORE_PLUGIN_LINKED_H

#include <pcollect/plugin.h>

struct pc_linked_plugin {
    const char *folder, *name; /* where its file would be in the plugin directory */
    const struct pcollect_plugin *(*entry)(void);
};

extern const struct pc_linked_plugin pc_linked_plugins[]; /* ends with a NULL entry */

#endif
