/*
 * A batch is a whole request at all times. Each round of samples is a ResourceMetrics, with one
 * ScopeMetrics, which has a Metric for each family, whose data has the points. A point goes at the
 * end of all four, and their lengths are then written again.
 */
#include "plugins/outputs/otlp/protocol.h"

#include "lib/base/clock.h"
#include "lib/base/escape.h"
#include "lib/base/wide.h"
#include "plugins/outputs/otlp/names.h"
#include "plugins/outputs/otlp/resource.h"
#include "plugins/outputs/otlp/transport.h"
#include "plugins/outputs/series/bounds.h"
#include "plugins/outputs/series/origin.h"

#include <messages.pb-c.h>

/* The open messages, as indexes of a round's marks. */
enum level { RESOURCE, SCOPE, METRIC, DATA };

enum field {
    REQUEST_RESOURCE_METRICS = 1,
    RESOURCE_SCOPE_METRICS = 2,
    SCOPE_METRIC = 2,
    METRIC_GAUGE = 5,
    METRIC_SUM = 7,
    METRIC_HISTOGRAM = 9,
    DATA_POINT = 1
};

enum { CUMULATIVE = 2, NO_RECORDED_VALUE = 1 };
/* A tag, and a length that is padded so that it can grow in place. */
enum { LENGTH_DELIMITED = 2, FRAME_BYTES = 5 };
/* More than a Number takes. */
enum { NUMBER_BYTES = 32 };

static void append_message(struct pc_buffer *out, const ProtobufCMessage *message)
{
    char *end = pc_buffer_reserve(out, protobuf_c_message_get_packed_size(message));
    if (end)
        out->length += protobuf_c_message_pack(message, (uint8_t *)end);
}

static size_t open_frame(struct pc_buffer *out, enum field field)
{
    size_t mark = out->length;
    pc_buffer_append(out, (char[FRAME_BYTES]){(char)(field << 3 | LENGTH_DELIMITED)}, FRAME_BYTES);
    return mark;
}

/* Makes the frame reach to the end of the buffer. */
static void stretch_frame(struct pc_buffer *out, size_t mark)
{
    size_t length = out->length - mark - FRAME_BYTES;
    for (size_t i = 1; i < FRAME_BYTES; i++, length >>= 7)
        out->data[mark + i] = (char)((length & 0x7f) | (i + 1 < FRAME_BYTES ? 0x80 : 0));
}

struct attribute {
    PcOtlp__Attribute message;
    PcOtlp__Text text;
};

static PcOtlp__Attribute *make_attribute(struct attribute *room, const char *name, const char *text)
{
    *room = (struct attribute){PC_OTLP__ATTRIBUTE__INIT, PC_OTLP__TEXT__INIT};
    room->message.key = (char *)name;
    room->message.value = &room->text;
    room->text.text = (char *)text;
    return &room->message;
}

static void append_resource(struct pc_buffer *out, const struct pc_otlp_resource *resource)
{
    struct attribute rooms[PC_OTLP_MOST_ATTRIBUTES];
    struct pc_buffer texts[PC_OTLP_MOST_ATTRIBUTES] = {0};
    PcOtlp__Attribute *list[PC_OTLP_MOST_ATTRIBUTES];
    PcOtlp__Resource message = PC_OTLP__RESOURCE__INIT;
    PcOtlp__ResourceHead head = PC_OTLP__RESOURCE_HEAD__INIT;
    for (size_t i = 0; i < resource->count; i++) {
        /* One text that is not UTF-8 would make a receiver refuse every request. */
        pc_escape_utf8(&texts[i], resource->attributes[i].value);
        list[i] =
            make_attribute(&rooms[i], resource->attributes[i].name, pc_buffer_string(&texts[i]));
        out->failed |= texts[i].failed;
    }
    message.attributes = list;
    message.n_attributes = resource->count;
    head.resource = &message;
    append_message(out, &head.base);
    for (size_t i = 0; i < resource->count; i++)
        pc_buffer_free(&texts[i]);
}

