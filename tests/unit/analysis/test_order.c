#include "lib/recording/order.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>

#include <cmocka.h>

enum { RINGS = 7, LARGEST_RECORD = 65528 };

struct stamped {
    struct perf_event_header header;
    uint64_t time, serial;
    char padding[LARGEST_RECORD - 24];
};

struct log {
    uint64_t added, delivered, time, serial, disorders;
};

static void take(void *context, const struct perf_event_header *record)
{
    struct log *log = context;
    const uint64_t *words = (const void *)record;
    log->disorders += words[1] < log->time || (words[1] == log->time && words[2] < log->serial);
    log->time = words[1];
    log->serial = words[2];
    log->delivered++;
}

static void add(struct pc_order *order, uint64_t time, uint16_t size)
{
    static struct stamped record;
    record.header.size = size;
    record.time = time;
    record.serial = ((struct log *)order->context)->added++;
    assert_int_equal(pc_order_add(order, &record.header, time), 0);
}

/* Time goes on while the rings are drained one after the other. */
static void rings_merge_in_order_and_in_bounded_memory(void **state)
{
    (void)state;
    struct log log = {0};
    struct pc_order order = {.deliver = take, .context = &log};
    uint64_t now = 0, drained[RINGS] = {0};
    unsigned seed = 1;
    for (int round = 0; round < 500; round++) {
        for (int ring = 0; ring < RINGS; ring++) {
            now += (unsigned)rand_r(&seed) % 50;
            for (uint64_t time = drained[ring] + 1; time <= now; time += rand_r(&seed) % 4)
                add(&order, time,
                    rand_r(&seed) % 500 ? 24 + rand_r(&seed) % 20 * 8 : LARGEST_RECORD);
            drained[ring] = now;
        }
        pc_order_end_round(&order);
        assert_in_range(order.blocks, 0, 16);
    }
    pc_order_flush(&order);
    assert_int_equal(log.delivered, log.added);
    assert_int_equal(log.disorders, 0);
    assert_int_equal(order.late, 0);
    pc_order_free(&order);
}

static void without_rounds_memory_is_capped_and_lateness_counted(void **state)
{
    (void)state;
    struct log log = {0};
    struct pc_order order = {.deliver = take, .context = &log, .most_bytes = 1 << 20};
    for (uint64_t time = 10; time < 10000; time++) {
        add(&order, time, 1024);
        assert_in_range(order.blocks, 1, 4);
    }
    add(&order, 5, 24);
    pc_order_flush(&order);
    assert_int_equal(log.delivered, log.added);
    assert_int_equal(order.late, 1);
    add(&order, 20000, 24);
    pc_order_free(&order);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(rings_merge_in_order_and_in_bounded_memory),
        cmocka_unit_test(without_rounds_memory_is_capped_and_lateness_counted),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
