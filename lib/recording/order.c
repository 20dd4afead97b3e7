#include "lib/recording/order.h"

#include "lib/recording/record.h"

#include <errno.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

enum { BLOCK_SIZE = 256 << 10, USUAL_MOST_BYTES = 256 << 20 };

struct pc_order_block {
    struct pc_order_block *next;
    size_t users; /* the runs in this block, plus one while it is being filled */
    _Alignas(8) char data[BLOCK_SIZE];
};

struct entry {
    uint64_t time;
    struct perf_event_header record;
};

static size_t entry_size(const struct perf_event_header *record)
{
    return (offsetof(struct entry, record) + record->size + 7) / 8 * 8;
}

static bool is_before(const struct pc_order_run *a, const struct pc_order_run *b)
{
    return a->time < b->time || (a->time == b->time && a->sequence < b->sequence);
}

static void sift_down(struct pc_order_run *heap, size_t count)
{
    for (size_t at = 0, child; (child = 2 * at + 1) < count; at = child) {
        child += child + 1 < count && is_before(&heap[child + 1], &heap[child]);
        if (!is_before(&heap[child], &heap[at]))
            return;
        struct pc_order_run moved = heap[at];
        heap[at] = heap[child];
        heap[child] = moved;
    }
}

static void release_block(struct pc_order *order, struct pc_order_block *block)
{
    if (block && --block->users == 0) {
        block->next = order->spare;
        order->spare = block;
        order->blocks--;
    }
}

/* pc_order_add has left room in the heap. */
static void close_run(struct pc_order *order)
{
    struct pc_order_run *run = &order->open;
    if (!run->block || run->next == run->end)
        return;
    run->time = ((const struct entry *)run->next)->time;
    run->sequence = order->sequence++;
    run->block->users++;
    size_t at = order->heap.count++;
    for (; at && is_before(run, &order->heap.items[(at - 1) / 2]); at = (at - 1) / 2)
        order->heap.items[at] = order->heap.items[(at - 1) / 2];
    order->heap.items[at] = *run;
    run->next = run->end;
}

static void deliver_oldest(struct pc_order *order)
{
    struct pc_order_run *run = order->heap.items;
    const struct entry *entry = (const struct entry *)run->next;
    order->late += entry->time < order->delivered;
    if (entry->time > order->delivered)
        order->delivered = entry->time;
    order->deliver(order->context, &entry->record);
    run->next += entry_size(&entry->record);
    if (run->next < run->end) {
        run->time = ((const struct entry *)run->next)->time;
    } else {
        release_block(order, run->block);
        *run = order->heap.items[--order->heap.count];
    }
    sift_down(order->heap.items, order->heap.count);
}

static int open_block(struct pc_order *order)
{
    close_run(order);
    release_block(order, order->open.block);
    order->open = (struct pc_order_run){0};
    while (order->heap.count &&
           order->blocks * BLOCK_SIZE >= (order->most_bytes ?: USUAL_MOST_BYTES))
        deliver_oldest(order);
    struct pc_order_block *block = order->spare;
    if (block)
        order->spare = block->next;
    else if (!(block = malloc(sizeof(*block))))
        return -ENOMEM;
    block->users = 1;
    order->blocks++;
    order->open = (struct pc_order_run){.next = block->data, .end = block->data, .block = block};
    return 0;
}

int pc_order_add(struct pc_order *order, const struct perf_event_header *record, uint64_t time)
{
    struct pc_order_run *run = &order->open;
    size_t size = entry_size(record), runs = order->heap.count + 2;
    if (runs > order->heap.capacity && PC_RESERVE(&order->heap, runs) < 0)
        return -ENOMEM;
    if (!run->block || size > (size_t)(run->block->data + BLOCK_SIZE - run->end)) {
        if (open_block(order) < 0)
            return -ENOMEM;
    } else if (time < order->last_time) {
        close_run(order);
    }
    memcpy(run->end, &time, sizeof(time));
    memcpy(run->end + offsetof(struct entry, record), record, record->size);
    run->end += size;
    order->last_time = time;
    if (time > order->newest)
        order->newest = time;
    return 0;
}

void pc_order_deliver_until(struct pc_order *order, uint64_t time)
{
    close_run(order);
    while (order->heap.count && order->heap.items[0].time <= time)
        deliver_oldest(order);
}

void pc_order_end_round(struct pc_order *order)
{
    pc_order_deliver_until(order, order->gate && order->gate <= order->final ? order->gate - 1
                                                                             : order->final);
    order->final = order->newest;
}

int pc_order_feed(struct pc_order *order, const struct pcollect_records *records)
{
    const struct perf_event_header *record;
    int result = 0;
    for (size_t offset = 0; (record = pc_record_next(records, &offset));) {
        uint64_t time = pc_record_time(records->capture, record);
        if (record->type == PCOLLECT_RECORD_ROUND)
            pc_order_end_round(order);
        else if (time)
            result = pc_order_add(order, record, time) ?: result;
        else
            order->deliver(order->context, record);
    }
    return result;
}

void pc_order_flush(struct pc_order *order)
{
    pc_order_deliver_until(order, UINT64_MAX);
}

void pc_order_restart(struct pc_order *order)
{
    order->last_time = order->newest = order->final = order->delivered = order->gate = 0;
}

void pc_order_free(struct pc_order *order)
{
    for (size_t i = 0; i < order->heap.count; i++)
        release_block(order, order->heap.items[i].block);
    release_block(order, order->open.block);
    for (struct pc_order_block *block = order->spare, *next; block; block = next) {
        next = block->next;
        free(block);
    }
    free(order->heap.items);
}
