/* Each quick test runs without writer threads, and then with them. */
#include "lib/base/file.h"
#include "tests/unit/outputs/rig.h"

#include <fcntl.h>
#include <pthread.h>
#include <pty.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#define GROUP "[group g]\nevents = e\ninterval = 1s\n"
#define TO_DESCRIPTOR GROUP "[output o]\nformat = jsonl\npath = /dev/fd/%d\n"

static bool threads;
static int ends[2];

static int set_up(void **state)
{
    int result = rig_set_up(state);
    rig.context.options.writer_threads = threads;
    return result || pipe2(ends, O_CLOEXEC);
}

static int tear_down(void **state)
{
    pc_close(&ends[0]);
    pc_close(&ends[1]);
    return rig_tear_down(state);
}

static void *read_to_end(void *text)
{
    pc_read_all(ends[0], text, 1 << 30);
    return NULL;
}

/* Closes the outputs while a reader takes everything, which is left in rig.file. */
static int stop_and_read(void)
{
    pthread_t reader;
    rig.file.length = 0;
    assert_int_equal(pthread_create(&reader, NULL, read_to_end, &rig.file), 0);
    int result = rig_stop();
    pc_close(&ends[1]);
    pthread_join(reader, NULL);
    return result;
}

static void a_closed_pipe_is_reported_once_and_raises_no_signal(void **state)
{
    sigset_t pending;
    (void)state;
    rig_start(TO_DESCRIPTOR, ends[1]);
    pc_close(&ends[0]);
    rig_count(1, 1);
    while (!pc_router_all_dead(rig.now->outputs))
        rig_dispatch(-1);
    rig_count(2, 1);
    assert_int_equal(rig_stop(), -EPIPE);
    assert_int_equal(rig_logged("\n"), 1);
    assert_int_equal(rig_logged("Broken pipe"), 1);
    assert_int_equal(sigpending(&pending) | sigismember(&pending, SIGPIPE), 0);
}

static void check_a_late_reader_loses_nothing(void)
{
    rig_start(TO_DESCRIPTOR "[output file]\npath = o.csv\n", ends[1]);
    for (int i = 0; i < 20; i++)
        rig_count(1, 1000);
    while (rig_occurrences(rig_read("o.csv"), "\n") < 20001)
        rig_dispatch(1);
    assert_false(fcntl(ends[1], F_GETFL) & O_NONBLOCK);
    assert_int_equal(stop_and_read(), 0);
    assert_int_equal(rig_occurrences(rig.file.data, "}\n"), 20000);
}

static void a_stalled_pipe_delays_nothing(void **state)
{
    (void)state;
    check_a_late_reader_loses_nothing();
}

static void a_stalled_socket_delays_nothing(void **state)
{
    (void)state;
    close(ends[0]);
    close(ends[1]);
    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends), 0);
    check_a_late_reader_loses_nothing();
}

static void a_full_queue_drops_whole_intervals_and_counts_them(void **state)
{
    size_t intervals = 0;
    (void)state;
    rig_start(TO_DESCRIPTOR, ends[1]);
    for (; !rig.context.health.dropped_bytes; intervals++)
        rig_count(1, 1000);
    rig_count(1, 1000);
    assert_int_equal(stop_and_read(), -ENOBUFS);
    assert_int_equal(rig_logged("\n"), 1);
    size_t row = strcspn(rig.file.data, "\n") + 1;
    assert_int_equal(rig.file.length, (intervals - 1) * 1000 * row);
    assert_int_equal(rig.context.health.dropped_bytes, 2000 * row);
}

