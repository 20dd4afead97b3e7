/* The records of a recording, in runs: straight from the file, or through the codec. */
#include "lib/base/buffer.h"
#include "lib/base/error.h"
#include "lib/recording/notes.h"
#include "lib/recording/reader/state.h"

#include <stdlib.h>
#include <unistd.h>

enum {
    HEADER_SIZE = sizeof(struct perf_event_header),
    INPUT_SIZE = 256 << 10,
    PLAIN_SIZE =
        640 << 10, /* a frame as pcollect writes them, and the start of a record before it */
    KERNEL_TYPES = PC_RECORD_ATTR
};

static struct perf_event_header header_at(const struct pc_reader *reader,
                                          const struct pc_window *window, size_t at)
{
    struct perf_event_header header;
    memcpy(&header, window->data + at, sizeof header);
    return reader->swapped ? pc_swapped_header(header) : header;
}

static bool is_handed_out(struct perf_event_header header)
{
    return header.type < KERNEL_TYPES || header.type == PCOLLECT_RECORD_ROUND ||
           pc_is_note(&header);
}

static bool is_sound(struct perf_event_header header)
{
    return header.type && (header.type < PC_RECORD_TYPES || pc_is_simpleperf_record(header.type)) &&
           header.size >= HEADER_SIZE && (header.size % 8 == 0 || !is_handed_out(header));
}

static void slide(struct pc_window *window)
{
    memmove(window->data, window->data + window->start, window->end - window->start);
    window->end -= window->start;
    window->start = 0;
}

static unsigned long long position(const struct pc_reader *reader)
{
    return reader->offset - (reader->input.end - reader->input.start);
}

int pc_reader_need(struct pc_reader *reader, size_t size, struct pcollect_error *error)
{
    struct pc_window *input = &reader->input;
    if (!input->data && !(input->data = malloc(INPUT_SIZE)))
        return pc_no_memory(error);
    while (input->end - input->start < size && !reader->exhausted) {
        slide(input);
        size_t room = INPUT_SIZE - input->end;
        ssize_t length = read(reader->fd, input->data + input->end,
                              room < reader->remaining ? room : (size_t)reader->remaining);
        if (length < 0 && errno == EINTR)
            continue;
        if (length < 0)
            return pc_fail_system(error, -errno, "cannot read %s", reader->name);
        input->end += (size_t)length;
        reader->offset += (size_t)length;
        reader->remaining -= reader->remaining == UINT64_MAX ? 0 : (size_t)length;
        reader->exhausted = length == 0;
    }
    return input->end - input->start >= size;
}

/* Takes the records at the window's start that are whole, sound and of a type to hand out. */
static bool take_run(const struct pc_reader *reader, struct pc_window *window,
                     struct pcollect_records *records)
{
    size_t end = window->start;
    while (window->end - end >= HEADER_SIZE) {
        struct perf_event_header header = header_at(reader, window, end);
        if (!is_handed_out(header) || !is_sound(header) || header.size > window->end - end)
            break;
        end += header.size;
    }
    char *start = window->data + window->start, *aligned = start - window->start % 8;
    records->size = end - window->start;
    records->data = aligned == start ? start : memmove(aligned, start, records->size);
    window->start = end;
    return records->size;
}

static void stop_at_damage(struct pc_reader *reader, const char *what)
{
    pc_reader_note_damage(reader, "%s near byte %llu", what, position(reader));
    reader->stopped = true;
    reader->unpacking = false;
}

static void stop_at_cut(struct pc_reader *reader)
{
    pc_reader_note_damage(reader, "it is cut off at byte %llu", (unsigned long long)reader->offset);
    reader->stopped = true;
}

/* Nothing that describes a recording is ever compressed, so other records are passed over. */
static bool take_plain(struct pc_reader *reader, struct pcollect_records *records)
{
    struct pc_window *plain = &reader->plain;
    while (plain->end - plain->start >= HEADER_SIZE) {
        if (take_run(reader, plain, records))
            return true;
        struct perf_event_header header = header_at(reader, plain, plain->start);
        if (!is_sound(header)) {
            stop_at_damage(reader, "a compressed record is damaged");
            plain->start = plain->end;
        } else if (header.size <= plain->end - plain->start) {
            plain->start += header.size;
        } else {
            break;
        }
    }
    return false;
}

