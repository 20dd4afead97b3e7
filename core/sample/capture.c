/* The sampled events, as a capture describes them. */
#include "lib/recording/capture.h"
#include "core/sample/state.h"
#include "lib/base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>

enum {
    FIELDS_BEFORE_PERIOD = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID |
                           PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR | PERF_SAMPLE_ID |
                           PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU,
    LARGEST_FORMAT = 1 << 20,
    MOST_IDS = 4096 /* they share one record with their attr */
};

struct description {
    struct pc_live_capture *live;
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

static int read_format(struct description *description, struct pcollect_capture_event *captured)
{
    const char *colon = captured->tracepoint ? strchr(captured->tracepoint, ':') : NULL;
    struct pc_buffer text = {0};
    char path[PATH_MAX];
    if (!colon || captured->format)
        return 0;
    snprintf(path, sizeof path, PC_TRACING_DIRECTORY "/events/%.*s/%s/format",
             (int)(colon - captured->tracepoint), captured->tracepoint, colon + 1);
    int result =
        pc_sysfs_read_file(&description->live->context->sysfs, path, &text, LARGEST_FORMAT);
    captured->format = keep_buffer(description, &text);
    return result < 0 ? result : 0;
}

/* A probe may be on any of the functions that writing an output goes through. */
static bool is_set_off_by_outputs(const struct pc_sampler *sampler, const struct pc_event *event)
{
    return !pc_plan_follows_tasks(sampler->plan) &&
           (event->source.config1_text || (event->source.flags & PCOLLECT_EVENT_FIRES_ON_OUTPUT));
}

/* An event keeps its ids through reloads, and no other ever gets them. */
static int give_ids(struct description *description, struct pc_sampler *sampler,
                    struct pc_sampled_event *sampled, struct pcollect_capture_event *captured)
{
    if (!sampled->id) {
        size_t cpus = description->capture->cpu_count;
        sampled->id_count = !sampled->carried ? 1 : cpus < MOST_IDS ? cpus : MOST_IDS;
        sampled->totals = PC_NEW(&sampler->arena, uint64_t, sampled->id_count);
        if (!sampled->totals)
            return -ENOMEM;
        sampled->id = description->live->last_id + 1;
        description->live->last_id += sampled->id_count;
    }
    uint64_t *ids = PC_NEW(description->arena, uint64_t, sampled->id_count);
    if (!ids)
        return -ENOMEM;
    for (size_t i = 0; i < sampled->id_count; i++)
        ids[i] = sampled->id + i;
    captured->ids = ids;
    captured->id_count = sampled->id_count;
    sampler->sideband_id = sampler->sideband_id ?: sampled->id;
    return 0;
}

static uint16_t kernel_stack_limit(struct pc_sampler *sampler)
{
    if (!sampler->stack_limit) {
        long long limit = pc_read_number(AT_FDCWD, "/proc/sys/kernel/perf_event_max_stack", 0);
        sampler->stack_limit = (uint16_t)limit; /* the kernel keeps 16 bits of it too */
    }
    return sampler->stack_limit;
}

static void describe_attr(struct pc_sampler *sampler, const struct pc_event *event, bool leader,
                          union pc_attr *described)
{
    struct perf_event_attr *attr = &described->fields;
    enum pc_target target = sampler->plan->settings->target;
    struct pc_sampled_event *sampled = &sampler->events[event->index];
    if (!sampled->attr.fields.size) /* its cgroups are yet to come */
        pc_sampler_shape(sampler, event, leader, attr);
    *described = sampled->attr;
    sampled->set_off_by_us = is_set_off_by_outputs(sampler, event);
    sampled->carried = pc_kernel_group_carries_values(pc_plan_group_of(sampler->plan, event));
    sampled->rewritten = attr->sample_type & (PERF_SAMPLE_READ | PERF_SAMPLE_STACK_USER);
    if (attr->sample_type & PERF_SAMPLE_PERIOD) /* after the header, and a word for each of these */
        sampled->period_word =
            1 + (size_t)__builtin_popcountll(attr->sample_type & FIELDS_BEFORE_PERIOD);
    if (attr->sample_type & PERF_SAMPLE_CALLCHAIN) /* by which a reader knows a stack that is cut */
        attr->sample_max_stack = attr->sample_max_stack ?: kernel_stack_limit(sampler);
    attr->disabled = leader;
    attr->enable_on_exec = leader && target == PC_TARGET_COMMAND;
    /* Values are no longer each thread's own once they are folded, as this bit would claim. */
    attr->inherit =
        !sampled->carried && (target == PC_TARGET_COMMAND || target == PC_TARGET_PROCESSES);
    if (event->source.config1_text)
        attr->config1 = 0;
}

static void describe_names(struct description *description, const struct pc_findings *findings,
                           const struct pc_event *event, struct pcollect_capture_event *captured)
{
    const struct pc_group_settings *group = findings->plan->settings;
    const struct pc_quantity *named = event->quantity;
    struct pc_buffer text = {0};
    pc_buffer_text(&text, pc_shown_name(findings, event));
    if (findings->quantities[named->index].events_left > 1 && event->source.pmu)
        pc_buffer_printf(&text, "@%s", event->source.pmu);
    captured->name = keep_buffer(description, &text);
    if (group->cpus)
        pc_cpuset_format(group->cpus, &text);
    captured->cpus = keep_buffer(description, &text);
    if (group->packages)
        pc_cpuset_format(group->packages, &text);
    captured->packages = keep_buffer(description, &text);
    captured->group = keep(description, group->name);
    captured->target = keep(description, group->target_text);
    captured->pmu = keep(description, event->source.pmu);
    captured->tracepoint = keep(description, event->source.tracepoint);
    captured->probe = keep(description, event->source.probe ?: event->source.config1_text);
    captured->format = keep(description, event->source.format);
    captured->spec = keep(description, named->chosen ? named->chosen->text : NULL);
    captured->filter = keep(description, named->item->filter);
    captured->functions = keep(description, named->item->functions);
}

static int describe_kernel_group(struct description *description, struct pc_sampler *sampler,
                                 const struct pc_kernel_group *kernel_group)
{
    struct pcollect_capture *capture = description->capture;
    struct pcollect_capture_event *leader = NULL;
    for (size_t i = 0; i < kernel_group->count; i++) {
        const struct pc_event *event = kernel_group->events[i];
        if (pc_is_refused(sampler->findings, event) ||
            sampler->findings->quantities[event->quantity->index].status != PCOLLECT_STATUS_OK)
            continue;
        struct pcollect_capture_event *captured =
            PC_NEW(description->arena, struct pcollect_capture_event, 1);
        union pc_attr *attr = pc_arena_copy(description->arena, &event->attr, sizeof *attr);
        if (!captured || !attr)
            return -ENOMEM;
        leader = leader ?: captured;
        leader->member_count++;
        captured->leader = leader;
        captured->attr = &attr->fields;
        captured->index = capture->event_count;
        description->events[capture->event_count++] = captured;
        describe_attr(sampler, event, leader == captured, attr);
        describe_names(description, sampler->findings, event, captured);
        int result = give_ids(description, sampler, &sampler->events[event->index], captured)
                         ?: read_format(description, captured);
        if (result < 0)
            return result;
    }
    return description->failed ? -ENOMEM : 0;
}

int pc_capture_describe_events(struct pc_live_capture *live)
{
    struct pc_arena *arena = &live->arena;
    struct pcollect_capture *capture = live->capture;
    size_t most = 1;
    for (size_t i = 0; i < live->samplers.count; i++)
        most += live->samplers.items[i]->plan->events.count;
    struct description description = {
        live, arena, capture, PC_NEW(arena, const struct pcollect_capture_event *, most), false};
    int result = description.events ? 0 : -ENOMEM;
    capture->events = description.events;
    for (size_t i = 0; i < live->samplers.count; i++) {
        struct pc_sampler *sampler = live->samplers.items[i];
        for (size_t j = 0; result == 0 && j < sampler->plan->kernel_groups.count; j++)
            result = describe_kernel_group(&description, sampler,
                                           &sampler->plan->kernel_groups.items[j]);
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
