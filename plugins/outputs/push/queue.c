#include "plugins/outputs/push/queue.h"

#include "lib/base/clock.h"

#include <stdlib.h>

#define SHORTAGE_NS (60 * PC_SECOND) /* how long a lack of memory is taken to last */

/* A request stays within what receivers take by default. */
enum { BATCH_SAMPLES = 2000, BATCH_BYTES = 512 * 1024 };
enum { MOST_BYTES_GIVEN_BACK = 1024 * 1024 };

static void remove_after(struct pc_push_queue *queue, struct pc_push_request *before,
                         size_t delivered)
{
    struct pc_push_request **link = before ? &before->next : &queue->first, *request = *link;
    *link = request->next;
    if (queue->last == request)
        queue->last = before;
    queue->bytes -= sizeof(*request) + request->size;
    queue->sent_samples += delivered;
    queue->dropped_samples += request->samples - delivered;
    free(request);
}

void pc_push_queue_remove_first(struct pc_push_queue *queue, size_t delivered)
{
    remove_after(queue, NULL, delivered);
}

/* Totals are cumulative, so the newest request is worth the most. Pass it as `spared`, or NULL
 * if it is not in the queue yet. A request that is being sent is never dropped. */
static bool drop_oldest(struct pc_push_queue *queue, const struct pc_push_request *spared)
{
    struct pc_push_request *kept = queue->first_in_flight ? queue->first : NULL;
    const struct pc_push_request *oldest = kept ? kept->next : queue->first;
    if (!oldest || oldest == spared)
        return false;
    remove_after(queue, kept, 0);
    return true;
}

static struct pc_push_request *make_request(struct pc_push_queue *queue)
{
    struct pc_buffer *body = &queue->scratch;
    body->length = 0;
    body->failed = false;
    queue->protocol->make_body(body, &queue->batch);
    if (body->failed)
        return NULL;
    size_t size = body->length;
    struct pc_push_request *request = malloc(sizeof(*request) + size);
    if (request) {
        *request = (struct pc_push_request){.samples = queue->batch_samples, .size = size};
        memcpy(request->body, body->data, size);
    }
    return request;
}

/* A queue that took all the memory there is would leave none to send it with. So once memory has
 * run out, it keeps well below the size that it had reached. */
static void note_shortage(struct pc_push_queue *queue)
{
    size_t half = queue->bytes / 2;
    queue->shortage_limit =
        queue->bytes - (half < MOST_BYTES_GIVEN_BACK ? half : MOST_BYTES_GIVEN_BACK);
    queue->shortage_end_ns = pc_clock_ns(CLOCK_MONOTONIC) + SHORTAGE_NS;
}

static size_t current_limit(const struct pc_push_queue *queue)
{
    bool in_shortage = pc_clock_ns(CLOCK_MONOTONIC) < queue->shortage_end_ns;
    return in_shortage && queue->shortage_limit < queue->limit ? queue->shortage_limit
                                                               : queue->limit;
}

static void seal_batch(struct pc_push_queue *queue)
{
    struct pc_push_request *request = make_request(queue);
    if (!request)
        note_shortage(queue);
    while (!request && drop_oldest(queue, NULL))
        request = make_request(queue);
    if (request) {
        *(queue->last ? &queue->last->next : &queue->first) = request;
        queue->last = request;
        queue->bytes += sizeof(*request) + request->size;
        size_t limit = current_limit(queue);
        while (queue->bytes > limit && drop_oldest(queue, request))
            continue;
    } else {
        queue->dropped_samples += queue->batch_samples;
    }
    queue->batch.length = queue->batch_samples = 0;
}

void pc_push_queue_sample_added(struct pc_push_queue *queue)
{
    if (++queue->batch_samples == BATCH_SAMPLES || queue->batch.length >= BATCH_BYTES)
        seal_batch(queue);
}

const struct pc_push_request *pc_push_queue_next(struct pc_push_queue *queue)
{
    if (!queue->first && queue->batch_samples > 0)
        seal_batch(queue);
    return queue->first;
}

void pc_push_queue_clear(struct pc_push_queue *queue)
{
    while (queue->first)
        remove_after(queue, NULL, 0);
    queue->dropped_samples += queue->batch_samples;
    queue->batch_samples = 0;
    pc_buffer_free(&queue->batch);
    pc_buffer_free(&queue->scratch);
}
