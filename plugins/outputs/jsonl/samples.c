#include "plugins/outputs/jsonl/samples.h"

#include "lib/base/clock.h"
#include "lib/base/escape.h"
#include "lib/base/format.h"
#include "lib/recording/order.h"
#include "lib/recording/sample_json.h"
#include "lib/recording/tasks.h"

#include <errno.h>
#include <stdlib.h>

enum { PAGE_BYTES = 64 << 10 };

struct pc_jsonl_samples {
    struct pcollect_stream *stream;
    const struct pcollect_capture *capture;
    struct pc_order order;
    struct pc_tally tally;
    struct pc_sample_json json;
    int result;

    struct pc_buffer page;
    uint64_t on_page, dropped; /* samples, lost ones included */

    struct pc_task_tree tasks;
};

static void keep_first_error(struct pc_jsonl_samples *samples, int result)
{
    samples->result = samples->result ?: result;
}

/* `event` is NULL for samples that this output dropped because its queue was full. */
static void put_loss(struct pc_jsonl_samples *samples, const struct pcollect_capture_event *event,
                     uint64_t time_ns, uint64_t lost)
{
    struct pc_buffer *page = &samples->page;
    char time[PC_NUMBER_SIZE];
    time_ns += samples->capture->wall_ns - samples->capture->clock_ns;
    pc_buffer_printf(page, "{\"time\":%.*s", (int)(pc_format_seconds(time, time_ns, 9) - time),
                     time);
    if (event) {
        pc_buffer_text(page, ",\"group\":");
        pc_escape_json(page, event->group);
        pc_buffer_text(page, ",\"event\":");
        pc_escape_json(page, event->name);
    }
    pc_buffer_printf(page, ",\"lost\":%llu}\n", (unsigned long long)lost);
    samples->on_page += lost;
}

static int send(struct pc_jsonl_samples *samples)
{
    struct pc_buffer *page = &samples->page;
    if (samples->dropped)
        put_loss(samples, NULL, pc_clock_ns(samples->capture->clock), samples->dropped);
    int result = page->failed ? -ENOMEM
                 : !page->length
                     ? 0
                     : samples->stream->write(samples->stream, page->data, page->length);
    samples->dropped = result < 0 ? samples->on_page : 0;
    samples->on_page = page->length = 0;
    page->failed = false;
    return result;
}

static void put_stack(struct pc_buffer *page, const struct pcollect_sample *sample)
{
    bool first = true;
    pc_buffer_text(page, ",\"stack\":[");
    for (size_t i = 0; i < sample->stack_depth; i++) {
        if (sample->stack[i] >= (uint64_t)PERF_CONTEXT_MAX)
            continue;
        pc_buffer_append(page, ",", !first);
        pc_put_address(page, sample->stack[i], true);
        first = false;
    }
    pc_buffer_char(page, ']');
}

static void put_sample(struct pc_jsonl_samples *samples, const struct pcollect_sample *sample)
{
    const char *name = pc_task_tree_name(&samples->tasks, sample->tid);
    struct pc_buffer *page = &samples->page;
    for (size_t i = 0; i < samples->tally.shares.count; i++, samples->on_page++) {
        pc_sample_json_open(&samples->json, page, samples->capture, sample,
                            &samples->tally.shares.items[i]);
        if (name) {
            pc_buffer_text(page, ",\"comm\":");
            pc_escape_json(page, name);
        }
        if (sample->stack)
            put_stack(page, sample);
        pc_buffer_text(page, "}\n");
    }
}

static void take_sideband(struct pc_jsonl_samples *samples, const struct pc_sideband *record)
{
    keep_first_error(samples, pc_task_tree_apply(&samples->tasks, record));
    if (record->kind == PC_SIDEBAND_LOST && record->event)
        put_loss(samples, record->event, record->time_ns, record->lost);
}

static void take_record(void *context, const struct perf_event_header *record)
{
    struct pc_jsonl_samples *samples = context;
    union pc_decoded decoded;
    int result = pc_tally_record(&samples->tally, samples->capture, record, &decoded);
    if (result == -ENOMEM)
        keep_first_error(samples, result);
    else if (result == 0 && record->type == PERF_RECORD_SAMPLE)
        put_sample(samples, &decoded.sample);
    else if (result == 0)
        take_sideband(samples, &decoded.sideband);
    if (samples->page.length >= PAGE_BYTES)
        keep_first_error(samples, send(samples));
}

static int finish(struct pc_jsonl_samples *samples)
{
    int result = send(samples) ?: samples->result;
    samples->result = 0;
    return result;
}

int pc_jsonl_samples_describe(struct pc_jsonl_samples **samples, struct pcollect_stream *stream,
                              const struct pcollect_capture *capture)
{
    if (!*samples) {
        if (!(*samples = calloc(1, sizeof **samples)))
            return -ENOMEM;
        pc_task_tree_init(&(*samples)->tasks, NULL);
    }
    struct pc_jsonl_samples *self = *samples;
    self->stream = stream;
    self->order.deliver = take_record;
    self->order.context = self;
    pc_order_flush(&self->order);
    self->capture = capture;
    return finish(self);
}

int pc_jsonl_samples_add(struct pc_jsonl_samples *samples, const struct pcollect_records *records)
{
    if (!samples)
        return 0;
    keep_first_error(samples, pc_order_feed(&samples->order, records));
    return finish(samples);
}

int pc_jsonl_samples_close(struct pc_jsonl_samples *samples)
{
    if (!samples)
        return 0;
    pc_order_flush(&samples->order);
    int result = finish(samples);
    pc_order_free(&samples->order);
    pc_tally_free(&samples->tally);
    pc_sample_json_free(&samples->json);
    pc_buffer_free(&samples->page);
    pc_task_tree_free(&samples->tasks);
    free(samples);
    return result;
}
