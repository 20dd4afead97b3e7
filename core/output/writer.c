#include "core/output/writer.h"

#include "core/output/rotation.h"
#include "support/clock.h"
#include "support/file.h"
#include "support/signals.h"
#include "support/vector.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

enum {
    LARGEST_WRITE = 1 << 20, /* so that progress shows, and a thread can be stopped */
    SPARE_CAPACITY = 1 << 20,
    STACK_SIZE = 256 << 10,
    TICK_MS = 50,
    RETRY_MS = 500
};

/* The end of bytes that belong together. */
struct mark {
    size_t end;
    bool rotate;
};

struct queue {
    struct pc_buffer bytes;
    PC_VECTOR(struct mark) marks;
    size_t written, marks_passed;
};

struct pc_writer {
    struct pc_destination destination;
    struct queue draining; /* these two belong to whoever writes */
    pthread_t thread;
    _Atomic pid_t tid;
    int alarm_fd; /* -1 without a thread */

    pthread_mutex_t lock; /* over all that follows */
    pthread_cond_t changed;
    struct queue filling;
    struct pc_writer_state state;
    uint64_t progress_ns;
    bool flushed; /* `filling` is due */
    bool stopping, running, orphaned;
};

struct pc_writer *pc_writer_new(void)
{
    struct pc_writer *writer = malloc(sizeof(*writer));
    if (writer)
        *writer = (struct pc_writer){.destination = {.path.directory = -1, .fd = -1},
                                     .alarm_fd = -1,
                                     .lock = PTHREAD_MUTEX_INITIALIZER,
                                     .changed = PTHREAD_COND_INITIALIZER};
    return writer;
}

static void free_queue(struct queue *queue)
{
    pc_buffer_free(&queue->bytes);
    free(queue->marks.items);
    *queue = (struct queue){0};
}

static void free_writer(struct pc_writer *writer)
{
    pc_destination_close(&writer->destination);
    pc_close(&writer->alarm_fd);
    free_queue(&writer->filling);
    free_queue(&writer->draining);
    pthread_cond_destroy(&writer->changed);
    pthread_mutex_destroy(&writer->lock);
    free(writer);
}

struct pc_destination *pc_writer_destination(struct pc_writer *writer)
{
    return &writer->destination;
}

static int enqueue(struct pc_writer *writer, const void *data, size_t length, bool rotate)
{
    struct queue *queue = &writer->filling;
    pthread_mutex_lock(&writer->lock);
    int result = pc_buffer_reserve(&queue->bytes, length)
                     ? PC_PUSH(&queue->marks, (struct mark){queue->bytes.length + length, rotate})
                     : -ENOMEM;
    if (result == 0) {
        pc_buffer_append(&queue->bytes, data, length);
        writer->state.backlog += length;
    }
    pthread_mutex_unlock(&writer->lock);
    return result;
}

int pc_writer_append(struct pc_writer *writer, const void *data, size_t length)
{
    return enqueue(writer, data, length, false);
}

int pc_writer_rotate(struct pc_writer *writer)
{
    return enqueue(writer, "", 0, true);
}

/* With the lock. A file may have room again later; a pipe's reader does not come back. */
static void note_result(struct pc_writer *writer, int result)
{
    struct pc_writer_state *state = &writer->state;
    if (result == -EAGAIN || result == state->failure)
        return;
    if (result < 0) {
        bool full = result == -ENOSPC || result == -EDQUOT;
        state->dead = writer->destination.is_file
                          ? result == -EFBIG
                          : !full || !S_ISREG(writer->destination.path.status.st_mode);
        state->faults += state->failure == 0;
        state->last_error = result;
    }
    state->failure = result;
    if (writer->alarm_fd >= 0)
        eventfd_write(writer->alarm_fd, 1);
}

void pc_writer_kill(struct pc_writer *writer, int code)
{
    note_result(writer, code);
    writer->state.dead = true;
}

/* With the lock. Returns false if nothing is due. */
static bool refill(struct pc_writer *writer)
{
    struct queue spent = writer->draining;
    if (spent.marks_passed < spent.marks.count)
        return true;
    if (!writer->flushed)
        return false;
    /* Memory that a stall took is given back. */
    if (spent.bytes.capacity > SPARE_CAPACITY + 8 * spent.bytes.length)
        free_queue(&spent);
    spent.bytes.length = spent.marks.count = spent.written = spent.marks_passed = 0;
    writer->draining = writer->filling;
    writer->filling = spent;
    writer->flushed = false;
    return writer->draining.marks.count > 0;
}

