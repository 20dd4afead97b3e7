/* Spans, with hits whose times are known exactly. */
#include "tests/unit/breakdown/rig.h"

#define SPAN "[span x]\nfrom = a:from\nto = a:to\n"
#define ID "u64 id:8:8"

enum { FROM, TO };

static const char *const with_ids[] = {ID, ID ";long ret:16:8-"};

static void start(struct rig *rig, const char *keys, const char *const *formats)
{
    if (rig_compile(rig, keys, formats) < 0)
        fail_msg("%s", rig->error.message);
}

static void expect(struct rig *rig, const char *results, uint64_t unfinished, uint64_t unstarted,
                   size_t gaps)
{
    assert_string_equal(rig_results(rig), results);
    assert_int_equal(rig->results.unfinished, unfinished);
    assert_int_equal(rig->results.unstarted, unstarted);
    assert_int_equal(rig->gaps, gaps);
    rig_free(rig);
}

TEST(each_thread_has_its_own_stack_and_keys_come_from_both_ends)
{
    struct rig rig;
    start(&rig, SPAN "by = ret, id", with_ids);
    HIT(&rig, FROM, 100, 1, 7);
    HIT(&rig, FROM, 110, 2, 8);
    HIT(&rig, FROM, 130, 1, 9);
    HIT(&rig, TO, 160, 1, 0, -2);
    HIT(&rig, TO, 200, 2, 0, 0);
    HIT(&rig, TO, 250, 1, 0, 0);
    HIT(&rig, TO, 300, 1, 0, 0);
    expect(&rig, "1 -2 9=1/30/30/30; 2 0 8=1/90/90/90; 1 0 7=1/150/150/150", 0, 1, 0);
}

TEST(a_thread_that_dies_leaves_nothing_for_the_next_of_its_number)
{
    static const char *const matches[] = {SPAN, SPAN "match = id, thread"};
    for (size_t i = 0; i < PC_COUNT(matches); i++) {
        struct rig rig;
        start(&rig, matches[i], with_ids);
        for (uint64_t id = 1; id <= 4; id++)
            HIT(&rig, FROM, 100, 1, id);
        HIT(&rig, FROM, 100, 2, 1);
        HIT(&rig, TO, 105, 1, 1);
        pc_adder_thread_gone(&rig.adder, 1);
        HIT(&rig, TO, 900, 1, 2);
        HIT(&rig, TO, 900, 2, 1);
        expect(&rig, "1=1/5/5/5; 2=1/800/800/800", 3, 1, 0);
    }
}

TEST(a_span_that_was_open_during_a_loss_is_a_gap_and_not_a_time)
{
    struct rig rig;
    start(&rig, SPAN, with_ids);
    HIT(&rig, FROM, 100, 1, 0);
    pc_adder_hits_lost(&rig.adder, 150);
    HIT(&rig, FROM, 200, 1, 0);
    HIT(&rig, TO, 207, 1, 0);
    HIT(&rig, TO, 900, 1, 0);
    expect(&rig, "1=1/7/7/7", 0, 0, 1);
}

TEST(starts_that_never_end_cost_no_gap_and_bounded_memory)
{
    static const char *const matches[] = {SPAN, SPAN "match = id"};
    enum { MANY = 300000 };
    for (size_t i = 0; i < PC_COUNT(matches); i++) {
        struct rig rig;
        start(&rig, matches[i], with_ids);
        for (uint64_t id = 1; id <= MANY; id++)
            HIT(&rig, FROM, id, 1, id);
        assert_in_range(rig.adder.spans.bytes, 1, PC_OPEN_SPAN_BYTES + 1024);
        HIT(&rig, TO, MANY + 3, 1, MANY);
        expect(&rig, "1=1/3/3/3", MANY - 1, 0, 0);
    }
}

TEST(the_end_of_a_forgotten_start_is_a_gap)
{
    struct rig rig;
    start(&rig, SPAN, with_ids);
    for (int i = 0; i < PC_DEEPEST_SPANS + 1; i++)
        HIT(&rig, FROM, 1, 1, 0);
    for (int i = 0; i < PC_DEEPEST_SPANS + 2; i++)
        HIT(&rig, TO, 2, 1, 0);
    assert_non_null(strstr(rig.gap, "deeper than the limit of 16,384"));
    expect(&rig, "1=8193/8193/1/1", 8192, 1, 8192);

    start(&rig, SPAN "match = id", with_ids);
    for (uint64_t id = 1; !rig.adder.spans.forgotten; id++)
        HIT(&rig, FROM, 1, 1, id);
    HIT(&rig, TO, 2, 1, 1);
    assert_non_null(strstr(rig.gap, "32 MiB"));
    rig_free(&rig);
}

TEST(frames_pair_a_return_with_its_own_call)
{
    static const char *const formats[] = {"u64 frame:8:8", "u64 frame:8:8"};
    struct rig rig;
    start(&rig, "[event x]\nspec = latency:uprobe:/bin/x:f", formats);
    HIT(&rig, FROM, 100, 1, 0x900);
    HIT(&rig, TO, 110, 1, 0x800); /* of a call whose entry was missed */
    HIT(&rig, FROM, 120, 1, 0x800);
    HIT(&rig, FROM, 130, 1, 0x700); /* which jumps out of both */
    HIT(&rig, TO, 150, 1, 0x900);
    expect(&rig, "1=1/50/50/50", 2, 1, 0);
}

