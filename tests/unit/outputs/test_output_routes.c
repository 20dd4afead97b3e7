#include "tests/unit/outputs/rig.h"

#include <stdio.h>
#include <unistd.h>

#define GROUP "[group g]\nevents = e\ninterval = 1s\n"

static void refused(int code, const char *config, const char *message)
{
    assert_int_equal(rig_open(GROUP "%s", config), code);
    assert_contains(rig.error.message, message);
}

static void mistakes_are_named(void **state)
{
    (void)state;
    refused(-EINVAL, "[output o]\nformat = cvs\n", "did you mean 'csv'");
    refused(-EINVAL, "[output o]\nrotate_sise = 1M\n", "rotate_size");
    refused(-EINVAL, "[output o]\nrotate_size = 1M\n", "need the path of a regular file");
    refused(-EINVAL, "[output o]\npath = x\nkeep = 10001\n", "at most 10000");
    refused(-EINVAL, "[group s]\nevents = e\nperiod = 1\n[output o]\nformat = csv\ngroups = s\n",
            "cannot take group 's'");
    refused(-ENOENT, "[output o]\npath = no/such\n", "cannot write no/such: No such file");
    refused(-EISDIR, "[output o]\npath = .\n", "cannot write .: Is a directory");
    refused(-EBADF, "[output o]\npath = /dev/fd/999\n", "not open for writing");
}

static void two_outputs_cannot_share_a_file(void **state)
{
    (void)state;
    refused(-EINVAL, "[output a]\n[output b]\npath = /dev/stdout\n", "both write to");
    refused(-EINVAL, "[output a]\npath = x\n[output b]\npath = ./x\n", "both write to");
    assert_null(rig_read("x"));
    rig_write("x", "");
    assert_int_equal(link("x", "y"), 0);
    refused(-EINVAL, "[output a]\npath = x\n[output b]\npath = y\n", "both write to");
    rig_start(GROUP "[output a]\npath = /dev/null\n[output b]\npath = /dev/null\n");
}

static void groups_go_where_they_are_sent(void **state)
{
    (void)state;
    rig_start(GROUP
              "[group h]\nevents = e\n[group lost]\nevents = e\n"
              "[output a]\npath = a.jsonl\ngroups = g\n[output b]\npath = b.jsonl\ngroups = h\n");
    rig_count(1, 1);
    assert_contains(rig_read("a.jsonl"), "\"value\":1,");
    assert_string_equal(rig_read("b.jsonl"), "");
    assert_string_equal(pc_buffer_string(&rig.log),
                        "no output or callback takes group 'lost', so it goes nowhere\n");
}

static void a_group_left_over_gets_the_default_output(void **state)
{
    (void)state;
    rig.context.options.default_output = true;
    rig_start(GROUP "[group h]\nevents = e\n[output a]\nformat = jsonl\ngroups = g\n");
    assert_int_equal(rig_logged("group 'h', so it goes to standard error"), 1);
}

static void a_reload_keeps_what_was_written(void **state)
{
    (void)state;
    rig_start(GROUP
              "[output a]\nformat = binary\npath = a\n[output b]\npath = b.csv\nappend = no\n");
    rig_count(1, 1);
    assert_int_equal(rig_open(GROUP "[output new]\npath = new\n[output b]\npath = no/such\n"),
                     -ENOENT);
    rig_count(2, 1);
    rig_start(GROUP
              "[output a]\nformat = binary\npath = a\n[output c]\npath = b.csv\nappend = no\n");
    rig_count(3, 1);
    assert_int_equal(rig_stop(), 0);
    assert_string_equal(rig_read("a"), "<1;2;3;>");
    assert_int_equal(rig_occurrences(rig_read("b.csv"), "\n"), 4);
    assert_null(rig_read("new"));
}

static void a_reload_with_other_columns_starts_a_new_csv(void **state)
{
    (void)state;
    for (int i = 0; i < 3; i++) {
        rig_start(GROUP "[output o]\npath = o.csv\n%s", i == 2 ? "[labels]\nrack = 1\n" : "");
        rig_count(1, 1);
    }
    assert_int_equal(rig_stop(), 0);
    assert_int_equal(rig_occurrences(rig_read("o.csv.1"), "\n"), 3);
    assert_contains(rig_read("o.csv"),
                    "labels.rack,total_status\n1700000000.012345,g,e,,1,0,,0,0,0,ok,,1,ok\n");
}

static void a_reload_reopens_a_file_that_was_moved_away(void **state)
{
    (void)state;
    rig_start(GROUP "[output o]\npath = o.csv\n");
    rig_count(1, 1);
    assert_int_equal(rename("o.csv", "moved"), 0);
    rig_write("o.csv", "");
    rig_count(2, 1);
    rig_start(GROUP "[output o]\npath = o.csv\n");
    rig_count(3, 1);
    assert_int_equal(rig_occurrences(rig_read("moved"), "\n"), 3);
    assert_contains(rig_read("o.csv"), "total_status\n1700000000.012345,g,e,,3,");
}

static void a_reload_reopens_a_moved_file_that_rotates_or_is_still_empty(void **state)
{
    (void)state;
    for (int i = 0; i < 2; i++) {
        const char *keys = i ? "rotate_size = 1M" : "";
        rig_start(GROUP "[output o]\npath = o.jsonl\n%s\n", keys);
        rig_count(1, (size_t)i);
        assert_int_equal(rename("o.jsonl", "moved"), 0);
        rig_start(GROUP "[output o]\npath = o.jsonl\n%s\n", keys);
        rig_count(2, 1);
        assert_int_equal(rig_stop(), 0);
        assert_int_equal(rig_occurrences(rig_read("moved"), "\n"), i);
        assert_int_equal(unlink("o.jsonl"), 0);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RIG_TEST(mistakes_are_named),
        RIG_TEST(two_outputs_cannot_share_a_file),
        RIG_TEST(groups_go_where_they_are_sent),
        RIG_TEST(a_group_left_over_gets_the_default_output),
        RIG_TEST(a_reload_keeps_what_was_written),
        RIG_TEST(a_reload_reopens_a_file_that_was_moved_away),
        RIG_TEST(a_reload_reopens_a_moved_file_that_rotates_or_is_still_empty),
        RIG_TEST(a_reload_with_other_columns_starts_a_new_csv)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
