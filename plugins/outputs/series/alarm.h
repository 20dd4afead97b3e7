/* A timer in the engine's loop, on the monotonic clock. */
#ifndef PLUGINS_OUTPUTS_SERIES_ALARM_H
#define PLUGINS_OUTPUTS_SERIES_ALARM_H

#include <pcollect/plugin.h>

struct pc_alarm {
    const struct pcollect_host *host; /* NULL while closed */
    int fd;
    uint64_t due_ns; /* 0: not set */
    void (*ring)(void *context);
    void *context;
};

/* It must not move. Closing a zeroed alarm, or one that failed to open, does nothing. */
int pc_alarm_open(struct pc_alarm *alarm, const struct pcollect_host *host,
                  void (*ring)(void *context), void *context);
void pc_alarm_close(struct pc_alarm *alarm);

/* Rings at `due_ns`, or earlier if it was already set so. It is never put off, which spares a
 * system call for each request: `ring` looks at what is due, and sets it again. */
void pc_alarm_ring_by(struct pc_alarm *alarm, uint64_t due_ns);

#endif