TEST(without_frames_a_filtered_call_still_has_its_own_return)
{
    enum { LEFT_OUT = 2 };
    static const char *const formats[] = {ID, ID, ID};
    struct rig rig;
    start(&rig, "[event x]\nspec = latency:kprobe:f\nfilter = id == 1\nby = id", formats);
    HIT(&rig, FROM, 100, 1, 1);
    HIT(&rig, LEFT_OUT, 110, 1, 2);
    HIT(&rig, TO, 120, 1, 0);
    HIT(&rig, TO, 150, 1, 0);
    expect(&rig, "1 1=1/50/50/50", 0, 0, 0);
}

TEST(a_system_call_that_never_returned_is_replaced_by_the_next)
{
    static const char *const formats[] = {"long __syscall_nr:8:8-", "long __syscall_nr:8:8-"};
    struct rig rig;
    start(&rig, "[event x]\nspec = latency:syscalls", formats);
    HIT(&rig, FROM, 100, 1, 451);
    HIT(&rig, FROM, 200, 1, 9999);
    HIT(&rig, TO, 210, 1, -1);
    HIT(&rig, TO, 300, 1, 451);
    HIT(&rig, FROM, 400, 1, 451);
    HIT(&rig, TO, 401, 1, 451);
    expect(&rig, "1 syscall_9999=1/10/10/10; 1 cachestat=1/1/1/1", 1, 1, 0);
}

TEST(a_task_waits_from_its_wakeup_or_preemption)
{
    enum { WAKEUP, WAKEUP_NEW, SWITCH, RUNNABLE = 0, PREEMPTED = 0x100, ASLEEP = 1 };
    static const char *const formats[] = {
        "long pid:8:8", "long pid:8:8",
        "long prev_pid:8:8;long prev_state:16:8;long next_pid:24:8;char next_comm[8]:32:8"};
    struct rig rig;
    start(&rig, "[event x]\nspec = latency:runqueue", formats);
    HIT(&rig, WAKEUP_NEW, 100, 9, 1);
    HIT(&rig, SWITCH, 110, 0, 0, RUNNABLE, 1, 0);
    HIT(&rig, WAKEUP, 120, 9, 1); /* while it is still running */
    HIT(&rig, WAKEUP, 130, 1, 2);
    HIT(&rig, SWITCH, 200, 1, 1, ASLEEP, 2, 0);
    HIT(&rig, WAKEUP, 500, 2, 1);
    HIT(&rig, SWITCH, 503, 2, 2, PREEMPTED, 1, 0);
    HIT(&rig, WAKEUP, 600, 1, 2); /* while it is already waiting */
    HIT(&rig, SWITCH, 703, 1, 1, ASLEEP, 2, 0);
    HIT(&rig, SWITCH, 800, 2, 2, ASLEEP, 0, 0);
    expect(&rig, "1=2/13/3/10; 2=2/270/70/200", 0, 0, 0);
}

static uint64_t letter(char first)
{
    uint64_t word = 0;
    memcpy(&word, &first, 1);
    return word;
}

TEST(a_request_belongs_to_the_task_that_made_it)
{
    enum { ISSUE, REQUEUE, COMPLETE, MAKE, WORKER = 50, DISK = 8 << 20 | 16 };
#define REQUEST "dev_t dev:8:8;u64 sector:16:8;u64 nr_sector:24:8;char rwbs[8]:32:8"
    static const char *const formats[] = {REQUEST, REQUEST, REQUEST, REQUEST, REQUEST};
    struct rig rig;
    start(&rig, "[event x]\nspec = latency:block", formats);
    HIT(&rig, MAKE, 10, 1, DISK, 64, 8, letter('W'));
    HIT(&rig, ISSUE, 20, WORKER, DISK, 64, 8, letter('W'));
    HIT(&rig, REQUEUE, 30, WORKER, DISK, 64, 8, letter('W'));
    HIT(&rig, ISSUE, 40, WORKER, DISK, 64, 8, letter('W'));
    HIT(&rig, MAKE, 50, 2, DISK, 0, 0, letter('F'));
    HIT(&rig, ISSUE, 60, WORKER, DISK, 0, 0, letter('F'));
    HIT(&rig, COMPLETE, 100, 0, DISK, 64, 8, letter('W'));
    HIT(&rig, COMPLETE, 110, 0, DISK, 0, 0, letter('W')); /* of a write that waited for a flush */
    HIT(&rig, COMPLETE, 130, 0, DISK, UINT64_MAX, 0, letter('F'));
    expect(&rig, "1 8:16=1/60/60/60; 2 8:16=1/70/70/70", 0, 0, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_thread_has_its_own_stack_and_keys_come_from_both_ends),
        cmocka_unit_test(a_thread_that_dies_leaves_nothing_for_the_next_of_its_number),
        cmocka_unit_test(a_span_that_was_open_during_a_loss_is_a_gap_and_not_a_time),
        cmocka_unit_test(starts_that_never_end_cost_no_gap_and_bounded_memory),
        cmocka_unit_test(the_end_of_a_forgotten_start_is_a_gap),
        cmocka_unit_test(frames_pair_a_return_with_its_own_call),
        cmocka_unit_test(without_frames_a_filtered_call_still_has_its_own_return),
        cmocka_unit_test(a_system_call_that_never_returned_is_replaced_by_the_next),
        cmocka_unit_test(a_task_waits_from_its_wakeup_or_preemption),
        cmocka_unit_test(a_request_belongs_to_the_task_that_made_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
