/* Series that are found as a run goes: their bound, their end, and their totals. */
#include "core/series/series.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

static struct {
    struct pc_context context;
    struct pc_group_settings settings;
    struct pc_quantity quantity, *quantities;
    struct pc_plan plan;
    struct pc_findings findings;
    struct pc_series_table table;
    struct pcollect_counts counts;
} group;

static int set_up(void **state)
{
    (void)state;
    memset(&group, 0, sizeof(group));
    group.quantity = (struct pc_quantity){.planned = {"hits", "", .scale = 1}, .event_count = 1};
    group.quantities = &group.quantity;
    group.plan = (struct pc_plan){.context = &group.context,
                                  .settings = &group.settings,
                                  .interval_ns = 1,
                                  .per = PCOLLECT_PER_PROCESS,
                                  .max_series = 2,
                                  .quantities = {&group.quantities, 1, 1}};
    return pc_findings_init(&group.findings, &group.plan)
               ?: pc_series_init(&group.table, &group.findings);
}

static int tear_down(void **state)
{
    (void)state;
    pc_series_free(&group.table);
    pc_findings_free(&group.findings);
    return 0;
}

static void hit(pid_t process, const char *comm, uint64_t count)
{
    struct pc_origin origin = {.cpu = -1, .process = process, .comm = comm};
    struct pc_series *series = pc_series_find(&group.table, &origin, &group.quantity, NULL);
    pc_wide_add(&series->count, pc_wide(count, false));
    series->marks.seen |= PC_SEEN_COUNT;
}

static void end_interval(size_t readings)
{
    pc_mark(pc_series_marks_of(&group.table, &group.quantity), PC_SEEN_IDLE, NULL);
    assert_int_equal(pc_series_readings(&group.table, &group.counts), 0);
    assert_int_equal(group.counts.reading_count, readings);
}

static void expect(size_t index, const char *comm, uint64_t count, uint64_t total,
                   enum pcollect_status total_status)
{
    assert_string_equal(group.counts.readings[index].scope->comm, comm);
    assert_int_equal(group.counts.readings[index].count, count);
    assert_int_equal(group.counts.readings[index].total_count, total);
    assert_int_equal(group.counts.details[index]->total_status, total_status);
}

static void the_rest_is_added_up_until_a_process_makes_room(void **state)
{
    (void)state;
    for (pid_t process = 1; process <= 4; process++)
        hit(process, "old", 10 * (uint64_t)process);
    hit(2, "renamed", 1);
    pc_series_end(&group.table, &(struct pc_origin){.process = 1});
    end_interval(3);
    expect(0, "old", 10, 10, PCOLLECT_STATUS_OK);
    expect(1, "renamed", 21, 21, PCOLLECT_STATUS_OK);
    expect(2, "(other)", 70, 70, PCOLLECT_STATUS_OK);
    hit(3, "late", 5);
    hit(1, "reused", 7);
    end_interval(3);
    expect(0, "renamed", 0, 21, PCOLLECT_STATUS_OK);
    expect(1, "late", 5, 5, PCOLLECT_STATUS_PARTIAL); /* its first 30 are in (other) */
    expect(2, "(other)", 7, 77, PCOLLECT_STATUS_OK);
}

static void a_gap_reaches_every_series_and_stays_in_the_totals(void **state)
{
    (void)state;
    end_interval(1);
    assert_int_equal(group.counts.readings[0].scope->keys, 0);
    assert_int_equal(group.counts.readings[0].status, PCOLLECT_STATUS_OK);
    hit(1, "first", 1);
    pc_mark(pc_series_marks_of(&group.table, &group.quantity), PC_SEEN_GAP, "records were lost");
    end_interval(1);
    assert_int_equal(group.counts.readings[0].status, PCOLLECT_STATUS_PARTIAL);
    assert_string_equal(group.counts.details[0]->reason, "records were lost");
    hit(2, "second", 2);
    end_interval(2);
    assert_int_equal(group.counts.readings[0].status, PCOLLECT_STATUS_OK);
    assert_null(group.counts.details[0]->reason);
    expect(0, "first", 0, 1, PCOLLECT_STATUS_PARTIAL);
    expect(1, "second", 2, 2, PCOLLECT_STATUS_PARTIAL);
    assert_int_equal(group.counts.gaps[0], 1);
}

static void a_total_past_64_bits_does_not_fall(void **state)
{
    (void)state;
    for (int i = 0; i < 3; i++) {
        hit(1, "busy", UINT64_C(1) << 63);
        end_interval(1);
    }
    expect(0, "busy", UINT64_C(1) << 63, UINT64_MAX, PCOLLECT_STATUS_OK);
    assert_true(group.counts.readings[0].total == 0x3p63);
    assert_int_equal(group.counts.details[0]->total.high, 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(the_rest_is_added_up_until_a_process_makes_room, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(a_gap_reaches_every_series_and_stays_in_the_totals, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(a_total_past_64_bits_does_not_fall, set_up, tear_down),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
