#include "plugins/outputs/push/queue.h"

#include <request.pb-c.h>
#include <snappy-c.h>
#include <stdlib.h>

#define STALE_MARKER UINT64_C(0x7ff0000000000002)

/* A request stays within what receivers take by default. */
enum { BATCH_SAMPLES = 2000, BATCH_BYTES = 512 * 1024, FRAME_BYTES = 32 };
enum { SNAPPY_MEMORY = 512 * 1024 }; /* it takes under 200 KiB, and malloc pads that */

void pc_push_encode_key(struct pc_buffer *key, const struct pcollect_label *labels, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        PcPush__Label label = PC_PUSH__LABEL__INIT, *list = &label;
        PcPush__Series series = PC_PUSH__SERIES__INIT;
        label.name = (char *)labels[i].name;
        label.value = (char *)labels[i].value;
        series.labels = &list;
        series.n_labels = 1;
        char *end = pc_buffer_reserve(key, strlen(label.name) + strlen(label.value) + FRAME_BYTES);
        if (end)
            key->length += pc_push__series__pack(&series, (uint8_t *)end);
    }
}

static void remove_after(struct pc_push_queue *queue, struct pc_push_request *before,
                         bool delivered)
{
    struct pc_push_request **link = before ? &before->next : &queue->first, *request = *link;
    *link = request->next;
    if (queue->last == request)
        queue->last = before;
    queue->bytes -= sizeof(*request) + request->size;
    *(delivered ? &queue->sent_samples : &queue->dropped_samples) += request->samples;
    free(request);
}

void pc_push_queue_remove_first(struct pc_push_queue *queue, bool delivered)
{
    remove_after(queue, NULL, delivered);
}

/* Totals are cumulative, so the newest request is worth the most. `spared` is that one, or NULL
 * while it is yet to be made. */
static bool drop_oldest(struct pc_push_queue *queue, const struct pc_push_request *spared)
{
    struct pc_push_request *kept = queue->first_in_flight ? queue->first : NULL;
    const struct pc_push_request *oldest = kept ? kept->next : queue->first;
    if (!oldest || oldest == spared)
        return false;
    remove_after(queue, kept, false);
    return true;
}

/* snappy is C++: where it gets no memory it throws, which would end the process. So its room is
 * held between calls, or queued requests would take that apart for good. */
static bool compress_in_room(struct pc_push_queue *queue, char *body, size_t *size)
{
    if (!queue->snappy_room && !(queue->snappy_room = malloc(SNAPPY_MEMORY)))
        return false;
    free(queue->snappy_room);
    snappy_status status = snappy_compress(queue->batch.data, queue->batch.length, body, size);
    queue->snappy_room = malloc(SNAPPY_MEMORY);
    return status == SNAPPY_OK;
}

static struct pc_push_request *compress_batch(struct pc_push_queue *queue)
{
    size_t size = snappy_max_compressed_length(queue->batch.length);
    queue->scratch.length = 0;
    char *body = pc_buffer_reserve(&queue->scratch, size);
    if (!body || !compress_in_room(queue, body, &size))
        return NULL;
    struct pc_push_request *request = malloc(sizeof(*request) + size);
    if (request) {
        *request = (struct pc_push_request){.samples = queue->batch_samples, .size = size};
        memcpy(request->body, body, size);
    }
    return request;
}

static void seal_batch(struct pc_push_queue *queue)
{
    struct pc_push_request *request = compress_batch(queue);
    while (!request && drop_oldest(queue, NULL))
        request = compress_batch(queue);
    if (request) {
        *(queue->last ? &queue->last->next : &queue->first) = request;
        queue->last = request;
        queue->bytes += sizeof(*request) + request->size;
        while (queue->bytes > queue->limit && drop_oldest(queue, request))
            continue;
    } else {
        queue->dropped_samples += queue->batch_samples;
    }
    queue->batch.length = queue->batch_samples = 0;
}

static void add(struct pc_push_queue *queue, const struct pc_timeseries *series, uint64_t bits,
                uint64_t time_ms)
{
    queue->scratch.length = 0;
    size_t room = (size_t)series->key_length + FRAME_BYTES;
    uint8_t *entry = (uint8_t *)pc_buffer_reserve(&queue->scratch, room);
    uint8_t *end = (uint8_t *)pc_buffer_reserve(&queue->batch, room + FRAME_BYTES);
    if (!entry || !end) {
        queue->dropped_samples++;
        return;
    }
    PcPush__Point point = PC_PUSH__POINT__INIT, *list = &point;
    point.double_bits = bits;
    point.unix_ms = (int64_t)time_ms;
    PcPush__Series points = PC_PUSH__SERIES__INIT;
    points.points = &list;
    points.n_points = 1;
    size_t length = series->key_length;
    length += pc_push__series__pack(&points, mempcpy(entry, series->key, length));

    PcPush__Request request = PC_PUSH__REQUEST__INIT;
    request.series = &(ProtobufCBinaryData){length, entry};
    request.n_series = 1;
    queue->batch.length += pc_push__request__pack(&request, end);
    if (++queue->batch_samples == BATCH_SAMPLES || queue->batch.length >= BATCH_BYTES)
        seal_batch(queue);
}

void pc_push_queue_add(struct pc_push_queue *queue, const struct pc_timeseries *series,
                       uint64_t time_ms)
{
    double value = series->is_count ? (double)series->count : series->value;
    uint64_t bits;
    memcpy(&bits, &value, sizeof(bits));
    add(queue, series, bits, time_ms);
}

void pc_push_queue_add_stale(struct pc_push_queue *queue, const struct pc_timeseries *series,
                             uint64_t time_ms)
{
    add(queue, series, STALE_MARKER, time_ms);
}

const struct pc_push_request *pc_push_queue_next(struct pc_push_queue *queue)
{
    if (!queue->first && queue->batch_samples > 0)
        seal_batch(queue);
    return queue->first;
}

void pc_push_queue_clear(struct pc_push_queue *queue)
{
    while (queue->first)
        remove_after(queue, NULL, false);
    queue->dropped_samples += queue->batch_samples;
    queue->batch_samples = 0;
    pc_buffer_free(&queue->batch);
    pc_buffer_free(&queue->scratch);
    free(queue->snappy_room);
    queue->snappy_room = NULL;
}
