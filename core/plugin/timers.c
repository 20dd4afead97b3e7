#include "core/plugin/timers.h"

#include "core/plugin/host.h"

#include <stdlib.h>

struct pcollect_timer {
    struct pc_timer in_loop;
    void (*fire)(void *context);
    void *context;
    struct pcollect_timer *next, **link; /* in the instance's list; `link` is what points to it */
};

static void fire_timer(void *context, uint64_t now_ns)
{
    const struct pcollect_timer *timer = context;
    (void)now_ns;
    timer->fire(timer->context);
}

struct pcollect_timer *pc_host_new_timer(const struct pcollect_host *table,
                                         void (*fire)(void *context), void *context)
{
    struct pc_host *host = pc_host_of(table);
    struct pcollect_timer *timer = malloc(sizeof(*timer));
    if (!timer)
        return NULL;
    *timer = (struct pcollect_timer){.in_loop = {.fire = fire_timer, .context = timer},
                                     .fire = fire,
                                     .context = context,
                                     .next = host->timers,
                                     .link = &host->timers};
    if (timer->next)
        timer->next->link = &timer->next;
    return host->timers = timer;
}

void pc_host_free_timer(const struct pcollect_host *table, struct pcollect_timer *timer)
{
    if (!timer)
        return;
    pc_host_set_timer(table, timer, 0);
    *timer->link = timer->next;
    if (timer->next)
        timer->next->link = timer->link;
    free(timer);
}

void pc_host_set_timer(const struct pcollect_host *table, struct pcollect_timer *timer,
                       uint64_t due_ns)
{
    struct pc_loop *loop = &pc_host_of(table)->context->loop;
    /* While timers fire, one that is set to the past waits for the next dispatch. Otherwise a timer
     * that sets itself again could keep this dispatch from ever returning. */
    if (due_ns && due_ns <= loop->firing_ns)
        due_ns = loop->firing_ns + 1;
    pc_loop_set_timer(loop, &timer->in_loop, due_ns);
}

void pc_host_hasten_timer(const struct pcollect_host *table, struct pcollect_timer *timer,
                          uint64_t due_ns)
{
    if (due_ns && (!timer->in_loop.due_ns || due_ns < timer->in_loop.due_ns))
        pc_host_set_timer(table, timer, due_ns);
}
