#include "cli/view/export/perf_data.h"

#include "cli/process.h"
#include "cli/view/report/progress.h"
#include "lib/base/error.h"
#include "lib/recording/attr.h"
#include "lib/recording/capture.h"
#include "lib/recording/tally.h"
#include "lib/recording/writer/file_layout.h"
#include "lib/recording/writer/splice.h"

#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

struct perf_data {
    struct pc_inputs *inputs;
    struct pc_sink *sink;
    struct pcollect_error *error;
    bool several, holds_names;
    uint64_t size; /* of the records */
    uint64_t left_out;
    struct pc_tally tally;
    struct pc_splice splice;
    struct pc_arena arena;
    PC_VECTOR(struct pcollect_build_id) build_ids;
    struct pc_map build_ids_by_path; /* their places in that list, from 1 */
    size_t part, part_build_ids;     /* the recording at hand, and how many of its ids are taken */
    uint64_t kernel_address;
};

static int refuse_part(const struct perf_data *data, const char *difference, const char *subject)
{
    return pc_fail(data->error, -EINVAL,
                   "%s cannot share a perf.data with the recordings before it, since %s%s; export "
                   "it by itself",
                   pc_inputs_current(data->inputs)->path, difference, subject);
}

/* A perf.data has one build for each path in its list, and perf would name all code by that. */
static int add_build_id(struct perf_data *data, struct pcollect_build_id id)
{
    uintptr_t place = (uintptr_t)pc_map_get_text(&data->build_ids_by_path, id.path);
    if (place && data->several &&
        memcmp(data->build_ids.items[place - 1].bytes, id.bytes, id.length) != 0)
        return refuse_part(data, "it has another build of ", id.path);
    if (place && data->several)
        return 0;
    id.path = pc_must(pc_arena_strdup(&data->arena, id.path));
    PC_APPEND(&data->build_ids, id);
    pc_must_succeed(pc_map_put_text(&data->build_ids_by_path, id.path,
                                    (void *)(uintptr_t)data->build_ids.count));
    return 0;
}

static int follow_machine(struct perf_data *data)
{
    const struct pcollect_capture *part = pc_inputs_part(data->inputs);
    const char *architecture = pc_inputs_capture(data->inputs)->architecture;
    if (data->part != data->inputs->current) {
        data->part = data->inputs->current;
        data->part_build_ids = 0;
        if (architecture && part->architecture && strcmp(architecture, part->architecture) != 0)
            return refuse_part(data, "its architecture is ", part->architecture);
    }
    data->holds_names |= part->holds_names != 0;
    int result = 0;
    for (; result == 0 && data->part_build_ids < part->build_id_count; data->part_build_ids++)
        if (!part->build_ids[data->part_build_ids].kernel || !data->several ||
            pc_capture_samples_kernel(part))
            result = add_build_id(data, part->build_ids[data->part_build_ids]);
    return result;
}

static bool maps_kernel(const struct perf_event_header *record, const union pc_decoded *decoded)
{
    return record->type != PERF_RECORD_SAMPLE && decoded->sideband.kind == PC_SIDEBAND_MAP &&
           decoded->sideband.map.kernel;
}

static int splice_record(struct perf_data *data, const struct pcollect_capture *capture,
                         const struct perf_event_header *record, const union pc_decoded *decoded)
{
    if (maps_kernel(record, decoded) && !pc_capture_samples_kernel(capture))
        return 0;
    if (maps_kernel(record, decoded) &&
        strncmp(decoded->sideband.map.path, PC_KERNEL_NAME, strlen(PC_KERNEL_NAME)) == 0) {
        if (data->kernel_address && data->kernel_address != decoded->sideband.map.offset)
            return refuse_part(data, "its kernel ran at another address", "");
        data->kernel_address = decoded->sideband.map.offset;
    }
    data->left_out += !pc_splice_record(&data->splice, capture, record, &data->sink->text);
    return 0;
}

