/* What the reader's files share. */
#ifndef CORE_RECORDING_READING_H
#define CORE_RECORDING_READING_H

#include "core/plan/plan.h"
#include "lib/base/map.h"
#include "lib/recording/perfdata.h"

#include <pcollect/recording.h>

enum {
    PC_MOST_RECORDED_EVENTS = 65536,
    PC_MOST_RECORDED_IDS = 1 << 22,
    PC_LARGEST_SECTION = 64 << 20,
    /* Each change between two runs of records costs a pass over all events and ids. */
    PC_MOST_SETTLING_WORK = 1 << 25
};

/* Bytes of a file that are still to be parsed. Reading past their end gives zeros or NULL. */
struct pc_bytes {
    const char *next;
    size_t left;
    bool overrun;
};

const void *pc_take_bytes(struct pc_bytes *bytes, uint64_t size);
struct pc_bytes pc_take_part(struct pc_bytes *bytes, uint64_t size);
uint32_t pc_take_u32(struct pc_bytes *bytes);
uint64_t pc_take_u64(struct pc_bytes *bytes);
const char *pc_take_text(struct pc_bytes *bytes); /* up to a NUL; "" if there is none */

/* An event while its description may still grow. */
struct pc_read_event {
    struct pcollect_capture_event event; /* first, so that it leads back here */
    union pc_attr attr;
    const char *name; /* as the file gives it, or NULL */
};

struct pc_read_format {
    uint64_t id;
    const char *tracepoint, *text;
};

/* A capture in the making. A zeroed one is empty. */
struct pc_description {
    struct pcollect_capture capture;
    struct pc_arena arena;
    PC_VECTOR(const struct pcollect_capture_event *) events;
    PC_VECTOR(struct pcollect_capture_id) ids;
    PC_VECTOR(struct pcollect_capture_pmu) pmus;
    PC_VECTOR(struct pcollect_build_id) build_ids;
    PC_VECTOR(struct pcollect_label) labels;
    struct pcollect_capture_cpu *cpus;
    struct pc_map events_by_id, formats, labels_by_name;
    size_t id_count, settling_work, unnamed_groups;
    bool changed;
    bool ours, ended; /* pcollect wrote it; its last note has been read */
    bool out_of_memory;
};

/*
 * These return 0, or -EBADMSG for damage, -E2BIG past a limit of size, -ELOOP past that of work,
 * -ENOTSUP for what a later version wrote, or -ENOMEM.
 */
int pc_description_add_event(struct pc_description *description, struct pc_bytes attr,
                             struct pc_bytes ids);
int pc_description_add_record(struct pc_description *description, struct perf_event_header header,
                              struct pc_bytes body);
int pc_description_add_feature(struct pc_description *description, uint64_t feature,
                               struct pc_bytes content);
int pc_description_add_build_id(struct pc_description *description, uint16_t misc,
                                struct pc_bytes body);
int pc_description_add_formats(struct pc_description *description, struct pc_bytes container);
/* Brings the capture up to date with all that has been added. */
int pc_description_settle(struct pc_description *description);

int pc_description_result(struct pc_description *description, const struct pc_bytes *bytes);
/* Copies text that ends at a NUL or with the bytes. On failure it sets out_of_memory. */
const char *pc_description_keep(struct pc_description *description, struct pc_bytes text);
struct pc_read_event *pc_description_find(const struct pc_description *description, uint64_t id);
void pc_description_free(struct pc_description *description);

/* Bytes on their way through. Records are taken from `start` to `end`. */
struct pc_window {
    char *data;
    size_t start, end;
};

struct pc_decompressor {
    const char *plugin_directory;
    struct pc_plugin plugin; /* its codec has no functions until one is needed */
    void *state;
};

/* Takes the codec of a plugin in `options`, if one has any. */
int pc_decompressor_init(struct pc_decompressor *decompressor, struct pc_arena *arena,
                         const struct pcollect_options *options, struct pcollect_error *error);
int pc_decompressor_open(struct pc_decompressor *decompressor, struct pcollect_error *error);
void pc_decompressor_close(struct pc_decompressor *decompressor);

struct pcollect_reader {
    struct pcollect_reader_state state;
    struct pc_description description;
    const char *name;
    int fd;
    bool owns_fd;
    char damage[160];

    struct pc_window input;
    uint64_t offset;    /* in the file, of input.end */
    uint64_t remaining; /* of the records, in the file; UINT64_MAX if they run to its end */
    bool exhausted;     /* no more can be read */
    bool over;          /* nothing more is to be taken from the input */

    struct pc_decompressor decompressor;
    struct pc_window plain; /* decompressed */
    const void *packed;     /* what the decompressor has not taken of a record in the input */
    size_t packed_size;
    bool unpacking;

    struct pcollect_records first; /* found while opening */
};

/* Keeps the first reason why the recording is incomplete. */
void pc_reader_blame(struct pcollect_reader *reader, const char *format, ...) PCOLLECT_PRINTF(2, 3);
/* Takes the result of adding to the description: damage is noted, and other failures returned. */
int pc_reader_check(struct pcollect_reader *reader, int result, const char *what,
                    struct pcollect_error *error);

/* Reads the description of perf's file layout, and leaves the descriptor at its records. */
int pc_read_file_layout(struct pcollect_reader *reader, struct pcollect_error *error);

/* Makes that many bytes available in the input. Returns 1, 0 if the file ends first, or a failure.
 */
int pc_reader_need(struct pcollect_reader *reader, size_t size, struct pcollect_error *error);
int pc_reader_advance(struct pcollect_reader *reader, struct pcollect_records *records,
                      struct pcollect_error *error);

#endif
