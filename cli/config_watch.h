/* --watch-config: notices that the config's files have changed. It looks at the files that their
 * paths lead to, since a ConfigMap is updated by changing a link on the way to them. */
#ifndef CLI_CONFIG_WATCH_H
#define CLI_CONFIG_WATCH_H

#include "cli/arguments.h"

#include <stdbool.h>
#include <stdint.h>

/* A zeroed one watches nothing. */
struct pc_config_watch {
    const struct pc_arguments *arguments;
    uint64_t loaded, seen; /* the files' state when they were read, and at the last look */
    uint64_t due_ns;       /* of the next look */
};

/* Just before the config is read. Without --watch-config it watches nothing. */
void pc_config_watch_start(struct pc_config_watch *watch, const struct pc_arguments *arguments);

/* Whether the files differ from those that were read, and have stood still since the last look.
 * It looks only when that is due. */
bool pc_config_watch_look(struct pc_config_watch *watch);

#endif
