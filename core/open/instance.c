#include "core/open/instance.h"

#include "core/kernel/calls.h"
#include "core/open/device.h"
#include "core/open/doubts.h"
#include "core/plan/modifiers.h"
#include "lib/base/error.h"

#include <stdlib.h>

enum { TRIES_AMID_FORKS = 1000 };

struct pc_instance *pc_instance_new(const struct pc_placed_group *placed, int cpu)
{
    size_t count = placed->planned->count;
    struct pc_instance *instance = calloc(1, sizeof(*instance) + count * sizeof(int));
    if (!instance)
        return NULL;
    instance->placed = placed;
    instance->kernel_group = placed->planned;
    instance->cpu = cpu;
    instance->leader = -1;
    for (size_t i = 0; i < count; i++)
        instance->fds[i] = -1;
    return instance;
}

static void close_events(struct pc_instance *instance)
{
    if (instance->counters)
        pc_device_close(instance);
    pc_doubts_close(instance->doubts);
    instance->doubts = NULL;
    /* The leader last: without it, each of the others would be scheduled as a group of its own. */
    for (size_t i = instance->kernel_group->count; i-- > 0;) {
        if (instance->fds[i] >= 0)
            pc_perf_close(instance->fds[i]);
        instance->fds[i] = -1;
    }
    instance->leader = -1;
    instance->open_count = 0;
    instance->open = instance->resting = false;
}

/* Once an event counts somewhere it must count the same thing everywhere, so what its first open
 * had to concede is kept in the findings. */
static int open_and_remember(struct pc_findings *findings, struct pc_opening opening,
                             struct pcollect_error *error)
{
    const struct pc_quantity *quantity = opening.event->quantity;
    struct pc_event_findings *found = &findings->events[opening.event->index];
    opening.concessions = found->concessions;
    opening.concessions.user_only |= findings->quantities[quantity->index].user_only;
    opening.may_concede = !found->proven;
    int fd = pc_open_event(&opening, error);
    if (fd < 0)
        return fd;
    if (opening.concessions.user_only && !pc_event_is_read_clock(findings->plan, opening.event) &&
        pc_findings_name_user_only(findings, quantity) < 0) {
        pc_perf_close(fd);
        return pc_no_memory(error);
    }
    found->concessions = opening.concessions;
    found->proven = true;
    return fd;
}

/* A running task that forks while its group is being built either makes the kernel refuse the next
 * member, or gives the child half a group, which can never be read. Either is -EAGAIN. */
static bool may_fork_meanwhile(const struct pc_instance *instance, const struct pc_site *site)
{
    return site->inherit && site->pid > 0 && instance->kernel_group->count > 1 &&
           instance->leader >= 0;
}

static bool opens_alone(struct pc_findings *findings, struct pc_opening opening)
{
    struct pcollect_error ignored;
    opening.leader = -1;
    int fd = open_and_remember(findings, opening, &ignored);
    if (fd >= 0)
        pc_perf_close(fd);
    return fd >= 0;
}

static bool child_has_half_a_group(const struct pc_instance *instance)
{
    uint64_t read[sizeof(struct pc_group_read) / sizeof(uint64_t) + PC_LARGEST_KERNEL_GROUP];
    return pc_perf_read(instance->leader, read, sizeof(read)) == -ECHILD;
}

static int open_members(struct pc_instance *instance, struct pc_findings *findings,
                        struct pc_opening opening, struct pcollect_error *error)
{
    for (size_t i = 0; i < instance->kernel_group->count; i++) {
        opening.event = instance->kernel_group->events[i];
        opening.leader = instance->leader;
        opening.form = instance->form ? instance->form->source : NULL;
        if (pc_is_refused(findings, opening.event) ||
            (instance->form ? instance->form->event != opening.event
                            : findings->events[opening.event->index].superseded))
            continue;
        int fd = open_and_remember(findings, opening, error);
        if (fd == -ESRCH)
            return fd;
        if (fd == -ENODEV && may_fork_meanwhile(instance, opening.site) &&
            opens_alone(findings, opening))
            return -EAGAIN;
        if (fd < 0 && pc_findings_refuse(findings, opening.event, error) < 0)
            return error->code;
        instance->fds[i] = fd < 0 ? -1 : fd;
        instance->open_count += fd >= 0;
        if (instance->leader < 0)
            instance->leader = instance->fds[i];
    }
    instance->open = instance->leader >= 0;
    return may_fork_meanwhile(instance, opening.site) && child_has_half_a_group(instance) ? -EAGAIN
                                                                                          : 0;
}

static int open_kernel_group(struct pc_instance *instance, struct pc_findings *findings,
                             struct pc_consumer *consumer, const struct pc_site *site,
                             struct pcollect_error *error)
{
    struct pc_opening opening = {.plan = findings->plan, .consumer = consumer, .site = site};
    for (int tries = 0; tries < TRIES_AMID_FORKS; tries++) {
        int result = open_members(instance, findings, opening, error);
        if (result != -EAGAIN)
            return result;
        close_events(instance);
    }
    return pc_fail(error, -EAGAIN,
                   "%s: task %d keeps forking while its %zu events are opened as one kernel group; "
                   "watch its cgroup instead",
                   findings->plan->settings->origin, site->pid, instance->kernel_group->count);
}

int pc_instance_open(struct pc_instance *instance, struct pc_findings *findings,
                     struct pc_consumer *consumer, const struct pc_subject *subject,
                     struct pc_site site, struct pcollect_error *error)
{
    site.cpu = instance->cpu;
    int result = subject->home == PC_HOME_DEVICE
                     ? pc_device_open(instance, findings, error)
                     : open_kernel_group(instance, findings, consumer, &site, error);
    if (result == 0 && instance->open)
        result = pc_doubts_open(instance, findings, &site, error)
                     ?: consumer->kind->opened(consumer, subject, instance, error);
    if (result < 0)
        close_events(instance);
    return result;
}

int pc_instance_switch(struct pc_instance *instance, struct pc_consumer *consumer, bool on)
{
    if (!instance->open)
        return 0;
    int result = consumer->kind->switching ? consumer->kind->switching(consumer, instance, on) : 0;
    if (result >= 0)
        result = pc_doubts_switch(instance->doubts, on);
    if (result < 0 || instance->leader < 0)
        return result;
    return pc_perf_ioctl(instance->leader, on ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
}

void pc_instance_close(struct pc_instance *instance, struct pc_consumer *consumer)
{
    if (!instance->open)
        return;
    consumer->kind->closing(consumer, instance);
    close_events(instance);
}
