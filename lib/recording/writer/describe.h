/* The records by which a recording describes itself. Each function appends to `out`. */
#ifndef LIB_RECORDING_WRITER_DESCRIBE_H
#define LIB_RECORDING_WRITER_DESCRIBE_H

#include "lib/base/buffer.h"
#include "lib/recording/perfdata.h"

#include <pcollect/plugin.h>
#include <pcollect/recording.h>

struct pc_perf_description {
    const struct pcollect_host *host; /* NULL for a capture that was made earlier or elsewhere */
    const struct pcollect_capture *capture;
    /* The capture's events that go to this output. The file knows the first `known` already. */
    const struct pcollect_capture_event *const *events;
    size_t count, known;
    size_t declared;   /* the events in the file so far, those of earlier configs included */
    size_t frame_size; /* the most that one compressed frame holds, or 0 for no compression */
    int level;
    bool holds_names;
    bool is_dump;          /* so the file starts at the capture's own date, and not now */
    const char *run;       /* see pcollect_capture */
    size_t *tracing_bytes; /* of all containers of tracepoint formats in the file; it is added to */
};

void pc_perf_describe(struct pc_buffer *out, const struct pc_perf_description *description);
void pc_perf_put_note(struct pc_buffer *out, uint64_t id, const char *key, const char *value);

void pc_perf_describe_machine(struct pc_buffer *out, const struct pc_perf_description *description);
void pc_perf_describe_tracepoints(struct pc_buffer *out,
                                  const struct pc_perf_description *description);

/* Returns the start for pc_record_end. */
size_t pc_perf_begin_feature(struct pc_buffer *out, enum pc_feature feature);
void pc_perf_put_string(struct pc_buffer *out, const char *text);
/* The least that holds each of the attrs. */
uint32_t pc_perf_attr_size(const struct pcollect_capture_event *const *events, size_t count);
void pc_perf_put_attr(struct pc_buffer *out, const struct perf_event_attr *attr, uint32_t size);
void pc_perf_put_ids(struct pc_buffer *out, const struct pcollect_capture_event *event);
/* For a count that is known only once what it counts has been appended. */
void pc_perf_set_u32(struct pc_buffer *out, size_t at, uint32_t number);

#endif
