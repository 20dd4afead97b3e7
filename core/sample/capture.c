/* The sampled events, as a capture describes them. */
#include "lib/recording/capture.h"
#include "core/sample/state.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>

enum {
    LARGEST_FORMAT = 1 << 20,
    MOST_IDS = 4096 /* they share one record with their attr */
};

struct description {
    struct pc_sampling *sampling;
    struct pc_arena *arena;
    struct pcollect_capture *capture;
    const struct pcollect_capture_event **events;
    bool failed;
};

static const char *keep(struct description *description, const char *text)
{
    const char *copy = text ? pc_arena_strdup(description->arena, text) : NULL;
    description->failed |= text && !copy;
    return copy;
}

static const char *keep_buffer(struct description *description, struct pc_buffer *text)
{
    const char *copy = text->length ? keep(description, pc_buffer_string(text)) : NULL;
    description->failed |= text->failed;
    pc_buffer_free(text);
    return copy;
}

static int read_format(struct description *description, struct pcollect_capture_event *event)
{
    const char *colon = event->tracepoint ? strchr(event->tracepoint, ':') : NULL;
    struct pc_buffer text = {0};
    char path[PATH_MAX];
    if (!colon)
        return 0;
    snprintf(path, sizeof path, PC_TRACING_DIRECTORY "/events/%.*s/%s/format",
             (int)(colon - event->tracepoint), event->tracepoint, colon + 1);
    int result =
        pc_sysfs_read_file(&description->sampling->context->sysfs, path, &text, LARGEST_FORMAT);
    event->format = keep_buffer(description, &text);
    return result < 0 ? result : 0;
}

/* The system calls and kernel functions that writing an output goes through. */
static bool is_set_off_by_outputs(const struct pc_sampler *sampler,
                                  const struct pc_counter *counter)
{
    const char *tracepoint = counter->source.tracepoint ?: "";
    return !pc_plan_follows_tasks(sampler->plan) &&
           (counter->source.config1_text || strstr(tracepoint, "syscalls:") ||
            strcmp(tracepoint, "ftrace:function") == 0);
}

/* A counter keeps its ids through reloads, and no other ever gets them. */
static int give_ids(struct description *description, struct pc_sampler *sampler,
                    struct pc_sampled_counter *sampled, struct pcollect_capture_event *event)
{
    if (!sampled->id) {
        size_t cpus = description->capture->cpu_count;
        sampled->id_count = !sampled->read ? 1 : cpus < MOST_IDS ? cpus : MOST_IDS;
        sampled->totals = PC_NEW(&sampler->arena, uint64_t, sampled->id_count);
        if (!sampled->totals)
            return -ENOMEM;
        sampled->id = description->sampling->last_id + 1;
        description->sampling->last_id += sampled->id_count;
    }
    uint64_t *ids = PC_NEW(description->arena, uint64_t, sampled->id_count);
    if (!ids)
        return -ENOMEM;
    for (size_t i = 0; i < sampled->id_count; i++)
        ids[i] = sampled->id + i;
    event->ids = ids;
    event->id_count = sampled->id_count;
    sampler->sideband_id = sampler->sideband_id ?: sampled->id;
    return 0;
}

static void describe_attr(struct pc_sampler *sampler, const struct pc_counter *counter, bool leader,
                          union pc_attr *described)
{
    struct perf_event_attr *attr = &described->fields;
    enum pc_target target = sampler->plan->settings->target;
    struct pc_sampled_counter *sampled = pc_sampler_counter(sampler, counter);
    if (!sampled->attr.fields.size) /* its cgroups are yet to come */
        pc_sampler_shape(sampler, counter, leader, attr);
    *described = sampled->attr;
    sampled->ours = is_set_off_by_outputs(sampler, counter);
    sampled->read = pc_batch_carries_values(&sampler->plan->batches.items[counter->batch]);
    sampled->rewritten = attr->sample_type & (PERF_SAMPLE_READ | PERF_SAMPLE_STACK_USER);
    attr->disabled = leader;
    attr->enable_on_exec = leader && target == PC_TARGET_COMMAND;
    /* Values are no longer each thread's own once they are folded, as this bit would claim. */
    attr->inherit =
        !sampled->read && (target == PC_TARGET_COMMAND || target == PC_TARGET_PROCESSES);
    if (counter->source.config1_text)
        attr->config1 = 0;
}

