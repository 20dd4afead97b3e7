/* The input is a recording, in either layout. */
#include "lib/recording/record.h"
#include "lib/recording/sample_json.h"
#include "tests/fuzz/harness.h"

#include <string.h>

static void require_within(const struct perf_event_header *record, const void *data, size_t size)
{
    size_t offset = (size_t)((uintptr_t)data - (uintptr_t)record);
    REQUIRE(!size || (offset <= record->size && size <= record->size - offset));
}

/* This applies the recording's tracepoint formats to its raw data. */
static void write_json(struct pc_sample_json *json, const struct pcollect_capture *capture,
                       const struct pcollect_sample *sample)
{
    struct pc_buffer text = {0};
    struct pc_share share = {.event = sample->event, .period = sample->period};
    pc_sample_json_open(json, &text, capture, sample, &share, 0, NULL);
    REQUIRE(pc_buffer_string(&text) && strlen(text.data) == text.length);
    REQUIRE(!strchr(text.data, '\n'));
    pc_buffer_free(&text);
}

static void decode_sample(struct pc_sample_json *json, const struct pcollect_capture *capture,
                          const struct perf_event_header *record)
{
    struct pcollect_sample sample;
    if (pc_sample_decode(capture, record, &sample) < 0)
        return;
    REQUIRE(sample.event && sample.event->index < capture->event_count);
    REQUIRE(sample.stack_depth <= record->size && sample.branch_count <= record->size);
    require_within(record, sample.stack, sample.stack_depth * sizeof(*sample.stack));
    require_within(record, sample.branches, sample.branch_count * sizeof(*sample.branches));
    require_within(record, sample.raw, sample.raw_size);
    require_within(record, sample.user_stack, sample.user_stack_size);
    write_json(json, capture, &sample);
}

static void decode_other(const struct pcollect_capture *capture,
                         const struct perf_event_header *record)
{
    struct pc_sideband other;
    if (pc_sideband_decode(capture, record, &other) < 0)
        return;
    const char *text = other.kind == PC_SIDEBAND_MAP      ? other.map.path
                       : other.kind == PC_SIDEBAND_NAME   ? other.name.text
                       : other.kind == PC_SIDEBAND_SYMBOL ? other.symbol.name
                       : other.kind == PC_SIDEBAND_NOTE && other.note.kind == PCOLLECT_NOTE_GAP
                           ? other.note.gap.reason
                           : NULL;
    require_within(record, text, text ? strlen(text) + 1 : 0);
}

static void decode_all(struct pc_sample_json *json, const struct pcollect_records *records)
{
    const struct perf_event_header *record;
    for (size_t offset = 0; (record = pc_record_next(records, &offset));) {
        REQUIRE(record->size >= sizeof(*record) && offset <= records->size);
        pc_record_time(records->capture, record);
        if (record->type == PERF_RECORD_SAMPLE)
            decode_sample(json, records->capture, record);
        else
            decode_other(records->capture, record);
    }
}

static void rebuild_config(const struct pcollect_capture *capture)
{
    struct pcollect_error error = {0};
    struct pcollect_config *config;
    for (size_t i = 0; i < capture->event_count; i++) {
        const struct pcollect_capture_event *event = capture->events[i];
        REQUIRE(event->index == i && event->name && event->group && event->leader->index <= i);
    }
    REQUIRE(pcollect_config_new(&config, NULL) == 0);
    if (pcollect_capture_config(capture, config, &error) == 0)
        fuzz_round_trip(config);
    else
        REQUIRE(error.message[0]);
    pcollect_config_free(config);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct pcollect_options options = {.size = sizeof(options),
                                       .plugin_directory = TEST_PLUGIN_DIRECTORY};
    struct pcollect_error error = {0};
    struct pcollect_reader *reader;
    struct pcollect_records records;
    struct pc_sample_json json = {0};
    fuzz_keep_plugins_loaded();
    const char *path = fuzz_put_file("perf.data", size ? data : (const uint8_t *)"", size);
    if (pcollect_reader_open(&reader, path, &options, &error) < 0) {
        REQUIRE(error.message[0]);
        return 0;
    }
    while (pcollect_reader_next(reader, &records, &error) == 1)
        decode_all(&json, &records);
    pc_sample_json_free(&json);
    rebuild_config(pcollect_reader_capture(reader));
    pcollect_reader_free(reader);
    return 0;
}
