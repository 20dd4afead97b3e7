#include "lib/files/claim.h"
#include "tests/unit/outputs/rig.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/resource.h>
#include <unistd.h>

#define GROUP "[group g]\nevents = e\ninterval = 1s\n"
#define HEADER                                                                                     \
    "time,group,event,metric,value,total,unit,raw,enabled_ns,running_ns,status,reason,total_"      \
    "status\n"
#define ROW(value) "1700000000.012345,g,e,," #value ",0,,0,0,0,ok,,ok\n"
#define RECORDING "format = binary\npath = data\n"

enum { STRANGER = 12345 };

static void run_once(const char *keys, uint64_t count)
{
    rig_start(GROUP "[output o]\n%s", keys);
    rig_count(count, 1);
    assert_int_equal(rig_stop(), 0);
}

static void a_run_that_never_starts_changes_nothing(void **state)
{
    (void)state;
    rig_write("old", "rows");
    rig_write("data", "samples");
    assert_int_equal(rig_open(GROUP "[output a]\npath = old\nappend = no\n[output b]\n"
                                    "path = new.csv\n[output c]\n" RECORDING),
                     0);
    rig_abandon();
    assert_string_equal(rig_read("old"), "rows");
    assert_string_equal(rig_read("data"), "samples");
    assert_null(rig_read("new.csv"));
    assert_null(rig_read("data.old"));
}

static void an_agent_appends_and_a_command_starts_afresh(void **state)
{
    (void)state;
    run_once("path = o.csv\n", 1);
    run_once("path = o.csv\n", 2);
    assert_string_equal(rig_read("o.csv"), HEADER ROW(1) ROW(2));
    rig.context.options.command = (const char *const[]){"true", NULL};
    run_once("path = o.csv\n", 3);
    assert_string_equal(rig_read("o.csv"), HEADER ROW(3));
}

static void a_torn_last_line_is_ended(void **state)
{
    (void)state;
    rig_write("o.csv", HEADER "17");
    run_once("path = o.csv\n", 1);
    assert_string_equal(rig_read("o.csv"), HEADER "17\n" ROW(1));
    rig_write("o.csv", HEADER "17,g,\"cpu/a,");
    run_once("path = o.csv\n", 1);
    assert_string_equal(rig_read("o.csv"), HEADER "17,g,\"cpu/a,\"\n" ROW(1));
}

static void a_file_with_other_columns_is_moved_aside(void **state)
{
    (void)state;
    rig_write("o.csv", "a,b\n");
    rig_write("o.csv.1", "c,d\n");
    run_once("path = o.csv\n", 1);
    assert_string_equal(rig_read("o.csv"), HEADER ROW(1));
    assert_string_equal(rig_read("o.csv.1"), "a,b\n");
    assert_string_equal(rig_read("o.csv.2"), "c,d\n");
    assert_int_equal(rig_logged("kept as o.csv.1"), 1);
}

static void recordings_are_private_and_kept(void **state)
{
    struct stat status;
    (void)state;
    rig_write("data", "first");
    run_once(RECORDING "append = no\n", 1);
    assert_string_equal(rig_read("data.old"), "first");
    assert_int_equal(stat("data", &status), 0);
    assert_int_equal(status.st_mode & 0777, 0600);
    run_once(RECORDING "append = no\n", 2);
    assert_null(rig_read("data.1"));
    run_once(RECORDING "keep = 3\n", 3);
    assert_string_equal(rig_read("data"), "<3;>");
    assert_string_equal(rig_read("data.old"), "<2;>");
    assert_string_equal(rig_read("data.1"), "<1;>");
    rig_write("data", "");
    run_once(RECORDING "append = no\n", 4);
    assert_string_equal(rig_read("data.old"), "<2;>");
}

