#include "lib/recording/writer/splice.h"

#include "lib/recording/notes.h"
#include "lib/recording/record.h"
#include "lib/recording/record_build.h"

#include <stdlib.h>

static const uint64_t first_counter_id = UINT64_C(1) << 32; /* past those of all events */

static void set_word(struct pc_buffer *out, size_t start, size_t index, uint64_t word)
{
    if (!out->failed && start + (index + 1) * sizeof word <= out->length)
        memcpy(out->data + start + index * sizeof word, &word, sizeof word);
}

/* perf takes a value's advance since the last one under its id, so each counter keeps its own. */
static uint64_t counter_id(struct pc_splice *splice, const struct pcollect_capture *capture,
                           uint64_t old, struct pc_buffer *out)
{
    uintptr_t number = (uintptr_t)pc_map_get(&splice->counters_by_old_id, &old, sizeof old);
    if (number)
        return splice->counters.items[number - 1].id;
    struct pcollect_capture_id counter = {first_counter_id + splice->counters.count,
                                          pc_capture_find(capture, old)};
    if (!counter.event)
        return 0;
    void *key = pc_arena_copy(&splice->arena, &old, sizeof old);
    out->failed |= !key || PC_PUSH(&splice->counters, counter) < 0 ||
                   pc_map_put(&splice->counters_by_old_id, key, sizeof old,
                              (void *)(uintptr_t)splice->counters.count) < 0;
    return counter.id;
}

static bool put_sample(struct pc_splice *splice, const struct pcollect_capture *capture,
                       const struct perf_event_header *record, struct pc_buffer *out)
{
    struct pcollect_sample sample;
    if (pc_sample_decode(capture, record, &sample) < 0)
        return false;
    const struct perf_event_attr *attr = sample.event->attr;
    const uint64_t *fields =
        (const uint64_t *)record + 1 + !!(attr->sample_type & PERF_SAMPLE_IDENTIFIER);
    size_t start = pc_record_begin(out, record->type, record->misc);
    pc_put_u64(out, sample.event->ids[0]);
    size_t body = out->length;
    pc_buffer_append(out, fields,
                     (size_t)((const char *)record + record->size - (const char *)fields));
    if (attr->sample_type & PERF_SAMPLE_ID)
        set_word(out, body,
                 pc_field_words(attr->sample_type & (PERF_SAMPLE_IP | PERF_SAMPLE_TID |
                                                     PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR)),
                 sample.event->ids[0]);
    if (sample.read && (attr->read_format & PERF_FORMAT_ID)) {
        struct pc_read_layout layout = pc_read_layout(attr->read_format);
        uint64_t count = attr->read_format & PERF_FORMAT_GROUP ? sample.read[0] : 1;
        for (const uint64_t *id = sample.read + layout.first + layout.id; count--;
             id += layout.stride)
            set_word(out, body, (size_t)(id - fields), counter_id(splice, capture, *id, out));
    }
    return pc_record_end(out, start, NULL);
}

static void remember_task(struct pc_splice *splice, struct pc_spliced_task task,
                          struct pc_buffer *out)
{
    if (task.tid <= 0 || pc_map_get(&splice->tasks_by_tid, &task.tid, sizeof task.tid))
        return;
    void *key = pc_arena_copy(&splice->arena, &task.tid, sizeof task.tid);
    out->failed |= !key || PC_PUSH(&splice->tasks, task) < 0 ||
                   pc_map_put(&splice->tasks_by_tid, key, sizeof task.tid, key) < 0;
}

/* A fork from nobody, with no time, makes perf start the task afresh at once. */
static void put_blank_fork(const struct pcollect_capture_event *event, struct pc_spliced_task task,
                           struct pc_buffer *out)
{
    uint64_t type = event->attr->sample_type;
    size_t start = pc_record_begin(out, PERF_RECORD_FORK, PERF_RECORD_MISC_FORK_EXEC);
    pc_buffer_append(out, (int32_t[]){task.pid, -1, task.tid, -1}, 4 * sizeof(int32_t));
    pc_put_u64(out, 0);
    pc_put_blank_sample_id(out, type & ~(uint64_t)PERF_SAMPLE_IDENTIFIER);
    pc_put_u64(out, event->ids[0]);
    pc_record_end(out, start, NULL);
}

