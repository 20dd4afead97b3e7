#include "lib/flight/copies.h"

#include "lib/base/readings.h"
#include "lib/base/vector.h"
#include "lib/recording/attr.h"
#include "lib/recording/capture.h"

#include <stdlib.h>
#include <string.h>

static struct pc_copy *new_copy(void)
{
    struct pc_copy *copy = calloc(1, sizeof(*copy));
    if (copy)
        copy->bytes = sizeof(*copy);
    return pc_copy_hold(copy);
}

static struct pc_copy *finish(struct pc_copy *copy)
{
    if (!copy->failed)
        return copy;
    pc_copy_release(copy);
    return NULL;
}

struct pc_copy *pc_copy_hold(struct pc_copy *copy)
{
    if (copy)
        copy->users++;
    return copy;
}

void pc_copy_release(struct pc_copy *copy)
{
    if (!copy || --copy->users)
        return;
    pc_arena_free(&copy->arena);
    free(copy);
}

/* NULL for nothing, and after a failure. */
static void *keep(struct pc_copy *copy, const void *data, size_t size)
{
    if (!data || !size)
        return NULL;
    void *kept = pc_arena_copy(&copy->arena, data, size);
    copy->failed |= !kept;
    copy->bytes += size;
    return kept;
}

#define KEEP_ARRAY(copy, array, count) keep(copy, array, (count) * sizeof(__typeof__(*(array))))

static void keep_text(struct pc_copy *copy, const char **text)
{
    if (*text)
        *text = keep(copy, *text, strlen(*text) + 1);
}

static const char *const *keep_texts(struct pc_copy *copy, const char *const *texts, size_t count)
{
    const char **kept = KEEP_ARRAY(copy, texts, count);
    for (size_t i = 0; kept && i < count; i++)
        keep_text(copy, &kept[i]);
    return kept;
}

static const struct pcollect_label *keep_labels(struct pc_copy *copy,
                                                const struct pcollect_label *labels, size_t count)
{
    struct pcollect_label *kept = KEEP_ARRAY(copy, labels, count);
    for (size_t i = 0; kept && i < count; i++) {
        keep_text(copy, &kept[i].name);
        keep_text(copy, &kept[i].value);
    }
    return kept;
}

static const struct pcollect_quantity *keep_quantity(struct pc_copy *copy,
                                                     const struct pcollect_quantity *quantity)
{
    struct pcollect_quantity kept = *quantity;
    const char **texts[] = {&kept.name, &kept.unit, &kept.reason, &kept.description, &kept.parent};
    for (size_t i = 0; i < PC_COUNT(texts); i++)
        keep_text(copy, texts[i]);
    kept.by = keep_texts(copy, kept.by, kept.by_count);
    return keep(copy, &kept, sizeof(kept));
}

static const struct pcollect_group *keep_group(struct pc_copy *copy,
                                               const struct pcollect_group *group)
{
    struct pcollect_group kept = *group;
    const struct pcollect_quantity **quantities =
        KEEP_ARRAY(copy, group->quantities, group->quantity_count);
    for (size_t i = 0; quantities && i < group->quantity_count; i++)
        quantities[i] = keep_quantity(copy, quantities[i]);
    kept.quantities = quantities;
    keep_text(copy, &kept.name);
    keep_text(copy, &kept.target);
    return keep(copy, &kept, sizeof(kept));
}

struct pc_copy *pc_copy_run(const struct pcollect_run *run)
{
    struct pc_copy *copy = new_copy();
    if (!copy)
        return NULL;
    const struct pcollect_group **groups = KEEP_ARRAY(copy, run->groups, run->group_count);
    for (size_t i = 0; groups && i < run->group_count; i++)
        groups[i] = keep_group(copy, groups[i]);
    copy->run = *run;
    copy->run.groups = groups;
    copy->run.labels = keep_labels(copy, run->labels, run->label_count);
    keep_text(copy, &copy->run.command);
    return finish(copy);
}

static struct pcollect_capture_event *keep_event(struct pc_copy *copy,
                                                 const struct pcollect_capture_event *event)
{
    struct pcollect_capture_event kept = *event;
    const char **texts[] = {&kept.name,   &kept.group,  &kept.pmu,    &kept.tracepoint,
                            &kept.format, &kept.spec,   &kept.filter, &kept.functions,
                            &kept.probe,  &kept.target, &kept.cpus,   &kept.packages};
    for (size_t i = 0; i < PC_COUNT(texts); i++)
        keep_text(copy, texts[i]);
    kept.attr = keep(copy, event->attr, sizeof(union pc_attr));
    kept.ids = KEEP_ARRAY(copy, event->ids, event->id_count);
    return keep(copy, &kept, sizeof(kept));
}

static void keep_events(struct pc_copy *copy, struct pcollect_capture *capture)
{
    const struct pcollect_capture_event **events =
        KEEP_ARRAY(copy, capture->events, capture->event_count);
    struct pcollect_capture_id *ids = KEEP_ARRAY(copy, capture->ids, capture->id_count);
    for (size_t i = 0; events && !copy->failed && i < capture->event_count; i++) {
        struct pcollect_capture_event *event = keep_event(copy, events[i]);
        events[i] = event;
        if (event) /* members follow their leader, so it has been copied */
            event->leader = events[event->leader->index];
    }
    capture->events = events;
    if (ids && !copy->failed)
        pc_capture_index_ids(capture, ids);
}

