#include "plugins/outputs/series/alarm.h"

#include "lib/base/clock.h"

#include <errno.h>
#include <sys/epoll.h>
#include <sys/timerfd.h>
#include <unistd.h>

static void set(struct pc_alarm *alarm, uint64_t due_ns)
{
    alarm->due_ns = due_ns;
    timerfd_settime(alarm->fd, TFD_TIMER_ABSTIME,
                    &(struct itimerspec){.it_value = pc_timespec(due_ns)}, NULL);
}

static void expire(void *context, uint32_t events)
{
    struct pc_alarm *alarm = context;
    (void)events;
    set(alarm, 0);
    alarm->ring(alarm->context);
}

int pc_alarm_open(struct pc_alarm *alarm, const struct pcollect_host *host,
                  void (*ring)(void *context), void *context)
{
    int fd = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK);
    if (fd < 0)
        return -errno;
    int result = host->watch(host, fd, EPOLLIN, expire, alarm);
    if (result < 0)
        close(fd);
    else
        *alarm = (struct pc_alarm){.host = host, .fd = fd, .ring = ring, .context = context};
    return result;
}

void pc_alarm_close(struct pc_alarm *alarm)
{
    if (!alarm->host)
        return;
    alarm->host->unwatch(alarm->host, alarm->fd);
    close(alarm->fd);
    *alarm = (struct pc_alarm){0};
}

void pc_alarm_ring_by(struct pc_alarm *alarm, uint64_t due_ns)
{
    if (!alarm->due_ns || due_ns < alarm->due_ns)
        set(alarm, due_ns);
}
