#include "lib/analysis/profile/resolver.h"
#include "lib/base/clock.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>

#include <cmocka.h>

enum { ADDRESSES = 64, NO_SUCH_PID = 1 << 23 };

static void mappings_agree_with_a_table_of_every_address(void **state)
{
    (void)state;
    uint32_t versions = 0;
    unsigned seed = 1;
    uint64_t offsets[ADDRESSES] = {0}; /* 0: not mapped */
    struct pc_space *space = pc_space_new(&versions);
    struct pc_binary file = {.identity = &(struct pc_identity){.kind = PC_BINARY_FILE}};
    for (uint64_t turn = 1; turn < 2000; turn++) {
        uint64_t start = (unsigned)rand_r(&seed) % ADDRESSES;
        uint64_t end = start + (unsigned)rand_r(&seed) % (ADDRESSES - start + 1) / (1 + turn % 5);
        pc_space_map(&space, &versions, &(struct pc_mapping){start, end, turn * 1000, &file});
        for (uint64_t at = start; at < end; at++)
            offsets[at] = turn * 1000 + at - start;
        for (uint64_t at = 0; at < ADDRESSES; at++) {
            const struct pc_mapping *found = pc_space_find(space, at);
            assert_int_equal(found ? found->offset + at - found->start : 0, offsets[at]);
        }
    }
    pc_space_release(space);
}

static void map(struct pc_resolver *resolver, int32_t pid, const char *path)
{
    pc_resolver_apply(
        resolver,
        &(struct pc_sideband){
            .kind = PC_SIDEBAND_MAP,
            .pid = pid,
            .tid = pid,
            .map = {.start = 0x1000, .length = 0x1000, .path = path, .executable = true}});
}

static const char *name_in(struct pc_resolver *resolver, int32_t pid, int32_t tid)
{
    pc_resolve(resolver, pc_task_tree_thread(&resolver->tasks, pid, tid),
               &(struct pcollect_sample){.ip = 0x1010}, PERF_RECORD_MISC_USER, false);
    return resolver->binaries.frames.items[resolver->frames[0].place.frame]->name;
}

static void processes_keep_their_own_maps_over_time(void **state)
{
    (void)state;
    struct pc_resolver resolver;
    pc_resolver_init(&resolver, &(struct pc_symbol_sources){0});
    map(&resolver, 10, "[first]");
    pc_task_tree_fork(&resolver.tasks, 10, 11, 10, 10, true);
    pc_task_tree_fork(&resolver.tasks, 20, 20, 10, 11, true);
    assert_string_equal(name_in(&resolver, 10, 11), "[first]+0x10");
    map(&resolver, 10, "[second]");
    assert_string_equal(name_in(&resolver, 10, 11), "[second]+0x10");
    assert_string_equal(name_in(&resolver, 20, 20), "[first]+0x10");

    pc_task_tree_exit(&resolver.tasks, 10, 1);
    pc_task_tree_exit(&resolver.tasks, 99, 60 * PC_SECOND);
    assert_string_equal(name_in(&resolver, 10, 11), "[second]+0x10");

    pc_task_tree_exit(&resolver.tasks, 11, 60 * PC_SECOND);
    pc_task_tree_fork(&resolver.tasks, 10, 10, 20, 20, true);
    assert_string_equal(name_in(&resolver, 10, 10), "[first]+0x10");
    pc_task_tree_rename(&resolver.tasks, 10, 10, "new", true);
    assert_string_equal(name_in(&resolver, 10, 10), "[unknown]");
    assert_string_equal(name_in(&resolver, 20, 20), "[first]+0x10");
    pc_resolver_free(&resolver);
}

/* As in `top`, with every exit record lost. */
static void a_long_run_forgets_what_is_gone(void **state)
{
    (void)state;
    struct pc_resolver resolver;
    char path[32], expected[48];
    pc_resolver_init(&resolver, &(struct pc_symbol_sources){0});
    for (int32_t turn = 0; turn < 300; turn++) {
        snprintf(path, sizeof(path), "/nonexistent/%d", turn);
        snprintf(expected, sizeof(expected), "%d+0x10", turn);
        map(&resolver, NO_SUCH_PID + turn, path);
        assert_string_equal(name_in(&resolver, NO_SUCH_PID + turn, NO_SUCH_PID + turn), expected);
        pc_resolver_sweep(&resolver, (uint64_t)turn * PC_SECOND, 5);
    }
    assert_in_range(resolver.tasks.threads.count, 1, 5);
    assert_in_range(resolver.binaries.list.count, 5, 20);
    assert_in_range(resolver.binaries.frames.count, 5, 20);
    pc_resolver_free(&resolver);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(mappings_agree_with_a_table_of_every_address),
        cmocka_unit_test(processes_keep_their_own_maps_over_time),
        cmocka_unit_test(a_long_run_forgets_what_is_gone),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