static int unpack(struct pc_reader *reader, struct pcollect_error *error)
{
    struct pc_window *plain = &reader->plain;
    slide(plain);
    size_t room = PLAIN_SIZE - plain->end, before = reader->packed_size;
    ptrdiff_t made = reader->codec->decode(reader->codec_state, &reader->packed,
                                           &reader->packed_size, plain->data + plain->end, room);
    if (made == -ENOMEM)
        return pc_no_memory(error);
    if (made == -E2BIG)
        return pc_fail(error, -E2BIG, "%s: its zstd window is past the limit of 128 MiB",
                       reader->name);
    if (made < 0 || (size_t)made > room || (!made && before && before == reader->packed_size)) {
        stop_at_damage(reader, "its compressed data is damaged");
        return 0;
    }
    plain->end += (size_t)made;
    reader->unpacking = plain->end == PLAIN_SIZE || reader->packed_size;
    return 0;
}

static int open_codec(struct pc_reader *reader, struct pcollect_error *error)
{
    int result = reader->finder.find(reader->finder.context, &reader->codec, error);
    if (result < 0)
        return result;
    result = reader->codec->open(&reader->codec_state);
    return result < 0 ? pc_fail_system(error, result, "cannot decompress it") : 0;
}

static int begin_unpacking(struct pc_reader *reader, struct perf_event_header header,
                           struct pc_bytes body, struct pcollect_error *error)
{
    if (reader->description.written_by_pcollect && body.left == header.size - sizeof header &&
        pc_checksum_in_order(body.next, body.left, reader->swapped) != header.misc) {
        stop_at_damage(reader, "its compressed data is damaged");
        return 0;
    }
    if (!reader->plain.data) {
        int result = open_codec(reader, error);
        if (result < 0)
            return pc_fail_at(error, result, "%s", reader->name);
        if (!(reader->plain.data = malloc(PLAIN_SIZE)))
            return pc_no_memory(error);
    }
    uint64_t size = header.type == PC_RECORD_COMPRESSED_ALIGNED ? pc_take_u64(&body) : body.left;
    reader->packed = body.next;
    reader->packed_size = size < body.left ? (size_t)size : body.left;
    reader->unpacking = reader->state.compressed = true;
    reader->description.ended = false;
    return 0;
}

/* Takes bytes that follow a record without being part of it. `into` may be NULL. */
static int take_payload(struct pc_reader *reader, uint64_t size, struct pc_buffer *into,
                        struct pcollect_error *error)
{
    struct pc_window *input = &reader->input;
    int result = 1;
    while (size && (result = pc_reader_need(reader, 1, error)) > 0) {
        size_t piece = size < input->end - input->start ? (size_t)size : input->end - input->start;
        if (into)
            pc_buffer_append(into, input->data + input->start, piece);
        input->start += piece;
        size -= piece;
    }
    if (result == 0)
        stop_at_cut(reader);
    return result < 0 ? result : into && into->failed ? pc_no_memory(error) : 0;
}

static int take_formats(struct pc_reader *reader, uint32_t size, struct pcollect_error *error)
{
    struct pc_buffer container = {0};
    if (size > PC_LARGEST_SECTION) {
        reader->stopped = true;
        return pc_reader_check(reader, size > reader->state.bytes_total ? -EBADMSG : -E2BIG,
                               "list of tracepoints", error);
    }
    int result = take_payload(reader, size, &container, error);
    if (result == 0 && !reader->stopped)
        result =
            pc_reader_check(reader,
                            pc_description_add_formats(
                                &reader->description,
                                pc_reader_bytes(reader, container.data ?: "", container.length)),
                            "list of tracepoints", error);
    pc_buffer_free(&container);
    return result;
}

static bool is_compressed(struct perf_event_header header)
{
    return header.type == PC_RECORD_COMPRESSED || header.type == PC_RECORD_COMPRESSED_ALIGNED;
}

