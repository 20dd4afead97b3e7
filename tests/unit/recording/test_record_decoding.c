#include "lib/recording/tally.h"
#include "tests/unit/recording/testing.h"

#include <stdlib.h>

/* In memory of its exact size, so that a sanitizer sees any read past it. */
static struct perf_event_header *record_of(uint32_t type, const uint64_t *words, size_t count)
{
    struct perf_event_header *record = calloc(count + 1, sizeof *record);
    assert_non_null(record);
    *record = (struct perf_event_header){.type = type, .size = (uint16_t)((count + 1) * 8)};
    memcpy(record + 1, words, count * sizeof *words);
    return record;
}

static uint64_t pair(uint32_t first, uint32_t second)
{
    uint64_t word;
    memcpy(&word, (uint32_t[]){first, second}, sizeof word);
    return word;
}

static void finds_every_field_and_refuses_every_shorter_record(void **state)
{
    struct lone_event lone = {
        .attr = {.sample_type = (PERF_SAMPLE_CGROUP << 1) - 1 - PERF_SAMPLE_AUX,
                 .read_format = PERF_FORMAT_GROUP | PERF_FORMAT_ID | PERF_FORMAT_TOTAL_TIME_ENABLED,
                 .branch_sample_type = PERF_SAMPLE_BRANCH_HW_INDEX,
                 .sample_regs_user = 0x5,
                 .sample_regs_intr = 0x1}};
    /* clang-format off */
    const uint64_t words[] = {
        1, 0x400, pair(10, 11), 99, 0x800, 1, 1, pair(3, 0), 250,
        2, 0, 5, 1, 6, 2,        /* values */
        2, 0x400, 0x500,         /* stack */
        pair(12, 0xabc), 0,      /* raw */
        1, 0, 0x10, 0x20, 0,     /* branches */
        2, 71, 72,               /* user registers */
        16, 81, 82, 8,           /* stack copy */
        33, 44, 0, 2, 91, 0, 55};
    /* clang-format on */
    struct pcollect_sample sample;
    (void)state;
    for (size_t count = 0; count < PC_COUNT(words); count++) {
        struct perf_event_header *cut = record_of(PERF_RECORD_SAMPLE, words, count);
        assert_int_equal(pc_sample_decode(capture_of(&lone), cut, &sample), -EBADMSG);
        free(cut);
    }
    struct perf_event_header *record = record_of(PERF_RECORD_SAMPLE, words, PC_COUNT(words));
    assert_int_equal(pc_sample_decode(capture_of(&lone), record, &sample), 0);
    assert_int_equal(pc_record_time(&lone.capture, record), 99);
    assert_true(sample.ip == 0x400 && sample.pid == 10 && sample.tid == 11 && sample.cpu == 3);
    assert_true(sample.time_ns == 99 && sample.address == 0x800 && sample.period == 250);
    assert_true(sample.read[0] == 2 && sample.stack_depth == 2 && sample.stack[1] == 0x500);
    assert_true(sample.raw_size == 12 && *(const uint32_t *)sample.raw == 0xabc);
    assert_true(sample.branch_count == 1 && sample.branches[0].to == 0x20);
    assert_true(sample.user_registers[1] == 72 && sample.user_stack_size == 8);
    assert_true(sample.weight == 33 && sample.data_source == 44 && sample.cgroup == 55);
    free(record);
}

static void a_count_cannot_overflow_past_the_end(void **state)
{
    struct lone_event lone = {.attr.sample_type = PERF_SAMPLE_BRANCH_STACK};
    struct perf_event_header *record =
        record_of(PERF_RECORD_SAMPLE, (uint64_t[]){UINT64_MAX / 3 + 1, 0, 0}, 3);
    struct pcollect_sample sample;
    (void)state;
    assert_int_equal(pc_sample_decode(capture_of(&lone), record, &sample), -EBADMSG);
    free(record);
}

static void add_loss(struct pc_tally *tally, const struct pcollect_capture *capture, uint32_t type,
                     uint64_t lost, uint64_t time)
{
    uint64_t words[] = {1, lost, time};
    size_t skipped = type == PERF_RECORD_LOST ? 0 : 1;
    struct perf_event_header *record = record_of(type, words + skipped, PC_COUNT(words) - skipped);
    union pc_decoded decoded;
    assert_int_equal(pc_tally_record(tally, capture, record, &decoded), 0);
    free(record);
}

static void losses_that_perf_states_twice_count_once(void **state)
{
    struct lone_event lone = {.attr = {.sample_type = PERF_SAMPLE_TIME, .sample_id_all = 1}};
    struct pc_tally tally = {0};
    (void)state;
    add_loss(&tally, capture_of(&lone), PERF_RECORD_LOST, 100, 5);
    add_loss(&tally, &lone.capture, PERF_RECORD_LOST_SAMPLES, 3, 6);
    assert_int_equal(pc_tally_lost(&tally, &lone.event), 103);
    add_loss(&tally, &lone.capture, PERF_RECORD_LOST_SAMPLES, 120, 0);
    assert_int_equal(pc_tally_lost(&tally, &lone.event), 123);
    pc_tally_free(&tally);
}

static void what_perfs_bpf_filter_dropped_is_not_lost(void **state)
{
    struct lone_event lone = {.attr = {.sample_type = PERF_SAMPLE_TIME, .sample_id_all = 1}};
    struct perf_event_header *record = record_of(PERF_RECORD_LOST_SAMPLES, (uint64_t[]){9, 0}, 2);
    struct pc_tally tally = {0};
    union pc_decoded decoded;
    (void)state;
    record->misc = 1 << 15;
    add_loss(&tally, capture_of(&lone), PERF_RECORD_LOST, 100, 5);
    assert_int_equal(pc_tally_record(&tally, &lone.capture, record, &decoded), 0);
    assert_int_equal(pc_tally_lost(&tally, &lone.event), 100);
    pc_tally_free(&tally);
    free(record);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(finds_every_field_and_refuses_every_shorter_record),
        cmocka_unit_test(a_count_cannot_overflow_past_the_end),
        cmocka_unit_test(what_perfs_bpf_filter_dropped_is_not_lost),
        cmocka_unit_test(losses_that_perf_states_twice_count_once)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
