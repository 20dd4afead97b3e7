/* The metrics that one plugin offers, by name and by set. A zeroed shelf is empty. */
#ifndef LIB_METRICS_SHELF_H
#define LIB_METRICS_SHELF_H

#include "lib/base/arena.h"
#include "lib/base/map.h"
#include "lib/base/suggest.h"
#include "lib/base/vector.h"

#include <pcollect/plugin.h>

enum { PC_MOST_FORMULAS = 65536 };

/* One way to compute a metric. */
struct pc_formula {
    struct pcollect_metric metric; /* its unit and sets are never NULL, and its scale never 0 */
    const char *full_name;         /* NAME, or NAME@PMU for one kind of core */
    const struct pc_shelf *shelf;
    struct pc_formula *alternative; /* the next of the same full name */
    struct pc_formula *last;        /* of those, in the first */
};

struct pc_shelf {
    struct pc_arena arena;
    PC_VECTOR(struct pc_formula *) firsts; /* one for each metric, in the plugin's order */
    struct pc_map by_full_name;
    size_t count;
};

/* Keeps a copy. Gives 0, -ENOMEM, or -EPROTO and what is wrong with the metric. */
int pc_shelf_add(struct pc_shelf *shelf, const struct pcollect_metric *given, const char **fault);
void pc_shelf_free(struct pc_shelf *shelf);

/* The metric for that kind of core, which may be NULL, or else the one for all. Or NULL. */
const struct pc_formula *pc_shelf_find(const struct pc_shelf *shelf, const char *name,
                                       const char *pmu);

/* Whether that is its name, its full name, or one of its sets. */
bool pc_formula_answers_to(const struct pc_formula *formula, const char *name, bool any_case);

/* Offers the names of the metrics and of the sets. */
void pc_shelf_suggest(const struct pc_shelf *shelf, struct pc_suggestion *suggestion);

#endif
