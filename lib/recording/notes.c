#include "lib/recording/notes.h"

#include "lib/base/format.h"
#include "lib/recording/perfdata.h"
#include "lib/recording/record.h"
#include "lib/recording/record_build.h"

#include <errno.h>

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
    } else {
        put_key_and_numbers(out, "clock", &note->wall_ns, 1);
    }
    pc_record_end(out, start, &(struct pc_sample_id){.time_ns = note->time_ns, .id = id});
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
    } else {
        return 0;
    }
    return sound ? 1 : -EBADMSG;
}