/* One rotation, or one write that ends before the next. Returns the bytes written. */
static ssize_t advance(struct queue *queue, struct pc_destination *destination)
{
    const struct mark *mark = &queue->marks.items[queue->marks_passed];
    const struct mark *end = queue->marks.items + queue->marks.count;
    if (mark->rotate) {
        int result = pc_rotate_file(destination);
        queue->marks_passed += result == 0;
        return result;
    }
    const struct mark *last = mark;
    while (last + 1 < end && !last[1].rotate && last->end - queue->written < LARGEST_WRITE)
        last++;
    ssize_t written = pc_destination_write(destination, queue->bytes.data + queue->written,
                                           last->end - queue->written);
    if (written > 0)
        queue->written += (size_t)written;
    for (; mark <= last && mark->end <= queue->written; mark++)
        queue->marks_passed++;
    return written;
}

/* With the lock, which it lets go of for each write. */
static int drain(struct pc_writer *writer)
{
    while (!writer->stopping && !writer->state.dead && refill(writer)) {
        pthread_mutex_unlock(&writer->lock);
        ssize_t written = advance(&writer->draining, &writer->destination);
        pthread_mutex_lock(&writer->lock);
        if (written < 0) {
            note_result(writer, (int)written);
            return (int)written;
        }
        writer->state.backlog -= (size_t)written;
        writer->state.inode = writer->destination.inode;
        writer->progress_ns = pc_clock_ns(CLOCK_MONOTONIC);
    }
    /* Only catching up ends a fault, so a disk that stays nearly full is reported once. */
    if (!writer->stopping && !writer->state.dead)
        note_result(writer, 0);
    return writer->state.failure;
}

static void wait_for_change(struct pc_writer *writer, uint64_t until_ns)
{
    struct timespec until = pc_timespec(until_ns);
    pthread_cond_clockwait(&writer->changed, &writer->lock, CLOCK_MONOTONIC, &until);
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
    writer->alarm_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (writer->alarm_fd < 0)
        return -errno;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_SIZE);
    writer->running = true;
    int result = pc_start_thread(&writer->thread, &attributes, run_thread, writer);
    pthread_attr_destroy(&attributes);
    if (result < 0) {
        writer->running = false;
        pc_close(&writer->alarm_fd);
    }
    return result ?: writer->alarm_fd;
}

bool pc_writer_is_thread(const struct pc_writer *writer, pid_t tid)
{
    return tid != 0 && writer->tid == tid;
}

int pc_writer_flush(struct pc_writer *writer)
{
    bool threaded = writer->alarm_fd >= 0;
    pthread_mutex_lock(&writer->lock);
    writer->flushed = true;
    int result = threaded ? 0 : drain(writer);
    pthread_mutex_unlock(&writer->lock);
    if (threaded)
        pthread_cond_signal(&writer->changed);
    return result;
}

struct pc_writer_state pc_writer_state(struct pc_writer *writer)
{
    pthread_mutex_lock(&writer->lock);
    struct pc_writer_state state = writer->state;
    pthread_mutex_unlock(&writer->lock);
    return state;
}

/* A file must not end in the middle of a row or a record. */
static void retract_torn_end(struct pc_writer *writer)
{
    const struct queue *queue = &writer->draining;
    size_t whole = queue->marks_passed ? queue->marks.items[queue->marks_passed - 1].end : 0;
    if (queue->written > whole &&
        pc_destination_retract(&writer->destination, queue->written - whole))
        writer->state.backlog += queue->written - whole;
}

struct pc_writer_state pc_writer_finish(struct pc_writer *writer,
                                        bool (*patient)(void *context, uint64_t progress_ns),
                                        void *context)
{
    pthread_mutex_lock(&writer->lock);
    writer->stopping = true;
    pthread_cond_signal(&writer->changed);
    while (writer->running && patient(context, writer->progress_ns))
        wait_for_change(writer, pc_clock_ns(CLOCK_MONOTONIC) + TICK_MS * PC_MILLISECOND);
    struct pc_writer_state state = writer->state;
    if (writer->running) {
        /* It is stuck in the kernel, and cleans up if it ever returns. */
        writer->orphaned = true;
        pthread_detach(writer->thread);
        pthread_mutex_unlock(&writer->lock);
        return state;
    }
    if (writer->alarm_fd >= 0)
        pthread_join(writer->thread, NULL);
    writer->stopping = false;
    writer->flushed = true;
    while (drain(writer) == -EAGAIN && patient(context, writer->progress_ns))
        wait_for_room(writer);
    retract_torn_end(writer);
    int closed = pc_destination_close(&writer->destination);
    if (closed < 0)
        note_result(writer, closed);
    state = writer->state;
    pthread_mutex_unlock(&writer->lock);
    free_writer(writer);
    return state;
}
