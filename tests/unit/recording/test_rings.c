/* Real events on this thread. With `forged`, their rings are plain memory that the test fills. */
#include "core/kernel/calls.h"
#include "lib/recording/tally.h"
#include "tests/unit/recording/testing.h"

#include <poll.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

enum { RING_SIZE = 128 << 10, LARGEST_RECORD = 65528, PATIENCE_MS = 30000 };

static struct {
    bool forged, old_kernel;
    int cpu, last_cpu;
    struct perf_event_mmap_page *page; /* of `cpu` */
    uint64_t id;                       /* of the sampled event there */
    struct pcollect_engine *engine;
    struct pc_tally tally;
    uint64_t deepest, stack_sum;
    char log[1024];
} rig;

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker's names for --wrap */
__typeof__(pc_perf_open) __real_pc_perf_open, __wrap_pc_perf_open;
__typeof__(pc_perf_map) __real_pc_perf_map, __wrap_pc_perf_map;
__typeof__(pc_perf_unmap) __real_pc_perf_unmap, __wrap_pc_perf_unmap;

int __wrap_pc_perf_open(const struct perf_event_attr *attr, pid_t pid, int cpu, int leader,
                        unsigned long flags)
{
    if (rig.old_kernel && ((attr->read_format & PERF_FORMAT_LOST) || attr->build_id))
        return -EINVAL;
    int fd = __real_pc_perf_open(attr, pid, cpu, leader, flags);
    if (fd >= 0 && cpu == rig.cpu && attr->sample_period)
        assert_int_equal(ioctl(fd, PERF_EVENT_IOC_ID, &rig.id), 0);
    rig.last_cpu = cpu;
    return fd;
}

int __wrap_pc_perf_map(int fd, size_t size, struct perf_event_mmap_page **page)
{
    int result = __real_pc_perf_map(fd, size, page);
    /* The real one must stay mapped, for descriptors to be led into it. It is kept in front. */
    if (result == 0 && rig.forged) {
        void **memory = calloc(1, sizeof(max_align_t) + size);
        assert_non_null(memory);
        *memory = *page;
        *page = (void *)((char *)memory + sizeof(max_align_t));
        rig.page = rig.last_cpu == rig.cpu ? *page : rig.page;
    }
    return result;
}

void __wrap_pc_perf_unmap(struct perf_event_mmap_page *page, size_t size)
{
    void **memory = (void **)((char *)page - sizeof(max_align_t));
    __real_pc_perf_unmap(rig.forged ? *memory : page, size);
    if (rig.forged)
        free(memory);
}
/* NOLINTEND(bugprone-reserved-identifier) */

static void take_records(void *context, const struct pcollect_records *records)
{
    const struct perf_event_header *record;
    struct pcollect_sample sample;
    union pc_decoded decoded;
    size_t offset = 0;
    (void)context;
    while (pcollect_records_next_sample(records, &offset, &sample) == 1) {
        rig.deepest = sample.stack_depth > rig.deepest ? sample.stack_depth : rig.deepest;
        for (size_t i = 0; i < sample.stack_depth; i++)
            rig.stack_sum += sample.stack[i] * (i + 1);
    }
    for (offset = 0; (record = pc_record_next(records, &offset));)
        assert_int_equal(pc_tally_record(&rig.tally, records->capture, record, &decoded), 0);
}

static void take_log(void *context, enum pcollect_log_level level, const char *message)
{
    (void)context;
    (void)level;
    snprintf(rig.log + strlen(rig.log), sizeof rig.log - strlen(rig.log), "%s\n", message);
}

static void start(const char *event)
{
    struct pcollect_options options = {.size = sizeof options,
                                       .plugin_directory = TEST_PLUGIN_DIRECTORY,
                                       .on_records = take_records,
                                       .on_log = take_log};
    struct pcollect_config *config;
    struct pcollect_error error;
    char text[256];
    rig.cpu = sched_getcpu();
    snprintf(text, sizeof text,
             "[group g]\nevents = %s\nperiod = 1\nstack = fp\nring_size = %d\ntarget = tid:%d",
             event, RING_SIZE, gettid());
    assert_int_equal(pcollect_config_new(&config, &error), 0);
    int result = pcollect_config_parse(config, text, &error)
                     ?: pcollect_engine_new(&rig.engine, config, &options, &error)
                     ?: pcollect_engine_start(rig.engine, &error);
    pcollect_config_free(config);
    if (result == -EACCES) {
        print_message("%s\n", error.message);
        skip();
    }
    assert_string_equal(result < 0 ? error.message : "", "");
}

static int clean_up(void **state)
{
    (void)state;
    pcollect_engine_free(rig.engine);
    pc_tally_free(&rig.tally);
    memset(&rig, 0, sizeof rig);
    return 0;
}

