#include "lib/analysis/profile/filter.h"

#include "lib/base/clock.h"

#include <stdlib.h>

void pc_filter_free(struct pc_filter *filter)
{
    free(filter->events.items);
    free(filter->comms.items);
    free(filter->pids.items);
    free(filter->tids.items);
}

static void anchor(struct pc_moment *moment, const struct pcollect_capture *capture,
                   uint64_t first_time)
{
    /* No machine has been up for 30 years, so a larger number is a date. */
    const uint64_t earliest_date = PC_SECOND * PC_SECOND;
    moment->is_date = !moment->relative && moment->ns > earliest_date && capture->clock_ns;
    if (moment->relative)
        moment->ns += first_time;
}

void pc_filter_start(struct pc_filter *filter, const struct pcollect_capture *capture,
                     uint64_t first_time)
{
    anchor(&filter->from, capture, first_time);
    anchor(&filter->to, capture, first_time);
}

void pc_filter_change_clock(struct pc_filter *filter, uint64_t ahead_ns)
{
    struct pc_moment *moments[] = {&filter->from, &filter->to};
    for (size_t i = 0; i < PC_COUNT(moments); i++)
        moments[i]->ns += moments[i]->relative ? ahead_ns : 0;
}

bool pc_event_is_named(const char *event, const char *name)
{
    size_t length = strlen(name);
    return strncmp(event, name, length) == 0 && strchr(":@", event[length]);
}

bool pc_filter_has_event(const struct pc_filter *filter, const char *event)
{
    for (size_t i = 0; i < filter->events.count; i++)
        if (pc_event_is_named(event, filter->events.items[i]))
            return true;
    return !filter->events.count;
}

static bool has_number(const struct pc_numbers *numbers, int32_t number)
{
    for (size_t i = 0; i < numbers->count; i++)
        if (numbers->items[i] == number)
            return true;
    return !numbers->count;
}

/* The kernel keeps only the start of a long name. */
static bool has_comm(const struct pc_filter *filter, const char *comm)
{
    for (size_t i = 0; i < filter->comms.count; i++)
        if (strncmp(filter->comms.items[i], comm, PC_COMM_SIZE - 1) == 0)
            return true;
    return !filter->comms.count;
}

static bool has_reached(const struct pc_moment *moment, uint64_t time_ns, uint64_t wall_shift)
{
    if (moment->relative) /* it may lie before the start of this clock */
        return (int64_t)(time_ns - moment->ns) >= 0;
    return time_ns + (moment->is_date ? wall_shift : 0) >= moment->ns;
}

bool pc_filter_has_sample(const struct pc_filter *filter, const struct pcollect_sample *sample,
                          const struct pc_thread *thread, uint64_t wall_shift)
{
    return has_number(&filter->pids, sample->pid) && has_number(&filter->tids, sample->tid) &&
           has_comm(filter, thread->comm) &&
           (!filter->has_cpus || pc_cpuset_has(&filter->cpus, sample->cpu)) &&
           (!filter->from.given || has_reached(&filter->from, sample->time_ns, wall_shift)) &&
           (!filter->to.given || !has_reached(&filter->to, sample->time_ns, wall_shift));
}
