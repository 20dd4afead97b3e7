/* A capture's events, put together from attrs, names, notes and tracepoint formats. */
#include "lib/recording/reader/description.h"

#include "lib/recording/capture.h"
#include "lib/recording/generic_names.h"
#include "lib/recording/reader/byte_order.h"

#include <errno.h>
#include <stdlib.h>

int pc_description_result(struct pc_description *description, const struct pc_bytes *bytes)
{
    return description->out_of_memory ? -ENOMEM : bytes->overrun ? -EBADMSG : 0;
}

const char *pc_description_keep(struct pc_description *description, struct pc_bytes text)
{
    const char *copy =
        pc_arena_strndup(&description->arena, text.next, strnlen(text.next, text.left));
    description->out_of_memory |= !copy;
    return copy;
}

struct pc_read_event *pc_description_find(const struct pc_description *description, uint64_t id)
{
    return pc_map_get(&description->events_by_id, &id, sizeof id);
}

int pc_description_add_event(struct pc_description *description, struct pc_bytes attr,
                             struct pc_bytes ids)
{
    size_t count = ids.left / sizeof(uint64_t);
    if (attr.left < PERF_ATTR_SIZE_VER0 || ids.overrun)
        return -EBADMSG;
    if (description->events.count == PC_MOST_RECORDED_EVENTS ||
        count > PC_MOST_RECORDED_IDS - description->id_count)
        return -E2BIG;
    struct pc_read_event *read = PC_NEW(&description->arena, struct pc_read_event, 1);
    uint64_t *own = PC_NEW(&description->arena, uint64_t, count + 1);
    if (!read || !own)
        return -ENOMEM;
    size_t size = attr.left < sizeof read->attr ? attr.left : sizeof read->attr;
    memcpy(&read->attr, attr.next, size);
    if (attr.swapped)
        pc_swap_attr(&read->attr);
    read->attr.fields.size = (uint32_t)size;
    read->event = (struct pcollect_capture_event){.index = description->events.count,
                                                  .leader = &read->event,
                                                  .member_count = 1,
                                                  .attr = &read->attr.fields,
                                                  .ids = own,
                                                  .id_count = count};
    for (size_t i = 0; i < count; i++) {
        own[i] = pc_take_u64(&ids);
        if (pc_map_put(&description->events_by_id, &own[i], sizeof own[i], read) < 0)
            return -ENOMEM;
    }
    description->id_count += count;
    description->changed = true;
    return PC_PUSH(&description->events, &read->event);
}

int pc_description_add_id(struct pc_description *description, size_t event, uint64_t id)
{
    struct pc_read_event *read = (struct pc_read_event *)description->events.items[event];
    size_t count = read->event.id_count;
    uint64_t *ids = (uint64_t *)read->event.ids;
    if (description->id_count == PC_MOST_RECORDED_IDS)
        return -E2BIG;
    if (count >= read->id_room) { /* the old ones stay, as keys of the map */
        if (!(ids = PC_NEW(&description->arena, uint64_t, 2 * count + 1)))
            return -ENOMEM;
        read->event.ids = memcpy(ids, read->event.ids, count * sizeof *ids);
        read->id_room = 2 * count + 1;
    }
    ids[read->event.id_count++] = id;
    description->id_count++;
    description->changed = true;
    return pc_map_put(&description->events_by_id, &ids[count], sizeof id, read);
}

static int add_attr_record(struct pc_description *description, struct pc_bytes body)
{
    struct pc_bytes start = body;
    pc_take_u32(&start);
    struct pc_bytes attr = pc_take_part(&body, pc_take_u32(&start) ?: PERF_ATTR_SIZE_VER0);
    return pc_description_add_event(description, attr, body);
}

/* A reload states the labels again. */
static int add_label(struct pc_description *description, const char *text)
{
    size_t length = strcspn(text, "=");
    struct pcollect_label label = {
        pc_description_keep(description, (struct pc_bytes){.next = text, .left = length}),
        text + length + (text[length] == '=')};
    if (!label.name)
        return -ENOMEM;
    uintptr_t place = (uintptr_t)pc_map_get_text(&description->labels_by_name, label.name);
    if (place) {
        description->labels.items[place - 1] = label;
        return 0;
    }
    return PC_PUSH(&description->labels, label)
               ?: pc_map_put_text(&description->labels_by_name, label.name,
                                  (void *)(uintptr_t)description->labels.count);
}

/* A key that is not known here comes from a later version, which promises that it can be ignored.
 */
static int add_note(struct pc_description *description, struct pcollect_capture_event *event,
                    struct pc_bytes body)
{
    const char *key = pc_take_text(&body), *value = pc_description_keep(description, body);
    if (!value || body.overrun)
        return pc_description_result(description, &body);
    description->written_by_pcollect = true;
    description->ended = strcmp(key, "end") == 0;
    description->changed |= !description->ended;
    description->capture.holds_names |= !body.swapped && strcmp(key, "names") == 0;
    if (strcmp(key, "run") == 0)
        description->capture.run = value;
    event->replaced |= strcmp(key, "replaced") == 0;
#define TAKE_NOTE(field) event->field = strcmp(key, #field) == 0 ? value : event->field;
    PC_EVENT_NOTES(TAKE_NOTE)
#undef TAKE_NOTE
    if (strcmp(key, "version") == 0 && strcmp(value, PC_NOTES_VERSION) != 0)
        return -ENOTSUP;
    return strcmp(key, "label") == 0 ? add_label(description, value) : 0;
}

