/* Keys and histograms in rows and in the table. */
#include "tests/unit/outputs/breakdowns.h"

#define OUTPUT "[group g]\nevents = e\n[output o]\npath = out\nformat = "
#define JSON "{\"time\":1700000000.012345,\"group\":\"g\",\"event\":"
#define CSV "1700000000.012345,g,"
#define NO_TIMES ",\"enabled_ns\":0,\"running_ns\":0,\"status\":\"ok\","

static const char *finish(void)
{
    deliver();
    assert_int_equal(rig_stop(), 0);
    return rig_read("out");
}

static const char *render_mixed_rows(const char *format)
{
    rig.quantities = QUANTITIES(&balance, &written, &waits);
    rig.per = PCOLLECT_PER_PROCESS;
    rig_start(OUTPUT "%s\nappend = no\n[labels]\nprocess = mine\n", format);
    add_count(of_process(7, "=a"), &balance, -2, -5);
    const struct pcollect_scope *scope = by_number(of_process(8, PCOLLECT_OTHER), -1);
    add_count(scope, &written, 1, 1)->total = (struct pcollect_wide){1, 1};
    ADD_VALUES(scope, &waits, 512, 512, 3);
    add_values(by_text(the_other(rig.per), "fd", PCOLLECT_OTHER), &waits, NULL, 0);
    return finish();
}

static void rows_have_keys_histograms_and_exact_numbers(void **state)
{
#define END "\"labels\":{\"process\":\"mine\"},\"total_status\":\"ok\"}\n"
    (void)state;
    assert_string_equal(
        render_mixed_rows("jsonl"),
        JSON
        "\"balance\",\"process\":7,\"comm\":\"=a\",\"value\":-2,\"total\":-5,\"unit\":\"\","
        "\"raw\":-2" NO_TIMES END //
            JSON "\"written\",\"process\":8,\"comm\":\"(other)\",\"by\":{\"fd\":-1},\"value\":1,"
        "\"total\":18446744073709551617,\"unit\":\"bytes\",\"raw\":1" NO_TIMES END //
            JSON "\"waits\",\"process\":8,\"comm\":\"(other)\",\"by\":{\"fd\":-1},\"value\":3,"
        "\"total\":3,\"unit\":\"ns\",\"raw\":3" NO_TIMES "\"histogram\":{\"count\":3,\"sum\":1027,"
        "\"min\":3,\"max\":512,\"p50\":504,\"p90\":512,\"p99\":512,\"buckets\":[[3,1],[512,2]]}"
        "," END //
            JSON
        "\"waits\",\"process\":\"(other)\",\"comm\":\"(other)\",\"by\":{\"fd\":\"(other)\"},"
        "\"other\":true,\"value\":0,\"total\":0,\"unit\":\"ns\",\"raw\":0" NO_TIMES
        "\"histogram\":{\"count\":0,\"sum\":0,\"min\":null,\"max\":null,\"p50\":null,\"p90\":null,"
        "\"p99\":null,\"buckets\":[]}," END);
    assert_string_equal(
        render_mixed_rows("csv"),
        "time,group,event,metric,process,comm,by.fd,value,total,unit,raw,enabled_ns,running_ns,"
        "status,reason,histogram.count,histogram.sum,histogram.min,histogram.max,histogram.p50,"
        "histogram.p90,histogram.p99,histogram.buckets,labels.process,total_status\n"            //
        CSV "balance,,7,'=a,,-2,-5,,-2,0,0,ok,,,,,,,,,,mine,ok\n"                                //
        CSV "written,,8,\\x28other),-1,1,18446744073709551617,bytes,1,0,0,ok,,,,,,,,,,mine,ok\n" //
        CSV "waits,,8,\\x28other),-1,3,3,ns,3,0,0,ok,,3,1027,3,512,504,512,512,"
        "\"[[3,1],[512,2]]\",mine,ok\n" //
        CSV "waits,,(other),(other),(other),0,0,ns,0,0,0,ok,,0,0,,,,,,\"[]\",mine,ok\n");
}

