#include "lib/breakdown/open_spans.h"

#include <stdlib.h>

enum { THREAD_SIZE = sizeof(uint64_t), MAP_SLOTS_SIZE = 64 /* roughly, for each stack */ };

static bool starts_with_thread(const struct pc_span *span)
{
    return span->within_thread || span->subject == PC_SUBJECT_MATCHED;
}

static bool has_siblings(const struct pc_span *span)
{
    return span->within_thread && span->match_count > 1;
}

static void free_start(struct pc_open_spans *spans, struct pc_start *start)
{
    spans->bytes -= start ? sizeof(*start) + start->room : 0;
    free(start);
}

/* With all below it. Returns how many they were. */
static size_t drop_starts(struct pc_open_spans *spans, struct pc_start *start)
{
    size_t count = 0;
    for (struct pc_start *below; start; start = below, count++) {
        below = start->below;
        free_start(spans, start);
    }
    spans->dropped += count;
    return count;
}

static void leave_order(struct pc_open_spans *spans, const struct pc_span_stack *stack)
{
    *(stack->newer ? &stack->newer->older : &spans->newest) = stack->older;
    *(stack->older ? &stack->older->newer : &spans->oldest) = stack->newer;
}

static void become_newest(struct pc_open_spans *spans, struct pc_span_stack *stack)
{
    stack->newer = NULL;
    stack->older = spans->newest;
    *(spans->newest ? &spans->newest->newer : &spans->oldest) = stack;
    spans->newest = stack;
}

static int join_siblings(struct pc_open_spans *spans, struct pc_span_stack *stack)
{
    struct pc_span_stack *sibling = pc_map_get(&spans->threads, stack->match, THREAD_SIZE);
    if (!sibling)
        return pc_map_put(&spans->threads, stack->match, THREAD_SIZE, stack);
    stack->last_sibling = sibling;
    stack->next_sibling = sibling->next_sibling;
    sibling->next_sibling = sibling->next_sibling->last_sibling = stack;
    return 0;
}

static void leave_siblings(struct pc_open_spans *spans, struct pc_span_stack *stack)
{
    struct pc_span_stack *next = stack->next_sibling;
    next->last_sibling = stack->last_sibling;
    stack->last_sibling->next_sibling = next;
    if (pc_map_get(&spans->threads, stack->match, THREAD_SIZE) != stack)
        return;
    pc_map_remove(&spans->threads, stack->match, THREAD_SIZE);
    if (next != stack) /* it cannot fail, since a place has just been freed */
        pc_map_put(&spans->threads, next->match, THREAD_SIZE, next);
}

/* Returns how many starts it had. */
static size_t drop_stack(struct pc_open_spans *spans, struct pc_span_stack *stack)
{
    size_t count = drop_starts(spans, stack->top);
    free_start(spans, stack->spare);
    leave_order(spans, stack);
    if (has_siblings(spans->span))
        leave_siblings(spans, stack);
    pc_map_remove(&spans->stacks, stack->match, stack->match_size);
    spans->bytes -= sizeof(*stack) + stack->match_size + MAP_SLOTS_SIZE;
    free(stack);
    return count;
}

void pc_open_spans_free(struct pc_open_spans *spans)
{
    while (spans->oldest)
        drop_stack(spans, spans->oldest);
    pc_map_free(&spans->stacks);
    pc_map_free(&spans->threads);
}

static struct pc_span_stack *add_stack(struct pc_open_spans *spans, const void *match, size_t size)
{
    struct pc_span_stack *stack = malloc(sizeof(*stack) + size);
    if (!stack)
        return NULL;
    *stack =
        (struct pc_span_stack){.next_sibling = stack, .last_sibling = stack, .match_size = size};
    memcpy(stack->match, match, size);
    spans->bytes += sizeof(*stack) + size + MAP_SLOTS_SIZE;
    become_newest(spans, stack);
    if (pc_map_put(&spans->stacks, stack->match, size, stack) == 0 &&
        (!has_siblings(spans->span) || join_siblings(spans, stack) == 0))
        return stack;
    drop_stack(spans, stack);
    return NULL;
}

struct pc_span_stack *pc_spans_open(struct pc_open_spans *spans, const void *match, size_t size)
{
    while (spans->bytes > PC_OPEN_SPAN_BYTES && spans->oldest) {
        spans->forgotten += spans->oldest->forgotten;
        spans->forgotten += drop_stack(spans, spans->oldest);
    }
    struct pc_span_stack *stack = pc_spans_find(spans, match, size);
    if (!stack)
        return add_stack(spans, match, size);
    if (stack != spans->newest) {
        leave_order(spans, stack);
        become_newest(spans, stack);
    }
    return stack;
}

/* A thread's only stack will soon be used again, and goes when the thread does. */
void pc_spans_tidy(struct pc_open_spans *spans, struct pc_span_stack *stack)
{
    bool stays = starts_with_thread(spans->span) && !has_siblings(spans->span);
    if (!stays && !stack->top && !stack->claimed && !stack->forgotten)
        drop_stack(spans, stack);
}

/* Starts that never get an end pile up at the bottom, so that is the half to forget. */
static void halve(struct pc_open_spans *spans, struct pc_span_stack *stack)
{
    struct pc_start *last_kept = stack->top;
    for (size_t i = 1; i < PC_DEEPEST_SPANS / 2; i++)
        last_kept = last_kept->below;
    stack->forgotten += drop_starts(spans, last_kept->below);
    stack->depth = PC_DEEPEST_SPANS / 2;
    last_kept->below = NULL;
}

struct pc_start *pc_spans_push(struct pc_open_spans *spans, struct pc_span_stack *stack,
                               size_t key_size)
{
    struct pc_start *start = stack->spare;
    stack->spare = NULL;
    if (!start || start->room < key_size) {
        free_start(spans, start);
        if (!(start = malloc(sizeof(*start) + key_size)))
            return NULL;
        start->room = key_size;
        spans->bytes += sizeof(*start) + key_size;
    }
    if (stack->depth == PC_DEEPEST_SPANS)
        halve(spans, stack);
    start->below = stack->top;
    stack->top = start;
    stack->depth++;
    return start;
}

const struct pc_start *pc_spans_pop(struct pc_open_spans *spans, struct pc_span_stack *stack)
{
    if (stack->spare)
        free_start(spans, stack->spare);
    stack->spare = stack->top;
    stack->top = stack->top->below;
    stack->depth--;
    return stack->spare;
}

void pc_spans_drop_thread(struct pc_open_spans *spans, uint64_t thread)
{
    const struct pc_map *map = has_siblings(spans->span) ? &spans->threads : &spans->stacks;
    for (struct pc_span_stack *stack;
         starts_with_thread(spans->span) && (stack = pc_map_get(map, &thread, sizeof(thread)));)
        drop_stack(spans, stack);
}
