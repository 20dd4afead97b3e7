/* Two recordings, whose functions are matched by name, so that addresses do not matter. */
#ifndef CLI_VIEW_DIFF_PROFILES_H
#define CLI_VIEW_DIFF_PROFILES_H

#include "cli/view/diff/comparison.h"
#include "cli/view/input/inputs.h"
#include "lib/analysis/profile/analysis.h"

struct pc_function {
    const char *name;
    const struct pc_frame *frame; /* one that it stands for; from after the change, if it can be */
    uint32_t number;              /* from 1 */
};

struct pc_profile_side {
    struct pc_filter filter; /* set by the caller */
    struct pc_inputs inputs;
    struct pc_analysis analysis;
    bool analysed;
    uint32_t *functions; /* the number of each frame's */
};

/* An event that both have. */
struct pc_event_pair {
    uint32_t events[PC_SIDES];
    size_t row, function_count; /* in the comparison */
    double scale;               /* by which the weights from before were multiplied */
};

struct pc_profiles {
    /* Set these and the filters, and zero the rest. */
    struct pc_symbol_sources sources;
    struct pcollect_options options;
    bool with_stacks;
    bool by_shares; /* compare as if both had the same total */

    struct pc_profile_side sides[PC_SIDES];
    PC_VECTOR(struct pc_function *) functions;
    PC_VECTOR(struct pc_event_pair) pairs;
    struct pc_arena arena;
};

/* The comparison's rows last as long as the profiles. */
int pc_compare_profiles(struct pc_profiles *profiles, struct pc_comparison *comparison,
                        struct pcollect_error *error);
void pc_profiles_free(struct pc_profiles *profiles);

/* ---- functions.c ---- */

/* Once both sides are analysed: fills in the functions, and each side's numbers for them. */
void pc_match_functions(struct pc_profiles *profiles);

/* ---- flame.c ---- */

/* The page of `report`, with frames coloured by their change. */
void pc_export_differential_html(const struct pc_profiles *profiles,
                                 const struct pc_comparison *comparison, const char *filter,
                                 struct pc_sink *sink);

#endif
