/* What the otlp output makes of series that no machine gives on demand. */
#include "plugins/outputs/otlp/names.h"
#include "plugins/outputs/otlp/protocol.h"
#include "plugins/outputs/series/origin.h"
#include "tests/unit/fleet/made_counts.h"

#define SECOND UINT64_C(1000000000)

static const struct pc_timeseries *first_series(struct pc_timeseries_catalog *catalog,
                                                const struct pcollect_counts *counts)
{
    const struct pc_timeseries_table *table = pc_timeseries_catalog_update(catalog, counts);
    assert_non_null(table);
    return table->first->first;
}

static void units_are_spelt_as_in_ucum(void **state)
{
    static const char *const cases[][2] = {{"", ""},
                                           {"ns", "s"},
                                           {"%", "1"},
                                           {"GHz", "Hz"},
                                           {"Joules", "J"},
                                           {"MiB/s", "By/s"},
                                           {"/s", "1/s"},
                                           {"°C", "Cel"},
                                           {"ns/call", "s/{call}"},
                                           {"a {b}", "{a__b_}"},
                                           {"requests/min", "{requests}/min"}};
    struct pc_arena arena = {0};
    (void)state;
    for (size_t i = 0; i < PC_COUNT(cases); i++) {
        struct pc_buffer unit = {0};
        struct pc_family family = {.unit = pc_timeseries_base_unit(&arena, cases[i][0]).name};
        pc_otlp_append_unit(&unit, &family);
        assert_string_equal(pc_buffer_string(&unit), cases[i][1]);
        pc_buffer_free(&unit);
    }
    pc_arena_free(&arena);
}

static void a_containers_labels_get_the_conventional_names(void **state)
{
    static const struct pcollect_label labels[] = {{"unit", "u"},      {"container_id", "i"},
                                                   {"pod_uid", "d"},   {"pod", "p"},
                                                   {"namespace", "n"}, {"container", "c"}};
    /* Each key, and its value in the two messages around it. */
    static const char *const expected[] = {
        "\x04unit\x12\x03\x0a\x01u",           "container.id\x12\x03\x0a\x01i",
        "k8s.pod.uid\x12\x03\x0a\001d",        "k8s.pod.name\x12\x03\x0a\x01p",
        "k8s.namespace.name\x12\x03\x0a\x01n", "k8s.container.name\x12\x03\x0a\001c",
        "\x09namespace\x12\x06\x0a\x04mine"};
    const struct pcollect_scope scope = {PCOLLECT_PER_CGROUP, .cgroup = "/a", .labels = labels,
                                         .label_count = PC_COUNT(labels)};
    const struct pcollect_reading reading = {&cycles, &scope, .total_count = 1};
    struct pcollect_counts counts = made_counts(&reading, 1, 1);
    struct pc_push_feed *feed = pc_push_feed_new(&pc_otlp_format);
    (void)state;
    counts.labels = &(struct pcollect_label){"namespace", "mine"};
    counts.label_count = 1;
    const struct pc_timeseries *series = first_series(&feed->catalog, &counts);
    for (size_t i = 0; i < PC_COUNT(expected); i++)
        assert_non_null(memmem(series->key, series->key_length, expected[i], strlen(expected[i])));
    pc_push_feed_free(feed);
}

static void a_total_that_starts_again_gets_a_new_start(void **state)
{
    static const struct {
        uint64_t end_s, count, total, start_s;
    } intervals[] = {{10, 0, 0, 9},  {11, 4, 4, 9},  {12, 1, 5, 9},
                     {13, 0, 5, 9},  {14, 7, 7, 13}, /* a repeated command */
                     {16, 1, 2, 16}, /* the same, in an interval that was left out */
                     {17, 1, 3, 16}, {5, 1, 4, 5} /* the clock was set back */};
    struct pc_push_feed *feed = pc_push_feed_new(&pc_otlp_format);
    (void)state;
    for (size_t i = 0; i < PC_COUNT(intervals); i++) {
        const struct pcollect_reading reading = {&cycles, &cpus[0], .count = intervals[i].count,
                                                 .total_count = intervals[i].total};
        struct pcollect_counts counts = made_counts(&reading, 1, 1);
        counts.time_ns = intervals[i].end_s * SECOND;
        counts.duration_ns = SECOND;
        assert_int_equal(pc_origin_of(first_series(&feed->catalog, &counts)).start_ns,
                         intervals[i].start_s * SECOND);
    }
    pc_push_feed_free(feed);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(units_are_spelt_as_in_ucum),
        cmocka_unit_test(a_containers_labels_get_the_conventional_names),
        cmocka_unit_test(a_total_that_starts_again_gets_a_new_start)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
