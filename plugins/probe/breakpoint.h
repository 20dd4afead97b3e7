/* mem:ADDRESS[/LENGTH][:ACCESS], a hardware breakpoint. */
#ifndef PLUGINS_PROBE_BREAKPOINT_H
#define PLUGINS_PROBE_BREAKPOINT_H

#include "plugins/shared/source.h"

/* `text` is what follows "mem:". It is cut up. */
int pc_breakpoint_claim(const struct pcollect_host *host, char *text,
                        struct pcollect_event_sink *sink);
int pc_breakpoint_explain(const struct pcollect_host *host, int code);

#endif
