#include "lib/recording/record_build.h"

#include "lib/recording/record.h"

size_t pc_record_begin(struct pc_buffer *buffer, uint32_t type, uint16_t misc)
{
    size_t start = buffer->length;
    struct perf_event_header header = {.type = type, .misc = misc};
    pc_buffer_append(buffer, &header, sizeof header);
    return start;
}

void pc_put_padding(struct pc_buffer *buffer, size_t start)
{
    pc_buffer_append(buffer, &(uint64_t){0}, (start - buffer->length) % 8);
}

void pc_put_blank_sample_id(struct pc_buffer *buffer, uint64_t sample_type)
{
    for (size_t i = pc_field_words(sample_type & PC_ALL_SAMPLE_ID_FIELDS); i; i--)
        pc_put_u64(buffer, 0);
}

bool pc_record_end(struct pc_buffer *buffer, size_t start, const struct pc_sample_id *id)
{
    pc_put_padding(buffer, start);
    if (id)
        pc_buffer_append(buffer, id, sizeof *id);
    if (buffer->failed || buffer->length - start > UINT16_MAX) {
        buffer->length = start;
        return false;
    }
    uint16_t size = (uint16_t)(buffer->length - start);
    memcpy(buffer->data + start + offsetof(struct perf_event_header, size), &size, sizeof size);
    return true;
}

void pc_record_loss(struct pc_buffer *buffer, bool samples, uint64_t count,
                    const struct pc_sample_id *id)
{
    size_t start =
        pc_record_begin(buffer, samples ? PERF_RECORD_LOST_SAMPLES : PERF_RECORD_LOST, 0);
    if (!samples)
        pc_put_u64(buffer, 0);
    pc_put_u64(buffer, count);
    pc_record_end(buffer, start, id);
}