static void a_fifo_may_get_its_reader_later(void **state)
{
    char text[256] = "";
    (void)state;
    assert_int_equal(mkfifo("fifo", 0600), 0);
    rig_start(GROUP "[output o]\nformat = jsonl\npath = fifo\n");
    rig_count(7, 1);
    int reader = open("fifo", O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    while (read(reader, text, sizeof(text) - 1) <= 0)
        rig_dispatch(10);
    assert_contains(text, "\"value\":7,");
    assert_int_equal(rig_stop(), 0);
    close(reader);
}

static void a_removed_output_delivers_its_queue_after_the_reload(void **state)
{
    char text[256] = "";
    (void)state;
    assert_int_equal(mkfifo("fifo", 0600), 0);
    rig_start(GROUP "[output o]\nformat = jsonl\npath = fifo\n");
    rig_count(7, 1);
    rig_start(GROUP "[output o]\npath = file\n");
    rig_start(GROUP "[output o]\npath = other\n");
    assert_int_equal(rig.context.health.dropped_bytes, 0);
    int reader = open("fifo", O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    while (read(reader, text, sizeof(text) - 1) <= 0)
        rig_dispatch(10);
    assert_contains(text, "\"value\":7,");
    while (read(reader, text, 1) != 0)
        rig_dispatch(10);
    assert_int_equal(rig_stop(), 0);
    close(reader);
}

static void a_removed_output_gives_up_on_a_reader_that_takes_nothing(void **state)
{
    (void)state;
    assert_int_equal(mkfifo("fifo", 0600), 0);
    rig_start(GROUP "[output o]\npath = fifo\n");
    rig_count(7, 1);
    rig_start(GROUP "[output o]\npath = file\n");
    while (!rig_logged("nothing reads them"))
        rig_dispatch(-1);
    assert_true(rig.context.health.dropped_bytes > 0);
    rig_start(GROUP "[output o]\npath = other\n");
    assert_int_equal(rig_stop(), -ENOBUFS);
}

static void a_changed_output_keeps_its_queue_in_order(void **state)
{
    (void)state;
    rig_start(TO_DESCRIPTOR, ends[1]);
    for (int i = 0; i < 5; i++)
        rig_count(1, 1000);
    rig_start(TO_DESCRIPTOR "groups = g\nkeep = 1\n", ends[1]);
    rig_count(2, 1000);
    assert_int_equal(stop_and_read(), 0);
    assert_int_equal(rig_occurrences(rig.file.data, "\"value\":1,"), 5000);
    assert_int_equal(rig_occurrences(strstr(rig.file.data, "\"value\":2,"), "}\n"), 1000);
}

static long mapped_kilobytes(void)
{
    return strtol(strstr(rig_read("/proc/self/status"), "VmData:") + strlen("VmData:"), NULL, 10);
}

static void take_bytes(uint64_t count)
{
    static char bytes[1 << 16];
    for (ssize_t length; count; rig_dispatch(0))
        if ((length = read(ends[0], bytes, sizeof(bytes))) > 0)
            count -= (uint64_t)length;
}

static void the_memory_that_a_stall_took_is_given_back(void **state)
{
    const struct pcollect_health *health = &rig.context.health;
    uint64_t taken = 0;
    long before = 0;
    (void)state;
    fcntl(ends[0], F_SETFL, O_NONBLOCK);
    rig_start(TO_DESCRIPTOR, ends[1]);
    for (int round = 0; round < 10; round++) {
        for (int i = 0; i < (round == 4 ? 7 : 1); i++)
            rig_count(1, 1000);
        take_bytes(health->written_bytes - taken);
        taken = health->written_bytes;
        if (round < 4) /* more than once, as the first reading takes memory itself */
            before = mapped_kilobytes();
    }
    assert_in_range(mapped_kilobytes(), 0, before + 256);
}

static void a_recording_refuses_a_terminal(void **state)
{
    int master, slave;
    (void)state;
    assert_int_equal(openpty(&master, &slave, NULL, NULL, NULL), 0);
    assert_int_equal(rig_open(GROUP "[output o]\nformat = binary\npath = /dev/fd/%d\n", slave),
                     -EINVAL);
    assert_int_equal(rig_open(GROUP "[output o]\nformat = binary\npath = %s\n", ttyname(slave)),
                     -EINVAL);
    assert_contains(rig.error.message, "terminal");
    close(master);
    close(slave);
}

#define PIPE_TEST(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        PIPE_TEST(a_closed_pipe_is_reported_once_and_raises_no_signal),
        PIPE_TEST(a_stalled_pipe_delays_nothing),
        PIPE_TEST(a_stalled_socket_delays_nothing),
        PIPE_TEST(a_full_queue_drops_whole_intervals_and_counts_them),
        PIPE_TEST(a_fifo_may_get_its_reader_later),
        PIPE_TEST(a_removed_output_delivers_its_queue_after_the_reload),
        PIPE_TEST(a_changed_output_keeps_its_queue_in_order),
        PIPE_TEST(the_memory_that_a_stall_took_is_given_back),
        PIPE_TEST(a_recording_refuses_a_terminal)};
    const struct CMUnitTest slow[] = {
        PIPE_TEST(a_removed_output_gives_up_on_a_reader_that_takes_nothing)};
    alarm(120); /* a write that blocks must fail the test, not hang it */
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    threads = true;
    return failed + cmocka_run_group_tests(tests, NULL, NULL) +
           cmocka_run_group_tests(slow, NULL, NULL);
}