/* perf trusts this flag even where the kernel has set it wrongly, and then crashes. */
static void clear_stray_build_id_flag(char *copy, const union pc_decoded *decoded)
{
    struct perf_event_header header;
    memcpy(&header, copy, sizeof header);
    if (!decoded->sideband.map.build_id)
        header.misc &= (uint16_t)~PERF_RECORD_MISC_MMAP_BUILD_ID;
    memcpy(copy, &header, sizeof header);
}

/* perf stops at the first record that it cannot decode, so those are left out. */
static int put_records(struct perf_data *data, const struct pcollect_records *records)
{
    struct pc_buffer *out = &data->sink->text;
    const struct perf_event_header *record;
    union pc_decoded decoded;
    size_t before = out->length;
    int result = 0;
    for (size_t offset = 0; result == 0 && (record = pc_record_next(records, &offset));) {
        int decoding = pc_tally_record(&data->tally, records->capture, record, &decoded);
        size_t start = out->length;
        if (decoding == -ENOMEM)
            pc_out_of_memory();
        if (decoding < 0)
            data->left_out++;
        else if (data->several)
            result = splice_record(data, records->capture, record, &decoded);
        else
            pc_buffer_append(out, record, record->size);
        if (record->type == PERF_RECORD_MMAP2 && out->length > start && !out->failed)
            clear_stray_build_id_flag(out->data + start, &decoded);
    }
    data->size += out->length - before;
    pc_sink_spill(data->sink);
    return result;
}

static int copy_records(struct perf_data *data)
{
    struct pcollect_records records;
    struct pc_progress progress;
    int result = 0;
    pc_progress_start(&progress, true);
    while (!data->sink->error &&
           (result = pc_inputs_next(data->inputs, &records, data->error)) > 0 &&
           (result = follow_machine(data) ?: put_records(data, &records)) == 0)
        pc_progress_update(&progress, &data->inputs->state);
    pc_progress_end(&progress);
    return result ?: follow_machine(data);
}

/* perf refuses a tracepoint that has no format, as simpleperf leaves some. */
static void give_blank_format(struct perf_data *data, struct pcollect_capture_event *event)
{
    unsigned long long number = event->attr->config;
    event->tracepoint = pc_must(pc_arena_printf(&data->arena, "unknown:tracepoint_%llu", number));
    event->format = pc_must(pc_arena_printf(
        &data->arena,
        "name: tracepoint_%llu\nID: %llu\nformat:\n"
        "\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;\n\n\nprint fmt: \"\"\n",
        number, number));
}

/* An event as the file has it. */
static struct pcollect_capture_event *final_event(struct perf_data *data,
                                                  const struct pcollect_capture_event *from)
{
    struct pcollect_capture_event *event = pc_must(pc_arena_copy(&data->arena, from, sizeof *from));
    union pc_attr *attr = pc_must(pc_arena_copy(&data->arena, from->attr, sizeof *attr));
    uint64_t *ids =
        pc_must(PC_NEW(&data->arena, uint64_t, from->id_count + data->splice.counters.count + 1));
    memcpy(ids, from->ids, from->id_count * sizeof *ids);
    for (size_t i = 0; i < data->splice.counters.count; i++)
        if (data->splice.counters.items[i].event == from)
            ids[event->id_count++] = data->splice.counters.items[i].id;
    if (!event->id_count) /* its records name no id, but what describes it must */
        ids[event->id_count++] = UINT64_MAX - from->index;
    if (attr->fields.type == PERF_TYPE_TRACEPOINT && !event->format)
        give_blank_format(data, event);
    if (data->several)
        attr->fields.sample_type |= PERF_SAMPLE_IDENTIFIER;
    event->attr = &attr->fields;
    event->ids = ids;
    return event;
}

