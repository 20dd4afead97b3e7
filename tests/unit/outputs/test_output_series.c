/* Keys, histograms and gaps as Prometheus series, read from a textfile. */
#include "tests/unit/outputs/breakdowns.h"

#include <stdio.h>

#define TEXTFILE "[group g]\nevents = e\n[output o]\npath = out.prom\n"

static const char *next_page(void)
{
    remove("out.prom");
    while (!rig_read("out.prom"))
        rig_dispatch(1000);
    return rig.file.data;
}

static void histograms_are_cumulative_in_seconds_with_fixed_bounds(void **state)
{
    (void)state;
    rig.quantities = QUANTITIES(&returns, &waits);
    rig_start(TEXTFILE);
    ADD_VALUES(no_keys(), &returns, -3, -2, 0, 9);
    ADD_VALUES(by_number(no_keys(), 1), &waits, 1, 1024, 1025, INT64_C(1000000000000));
    add_values(by_number(no_keys(), 2), &waits, NULL, 0);
    deliver();
    const char *page = next_page();
    assert_contains(page, "# TYPE pcollect_waits histogram\n"
                          "pcollect_waits_bucket{fd=\"1\",group=\"g\",le=\"1.28e-7\"} 1\n");
    assert_contains(
        page, "le=\"1.024e-6\"} 2\npcollect_waits_bucket{fd=\"1\",group=\"g\",le=\"1.28e-6\"} 3\n");
    assert_contains(page, "le=\"137.438953472\"} 3\n"
                          "pcollect_waits_bucket{fd=\"1\",group=\"g\",le=\"+Inf\"} 4\n"
                          "pcollect_waits_sum{fd=\"1\",group=\"g\"} 1000.00000205\n"
                          "pcollect_waits_count{fd=\"1\",group=\"g\"} 4\n");
    assert_int_equal(rig_occurrences(page, "pcollect_waits_bucket{fd=\"1\""), 122);
    assert_int_equal(rig_occurrences(page, "pcollect_waits_bucket{fd=\"2\""), 122);
    assert_contains(page, "le=\"-3\"} 1\npcollect_returns_bucket{group=\"g\",le=\"-2\"} 2\n");
    assert_contains(page, "le=\"8\"} 3\npcollect_returns_bucket{group=\"g\",le=\"10\"} 4\n");
}

static void no_two_scopes_get_the_same_labels(void **state)
{
    static const char *const names[] = {"",          "\\xff",    "\xff",
                                        "\\xff\xff", "\xff\xff", PCOLLECT_OTHER};
    (void)state;
    rig.quantities = QUANTITIES(&calls, &written);
    rig.per = PCOLLECT_PER_COMM;
    rig_start(TEXTFILE "[labels]\nrack = 1\n");
    for (size_t i = 0; i < PC_COUNT(names); i++)
        add_count(of_comm(names[i]), &calls, 0, (int64_t)i);
    add_count(the_other(rig.per), &calls, 0, 6);
    struct pcollect_scope *scope = by_text(by_text(of_comm("a"), "comm", "b"), "by_comm", "c");
    by_text(by_text(by_text(scope, "__nr", "d"), "rack", "e"), "args[0]", "f");
    add_count(scope, &written, 0, 7);
    deliver();
    const char *page = next_page();
#define ESCAPED "group=\"g\",pcollect_escaped=\"comm\",rack=\"1\"}"
    assert_contains(page, "pcollect_calls_total{" ESCAPED " 0\n"
                          "pcollect_calls_total{comm=\"\\\\xff\",group=\"g\",rack=\"1\"} 1\n"
                          "pcollect_calls_total{comm=\"\\\\xff\"," ESCAPED " 2\n"
                          "pcollect_calls_total{comm=\"\\\\x5cxff\\\\xff\"," ESCAPED " 3\n"
                          "pcollect_calls_total{comm=\"\\\\xff\\\\xff\"," ESCAPED " 4\n"
                          "pcollect_calls_total{comm=\"\\\\x28other)\"," ESCAPED " 5\n"
                          "pcollect_calls_total{comm=\"(other)\",group=\"g\",rack=\"1\"} 6\n");
    assert_contains(page, "{args_0=\"f\",by_by_comm=\"c\",by_comm=\"b\",by_rack=\"e\",comm=\"a\","
                          "group=\"g\",nr=\"d\",rack=\"1\"} 7\n");
}

