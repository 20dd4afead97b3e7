/* Making records in the form in which pcollect has the kernel write them. */
#ifndef LIB_RECORDING_RECORD_BUILD_H
#define LIB_RECORDING_RECORD_BUILD_H

#include "lib/base/buffer.h"

#include <linux/perf_event.h>
#include <stdint.h>

/* What all of pcollect's events record, and so what ends each record that is not a sample. */
#define PC_SAMPLE_ID_FIELDS                                                                        \
    (PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER)

struct pc_sample_id {
    int32_t pid, tid;
    uint64_t time_ns;
    uint32_t cpu, reserved;
    uint64_t id;
};

/* Only a task's switch has nothing between its header and its id. */
static inline size_t pc_smallest_record(uint32_t type)
{
    return sizeof(struct perf_event_header) + (type == PERF_RECORD_SWITCH ? 0 : sizeof(uint64_t)) +
           sizeof(struct pc_sample_id);
}

static inline const struct pc_sample_id *pc_sample_id_of(const struct perf_event_header *record)
{
    return (const struct pc_sample_id *)((const char *)record + record->size) - 1;
}

/* Returns where the record starts. Append its body, and then end it. */
size_t pc_record_begin(struct pc_buffer *buffer, uint32_t type, uint16_t misc);

/* Pads the record to a whole word and adds `id`, if that is not NULL. A record too large for its
 * header is taken back, and false returned. */
bool pc_record_end(struct pc_buffer *buffer, size_t start, const struct pc_sample_id *id);

/* Samples that the event with the id lost, or with `samples` false, other records. */
void pc_record_loss(struct pc_buffer *buffer, bool samples, uint64_t count,
                    const struct pc_sample_id *id);

static inline void pc_put_u32(struct pc_buffer *buffer, uint32_t number)
{
    pc_buffer_append(buffer, &number, sizeof number);
}

static inline void pc_put_u64(struct pc_buffer *buffer, uint64_t number)
{
    pc_buffer_append(buffer, &number, sizeof number);
}

static inline void pc_put_text(struct pc_buffer *buffer, const char *text)
{
    pc_buffer_append(buffer, text, strlen(text) + 1);
}

/* What sample_id_all adds to a record for these fields, with no task, time or id in it. */
void pc_put_blank_sample_id(struct pc_buffer *buffer, uint64_t sample_type);

/* Appends zeros until what follows `start` is whole words. */
void pc_put_padding(struct pc_buffer *buffer, size_t start);

#endif
