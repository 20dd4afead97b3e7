#include "tests/unit/outputs/readings.h"
#include "tests/unit/outputs/rig.h"

#define TABLE "[output o]\npath = out\n[group g]\nevents = e\n"

static const char *finish(void)
{
    assert_int_equal(rig_stop(), 0);
    return rig_read("out");
}

static void totals_are_a_list_with_notes(void **state)
{
    (void)state;
    rig.context.options.command = (const char *const[]){"make", "\033[m", NULL};
    rig_start(TABLE);
    rig_deliver(every_kind, PC_COUNT(every_kind), true);
    assert_string_equal(
        finish(), "\n"
                  "  make \\x1b[m: 2.000 s elapsed\n"
                  "\n"
                  "         10,000     writes      5.00 k/s\n"
                  "       1,000.00 ms  busy       50.00 % of elapsed  (50%)\n"
                  "           1.50 J   energy      0.75 J/s           (partial)\n"
                  "             45 C   heat\n"
                  "    not counted     writes\n"
                  "    unsupported     cycles\n"
                  "    unsupported     misses\n"
                  "         0.0013     ratio\n"
                  "\n"
                  "  (N%): an estimate, from the share of the time that the event had a counter\n"
                  "  energy (partial): a CPU left\n"
                  "  writes (not counted): no counter\n"
                  "  cycles, misses (unsupported): no PMU\n"
                  "\n");
}

static void scopes_are_rows_of_a_grid(void **state)
{
    const struct pcollect_scope one = {.keys = PCOLLECT_PER_THREAD, .thread = 7, .comm = "日本"};
    const struct pcollect_scope other = {.keys = PCOLLECT_PER_THREAD, .thread = 42, .comm = "a\nb"};
    struct pcollect_reading readings[] = {every_kind[0], every_kind[1], every_kind[1]};
    readings[0].scope = readings[1].scope = &one;
    readings[2].scope = &other;
    (void)state;
    rig_start(TABLE);
    rig_deliver(readings, PC_COUNT(readings), true);
    assert_string_equal(
        finish(), "\n"
                  "  system: 2.000 s elapsed\n"
                  "\n"
                  "  thread  comm    writes  busy (ms)\n"
                  "       7  日本    10,000   1,000.00 (50%)\n"
                  "      42  a\\x0ab           1,000.00 (50%)\n"
                  "\n"
                  "  (N%): an estimate, from the share of the time that the event had a counter\n"
                  "\n");
}

static void intervals_get_a_new_heading_when_a_column_grows(void **state)
{
    (void)state;
    rig_start(TABLE "interval = 1s\n");
    rig_count(5, 1);
    rig_count(999, 1);
    rig_count(123456789, 1);
    assert_string_equal(finish(), "     time     e\n"
                                  "    2.000     5\n"
                                  "    2.000   999\n"
                                  "\n"
                                  "     time               e\n"
                                  "    2.000     123,456,789\n");
}

static void intervals_too_wide_for_a_grid_are_a_list(void **state)
{
    struct pcollect_reading readings[20];
    for (size_t i = 0; i < PC_COUNT(readings); i++)
        readings[i] = every_kind[i == 0 ? 1 : i < 14 ? 0 : 5];
    (void)state;
    rig_start(TABLE "interval = 1s\n");
    rig_deliver(readings, PC_COUNT(readings), false);
    rig_deliver(readings, PC_COUNT(readings), false);
    const char *table = finish();
    assert_int_equal(rig_occurrences(table, "    2.000         1,000.00 ms  busy    (50%)\n"), 2);
    assert_int_equal(rig_occurrences(table, "    2.000           10,000     writes\n"), 26);
    assert_int_equal(rig_occurrences(table, "unsupported"), 1);
    assert_contains(table, " and 2 more (unsupported): no PMU\n");
    assert_int_equal(rig_occurrences(table, "an estimate"), 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {RIG_TEST(totals_are_a_list_with_notes),
                                       RIG_TEST(scopes_are_rows_of_a_grid),
                                       RIG_TEST(intervals_get_a_new_heading_when_a_column_grows),
                                       RIG_TEST(intervals_too_wide_for_a_grid_are_a_list)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
