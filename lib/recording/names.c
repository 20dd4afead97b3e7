#include "lib/recording/names.h"

#include "lib/base/map.h"
#include "lib/recording/perfdata.h"
#include "lib/recording/record_build.h"

#include <stdlib.h>

enum { KEY_SIZE = 8, MOST_SEEN = 1 << 19 };

/* With an empty value, and padded to a word. */
static const char names_key[KEY_SIZE] = "names", named_key[KEY_SIZE] = "named";

struct note_start {
    struct perf_event_header header;
    uint64_t update_type, id;
    char key[KEY_SIZE];
};

static size_t begin_note(struct pc_buffer *out, const char key[KEY_SIZE])
{
    size_t start = pc_record_begin(out, PCOLLECT_RECORD_NOTE, PC_NOTE_AMONG_RECORDS);
    pc_put_u64(out, PC_UPDATE_NOTE);
    pc_put_u64(out, 0);
    pc_buffer_append(out, key, KEY_SIZE);
    return start;
}

size_t pc_names_begin(struct pc_buffer *out, const struct pc_names_subject *subject,
                      const char *path)
{
    size_t start = begin_note(out, names_key);
    pc_buffer_append(out, subject, sizeof *subject);
    pc_put_text(out, path);
    return start;
}

void pc_names_put(struct pc_buffer *out, const struct pc_names_entry *entry)
{
    pc_buffer_append(out, (uint16_t[]){entry->type, entry->size}, 2 * sizeof(uint16_t));
    pc_buffer_append(out, entry->data, entry->size);
}

/* The record has the time 0, since it is written long after the samples that it is for. */
void pc_names_end(struct pc_buffer *out, size_t start)
{
    pc_record_end(out, start, &(struct pc_sample_id){0});
}

void pc_named_until_encode(struct pc_buffer *out, uint64_t time_ns)
{
    size_t start = begin_note(out, named_key);
    pc_put_u64(out, time_ns);
    pc_names_end(out, start);
}

/* What follows the key, if the record is a note with that key and has at least `size` more. */
static const char *body_of(const struct perf_event_header *record, const char key[KEY_SIZE],
                           size_t size)
{
    const struct note_start *start = (const void *)record;
    return pc_is_note(record) &&
                   record->size >= sizeof *start + size + sizeof(struct pc_sample_id) &&
                   start->update_type == PC_UPDATE_NOTE && memcmp(start->key, key, KEY_SIZE) == 0
               ? (const char *)(start + 1)
               : NULL;
}

bool pc_names_decode(const struct perf_event_header *record, struct pc_names *names)
{
    const char *body = body_of(record, names_key, sizeof names->subject);
    if (!body)
        return false;
    memcpy(&names->subject, body, sizeof names->subject);
    names->path = body + sizeof names->subject;
    names->end = (const char *)record + record->size - sizeof(struct pc_sample_id);
    const char *nul = memchr(names->path, '\0', (size_t)(names->end - names->path));
    names->next = nul ? nul + 1 : names->end;
    return nul && names->subject.build_id.size <= PC_BUILD_ID_SIZE;
}

bool pc_named_until_decode(const struct perf_event_header *record, uint64_t *time_ns)
{
    const char *body = body_of(record, named_key, sizeof *time_ns);
    if (body)
        memcpy(time_ns, body, sizeof *time_ns);
    return body;
}

bool pc_names_next(struct pc_names *names, struct pc_names_entry *entry)
{
    uint16_t head[2];
    size_t left = (size_t)(names->end - names->next);
    if (left < sizeof head)
        return false;
    memcpy(head, names->next, sizeof head);
    if (!head[0] || head[1] > left - sizeof head) /* type 0 is the padding */
        return false;
    *entry = (struct pc_names_entry){head[0], head[1], names->next + sizeof head};
    names->next = entry->data + entry->size;
    return true;
}

static uint64_t *slot_for(const struct pc_seen *seen, uint64_t hash)
{
    size_t at = hash & (seen->capacity - 1);
    while (seen->slots[at] && seen->slots[at] != hash)
        at = (at + 1) & (seen->capacity - 1);
    return &seen->slots[at];
}

static void grow(struct pc_seen *seen)
{
    bool full = seen->count >= MOST_SEEN;
    struct pc_seen larger = {.capacity = full || !seen->capacity ? 256 : 2 * seen->capacity};
    larger.slots = calloc(larger.capacity, sizeof *larger.slots);
    for (size_t i = 0; larger.slots && !full && i < seen->capacity; i++) {
        if (seen->slots[i]) {
            *slot_for(&larger, seen->slots[i]) = seen->slots[i];
            larger.count++;
        }
    }
    pc_seen_clear(seen);
    if (larger.slots)
        *seen = larger;
}

bool pc_seen_first(struct pc_seen *seen, uint64_t hash)
{
    if (2 * seen->count >= seen->capacity)
        grow(seen);
    if (!seen->slots)
        return true;
    uint64_t *slot = slot_for(seen, hash ?: 1);
    bool first = !*slot;
    *slot = hash ?: 1;
    seen->count += first;
    return first;
}

void pc_seen_clear(struct pc_seen *seen)
{
    free(seen->slots);
    *seen = (struct pc_seen){0};
}

static void copy_new_entries(struct pc_buffer *out, struct pc_names *names, struct pc_seen *seen)
{
    struct pc_names_entry entry;
    size_t start = pc_names_begin(out, &names->subject, names->path);
    names->subject.time_ns = 0;
    uint64_t subject = pc_hash_with(pc_hash(&names->subject, sizeof names->subject),
                                    pc_hash(names->path, strlen(names->path)));
    size_t empty = out->length;
    while (pc_names_next(names, &entry))
        if (pc_seen_first(seen,
                          pc_hash_with(subject + entry.type, pc_hash(entry.data, entry.size))))
            pc_names_put(out, &entry);
    if (out->length > empty)
        pc_names_end(out, start);
    else
        out->length = start;
}

void pc_names_copy(struct pc_buffer *out, const char *notes, size_t size, uint64_t id,
                   struct pc_seen *seen)
{
    for (size_t at = 0; at < size;) {
        const struct perf_event_header *record = (const void *)(notes + at);
        size_t start = out->length;
        struct pc_names names;
        at += record->size;
        if (seen && pc_names_decode(record, &names))
            copy_new_entries(out, &names, seen);
        else
            pc_buffer_append(out, record, record->size);
        if (out->failed)
            return;
        if (out->length > start) {
            memcpy(out->data + start + offsetof(struct note_start, id), &id, sizeof id);
            memcpy(out->data + out->length - sizeof id, &id, sizeof id);
        }
    }
}