static void forge(uint64_t word)
{
    memcpy((char *)rig.page + getpagesize() + rig.page->data_head % RING_SIZE, &word, sizeof word);
    rig.page->data_head += sizeof word;
}

static void forge_header(uint32_t type, size_t size)
{
    uint64_t word;
    memcpy(&word, &(struct perf_event_header){.type = type, .size = (uint16_t)size}, sizeof word);
    forge(word);
}

/* Returns what its stack adds to stack_sum. */
static uint64_t forge_sample(size_t size)
{
    uint64_t start[] = {rig.id, 0x1000, 0, 1, 0, size / 8 - 8}, sum = 0;
    forge_header(PERF_RECORD_SAMPLE, size);
    for (size_t i = 0; i < PC_COUNT(start); i++)
        forge(start[i]);
    for (uint64_t i = 1; i <= start[5]; sum += i * i, i++)
        forge(i);
    forge(0); /* its cgroup */
    return sum;
}

static void forge_notice(uint32_t type, const uint64_t *body, size_t count)
{
    forge_header(type, (1 + count + 4) * 8);
    for (size_t i = 0; i < count + 4; i++)
        forge(i < count ? body[i] : i == count + 3 ? rig.id : 1);
}

static void dispatch(void)
{
    assert_int_equal(pcollect_engine_dispatch(rig.engine, 0, NULL), 0);
}

static struct pc_event_tally sums(void)
{
    return pc_tally_of(&rig.tally, &(struct pcollect_capture_event){0});
}

static void the_largest_record_is_read_whole_across_the_rings_end(void **state)
{
    uint64_t expected = 0;
    (void)state;
    rig.forged = true;
    start("major-faults:u");
    for (int i = 0; i < 9; i++) {
        expected += forge_sample(24000 + 8 * (size_t)i) + forge_sample(LARGEST_RECORD);
        dispatch();
        assert_int_equal(rig.page->data_tail, rig.page->data_head);
    }
    assert_int_equal(sums().samples, 18);
    assert_int_equal(rig.deepest, LARGEST_RECORD / 8 - 8);
    assert_int_equal(rig.stack_sum, expected);
}

static void a_size_of_zero_is_an_error_and_not_a_loop(void **state)
{
    (void)state;
    rig.forged = true;
    start("major-faults:u");
    forge_sample(64);
    forge_header(PERF_RECORD_SAMPLE, 0);
    dispatch();
    assert_non_null(strstr(rig.log, "impossible size"));
    forge_sample(64);
    dispatch();
    assert_int_equal(sums().samples, 2);
    assert_int_equal(pcollect_engine_health(rig.engine)->lost_samples, 1);
}

static void losses_and_throttling_are_counted_on_a_kernel_before_5_12(void **state)
{
    (void)state;
    rig.forged = rig.old_kernel = true;
    start("major-faults:u");
    forge_notice(PERF_RECORD_LOST, (uint64_t[]){rig.id, 40}, 2);
    forge_notice(PERF_RECORD_LOST_SAMPLES, (uint64_t[]){2}, 1);
    forge_notice(PERF_RECORD_THROTTLE, (uint64_t[]){1, rig.id, rig.id}, 3);
    forge_notice(PERF_RECORD_UNTHROTTLE, (uint64_t[]){2, rig.id, rig.id}, 3);
    dispatch();
    assert_true(sums().lost == 42 && sums().throttles == 1);
    assert_int_equal(pcollect_engine_health(rig.engine)->lost_samples, 42);
    assert_int_equal(pcollect_engine_health(rig.engine)->throttles, 1);
}

static void a_hosts_own_poll_loop_gets_every_sample(void **state)
{
    enum { ROUNDS = 5, PAGES = 300 };
    size_t page = (size_t)getpagesize();
    char *memory = mmap(NULL, page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    (void)state;
    start("page-faults:u");
    struct pollfd engine = {.fd = pcollect_engine_fd(rig.engine), .events = POLLIN};
    for (uint64_t round = 1; round <= ROUNDS; round++) {
        for (int i = 0; i < PAGES; i++) {
            *(volatile char *)memory = 1;
            madvise(memory, page, MADV_DONTNEED);
        }
        while (sums().samples + sums().lost < round * PAGES) {
            assert_int_equal(poll(&engine, 1, PATIENCE_MS), 1);
            dispatch();
        }
    }
    assert_int_equal(pcollect_engine_stop(rig.engine, NULL), 0);
    assert_int_equal(pcollect_engine_health(rig.engine)->samples, sums().samples);
    munmap(memory, page);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(the_largest_record_is_read_whole_across_the_rings_end, clean_up),
        cmocka_unit_test_teardown(a_size_of_zero_is_an_error_and_not_a_loop, clean_up),
        cmocka_unit_test_teardown(losses_and_throttling_are_counted_on_a_kernel_before_5_12,
                                  clean_up),
        cmocka_unit_test_teardown(a_hosts_own_poll_loop_gets_every_sample, clean_up)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
