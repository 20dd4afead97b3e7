/* The events of a recording, and the order of all that describes it. */
#include "lib/recording/writer/describe.h"

#include "lib/recording/record_build.h"

enum { STRING_UNIT = 64, ZSTD_COMPRESSION = 1 };

size_t pc_perf_begin_feature(struct pc_buffer *out, enum pc_feature feature)
{
    size_t start = pc_record_begin(out, PC_RECORD_FEATURE, 0);
    pc_put_u64(out, feature);
    return start;
}

/* perf works out where the topology's strings end from their text, and assumes this padding. */
void pc_perf_put_string(struct pc_buffer *out, const char *text)
{
    static const char zeros[STRING_UNIT];
    size_t length = strlen(text), padding = STRING_UNIT - length % STRING_UNIT;
    pc_put_u32(out, (uint32_t)(length + padding));
    pc_buffer_append(out, text, length);
    pc_buffer_append(out, zeros, padding);
}

void pc_perf_set_u32(struct pc_buffer *out, size_t at, uint32_t number)
{
    if (!out->failed)
        memcpy(out->data + at, &number, sizeof number);
}

static size_t begin_update(struct pc_buffer *out, uint64_t type, uint64_t id)
{
    size_t start = pc_record_begin(out, PC_RECORD_EVENT_UPDATE, 0);
    pc_put_u64(out, type);
    pc_put_u64(out, id);
    return start;
}

void pc_perf_put_note(struct pc_buffer *out, uint64_t id, const char *key, const char *value)
{
    if (!value)
        return;
    size_t start = begin_update(out, PC_UPDATE_NOTE, id);
    pc_put_text(out, key);
    pc_put_text(out, value);
    pc_record_end(out, start, NULL);
}

/* perf refuses an attr that is larger than its own, so only what is in use is written. */
static uint32_t size_of_attr(const struct perf_event_attr *attr)
{
    uint32_t size = attr->size;
    while (size > PERF_ATTR_SIZE_VER7 && ((const uint64_t *)attr)[size / 8 - 1] == 0)
        size -= 8;
    return size < PERF_ATTR_SIZE_VER7 ? PERF_ATTR_SIZE_VER7 : size;
}

uint32_t pc_perf_attr_size(const struct pcollect_capture_event *const *events, size_t count)
{
    uint32_t size = 0;
    for (size_t i = 0; i < count; i++)
        if (size_of_attr(events[i]->attr) > size)
            size = size_of_attr(events[i]->attr);
    return size;
}

void pc_perf_put_attr(struct pc_buffer *out, const struct perf_event_attr *attr, uint32_t size)
{
    size_t start = out->length;
    pc_buffer_append(out, attr, size);
    pc_perf_set_u32(out, start + offsetof(struct perf_event_attr, size), size);
}

void pc_perf_put_ids(struct pc_buffer *out, const struct pcollect_capture_event *event)
{
    pc_buffer_append(out, event->ids, event->id_count * sizeof *event->ids);
}

static void declare_event(struct pc_buffer *out, const struct pcollect_capture_event *event)
{
    size_t start = pc_record_begin(out, PC_RECORD_ATTR, 0);
    pc_perf_put_attr(out, event->attr, size_of_attr(event->attr));
    pc_perf_put_ids(out, event);
    pc_record_end(out, start, NULL);
    start = begin_update(out, PC_UPDATE_NAME, event->ids[0]);
    pc_put_text(out, event->name);
    pc_record_end(out, start, NULL);
}

static void annotate_event(struct pc_buffer *out, const struct pcollect_capture_event *event)
{
#define PUT_NOTE(field) pc_perf_put_note(out, event->ids[0], #field, event->field);
    PC_EVENT_NOTES(PUT_NOTE)
#undef PUT_NOTE
}

/* This only repeats what is declared, for perf's header; past some 300 events it does not fit. */
static void list_events(struct pc_buffer *out, const struct pc_perf_description *description)
{
    size_t start = pc_perf_begin_feature(out, PC_FEATURE_EVENTS);
    uint32_t size = pc_perf_attr_size(description->events + description->known,
                                      description->count - description->known);
    pc_put_u32(out, (uint32_t)(description->count - description->known));
    pc_put_u32(out, size);
    for (size_t i = description->known; i < description->count; i++) {
        const struct pcollect_capture_event *event = description->events[i];
        pc_perf_put_attr(out, event->attr, size);
        pc_put_u32(out, (uint32_t)event->id_count);
        pc_perf_put_string(out, event->name);
        pc_perf_put_ids(out, event);
    }
    pc_record_end(out, start, NULL);
}

/* As many as fit one record, from the event *next on. */
static void list_groups(struct pc_buffer *out, const struct pc_perf_description *description,
                        size_t *next)
{
    enum { ENOUGH = 60000 };
    size_t start = pc_perf_begin_feature(out, PC_FEATURE_GROUPS), count_at = out->length;
    uint32_t count = 0;
    pc_put_u32(out, 0);
    for (; *next < description->count && out->length - start < ENOUGH; ++*next) {
        const struct pcollect_capture_event *event = description->events[*next];
        if (event->member_count < 2)
            continue;
        pc_perf_put_string(out, event->group);
        pc_put_u32(out, (uint32_t)(description->declared + *next - description->known));
        pc_put_u32(out, (uint32_t)event->member_count);
        pc_perf_set_u32(out, count_at, ++count);
    }
    if (count)
        pc_record_end(out, start, NULL);
    else
        out->length = start;
}

static void describe_compression(struct pc_buffer *out,
                                 const struct pc_perf_description *description)
{
    size_t start = pc_perf_begin_feature(out, PC_FEATURE_COMPRESSION);
    pc_put_u32(out, 0); /* the version */
    pc_put_u32(out, ZSTD_COMPRESSION);
    pc_put_u32(out, (uint32_t)description->level);
    pc_put_u32(out, 0); /* the ratio, which is yet to be seen */
    pc_put_u32(out, (uint32_t)description->frame_size);
    pc_record_end(out, start, NULL);
}

static void put_labels(struct pc_buffer *out, const struct pcollect_capture *capture, uint64_t id)
{
    struct pc_buffer text = {0};
    for (size_t i = 0; i < capture->label_count; i++) {
        text.length = 0;
        pc_buffer_printf(&text, "%s=%s", capture->labels[i].name, capture->labels[i].value);
        pc_perf_put_note(out, id, "label", pc_buffer_string(&text));
    }
    out->failed |= text.failed;
    pc_buffer_free(&text);
}

void pc_perf_describe(struct pc_buffer *out, const struct pc_perf_description *description)
{
    bool first = !description->declared;
    if (description->known == description->count)
        return;
    uint64_t id = description->events[description->known]->ids[0];
    for (size_t i = description->known; i < description->count; i++)
        declare_event(out, description->events[i]);
    if (first) {
        pc_perf_put_note(out, id, "version", PC_NOTES_VERSION);
        pc_perf_put_note(out, id, "names", description->holds_names ? "" : NULL);
        pc_perf_put_note(out, id, "run", description->run);
        pc_perf_describe_machine(out, description);
    }
    list_events(out, description);
    for (size_t next = description->known; next < description->count;)
        list_groups(out, description, &next);
    if (first && description->frame_size)
        describe_compression(out, description);
    if (first)
        pc_record_end(out, pc_perf_begin_feature(out, PC_FEATURE_END), NULL);
    pc_perf_describe_tracepoints(out, description);
    for (size_t i = description->known; i < description->count; i++)
        annotate_event(out, description->events[i]);
    put_labels(out, description->capture, id);
}