/* perf finds an event's format by its number, which another recording may have given to another. */
static int check_joint_events(struct perf_data *data, const struct pcollect_capture *capture)
{
    struct pc_map formats = {0};
    int result = 0;
    for (size_t i = 0; result == 0 && i < capture->event_count; i++) {
        const struct pcollect_capture_event *event = capture->events[i];
        const char *other = pc_map_get(&formats, &event->attr->config, sizeof(uint64_t));
        if (!event->attr->sample_id_all)
            result = pc_fail(data->error, -EINVAL,
                             "the records of %s do not say their event, so export its recording by "
                             "itself",
                             event->name);
        else if (event->format && other && strcmp(other, event->format) != 0)
            result = pc_fail(data->error, -EINVAL,
                             "%s has the number of another recording's tracepoint, so export its "
                             "recording by itself",
                             event->name);
        else if (event->format)
            pc_must_succeed(pc_map_put(&formats, &event->attr->config, sizeof(uint64_t),
                                       (void *)event->format));
    }
    pc_map_free(&formats);
    return result;
}

static int finish(struct perf_data *data)
{
    struct pcollect_capture capture = *pc_inputs_capture(data->inputs);
    struct pc_file_header header;
    if (!capture.event_count)
        return pc_fail(data->error, -EBADMSG, "there is nothing to export: %s",
                       data->inputs->state.damage ?: "it has no events");
    int result = data->several ? check_joint_events(data, &capture) : 0;
    if (result < 0)
        return result;
    const struct pcollect_capture_event **events =
        pc_must(PC_NEW(&data->arena, const struct pcollect_capture_event *, capture.event_count));
    for (size_t i = 0; i < capture.event_count; i++)
        events[i] = final_event(data, capture.events[i]);
    capture.events = events;
    capture.holds_names = data->holds_names;
    capture.run = data->several ? NULL : capture.run;
    capture.build_ids = data->build_ids.items;
    capture.build_id_count = data->build_ids.count;
    if (capture.writer && strncmp(capture.writer, "perf ", strlen("perf ")) == 0)
        capture.writer += strlen("perf "); /* which stores its bare version */
    pc_file_layout_end(&data->sink->text, &capture, !data->inputs->state.damage && !data->left_out,
                       data->size, &header);
    pc_sink_flush(data->sink);
    if (!data->sink->error && lseek(fileno(data->sink->file), 0, SEEK_SET) < 0)
        data->sink->error = -errno;
    pc_buffer_append(&data->sink->text, &header, sizeof header);
    pc_sink_flush(data->sink);
    return 0;
}

static void say_notice(void *context, const char *text)
{
    (void)context;
    pc_say("%s", text);
}

/* The file keeps the notes of gaps, but perf passes over them. */
static void say_shortcomings(const struct perf_data *data)
{
    const struct pcollect_capture *capture = pc_inputs_capture(data->inputs);
    pc_ledger_notices(&data->tally.ledger, say_notice, NULL);
    for (size_t i = 0; i < capture->event_count; i++)
        if (pc_tally_lost(&data->tally, capture->events[i]))
            pc_say("%s: %" PRIu64 " samples were lost", capture->events[i]->name,
                   pc_tally_lost(&data->tally, capture->events[i]));
    if (data->left_out)
        pc_say("the recording is incomplete: %" PRIu64 " damaged records were skipped",
               data->left_out);
}

int pc_export_perf_data(struct pc_inputs *inputs, struct pc_sink *sink,
                        struct pcollect_error *error)
{
    struct perf_data data = {
        .inputs = inputs, .sink = sink, .error = error, .several = inputs->list.count > 1};
    int fd = fileno(sink->file);
    if (lseek(fd, 0, SEEK_CUR) != 0 || (fcntl(fd, F_GETFL) & O_APPEND))
        return pc_fail(error, -EINVAL, "a perf.data needs a file of its own, which %s is not",
                       sink->name);
    pc_ledger_anchor(&data.tally.ledger, pc_inputs_capture(inputs));
    pc_buffer_append(&sink->text, &(struct pc_file_header){0}, sizeof(struct pc_file_header));
    int result = copy_records(&data) ?: finish(&data);
    if (result == 0 && !sink->error)
        say_shortcomings(&data);
    free(data.build_ids.items);
    pc_map_free(&data.build_ids_by_path);
    pc_arena_free(&data.arena);
    pc_splice_free(&data.splice);
    pc_tally_free(&data.tally);
    return result;
}
