#include "lib/files/writer.h"

#include "lib/base/clock.h"
#include "lib/base/condition.h"
#include "lib/base/file.h"
#include "lib/base/signals.h"
#include "lib/files/rotation.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

enum { STACK_SIZE = 256 << 10, TICK_MS = 50, RETRY_MS = 500 };
enum { MADE_ROOM = INT_MIN }; /* a result that is not an errno */

struct pc_writer {
    struct pc_destination destination; /* used without the lock, by the one thread that writes */
    pthread_t thread;
    _Atomic pid_t tid;
    int notify_fd; /* -1 without a thread */

    pthread_mutex_t lock; /* guards the fields below */
    pthread_cond_t changed;
    struct pc_queue queue;
    struct pc_file_policy policy;
    struct pc_writer_state state;
    size_t removed_early; /* old files removed to make room, less the rotations since */
    bool writing, stopping, running, orphaned;
};

struct pc_writer *pc_writer_new(void)
{
    struct pc_writer *writer = malloc(sizeof(*writer));
    if (!writer)
        return NULL;
    *writer = (struct pc_writer){
        .destination = PC_NO_DESTINATION, .notify_fd = -1, .lock = PTHREAD_MUTEX_INITIALIZER};
    pc_condition_init(&writer->changed);
    return writer;
}

static void free_writer(struct pc_writer *writer)
{
    pc_destination_close(&writer->destination);
    pc_close(&writer->notify_fd);
    pc_queue_free(&writer->queue);
    pthread_cond_destroy(&writer->changed);
    pthread_mutex_destroy(&writer->lock);
    free(writer);
}

struct pc_destination *pc_writer_destination(struct pc_writer *writer)
{
    return &writer->destination;
}

int pc_writer_add(struct pc_writer *writer, enum pc_entry_kind kind, const void *data,
                  size_t length)
{
    pthread_mutex_lock(&writer->lock);
    int result = pc_queue_add(&writer->queue, kind, data, length);
    if (result >= 0)
        writer->state.backlog += length;
    pthread_mutex_unlock(&writer->lock);
    return result;
}

void pc_writer_set_policy(struct pc_writer *writer, const struct pc_file_policy *policy)
{
    pthread_mutex_lock(&writer->lock);
    writer->policy = *policy;
    pthread_mutex_unlock(&writer->lock);
}

static bool means_full(ssize_t result)
{
    return result == -ENOSPC || result == -EDQUOT;
}

static void notify_owner(const struct pc_writer *writer)
{
    if (writer->notify_fd >= 0)
        eventfd_write(writer->notify_fd, 1);
}

/* Call it with the lock. A file may have room again later, so its failures are retried. A pipe's
 * reader does not come back, so there a failure is final. */
static void note_result(struct pc_writer *writer, int result)
{
    struct pc_writer_state *state = &writer->state;
    if (result == -EAGAIN || result == state->failure)
        return;
    if (result < 0) {
        state->dead =
            writer->destination.is_file
                ? result == -EFBIG
                : !means_full(result) || !S_ISREG(writer->destination.path.status.st_mode);
        state->faults += state->failure == 0;
        state->last_error = result;
    }
    state->failure = result;
    notify_owner(writer);
}

void pc_writer_begin(struct pc_writer *writer, int code)
{
    note_result(writer, code);
    writer->state.dead = code < 0;
    writer->state.inode = writer->destination.inode;
    writer->policy = writer->destination.policy;
}

/* Call it with the lock, which is released during the write. Returns the bytes written, a failure,
 * or MADE_ROOM if the disk was full and the oldest rotated file has been removed. One file may be
 * removed for the file being written and one for each rotation in the queue, so another program
 * that fills the disk cannot cost all of them. */
static ssize_t take_step(struct pc_writer *writer, const struct pc_step *step)
{
    struct pc_destination *destination = &writer->destination;
    bool on_thread = writer->running;
    bool may_remove = pc_rotates(&writer->policy) && writer->removed_early <= writer->queue.moves;
    destination->policy = writer->policy;
    writer->writing = true;
    pthread_mutex_unlock(&writer->lock);
    ssize_t result = step->kind == PC_ENTRY_ROTATE ? pc_rotate_file(destination)
                     : step->kind == PC_ENTRY_DISPLACE
                         ? pc_displace_file(destination)
                         : pc_destination_write(destination, step->data, step->length, on_thread);
    if (means_full(result) && may_remove && pc_remove_oldest_file(destination))
        result = MADE_ROOM;
    pthread_mutex_lock(&writer->lock);
    writer->writing = false;
    return result;
}

/* Writes all that is due, or stops at a failure. Call it with the lock. */
static int drain(struct pc_writer *writer)
{
    struct pc_step step;
    while (!writer->stopping && !writer->state.dead && pc_queue_peek(&writer->queue, &step)) {
        ssize_t written = take_step(writer, &step);
        if (written == MADE_ROOM) {
            writer->removed_early++;
            writer->state.removals++;
            notify_owner(writer);
            continue;
        }
        if (written < 0) {
            note_result(writer, (int)written);
            return (int)written;
        }
        pc_queue_advance(&writer->queue, (size_t)written);
        if (step.kind >= PC_ENTRY_ROTATE && writer->removed_early)
            writer->removed_early--;
        writer->state.backlog -= (size_t)written;
        writer->state.inode = writer->destination.inode;
        writer->state.progress_ns = pc_clock_ns(CLOCK_MONOTONIC);
    }
    /* Only catching up ends a fault, so a disk that stays nearly full is reported once. */
    if (!writer->stopping && !writer->state.dead)
        note_result(writer, 0);
    return writer->state.failure;
}

