/* duration_time, user_time and system_time: devices that read a clock, or the kernel's accounts of
 * the group's target. */
#include "lib/base/clock.h"
#include "lib/base/cpuset.h"
#include "plugins/shared/source.h"
#include "plugins/times/cpu_time.h"

#include <stdio.h>
#include <stdlib.h>

enum kind { DURATION, USER, SYSTEM, KINDS };

static const char *const names[KINDS][2] = {
    {"duration_time", "The time that has passed"},
    {"user_time", "The target's CPU time in user space"},
    {"system_time", "The target's CPU time in the kernel"},
};

struct times {
    const struct pcollect_host *host;
    struct pc_machine_times machine;
};

/* An event's data, which its counters start as copies of. */
struct counter {
    enum kind kind;
    int cpu;
    uint64_t highest;
    char target[];
};

static int create(const struct pcollect_host *host, void **state)
{
    struct times *times = *state = calloc(1, sizeof(*times));
    if (times)
        times->host = host;
    return times ? 0 : -ENOMEM;
}

static void destroy(void *state)
{
    pc_buffer_free(&((struct times *)state)->machine.text);
    free(state);
}

static int resolve(void *state, const struct pcollect_spec *spec, struct pcollect_event_sink *sink)
{
    const struct pcollect_host *host = ((struct times *)state)->host;
    const char *target = spec->target ?: "system";
    enum kind kind = 0;
    while (strcmp(spec->name, names[kind][0]) != 0)
        if (++kind == KINDS)
            return PCOLLECT_NOT_MINE;
    if (pc_refuse_terms(host, spec) < 0)
        return -EINVAL;
    if (kind != DURATION && pc_after(target, "cgroup"))
        return host->fail(host, -ENODEV,
                          "it is not read for cgroups; cpu-clock counts their whole CPU time");
    struct pcollect_event event = {.unit = "ns",
                                   .data_size = sizeof(struct counter) + strlen(target) + 1};
    struct counter *counter = calloc(1, event.data_size);
    if (!counter)
        return -ENOMEM;
    counter->kind = kind;
    memcpy(counter->target, target, strlen(target) + 1);
    event.data = counter;
    char every_cpu[32];
    snprintf(every_cpu, sizeof(every_cpu), "0-%d", PC_MAX_CPUS - 1);
    event.cpus = kind != DURATION && strcmp(target, "system") == 0 ? every_cpu : NULL;
    int result = pc_claim(sink, &event);
    free(counter);
    return result;
}

static int list(void *state, struct pcollect_list_sink *sink)
{
    int result = 0;
    (void)state;
    for (size_t i = 0; result == 0 && i < KINDS; i++)
        result = pc_offer(sink, (struct pcollect_listing){.spec = names[i][0],
                                                          .kind = "software",
                                                          .unit = "ns",
                                                          .description = names[i][1]});
    return result;
}

static int open_counter(void *state, const struct pcollect_event *event, int cpu, void **opened)
{
    struct counter *counter = *opened = malloc(event->data_size);
    (void)state;
    if (!counter)
        return -ENOMEM;
    memcpy(counter, event->data, event->data_size);
    counter->cpu = cpu;
    return 0;
}

static int add_time_of_target(struct times *times, struct counter *counter,
                              struct pc_cpu_time *time)
{
    char *ids = strchr(counter->target, ':');
    int result = 0;
    if (counter->cpu >= 0)
        return pc_add_time_of_cpu(&times->machine, counter->cpu, time);
    if (!ids)
        return pc_add_time_of_children(time);
    while (result == 0 && *ids)
        result = pc_add_time_of_task(strtol(ids + 1, &ids, 10), *counter->target == 'p', time);
    return result;
}

static int read_counter(void *state, void *opened, uint64_t *value)
{
    struct times *times = state;
    struct counter *counter = opened;
    struct pc_cpu_time time = {0};
    if (counter->kind == DURATION) {
        *value = pc_clock_ns(CLOCK_MONOTONIC);
        return 0;
    }
    int result = add_time_of_target(times, counter, &time);
    if (result < 0)
        return pc_fail_to_read(times->host, result, "the target's CPU time in /proc");
    /* The sum dips while an ended child's time is on its way to its parent. */
    uint64_t now = counter->kind == USER ? time.user_ns : time.system_ns;
    *value = counter->highest = now > counter->highest ? now : counter->highest;
    return 0;
}

static void close_counter(void *state, void *counter)
{
    (void)state;
    free(counter);
}

static const struct pcollect_source source = {
    .size = sizeof(source),
    .create = create,
    .destroy = destroy,
    .resolve = resolve,
    .list = list,
    .open = open_counter,
    .read = read_counter,
    .close = close_counter,
};

static const struct pcollect_plugin plugin = {
    .abi = PCOLLECT_ABI,
    .size = sizeof(plugin),
    .name = "times",
    .description = "duration_time, user_time and system_time",
    .source = &source,
};

PCOLLECT_PLUGIN(plugin)
