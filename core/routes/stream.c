#include "core/routes/stream.h"

#include "lib/base/clock.h"
#include "lib/base/error.h"
#include "lib/files/claim.h"
#include "lib/files/rotation.h"

#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum { TEXT_QUEUE = 16 << 20, RECORDING_QUEUE = 64 << 20, RETRY_MS = 250, DISK_PATIENCE_S = 30 };

static void count_dropped(struct pc_stream *stream, size_t length)
{
    stream->dropped += length;
    stream->context->health.dropped_bytes += length;
}

static void report(struct pc_stream *stream)
{
    struct pc_writer_state state = pc_writer_state(stream->writer);
    if (state.faults != stream->faults_told) {
        pc_log(stream->context, PCOLLECT_LOG_ERROR, "cannot write %s: %s%s", stream->name,
               strerror(-state.last_error), state.dead ? "" : "; will keep trying");
        stream->faults_told = state.faults;
        stream->failing = true;
    }
    if (state.removals != stream->removals_told)
        pc_log(stream->context, PCOLLECT_LOG_WARNING,
               "the disk of %s is full: removed its oldest rotated file early", stream->name);
    stream->removals_told = state.removals;
    if (stream->failing && state.failure == 0) {
        pc_log(stream->context, PCOLLECT_LOG_INFO, "writing %s again", stream->name);
        stream->failing = false;
    }
    stream->dead = state.dead;
}

static size_t room_in(struct pcollect_stream *table)
{
    struct pc_stream *stream = (struct pc_stream *)table;
    if (stream->admission != PC_ADMIT_WHAT_FITS)
        return stream->admission == PC_ADMIT_NONE ? 0 : SIZE_MAX;
    size_t bound = stream->policy.recording ? RECORDING_QUEUE : TEXT_QUEUE;
    size_t backlog = pc_writer_state(stream->writer).backlog;
    if (backlog == 0)
        stream->dropping = false;
    return backlog < bound ? bound - backlog : 0;
}

static int drop(struct pc_stream *stream, size_t length, const char *cause)
{
    if (!stream->dropping && !stream->dead)
        pc_log(stream->context, PCOLLECT_LOG_ERROR, "dropping output for %s: %s", stream->name,
               cause);
    stream->dropping = true;
    count_dropped(stream, length);
    return -ENOBUFS;
}

static int enqueue(struct pc_stream *stream, const void *data, size_t length)
{
    if (length == 0)
        return 0;
    int filled = pc_writer_add(stream->writer, PC_ENTRY_BYTES, data, length);
    if (filled < 0)
        return drop(stream, length, "out of memory");
    stream->file_size += length;
    stream->unflushed = true;
    stream->context->health.written_bytes += length;
    if (filled)
        pc_stream_flush(stream, false);
    return 0;
}

static int write_to(struct pcollect_stream *table, const void *data, size_t length)
{
    struct pc_stream *stream = (struct pc_stream *)table;
    if (stream->admission == PC_ADMIT_HEADER) {
        pc_buffer_append(&stream->next_header, data, length);
        return stream->next_header.failed ? drop(stream, length, "out of memory") : 0;
    }
    if (stream->dead || length > room_in(table))
        return drop(stream, length, "it does not keep up, and its queue is full");
    if (stream->policy.documents && stream->file_used)
        pc_stream_rotate(stream);
    stream->file_used |= length > 0;
    int result = enqueue(stream, data, length);
    if (stream->policy.documents && stream->admission == PC_ADMIT_WHAT_FITS)
        pc_stream_flush(stream, false);
    return result;
}

static void watch(struct pc_stream *stream, int fd, uint32_t events, pcollect_ready_fn *ready)
{
    if (fd == stream->watched_fd)
        return;
    pc_loop_unwatch(&stream->context->loop, stream->watched_fd);
    stream->watched_fd = pc_loop_watch(&stream->context->loop, fd, events, ready, stream) ? -1 : fd;
}

static void on_alarm(void *context, uint32_t events)
{
    struct pc_stream *stream = context;
    eventfd_t count;
    (void)events;
    eventfd_read(stream->watched_fd, &count);
    report(stream);
}

static void on_room(void *context, uint32_t events)
{
    (void)events;
    pc_stream_flush(context, false);
}

static void on_retry(void *context, uint64_t now_ns)
{
    (void)now_ns;
    pc_stream_flush(context, false);
}

