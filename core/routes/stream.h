/* The pcollect_stream of one output: how much may wait, when a file is full, and what the user is
 * told about failures. */
#ifndef CORE_ROUTES_STREAM_H
#define CORE_ROUTES_STREAM_H

#include "core/context/context.h"
#include "lib/files/writer.h"

enum pc_admission {
    PC_ADMIT_WHAT_FITS,
    PC_ADMIT_ALL, /* what must stay whole, or is the last: the queue's bound does not apply */
    PC_ADMIT_NONE,
    PC_ADMIT_HEADER /* it is collected, for the start of a file */
};

/* How long closing waits for a reader that takes nothing. A slow one is waited for. */
struct pc_patience {
    uint64_t since_ns, ns;
    bool for_pager; /* and for as long as someone may be reading at a terminal */
};

struct pc_stream {
    struct pcollect_stream table; /* first, so that the table leads back here */
    struct pc_context *context;
    const char *name; /* the path, for messages */
    struct pc_file_policy policy;
    struct pc_writer *writer; /* NULL: not open */
    bool is_file, inherited;
    enum pc_admission admission;

    struct pc_buffer header, next_header;
    uint64_t file_size, file_start_ns;
    bool file_used; /* it has more than its header */
    bool unflushed;

    bool threaded;
    int watched_fd; /* or -1 */
    struct pc_timer retry;

    uint64_t dropped;
    unsigned faults_told, removals_told;
    bool failing, dropping, dead;
    struct pc_patience patience;
};

/* The stream must not move. These messages give only the cause. */
int pc_stream_find(struct pc_stream *stream, struct pc_context *context, const char *path,
                   const char *name, const struct pc_file_policy *policy,
                   struct pcollect_error *error);
int pc_stream_open(struct pc_stream *stream, struct pcollect_error *error);

/* Takes the file, and writes the collected header unless the file is continued. */
void pc_stream_commit(struct pc_stream *stream);

/* In place of that, for a reload: takes the queue and file of a stream that has ended, so that what
 * it has yet to write stays in front. That leaves `old` closed. */
bool pc_stream_can_succeed(const struct pc_stream *stream, const struct pc_stream *old,
                           const char *old_path);
void pc_stream_succeed(struct pc_stream *stream, struct pc_stream *old);

/* Should `coming` bytes go to a new file? */
bool pc_stream_is_full(const struct pc_stream *stream, uint64_t coming, uint64_t now_ns);
/* Starts a new file with the collected header. */
void pc_stream_rotate(struct pc_stream *stream);
/* The same, only if the file cannot go on under that header. A pipe just gets the header. */
void pc_stream_renew_header(struct pc_stream *stream);

/* With `last`, no thread is started for it. */
void pc_stream_flush(struct pc_stream *stream, bool last);

/* True if the file is no longer at `path`, as after logrotate. */
bool pc_stream_was_moved(const struct pc_stream *stream, const char *path);

/* True while closing would wait. */
bool pc_stream_is_draining(struct pc_stream *stream, struct pc_patience patience);
/* Fails if anything was lost. */
int pc_stream_close(struct pc_stream *stream, struct pc_patience patience,
                    struct pcollect_error *error);

#endif