static void kept_recordings_keep_their_names(void **state)
{
    (void)state;
    for (uint64_t count = 1; count <= 4; count++) {
        run_once(RECORDING, count);
        assert_int_equal(utimensat(AT_FDCWD, "data", (struct timespec[]){{0}, {1700000000, 0}}, 0),
                         0);
    }
    assert_string_equal(rig_read("data.1700000000.000000000"), "<1;>");
    assert_string_equal(rig_read("data.1700000000.000000001"), "<2;>");
    assert_string_equal(rig_read("data.old"), "<3;>");
    assert_null(rig_read("data.1"));
}

static void rotated_recordings_stay_in_order_over_restarts_and_reloads(void **state)
{
    (void)state;
    run_once(RECORDING "rotate_size = 4\n", 1);
    rig_start(GROUP "[output o]\n" RECORDING "rotate_size = 4\n");
    rig_count(2, 1);
    rig_count(3, 1);
    rig_start(GROUP "[output o]\n" RECORDING "rotate_size = 1M\n");
    rig_count(4, 1);
    assert_int_equal(rig_stop(), 0);
    assert_string_equal(rig_read("data.3"), "<1;>");
    assert_string_equal(rig_read("data.2"), "<2;>");
    assert_string_equal(rig_read("data.1"), "<3;>");
    assert_string_equal(rig_read("data"), "<4;>");
}

static void reloads_lose_nothing_while_a_thread_rotates(void **state)
{
    enum { RELOADS = 80, COUNTS = 3 };
    (void)state;
    rig.context.options.writer_threads = true;
    for (int i = 0; i < RELOADS; i++) {
        rig_start(GROUP "[output o]\nformat = csv\npath = log\nrotate_size = 1\nkeep = %d\n"
                        "[output a]\npath = /dev/null\n[output b%d]\npath = /dev/null\n",
                  1000 + i, i);
        for (int j = 0; j < COUNTS; j++)
            rig_count(1000 + i * COUNTS + j, 1);
    }
    assert_int_equal(rig_stop(), 0);
    for (int age = 0; age < RELOADS * COUNTS; age++) {
        char name[32], value[32];
        snprintf(name, sizeof(name), age ? "log.%d" : "log", age);
        snprintf(value, sizeof(value), ",%d,", 1000 + RELOADS * COUNTS - 1 - age);
        assert_contains(rig_read(name) ?: "", value);
    }
}

static void rotated_files_stand_alone_and_are_bounded(void **state)
{
    (void)state;
    for (int threads = 0; threads < 2; threads++) {
        rig.context.options.writer_threads = threads;
        rig_start(GROUP "[output o]\n" RECORDING "rotate_size = 8\nkeep = 2\n");
        for (int count = 11 + 10 * threads; count < 20 + 10 * threads; count++)
            rig_count((uint64_t)count, 1);
        assert_int_equal(rig_stop(), 0);
        assert_string_equal(rig_read("data"), threads ? "<29;>" : "<19;>");
        assert_string_equal(rig_read("data.1"), threads ? "<27;28;>" : "<17;18;>");
        assert_string_equal(rig_read("data.2"), threads ? "<25;26;>" : "<15;16;>");
        assert_null(rig_read("data.3"));
    }
}

static void files_rotate_by_age(void **state)
{
    (void)state;
    rig_start(GROUP "[output o]\npath = o.csv\nrotate_age = 1ms\n");
    rig_count(1, 1);
    usleep(2000);
    rig_count(2, 1);
    assert_int_equal(rig_stop(), 0);
    assert_string_equal(rig_read("o.csv.1"), HEADER ROW(1));
    run_once("path = o.csv\nrotate_age = 1h\n", 3);
    assert_string_equal(rig_read("o.csv"), HEADER ROW(2) ROW(3));
}

static void fast_intervals_are_written_together(void **state)
{
    (void)state;
    rig_start("[group g]\nevents = e\ninterval = 1ms\n[output o]\npath = o.csv\n");
    rig_count(1, 1);
    assert_string_equal(rig_read("o.csv"), "");
    rig_dispatch(-1);
    assert_string_equal(rig_read("o.csv"), HEADER ROW(1));
}

