/* libsnappy must read back whatever remote_write compresses. */
#include "plugins/outputs/remote-write/snappy.h"

#include <setjmp.h>
#include <snappy-c.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdlib.h>

#include <cmocka.h>

enum { LARGEST = 300 * 1000 };

static unsigned short seed[3] = {1, 2, 3};
static char data[LARGEST], restored[LARGEST];

static size_t random_below(size_t limit)
{
    return (size_t)nrand48(seed) % limit;
}

/* Returns the compressed size. The input ends where `restored` does, so ASan sees an overread. */
static size_t round_trip(size_t size)
{
    struct pc_buffer block = {0};
    pc_snappy_compress(&block, memcpy(restored + LARGEST - size, data, size), size);
    memset(restored, 0, size);
    size_t restored_size = sizeof(restored), compressed = block.length;
    assert_int_equal(snappy_uncompress(block.data, block.length, restored, &restored_size),
                     SNAPPY_OK);
    assert_int_equal(restored_size, size);
    assert_memory_equal(restored, data, size);
    assert_true(compressed <= size + size / 32 + 16);
    pc_buffer_free(&block);
    return compressed;
}

static void noise_survives_at_every_length_of_literal(void **state)
{
    (void)state;
    for (size_t i = 0; i < LARGEST; i++)
        data[i] = (char)(random_below(1 << 16) >> 8);
    for (size_t size = 0; size <= 300; size++)
        round_trip(size);
    for (size_t size = 65534; size <= 65538; size++)
        round_trip(size);
    round_trip(LARGEST);
}

static void repeats_survive_at_any_length_and_distance(void **state)
{
    (void)state;
    for (int round = 0; round < 100; round++) {
        size_t size = 1 + random_below(round % 10 ? 5000 : LARGEST);
        size_t reach = (size_t)2 << random_below(18), longest = (size_t)4 << random_below(8);
        for (size_t at = 0; at < size;) {
            size_t distance = random_below(2) ? 1 + random_below(reach) : SIZE_MAX;
            for (size_t left = 1 + random_below(longest); left > 0 && at < size; left--, at++)
                data[at] = (char)(distance <= at ? data[at - distance] : (char)random_below(256));
        }
        round_trip(size);
    }
}

static void a_run_takes_three_bytes_for_every_64(void **state)
{
    (void)state;
    memset(data, 'x', LARGEST);
    /* Three bytes of length, and two for the first 'x'. */
    assert_int_equal(round_trip(1 + 64 * 4000), 3 + 2 + 3 * 4000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(noise_survives_at_every_length_of_literal),
                                       cmocka_unit_test(repeats_survive_at_any_length_and_distance),
                                       cmocka_unit_test(a_run_takes_three_bytes_for_every_64)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