/* How many bytes are the resource's, then those, then the scope's. */
static void describe_source(struct pc_buffer *source, const struct pcollect_host *host,
                            const struct pcollect_run *run, const char *host_name)
{
    struct pc_otlp_resource resource = {0};
    size_t resource_size = 0;
    pc_buffer_append(source, &resource_size, sizeof(resource_size));
    source->failed |= pc_otlp_resource_parse(&resource, host->option(host, "resource"), NULL) < 0;
    pc_otlp_resource_complete(&resource, run, host_name, host->version);
    append_resource(source, &resource);
    pc_arena_free(&resource.arena);
    if (source->failed)
        return;
    resource_size = source->length - sizeof(resource_size);
    memcpy(source->data, &resource_size, sizeof(resource_size));

    PcOtlp__Scope scope = PC_OTLP__SCOPE__INIT;
    PcOtlp__ScopeHead head = PC_OTLP__SCOPE_HEAD__INIT;
    scope.name = (char *)"pcollect";
    scope.version = (char *)host->version;
    head.scope = &scope;
    append_message(source, &head.base);
}

/* The series' name, which only tells it from others, and then its attributes. */
static size_t encode_key(struct pc_buffer *key, const struct pc_family *family,
                         const struct pcollect_label *labels, size_t count)
{
    pc_buffer_append(key, family->name, strlen(family->name) + 1);
    size_t attributes_at = key->length;
    for (size_t i = 0; i < count; i++) {
        if (strcmp(labels[i].name, "__name__") == 0 || pc_otlp_resource_takes(labels[i].name))
            continue;
        struct attribute room;
        PcOtlp__Attribute *attribute = make_attribute(&room, labels[i].name, labels[i].value);
        PcOtlp__NumberAttributes of_number = PC_OTLP__NUMBER_ATTRIBUTES__INIT;
        PcOtlp__HistogramAttributes of_histogram = PC_OTLP__HISTOGRAM_ATTRIBUTES__INIT;
        of_number.attributes = of_histogram.attributes = &attribute;
        of_number.n_attributes = of_histogram.n_attributes = 1;
        append_message(key, family->bounds ? &of_histogram.base : &of_number.base);
    }
    return attributes_at;
}

static void open_resource(struct pc_push_round *round)
{
    struct pc_buffer *batch = &round->queue->batch;
    size_t size;
    memcpy(&size, round->source->data, sizeof(size));
    const char *resource = round->source->data + sizeof(size);
    round->marks[RESOURCE] = open_frame(batch, REQUEST_RESOURCE_METRICS);
    pc_buffer_append(batch, resource, size);
    round->marks[SCOPE] = open_frame(batch, RESOURCE_SCOPE_METRICS);
    pc_buffer_append(batch, resource + size, round->source->length - sizeof(size) - size);
}

static void open_metric(struct pc_push_round *round, const struct pc_family *family)
{
    struct pc_buffer *batch = &round->queue->batch, *texts = &round->queue->scratch;
    texts->length = 0;
    texts->failed = false;
    pc_otlp_append_name(texts, family);
    pc_buffer_char(texts, '\0');
    size_t unit_at = texts->length;
    pc_otlp_append_unit(texts, family);
    if (!pc_buffer_string(texts)) {
        batch->failed = true;
        return;
    }
    PcOtlp__MetricHead head = PC_OTLP__METRIC_HEAD__INIT;
    head.name = texts->data;
    head.description = (char *)family->help;
    head.unit = texts->data[unit_at] ? texts->data + unit_at : NULL;
    round->marks[METRIC] = open_frame(batch, SCOPE_METRIC);
    append_message(batch, &head.base);

    PcOtlp__DataHead data = PC_OTLP__DATA_HEAD__INIT;
    data.temporality = CUMULATIVE;
    data.has_is_monotonic = data.is_monotonic = !family->bounds && !family->may_fall;
    round->marks[DATA] = open_frame(batch, family->bounds    ? METRIC_HISTOGRAM
                                           : family->counter ? METRIC_SUM
                                                             : METRIC_GAUGE);
    if (family->counter || family->bounds)
        append_message(batch, &data.base);
}

static uint64_t start_of(const struct pc_push_round *round, const struct pc_timeseries *series,
                         uint64_t time_ms)
{
    uint64_t start_ms = pc_origin_of(series).start_ns / PC_MILLISECOND ?: round->start_ms;
    return (start_ms < time_ms ? start_ms : time_ms) * PC_MILLISECOND;
}