static void a_size_limit_neither_kills_nor_tears(void **state)
{
    struct rlimit before;
    (void)state;
    getrlimit(RLIMIT_FSIZE, &before);
    rig_start(GROUP "[output o]\npath = o.csv\n");
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){sizeof(HEADER ROW(1)) + 10, before.rlim_max});
    for (uint64_t count = 1; count < 4; count++)
        rig_count(count, 1);
    setrlimit(RLIMIT_FSIZE, &before);
    assert_int_equal(rig_stop(), -EFBIG);
    assert_string_equal(rig_read("o.csv"), HEADER ROW(1));
    assert_int_equal(rig.context.health.dropped_bytes, strlen(ROW(2) ROW(3)));
}

static void own_symlinks_are_followed(void **state)
{
    (void)state;
    assert_int_equal(
        mkdir("real", 0755) | symlink("real", "folder") | symlink("x.csv", "real/o.csv"), 0);
    run_once("path = folder/o.csv\n", 1);
    assert_string_equal(rig_read("real/x.csv"), HEADER ROW(1));
    assert_int_equal(symlink("loop", "loop"), 0);
    assert_int_equal(rig_open(GROUP "[output o]\npath = loop\n"), -ELOOP);
}

static void what_others_left_in_a_shared_directory_is_refused(void **state)
{
    static const char *const paths[] = {"link", "folder/precious", "file",       "fifo",
                                        "hard", "theirs/link",     "theirs/hard"};
    (void)state;
    if (geteuid() != 0) {
        print_message("needs root, to make another user's files\n");
        skip();
    }
    rig_write("precious", "kept");
    assert_int_equal(mkdir("shared", 0) | chmod("shared", 01777) | chdir("shared"), 0);
    rig_write("file", "kept");
    assert_int_equal(symlink("../precious", "link") | symlink("..", "folder") |
                         mkfifo("fifo", 0666) | link("../precious", "hard") |
                         mkdir("theirs", 0755) | symlink("../../precious", "theirs/link"),
                     0);
    assert_int_equal(link("../precious", "theirs/hard"), 0);
    static const char *const theirs[] = {"link", "folder", "file", "fifo", "theirs", "theirs/link"};
    for (size_t i = 0; i < PC_COUNT(theirs); i++)
        assert_int_equal(lchown(theirs[i], STRANGER, STRANGER), 0);
    for (size_t i = 0; i < PC_COUNT(paths); i++) {
        assert_int_equal(rig_open(GROUP "[output o]\npath = %s\n", paths[i]), -EACCES);
        assert_contains(rig.error.message, "shared directory");
        assert_int_equal(pc_create_file(paths[i], 0644, NULL), -EACCES);
    }
    assert_string_equal(rig_read("../precious"), "kept");
    assert_string_equal(rig_read("file"), "kept");
    run_once("path = mine\n", 1);
    assert_int_equal(chdir("theirs"), 0);
    assert_int_equal(rig_open(GROUP "[output o]\npath = link\n"), -EACCES);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RIG_TEST(a_run_that_never_starts_changes_nothing),
        RIG_TEST(an_agent_appends_and_a_command_starts_afresh),
        RIG_TEST(a_torn_last_line_is_ended),
        RIG_TEST(a_file_with_other_columns_is_moved_aside),
        RIG_TEST(recordings_are_private_and_kept),
        RIG_TEST(kept_recordings_keep_their_names),
        RIG_TEST(rotated_recordings_stay_in_order_over_restarts_and_reloads),
        RIG_TEST(reloads_lose_nothing_while_a_thread_rotates),
        RIG_TEST(rotated_files_stand_alone_and_are_bounded),
        RIG_TEST(files_rotate_by_age),
        RIG_TEST(fast_intervals_are_written_together),
        RIG_TEST(a_size_limit_neither_kills_nor_tears),
        RIG_TEST(own_symlinks_are_followed),
        RIG_TEST(what_others_left_in_a_shared_directory_is_refused)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
