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
    PROFILE_PERIOD_TYPE,
    PROFILE_PERIOD,
    PROFILE_COMMENT,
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
    const struct pc_pprof *pprof;
    struct pc_frame *const *frames;
    struct pc_buffer *out;
    z_stream gzip;
    bool failed;
    struct pc_buffer plain; /* the profile's fields that wait to be compressed */
    struct pc_buffer sample, location, message, part, labels; /* messages that are being built */
    struct pc_arena arena;
    struct pc_map strings, mappings, functions; /* to their number, from 1 */
    struct pc_map cgroups;                      /* to their labels, as fields of a sample */
    /* By frame, and 0 until it is written. Parca takes them only as 1, 2, 3 and so on. */
    uint32_t *location_ids;
    uint32_t locations;
    size_t *column_of; /* by event, from 1; 0 if it is left out */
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

static const struct pc_segment everywhere = {.size = UINT64_MAX};

static struct pc_segment segment_at(const struct pc_binary *binary, uint64_t address)
{
    for (size_t i = 0; !pc_binary_in_kernel(binary) && i < binary->segments.count; i++)
        if (address - binary->segments.items[i].address < binary->segments.items[i].size)
            return binary->segments.items[i];
    return everywhere;
}

/* Addresses are the file's own, as if it were loaded where it was linked. So all processes share
 * them, and they suit addr2line and objdump. */
static uint64_t mapping_id(struct writer *writer, const struct pc_frame *frame)
{
    const struct pc_binary *binary = frame->binary;
    struct pc_segment segment =
        frame->site ? segment_at(binary, frame->site->key.address) : everywhere;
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
    const struct pc_site *site = frame->site;
    put_number(&writer->location, LOCATION_ID,
               writer->location_ids[frame->id] = ++writer->locations);
    put_number(&writer->location, LOCATION_MAPPING, mapping_id(writer, frame));
    put_number(&writer->location, LOCATION_ADDRESS, site ? site->key.address : 0);
    for (size_t i = 0; i < (site ? site->count : 1); i++) {
        const struct pc_frame *level = site ? writer->frames[site->levels[i].at_line] : frame;
        put_pair(writer, &writer->location, LOCATION_LINE, function_id(writer, level),
                 level->line ? level->line->number : 0);
    }
    put_part(&writer->plain, PROFILE_LOCATION, &writer->location);
}

static void put_type(struct writer *writer, unsigned field, const char *name, const char *unit)
{
    uint64_t name_index = string_index(writer, name);
    put_pair(writer, &writer->plain, field, name_index, string_index(writer, unit));
}

/* Parca shows samples times the period, so a period that varies is given as its mean. Lost samples
 * then have no weight, and say nothing of it. */
static uint64_t period_of(const struct pc_pprof *pprof, const struct pc_pprof_event *event)
{
    struct pc_amount sum = {0};
    for (size_t i = 0; !event->period && i < pprof->profile->stacks.count; i++) {
        const struct pc_stack *stack = pprof->profile->stacks.items[i];
        if (&pprof->events[stack->origin.event] == event && stack->amount.weight)
            pc_amount_add(&sum, stack->amount);
    }
    return sum.samples ? (sum.weight + sum.samples / 2) / sum.samples : event->period;
}

/* The first event is the one that viewers show, and whose period servers file the profile under. */
static void put_event(struct writer *writer, const struct pc_pprof_event *event)
{
    put_type(writer, PROFILE_SAMPLE_TYPE,
             writer->columns ? pc_arena_printf(&writer->arena, "%s_samples", event->name)
                             : "samples",
             "count");
    put_type(writer, PROFILE_SAMPLE_TYPE, event->name, event->unit);
    if (writer->columns)
        return;
    put_number(&writer->plain, PROFILE_DEFAULT_TYPE, string_index(writer, event->name));
    put_type(writer, PROFILE_PERIOD_TYPE, event->name, event->unit);
    put_number(&writer->plain, PROFILE_PERIOD, period_of(writer->pprof, event));
}

