#include "tests/unit/outputs/breakdowns.h"

#include "lib/base/wide.h"

static const char *const fd_only[] = {"fd"};

const struct pcollect_quantity
    written = {.name = "written", .unit = "bytes", .scale = 1, .by = fd_only, .by_count = 1},
    calls = {.name = "calls", .unit = "", .scale = 1},
    balance = {.name = "balance", .unit = "", .scale = 1, .flags = PCOLLECT_QUANTITY_SIGNED},
    waits = {.name = "waits",
             .unit = "ns",
             .scale = 1,
             .flags = PCOLLECT_QUANTITY_HISTOGRAM,
             .by = fd_only,
             .by_count = 1},
    returns = {.name = "returns",
               .unit = "",
               .scale = 1,
               .flags = PCOLLECT_QUANTITY_HISTOGRAM | PCOLLECT_QUANTITY_SIGNED},
    share = {.name = "share", .unit = "", .scale = 1, .kind = PCOLLECT_KIND_METRIC};

static struct {
    struct pc_arena arena;
    struct pcollect_reading readings[RIG_READINGS];
    struct pcollect_detail details[RIG_READINGS];
    size_t count;
} made;

struct pcollect_scope *no_keys(void)
{
    return PC_NEW(&made.arena, struct pcollect_scope, 1);
}

struct pcollect_scope *of_comm(const char *comm)
{
    struct pcollect_scope *scope = no_keys();
    scope->keys = PCOLLECT_PER_COMM;
    scope->comm = comm;
    return scope;
}

struct pcollect_scope *of_process(int process, const char *comm)
{
    struct pcollect_scope *scope = of_comm(comm);
    scope->keys = PCOLLECT_PER_PROCESS;
    scope->process = process;
    return scope;
}

struct pcollect_scope *the_other(unsigned keys)
{
    struct pcollect_scope *scope = of_process(-1, PCOLLECT_OTHER);
    scope->keys = keys;
    scope->cpu = -1;
    scope->other = true;
    return scope;
}

static struct pcollect_scope *add_key(struct pcollect_scope *scope, struct pcollect_key key)
{
    struct pcollect_key *keys = PC_NEW(&made.arena, struct pcollect_key, scope->by_count + 1);
    for (size_t i = 0; i < scope->by_count; i++)
        keys[i] = scope->by[i];
    keys[scope->by_count++] = key;
    scope->by = keys;
    return scope;
}

struct pcollect_scope *by_number(struct pcollect_scope *scope, int64_t fd)
{
    return add_key(scope, (struct pcollect_key){"fd", NULL, (uint64_t)fd, true});
}

struct pcollect_scope *by_text(struct pcollect_scope *scope, const char *name, const char *text)
{
    return add_key(scope, (struct pcollect_key){.name = name, .text = text});
}

struct pcollect_detail *add_count(const struct pcollect_scope *scope,
                                  const struct pcollect_quantity *quantity, int64_t count,
                                  int64_t total)
{
    made.readings[made.count] = (struct pcollect_reading){.quantity = quantity,
                                                          .scope = scope,
                                                          .value = (double)count,
                                                          .total = (double)total,
                                                          .count = (uint64_t)count,
                                                          .total_count = (uint64_t)total,
                                                          .raw = (uint64_t)count};
    made.details[made.count] = (struct pcollect_detail){.count = pc_wide((uint64_t)count, true),
                                                        .total = pc_wide((uint64_t)total, true)};
    rig.details[made.count] = &made.details[made.count];
    return &made.details[made.count++];
}

struct pcollect_detail *add_values(const struct pcollect_scope *scope,
                                   const struct pcollect_quantity *quantity, const int64_t *values,
                                   size_t count)
{
    struct pcollect_detail *detail = add_count(scope, quantity, (int64_t)count, (int64_t)count);
    struct pc_histogram histogram = {.summary.is_signed =
                                         quantity->flags & PCOLLECT_QUANTITY_SIGNED};
    for (size_t i = 0; i < count; i++)
        assert_int_equal(pc_histogram_add(&histogram, (uint64_t)values[i]), 0);
    struct pcollect_histogram *kept =
        pc_arena_copy(&made.arena, pc_histogram_finish(&histogram), sizeof(*kept));
    kept->buckets = count ? PC_KEEP(&made.arena, &histogram.buckets) : NULL;
    pc_histogram_free(&histogram);
    detail->histogram = detail->total_histogram = kept;
    return detail;
}

void mark_last(enum pcollect_status status, const char *reason)
{
    made.readings[made.count - 1].status = status;
    made.details[made.count - 1].reason = reason;
    made.details[made.count - 1].total_status = PCOLLECT_STATUS_PARTIAL;
}

void deliver(void)
{
    rig.context.layouts++;
    rig_deliver(made.readings, made.count, false);
    made.count = 0;
}

int breakdown_tear_down(void **state)
{
    int result = rig_tear_down(state);
    pc_arena_free(&made.arena);
    made.count = 0;
    return result;
}