struct pc_copy *pc_copy_capture(const struct pcollect_capture *capture)
{
    struct pc_copy *copy = new_copy();
    if (!copy)
        return NULL;
    struct pcollect_capture *kept = &copy->capture;
    *kept = *capture;
    const char **texts[] = {&kept->writer,        &kept->hostname,  &kept->kernel_release,
                            &kept->architecture,  &kept->cpu_model, &kept->cpu_id,
                            &kept->trace_strings, &kept->run};
    for (size_t i = 0; i < PC_COUNT(texts); i++)
        keep_text(copy, texts[i]);
    struct pcollect_capture_pmu *pmus = KEEP_ARRAY(copy, capture->pmus, capture->pmu_count);
    for (size_t i = 0; pmus && i < capture->pmu_count; i++)
        keep_text(copy, &pmus[i].name);
    struct pcollect_build_id *build_ids =
        KEEP_ARRAY(copy, capture->build_ids, capture->build_id_count);
    for (size_t i = 0; build_ids && i < capture->build_id_count; i++)
        keep_text(copy, &build_ids[i].path);
    kept->pmus = pmus;
    kept->build_ids = build_ids;
    kept->cpus = KEEP_ARRAY(copy, capture->cpus, capture->cpu_count);
    kept->invocation = keep_texts(copy, capture->invocation, capture->invocation_count);
    kept->labels = keep_labels(copy, capture->labels, capture->label_count);
    keep_events(copy, kept);
    return finish(copy);
}

static const struct pcollect_scope *keep_scope(struct pc_copy *copy,
                                               const struct pcollect_scope *scope)
{
    struct pcollect_scope kept = *scope;
    struct pcollect_key *by = KEEP_ARRAY(copy, scope->by, scope->by_count);
    for (size_t i = 0; by && i < scope->by_count; i++) {
        keep_text(copy, &by[i].name);
        keep_text(copy, &by[i].text);
    }
    kept.by = by;
    kept.labels = keep_labels(copy, scope->labels, scope->label_count);
    keep_text(copy, &kept.pmu);
    keep_text(copy, &kept.comm);
    keep_text(copy, &kept.cgroup);
    return keep(copy, &kept, sizeof(kept));
}

struct pc_copy *pc_copy_layout(const struct pcollect_counts *counts)
{
    struct pc_copy *copy = new_copy();
    if (!copy)
        return NULL;
    const struct pcollect_group *group = keep_group(copy, counts->group);
    struct pcollect_reading *readings = KEEP_ARRAY(copy, counts->readings, counts->reading_count);
    for (size_t i = 0, place = 0; readings && !copy->failed && i < counts->reading_count; i++) {
        place = pc_quantity_index(counts, i, place);
        readings[i].quantity = group->quantities[place];
        readings[i].scope = pc_starts_scope(counts, i) ? keep_scope(copy, readings[i].scope)
                                                       : readings[i - 1].scope;
    }
    copy->layout =
        (struct pcollect_counts){.group = group,
                                 .labels = keep_labels(copy, counts->labels, counts->label_count),
                                 .readings = readings,
                                 .layout = counts->layout};
    return finish(copy);
}

/* Without a `start`, it only measures. */
struct block {
    char *start;
    size_t length;
};

static void *put(struct block *block, const void *data, size_t size)
{
    char *place = block->start ? block->start + block->length : NULL;
    block->length += (size + 7) & ~(size_t)7;
    return place && data && size ? memcpy(place, data, size) : place;
}

static const struct pcollect_histogram *put_histogram(struct block *block,
                                                      const struct pcollect_histogram *histogram)
{
    if (!histogram)
        return NULL;
    struct pcollect_histogram kept = *histogram;
    kept.buckets = put(block, kept.buckets, kept.bucket_count * sizeof(*kept.buckets));
    return put(block, &kept, sizeof(kept));
}

static void put_interval(struct block *block, const struct pcollect_counts *counts,
                         const struct pcollect_counts *layout)
{
    size_t count = counts->reading_count;
    struct pcollect_counts *kept = put(block, counts, sizeof(*counts));
    struct pcollect_reading *readings = put(block, counts->readings, count * sizeof(*readings));
    const struct pcollect_detail **details = put(block, NULL, count * sizeof(void *));
    const uint64_t *gaps = put(block, counts->gaps, counts->group->quantity_count * sizeof(*gaps));
    const struct pcollect_repetition *repetition =
        put(block, counts->repetition, counts->repetition ? sizeof(*repetition) : 0);
    const char *reason = NULL, *kept_reason = NULL; /* many readings in a row have the same */
    for (size_t i = 0; i < count; i++) {
        struct pcollect_detail detail = *counts->details[i];
        if (detail.reason && detail.reason != reason) {
            reason = detail.reason;
            kept_reason = put(block, reason, strlen(reason) + 1);
        }
        detail.reason = detail.reason ? kept_reason : NULL;
        detail.histogram = put_histogram(block, detail.histogram);
        detail.total_histogram = put_histogram(block, detail.total_histogram);
        const struct pcollect_detail *kept_detail = put(block, &detail, sizeof(detail));
        if (!layout)
            continue;
        details[i] = kept_detail;
        readings[i].quantity = layout->readings[i].quantity;
        readings[i].scope = layout->readings[i].scope;
    }
    if (!layout)
        return;
    kept->group = layout->group;
    kept->labels = layout->labels;
    kept->readings = readings;
    kept->details = details;
    kept->repetition = counts->repetition ? repetition : NULL;
    kept->gaps = counts->gaps ? gaps : NULL;
}

size_t pc_interval_size(const struct pcollect_counts *counts)
{
    struct block block = {0};
    put_interval(&block, counts, NULL);
    return block.length;
}

void pc_interval_copy(void *block, const struct pcollect_counts *counts,
                      const struct pcollect_counts *layout)
{
    put_interval(&(struct block){.start = block}, counts, layout);
}