/* Processes go first, because a thread takes the maps of its process. */
static void end_run(struct pc_splice *splice, const struct pcollect_capture *capture,
                    struct pc_buffer *out)
{
    for (int threads = 0; threads < 2; threads++)
        for (size_t i = 0; i < splice->tasks.count; i++)
            if ((splice->tasks.items[i].pid != splice->tasks.items[i].tid) == threads)
                put_blank_fork(capture->events[0], splice->tasks.items[i], out);
    splice->tasks.count = 0;
    pc_map_free(&splice->tasks_by_tid);
    pc_map_free(&splice->counters_by_old_id);
    pc_arena_free(&splice->arena);
}

/* A recording that was cut off before its events still ends with a seam. */
static uint64_t joint_id(const struct pcollect_capture *capture, uint64_t old)
{
    const struct pcollect_capture_event *event = pc_capture_find(capture, old);
    return event ? event->ids[0] : 1;
}

/* Two rounds make perf deliver all that it holds back. */
static void put_seam(struct pc_splice *splice, const struct pcollect_capture *capture,
                     struct pc_seam seam, struct pc_buffer *out)
{
    for (int i = 0; i < 2; i++)
        pc_record_end(out, pc_record_begin(out, PCOLLECT_RECORD_ROUND, 0), NULL);
    if (!seam.values_carry_on)
        pc_map_free(&splice->counters_by_old_id);
    if (!seam.same_run && capture->event_count)
        end_run(splice, capture, out);
}

static bool put_note(struct pc_splice *splice, const struct pcollect_capture *capture,
                     const struct perf_event_header *record, struct pc_buffer *out)
{
    const uint64_t *words = (const void *)record;
    struct pc_seam seam;
    if (record->size < 3 * sizeof *words + sizeof(struct pc_sample_id))
        return false;
    if (pc_seam_decode(record, &seam))
        put_seam(splice, capture, seam, out);
    size_t start = out->length;
    pc_buffer_append(out, record, record->size);
    set_word(out, start, 2, joint_id(capture, words[2]));
    set_word(out, start, record->size / 8 - 1, joint_id(capture, words[2]));
    return true;
}

static bool put_sideband(struct pc_splice *splice, const struct pcollect_capture *capture,
                         const struct perf_event_header *record, struct pc_buffer *out)
{
    const struct pcollect_capture_event *event = pc_record_event(capture, record);
    const uint64_t *words = (const void *)record;
    struct pc_sideband sideband;
    if (pc_sideband_decode(capture, record, &sideband) < 0)
        return false;
    uint64_t type = event->attr->sample_type;
    size_t count = record->size / 8 - !!(type & PERF_SAMPLE_IDENTIFIER);
    if (count <= pc_field_words(type & PC_ALL_SAMPLE_ID_FIELDS & ~(uint64_t)PERF_SAMPLE_IDENTIFIER))
        return false;
    size_t start = pc_record_begin(out, record->type, record->misc);
    pc_buffer_append(out, words + 1, (count - 1) * 8);
    pc_put_u64(out, event->ids[0]);
    if (type & PERF_SAMPLE_ID)
        set_word(out, start,
                 count - 1 - pc_field_words(type & (PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU)),
                 event->ids[0]);
    if (record->type == PERF_RECORD_LOST && sideband.event)
        set_word(out, start, 1, sideband.event->ids[0]);
    if ((record->type == PERF_RECORD_THROTTLE || record->type == PERF_RECORD_UNTHROTTLE) &&
        count > 2)
        set_word(out, start, 2, (pc_capture_find(capture, words[2]) ?: event)->ids[0]);
    if (sideband.kind == PC_SIDEBAND_MAP || sideband.kind == PC_SIDEBAND_NAME ||
        sideband.kind == PC_SIDEBAND_FORK)
        remember_task(splice, (struct pc_spliced_task){sideband.pid, sideband.tid}, out);
    return pc_record_end(out, start, NULL);
}

bool pc_splice_record(struct pc_splice *splice, const struct pcollect_capture *capture,
                      const struct perf_event_header *record, struct pc_buffer *out)
{
    if (record->type == PERF_RECORD_SAMPLE)
        return put_sample(splice, capture, record, out);
    if (pc_is_note(record))
        return put_note(splice, capture, record, out);
    if (record->type != PCOLLECT_RECORD_ROUND)
        return put_sideband(splice, capture, record, out);
    pc_buffer_append(out, record, record->size);
    return true;
}

void pc_splice_free(struct pc_splice *splice)
{
    free(splice->counters.items);
    free(splice->tasks.items);
    pc_map_free(&splice->counters_by_old_id);
    pc_map_free(&splice->tasks_by_tid);
    pc_arena_free(&splice->arena);
}