static void the_table_ranks_and_folds_only_zeros_that_are_ok(void **state)
{
    (void)state;
    rig.quantities = QUANTITIES(&calls);
    rig.per = PCOLLECT_PER_PROCESS;
    rig_start(OUTPUT "table\n");
    for (int process = 1; process <= 5; process++)
        add_count(of_process(process, "idle"), &calls, 0, 0);
    for (int process = 6; process <= 7; process++) {
        add_count(of_process(process, "missed"), &calls, 0, 0);
        mark_last(PCOLLECT_STATUS_PARTIAL, "records were lost");
    }
    add_count(of_process(8, "small"), &calls, 20, 20);
    add_count(of_process(9, "\033large"), &calls, 5000, 5000);
    add_count(the_other(rig.per), &calls, 9999, 9999);
    assert_string_equal(finish(), "\n"
                                  "  system: 2.000 s elapsed\n"
                                  "\n"
                                  "  process  comm       calls\n"
                                  "        9  \\x1blarge  5,000\n"
                                  "        8  small         20\n"
                                  "        6  missed         0 (partial)\n"
                                  "        7  missed         0 (partial)\n"
                                  "  (other)  (other)    9,999\n"
                                  "  (5 rows of zeros are left out)\n"
                                  "\n"
                                  "  calls (partial): records were lost\n"
                                  "\n");
}

static void the_table_folds_what_a_pattern_matched_and_not_what_was_named(void **state)
{
    static const char *const names[] = {"a", "b", "c", "d", "e", "f", "g"};
    struct pcollect_quantity *matches = test_calloc(PC_COUNT(names), sizeof(*matches));
    const struct pcollect_scope *scope = no_keys();
    (void)state;
    rig_start(OUTPUT "table\n");
    add_count(scope, &calls, 0, 0);
    for (size_t i = 0; i < PC_COUNT(names); i++) {
        matches[i] = (struct pcollect_quantity){
            .name = names[i], .unit = "", .scale = 1, .flags = PCOLLECT_QUANTITY_MATCHED};
        add_count(scope, &matches[i], i == 1 ? 2 : i == 4 ? 8 : 0, 0);
    }
    assert_contains(finish(), "              0  calls\n"
                              "              8  e          4.00 /s\n"
                              "              2  b          1.00 /s\n"
                              "  (5 rows of zeros are left out)\n");
    test_free(matches);
}

static void the_table_ranks_spans_by_their_time_and_draws_them(void **state)
{
    (void)state;
    rig.quantities = QUANTITIES(&returns, &waits);
    rig_start(OUTPUT "table\n");
    ADD_VALUES(no_keys(), &returns, -2, 0, 1, 1);
    ADD_VALUES(by_number(no_keys(), 1), &waits, 300, 300, 300, 300);
    ADD_VALUES(by_number(no_keys(), 10), &waits, 1000, 2000000, 2000000);
    assert_string_equal(
        finish(), "\n"
                  "  system: 2.000 s elapsed\n"
                  "\n"
                  "  returns\n"
                  "  count  sum  mean  min  p50  p90  p99  max\n"
                  "      4    0   0.0   -2    0    1    1    1\n"
                  "\n"
                  "    -2 .. -2  1  ####################\n"
                  "    -1 .. -1  0\n"
                  "     0 ..  0  1  ####################\n"
                  "     1 ..  1  2  ########################################\n"
                  "\n"
                  "  waits\n"
                  "  fd  count      sum     mean      min      p50      p90      p99      max\n"
                  "  10      3  4.00 ms  1.33 ms  1.00 us  1.98 ms  2.00 ms  2.00 ms  2.00 ms\n"
                  "   1      4  1.20 us   300 ns   300 ns   300 ns   300 ns   300 ns   300 ns\n"
                  "\n"
                  "  waits: 10\n"
                  "     513 ns .. 1.02 us  1  ####################\n"
                  "    1.02 us .. 1.05 ms  0\n"
                  "    1.05 ms .. 2.10 ms  2  ########################################\n"
                  "\n"
                  "  waits: 1\n"
                  "    257 ns .. 512 ns  4  ########################################\n"
                  "\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        BREAKDOWN_TEST(rows_have_keys_histograms_and_exact_numbers),
        BREAKDOWN_TEST(the_table_ranks_and_folds_only_zeros_that_are_ok),
        BREAKDOWN_TEST(the_table_folds_what_a_pattern_matched_and_not_what_was_named),
        BREAKDOWN_TEST(the_table_ranks_spans_by_their_time_and_draws_them)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