static void put_description(struct writer *writer)
{
    const struct pc_pprof *pprof = writer->pprof;
    for (size_t i = 0; i < pprof->event_count; i++) {
        if (!pprof->events[i].name)
            continue;
        put_event(writer, &pprof->events[i]);
        writer->column_of[i] = writer->columns + 1;
        writer->columns += 2;
    }
    if (!writer->columns)
        put_type(writer, PROFILE_SAMPLE_TYPE, "samples", "count");
    for (size_t at = 0; at < pprof->comments.length; at += strlen(pprof->comments.data + at) + 1)
        put_number(&writer->plain, PROFILE_COMMENT,
                   string_index(writer, pprof->comments.data + at));
    put_number(&writer->plain, PROFILE_START, pprof->wall_ns);
    put_number(&writer->plain, PROFILE_DURATION, pprof->duration_ns);
}

static void put_label(struct writer *writer, struct pc_buffer *message, const char *name,
                      const char *value)
{
    uint64_t name_index = string_index(writer, name);
    if (*value)
        put_pair(writer, message, SAMPLE_LABEL, name_index, string_index(writer, value));
}

static bool has_label(struct pc_pprof_labels labels, const char *name)
{
    for (size_t i = 0; i < labels.count; i++)
        if (strcmp(labels.items[i].name, name) == 0)
            return true;
    return false;
}

static void encode_labels(struct writer *writer, const char *cgroup)
{
    const struct pc_pprof *pprof = writer->pprof;
    struct pc_pprof_labels own =
        cgroup && pprof->labels_of ? pprof->labels_of(cgroup) : (struct pc_pprof_labels){0};
    writer->labels.length = 0;
    if (cgroup)
        put_label(writer, &writer->labels, "cgroup", cgroup);
    for (size_t i = 0; i < own.count; i++)
        put_label(writer, &writer->labels, own.items[i].name, own.items[i].value);
    for (size_t i = 0; i < pprof->labels.count; i++) {
        const struct pcollect_label *label = &pprof->labels.items[i];
        if (!has_label(own, label->name) && strcmp(label->name, "comm") != 0 &&
            !(cgroup && strcmp(label->name, "cgroup") == 0))
            put_label(writer, &writer->labels, label->name, label->value);
    }
}

/* All stacks of a cgroup have the same labels, apart from the name of the thread. */
static void put_shared_labels(struct writer *writer, const char *cgroup)
{
    struct shared {
        const char *cgroup;
        size_t length;
        char fields[];
    } *shared = pc_map_get(&writer->cgroups, &cgroup, sizeof(cgroup));
    if (!shared) {
        encode_labels(writer, cgroup);
        shared = pc_arena_alloc(&writer->arena, 1, sizeof(*shared) + writer->labels.length);
        if (!shared) {
            writer->failed = true;
            return;
        }
        *shared = (struct shared){cgroup, writer->labels.length};
        if (shared->length)
            memcpy(shared->fields, writer->labels.data, shared->length);
        writer->failed |= pc_map_put(&writer->cgroups, shared, sizeof(cgroup), shared) < 0;
    }
    pc_buffer_append(&writer->sample, shared->fields, shared->length);
}

static void put_sample(struct writer *writer, const struct pc_stack *stack)
{
    for (size_t i = 0; i < stack->depth; i++)
        if (!writer->location_ids[stack->frames[i]])
            put_location(writer, writer->frames[stack->frames[i]]);
    for (size_t i = 0; i < stack->depth; i++)
        put_varint(&writer->part, writer->location_ids[stack->frames[i]]);
    put_part(&writer->sample, SAMPLE_LOCATIONS, &writer->part);
    for (size_t column = 1; column < writer->columns; column += 2) {
        bool own = column == writer->column_of[stack->origin.event];
        put_varint(&writer->part, own ? stack->amount.samples : 0);
        put_varint(&writer->part, own ? stack->amount.weight : 0);
    }
    put_part(&writer->sample, SAMPLE_VALUES, &writer->part);
    put_label(writer, &writer->sample, "comm", stack->origin.comm);
    put_shared_labels(writer, stack->origin.cgroup);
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
            const struct pc_frame *frame = writer->frames[stack->frames[at]];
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
    string_index(writer, "");
    put_description(writer);
    put_program(writer, profile);
    for (size_t i = 0; i < profile->stacks.count; i++)
        put_sample(writer, profile->stacks.items[i]);
    compress_plain(writer, Z_FINISH);
}

