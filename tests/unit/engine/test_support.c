#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include "lib/base/cpuset.h"
#include "lib/base/map.h"
#include "lib/base/suggest.h"

#include <cmocka.h>
#include <errno.h>
#include <stdlib.h>

static void a_map_agrees_with_an_array_through_random_changes(void **state)
{
    enum { KEYS = 300 };
    static int keys[KEYS];
    bool held[KEYS] = {false};
    struct pc_map map = {0};
    unsigned seed = 1;
    (void)state;
    for (int step = 0; step < 20000; step++) {
        int key = rand_r(&seed) % KEYS, probe = rand_r(&seed) % KEYS;
        keys[key] = key;
        held[key] = rand_r(&seed) % 2;
        if (held[key])
            assert_int_equal(pc_map_put(&map, &keys[key], sizeof(key), &keys[key]), 0);
        else
            pc_map_remove(&map, &key, sizeof(key));
        assert_ptr_equal(pc_map_get(&map, &probe, sizeof(probe)),
                         held[probe] ? &keys[probe] : NULL);
    }
    pc_map_free(&map);
}

static void random_cpu_sets_survive_being_written_and_read(void **state)
{
    unsigned seed = 2;
    (void)state;
    for (int round = 0; round < 200; round++) {
        struct pc_cpuset set = {{0}}, parsed;
        struct pc_buffer text = {0};
        for (int i = rand_r(&seed) % 300; i > 0; i--)
            pc_cpuset_add(&set, rand_r(&seed) % (round % 2 ? 200 : PC_MAX_CPUS));
        pc_cpuset_format(&set, &text);
        assert_int_equal(pc_cpuset_parse(&parsed, pc_buffer_string(&text)), 0);
        assert_memory_equal(&set, &parsed, sizeof(set));
        pc_buffer_free(&text);
    }
}

static void bad_cpu_lists_are_refused(void **state)
{
    struct pc_cpuset set;
    (void)state;
    assert_int_equal(pc_cpuset_parse(&set, "3-1"), -EINVAL);
    assert_int_equal(pc_cpuset_parse(&set, "1,,2"), -EINVAL);
    assert_int_equal(pc_cpuset_parse(&set, "-1"), -EINVAL);
    assert_int_equal(pc_cpuset_parse(&set, "0-8192"), -ERANGE);
    assert_int_equal(pc_cpuset_parse(&set, "99999999999999999999999"), -ERANGE);
}

static void only_a_near_name_is_suggested(void **state)
{
    struct pc_suggestion near = {.typed = "cylces"}, far = {.typed = "bananas"};
    (void)state;
    pc_suggest(&near, "cycles-t");
    pc_suggest(&near, "cycles");
    pc_suggest(&far, "cycles");
    assert_string_equal(pc_suggestion_hint(&near), "; did you mean 'cycles'?");
    assert_string_equal(pc_suggestion_hint(&far), "");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_map_agrees_with_an_array_through_random_changes),
        cmocka_unit_test(random_cpu_sets_survive_being_written_and_read),
        cmocka_unit_test(bad_cpu_lists_are_refused),
        cmocka_unit_test(only_a_near_name_is_suggested),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