static void wait_for_change(struct pc_writer *writer, uint64_t until_ns)
{
    struct timespec until = pc_timespec(until_ns);
    pthread_cond_timedwait(&writer->changed, &writer->lock, &until);
}

static void wait_for_room(struct pc_writer *writer)
{
    pthread_mutex_unlock(&writer->lock);
    pc_destination_wait(&writer->destination, TICK_MS);
    pthread_mutex_lock(&writer->lock);
}

static void wait_to_retry(struct pc_writer *writer)
{
    uint64_t until = pc_clock_ns(CLOCK_MONOTONIC) + RETRY_MS * PC_MILLISECOND;
    while (!writer->stopping && pc_clock_ns(CLOCK_MONOTONIC) < until)
        wait_for_change(writer, until);
}

static void *run_thread(void *argument)
{
    struct pc_writer *writer = argument;
    writer->tid = gettid();
    pthread_mutex_lock(&writer->lock);
    for (int result; result = drain(writer), !writer->stopping && !writer->state.dead;) {
        pthread_cond_signal(&writer->changed); /* for pc_writer_await */
        if (result == 0)
            pthread_cond_wait(&writer->changed, &writer->lock);
        else if (result == -EAGAIN)
            wait_for_room(writer);
        else
            wait_to_retry(writer);
    }
    writer->running = false;
    bool orphaned = writer->orphaned;
    pthread_cond_signal(&writer->changed);
    pthread_mutex_unlock(&writer->lock);
    if (orphaned)
        free_writer(writer);
    return NULL;
}

int pc_writer_start_thread(struct pc_writer *writer)
{
    pthread_attr_t attributes;
    if (writer->notify_fd >= 0)
        return writer->notify_fd;
    writer->notify_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (writer->notify_fd < 0)
        return -errno;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_SIZE);
    writer->running = true;
    int result = pc_start_thread(&writer->thread, &attributes, run_thread, writer);
    pthread_attr_destroy(&attributes);
    if (result < 0) {
        writer->running = false;
        pc_close(&writer->notify_fd);
    }
    return result ?: writer->notify_fd;
}

bool pc_writer_is_thread(const struct pc_writer *writer, pid_t tid)
{
    return tid != 0 && writer->tid == tid;
}

int pc_writer_flush(struct pc_writer *writer)
{
    bool threaded = writer->notify_fd >= 0;
    pthread_mutex_lock(&writer->lock);
    pc_queue_release(&writer->queue);
    int result = threaded ? 0 : drain(writer);
    pthread_mutex_unlock(&writer->lock);
    if (threaded)
        pthread_cond_signal(&writer->changed);
    return result;
}

void pc_writer_await(struct pc_writer *writer, uint64_t until_ns)
{
    pthread_mutex_lock(&writer->lock);
    while (writer->running && writer->state.backlog && pc_clock_ns(CLOCK_MONOTONIC) < until_ns)
        wait_for_change(writer, until_ns);
    pthread_mutex_unlock(&writer->lock);
}

void pc_writer_trim(struct pc_writer *writer)
{
    pthread_mutex_lock(&writer->lock);
    pc_queue_trim(&writer->queue);
    pthread_mutex_unlock(&writer->lock);
}

struct pc_writer_state pc_writer_state(struct pc_writer *writer)
{
    pthread_mutex_lock(&writer->lock);
    struct pc_writer_state state = writer->state;
    state.moving = writer->queue.moves > 0;
    pthread_mutex_unlock(&writer->lock);
    return state;
}

struct pc_writer_state pc_writer_finish(struct pc_writer *writer,
                                        bool (*keep_waiting)(void *context, uint64_t progress_ns),
                                        void *context)
{
    pthread_mutex_lock(&writer->lock);
    writer->stopping = true;
    pthread_cond_signal(&writer->changed);
    while (writer->running &&
           (!writer->writing || keep_waiting(context, writer->state.progress_ns)))
        wait_for_change(writer, pc_clock_ns(CLOCK_MONOTONIC) + TICK_MS * PC_MILLISECOND);
    struct pc_writer_state state = writer->state;
    if (writer->running) {
        /* The thread is stuck in a write. It frees the writer if it ever returns. */
        writer->orphaned = true;
        pthread_detach(writer->thread);
        pthread_mutex_unlock(&writer->lock);
        return state;
    }
    if (writer->notify_fd >= 0)
        pthread_join(writer->thread, NULL);
    writer->stopping = false;
    pc_queue_release(&writer->queue);
    while (drain(writer) == -EAGAIN && keep_waiting(context, writer->state.progress_ns))
        wait_for_room(writer);
    /* A file must not end in the middle of a row or a record. */
    if (writer->queue.torn && pc_destination_retract(&writer->destination, writer->queue.torn))
        writer->state.backlog += writer->queue.torn;
    int closed = pc_destination_close(&writer->destination);
    if (closed < 0)
        note_result(writer, closed);
    state = writer->state;
    pthread_mutex_unlock(&writer->lock);
    free_writer(writer);
    return state;
}
