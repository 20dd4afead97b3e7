/* The fields of a protocol buffer may come in any order, so each string, function and location is
 * written when it is first needed. Only numbers and byte strings occur, which spares a plugin
 * that links this a protobuf library. */
#include "lib/analysis/export/pprof.h"

#include "lib/base/escape.h"

#include <inttypes.h>
#include <zlib.h>

enum { CHUNK = 1 << 16, GZIP_WINDOW = 15 + 16, QUICK = 2 };

/* The numbers of the fields, as pprof's profile.proto has them. */
enum {
    PROFILE_SAMPLE_TYPE = 1,
    PROFILE_SAMPLE,
    PROFILE_MAPPING,
    PROFILE_LOCATION,
    PROFILE_FUNCTION,
    PROFILE_STRING,
    PROFILE_START = 9,
    PROFILE_DURATION,
    PROFILE_COMMENT = 13,
    PROFILE_DEFAULT_TYPE
};
enum { SAMPLE_LOCATIONS = 1, SAMPLE_VALUES, SAMPLE_LABEL };
enum {
    MAPPING_ID = 1,
    MAPPING_START,
    MAPPING_END,
    MAPPING_OFFSET,
    MAPPING_PATH,
    MAPPING_BUILD_ID,
    MAPPING_HAS_FUNCTIONS,
    MAPPING_HAS_FILES,
    MAPPING_HAS_LINES,
    MAPPING_HAS_INLINED
};
enum { LOCATION_ID = 1, LOCATION_MAPPING, LOCATION_ADDRESS, LOCATION_LINE };
enum { FUNCTION_ID = 1, FUNCTION_NAME, FUNCTION_FILE = 4 };

struct writer {
    const struct pc_analysis *analysis;
    struct pc_buffer *out;
    z_stream gzip;
    bool failed;
    struct pc_buffer plain; /* the profile's fields that wait to be compressed */
    struct pc_buffer sample, location, message, part, labels; /* messages that are being built */
    struct pc_arena arena;
    struct pc_map strings, mappings, functions; /* to their number, from 1 */
    bool *has_location;                         /* by frame */
    size_t *column_of;                          /* by event, from 1; 0 if it has no samples */
    size_t columns;
};

static void put_varint(struct pc_buffer *message, uint64_t number)
{
    char *start = pc_buffer_reserve(message, 10), *at = start;
    if (!start)
        return;
    for (; number >= 0x80; number >>= 7)
        *at++ = (char)(number | 0x80);
    *at++ = (char)number;
    message->length += (size_t)(at - start);
}

static void put_number(struct pc_buffer *message, unsigned field, uint64_t number)
{
    put_varint(message, field << 3);
    put_varint(message, number);
}

/* Moves the contents of `part` into the message. */
static void put_part(struct pc_buffer *message, unsigned field, struct pc_buffer *part)
{
    put_varint(message, field << 3 | 2);
    put_varint(message, part->length);
    pc_buffer_append(message, part->data, part->length);
    message->failed |= part->failed;
    part->length = 0;
}

/* A value type, a label and a line each have just the fields 1 and 2. */
static void put_pair(struct writer *writer, struct pc_buffer *message, unsigned field,
                     uint64_t first, uint64_t second)
{
    put_number(&writer->part, 1, first);
    put_number(&writer->part, 2, second);
    put_part(message, field, &writer->part);
}

static void compress_plain(struct writer *writer, int mode)
{
    writer->gzip.next_in = (Bytef *)writer->plain.data;
    writer->gzip.avail_in = (uInt)writer->plain.length;
    writer->plain.length = 0;
    do {
        writer->gzip.next_out = (Bytef *)pc_buffer_reserve(writer->out, CHUNK);
        if (!writer->gzip.next_out)
            return;
        writer->gzip.avail_out = CHUNK;
        deflate(&writer->gzip, mode);
        writer->out->length += CHUNK - writer->gzip.avail_out;
    } while (writer->gzip.avail_out == 0);
}

/* Gives a key its number, from 1. True if it had none. */
static bool is_new(struct writer *writer, struct pc_map *map, const void *key, size_t length,
                   uint64_t *number)
{
    *number = (uintptr_t)pc_map_get(map, key, length);
    if (*number)
        return false;
    *number = map->count + 1;
    const void *kept = pc_arena_copy(&writer->arena, key, length);
    writer->failed |= !kept || pc_map_put(map, kept, length, (void *)(uintptr_t)*number) < 0;
    return true;
}

static uint64_t string_index(struct writer *writer, const char *text)
{
    uint64_t number;
    writer->failed |= !text;
    text = text ?: "";
    if (is_new(writer, &writer->strings, text, strlen(text) + 1, &number)) {
        pc_escape_terminal(&writer->part, text);
        put_part(&writer->plain, PROFILE_STRING, &writer->part);
    }
    return number - 1;
}

