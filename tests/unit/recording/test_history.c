#include "lib/recording/history.h"
#include "tests/unit/recording/testing.h"

/* Past the kernel's highest pid, so that none of these is alive. */
enum { SHELL = 5000000, CHILD, OTHER };

static struct lone_event lone = {.attr = {.sample_type = PC_SAMPLE_ID_FIELDS, .sample_id_all = 1}};
static struct pc_history history;
static struct pc_buffer pending;

static void end_at(size_t start, uint64_t time)
{
    pc_record_end(&pending, start, &(struct pc_sample_id){.time_ns = time, .id = 1});
}

static void map(uint64_t time, uint32_t pid, uint64_t address)
{
    size_t start = pc_record_begin(&pending, PERF_RECORD_MMAP, PERF_RECORD_MISC_USER);
    pc_buffer_append(&pending, (uint32_t[]){pid, pid}, 8);
    pc_buffer_append(&pending, (uint64_t[]){address, 4096, 0}, 24);
    pc_put_text(&pending, "/bin/x");
    end_at(start, time);
}

static void execute(uint64_t time, uint32_t pid)
{
    size_t start = pc_record_begin(&pending, PERF_RECORD_COMM, PERF_RECORD_MISC_COMM_EXEC);
    pc_buffer_append(&pending, (uint32_t[]){pid, pid}, 8);
    pc_put_text(&pending, "x");
    end_at(start, time);
}

static void task(uint64_t time, uint32_t type, uint32_t pid, uint32_t parent)
{
    size_t start = pc_record_begin(&pending, type, 0);
    pc_buffer_append(&pending, (uint32_t[]){pid, parent, pid, parent}, 16);
    pc_put_u64(&pending, time);
    end_at(start, time);
}

static void deliver(int rounds)
{
    while (rounds--)
        pc_record_end(&pending, pc_record_begin(&pending, PCOLLECT_RECORD_ROUND, 0), NULL);
    struct pcollect_records records = {capture_of(&lone), pending.data, pending.length};
    assert_int_equal(pc_history_add(&history, &records), 0);
    pending.length = 0;
}

/* The times of the records that are kept. */
static void expect(const char *times)
{
    struct pc_buffer text = {0};
    const struct perf_event_header *record;
    assert_int_equal(pc_history_prune(&history, capture_of(&lone), 1), 0);
    struct pcollect_records kept = {&lone.capture, history.records.data, history.records.length};
    for (size_t offset = 0; (record = pc_record_next(&kept, &offset));)
        pc_buffer_printf(&text, "%s%d", text.length ? " " : "",
                         (int)pc_record_time(&lone.capture, record));
    assert_string_equal(pc_buffer_string(&text), times);
    pc_buffer_free(&text);
}

static int clean_up(void **state)
{
    (void)state;
    pc_buffer_free(&history.records);
    pc_buffer_free(&pending);
    history = (struct pc_history){0};
    return 0;
}

static void a_process_is_kept_until_some_rounds_after_its_exit(void **state)
{
    (void)state;
    task(3, PERF_RECORD_EXIT, CHILD, SHELL); /* from another CPU's ring */
    execute(1, CHILD);
    map(2, CHILD, 0x1000);
    deliver(PC_HISTORY_RECENT_ROUNDS - 1);
    expect("3 1 2");
    deliver(1);
    expect("");
}

static void a_child_keeps_its_dead_parents_maps_until_it_executes(void **state)
{
    (void)state;
    execute(1, SHELL);
    map(2, SHELL, 0x1000);
    task(3, PERF_RECORD_FORK, CHILD, SHELL);
    map(4, SHELL, 0x1000);
    task(5, PERF_RECORD_EXIT, SHELL, OTHER);
    deliver(PC_HISTORY_RECENT_ROUNDS);
    expect("1 2 3 5");
    execute(6, CHILD);
    deliver(PC_HISTORY_RECENT_ROUNDS);
    expect("6");
}

static void memory_stays_flat_while_processes_and_maps_come_and_go(void **state)
{
    (void)state;
    for (uint64_t time = 1; time < 400000; time += 4) {
        task(time, PERF_RECORD_FORK, CHILD, SHELL);
        map(time + 1, CHILD, time << 12);
        task(time + 2, PERF_RECORD_EXIT, CHILD, SHELL);
        map(time + 3, SHELL, 0x1000);
        deliver(1);
        assert_in_range(history.records.length, 0, 2 << 20);
    }
    deliver(PC_HISTORY_RECENT_ROUNDS);
    expect("400000");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(a_process_is_kept_until_some_rounds_after_its_exit, clean_up),
        cmocka_unit_test_teardown(a_child_keeps_its_dead_parents_maps_until_it_executes, clean_up),
        cmocka_unit_test_teardown(memory_stays_flat_while_processes_and_maps_come_and_go,
                                  clean_up)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
