/*
 * Samples and their description. A live run and a recording hand out the same two types: a capture,
 * which says what was sampled and where, and runs of records in perf.data's format.
 *
 * Strings in a capture are NULL, and numbers 0, where a recording does not say.
 */
#ifndef PCOLLECT_RECORDING_H
#define PCOLLECT_RECORDING_H

#include <linux/perf_event.h>
#include <pcollect/pcollect.h>

#ifdef __cplusplus
extern "C" {
#endif

struct pcollect_capture_event { /* grows */
    size_t index;               /* in the capture's events */
    const char *name;           /* never NULL */
    const char *group; /* never NULL: the config's [group], or a name made up for perf's files */
    /* The first event of its kernel group, which may be itself. Members follow their leader. */
    const struct pcollect_capture_event *leader;
    size_t member_count; /* on a leader, itself included; 0 on the others */
    /* As it was opened. At least 256 bytes can be read, and they are zero past attr->size. */
    const struct perf_event_attr *attr;
    const uint64_t *ids; /* by which records name it */
    size_t id_count;
    const char *pmu;
    const char *tracepoint; /* "system:event" */
    const char *format;     /* the text of the tracepoint's format file */
    /* What an attr cannot say. Only pcollect's own recordings have these. */
    const char *spec; /* as the user wrote it */
    const char *filter, *functions;
    const char *probe;           /* the function or file that attr.config1 pointed to */
    const char *target;          /* of its group, as in the config */
    const char *cpus, *packages; /* lists, if its group is limited to some */
    bool replaced;               /* a reload ended it before the recording ended */
};

struct pcollect_capture_id { /* fixed */
    uint64_t id;
    const struct pcollect_capture_event *event;
};

struct pcollect_capture_pmu { /* fixed */
    const char *name;
    uint32_t type;
};

struct pcollect_capture_cpu {     /* fixed */
    int core, die, package, node; /* -1 if unknown or offline */
};

struct pcollect_build_id { /* fixed */
    const char *path;      /* "[kernel.kallsyms]" for the kernel */
    uint8_t bytes[20];
    uint8_t length;
    bool kernel; /* the kernel or a module */
};

struct pcollect_capture { /* grows */
    size_t size;
    /* Changes whenever the events do. A reader's events are only added to, and never move. A live
     * run's are replaced by a reload. */
    uint64_t revision;
    const struct pcollect_capture_event *const *events;
    size_t event_count;
    const struct pcollect_capture_id *ids; /* of all events, in rising order */
    size_t id_count;

    const char *writer; /* such as "pcollect 0.1.0" or "perf 6.1.4" */
    const char *hostname, *kernel_release, *architecture, *cpu_model, *cpu_id;
    uint64_t memory_bytes;
    unsigned cpus_online;
    const struct pcollect_capture_cpu *cpus; /* indexed by CPU; may be NULL despite cpu_count */
    size_t cpu_count;
    const struct pcollect_capture_pmu *pmus;
    size_t pmu_count;
    const struct pcollect_build_id *build_ids; /* others are in the records of the maps */
    size_t build_id_count;
    const char *const *invocation; /* the recorder's command line */
    size_t invocation_count;
    const struct pcollect_label *labels;
    size_t label_count;

    /* One moment, on the wall clock and on the samples' clock: the start, or in a live run the last
     * time that the wall clock was set. With clock_ns 0, sample times cannot be turned into dates.
     */
    uint64_t wall_ns, clock_ns;
    int clock; /* a clockid_t */

    /* Since 0.2.0. Not 0 for a recording that holds the names of the code that it sampled. */
    uint64_t holds_names;
    /* From a recording: the kernel's printk_formats, which lists the constant strings that
     * tracepoints store only the address of. */
    const char *trace_strings;
    /* From a recording: the same in all rotated files of a run, and in no others. */
    const char *run;
};

/* Between rounds. No record after the next one of these is older than any record before this. */
#define PCOLLECT_RECORD_ROUND 68u

/* A pcollect_note. A live run delivers each note by itself. */
#define PCOLLECT_RECORD_NOTE 78u

/* Whole records, each starting with a perf_event_header, aligned to 8 bytes, and in the order of
 * their arrival rather than of their times. They are the kernel's types, rounds and notes. They
 * last only for the call that delivers them, or until the reader's next. */
struct pcollect_records { /* fixed */
    const struct pcollect_capture *capture;
    const void *data;
    size_t size; /* of the data */
};

/* ---- Decoding ---- */

/* Fields that the event does not record are 0 or NULL; pid, tid and cpu are then -1. Pointers lead
 * into the record. */
struct pcollect_sample { /* fixed */
    const struct pcollect_capture_event *event;
    uint64_t id, time_ns;
    int32_t pid, tid, cpu;
    bool kernel; /* `ip` is in the kernel */
    uint64_t ip, address;
    uint64_t period;       /* the attr's, if the sample has none of its own */
    const uint64_t *stack; /* innermost first, with the kernel's PERF_CONTEXT_ markers */
    size_t stack_depth;
    const void *raw; /* a tracepoint's fields */
    size_t raw_size;
    const uint64_t *read;           /* counter values, laid out by attr->read_format */
    const uint64_t *user_registers; /* one for each bit of attr->sample_regs_user */
    uint64_t user_abi;              /* PERF_SAMPLE_REGS_ABI_ */
    const void *user_stack;         /* a copy, from the stack pointer up */
    size_t user_stack_size;
    const struct perf_branch_entry *branches;
    size_t branch_count;
    uint64_t weight, data_source, cgroup;
};

/* Finds the next sample from *offset, which starts at 0. Returns 1, 0 at the end of the records,
 * or -EBADMSG for a damaged sample, after which it can be called again. */
PCOLLECT_API int pcollect_records_next_sample(const struct pcollect_records *records,
                                              size_t *offset, struct pcollect_sample *sample);

/* ---- What samples cannot say ---- */

/* A stretch of time in which part of a group's target went unobserved, so that samples may be
 * missing of which no count of losses knows. A gap is noted again whenever it has grown or ended.
 */
struct pcollect_gap {          /* fixed */
    uint64_t number;           /* the same in each note of it, and no other gap's in the run */
    uint64_t start_ns, end_ns; /* on the samples' clock; the end is 0 while the gap lasts */
    const char *group, *reason;
};

/* Since the event's last such note, about a second before. Add them up. */
struct pcollect_sampled_count { /* fixed */
    const struct pcollect_capture_event *event;
    uint64_t counted;   /* by the kernel */
    uint64_t unsampled; /* of those: what no sample stands for, lost ones included */
};

enum pcollect_note_kind {
    PCOLLECT_NOTE_GAP,
    PCOLLECT_NOTE_COUNT,
    PCOLLECT_NOTE_CLOCK,
    PCOLLECT_NOTE_PAUSE
};

/* Only the field of its kind is filled in. Pass over kinds that you do not know. Strings lead into
 * the record. */
struct pcollect_note { /* fixed */
    enum pcollect_note_kind kind;
    uint64_t time_ns; /* on the samples' clock */
    struct pcollect_gap gap;
    struct pcollect_sampled_count count;
    uint64_t wall_ns;   /* the wall clock has been set: this is the date at time_ns */
    uint64_t paused_ns; /* all sampling was paused for this long, up to time_ns */
    uint64_t reserved[3];
};

/* Like pcollect_records_next_sample, for notes. Recordings of perf and of 0.1.0 have none. */
PCOLLECT_API int pcollect_records_next_note(const struct pcollect_records *records, size_t *offset,
                                            struct pcollect_note *note);

/* Visits a sentence for each cause of gaps in the run's samples so far, and for each event whose
 * samples stand for much less than it counted. */
PCOLLECT_API void pcollect_engine_sample_notices(const struct pcollect_engine *engine,
                                                 void (*visit)(void *context, const char *text),
                                                 void *context);

/* ---- Reading a recording, pcollect's or perf's, in memory that does not grow with it ---- */

struct pcollect_reader;

struct pcollect_reader_state {        /* grows */
    uint64_t bytes_read, bytes_total; /* the total is 0 for a pipe */
    bool compressed;
    /* NULL, or why the recording is incomplete. It is known once `next` has returned 0. */
    const char *damage;
};

/* Reads the description. "-" is standard input. Of `options`, which may be NULL, only
 * plugin_directory and plugins are used, to find the codec for a compressed recording. A file that
 * is not a recording gives -EBADMSG. */
PCOLLECT_API int pcollect_reader_open(struct pcollect_reader **reader, const char *path,
                                      const struct pcollect_options *options,
                                      struct pcollect_error *error);
PCOLLECT_API void pcollect_reader_free(struct pcollect_reader *reader);

/* Both pointers last as long as the reader, and `next` keeps what they point to up to date. */
PCOLLECT_API const struct pcollect_capture *
pcollect_reader_capture(const struct pcollect_reader *reader);
PCOLLECT_API const struct pcollect_reader_state *
pcollect_reader_state(const struct pcollect_reader *reader);

/* Returns 1 with the next records, or 0 at the end. Damage is not a failure but an early end. */
PCOLLECT_API int pcollect_reader_next(struct pcollect_reader *reader,
                                      struct pcollect_records *records,
                                      struct pcollect_error *error);

/* Adds to `config` the groups that sample the capture's events again, on any machine. */
PCOLLECT_API int pcollect_capture_config(const struct pcollect_capture *capture,
                                         struct pcollect_config *config,
                                         struct pcollect_error *error);

#ifdef __cplusplus
}
#endif
#endif
