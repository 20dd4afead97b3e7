#include "cli/view/text/rows.h"

#include "lib/base/ascii.h"
#include "lib/base/error.h"

static const struct {
    const char *name, *other_name;
} key_names[PC_KEY_COUNT] = {{"comm", "command"}, {"pid", "process"},  {"tid", "thread"},
                             {"cpu", "cpu"},      {"dso", "object"},   {"sym", "symbol"},
                             {"line", "srcline"}, {"cgroup", "cgroup"}};

const char *pc_key_name(enum pc_key key)
{
    return key_names[key].name;
}

int pc_sort_keys_parse(struct pc_sort_keys *sort, const char *text, struct pcollect_error *error)
{
    *sort = (struct pc_sort_keys){0};
    do {
        size_t length = strcspn(text, ", ");
        enum pc_key key = 0;
        while (key < PC_KEY_COUNT && !pc_spells(text, length, key_names[key].name) &&
               !pc_spells(text, length, key_names[key].other_name))
            key++;
        if (key == PC_KEY_COUNT)
            return pc_fail(
                error, -EINVAL,
                "--sort: '%.*s' is not one of comm, pid, tid, cpu, cgroup, dso, sym and line",
                (int)length, text);
        if (!(sort->bits & PC_KEY_BIT(key)))
            sort->keys[sort->count++] = key;
        sort->bits |= PC_KEY_BIT(key);
        text += length + strspn(text + length, ", ");
    } while (*text);
    return 0;
}

static struct pc_row *row_of(struct pc_rows *rows, const struct pc_origin *origin, uint32_t id)
{
    struct pc_row *row = rows->by_frame[id];
    if (row && memcmp(&row->key.origin, origin, sizeof(*origin)) == 0)
        return row;
    const struct pc_frame *frame = rows->binaries->frames.items[id];
    bool has_line_key = rows->sort.bits & PC_KEY_BIT(PC_KEY_LINE);
    bool by_symbol = rows->sort.bits & PC_KEY_BIT(PC_KEY_SYM) || (has_line_key && !frame->line);
    struct pc_row_key key = {rows->sort.bits & PC_KEY_BIT(PC_KEY_DSO) ? frame->binary : NULL,
                             by_symbol ? frame->function : NULL, has_line_key ? frame->line : NULL,
                             *origin};
    row = pc_map_get(&rows->by_key, &key, sizeof(key));
    if (!row) {
        row = pc_must(
            pc_arena_alloc(&rows->arena, 1, sizeof(*row) + rows->columns * sizeof(*row->self)));
        row->key = key;
        pc_must_succeed(pc_map_put(&rows->by_key, &row->key, sizeof(key), row));
        PC_APPEND(&rows->list, row);
    }
    return rows->by_frame[id] = row;
}

static void visit_stacks(struct pc_rows *rows,
                         void (*visit)(struct pc_rows *rows, const struct pc_stack *stack,
                                       const struct pc_origin *origin, size_t column))
{
    for (const struct pc_profile *profile = rows->profiles;
         profile < rows->profiles + rows->profile_count; profile++) {
        for (size_t i = 0; i < profile->stacks.count; i++) {
            const struct pc_stack *stack = profile->stacks.items[i];
            struct pc_origin origin = pc_origin_keep(&stack->origin, rows->sort.bits);
            origin.event = 0;
            for (size_t column = 0; column < rows->columns; column++)
                if (rows->events[column] == stack->origin.event)
                    visit(rows, stack, &origin, column);
        }
    }
}

static void add_stack(struct pc_rows *rows, const struct pc_stack *stack,
                      const struct pc_origin *origin, size_t column)
{
    pc_amount_add(&rows->sums[column], stack->amount);
    pc_amount_add(&row_of(rows, origin, stack->frames[0])->self[column], stack->amount);
    for (uint32_t i = 0; rows->graph && column == 0 && i < stack->depth; i++) {
        /* A recursive function counts once. */
        struct pc_row *row = row_of(rows, origin, stack->frames[i]);
        row->total += row->last_stack == stack ? 0 : stack->amount.weight;
        row->last_stack = stack;
    }
}

uint64_t pc_row_weight(const struct pc_rows *rows, const struct pc_row *row)
{
    return rows->graph == PC_GRAPH_CALLEES ? row->total : row->self[0].weight;
}

static int by_line(const struct pc_source_line *a, const struct pc_source_line *b)
{
    return a && b ? strcmp(a->file->path, b->file->path) ?: PC_COMPARE(a->number, b->number)
                  : PC_COMPARE(!a, !b);
}

static int by_name(const struct pc_row_key *a, const struct pc_row_key *b)
{
    return by_line(a->line, b->line)
               ?: (a->frame ? strcmp(a->frame->name, b->frame->name) ?: PC_COMPARE(a->frame->inlined, b->frame->inlined) : 0)
               ?: (a->binary ? strcmp(a->binary->name, b->binary->name) : 0)
               ?: strcmp(a->origin.cgroup ?: "", b->origin.cgroup ?: "") ?: memcmp(&a->origin, &b->origin, sizeof(a->origin));
}

static int hottest_first(const void *left, const void *right, void *context)
{
    const struct pc_rows *rows = context;
    const struct pc_row *a = *(struct pc_row *const *)left, *b = *(struct pc_row *const *)right;
    int order = PC_COMPARE(pc_row_weight(rows, b), pc_row_weight(rows, a));
    for (size_t column = 0; !order && column < rows->columns; column++)
        order = PC_COMPARE(b->self[column].weight, a->self[column].weight);
    return order ?: PC_COMPARE(b->total, a->total) ?: by_name(&a->key, &b->key);
}

void pc_rows_build(struct pc_rows *rows)
{
    rows->by_frame = PC_ALLOCATE(struct pc_row *, rows->binaries->frames.count);
    visit_stacks(rows, add_stack);
    if (rows->list.count)
        qsort_r(rows->list.items, rows->list.count, sizeof(struct pc_row *), hottest_first, rows);
}

static void collect_stack(struct pc_rows *rows, const struct pc_stack *stack,
                          const struct pc_origin *origin, size_t column)
{
    uint32_t reach = column ? 0 : rows->graph == PC_GRAPH_CALLEES ? stack->depth : 1;
    for (uint32_t i = reach; i-- > 0;) {
        struct pc_row *row = row_of(rows, origin, stack->frames[i]);
        if (row->graphed && row->last_stack != stack)
            PC_APPEND(&row->cursors, (struct pc_cursor){stack, i});
        row->last_stack = stack;
    }
}

void pc_rows_collect_stacks(struct pc_rows *rows)
{
    for (size_t i = 0; i < rows->list.count; i++)
        rows->list.items[i]->last_stack = NULL;
    visit_stacks(rows, collect_stack);
}

void pc_rows_free(struct pc_rows *rows)
{
    for (size_t i = 0; i < rows->list.count; i++)
        free(rows->list.items[i]->cursors.items);
    free(rows->list.items);
    free(rows->by_frame);
    pc_map_free(&rows->by_key);
    pc_arena_free(&rows->arena);
}
