#include "lib/files/queue.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdlib.h>

#include <cmocka.h>

enum { ENTRIES = 400, LARGEST = 700000, PERIOD = 251 };

static char pattern[LARGEST + PERIOD];

/* Entries of any size come out whole and in order, however the writes are cut. */
static void what_goes_in_comes_out(void **state)
{
    struct pc_queue queue = {0};
    struct pc_step step;
    size_t ends[ENTRIES], added = 0, taken = 0, count = 0, passed = 0, whole = 0;
    unsigned seed = 1;
    (void)state;
    for (size_t i = 0; i < sizeof(pattern); i++)
        pattern[i] = (char)(i % PERIOD);
    while (passed < ENTRIES) {
        size_t size = (size_t)rand_r(&seed) % (rand_r(&seed) % 8 ? 3000 : LARGEST) + 1;
        if (count < ENTRIES && rand_r(&seed) % 3 == 0) {
            size = rand_r(&seed) % 10 ? size : 0;
            assert_true(pc_queue_add(&queue, size ? PC_ENTRY_BYTES : PC_ENTRY_ROTATE,
                                     pattern + added % PERIOD, size) >= 0);
            ends[count++] = added += size;
        } else if (!pc_queue_peek(&queue, &step)) {
            pc_queue_release(&queue);
            pc_queue_trim(&queue);
        } else if (step.kind == PC_ENTRY_ROTATE) {
            assert_int_equal(ends[passed++], taken);
            pc_queue_advance(&queue, 0);
        } else {
            size = size < step.length ? size : step.length;
            assert_memory_equal(step.data, pattern + taken % PERIOD, size);
            pc_queue_advance(&queue, size);
            for (taken += size; passed < count && ends[passed] > whole && ends[passed] <= taken;)
                whole = ends[passed++];
            assert_int_equal(queue.torn, taken - whole);
        }
    }
    assert_int_equal(taken, added);
    assert_int_equal(queue.moves, 0);
    pc_queue_free(&queue);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(what_goes_in_comes_out)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
