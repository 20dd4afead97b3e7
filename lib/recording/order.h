/* Puts records from many rings into time order. Each ring's records are already in order, and a
 * round drains every ring, so after a round all that is older than the round before it is final.
 * A zeroed struct with `deliver` set is empty. */
#ifndef LIB_RECORDING_ORDER_H
#define LIB_RECORDING_ORDER_H

#include "lib/base/vector.h"

#include <pcollect/recording.h>
#include <stdint.h>

/* Records that follow each other in a block, and in time. */
struct pc_order_run {
    uint64_t time, sequence;
    char *next, *end;
    struct pc_order_block *block;
};

struct pc_order {
    void (*deliver)(void *context, const struct perf_event_header *record);
    void *context;
    size_t most_bytes; /* past this, the oldest records go out early; 0: the usual limit */
    uint64_t gate;     /* unless it is 0, a round lets out only what is older than this */
    uint64_t late;     /* records that came after a newer one had gone out */

    PC_VECTOR(struct pc_order_run) heap;
    struct pc_order_run open;
    struct pc_order_block *spare;
    size_t blocks;
    uint64_t sequence, last_time, newest, final, delivered;
};

/* Takes each record or round. One without a time is delivered at once. 0 or -ENOMEM. */
int pc_order_feed(struct pc_order *order, const struct pcollect_records *records);
/* Copies the record. Those of equal time keep their order. 0 or -ENOMEM. */
int pc_order_add(struct pc_order *order, const struct perf_event_header *record, uint64_t time);
void pc_order_end_round(struct pc_order *order);
void pc_order_deliver_until(struct pc_order *order, uint64_t time);
static inline bool pc_order_holds(const struct pc_order *order)
{
    return order->heap.count || order->open.next != order->open.end;
}
void pc_order_flush(struct pc_order *order);
/* After a flush: what follows is on another clock. */
void pc_order_restart(struct pc_order *order);
void pc_order_free(struct pc_order *order);

#endif