static int add_update(struct pc_description *description, struct pc_bytes body)
{
    uint64_t type = pc_take_u64(&body);
    struct pc_read_event *read = pc_description_find(description, pc_take_u64(&body));
    if (type == PC_UPDATE_NOTE)
        return read ? add_note(description, &read->event, body) : -EBADMSG;
    if (type == PC_UPDATE_NAME && read) {
        read->name = pc_description_keep(description, body);
        description->changed = true;
    }
    return pc_description_result(description, &body);
}

/* Before perf 3.11, this is how a recording named its events. */
int pc_description_add_event_type(struct pc_description *description, struct pc_bytes body)
{
    uint64_t config = pc_take_u64(&body);
    description->settling_work += description->events.count;
    for (size_t i = 0; i < description->events.count; i++) {
        struct pc_read_event *read = (struct pc_read_event *)description->events.items[i];
        if (read->attr.fields.config == config && !read->name) {
            read->name = pc_description_keep(description, body);
            break;
        }
    }
    return description->settling_work > PC_MOST_SETTLING_WORK
               ? -ELOOP
               : pc_description_result(description, &body);
}

int pc_description_add_record(struct pc_description *description, struct perf_event_header header,
                              struct pc_bytes body)
{
    uint64_t feature;
    switch (header.type) {
    case PC_RECORD_ATTR:
        return add_attr_record(description, body);
    case PC_RECORD_EVENT_TYPE:
        return pc_description_add_event_type(description, body);
    case PC_RECORD_EVENT_UPDATE:
        return add_update(description, body);
    case PC_RECORD_BUILD_ID:
        return pc_description_add_build_id(description, header.misc, body);
    case PC_RECORD_FEATURE:
        feature = pc_take_u64(&body);
        return pc_description_add_feature(description, feature, body);
    default:
        return 0;
    }
}

static const char *pmu_of(const struct pc_description *description,
                          const struct perf_event_attr *attr)
{
    bool generic = attr->type == PERF_TYPE_HARDWARE || attr->type == PERF_TYPE_HW_CACHE;
    uint64_t type = generic ? attr->config >> PERF_PMU_TYPE_SHIFT ?: PERF_TYPE_RAW : attr->type;
    for (size_t i = 0; i < description->pmus.count; i++)
        if (description->pmus.items[i].type == type)
            return description->pmus.items[i].name;
    return NULL;
}

static const char *name_from_attr(struct pc_description *description,
                                  const struct pcollect_capture_event *event)
{
    const struct perf_event_attr *attr = event->attr;
    char name[PC_GENERIC_NAME_SIZE];
    if (pc_generic_name((struct pc_generic){attr->type, (uint32_t)attr->config}, name))
        return pc_arena_strdup(&description->arena, name);
    if (event->pmu)
        return pc_arena_printf(&description->arena, "%s/config=%#llx/", event->pmu,
                               (unsigned long long)attr->config);
    return pc_arena_printf(&description->arena, "type=%u,config=%#llx", attr->type,
                           (unsigned long long)attr->config);
}

static bool settle_event(struct pc_description *description, struct pc_read_event *read)
{
    struct pcollect_capture_event *event = &read->event;
    const struct pc_read_format *format =
        event->attr->type == PERF_TYPE_TRACEPOINT
            ? pc_map_get(&description->formats, &event->attr->config, sizeof(uint64_t))
            : NULL;
    if (format && !event->format) {
        event->tracepoint = format->tracepoint;
        event->format = format->text;
    }
    event->pmu = event->pmu ?: pmu_of(description, event->attr);
    event->group = event->group ?: "record";
    event->name = read->name && *read->name
                      ? read->name
                      : event->tracepoint ?: event->name ?: name_from_attr(description, event);
    if (!event->name)
        event->name = "";
    return *event->name;
}

int pc_description_settle(struct pc_description *description)
{
    struct pcollect_capture *capture = &description->capture;
    capture->size = sizeof *capture;
    capture->pmus = description->pmus.items;
    capture->pmu_count = description->pmus.count;
    capture->build_ids = description->build_ids.items;
    capture->build_id_count = description->build_ids.count;
    capture->labels = description->labels.items;
    capture->label_count = description->labels.count;
    capture->events = description->events.items;
    capture->cpus = description->cpus;
    if (!description->changed)
        return 0;
    description->settling_work +=
        description->events.count * (1 + description->pmus.count / 16) + description->id_count;
    if (description->settling_work > PC_MOST_SETTLING_WORK)
        return -ELOOP;
    for (size_t i = 0; i < description->events.count; i++)
        if (!settle_event(description, (struct pc_read_event *)description->events.items[i]))
            return -ENOMEM;
    if (PC_RESERVE(&description->ids, description->id_count + 1) < 0)
        return -ENOMEM;
    capture->event_count = description->events.count;
    pc_capture_index_ids(capture, description->ids.items);
    capture->revision++;
    description->changed = false;
    return 0;
}

void pc_description_free(struct pc_description *description)
{
    free(description->events.items);
    free(description->ids.items);
    free(description->pmus.items);
    free(description->build_ids.items);
    free(description->labels.items);
    free(description->cpus);
    pc_map_free(&description->events_by_id);
    pc_map_free(&description->formats);
    pc_map_free(&description->labels_by_name);
    pc_arena_free(&description->arena);
}
