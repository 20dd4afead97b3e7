#include "lib/base/file.h"
#include "tests/unit/recording/testing.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

enum { SAMPLES = 8 };

struct outcome {
    int result;
    bool complete;
    uint64_t samples;
};

static struct outcome read_bytes(const char *data, size_t size, const char *plugins)
{
    struct pcollect_options options = {.size = sizeof options, .plugin_directory = plugins};
    struct pcollect_reader *reader;
    struct pcollect_records records;
    struct pcollect_sample sample;
    struct outcome outcome = {0};
    char path[32];
    int fd = memfd_create("recording", MFD_CLOEXEC);
    assert_int_equal(write(fd, data, size), size);
    snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    outcome.result = pcollect_reader_open(&reader, path, &options, NULL);
    while (reader && (outcome.result = pcollect_reader_next(reader, &records, NULL)) > 0)
        for (size_t offset = 0; pcollect_records_next_sample(&records, &offset, &sample) > 0;) {
            outcome.samples++;
        }
    outcome.complete = outcome.result == 0 && !pcollect_reader_state(reader)->damage;
    pcollect_reader_free(reader);
    close(fd);
    return outcome;
}

static int load(void **state)
{
    static struct pc_buffer file;
    *state = &file;
    return pc_read_file(AT_FDCWD, TEST_FIXTURES "/recordings/version-1.data", &file, 1 << 20);
}

static void a_cut_at_any_byte_is_noticed_and_keeps_what_came_before(void **state)
{
    const struct pc_buffer *file = *state;
    uint64_t samples = 0;
    for (size_t size = 0; size <= file->length; size++) {
        struct outcome outcome = read_bytes(file->data, size, TEST_PLUGIN_DIRECTORY);
        assert_int_equal(outcome.result, size < 16 ? -EBADMSG : 0);
        assert_int_equal(outcome.complete, size == file->length);
        assert_in_range(outcome.samples, samples, SAMPLES);
        samples = outcome.samples;
    }
    assert_int_equal(samples, SAMPLES);
}

static void damage_to_compressed_data_never_makes_up_a_sample(void **state)
{
    enum { LAST_NOTE = 32, LAST_FRAME = 300 /* at least */ };
    struct pc_buffer *file = *state;
    for (size_t at = file->length - LAST_NOTE - LAST_FRAME; at < file->length - LAST_NOTE; at++) {
        file->data[at] ^= 1;
        struct outcome outcome = read_bytes(file->data, file->length, TEST_PLUGIN_DIRECTORY);
        file->data[at] ^= 1;
        assert_true(outcome.result == 0 && !outcome.complete && outcome.samples == 0);
    }
}

static void a_compressed_recording_needs_the_plugin(void **state)
{
    const struct pc_buffer *file = *state;
    assert_int_equal(read_bytes(file->data, file->length, TEST_FIXTURES).result, -ENODEV);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_cut_at_any_byte_is_noticed_and_keeps_what_came_before),
        cmocka_unit_test(damage_to_compressed_data_never_makes_up_a_sample),
        cmocka_unit_test(a_compressed_recording_needs_the_plugin)};
    return cmocka_run_group_tests(tests, load, NULL);
}
