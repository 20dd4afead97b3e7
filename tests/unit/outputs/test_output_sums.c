/* What an output that does not know breakdowns is given. */
#include "tests/unit/outputs/breakdowns.h"

#define PLAIN "[group g]\nevents = e\n[output o]\npath = out\nformat = plain\n"

static const char *finish(void)
{
    assert_int_equal(rig_stop(), 0);
    return rig_read("out");
}

static void sums_leave_out_new_keys_and_never_fall(void **state)
{
    (void)state;
    rig.quantities = QUANTITIES(&balance, &written, &waits, &share);
    rig.per = PCOLLECT_PER_PROCESS;
    rig_start(PLAIN);
    const struct pcollect_scope *scope = of_process(1, "a");
    add_count(scope, &balance, -3, -3);
    add_count(scope, &share, 1, 0);
    add_count(by_number(of_process(1, "a"), 1), &written, 10, 10);
    scope = by_number(of_process(2, "b"), 1);
    add_count(scope, &written, 20, 20);
    ADD_VALUES(scope, &waits, 500, 700);
    deliver();
    add_count(by_number(of_process(2, "b"), 1), &written, 1, 21);
    add_count(by_number(of_process(3, "c"), 1), &written, 0, 0);
    mark_last(PCOLLECT_STATUS_NOT_COUNTED, "no counter");
    add_count(by_text(the_other(rig.per), "fd", PCOLLECT_OTHER), &written, 100, 100);
    deliver();
    assert_string_equal(finish(), "balance -3 of -3 ok\n"
                                  "written 30 of 30 bytes ok\n"
                                  "waits 2 of 2 ok\n"
                                  "share 0 of 0 not_counted\n"
                                  "written 101 of 131 bytes partial\n");
    assert_int_equal(rig_logged("does not know breakdowns"), 1);
}

static struct pcollect_scope *on_cpu(int cpu, const char *comm)
{
    struct pcollect_scope *scope = of_comm(comm);
    scope->keys |= PCOLLECT_PER_CPU;
    scope->cpu = cpu;
    return scope;
}

static void known_keys_stay_and_are_partial_when_some_of_them_is_folded(void **state)
{
    (void)state;
    rig.quantities = QUANTITIES(&calls);
    rig.per = PCOLLECT_PER_COMM | PCOLLECT_PER_CPU;
    rig_start(PLAIN);
    add_count(on_cpu(0, "a"), &calls, 1, 1);
    add_count(on_cpu(1, "a"), &calls, 2, 2);
    add_count(on_cpu(0, "b"), &calls, 4, 4);
    deliver();
    add_count(on_cpu(0, "a"), &calls, 1, 2);
    add_count(the_other(rig.per), &calls, 8, 8);
    deliver();
    add_count(on_cpu(1, "c"), &calls, 1, 1);
    deliver();
    assert_string_equal(finish(), "cpu0 calls 5 of 5 ok\n"
                                  "cpu1 calls 2 of 2 ok\n"
                                  "cpu0 calls 1 of 6 partial\n"
                                  "calls 8 of 8 ok\n"
                                  "cpu1 calls 1 of 3 ok\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        BREAKDOWN_TEST(sums_leave_out_new_keys_and_never_fall),
        BREAKDOWN_TEST(known_keys_stay_and_are_partial_when_some_of_them_is_folded)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
