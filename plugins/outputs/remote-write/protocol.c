#include "plugins/outputs/remote-write/protocol.h"

#include "lib/base/wide.h"
#include "plugins/outputs/remote-write/snappy.h"
#include "plugins/outputs/series/names.h"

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

static size_t encode_key(struct pc_buffer *key, const struct pc_family *family,
                         const struct pcollect_label *labels, size_t count)
{
    size_t bound_at = key->length;
    (void)family;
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
        if (strcmp(label.name, "le") < 0) /* the protocol wants labels sorted */
            bound_at = key->length;
    }
    return bound_at;
}

static void encode_bound(struct pc_buffer *label, const char *value)
{
    encode_key(label, NULL, &(struct pcollect_label){"le", value}, 1);
}

static void add_sample(const struct pc_push_round *round, const struct pc_timeseries *series,
                       const struct pc_bound *bound, uint64_t bits)
{
    struct pc_push_queue *queue = round->queue;
    queue->scratch.length = 0;
    size_t length = series->key_length + (bound ? bound->label_length : 0);
    size_t room = length + FRAME_BYTES;
    uint8_t *entry = (uint8_t *)pc_buffer_reserve(&queue->scratch, room);
    uint8_t *end = (uint8_t *)pc_buffer_reserve(&queue->batch, room + FRAME_BYTES);
    if (!entry || !end) {
        queue->dropped_samples++;
        return;
    }
    PcPush__Point point = PC_PUSH__POINT__INIT, *list = &point;
    point.double_bits = bits;
    point.unix_ms = (int64_t)round->time_ms;
    PcPush__Series points = PC_PUSH__SERIES__INIT;
    points.points = &list;
    points.n_points = 1;
    length += pc_push__series__pack(
        &points, (uint8_t *)pc_timeseries_copy_key((char *)entry, series, bound));

    PcPush__Request request = PC_PUSH__REQUEST__INIT;
    request.series = &(ProtobufCBinaryData){length, entry};
    request.n_series = 1;
    queue->batch.length += pc_push__request__pack(&request, end);
    pc_push_queue_sample_added(queue);
}

static uint64_t bits_of(double value)
{
    uint64_t bits;
    memcpy(&bits, &value, sizeof(bits));
    return bits;
}

static void add(struct pc_push_round *round, const struct pc_family *family,
                const struct pc_timeseries *series)
{
    if (series->form == PC_FORM_VALUE)
        add_sample(round, series, NULL, bits_of(series->value));
    else if (series->form == PC_FORM_COUNT)
        add_sample(round, series, NULL, bits_of(pc_wide_to_double(series->count)));
    else
        for (size_t i = 0; i < family->bounds->count; i++)
            add_sample(round, series, &family->bounds->items[i],
                       bits_of((double)series->distribution->buckets[i]));
}

static bool has_bound(const struct pc_bounds *bounds, const struct pc_bound *bound)
{
    for (size_t i = 0; bounds && i < bounds->count; i++)
        if (bounds->items[i].label_length == bound->label_length &&
            memcmp(bounds->items[i].label, bound->label, bound->label_length) == 0)
            return true;
    return false;
}

static void add_stale(struct pc_push_round *round, const struct pc_family *family,
                      const struct pc_timeseries *series, const struct pc_bounds *kept)
{
    if (series->form != PC_FORM_BUCKETS) {
        add_sample(round, series, NULL, STALE_MARKER);
        return;
    }
    for (size_t i = 0; i < family->bounds->count; i++)
        if (!has_bound(kept, &family->bounds->items[i]))
            add_sample(round, series, &family->bounds->items[i], STALE_MARKER);
}

const struct pc_push_format pc_remote_write_format = {
    .protocol = {.format = "remote_write",
                 .headers = headers,
                 .make_body = make_body,
                 .is_retried = is_retried},
    .encoding = {.key = encode_key, .bound = encode_bound},
    .figures = PC_PUSH_FIGURES("remote_write_"),
    .add = add,
    .add_stale = add_stale};
