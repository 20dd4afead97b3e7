/* The starts that wait for their ends, in a stack for each value of a span's match, within a bound
 * on memory. */
#ifndef LIB_BREAKDOWN_OPEN_SPANS_H
#define LIB_BREAKDOWN_OPEN_SPANS_H

#include "lib/base/map.h"
#include "lib/breakdown/way.h"

enum { PC_DEEPEST_SPANS = 16384, PC_OPEN_SPAN_BYTES = 32 << 20 };

struct pc_owner {
    struct pc_actor actor;
    bool in_target;
};

struct pc_start {
    struct pc_start *below;
    uint64_t time_ns, frame;
    struct pc_owner owner;
    bool counts;
    size_t room; /* for keys */
    char keys[]; /* packed: those that come from the start */
};

struct pc_span_stack {
    struct pc_start *top, *spare;
    size_t depth;
    uint64_t forgotten; /* starts that were dropped from its bottom, for being too deep */
    bool claimed;
    struct pc_owner claim;
    struct pc_span_stack *newer, *older;               /* by when they were last pushed on */
    struct pc_span_stack *next_sibling, *last_sibling; /* a ring of the stacks of one thread */
    size_t match_size;
    char match[]; /* packed */
};

/* A zeroed one with `span` set is empty. */
struct pc_open_spans {
    const struct pc_span *span;
    struct pc_map stacks;
    struct pc_map threads; /* one stack of each, if a thread can have several */
    struct pc_span_stack *newest, *oldest;
    size_t bytes;
    uint64_t forgotten; /* starts that were dropped with their stacks, to stay within the bound */
    uint64_t dropped;   /* all that went without an end */
};

void pc_open_spans_free(struct pc_open_spans *spans); /* adds the starts to `dropped` */

/* NULL if there is none. */
static inline struct pc_span_stack *pc_spans_find(const struct pc_open_spans *spans,
                                                  const void *match, size_t size)
{
    return pc_map_get(&spans->stacks, match, size);
}

/* Finds or adds it, which may drop the stacks that have been idle longest. NULL without memory. */
struct pc_span_stack *pc_spans_open(struct pc_open_spans *spans, const void *match, size_t size);
/* Call it when done with a stack, which may then be freed. */
void pc_spans_tidy(struct pc_open_spans *spans, struct pc_span_stack *stack);

/* The new top, to be filled in. NULL without memory. */
struct pc_start *pc_spans_push(struct pc_open_spans *spans, struct pc_span_stack *stack,
                               size_t key_size);
/* The start lasts until the stack is next used. */
const struct pc_start *pc_spans_pop(struct pc_open_spans *spans, struct pc_span_stack *stack);

/* For a span whose first match operand is a thread's id. */
void pc_spans_drop_thread(struct pc_open_spans *spans, uint64_t thread);

#endif
