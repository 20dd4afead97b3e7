/* Decoding the records of a pcollect_records. Nothing in a record is trusted: a function that
 * returns -EBADMSG or false has read nothing outside it. */
#ifndef LIB_RECORDING_RECORD_H
#define LIB_RECORDING_RECORD_H

#include <pcollect/recording.h>
#include <string.h>

/* The record at *offset, which starts at 0 and is moved past it, or NULL at the end. */
static inline const struct perf_event_header *pc_record_next(const struct pcollect_records *records,
                                                             size_t *offset)
{
    if (*offset >= records->size)
        return NULL;
    const struct perf_event_header *record = (const void *)((const char *)records->data + *offset);
    *offset += record->size;
    return record;
}

/* The fields of a sample that sample_id_all also puts at the end of other records. */
#define PC_ALL_SAMPLE_ID_FIELDS                                                                    \
    (PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID |                 \
     PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER)

/* How many words these fields take, for fields of one word each. */
static inline size_t pc_field_words(uint64_t fields)
{
    return (size_t)__builtin_popcountll(fields);
}

/* Its samples' periods are the nanoseconds that a thread waited. Their `weight` is the part of that
 * in which it could have run, but had no CPU. */
static inline bool pc_event_is_off_cpu(const struct pcollect_capture_event *event)
{
    return event->attr->sample_type & PERF_SAMPLE_WEIGHT && strcmp(event->name, "off-cpu") == 0;
}

/* NULL if no event has the id. */
const struct pcollect_capture_event *pc_capture_find(const struct pcollect_capture *capture,
                                                     uint64_t id);

/* The event whose attr gives the layout of a kernel's record, or NULL. */
const struct pcollect_capture_event *pc_record_event(const struct pcollect_capture *capture,
                                                     const struct perf_event_header *record);

/* Any record's time, without decoding the rest; 0 if it has none, as the maps and names of what
 * ran before the capture do. */
uint64_t pc_record_time(const struct pcollect_capture *capture,
                        const struct perf_event_header *record);

/* For PERF_RECORD_SAMPLE. */
int pc_sample_decode(const struct pcollect_capture *capture, const struct perf_event_header *record,
                     struct pcollect_sample *sample);

/* Where the values are in what read(2) gives, or a sample carries, for a read_format. In words. */
struct pc_read_layout {
    size_t first, stride; /* the first counter's value, and from there to the next one's */
    size_t id, lost;      /* from a counter's value; 0 if absent */
};

struct pc_read_layout pc_read_layout(uint64_t read_format);

/* Once the kernel has given one event a map with a build id, it leaves the flag for that set for
 * the events that did not ask for one. The three words at `file` still hold a device, an inode and
 * its generation, which are far smaller numbers than the bytes of a hash make. */
bool pc_map_has_stray_build_id_flag(const struct perf_event_attr *attr, const uint64_t *file);

/* The first form of MMAP2, which Red Hat's Linux 3.10 kept, has its path where later ones have the
 * protection and flags. The protection is a number of three bits, in either byte order. */
static inline bool pc_map_has_protection(const void *place)
{
    return *(const uint8_t *)place < 8;
}

enum pc_sideband_kind {
    PC_SIDEBAND_OTHER,
    PC_SIDEBAND_MAP,
    PC_SIDEBAND_NAME,
    PC_SIDEBAND_FORK,
    PC_SIDEBAND_EXIT,
    PC_SIDEBAND_SYMBOL, /* kernel code made at run time, such as a BPF program */
    PC_SIDEBAND_CGROUP,
    PC_SIDEBAND_LOST,
    PC_SIDEBAND_THROTTLE,
    PC_SIDEBAND_NOTE
};

/* A record that is not a sample. Its strings point into the record. */
struct pc_sideband {
    enum pc_sideband_kind kind;
    const struct pcollect_capture_event *event; /* NULL for a note, and for lost other records */
    uint64_t time_ns;
    int32_t pid, tid, cpu; /* the task that it is about; -1 if unknown */
    union {
        struct {
            uint64_t start, length,
                offset; /* the kernel's offset is its reference symbol's address */
            const char *path;
            const uint8_t *build_id;
            size_t build_id_length; /* 0 if the record has none */
            uint64_t inode;         /* 0 with a build id */
            uint64_t origin; /* its device and the inode's generation, as one number; likewise */
            bool kernel, executable;
        } map;
        struct {
            const char *text;
            bool exec;
        } name;
        struct {
            int32_t pid, tid;
            bool already_running; /* a made-up fork: the child's maps follow, so copy none */
        } parent;
        struct {
            uint64_t start, length;
            const char *name;
            bool removed;
        } symbol;
        struct {
            uint64_t id;
            const char *path;
        } cgroup;
        uint64_t lost; /* add these up with a pc_tally: perf stores some twice */
        struct pcollect_note note;
    };
};

int pc_sideband_decode(const struct pcollect_capture *capture,
                       const struct perf_event_header *record, struct pc_sideband *sideband);

#endif
