/* --fail-above. A gate passes only if it could be judged. */
#ifndef CLI_VIEW_DIFF_GATES_H
#define CLI_VIEW_DIFF_GATES_H

#include "cli/view/diff/comparison.h"

enum { PC_EXIT_GREW = 3 };

struct pc_gate {
    const char *name;
    double limit; /* 0.05 for 5% */
};

/* From NAME=N%. The name is put in the arena. */
int pc_gate_parse(struct pc_gate *gate, const char *text, struct pc_arena *arena,
                  struct pcollect_error *error);

/* Says what became of each, and returns the exit status. */
int pc_gates_judge(const struct pc_gate *gates, size_t count,
                   const struct pc_comparison *comparison);

#endif