/* Without a thread, the loop comes back for what could not be written. */
static void flush_here(struct pc_stream *stream)
{
    int result = pc_writer_flush(stream->writer);
    watch(stream, result == -EAGAIN ? pc_writer_destination(stream->writer)->fd : -1, EPOLLOUT,
          on_room);
    if (result < 0 && stream->watched_fd < 0 && !pc_writer_state(stream->writer).dead)
        pc_loop_set_timer(&stream->context->loop, &stream->retry,
                          pc_clock_ns(CLOCK_MONOTONIC) + RETRY_MS * PC_MILLISECOND);
}

void pc_stream_flush(struct pc_stream *stream, bool last)
{
    if (!last && !stream->dead && stream->context->options.writer_threads) {
        int alarm_fd = pc_writer_start_thread(stream->writer);
        stream->threaded = alarm_fd >= 0;
        if (stream->threaded)
            watch(stream, alarm_fd, EPOLLIN, on_alarm);
    }
    stream->unflushed = false;
    if (stream->threaded)
        pc_writer_flush(stream->writer);
    else
        flush_here(stream);
    if (!last)
        report(stream);
}

int pc_stream_find(struct pc_stream *stream, struct pc_context *context, const char *path,
                   const char *name, const struct pc_file_policy *policy,
                   struct pcollect_error *error)
{
    *stream = (struct pc_stream){
        .table = {.size = sizeof(stream->table), .write = write_to, .room = room_in},
        .context = context,
        .name = name,
        .policy = *policy,
        .writer = pc_writer_new(),
        .admission = PC_ADMIT_HEADER,
        .watched_fd = -1,
        .retry = {.fire = on_retry, .context = stream}};
    if (!stream->writer || pc_context_add_writer(context, stream->writer) < 0)
        return pc_no_memory(error);
    struct pc_destination *destination = pc_writer_destination(stream->writer);
    int result = pc_destination_find(destination, path, policy, error);
    stream->is_file = destination->is_file;
    stream->inherited = destination->inherited >= 0;
    return result;
}

int pc_stream_open(struct pc_stream *stream, struct pcollect_error *error)
{
    struct pc_destination *destination = pc_writer_destination(stream->writer);
    int result = pc_destination_open(destination, pc_claim_owner(&stream->context->health), error);
    struct winsize size;
    if (destination->terminal && ioctl(destination->fd, TIOCGWINSZ, &size) == 0)
        stream->table.columns = size.ws_col;
    stream->table.terminal = destination->terminal;
    return result;
}

static void start_file(struct pc_stream *stream, const struct pc_inheritance *inheritance)
{
    struct pc_buffer spare = stream->header;
    stream->header = stream->next_header;
    stream->next_header = (struct pc_buffer){.data = spare.data, .capacity = spare.capacity};
    stream->file_size = inheritance->size;
    stream->file_start_ns = pc_clock_ns(CLOCK_MONOTONIC) - inheritance->age_ns;
    stream->file_used = inheritance->size > stream->header.length;
    stream->admission = PC_ADMIT_WHAT_FITS;
    if (inheritance->size == 0)
        enqueue(stream, stream->header.data, stream->header.length);
    else if (inheritance->ending)
        enqueue(stream, inheritance->ending, strlen(inheritance->ending));
}

void pc_stream_commit(struct pc_stream *stream)
{
    struct pc_inheritance inheritance;
    int result = pc_take_over_file(pc_writer_destination(stream->writer), &stream->next_header,
                                   &inheritance);
    pc_writer_begin(stream->writer, result);
    if (result < 0) {
        report(stream);
    } else if (inheritance.displaced) {
        pc_log(stream->context, PCOLLECT_LOG_WARNING, "%s has another header, and is kept as %s.1",
               stream->name, stream->name);
    }
    start_file(stream, &inheritance);
}

static void move_on(struct pc_stream *stream, enum pc_entry_kind kind)
{
    if (stream->is_file && pc_writer_add(stream->writer, kind, "", 0) < 0)
        drop(stream, stream->next_header.length, "out of memory");
    stream->unflushed = true;
    start_file(stream, &(struct pc_inheritance){0});
}

void pc_stream_rotate(struct pc_stream *stream)
{
    move_on(stream, PC_ENTRY_ROTATE);
}

void pc_stream_renew_header(struct pc_stream *stream)
{
    const struct pc_buffer *old = &stream->header, *next = &stream->next_header;
    if (next->length &&
        (old->length != next->length || memcmp(old->data, next->data, old->length) != 0))
        move_on(stream, PC_ENTRY_DISPLACE);
    stream->next_header.length = 0;
}

bool pc_stream_is_full(const struct pc_stream *stream, uint64_t coming, uint64_t now_ns)
{
    const struct pc_file_policy *policy = &stream->policy;
    /* `now_ns` may be from just before the file was started. */
    int64_t age = (int64_t)(now_ns - stream->file_start_ns);
    return stream->file_used && !stream->dead && !policy->documents &&
           ((policy->rotate_size && stream->file_size + coming > policy->rotate_size) ||
            (policy->rotate_age_ns && age > 0 && (uint64_t)age >= policy->rotate_age_ns));
}

