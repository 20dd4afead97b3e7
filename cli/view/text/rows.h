/* A profile's stacks merged by sort keys, hottest first, with several events side by side. */
#ifndef CLI_VIEW_TEXT_ROWS_H
#define CLI_VIEW_TEXT_ROWS_H

#include "cli/view/text/memory.h"
#include "lib/analysis/profile/profile.h"
#include "lib/analysis/symbols/site.h"

#include <pcollect/pcollect.h>

enum { PC_MOST_COLUMNS = 6 };

#define PC_USUAL_SORT "comm,dso,sym"
#define PC_USUAL_LEAST_PERCENT 0.5 /* of a branch in a graph */

struct pc_sort_keys {
    enum pc_key keys[PC_KEY_COUNT];
    size_t count;
    unsigned bits;
};

int pc_sort_keys_parse(struct pc_sort_keys *sort, const char *text, struct pcollect_error *error);
const char *pc_key_name(enum pc_key key);

enum pc_graph { PC_GRAPH_NONE, PC_GRAPH_CALLERS, PC_GRAPH_CALLEES };

/* A stack that passes through a row, and the frame at which a walk along it stands. */
struct pc_cursor {
    const struct pc_stack *stack;
    uint32_t position;
};

struct pc_row {
    struct pc_row_key {
        const struct pc_binary *binary;
        const struct pc_frame *frame; /* also stands in for a line that is not known */
        const struct pc_source_line *line;
        struct pc_origin origin;
    } key;
    uint64_t total; /* with a graph: the first event's weight in it and in all it calls */
    const struct pc_stack *last_stack;
    bool graphed;
    PC_VECTOR(struct pc_cursor) cursors;
    struct pc_amount self[]; /* for each column */
};

struct pc_rows {
    /* Set these, and zero the rest. */
    const struct pc_binaries *binaries;
    const struct pc_profile *profiles;
    size_t profile_count;
    struct pc_sort_keys sort;
    enum pc_graph graph;
    uint32_t events[PC_MOST_COLUMNS];
    size_t columns;

    struct pc_amount sums[PC_MOST_COLUMNS];
    PC_VECTOR(struct pc_row *) list;
    struct pc_map by_key;
    struct pc_row **by_frame; /* the row that each frame was last found in */
    struct pc_arena arena;
};

void pc_rows_build(struct pc_rows *rows);
void pc_rows_free(struct pc_rows *rows);

/* Gives each row that is marked `graphed` the first event's stacks that pass through it. */
void pc_rows_collect_stacks(struct pc_rows *rows);

/* The weight that a row is ranked by. */
uint64_t pc_row_weight(const struct pc_rows *rows, const struct pc_row *row);

#endif
