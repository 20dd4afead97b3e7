#include "plugins/outputs/prometheus/exposition.h"
#include "tests/unit/fleet/made_counts.h"

static struct pc_exposition *exposition;
static struct pc_buffer page;

static int set_up(void **state)
{
    (void)state;
    exposition = pc_exposition_new();
    return !exposition;
}

static int tear_down(void **state)
{
    (void)state;
    pc_exposition_release(exposition);
    pc_buffer_free(&page);
    return 0;
}

static void render(struct pcollect_counts counts)
{
    assert_non_null(pc_timeseries_catalog_update(&exposition->catalog, &counts));
    assert_int_equal(pc_exposition_render(exposition, NULL, &page), 0);
    assert_non_null(pc_buffer_string(&page));
    pc_timeseries_catalog_served(&exposition->catalog);
}

static void expect(const char *text)
{
    if (!strstr(page.data, text))
        fail_msg("no '%s' in:\n%s", text, page.data);
}

static void an_incomplete_series_says_so_and_an_uncounted_one_is_absent(void **state)
{
    (void)state;
    struct pcollect_reading readings[] = {
        {&cycles, &cpus[0], .total_count = UINT64_MAX, .enabled_ns = 100, .running_ns = 100},
        {&cycles, &cpus[1], PCOLLECT_STATUS_SCALED, .total_count = 7, .enabled_ns = 100,
         .running_ns = 50}};
    render(made_counts(readings, 2, 1));
    expect("# TYPE pcollect_cycles_total counter\n"
           "pcollect_cycles_total{cpu=\"0\",group=\"g\"} 18446744073709551615\n"
           "pcollect_cycles_total{cpu=\"1\",group=\"g\"} 7\n");
    expect("pcollect_coverage_ratio{event=\"cycles\",group=\"g\"} 0.75\n");
    expect(
        "incomplete_coverage_ratio{cpu=\"1\",event=\"cycles\",group=\"g\",status=\"scaled\"} 0.5");

    readings[1].status = PCOLLECT_STATUS_NOT_COUNTED;
    readings[1].running_ns = 0;
    render(made_counts(readings, 2, 1));
    assert_null(strstr(page.data, "pcollect_cycles_total{cpu=\"1\""));
    assert_null(strstr(page.data, "\"scaled\""));
    expect("pcollect_status{event=\"cycles\",group=\"g\",status=\"not_counted\"} 1\n");

    render(made_counts(readings, 1, 2));
    assert_null(strstr(page.data, "cpu=\"1\""));
}

static void values_are_in_base_units(void **state)
{
    (void)state;
    const struct pcollect_quantity quantities[] = {
        {"imc/cas_count_read/", "MiB", PCOLLECT_KIND_COUNTER, 0x1p-14, .reason = NULL},
        {"Rate", "GB/s", PCOLLECT_KIND_METRIC, 1, .reason = NULL},
        {"heat", "C", PCOLLECT_KIND_GAUGE, 1, .reason = NULL}};
    const struct pcollect_scope all = {0};
    const struct pcollect_reading readings[] = {{&quantities[0], &all, .total = 0.5},
                                                {&quantities[1], &all, .value = 1.5},
                                                {&quantities[2], &all, .count = 61}};
    render(made_counts(readings, 3, 1));
    expect("pcollect_imc_cas_count_read_total{group=\"g\"} 524288\n");
    expect("in bytes/s.\n# TYPE pcollect_rate gauge\npcollect_rate{group=\"g\"} 1500000000\n");
    expect("# TYPE pcollect_heat gauge\npcollect_heat{group=\"g\"} 61\n");
}

static void any_name_stays_text_and_its_own_series(void **state)
{
    (void)state;
    const struct pcollect_label unit = {"unit", "a\\x2db.service"};
    const struct pcollect_scope scopes[] = {
        {PCOLLECT_PER_CGROUP, .cgroup = "/\xfe"},
        {PCOLLECT_PER_CGROUP, .cgroup = "/\xff"},
        {PCOLLECT_PER_CGROUP, .cgroup = "/é\"\n", .labels = &unit, .label_count = 1}};
    const struct pcollect_reading readings[] = {{&cycles, .scope = &scopes[0]},
                                                {&cycles, .scope = &scopes[1]},
                                                {&cycles, .scope = &scopes[2]}};
    render(made_counts(readings, 3, 1));
    expect("{cgroup=\"/\\\\xfe\",");
    expect("{cgroup=\"/\\\\xff\",");
    expect("{cgroup=\"/é\\\"\\n\",group=\"g\",unit=\"a\\\\x2db.service\"} 0\n");
}

static void groups_share_one_family(void **state)
{
    (void)state;
    const struct pcollect_reading reading = {&cycles, &cpus[0], .total_count = 1};
    struct pcollect_counts counts = made_counts(&reading, 1, 1);
    render(counts);
    struct pcollect_group other = *counts.group;
    other.name = "h";
    counts.group = &other;
    render(counts);
    expect("pcollect_cycles_total{cpu=\"0\",group=\"g\"} 1\n"
           "pcollect_cycles_total{cpu=\"0\",group=\"h\"} 1\n");
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(an_incomplete_series_says_so_and_an_uncounted_one_is_absent),
        TEST(values_are_in_base_units), TEST(any_name_stays_text_and_its_own_series),
        TEST(groups_share_one_family)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