void pc_pprof_comment(void *pprof, const char *text)
{
    pc_buffer_append(&((struct pc_pprof *)pprof)->comments, text, strlen(text) + 1);
}

void pc_pprof_comment_on_loss(struct pc_pprof *pprof, const char *event, uint64_t lost)
{
    if (lost)
        pc_buffer_printf(&pprof->comments, "%s: %" PRIu64 " samples lost%c", event, lost, '\0');
}

int pc_pprof_encode(struct pc_pprof *pprof, struct pc_buffer *out)
{
    struct writer writer = {.pprof = pprof, .frames = pprof->binaries->frames.items, .out = out};
    writer.location_ids = PC_NEW(&writer.arena, uint32_t, pprof->binaries->frames.count);
    writer.column_of = PC_NEW(&writer.arena, size_t, pprof->event_count);
    writer.failed =
        !writer.location_ids || !writer.column_of || pprof->comments.failed ||
        deflateInit2(&writer.gzip, QUICK, Z_DEFLATED, GZIP_WINDOW, 8, Z_DEFAULT_STRATEGY) != Z_OK;
    if (!writer.failed)
        put_profile(&writer, pprof->profile);
    deflateEnd(&writer.gzip);
    struct pc_buffer *buffers[] = {&writer.plain, &writer.sample, &writer.location, &writer.message,
                                   &writer.part,  &writer.labels, &pprof->comments};
    for (size_t i = 0; i < PC_COUNT(buffers); i++) {
        writer.failed |= buffers[i]->failed;
        pc_buffer_free(buffers[i]);
    }
    pc_map_free(&writer.strings);
    pc_map_free(&writer.cgroups);
    pc_map_free(&writer.mappings);
    pc_map_free(&writer.functions);
    pc_arena_free(&writer.arena);
    return writer.failed || out->failed ? -ENOMEM : 0;
}

/* Each stack has values for every event in the file, so those without samples are left out. */
int pc_pprof_write(const struct pc_analysis *analysis, const struct pc_profile *profile,
                   struct pc_buffer *out)
{
    const struct pcollect_capture *capture = analysis->capture;
    const struct pc_event_view *views = analysis->events.items;
    struct pc_pprof_event *events = calloc(analysis->events.count + 1, sizeof(*events));
    if (!events)
        return -ENOMEM;
    for (size_t i = 0; i < profile->stacks.count; i++) {
        uint32_t event = profile->stacks.items[i]->origin.event;
        if (!events[event].name)
            events[event] =
                (struct pc_pprof_event){views[event].title, pc_event_unit(capture->events[event]),
                                        pc_event_period(capture->events[event])};
    }
    struct pc_pprof pprof = {.profile = profile,
                             .binaries = &analysis->resolver.binaries,
                             .events = events,
                             .event_count = analysis->events.count,
                             .labels = {capture->labels, capture->label_count},
                             .wall_ns = capture->wall_ns,
                             .duration_ns = pc_analysis_duration(analysis)};
    for (size_t i = 0; i < analysis->events.count; i++)
        if (views[i].shown)
            pc_pprof_comment_on_loss(&pprof, views[i].title, pc_analysis_totals(analysis, i).lost);
    pc_analysis_notices(analysis, pc_pprof_comment, &pprof);
    int result = pc_pprof_encode(&pprof, out);
    free(events);
    return result;
}
