#include "plugins/outputs/remote-write/protocol.h"

#include "plugins/outputs/remote-write/snappy.h"

#include <request.pb-c.h>

#define STALE_MARKER UINT64_C(0x7ff0000000000002)

enum { FRAME_BYTES = 32 }; /* more than the tags, lengths and numbers around a message's strings */

static void make_body(struct pc_buffer *body, const struct pc_buffer *batch)
{
    pc_snappy_compress(body, batch->data, batch->length);
}

/* The protocol asks for a retry after 5xx, allows one after 429 and forbids one after other 4xx. */
static bool is_retried(long status)
{
    return status == 429 || status >= 500;
}

static const char *const headers[] = {"Content-Encoding: snappy",
                                      "Content-Type: application/x-protobuf",
                                      "X-Prometheus-Remote-Write-Version: 0.1.0", NULL};

const struct pc_push_protocol pc_remote_write_protocol = {
    .format = "remote_write", .headers = headers, .make_body = make_body, .is_retried = is_retried};

void pc_remote_write_encode_key(struct pc_buffer *key, const struct pcollect_label *labels,
                                size_t count)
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
    pc_push_queue_sample_added(queue);
}

void pc_remote_write_add(struct pc_push_queue *queue, const struct pc_timeseries *series,
                         uint64_t time_ms)
{
    double value = series->is_count ? (double)series->count : series->value;
    uint64_t bits;
    memcpy(&bits, &value, sizeof(bits));
    add(queue, series, bits, time_ms);
}

void pc_remote_write_add_stale(struct pc_push_queue *queue, const struct pc_timeseries *series,
                               uint64_t time_ms)
{
    add(queue, series, STALE_MARKER, time_ms);
}
