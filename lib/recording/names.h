/* The notes in which a recording holds the names of its code. docs/recording.md has their layout.
 */
#ifndef LIB_RECORDING_NAMES_H
#define LIB_RECORDING_NAMES_H

#include "lib/base/buffer.h"
#include "lib/base/build_id.h"
#include "lib/recording/notes.h"

enum { PC_LONGEST_NAMES_ENTRY = 32 << 10 };

/* Starts a note of names, and says which code they are about. Its path follows. */
struct pc_names_subject {
    uint64_t time_ns; /* they hold for the samples from this time on */
    uint64_t version; /* tells apart the contents of a file that has no build id; else 0 */
    uint64_t inode, origin;
    int32_t pid;
    uint8_t kind;
    struct pc_build_id build_id;
    uint8_t unused[6];
};

/* A reader passes over types that it does not know. */
enum pc_names_entry_type {
    PC_NAMES_SEGMENT = 1,
    PC_NAMES_SYMBOL = 2,
    PC_NAMES_PLACED_SYMBOL = 3,
    PC_NAMES_SAME_AS = 4,
    PC_NAMES_UNWIND_RULE = 5,
    PC_NAMES_VERSION = 6, /* empty: the note only brings its subject */
    PC_NAMES_TEXT = 7,
    PC_NAMES_LINES = 8
};

struct pc_names_entry {
    uint16_t type, size;
    const char *data; /* not aligned */
};

struct pc_names {
    struct pc_names_subject subject;
    const char *path;
    const char *next, *end; /* the entries that are still to be taken */
};

/* Returns where the note starts. Append its entries, and then end it. */
size_t pc_names_begin(struct pc_buffer *out, const struct pc_names_subject *subject,
                      const char *path);
void pc_names_put(struct pc_buffer *out, const struct pc_names_entry *entry);
void pc_names_end(struct pc_buffer *out, size_t start);
/* Says that the names for all samples up to that time have come. */
void pc_named_until_encode(struct pc_buffer *out, uint64_t time_ns);

/* Each returns false for any other record, or a damaged one. */
bool pc_names_decode(const struct perf_event_header *record, struct pc_names *names);
bool pc_named_until_decode(const struct perf_event_header *record, uint64_t *time_ns);
bool pc_names_next(struct pc_names *names, struct pc_names_entry *entry);

/* Hashes of what has been stored already. A zeroed set is empty. It forgets everything when it is
 * large or memory runs out, which only costs repeats. */
struct pc_seen {
    uint64_t *slots;
    size_t count, capacity;
};

bool pc_seen_first(struct pc_seen *seen, uint64_t hash); /* adds it, and tells if it is new */
void pc_seen_clear(struct pc_seen *seen);

static inline uint64_t pc_hash_with(uint64_t hash, uint64_t more)
{
    hash = (hash ^ more) * UINT64_C(0x9e3779b97f4a7c15);
    return hash ^ hash >> 32;
}

/* Appends a run of these notes to `out`, under an event id that the file knows. With `seen`, it
 * leaves out the entries that the file has already. */
void pc_names_copy(struct pc_buffer *out, const char *notes, size_t size, uint64_t id,
                   struct pc_seen *seen);

#endif
