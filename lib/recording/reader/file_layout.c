/* perf's file layout: a header that points to the attrs and the records, and features after those.
 */
#include "lib/base/buffer.h"
#include "lib/base/error.h"
#include "lib/recording/reader/byte_order.h"
#include "lib/recording/reader/state.h"

#include <stdlib.h>
#include <unistd.h>

/* The bytes last until the buffer's next use. Gives 0, -EBADMSG, -E2BIG or the read's failure. */
static int load(struct pc_reader *reader, struct pc_file_section section, struct pc_buffer *buffer,
                struct pc_bytes *bytes)
{
    uint64_t total = reader->state.bytes_total;
    if (section.offset > total || section.size > total - section.offset)
        return -EBADMSG;
    if (section.size > PC_LARGEST_SECTION)
        return -E2BIG;
    char *data = pc_buffer_reserve(buffer, (size_t)section.size);
    if (!data)
        return -ENOMEM;
    ssize_t length = pread(reader->fd, data, (size_t)section.size, (off_t)section.offset);
    *bytes = pc_reader_bytes(reader, data, (size_t)section.size);
    return length < 0 ? -errno : (uint64_t)length == section.size ? 0 : -EBADMSG;
}

static struct pc_file_section take_section(struct pc_bytes *bytes)
{
    uint64_t offset = pc_take_u64(bytes);
    return (struct pc_file_section){offset, pc_take_u64(bytes)};
}

static int read_events(struct pc_reader *reader, const struct pc_file_header *header,
                       struct pc_buffer buffers[2])
{
    struct pc_bytes attrs, ids;
    if (header->attr_size < PERF_ATTR_SIZE_VER0 + sizeof(struct pc_file_section))
        return -EBADMSG;
    int result = load(reader, header->attrs, &buffers[0], &attrs);
    while (result == 0 && attrs.left >= header->attr_size) {
        struct pc_bytes attr =
            pc_take_part(&attrs, header->attr_size - sizeof(struct pc_file_section));
        result = load(reader, take_section(&attrs), &buffers[1], &ids)
                     ?: pc_description_add_event(&reader->description, attr, ids);
    }
    return result;
}

static int read_feature(struct pc_reader *reader, unsigned feature, struct pc_file_section section,
                        struct pc_buffer *buffer)
{
    struct pc_bytes content;
    if (feature == PC_SIMPLEPERF_FEATURE_FACTS)
        return load(reader, section, buffer, &content)
                   ?: pc_simpleperf_add_facts(&reader->simpleperf, &reader->description, content);
    if (feature > PC_FEATURE_CLOCK_ANCHOR)
        return 0;
    return load(reader, section, buffer, &content)
               ?: pc_description_add_feature(&reader->description, feature, content);
}

static int read_features(struct pc_reader *reader, const struct pc_file_header *header,
                         struct pc_buffer buffers[2], struct pcollect_error *error)
{
    struct pc_file_section index = {header->records.offset + header->records.size, 0};
    for (size_t i = 0; i < PC_COUNT(header->features); i++)
        index.size += (uint64_t)__builtin_popcountll(header->features[i]) * sizeof index;
    struct pc_bytes sections;
    int result = load(reader, index, &buffers[0], &sections);
    if (result == -EBADMSG)
        pc_reader_note_damage(reader, "it is cut off, and lacks the description at its end");
    if (result < 0)
        return pc_reader_check(reader, result, "description", error);
    for (unsigned feature = 0; result == 0 && feature < 64 * PC_COUNT(header->features); feature++)
        if (header->features[feature / 64] >> feature % 64 & 1)
            result = pc_reader_check(
                reader, read_feature(reader, feature, take_section(&sections), &buffers[1]),
                "description", error);
    return result;
}

static int read_notes(struct pc_description *description, struct pc_bytes notes)
{
    int result = 0;
    while (result == 0 && notes.left) {
        struct perf_event_header header = pc_take_header(&notes);
        struct pc_bytes body = pc_take_part(&notes, (uint64_t)header.size - sizeof header);
        result = body.overrun ? -EBADMSG : pc_description_add_record(description, header, body);
    }
    return result;
}

/* An export has notes in this section. Old files have the names of events there, and those never
 * start as a record does. */
static int read_notes_or_names(struct pc_reader *reader, struct pc_file_section section,
                               struct pc_buffer *buffer)
{
    enum { NAME_ENTRY_SIZE = 72 };
    struct pc_bytes bytes;
    int result = section.size ? load(reader, section, buffer, &bytes) : 0;
    if (!section.size || result < 0)
        return result;
    struct pc_bytes start = bytes;
    struct perf_event_header first = pc_take_header(&start);
    if (first.type == PC_RECORD_EVENT_UPDATE && first.size)
        return read_notes(&reader->description, bytes);
    while (result == 0 && bytes.left >= NAME_ENTRY_SIZE)
        result = pc_description_add_event_type(&reader->description,
                                               pc_take_part(&bytes, NAME_ENTRY_SIZE));
    return result;
}

/* A 32-bit machine has the features in words of 32 bits. Each file has some of the first 32. */
static void swap_header(struct pc_file_header *header)
{
    pc_swap_words(header, sizeof *header);
    bool narrow = !(uint32_t)header->features[0];
    for (size_t i = 0; narrow && i < PC_COUNT(header->features); i++)
        header->features[i] = header->features[i] << 32 | header->features[i] >> 32;
}

static int read_description(struct pc_reader *reader, const struct pc_file_header *header,
                            struct pcollect_error *error)
{
    struct pc_buffer buffers[2] = {0};
    int result = read_events(reader, header, buffers);
    reader->stopped = result < 0;
    result = pc_reader_check(reader, result, "list of events", error);
    if (!header->records.size)
        pc_reader_note_damage(reader, "perf did not finish it");
    else if (result == 0 && !reader->stopped)
        result = read_features(reader, header, buffers, error)
                     ?: pc_reader_check(reader, read_notes_or_names(reader, header->notes, buffers),
                                        "description", error);
    pc_buffer_free(&buffers[0]);
    pc_buffer_free(&buffers[1]);
    return result;
}

int pc_read_file_layout(struct pc_reader *reader, struct pcollect_error *error)
{
    struct pc_file_header header;
    if (!reader->state.bytes_total)
        return pc_fail(error, -ESPIPE,
                       "%s has perf's file layout, which cannot be read from a pipe; name the file",
                       reader->name);
    if (reader->input.end < sizeof header)
        return pc_fail(error, -EBADMSG, "%s is cut off within its header", reader->name);
    memcpy(&header, reader->input.data, sizeof header);
    if (reader->swapped)
        swap_header(&header);
    if (header.size == offsetof(struct pc_file_header, features)) /* before Linux 2.6.33 */
        memset(header.features, 0, sizeof header.features);
    if (header.features[0] >> PC_FEATURE_DIRECTORY & 1)
        return pc_fail(error, -ENOTSUP,
                       "%s is part of a directory of perf record --threads, which is not supported",
                       reader->name);
    int result = read_description(reader, &header, error);
    reader->input.start = reader->input.end = 0;
    reader->exhausted = false;
    reader->offset = header.records.offset;
    reader->remaining = header.records.size ?: UINT64_MAX;
    if (reader->offset > reader->state.bytes_total) {
        pc_reader_note_damage(reader, "it is cut off before its records");
        reader->stopped = true;
    } else if (result == 0 && lseek(reader->fd, (off_t)reader->offset, SEEK_SET) < 0) {
        return pc_fail_system(error, -errno, "cannot read %s", reader->name);
    }
    return result;
}
