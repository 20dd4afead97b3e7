#include "lib/recording/notes.h"

#include "lib/base/format.h"
#include "lib/recording/perfdata.h"
#include "lib/recording/record.h"
#include "lib/recording/record_build.h"

#include <errno.h>

static const char seam_key[] = "seam";

/* What comes before the key. */
struct note_start {
    struct perf_event_header header;
    uint64_t update_type, id;
};

static void put_key_and_numbers(struct pc_buffer *out, const char *key, const uint64_t *numbers,
                                size_t count)
{
    pc_put_text(out, key);
    for (size_t i = 0; i < count; i++) {
        pc_buffer_u64(out, numbers[i]);
        pc_buffer_char(out, i + 1 < count ? ' ' : '\0');
    }
}

static void put_clipped_text(struct pc_buffer *out, const char *text)
{
    pc_buffer_append(out, text, strnlen(text, PC_LONGEST_NOTE_TEXT));
    pc_buffer_char(out, '\0');
}

void pc_note_encode(struct pc_buffer *out, const struct pcollect_note *note, uint64_t id)
{
    size_t start = pc_record_begin(out, PCOLLECT_RECORD_NOTE, PC_NOTE_AMONG_RECORDS);
    pc_put_u64(out, PC_UPDATE_NOTE);
    pc_put_u64(out, id);
    if (note->kind == PCOLLECT_NOTE_GAP) {
        const struct pcollect_gap *gap = &note->gap;
        put_key_and_numbers(out, "gap", (uint64_t[]){gap->number, gap->start_ns, gap->end_ns}, 3);
        put_clipped_text(out, gap->group);
        put_clipped_text(out, gap->reason);
    } else if (note->kind == PCOLLECT_NOTE_COUNT) {
        put_key_and_numbers(out, "count", (uint64_t[]){note->count.counted, note->count.unsampled},
                            2);
    } else if (note->kind == PCOLLECT_NOTE_PAUSE) {
        put_key_and_numbers(out, "pause", &note->paused_ns, 1);
    } else {
        put_key_and_numbers(out, "clock", &note->wall_ns, 1);
    }
    pc_record_end(out, start, &(struct pc_sample_id){.time_ns = note->time_ns, .id = id});
}

uint64_t pc_note_time(const struct perf_event_header *record)
{
    struct pc_sample_id tail = {0};
    if (record->size >= sizeof(struct note_start) + sizeof tail)
        memcpy(&tail, (const char *)record + record->size - sizeof tail, sizeof tail);
    return tail.time_ns;
}

/* The text at *next, which is moved past it, or NULL if it has no end before `end`. */
static const char *take_text(const char **next, const char *end)
{
    const char *text = *next, *nul = memchr(text, '\0', (size_t)(end - text));
    *next = nul ? nul + 1 : end;
    return nul ? text : NULL;
}

/* A later version may add numbers after these. */
static bool parse_numbers(const char *text, uint64_t *numbers, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const char *first = text;
        for (numbers[i] = 0; *text >= '0' && *text <= '9'; text++)
            if (__builtin_mul_overflow(numbers[i], 10, &numbers[i]) ||
                __builtin_add_overflow(numbers[i], *text - '0', &numbers[i]))
                return false;
        if (text == first || (*text && *text++ != ' '))
            return false;
    }
    return true;
}

int pc_note_decode(const struct pcollect_capture *capture, const struct perf_event_header *record,
                   struct pcollect_note *note)
{
    const struct note_start *start = (const void *)record;
    struct pc_sample_id tail;
    if (record->size < sizeof *start + sizeof tail || start->update_type != PC_UPDATE_NOTE)
        return -EBADMSG;
    const char *next = (const char *)(start + 1);
    const char *end = (const char *)record + record->size - sizeof tail;
    const char *key = take_text(&next, end), *value = take_text(&next, end);
    uint64_t numbers[3] = {0};
    bool sound;
    if (!key || !value)
        return -EBADMSG;
    memcpy(&tail, end, sizeof tail);
    *note = (struct pcollect_note){.time_ns = tail.time_ns};
    if (strcmp(key, "gap") == 0) {
        const char *group = take_text(&next, end), *reason = take_text(&next, end);
        sound =
            parse_numbers(value, numbers, 3) && reason && (!numbers[2] || numbers[2] >= numbers[1]);
        note->kind = PCOLLECT_NOTE_GAP;
        note->gap = (struct pcollect_gap){numbers[0], numbers[1], numbers[2], group, reason};
    } else if (strcmp(key, "count") == 0) {
        const struct pcollect_capture_event *event = pc_capture_find(capture, start->id);
        sound = parse_numbers(value, numbers, 2) && event;
        note->kind = PCOLLECT_NOTE_COUNT;
        note->count = (struct pcollect_sampled_count){event, numbers[0], numbers[1]};
    } else if (strcmp(key, "clock") == 0) {
        sound = parse_numbers(value, &note->wall_ns, 1);
        note->kind = PCOLLECT_NOTE_CLOCK;
    } else if (strcmp(key, "pause") == 0) {
        sound = parse_numbers(value, &note->paused_ns, 1) && note->paused_ns <= note->time_ns;
        note->kind = PCOLLECT_NOTE_PAUSE;
    } else {
        return 0;
    }
    return sound ? 1 : -EBADMSG;
}

static uint64_t wall_shift_of(const struct pcollect_capture *capture)
{
    return capture->clock_ns ? capture->wall_ns - capture->clock_ns : 0;
}

/* Files of 0.1.0 do not name their run. Those of one run have the same command line, and to the
 * nanosecond the same measurement of the two clocks. */
static bool are_of_one_run(const struct pcollect_capture *a, const struct pcollect_capture *b)
{
    if (a->run || b->run)
        return a->run && b->run && strcmp(a->run, b->run) == 0;
    bool same = wall_shift_of(a) && wall_shift_of(a) == wall_shift_of(b) &&
                a->invocation_count == b->invocation_count;
    for (size_t i = 0; same && i < a->invocation_count; i++)
        same = strcmp(a->invocation[i], b->invocation[i]) == 0;
    return same;
}

void pc_seam_encode(struct pc_buffer *out, const struct pcollect_capture *last,
                    const struct pcollect_capture *next)
{
    bool same_run = are_of_one_run(last, next);
    size_t start = pc_record_begin(out, PCOLLECT_RECORD_NOTE, PC_NOTE_AMONG_RECORDS);
    pc_put_u64(out, PC_UPDATE_NOTE);
    pc_put_u64(out, 0);
    put_key_and_numbers(out, seam_key,
                        (uint64_t[]){wall_shift_of(next), same_run, same_run && !next->run}, 3);
    pc_record_end(out, start, &(struct pc_sample_id){0});
}

bool pc_seam_decode(const struct perf_event_header *record, struct pc_seam *seam)
{
    uint64_t numbers[3];
    if (!pc_is_note(record) || record->size < sizeof(struct note_start) || pc_note_time(record))
        return false;
    const char *next = (const char *)record + sizeof(struct note_start);
    const char *end = (const char *)record + record->size;
    const char *key = take_text(&next, end), *value = take_text(&next, end);
    if (!value || strcmp(key, seam_key) != 0 || !parse_numbers(value, numbers, 3))
        return false;
    *seam = (struct pc_seam){numbers[0], numbers[1], numbers[2]};
    return true;
}
