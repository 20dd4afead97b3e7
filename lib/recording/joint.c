#include "lib/recording/joint.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

struct joint_event {
    struct pcollect_capture_event event; /* first, so that a pointer to it can be cast to this */
    uint64_t id;
    size_t last_part; /* that had it: two events of one recording are never joined */
};

static bool same_text(const char *a, const char *b)
{
    return a && b ? strcmp(a, b) == 0 : a == b;
}

static bool have_one_layout(const struct perf_event_attr *a, const struct perf_event_attr *b)
{
    return a->sample_type == b->sample_type && a->read_format == b->read_format &&
           a->sample_id_all == b->sample_id_all && a->branch_sample_type == b->branch_sample_type &&
           a->sample_regs_user == b->sample_regs_user &&
           a->sample_regs_intr == b->sample_regs_intr &&
           a->exclude_callchain_user == b->exclude_callchain_user &&
           (a->inherit == b->inherit || !(a->sample_type & PERF_SAMPLE_READ));
}

/* Frequencies may differ, since each sample then has its own weight. */
static bool have_one_meaning(const struct perf_event_attr *a, const struct perf_event_attr *b)
{
    bool weighted = a->freq && (a->sample_type & PERF_SAMPLE_PERIOD);
    return a->type == b->type && a->config == b->config && a->freq == b->freq &&
           (weighted || a->sample_period == b->sample_period) &&
           a->exclude_user == b->exclude_user && a->exclude_kernel == b->exclude_kernel;
}

static bool are_alike(const struct pcollect_capture_event *a,
                      const struct pcollect_capture_event *b)
{
    return a->member_count == b->member_count && have_one_meaning(a->attr, b->attr) &&
           have_one_layout(a->attr, b->attr) && same_text(a->name, b->name) &&
           same_text(a->group, b->group) && same_text(a->filter, b->filter) &&
           same_text(a->format, b->format);
}

static bool has_group_at(const struct pc_joint *joint, size_t at,
                         const struct pcollect_capture_event *const *members, size_t count)
{
    if (at + count > joint->events.count ||
        ((const struct joint_event *)joint->events.items[at])->last_part == joint->parts)
        return false;
    for (size_t i = 0; i < count; i++)
        if (!are_alike(joint->events.items[at + i], members[i]))
            return false;
    return true;
}

/* The index of a like kernel group, or the count of events. Recordings mostly list theirs in the
 * same order, so the search starts after the last match. */
static size_t find_group(const struct pc_joint *joint,
                         const struct pcollect_capture_event *const *members, size_t count)
{
    for (size_t tried = 0; joint->parts > 1 && tried < joint->events.count; tried++) {
        size_t at = (joint->search_from + tried) % joint->events.count;
        if (has_group_at(joint, at, members, count))
            return at;
    }
    return joint->events.count;
}

static int add_event(struct pc_joint *joint, const struct pcollect_capture_event *event,
                     size_t leader)
{
    struct joint_event *added = PC_NEW(&joint->arena, struct joint_event, 1);
    if (!added || PC_PUSH(&joint->events, &added->event) < 0)
        return -ENOMEM;
    added->id = joint->events.count;
    added->event = *event;
    added->event.index = joint->events.count - 1;
    added->event.leader = joint->events.items[leader];
    added->event.ids = &added->id;
    added->event.id_count = 1;
    joint->borrows = true;
    return PC_PUSH(&joint->ids, (struct pcollect_capture_id){added->id, &added->event});
}

static int join_group(struct pc_joint *joint, const struct pcollect_capture_event *const *members,
                      size_t count)
{
    size_t first = find_group(joint, members, count);
    for (size_t i = 0; i < count; i++) {
        if ((first + i == joint->events.count && add_event(joint, members[i], first) < 0) ||
            PC_PUSH(&joint->part_events, joint->events.items[first + i]) < 0)
            return -ENOMEM;
        ((struct joint_event *)joint->events.items[first + i])->last_part = joint->parts;
    }
    joint->search_from = first + count;
    return 0;
}

static int join_events(struct pc_joint *joint, const struct pcollect_capture *capture)
{
    for (size_t at; (at = joint->part_events.count) < capture->event_count;)
        if (join_group(joint, capture->events + at, capture->events[at]->member_count ?: 1) < 0)
            return -ENOMEM;
    for (size_t i = 0; i < capture->event_count; i++)
        ((struct joint_event *)joint->part_events.items[i])->event.replaced =
            capture->events[i]->replaced;
    if (PC_RESERVE(&joint->part_ids, capture->id_count + 1) < 0)
        return -ENOMEM;
    for (size_t i = 0; i < capture->id_count; i++)
        joint->part_ids.items[i] = (struct pcollect_capture_id){
            capture->ids[i].id, joint->part_events.items[capture->ids[i].event->index]};
    joint->part_revision = capture->revision;
    return 0;
}

void pc_joint_begin_part(struct pc_joint *joint)
{
    joint->borrows = ++joint->parts == 1;
    joint->part_events.count = joint->search_from = 0;
    joint->part_revision = 0;
}

int pc_joint_update(struct pc_joint *joint, const struct pcollect_capture *capture)
{
    if (capture->revision != joint->part_revision && join_events(joint, capture) < 0)
        return -ENOMEM;
    if (joint->parts == 1)
        joint->all = *capture;
    joint->all.events = joint->events.items;
    joint->all.ids = joint->ids.items;
    joint->all.revision = joint->all.event_count = joint->all.id_count = joint->events.count;
    joint->part = *capture;
    joint->part.events = joint->part_events.items;
    joint->part.ids = joint->part_ids.items;
    return 0;
}

void pc_joint_free(struct pc_joint *joint)
{
    free(joint->events.items);
    free(joint->part_events.items);
    free(joint->ids.items);
    free(joint->part_ids.items);
    pc_arena_free(&joint->arena);
}
