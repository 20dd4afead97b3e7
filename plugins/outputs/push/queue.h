/* Samples on their way out, as compressed requests in order. */
#ifndef PLUGINS_OUTPUTS_PUSH_QUEUE_H
#define PLUGINS_OUTPUTS_PUSH_QUEUE_H

#include "plugins/outputs/series/table.h"

struct pc_push_request {
    struct pc_push_request *next;
    size_t samples, size;
    char body[];
};

/* Zero it and set `limit`. */
struct pc_push_queue {
    size_t limit, bytes; /* past the limit, the oldest requests are dropped */
    struct pc_push_request *first, *last;
    bool first_in_flight;
    struct pc_buffer batch, scratch; /* the batch is the request still being filled */
    void *volatile snappy_room;      /* volatile, or the compiler would leave the allocation out */
    size_t batch_samples;
    uint64_t sent_samples, dropped_samples, failed_requests;
};

void pc_push_encode_key(struct pc_buffer *key, const struct pcollect_label *labels, size_t count);

void pc_push_queue_add(struct pc_push_queue *queue, const struct pc_timeseries *series,
                       uint64_t time_ms);
void pc_push_queue_add_stale(struct pc_push_queue *queue, const struct pc_timeseries *series,
                             uint64_t time_ms);

/* The request to send next, or NULL. It stays the same through retries: a receiver that already
 * has it rejects it, and would reject newer samples along with it. */
const struct pc_push_request *pc_push_queue_next(struct pc_push_queue *queue);
void pc_push_queue_remove_first(struct pc_push_queue *queue, bool delivered);

/* Counts what is left as dropped, and frees it. */
void pc_push_queue_clear(struct pc_push_queue *queue);

#endif
