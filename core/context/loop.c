#include "core/context/loop.h"

#include "lib/base/clock.h"
#include "lib/base/file.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/timerfd.h>

enum { EVENTS_PER_DISPATCH = 64 };

/* Setting a timerfd also clears it, so it is never read. */
static void arm(struct pc_loop *loop)
{
    loop->armed_ns = loop->timers ? loop->timers->due_ns : 0;
    struct itimerspec setting = {.it_value = pc_timespec(loop->armed_ns)};
    timerfd_settime(loop->timer_fd, TFD_TIMER_ABSTIME, &setting, NULL);
}

static void remove_timer(struct pc_loop *loop, struct pc_timer *timer)
{
    *timer->link = timer->next;
    if (timer->next)
        timer->next->link = timer->link;
    if (loop->last_set == timer)
        loop->last_set = NULL;
    timer->due_ns = 0;
}

/* Groups that tick together are set one after another, so the search starts at the last one. */
static void insert_timer(struct pc_loop *loop, struct pc_timer *timer, uint64_t due_ns)
{
    struct pc_timer *last = loop->last_set;
    struct pc_timer **link = last && last->due_ns <= due_ns ? &last->next : &loop->timers;
    while (*link && (*link)->due_ns <= due_ns)
        link = &(*link)->next;
    timer->due_ns = due_ns;
    timer->link = link;
    timer->next = *link;
    if (timer->next)
        timer->next->link = &timer->next;
    *link = loop->last_set = timer;
}

static void fire_timers(void *context, uint32_t events)
{
    struct pc_loop *loop = context;
    uint64_t now = pc_clock_ns(CLOCK_MONOTONIC);
    (void)events;
    loop->firing_ns = now;
    while (loop->timers && loop->timers->due_ns <= now) {
        struct pc_timer *timer = loop->timers;
        remove_timer(loop, timer);
        timer->fire(timer->context, now);
    }
    loop->firing_ns = 0;
    arm(loop);
}

int pc_loop_open(struct pc_loop *loop)
{
    *loop = (struct pc_loop){.timer_fd = -1, .epoll_fd = epoll_create1(EPOLL_CLOEXEC)};
    if (loop->epoll_fd < 0)
        return -errno;
    loop->timer_fd = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK);
    if (loop->timer_fd < 0)
        return -errno;
    return pc_loop_watch(loop, loop->timer_fd, EPOLLIN, fire_timers, loop);
}

void pc_loop_close(struct pc_loop *loop)
{
    pc_close(&loop->timer_fd);
    pc_close(&loop->epoll_fd);
    free(loop->watches.items);
}

int pc_loop_watch(struct pc_loop *loop, int fd, uint32_t events, pcollect_ready_fn *ready,
                  void *context)
{
    if (fd < 0)
        return -EBADF;
    if (PC_RESERVE(&loop->watches, (size_t)fd + 1) < 0)
        return -ENOMEM;
    while (loop->watches.count <= (size_t)fd)
        loop->watches.items[loop->watches.count++] = (struct pc_watch){0};
    struct pc_watch *watch = &loop->watches.items[fd];
    struct epoll_event event = {.events = events, .data.fd = fd};
    if (epoll_ctl(loop->epoll_fd, watch->ready ? EPOLL_CTL_MOD : EPOLL_CTL_ADD, fd, &event) < 0)
        return -errno;
    *watch = (struct pc_watch){ready, context};
    return 0;
}

void pc_loop_unwatch(struct pc_loop *loop, int fd)
{
    if (fd < 0 || (size_t)fd >= loop->watches.count || !loop->watches.items[fd].ready)
        return;
    epoll_ctl(loop->epoll_fd, EPOLL_CTL_DEL, fd, NULL);
    loop->watches.items[fd].ready = NULL;
}

void pc_loop_set_timer(struct pc_loop *loop, struct pc_timer *timer, uint64_t due_ns)
{
    if (timer->due_ns)
        remove_timer(loop, timer);
    if (due_ns)
        insert_timer(loop, timer, due_ns);
    if (!loop->firing_ns && loop->armed_ns != (loop->timers ? loop->timers->due_ns : 0))
        arm(loop);
}

void pc_loop_add_chore(struct pc_loop *loop, struct pc_chore *chore)
{
    chore->next = loop->chores;
    loop->chores = chore;
}

void pc_loop_remove_chore(struct pc_loop *loop, struct pc_chore *chore)
{
    struct pc_chore **link = &loop->chores;
    while (*link != chore)
        link = &(*link)->next;
    *link = chore->next;
}

int pc_loop_dispatch(struct pc_loop *loop, int timeout_ms)
{
    struct epoll_event events[EVENTS_PER_DISPATCH];
    int count = epoll_wait(loop->epoll_fd, events, EVENTS_PER_DISPATCH, timeout_ms);
    if (count < 0)
        return errno == EINTR ? 0 : -errno;
    for (int i = 0; i < count; i++) {
        struct pc_watch watch = loop->watches.items[events[i].data.fd];
        if (watch.ready)
            watch.ready(watch.context, events[i].events);
    }
    for (struct pc_chore *chore = loop->chores; chore; chore = chore->next)
        chore->run(chore->context);
    return 0;
}