/* perf's record of tracepoint formats holds only their size, and they follow it. */
static bool is_of_simpleperf(struct perf_event_header header)
{
    return pc_is_simpleperf_record(header.type) ||
           (header.type == PC_RECORD_TRACING_DATA && header.size > 2 * HEADER_SIZE);
}

/* In its own records, `misc` is the upper half of the size. It splits those that matter here before
 * they need that. */
static int take_simpleperf(struct pc_reader *reader, struct perf_event_header header,
                           struct pc_bytes body, struct pcollect_error *error)
{
    if (header.misc)
        return take_payload(reader, (uint64_t)header.misc << 16, NULL, error);
    return pc_reader_check(
        reader,
        pc_simpleperf_add_record(&reader->simpleperf, &reader->description, header.type, body),
        "description", error);
}

/* `size` falls short of the header's only for the last compressed record of a cut-off file. */
static int take_other(struct pc_reader *reader, struct perf_event_header header, size_t size,
                      struct pcollect_error *error)
{
    struct pc_window *input = &reader->input;
    struct pc_bytes body =
        pc_reader_bytes(reader, input->data + input->start + HEADER_SIZE, size - HEADER_SIZE);
    input->start += size;
    if (is_compressed(header))
        return begin_unpacking(reader, header, body, error);
    if (is_of_simpleperf(header))
        return take_simpleperf(reader, header, body, error);
    if (header.type == PC_RECORD_TRACING_DATA)
        return take_formats(reader, pc_take_u32(&body), error);
    if (header.type == PC_RECORD_AUXTRACE)
        return take_payload(reader, pc_take_u64(&body), NULL, error);
    int result = pc_description_add_record(&reader->description, header, body);
    reader->stopped = result < 0 && header.type == PC_RECORD_ATTR;
    return pc_reader_check(reader, result, "description", error);
}

static void reach_end(struct pc_reader *reader)
{
    const struct pc_description *description = &reader->description;
    bool promised_more = reader->remaining && reader->remaining != UINT64_MAX;
    if (reader->input.start < reader->input.end || reader->plain.start < reader->plain.end ||
        promised_more)
        stop_at_cut(reader);
    else if (!description->events.count)
        pc_reader_note_damage(reader, "it describes no events");
    else if (description->written_by_pcollect ? !description->ended
                                              : !reader->first.data && reader->remaining)
        pc_reader_note_damage(reader,
                              "it has no end: its recorder was killed, had no room, or still runs");
    reader->stopped = true;
}

static int take_record(struct pc_reader *reader, struct perf_event_header header,
                       struct pcollect_records *records, struct pcollect_error *error)
{
    struct pc_window *input = &reader->input;
    int whole = pc_reader_need(reader, header.size, error);
    if (whole < 0)
        return whole;
    if (!whole) {
        stop_at_cut(reader);
        return is_compressed(header) ? take_other(reader, header, input->end - input->start, error)
                                     : 0;
    }
    if (!is_handed_out(header))
        return take_other(reader, header, header.size, error);
    reader->description.ended = false;
    return take_run(reader, input, records);
}

/* Takes the next thing in the file. Returns 1 if that is a run of records. */
static int take_input(struct pc_reader *reader, struct pcollect_records *records,
                      struct pcollect_error *error)
{
    struct perf_event_header header = {0};
    int more = pc_reader_need(reader, HEADER_SIZE, error);
    if (more < 0)
        return more;
    if (more)
        header = header_at(reader, &reader->input, reader->input.start);
    if (!more)
        reach_end(reader);
    else if (!is_sound(header))
        stop_at_damage(reader, "a record is damaged");
    else
        return take_record(reader, header, records, error);
    return 0;
}

int pc_reader_advance(struct pc_reader *reader, struct pcollect_records *records,
                      struct pcollect_error *error)
{
    int result = 0;
    while (result == 0) {
        if (take_plain(reader, records))
            result = 1;
        else if (reader->unpacking)
            result = unpack(reader, error);
        else if (!reader->stopped)
            result = take_input(reader, records, error);
        else
            break;
    }
    reader->state.bytes_read = result ? position(reader) : reader->offset;
    return result;
}
