#include "core/open/doubts.h"

#include "core/kernel/calls.h"
#include "lib/base/error.h"

#include <stdlib.h>

struct pc_doubts {
    size_t count;
    struct doubt {
        struct pc_event_findings *found;
        int fd;
        uint64_t hits;
    } items[];
};

static int open_doubt(struct pc_doubts *doubts, struct pc_findings *findings,
                      const struct pc_event *event, const struct pc_site *site,
                      struct pcollect_error *error)
{
    struct pc_event_findings *found = &findings->events[event->index];
    struct pcollect_event form = event->source;
    form.data = form.doubt_filter;
    form.data_size = strlen(form.doubt_filter) + 1;
    struct pc_site disabled = *site; /* or every hit before its filter is set would be a doubt */
    disabled.starts_enabled = false;
    struct pc_opening opening = {.plan = findings->plan,
                                 .event = event,
                                 .form = &form,
                                 .site = &disabled,
                                 .leader = -1,
                                 .concessions = found->concessions};
    int fd = pc_open_event(&opening, error);
    if (fd < 0)
        return fd;
    doubts->items[doubts->count++] = (struct doubt){found, fd, 0};
    findings->has_doubts = true;
    return 0;
}

int pc_doubts_open(struct pc_instance *instance, struct pc_findings *findings,
                   const struct pc_site *site, struct pcollect_error *error)
{
    const struct pc_kernel_group *kernel_group = instance->kernel_group;
    int result = 0;
    for (size_t i = 0; result == 0 && i < kernel_group->count; i++) {
        if (!kernel_group->events[i]->source.doubt_filter || instance->fds[i] < 0)
            continue;
        if (!instance->doubts)
            instance->doubts =
                calloc(1, sizeof(struct pc_doubts) + kernel_group->count * sizeof(struct doubt));
        result = instance->doubts
                     ? open_doubt(instance->doubts, findings, kernel_group->events[i], site, error)
                     : pc_no_memory(error);
    }
    return result;
}

int pc_doubts_switch(struct pc_doubts *doubts, bool on)
{
    int result = 0;
    for (size_t i = 0; doubts && result >= 0 && i < doubts->count; i++)
        result = pc_perf_ioctl(doubts->items[i].fd,
                               on ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
    return result;
}

void pc_doubts_read(struct pc_doubts *doubts)
{
    for (size_t i = 0; doubts && i < doubts->count; i++) {
        struct doubt *doubt = &doubts->items[i];
        union pc_single_read hits;
        if (pc_perf_read(doubt->fd, &hits, sizeof(hits)) != sizeof(hits)) {
            doubt->found->doubted = true;
        } else if (hits.read.values[0] > doubt->hits) {
            doubt->found->doubted = true;
            doubt->hits = hits.read.values[0];
        }
    }
}

void pc_doubts_close(struct pc_doubts *doubts)
{
    pc_doubts_read(doubts);
    for (size_t i = 0; doubts && i < doubts->count; i++)
        pc_perf_close(doubts->items[i].fd);
    free(doubts);
}
