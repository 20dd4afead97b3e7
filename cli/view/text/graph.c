/* Call trees, walked straight from the stacks: no tree is built, and cold branches cost nothing. */
#include "cli/view/text/columns.h"
#include "cli/view/text/table.h"

enum { MARGIN = 10 };

struct branch {
    uint32_t frame;
    uint64_t weight;
};

struct branches {
    struct branch *items;
    size_t count, capacity;
};

struct walk {
    const struct pc_rows *rows;
    int direction;
    double least_weight;
    uint32_t *branch_of; /* by frame: its place among the branches, from 1; else 0 */
    struct pc_buffer prefix, *out;
};

/* 0 at the end of the stack, where a position of -1 has wrapped around. */
static uint32_t next_frame(const struct walk *walk, const struct pc_cursor *cursor)
{
    uint32_t position = cursor->position + (uint32_t)walk->direction;
    return position < cursor->stack->depth ? cursor->stack->frames[position] : 0;
}

static int heaviest_first(const void *left, const void *right)
{
    const struct branch *a = left, *b = right;
    return PC_COMPARE(b->weight, a->weight) ?: PC_COMPARE(a->frame, b->frame);
}

static void find_branches(const struct walk *walk, const struct pc_cursor *cursors, size_t count,
                          struct branches *branches)
{
    branches->count = 0;
    for (size_t i = 0; i < count; i++) {
        uint32_t frame = next_frame(walk, &cursors[i]);
        uint64_t weight = cursors[i].stack->amount.weight;
        size_t index = (size_t)walk->branch_of[frame] - 1;
        if (index < branches->count) {
            branches->items[index].weight += weight;
        } else {
            PC_APPEND(branches, (struct branch){frame, weight});
            walk->branch_of[frame] = (uint32_t)branches->count;
        }
    }
    size_t kept = 0;
    for (size_t i = 0; i < branches->count; i++) {
        struct branch branch = branches->items[i];
        walk->branch_of[branch.frame] = 0;
        if (branch.frame && (double)branch.weight >= walk->least_weight)
            branches->items[kept++] = branch;
    }
    branches->count = kept;
    PC_SORT(branches, heaviest_first);
}

/* Moves the cursors that go on to `frame` to the front and one step along, and counts them. */
static size_t follow(const struct walk *walk, struct pc_cursor *cursors, size_t count,
                     uint32_t frame)
{
    size_t taken = 0;
    for (size_t i = 0; i < count; i++) {
        struct pc_cursor cursor = cursors[i];
        if (next_frame(walk, &cursor) == frame) {
            cursor.position += (uint32_t)walk->direction;
            cursors[i] = cursors[taken];
            cursors[taken++] = cursor;
        }
    }
    return taken;
}

static void print_branch(struct walk *walk, const char *joint, const struct branch *branch,
                         bool with_share)
{
    pc_buffer_append(walk->out, walk->prefix.data, walk->prefix.length);
    pc_buffer_text(walk->out, joint);
    if (with_share)
        pc_put_percent(walk->out, branch->weight, walk->rows->sums[0].weight, PC_PERCENT_WIDTH);
    else
        pc_put_spaces(walk->out, PC_PERCENT_WIDTH);
    pc_buffer_char(walk->out, ' ');
    pc_put_frame(walk->out, walk->rows->binaries->frames.items[branch->frame]);
    pc_buffer_char(walk->out, '\n');
}

/* A path that does not fork goes straight down, and shows a share only where it changes. */
static void print_tree(struct walk *walk, struct pc_cursor *cursors, size_t count, uint64_t weight)
{
    struct branches branches = {0};
    find_branches(walk, cursors, count, &branches);
    while (branches.count == 1) {
        print_branch(walk, "", branches.items, branches.items[0].weight != weight);
        weight = branches.items[0].weight;
        count = follow(walk, cursors, count, branches.items[0].frame);
        find_branches(walk, cursors, count, &branches);
    }
    size_t indent = walk->prefix.length;
    for (size_t i = 0; i < branches.count; i++) {
        bool last = i + 1 == branches.count;
        size_t taken = follow(walk, cursors, count, branches.items[i].frame);
        print_branch(walk, last ? "`-" : "|-", &branches.items[i], true);
        pc_buffer_text(&walk->prefix, last ? "  " : "| ");
        print_tree(walk, cursors, taken, branches.items[i].weight);
        walk->prefix.length = indent;
        cursors += taken;
        count -= taken;
    }
    free(branches.items);
}

void pc_ranking_graph(const struct pc_rows *rows, struct pc_row *row, double least_percent,
                      struct pc_buffer *out)
{
    struct walk walk = {.rows = rows,
                        .direction = rows->graph == PC_GRAPH_CALLERS ? 1 : -1,
                        .least_weight = (double)rows->sums[0].weight * least_percent / 100,
                        .branch_of = PC_ALLOCATE(uint32_t, rows->binaries->frames.count),
                        .out = out};
    /* A row that is neither a symbol nor a line does not name the frame that its stacks stand at.
     */
    for (size_t i = 0; !row->key.frame && !row->key.line && i < row->cursors.count; i++)
        row->cursors.items[i].position -= (uint32_t)walk.direction;
    pc_put_spaces(&walk.prefix, MARGIN);
    print_tree(&walk, row->cursors.items, row->cursors.count, 0);
    row->cursors.count = 0;
    pc_buffer_free(&walk.prefix);
    free(walk.branch_of);
}

void pc_ranking_mark_graphs(struct pc_rows *rows, size_t count, double least_percent)
{
    if (!rows->graph)
        return;
    for (size_t i = 0; i < count; i++) {
        double weight = (double)pc_row_weight(rows, rows->list.items[i]);
        rows->list.items[i]->graphed = weight * 100 >= (double)rows->sums[0].weight * least_percent;
    }
    pc_rows_collect_stacks(rows);
}

void pc_ranking_entry(struct pc_ranking *table, struct pc_row *row, double least_percent,
                      struct pc_buffer *out)
{
    pc_ranking_row(table, row, out);
    size_t before = out->length;
    if (row->graphed)
        pc_ranking_graph(table->rows, row, least_percent, out);
    if (out->length > before)
        pc_buffer_char(out, '\n');
}