static void describe_names(struct description *description, const struct pc_group_settings *group,
                           const struct pc_counter *counter, struct pcollect_capture_event *event)
{
    const struct pc_event *named = counter->event;
    struct pc_buffer text = {0};
    pc_buffer_text(&text, named->quantity.name);
    if (named->counter_count > 1 && counter->source.pmu)
        pc_buffer_printf(&text, "@%s", counter->source.pmu);
    event->name = keep_buffer(description, &text);
    if (group->cpus)
        pc_cpuset_format(group->cpus, &text);
    event->cpus = keep_buffer(description, &text);
    if (group->packages)
        pc_cpuset_format(group->packages, &text);
    event->packages = keep_buffer(description, &text);
    event->group = keep(description, group->name);
    event->target = keep(description, group->target_text);
    event->pmu = keep(description, counter->source.pmu);
    event->tracepoint = keep(description, counter->source.tracepoint);
    event->probe = keep(description, counter->source.config1_text);
    event->spec = keep(description, named->chosen ? named->chosen->text : NULL);
    event->filter = keep(description, named->item->filter);
    event->functions = keep(description, named->item->functions);
}

static int describe_batch(struct description *description, struct pc_sampler *sampler,
                          const struct pc_batch *batch)
{
    struct pcollect_capture *capture = description->capture;
    struct pcollect_capture_event *leader = NULL;
    for (size_t i = 0; i < batch->count; i++) {
        const struct pc_counter *counter = batch->counters[i];
        if (counter->refused || counter->event->status != PCOLLECT_STATUS_OK)
            continue;
        struct pcollect_capture_event *event =
            PC_NEW(description->arena, struct pcollect_capture_event, 1);
        union pc_attr *attr = pc_arena_copy(description->arena, &counter->attr, sizeof *attr);
        if (!event || !attr)
            return -ENOMEM;
        leader = leader ?: event;
        leader->member_count++;
        event->leader = leader;
        event->attr = &attr->fields;
        event->index = capture->event_count;
        description->events[capture->event_count++] = event;
        describe_attr(sampler, counter, leader == event, attr);
        describe_names(description, sampler->plan->settings, counter, event);
        int result = give_ids(description, sampler, pc_sampler_counter(sampler, counter), event)
                         ?: read_format(description, event);
        if (result < 0)
            return result;
    }
    return description->failed ? -ENOMEM : 0;
}

int pc_capture_describe_events(struct pc_sampling *sampling)
{
    struct pc_arena *arena = &sampling->arena;
    struct pcollect_capture *capture = sampling->capture;
    size_t most = 1;
    for (size_t i = 0; i < sampling->samplers.count; i++)
        most += sampling->samplers.items[i]->counter_count;
    struct description description = {sampling, arena, capture,
                                      PC_NEW(arena, const struct pcollect_capture_event *, most),
                                      false};
    int result = description.events ? 0 : -ENOMEM;
    capture->events = description.events;
    for (size_t i = 0; i < sampling->samplers.count; i++) {
        struct pc_sampler *sampler = sampling->samplers.items[i];
        for (size_t j = 0; result == 0 && j < sampler->plan->batches.count; j++)
            result = describe_batch(&description, sampler, &sampler->plan->batches.items[j]);
    }
    if (result < 0)
        return result;
    struct pcollect_capture_id *ids =
        PC_NEW(arena, struct pcollect_capture_id, pc_capture_count_ids(capture) + 1);
    if (!ids)
        return -ENOMEM;
    pc_capture_index_ids(capture, ids);
    return 0;
}