static void an_ended_process_stays_until_it_is_served_and_a_renamed_one_counts_once(void **state)
{
    (void)state;
    rig.quantities = QUANTITIES(&calls);
    rig.per = PCOLLECT_PER_PROCESS;
    rig_start(TEXTFILE);
    add_count(of_process(1, "brief"), &calls, 5, 5);
    add_count(of_process(2, "sh"), &calls, 1, 1);
    deliver();
    for (int i = 0; i < 2; i++) {
        add_count(of_process(2, "dd"), &calls, 0, 9);
        deliver();
    }
    const char *page = next_page();
    assert_contains(page, "{comm=\"brief\",group=\"g\",process=\"1\"} 5\n");
    assert_contains(page, "{comm=\"dd\",group=\"g\",process=\"2\"} 9\n");
    assert_int_equal(rig_occurrences(page, "pcollect_calls_total{"), 2);
    add_count(of_process(2, "dd"), &calls, 0, 9);
    deliver();
    assert_int_equal(rig_occurrences(next_page(), "pcollect_calls_total{"), 1);
}

static void a_gap_shows_after_its_interval(void **state)
{
    (void)state;
    rig.quantities = QUANTITIES(&calls, &balance, &share);
    rig_start(TEXTFILE);
    const struct pcollect_scope *scope = no_keys();
    add_count(scope, &calls, 0, 5)->total_status = PCOLLECT_STATUS_PARTIAL;
    add_count(scope, &balance, 0, -5);
    add_count(scope, &share, 1, 0);
    rig.gaps[0] = 2;
    deliver();
    const char *page = next_page();
    assert_contains(page, "counter\npcollect_gaps_total{event=\"calls\",group=\"g\"} 2\n"
                          "pcollect_gaps_total{event=\"balance\",group=\"g\"} 0\n#");
    assert_contains(page, "pcollect_total_partial{event=\"calls\",group=\"g\"} 1\n");
    assert_int_equal(rig_occurrences(page, "pcollect_total_partial{"), 1);
    assert_contains(page, "# TYPE pcollect_calls_total counter\n");
    assert_contains(page, "# TYPE pcollect_balance_total untyped\n"
                          "pcollect_balance_total{group=\"g\"} -5\n");
}

static void assert_refused(const char *more, const char *message)
{
    assert_int_equal(rig_open(TEXTFILE "%s\n", more), -EINVAL);
    assert_contains(rig.error.message, message);
}

static void labels_and_names_are_refused_only_where_they_clash(void **state)
{
    static const struct pcollect_quantity gaps = {.name = "gaps", .unit = "", .scale = 1};
    static const struct pcollect_quantity sum = {
        .name = "waits.sum", .unit = "", .kind = PCOLLECT_KIND_METRIC};
    (void)state;
    assert_refused("buckets = 3", "1, 2, 4, 8 or 16");
    rig.quantities = QUANTITIES(&gaps);
    assert_refused("", "pcollect_gaps_total");
    rig.quantities = QUANTITIES(&waits, &sum);
    assert_refused("", "would both be the series pcollect_waits_sum");
    rig.quantities = QUANTITIES(&waits);
    assert_refused("[labels]\nle = 1", "a label 'le' of their own");
    rig.quantities = QUANTITIES(&calls);
    rig.per = PCOLLECT_PER_PROCESS;
    assert_refused("[labels]\nprocess = 1", "a label 'process' of their own");
    rig.per = 0;
    assert_int_equal(rig_open(TEXTFILE "[labels]\nprocess = 1\nle = 1\n"), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        BREAKDOWN_TEST(histograms_are_cumulative_in_seconds_with_fixed_bounds),
        BREAKDOWN_TEST(no_two_scopes_get_the_same_labels),
        BREAKDOWN_TEST(an_ended_process_stays_until_it_is_served_and_a_renamed_one_counts_once),
        BREAKDOWN_TEST(a_gap_shows_after_its_interval),
        BREAKDOWN_TEST(labels_and_names_are_refused_only_where_they_clash)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
