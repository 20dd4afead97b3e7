#include "plugins/outputs/jsonl/samples.h"

#include "lib/base/clock.h"
#include "lib/base/escape.h"
#include "lib/base/format.h"
#include "lib/recording/order.h"
#include "lib/recording/sample_json.h"
#include "lib/recording/tasks.h"
#include "plugins/outputs/jsonl/labels.h"

#include <errno.h>
#include <stdlib.h>

enum { PAGE_BYTES = 64 << 10 };

struct pc_jsonl_samples {
    struct pcollect_stream *stream;
    const struct pcollect_capture *capture;
    struct pc_order order;
    struct pc_tally tally;
    struct pc_sample_json json;
    struct pc_sample_labels labels;
    int result;

    struct pc_buffer page;
    uint64_t on_page, dropped;     /* samples, lost ones included */
    struct pc_buffer unsent_notes; /* a copy of their lines on the page */

    struct pc_task_tree tasks;
};

static void keep_first_error(struct pc_jsonl_samples *samples, int result)
{
    samples->result = samples->result ?: result;
}

/* Starts a line that is not a sample's. `event` may be NULL. */
static void begin_line(struct pc_jsonl_samples *samples, const struct pcollect_capture_event *event,
                       uint64_t time_ns)
{
    struct pc_buffer *page = &samples->page;
    char time[PC_NUMBER_SIZE];
    time_ns += samples->tally.ledger.wall_shift;
    pc_buffer_printf(page, "{\"time\":%.*s", (int)(pc_format_seconds(time, time_ns, 9) - time),
                     time);
    if (event) {
        pc_buffer_text(page, ",\"group\":");
        pc_escape_json(page, event->group);
        pc_buffer_text(page, ",\"event\":");
        pc_escape_json(page, event->name);
    }
}

/* `event` is NULL for samples that this output dropped because its queue was full. */
static void put_loss(struct pc_jsonl_samples *samples, const struct pcollect_capture_event *event,
                     uint64_t time_ns, uint64_t lost)
{
    begin_line(samples, event, time_ns);
    pc_buffer_printf(&samples->page, ",\"lost\":%llu}\n", (unsigned long long)lost);
    samples->on_page += lost;
}

static void put_gap(struct pc_jsonl_samples *samples, const struct pcollect_note *note)
{
    const struct pcollect_gap *gap = &note->gap;
    uint64_t shift = samples->tally.ledger.wall_shift;
    begin_line(samples, NULL, note->time_ns);
    pc_buffer_printf(&samples->page, ",\"gap\":%llu,", (unsigned long long)gap->number);
    pc_put_gap_members(&samples->page, gap->start_ns + shift, gap->end_ns ? gap->end_ns + shift : 0,
                       gap->group, gap->reason);
    pc_buffer_text(&samples->page, "}\n");
}

static void put_shortfall(struct pc_jsonl_samples *samples, const struct pcollect_note *note)
{
    const struct pc_kept_count *count =
        pc_ledger_count_of(&samples->tally.ledger, note->count.event);
    if (!note->count.unsampled || !count || !pc_count_falls_short(count))
        return;
    begin_line(samples, note->count.event, note->time_ns);
    pc_buffer_printf(&samples->page, ",\"count\":%llu,\"unsampled\":%llu}\n",
                     (unsigned long long)count->counted, (unsigned long long)count->unsampled);
}

/* A note's line is kept until the stream has taken it, since no count of losses could stand for it.
 */
static void put_note(struct pc_jsonl_samples *samples, const struct pcollect_note *note)
{
    struct pc_buffer *page = &samples->page;
    size_t start = page->length;
    if (note->kind == PCOLLECT_NOTE_GAP)
        put_gap(samples, note);
    else if (note->kind == PCOLLECT_NOTE_COUNT)
        put_shortfall(samples, note);
    if (page->length > start && !page->failed && samples->unsent_notes.length < PAGE_BYTES / 2)
        pc_buffer_append(&samples->unsent_notes, page->data + start, page->length - start);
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
    if (result == 0)
        samples->unsent_notes.length = 0;
    else if (samples->unsent_notes.length)
        pc_buffer_append(page, samples->unsent_notes.data, samples->unsent_notes.length);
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
    const struct pc_buffer *labels =
        pc_sample_labels_of(&samples->labels, samples->capture, samples->tally.cgroup);
    for (size_t i = 0; i < samples->tally.shares.count; i++, samples->on_page++) {
        pc_sample_json_open(&samples->json, page, samples->capture, sample,
                            &samples->tally.shares.items[i], samples->tally.ledger.wall_shift,
                            labels);
        pc_put_cgroup_member(page, &samples->tally);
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
    else if (record->kind == PC_SIDEBAND_NOTE)
        put_note(samples, &record->note);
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
    pc_sample_labels_forget(&self->labels);
    pc_ledger_anchor(&self->tally.ledger, capture);
    return finish(self);
}

int pc_jsonl_samples_add(struct pc_jsonl_samples *samples, const struct pcollect_records *records)
{
    if (!samples)
        return 0;
    pc_kubelet_refresh(&samples->labels.kubelet);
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
    pc_sample_labels_free(&samples->labels);
    pc_buffer_free(&samples->page);
    pc_buffer_free(&samples->unsent_notes);
    pc_task_tree_free(&samples->tasks);
    free(samples);
    return result;
}
