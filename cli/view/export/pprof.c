/* Protocol buffers that follow each other read as one, so the profile is written piece by piece. */
#include "cli/view/export/export.h"
#include "lib/base/escape.h"

#include "pprof.pb-c.h"

#include <inttypes.h>
#include <zlib.h>

enum { CHUNK = 1 << 16, GZIP_WINDOW = 15 + 16, QUICK = 2 };

struct writer {
    const struct pc_analysis *analysis;
    struct pc_sink *sink;
    z_stream gzip;
    struct pc_buffer plain, text;
    struct pc_arena arena;
    struct pc_map texts, binaries; /* to their number, from 1 */
    bool *has_place;               /* by frame */
    size_t *column_of;             /* by event */
    size_t columns;
    PC_VECTOR(int64_t) remarks;
};

static void compress_plain(struct writer *writer, int mode)
{
    struct pc_buffer *out = &writer->sink->text;
    writer->gzip.next_in = (Bytef *)writer->plain.data;
    writer->gzip.avail_in = (uInt)writer->plain.length;
    do {
        writer->gzip.next_out = pc_must(pc_buffer_reserve(out, CHUNK));
        writer->gzip.avail_out = CHUNK;
        deflate(&writer->gzip, mode);
        out->length += CHUNK - writer->gzip.avail_out;
        pc_sink_spill(writer->sink);
    } while (writer->gzip.avail_out == 0);
    writer->plain.length = 0;
}

static void put_piece(struct writer *writer, const PcPprof__Profile *piece)
{
    size_t size = pc_pprof__profile__get_packed_size(piece);
    writer->plain.length +=
        pc_pprof__profile__pack(piece, pc_must(pc_buffer_reserve(&writer->plain, size)));
    if (writer->plain.length >= CHUNK)
        compress_plain(writer, Z_NO_FLUSH);
}

#define PUT_ONE(writer, field, item)                                                               \
    do {                                                                                           \
        PcPprof__Profile piece = PC_PPROF__PROFILE__INIT;                                          \
        __typeof__(item) only = (item);                                                            \
        piece.n_##field = 1;                                                                       \
        piece.field = &only;                                                                       \
        put_piece(writer, &piece);                                                                 \
    } while (0)

static int64_t text_index(struct writer *writer, const char *text)
{
    uintptr_t number = (uintptr_t)pc_map_get_text(&writer->texts, text);
    if (!number) {
        number = writer->texts.count + 1;
        pc_must_succeed(pc_map_put_text(
            &writer->texts, pc_must(pc_arena_strdup(&writer->arena, text)), (void *)number));
        writer->text.length = 0;
        pc_escape_terminal(&writer->text, text);
        PUT_ONE(writer, texts, pc_must_string(&writer->text));
    }
    return (int64_t)number - 1;
}

static uint64_t binary_id(struct writer *writer, const struct pc_binary *binary)
{
    uintptr_t id = (uintptr_t)pc_map_get(&writer->binaries, &binary->path, sizeof(binary->path));
    if (id)
        return id;
    char build_id[2 * PC_BUILD_ID_SIZE + 1];
    pc_build_id_text(binary->identity->build_id.bytes, binary->identity->build_id.size, build_id);
    PcPprof__Binary message = PC_PPROF__BINARY__INIT;
    message.id = writer->binaries.count + 1;
    message.path = text_index(writer, binary->path);
    message.build_id = text_index(writer, build_id);
    message.named = true;
    pc_must_succeed(pc_map_put(&writer->binaries, &binary->path, sizeof(binary->path),
                               (void *)(uintptr_t)message.id));
    PUT_ONE(writer, binaries, &message);
    return message.id;
}

static void put_place(struct writer *writer, const struct pc_frame *frame)
{
    PcPprof__Function function = PC_PPROF__FUNCTION__INIT;
    PcPprof__Call call = PC_PPROF__CALL__INIT, *calls = &call;
    PcPprof__Place place = PC_PPROF__PLACE__INIT;
    function.id = call.function = place.id = frame->id;
    function.name = text_index(writer, frame->name);
    place.binary = binary_id(writer, frame->binary);
    place.n_calls = 1;
    place.calls = &calls;
    PUT_ONE(writer, functions, &function);
    PUT_ONE(writer, places, &place);
}

static void put_measure(struct writer *writer, const char *name, const char *unit)
{
    PcPprof__Measure measure = PC_PPROF__MEASURE__INIT;
    measure.name = text_index(writer, name);
    measure.unit = text_index(writer, unit);
    PUT_ONE(writer, measures, &measure);
}

