/* The socket that `listen` names. */
#ifndef PLUGINS_OUTPUTS_PROMETHEUS_LISTENER_H
#define PLUGINS_OUTPUTS_PROMETHEUS_LISTENER_H

#include <pcollect/plugin.h>

/* Only the syntax of `listen`. */
int pc_listener_check(const struct pcollect_host *host);

/* Returns a listening socket. `previous` is that of the output being replaced, or -1: it is no
 * obstacle even if it has the port. */
int pc_listener_open(const struct pcollect_host *host, int previous);

#endif