static struct pc_segment segment_at(const struct pc_binary *binary, uint64_t address)
{
    for (size_t i = 0; !pc_binary_in_kernel(binary) && i < binary->segments.count; i++)
        if (address - binary->segments.items[i].address < binary->segments.items[i].size)
            return binary->segments.items[i];
    return (struct pc_segment){.size = UINT64_MAX};
}

/* Addresses are the file's own, as if it were loaded where it was linked. So all processes share
 * them, and they suit addr2line and objdump. */
static uint64_t mapping_id(struct writer *writer, const struct pc_frame *frame)
{
    const struct pc_binary *binary = frame->binary;
    struct pc_segment segment = segment_at(binary, frame->site ? frame->site->key.address : 0);
    uint64_t key[] = {(uintptr_t)binary, segment.address, segment.size}, id;
    if (!is_new(writer, &writer->mappings, key, sizeof(key), &id))
        return id;
    char build_id[2 * PC_BUILD_ID_SIZE + 1];
    pc_build_id_text(binary->identity->build_id.bytes, binary->identity->build_id.size, build_id);
    struct pc_buffer *message = &writer->message;
    put_number(message, MAPPING_ID, id);
    put_number(message, MAPPING_START, segment.address);
    put_number(message, MAPPING_END, segment.address + segment.size);
    put_number(message, MAPPING_OFFSET, segment.offset);
    put_number(message, MAPPING_PATH, string_index(writer, binary->path));
    put_number(message, MAPPING_BUILD_ID, string_index(writer, build_id));
    /* Otherwise pprof would name the addresses again, from whatever file has that path by then. */
    for (unsigned field = MAPPING_HAS_FUNCTIONS; field <= MAPPING_HAS_INLINED; field++)
        put_number(message, field, true);
    put_part(&writer->plain, PROFILE_MAPPING, message);
    return id;
}

/* pprof gives a function one file, so code from an included file makes it a second function. */
static uint64_t function_id(struct writer *writer, const struct pc_frame *frame)
{
    const void *key[] = {frame->function, frame->line ? frame->line->file : NULL};
    uint64_t id;
    if (!is_new(writer, &writer->functions, key, sizeof(key), &id))
        return id;
    put_number(&writer->message, FUNCTION_ID, id);
    put_number(&writer->message, FUNCTION_NAME, string_index(writer, frame->name));
    if (frame->line)
        put_number(&writer->message, FUNCTION_FILE, string_index(writer, frame->line->file->path));
    put_part(&writer->plain, PROFILE_FUNCTION, &writer->message);
    return id;
}

static void put_location(struct writer *writer, const struct pc_frame *frame)
{
    struct pc_frame *const *frames = writer->analysis->resolver.binaries.frames.items;
    const struct pc_site *site = frame->site;
    put_number(&writer->location, LOCATION_ID, frame->id);
    put_number(&writer->location, LOCATION_MAPPING, mapping_id(writer, frame));
    put_number(&writer->location, LOCATION_ADDRESS, site ? site->key.address : 0);
    for (size_t i = 0; i < (site ? site->count : 1); i++) {
        const struct pc_frame *level = site ? frames[site->levels[i].at_line] : frame;
        put_pair(writer, &writer->location, LOCATION_LINE, function_id(writer, level),
                 level->line ? level->line->number : 0);
    }
    put_part(&writer->plain, PROFILE_LOCATION, &writer->location);
    writer->has_location[frame->id] = true;
}

static void put_sample_type(struct writer *writer, const char *name, const char *unit)
{
    uint64_t name_index = string_index(writer, name);
    put_pair(writer, &writer->plain, PROFILE_SAMPLE_TYPE, name_index, string_index(writer, unit));
}

static void put_comment(void *context, const char *text)
{
    struct writer *writer = context;
    put_number(&writer->plain, PROFILE_COMMENT, string_index(writer, text));
}

/* Each event with samples has two values: their number, and the events that they stand for. */
static void put_description(struct writer *writer, const struct pc_profile *profile)
{
    const struct pc_analysis *analysis = writer->analysis;
    const struct pcollect_capture *capture = analysis->capture;
    for (size_t i = 0; i < profile->stacks.count; i++)
        writer->column_of[profile->stacks.items[i]->origin.event] = true;
    for (size_t i = 0; i < analysis->events.count; i++) {
        const char *title = analysis->events.items[i].title;
        uint64_t lost = analysis->events.items[i].shown ? pc_analysis_totals(analysis, i).lost : 0;
        if (lost)
            put_comment(writer, pc_arena_printf(&writer->arena, "%s: %" PRIu64 " samples lost",
                                                title, lost));
        if (!writer->column_of[i])
            continue;
        put_sample_type(writer,
                        writer->columns ? pc_arena_printf(&writer->arena, "%s_samples", title)
                                        : "samples",
                        "count");
        put_sample_type(writer, title, pc_event_unit(capture->events[i]));
        if (!writer->columns)
            put_number(&writer->plain, PROFILE_DEFAULT_TYPE, string_index(writer, title));
        writer->column_of[i] = writer->columns + 1;
        writer->columns += 2;
    }
    if (!writer->columns)
        put_sample_type(writer, "samples", "count");
    pc_analysis_notices(analysis, put_comment, writer);
    put_number(&writer->plain, PROFILE_START, capture->wall_ns);
    put_number(&writer->plain, PROFILE_DURATION, pc_analysis_duration(analysis));
}

