/* Serves /metrics from the engine's loop, in bounded memory whatever its clients do. */
#ifndef PLUGINS_OUTPUTS_PROMETHEUS_SERVER_H
#define PLUGINS_OUTPUTS_PROMETHEUS_SERVER_H

#include "plugins/outputs/prometheus/exposition.h"

struct pc_server;

/* `previous` is the server being replaced, or NULL. Close it even after a failure. */
int pc_server_open(struct pc_server **opened, const struct pcollect_host *host,
                   struct pc_exposition *exposition, const struct pc_server *previous);
void pc_server_close(struct pc_server *server);

#endif
