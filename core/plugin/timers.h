/* The timers that a plugin's instance has in the engine's loop: the host table's timer functions.
 */
#ifndef CORE_PLUGIN_TIMERS_H
#define CORE_PLUGIN_TIMERS_H

#include <pcollect/plugin.h>

struct pcollect_timer *pc_host_new_timer(const struct pcollect_host *table,
                                         void (*fire)(void *context), void *context);
void pc_host_free_timer(const struct pcollect_host *table, struct pcollect_timer *timer);
void pc_host_set_timer(const struct pcollect_host *table, struct pcollect_timer *timer,
                       uint64_t due_ns);
void pc_host_hasten_timer(const struct pcollect_host *table, struct pcollect_timer *timer,
                          uint64_t due_ns);

#endif