static void put_label(struct writer *writer, struct pc_buffer *message, const char *name,
                      const char *value)
{
    uint64_t name_index = string_index(writer, name);
    if (*value)
        put_pair(writer, message, SAMPLE_LABEL, name_index, string_index(writer, value));
}

static void put_sample(struct writer *writer, const struct pc_stack *stack)
{
    for (size_t i = 0; i < stack->depth; i++)
        if (!writer->has_location[stack->frames[i]])
            put_location(writer,
                         writer->analysis->resolver.binaries.frames.items[stack->frames[i]]);
    for (size_t i = 0; i < stack->depth; i++)
        put_varint(&writer->part, stack->frames[i]);
    put_part(&writer->sample, SAMPLE_LOCATIONS, &writer->part);
    for (size_t column = 1; column < writer->columns; column += 2) {
        bool own = column == writer->column_of[stack->origin.event];
        put_varint(&writer->part, own ? stack->amount.samples : 0);
        put_varint(&writer->part, own ? stack->amount.weight : 0);
    }
    put_part(&writer->sample, SAMPLE_VALUES, &writer->part);
    put_label(writer, &writer->sample, "comm", stack->origin.comm);
    pc_buffer_append(&writer->sample, writer->labels.data, writer->labels.length);
    put_part(&writer->plain, PROFILE_SAMPLE, &writer->sample);
    if (writer->plain.length >= CHUNK)
        compress_plain(writer, Z_NO_FLUSH);
}

/* pprof takes the first mapping for the program's. Of several, that is the one with most samples
 * in one stack. */
static void put_program(struct writer *writer, const struct pc_profile *profile)
{
    const struct pc_frame *program = NULL;
    uint64_t most = 0;
    for (size_t i = 0; i < profile->stacks.count; i++) {
        const struct pc_stack *stack = profile->stacks.items[i];
        for (size_t at = 0; stack->amount.samples > most && at < stack->depth; at++) {
            const struct pc_frame *frame =
                writer->analysis->resolver.binaries.frames.items[stack->frames[at]];
            if (frame->binary->identity->kind == PC_BINARY_FILE &&
                !strstr(frame->binary->name, ".so")) {
                program = frame;
                most = stack->amount.samples;
            }
        }
    }
    if (program)
        mapping_id(writer, program);
}

static void put_profile(struct writer *writer, const struct pc_profile *profile)
{
    const struct pcollect_capture *capture = writer->analysis->capture;
    string_index(writer, "");
    put_description(writer, profile);
    put_program(writer, profile);
    for (size_t i = 0; i < capture->label_count; i++)
        put_label(writer, &writer->labels, capture->labels[i].name, capture->labels[i].value);
    for (size_t i = 0; i < profile->stacks.count; i++)
        put_sample(writer, profile->stacks.items[i]);
    compress_plain(writer, Z_FINISH);
}

int pc_pprof_write(const struct pc_analysis *analysis, const struct pc_profile *profile,
                   struct pc_buffer *out)
{
    struct writer writer = {.analysis = analysis, .out = out};
    writer.has_location = PC_NEW(&writer.arena, bool, analysis->resolver.binaries.frames.count);
    writer.column_of = PC_NEW(&writer.arena, size_t, analysis->events.count);
    writer.failed =
        !writer.has_location || !writer.column_of ||
        deflateInit2(&writer.gzip, QUICK, Z_DEFLATED, GZIP_WINDOW, 8, Z_DEFAULT_STRATEGY) != Z_OK;
    if (!writer.failed)
        put_profile(&writer, profile);
    deflateEnd(&writer.gzip);
    struct pc_buffer *buffers[] = {&writer.plain,   &writer.sample, &writer.location,
                                   &writer.message, &writer.part,   &writer.labels};
    for (size_t i = 0; i < PC_COUNT(buffers); i++) {
        writer.failed |= buffers[i]->failed;
        pc_buffer_free(buffers[i]);
    }
    pc_map_free(&writer.strings);
    pc_map_free(&writer.mappings);
    pc_map_free(&writer.functions);
    pc_arena_free(&writer.arena);
    return writer.failed || out->failed ? -ENOMEM : 0;
}