bool pc_stream_was_moved(const struct pc_stream *stream, const char *path)
{
    if (!stream->is_file)
        return false;
    /* Whatever the writer has yet to move, it is this thread that asked for it. */
    struct pc_writer_state state = pc_writer_state(stream->writer);
    struct stat status;
    return state.inode && !state.moving &&
           (stat(path, &status) < 0 ? errno == ENOENT : status.st_ino != state.inode);
}

/* Then the reader may be a pager, which takes nothing for as long as they read. They can end the
 * wait by leaving it, or with a signal. */
static bool someone_is_watching(void)
{
    sigset_t pending;
    if (sigpending(&pending) < 0 || sigismember(&pending, SIGINT) || sigismember(&pending, SIGTERM))
        return false;
    int terminal = open("/dev/tty", O_RDONLY | O_NOCTTY | O_NONBLOCK | O_CLOEXEC);
    if (terminal < 0)
        return false;
    bool foreground = tcgetpgrp(terminal) == getpgrp();
    close(terminal);
    return foreground;
}

static bool is_patient(void *context, uint64_t progress_ns)
{
    const struct pc_stream *stream = context;
    const struct pc_patience *patience = &stream->patience;
    uint64_t since = progress_ns > patience->since_ns ? progress_ns : patience->since_ns;
    uint64_t most = stream->is_file ? DISK_PATIENCE_S * PC_SECOND : patience->ns;
    return pc_clock_ns(CLOCK_MONOTONIC) - since < most ||
           (patience->for_pager && stream->inherited && someone_is_watching());
}

bool pc_stream_is_draining(struct pc_stream *stream, struct pc_patience patience)
{
    if (!stream->writer)
        return false;
    struct pc_writer_state state = pc_writer_state(stream->writer);
    stream->patience = patience;
    return state.backlog && !state.dead && is_patient(stream, state.progress_ns);
}

static void leave_loop(struct pc_stream *stream)
{
    watch(stream, -1, 0, NULL);
    pc_loop_set_timer(&stream->context->loop, &stream->retry, 0);
}

bool pc_stream_can_succeed(const struct pc_stream *stream, const struct pc_stream *old,
                           const char *old_path)
{
    return stream->writer && old->writer && !pc_writer_state(old->writer).dead &&
           pc_destinations_match(pc_writer_destination(stream->writer),
                                 pc_writer_destination(old->writer)) &&
           !pc_stream_was_moved(old, old_path);
}

void pc_stream_succeed(struct pc_stream *stream, struct pc_stream *old)
{
    struct pc_stream own = *stream;
    bool was_recording = old->policy.recording;
    pc_context_remove_writer(own.context, own.writer);
    pc_writer_finish(own.writer, is_patient, stream);
    leave_loop(old);
    pc_buffer_free(&old->next_header);
    *stream = *old;
    *old = (struct pc_stream){0};
    stream->table = own.table;
    stream->name = own.name;
    stream->policy = own.policy;
    stream->next_header = own.next_header;
    stream->retry = own.retry;
    pc_writer_set_policy(stream->writer, &stream->policy);
    if (was_recording || stream->policy.recording)
        move_on(stream, PC_ENTRY_DISPLACE);
    else
        pc_stream_renew_header(stream);
    pc_stream_flush(stream, false);
}

int pc_stream_close(struct pc_stream *stream, struct pc_patience patience,
                    struct pcollect_error *error)
{
    if (!stream->writer)
        return 0;
    leave_loop(stream);
    stream->patience = patience;
    pc_context_remove_writer(stream->context, stream->writer);
    struct pc_writer_state state = pc_writer_finish(stream->writer, is_patient, stream);
    stream->writer = NULL;
    pc_buffer_free(&stream->header);
    pc_buffer_free(&stream->next_header);
    count_dropped(stream, state.backlog);
    stream->context->health.written_bytes -= state.backlog;
    int code = state.last_error == -EINVAL ? -EIO : state.last_error;
    if (code < 0 && state.faults != stream->faults_told)
        return pc_fail_system(error, state.last_error, "cannot write %s", stream->name);
    if (stream->dropped)
        return pc_fail(error, code ?: -ENOBUFS, "%" PRIu64 " bytes for %s were lost%s",
                       stream->dropped, stream->name,
                       state.backlog && !code ? ": nothing reads them" : "");
    if (code < 0)
        return pc_fail(error, code, "%s failed for a time, but has caught up", stream->name);
    return 0;
}