static void add_remark(void *context, const char *text)
{
    struct writer *writer = context;
    int64_t index = text_index(writer, text);
    PC_APPEND(&writer->remarks, index);
}

/* Each event with samples has two measures: their number, and the events that they stand for. */
static void put_description(struct writer *writer)
{
    const struct pc_analysis *analysis = writer->analysis;
    const struct pcollect_capture *capture = analysis->capture;
    PcPprof__Profile whole = PC_PPROF__PROFILE__INIT;
    for (size_t i = 0; i < analysis->events.count; i++) {
        const struct pc_event_view *event = &analysis->events.items[i];
        uint64_t lost = event->shown ? pc_analysis_totals(analysis, i).lost : 0;
        if (lost)
            add_remark(writer,
                       pc_must(pc_arena_printf(&writer->arena, "%s: %" PRIu64 " samples lost",
                                               event->title, lost)));
        if (!event->passed.samples)
            continue;
        const char *counted = pc_arena_printf(&writer->arena, "%s_samples", event->title);
        put_measure(writer, writer->columns ? pc_must((char *)counted) : "samples", "count");
        put_measure(writer, event->title, pc_event_unit(capture->events[i]));
        whole.main_measure = whole.main_measure ?: text_index(writer, event->title);
        writer->column_of[i] = writer->columns;
        writer->columns += 2;
    }
    if (!writer->columns)
        put_measure(writer, "samples", "count");
    pc_analysis_notices(analysis, add_remark, writer);
    whole.n_remarks = writer->remarks.count;
    whole.remarks = writer->remarks.items;
    whole.start_ns = (int64_t)capture->wall_ns;
    whole.duration_ns = (int64_t)(analysis->last_time - analysis->first_time);
    put_piece(writer, &whole);
}

static void put_stacks(struct writer *writer)
{
    const struct pc_analysis *analysis = writer->analysis;
    PcPprof__Tag tag = PC_PPROF__TAG__INIT, *tags = &tag;
    PcPprof__Stack message = PC_PPROF__STACK__INIT;
    message.places = pc_must(PC_NEW(&writer->arena, uint64_t, PC_DEEPEST_STACK));
    message.values = pc_must(PC_NEW(&writer->arena, int64_t, writer->columns));
    message.n_values = writer->columns;
    message.tags = &tags;
    tag.name = text_index(writer, "comm");
    for (size_t i = 0; i < analysis->profile.stacks.count; i++) {
        const struct pc_stack *stack = analysis->profile.stacks.items[i];
        for (message.n_places = 0; message.n_places < stack->depth; message.n_places++) {
            uint32_t frame = stack->frames[message.n_places];
            if (!writer->has_place[frame])
                put_place(writer, analysis->resolver.binaries.frames.items[frame]);
            writer->has_place[frame] = true;
            message.places[message.n_places] = frame;
        }
        int64_t *values = message.values + writer->column_of[stack->origin.event];
        values[0] = (int64_t)stack->amount.samples;
        values[1] = (int64_t)stack->amount.weight;
        tag.text = text_index(writer, stack->origin.comm);
        message.n_tags = tag.text != 0;
        PUT_ONE(writer, stacks, &message);
        values[0] = values[1] = 0;
    }
}

/* pprof takes the first binary for the program. */
static void put_program(struct writer *writer)
{
    const struct pc_binaries *binaries = &writer->analysis->resolver.binaries;
    for (size_t i = 0; i < binaries->list.count && !writer->binaries.count; i++) {
        const struct pc_binary *binary = binaries->list.items[i];
        if (binary->identity->kind == PC_BINARY_FILE && binary->frames.count &&
            !strstr(binary->name, ".so"))
            binary_id(writer, binary);
    }
}

void pc_export_pprof(const struct pc_analysis *analysis, struct pc_sink *sink)
{
    struct writer writer = {.analysis = analysis, .sink = sink};
    writer.has_place =
        pc_must(PC_NEW(&writer.arena, bool, analysis->resolver.binaries.frames.count));
    writer.column_of = pc_must(PC_NEW(&writer.arena, size_t, analysis->events.count));
    pc_must_succeed(
        deflateInit2(&writer.gzip, QUICK, Z_DEFLATED, GZIP_WINDOW, 8, Z_DEFAULT_STRATEGY));
    text_index(&writer, "");
    put_description(&writer);
    put_program(&writer);
    put_stacks(&writer);
    compress_plain(&writer, Z_FINISH);
    deflateEnd(&writer.gzip);
    pc_buffer_free(&writer.plain);
    pc_buffer_free(&writer.text);
    pc_map_free(&writer.texts);
    pc_map_free(&writer.binaries);
    free(writer.remarks.items);
    pc_arena_free(&writer.arena);
}
