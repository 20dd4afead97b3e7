/* The description is written as for a pipe, and its records are then sorted into sections. */
#include "lib/recording/writer/file_layout.h"

#include "lib/recording/record_build.h"
#include "lib/recording/writer/describe.h"

enum { HEADER_SIZE = sizeof(struct perf_event_header) };

struct ending {
    struct pc_buffer *out;
    uint64_t offset; /* in the file, of the buffer's first byte; modulo 2^64 */
    struct pc_buffer features[PC_FEATURE_END], notes;
};

static uint64_t position(const struct ending *ending)
{
    return ending->offset + ending->out->length;
}

static uint32_t u32_at(const char *data)
{
    uint32_t number;
    memcpy(&number, data, sizeof number);
    return number;
}

/* Only the list of groups comes in several pieces. Each starts with its count. */
static void add_feature(struct pc_buffer *section, const char *content, size_t size)
{
    if (section->length) {
        pc_perf_set_u32(section, 0, u32_at(section->data) + u32_at(content));
        content += sizeof(uint32_t);
        size -= sizeof(uint32_t);
    }
    pc_buffer_append(section, content, size);
}

/* Returns how much of `record` it took. */
static size_t sort_record(struct ending *ending, const char *record)
{
    struct perf_event_header header;
    uint64_t feature;
    memcpy(&header, record, sizeof header);
    const char *body = record + HEADER_SIZE;
    if (header.type == PC_RECORD_EVENT_UPDATE) {
        pc_buffer_append(&ending->notes, record, header.size);
        /* perf finds names among the records when the list of events has no room for them. */
        if (memcmp(body, &(uint64_t){PC_UPDATE_NAME}, sizeof(uint64_t)) == 0)
            pc_buffer_append(ending->out, record, header.size);
    } else if (header.type == PC_RECORD_BUILD_ID) {
        pc_buffer_append(&ending->features[PC_FEATURE_BUILD_IDS], record, header.size);
    } else if (header.type == PC_RECORD_TRACING_DATA) {
        add_feature(&ending->features[PC_FEATURE_TRACING_DATA], record + header.size, u32_at(body));
        return (size_t)header.size + u32_at(body);
    } else if (header.type == PC_RECORD_FEATURE) {
        memcpy(&feature, body, sizeof feature);
        size_t size = header.size - HEADER_SIZE - sizeof feature;
        if (feature == PC_FEATURE_GROUPS)
            size -= sizeof(uint32_t) * (u32_at(body + sizeof feature) % 2 == 0); /* its padding */
        if (feature < PC_FEATURE_END)
            add_feature(&ending->features[feature], body + sizeof feature, size);
    }
    return header.size;
}

static void put_features(struct ending *ending, struct pc_file_header *header)
{
    struct pc_buffer *features = ending->features;
    struct pc_file_section section = {position(ending), 0};
    for (unsigned i = 0; i < PC_FEATURE_END; i++) {
        header->features[0] |= (uint64_t)(features[i].length > 0) << i;
        section.offset += features[i].length ? sizeof section : 0;
    }
    for (unsigned i = 0; i < PC_FEATURE_END; i++) {
        section = (struct pc_file_section){section.offset + section.size, features[i].length};
        if (section.size)
            pc_buffer_append(ending->out, &section, sizeof section);
    }
    for (unsigned i = 0; i < PC_FEATURE_END; i++) {
        pc_buffer_append(ending->out, features[i].data, features[i].length);
        ending->out->failed |= features[i].failed;
        pc_buffer_free(&features[i]);
    }
}

static void put_events(struct ending *ending, const struct pcollect_capture *capture,
                       struct pc_file_header *header)
{
    uint32_t size = pc_perf_attr_size(capture->events, capture->event_count);
    struct pc_file_section ids = {position(ending), 0};
    for (size_t i = 0; i < capture->event_count; i++)
        pc_perf_put_ids(ending->out, capture->events[i]);
    header->attr_size = size + sizeof ids;
    header->attrs =
        (struct pc_file_section){position(ending), capture->event_count * header->attr_size};
    for (size_t i = 0; i < capture->event_count; i++) {
        ids.offset += ids.size;
        ids.size = capture->events[i]->id_count * sizeof(uint64_t);
        pc_perf_put_attr(ending->out, capture->events[i]->attr, size);
        pc_buffer_append(ending->out, &ids, sizeof ids);
    }
}

void pc_file_layout_end(struct pc_buffer *out, const struct pcollect_capture *capture,
                        bool complete, uint64_t size, struct pc_file_header *header)
{
    struct ending ending = {.out = out, .offset = sizeof *header + size - out->length};
    struct pc_buffer piped = {0};
    size_t tracing_bytes = 0;
    pc_perf_describe(&piped, &(struct pc_perf_description){.capture = capture,
                                                           .events = capture->events,
                                                           .count = capture->event_count,
                                                           .run = capture->run,
                                                           .holds_names = capture->holds_names,
                                                           .tracing_bytes = &tracing_bytes});
    for (size_t i = 0; i < capture->event_count; i++)
        if (capture->events[i]->replaced)
            pc_perf_put_note(&piped, capture->events[i]->ids[0], "replaced", "");
    for (size_t at = 0; !piped.failed && at < piped.length;)
        at += sort_record(&ending, piped.data + at);
    if (complete)
        pc_perf_put_note(out, capture->events[0]->ids[0], "end", "");
    out->failed |= piped.failed || ending.notes.failed;
    pc_buffer_free(&piped);
    *header =
        (struct pc_file_header){.magic = PC_FILE_MAGIC,
                                .size = sizeof *header,
                                .records = {sizeof *header, position(&ending) - sizeof *header}};
    put_features(&ending, header);
    put_events(&ending, capture, header);
    header->notes = (struct pc_file_section){position(&ending), ending.notes.length};
    pc_buffer_append(out, ending.notes.data, ending.notes.length);
    pc_buffer_free(&ending.notes);
}
