#ifndef LIB_CONFIG_EVENTS_H
#define LIB_CONFIG_EVENTS_H

#include "lib/config/model.h"

/* pcollect_config_add_events_with, with an origin that lasts as long as the config. */
int pc_config_add_events(struct pcollect_config *config, const char *group, const char *specs,
                         const struct pcollect_label *keys, size_t key_count, const char *origin,
                         struct pcollect_error *error);

#endif
