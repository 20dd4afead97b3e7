/* Samples on their way out, as requests in order. */
#ifndef PLUGINS_OUTPUTS_PUSH_QUEUE_H
#define PLUGINS_OUTPUTS_PUSH_QUEUE_H

#include "plugins/outputs/push/protocol.h"

struct pc_push_request {
    struct pc_push_request *next;
    size_t samples, size;
    char body[];
};

/* Zero it and set `protocol` and `limit`. */
struct pc_push_queue {
    const struct pc_push_protocol *protocol;
    size_t limit, bytes;   /* past the limit, the oldest requests are dropped */
    size_t shortage_limit; /* a lower one, after memory has run out */
    uint64_t shortage_end_ns;
    struct pc_push_request *first, *last;
    bool first_in_flight;
    uint64_t unwelcome_until_ns; /* by the receiver's Retry-After, which outlasts a reload */
    struct pc_buffer batch;      /* the encoded samples of the request that is still being filled */
    struct pc_buffer scratch;    /* free for the output to use between calls */
    size_t batch_samples;
    uint64_t sent_samples, dropped_samples, failed_requests;
};

/* Call it after appending a sample to `batch`. A full batch becomes a request. Count a sample that
 * could not be appended in `dropped_samples` instead. */
void pc_push_queue_sample_added(struct pc_push_queue *queue);

/* The request to send next, or NULL. It stays the same through retries: a receiver that already
 * has it rejects it, and would reject newer samples along with it. */
const struct pc_push_request *pc_push_queue_next(struct pc_push_queue *queue);
/* `delivered` of its samples count as sent, and the others as dropped. */
void pc_push_queue_remove_first(struct pc_push_queue *queue, size_t delivered);

/* Counts what is left as dropped, and frees it. */
void pc_push_queue_clear(struct pc_push_queue *queue);

#endif