/* A count that 63 bits do not hold goes as a double. */
static void append_number(struct pc_push_round *round, const struct pc_family *family,
                          const struct pc_timeseries *series, uint64_t time_ms, unsigned flags)
{
    struct pc_buffer *batch = &round->queue->batch;
    PcOtlp__Number point = PC_OTLP__NUMBER__INIT;
    point.has_start_ns = family->counter;
    point.start_ns = start_of(round, series, time_ms);
    point.time_ns = time_ms * PC_MILLISECOND;
    point.has_integer = series->form == PC_FORM_COUNT && pc_wide_fits(series->count, true);
    point.has_real = !point.has_integer;
    if (point.has_integer)
        point.integer = (int64_t)series->count.low;
    else
        point.real =
            series->form == PC_FORM_COUNT ? pc_wide_to_double(series->count) : series->value;
    point.has_flags = flags != 0;
    point.flags = flags;
    char *end = pc_buffer_reserve(batch, NUMBER_BYTES);
    if (end)
        batch->length += pc_otlp__number__pack(&point, (uint8_t *)end);
}

static void append_histogram(struct pc_push_round *round, const struct pc_family *family,
                             const struct pc_timeseries *series, uint64_t time_ms, unsigned flags)
{
    uint64_t counts[PC_MOST_BOUNDS + 1];
    double bounds[PC_MOST_BOUNDS + 1];
    const struct pc_distribution *values = series->distribution;
    PcOtlp__Histogram point = PC_OTLP__HISTOGRAM__INIT;
    for (size_t i = 0; i < family->bounds->count; i++) {
        counts[i] = values->buckets[i] - point.count;
        point.count = values->buckets[i];
        bounds[i] = family->bounds->items[i].value;
    }
    point.bucket_counts = counts;
    point.n_bucket_counts = family->bounds->count;
    point.bounds = bounds;
    point.n_bounds = family->bounds->count - 1;
    point.start_ns = start_of(round, series, time_ms);
    point.time_ns = time_ms * PC_MILLISECOND;
    point.has_sum = values->min >= 0; /* the protocol wants only a sum that never falls */
    point.sum = values->sum;
    point.has_min = point.has_max = point.count > 0;
    point.min = values->min;
    point.max = values->max;
    point.has_flags = flags != 0;
    point.flags = flags;
    append_message(&round->queue->batch, &point.base);
}

static void add_point(struct pc_push_round *round, const struct pc_family *family,
                      const struct pc_timeseries *series, uint64_t time_ms, unsigned flags)
{
    struct pc_push_queue *queue = round->queue;
    struct pc_buffer *batch = &queue->batch;
    size_t length_before = batch->length;
    /* A batch that was full has become a request, with all that was open. */
    if (length_before == 0)
        round->family = NULL;
    if (!round->family)
        open_resource(round);
    if (round->family != family)
        open_metric(round, family);
    size_t point = open_frame(batch, DATA_POINT);
    pc_buffer_append(batch, series->key + series->bound_at, series->key_length - series->bound_at);
    (family->bounds ? append_histogram : append_number)(round, family, series, time_ms, flags);
    if (batch->failed) {
        batch->failed = false;
        batch->length = length_before;
        round->family = NULL;
        queue->dropped_samples++;
        return;
    }
    round->family = family;
    stretch_frame(batch, point);
    for (enum level level = RESOURCE; level <= DATA; level++)
        stretch_frame(batch, round->marks[level]);
    pc_push_queue_sample_added(queue);
}

static void add(struct pc_push_round *round, const struct pc_family *family,
                const struct pc_timeseries *series)
{
    add_point(round, family, series, round->time_ms, 0);
}

/* The marker has the last value, from which a receiver learns which buckets end. A histogram that
 * gets other buckets ends just before its first point with those. */
static void add_stale(struct pc_push_round *round, const struct pc_family *family,
                      const struct pc_timeseries *series, const struct pc_bounds *kept)
{
    if (!kept || kept->count != family->bounds->count)
        add_point(round, family, series, round->time_ms - (kept != NULL), NO_RECORDED_VALUE);
}

static const char *const headers[] = {"Content-Encoding: gzip",
                                      "Content-Type: application/x-protobuf", NULL};

const struct pc_push_format pc_otlp_format = {
    .protocol = {.format = "otlp",
                 .headers = headers,
                 .default_path = "/v1/metrics",
                 .make_body = pc_otlp_make_body,
                 .is_retried = pc_otlp_is_retried,
                 .read_answer = pc_otlp_read_answer},
    .encoding = {.key = encode_key, .cgroup_label = pc_otlp_cgroup_attribute, .dated = true},
    .figures = PC_PUSH_FIGURES("otlp_"),
    .describe_source = describe_source,
    .add = add,
    .add_stale = add_stale};
