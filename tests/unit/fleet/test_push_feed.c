#include "plugins/outputs/remote-write/protocol.h"
#include "tests/unit/fleet/made_counts.h"

#include <request.pb-c.h>

enum { MILLISECOND = 1000000, HOUR_MS = 3600 * 1000 };

static struct pcollect_reading readings[] = {{&cycles, &cpus[0], .total_count = 1},
                                             {&cycles, &cpus[1], .total_count = 1}};

static void describe(struct pc_buffer *text, const ProtobufCBinaryData *entry)
{
    PcPush__Series *series = pc_push__series__unpack(NULL, entry->len, entry->data);
    assert_non_null(series);
    bool stale = series->points[0]->double_bits == UINT64_C(0x7ff0000000000002);
    if (strcmp(series->labels[0]->value, "pcollect_cycles_total") == 0)
        pc_buffer_printf(text, "%scpu%s@%lld ", stale ? "stale:" : "", series->labels[1]->value,
                         (long long)series->points[0]->unix_ms);
    pc_push__series__free_unpacked(series, NULL);
}

/* Feeds an interval, and compares what it queues for `cycles`. */
static void expect(struct pc_push_feed *feed, uint64_t time_ms, size_t count, const char *expected)
{
    struct pcollect_counts counts = made_counts(readings, count, count);
    struct pc_buffer text = {0}, *batch = &feed->queue.batch;
    counts.time_ns = time_ms * MILLISECOND;
    batch->length = 0;
    assert_int_equal(pc_push_feed_counts(feed, NULL, &counts), 0);
    PcPush__Request *request = pc_push__request__unpack(NULL, batch->length, (void *)batch->data);
    assert_non_null(request);
    for (size_t i = 0; i < request->n_series; i++)
        describe(&text, &request->series[i]);
    assert_string_equal(pc_buffer_string(&text), expected);
    pc_push__request__free_unpacked(request, NULL);
    pc_buffer_free(&text);
}

static void a_series_that_stops_gets_one_stale_marker(void **state)
{
    (void)state;
    struct pc_push_feed *feed = pc_push_feed_new(&pc_remote_write_format);
    expect(feed, 1, 2, "cpu0@1 cpu1@1 ");
    readings[1].status = PCOLLECT_STATUS_NOT_COUNTED;
    expect(feed, 2, 2, "cpu0@2 stale:cpu1@2 ");
    expect(feed, 3, 2, "cpu0@3 ");
    readings[1].status = PCOLLECT_STATUS_OK;
    expect(feed, 4, 2, "cpu0@4 cpu1@4 ");
    expect(feed, 5, 1, "cpu0@5 stale:cpu1@5 ");
    pc_push_feed_free(feed);
}

static void a_clock_that_steps_back_is_waited_for_unless_it_was_far_off(void **state)
{
    (void)state;
    struct pc_push_feed *feed = pc_push_feed_new(&pc_remote_write_format);
    expect(feed, HOUR_MS, 1, "cpu0@3600000 ");
    expect(feed, HOUR_MS - 5000, 1, "");
    expect(feed, HOUR_MS, 1, "");
    expect(feed, HOUR_MS + 1, 1, "cpu0@3600001 ");
    expect(feed, 9, 1, "cpu0@9 ");
    pc_push_feed_free(feed);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_series_that_stops_gets_one_stale_marker),
        cmocka_unit_test(a_clock_that_steps_back_is_waited_for_unless_it_was_far_off)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
