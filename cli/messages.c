#include "cli/messages.h"

#include "lib/base/buffer.h"
#include "lib/base/clock.h"
#include "lib/files/writer.h"

#include <stdio.h>

enum { LARGEST_BACKLOG = 1 << 20 };

/* Long enough for a reader that keeps up to get a line before the output that follows it. */
#define IN_ORDER_NS (20 * PC_MILLISECOND)

static struct {
    bool on, winding_down;
    struct pc_writer *writer; /* made for the first line, as most runs have none */
    size_t dropped;
} queue;

static bool never(void *context, uint64_t progress_ns)
{
    (void)context;
    (void)progress_ns;
    return false;
}

static struct pc_writer *open_writer(void)
{
    struct pc_writer *writer = pc_writer_new();
    if (!writer)
        return NULL;
    struct pc_destination *destination = pc_writer_destination(writer);
    if (pc_destination_find(destination, "/dev/stderr", &(struct pc_file_policy){0}, NULL) < 0 ||
        pc_destination_open(destination, 0, NULL) < 0) {
        pc_writer_finish(writer, never, NULL);
        return NULL;
    }
    pc_writer_begin(writer, 0);
    if (!queue.winding_down)
        pc_writer_start_thread(writer); /* without one, each flush writes what it can */
    return writer;
}

static bool enqueue(const char *text)
{
    struct pc_buffer line = {0};
    pc_buffer_printf(&line, "pcollect: %s\n", text);
    bool added =
        !line.failed && pc_writer_add(queue.writer, PC_ENTRY_BYTES, line.data, line.length) >= 0;
    pc_buffer_free(&line);
    return added;
}

static void tell_of_dropped(void)
{
    char text[96];
    snprintf(text, sizeof(text), "%zu messages were dropped while standard error took none",
             queue.dropped);
    if (queue.dropped && enqueue(text))
        queue.dropped = 0;
}

void pc_messages_write(const char *text)
{
    if (queue.on && !queue.writer)
        queue.writer = open_writer();
    if (!queue.writer) {
        fprintf(stderr, "pcollect: %s\n", text);
        return;
    }
    size_t backlog = pc_writer_state(queue.writer).backlog;
    if (backlog < LARGEST_BACKLOG)
        tell_of_dropped();
    bool queued = backlog < LARGEST_BACKLOG && enqueue(text);
    /* Memory has run out, which may be just what it says, and the reader is keeping up. */
    if (!queued && backlog == 0)
        fprintf(stderr, "pcollect: %s\n", text);
    else if (!queued)
        queue.dropped++;
    pc_writer_flush(queue.writer);
    if (backlog == 0)
        pc_writer_await(queue.writer, pc_clock_ns(CLOCK_MONOTONIC) + IN_ORDER_NS);
}

void pc_messages_start_queue(void)
{
    queue.on = true;
}

void pc_messages_wind_down(void)
{
    queue.winding_down = true;
}

void pc_messages_end_queue(bool (*keep_waiting)(void *context, uint64_t progress_ns), void *context)
{
    if (queue.writer) {
        tell_of_dropped();
        pc_writer_finish(queue.writer, keep_waiting, context);
    }
    queue.writer = NULL;
    queue.on = queue.winding_down = false;
}
