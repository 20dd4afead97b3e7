/* The capture of a recording, put together piece by piece as the file describes it. */
#ifndef LIB_RECORDING_READER_DESCRIPTION_H
#define LIB_RECORDING_READER_DESCRIPTION_H

#include "lib/base/arena.h"
#include "lib/base/map.h"
#include "lib/base/vector.h"
#include "lib/recording/attr.h"
#include "lib/recording/perfdata.h"
#include "lib/recording/reader/bytes.h"
#include "lib/recording/tracefmt.h"

#include <pcollect/recording.h>

enum {
    PC_MOST_RECORDED_EVENTS = 65536,
    PC_MOST_RECORDED_IDS = 1 << 22,
    PC_LARGEST_SECTION = 64 << 20,
    /* Each change between two runs of records costs a pass over all events and ids. */
    PC_MOST_SETTLING_WORK = 1 << 25
};

/* An event while its description may still grow. */
struct pc_read_event {
    struct pcollect_capture_event event; /* first, so that a pointer to it can be cast to this */
    union pc_attr attr;
    const char *name; /* as the file gives it, or NULL */
    size_t id_room;
    struct pc_trace_format fields; /* parsed only to swap their bytes */
};

struct pc_read_format {
    uint64_t id;
    const char *tracepoint, *text;
};

/* A zeroed description is empty. */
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
    bool changed; /* since the last pc_description_settle */
    bool written_by_pcollect;
    bool ended; /* the last thing read was the note that pcollect ends a recording with */
    bool out_of_memory;
};

/*
 * These return 0, or -EBADMSG for damage, -E2BIG past a limit of size, -ELOOP past that of work,
 * -ENOTSUP for what a later version wrote, or -ENOMEM.
 */
int pc_description_add_event(struct pc_description *description, struct pc_bytes attr,
                             struct pc_bytes ids);
int pc_description_add_id(struct pc_description *description, size_t event, uint64_t id);
int pc_description_add_event_type(struct pc_description *description, struct pc_bytes body);
int pc_description_add_record(struct pc_description *description, struct perf_event_header header,
                              struct pc_bytes body);
int pc_description_add_feature(struct pc_description *description, uint64_t feature,
                               struct pc_bytes content);
int pc_description_add_build_id(struct pc_description *description, uint16_t misc,
                                struct pc_bytes body);
int pc_description_add_formats(struct pc_description *description, struct pc_bytes container);
/* Brings the capture up to date with all that has been added. */
int pc_description_settle(struct pc_description *description);

/* -ENOMEM if memory has run out, -EBADMSG if `bytes` was read past its end, else 0. */
int pc_description_result(struct pc_description *description, const struct pc_bytes *bytes);
/* Copies text that ends at a NUL or with the bytes. On failure it sets out_of_memory. */
const char *pc_description_keep(struct pc_description *description, struct pc_bytes text);
struct pc_read_event *pc_description_find(const struct pc_description *description, uint64_t id);
void pc_description_free(struct pc_description *description);

#endif
