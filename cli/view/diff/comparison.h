/* What `diff` finds, in one form for counts and recordings alike. */
#ifndef CLI_VIEW_DIFF_COMPARISON_H
#define CLI_VIEW_DIFF_COMPARISON_H

#include "cli/view/text/sink.h"
#include "lib/statistics/change.h"

enum { PC_BEFORE, PC_AFTER, PC_SIDES };

struct pc_side {
    bool present;
    struct pc_estimate estimate;
    uint64_t count;   /* of runs or samples */
    double deviation; /* between runs */
    size_t outliers;
    enum pcollect_status status;
    const char *reason; /* or NULL */
    double lost;        /* if it is partial for that reason alone: the weight of lost samples */
};

enum pc_subject {
    PC_SUBJECT_EVENT, /* or, in recordings, all its samples */
    PC_SUBJECT_METRIC,
    PC_SUBJECT_FUNCTION
};

/* Its texts are safe to print, and none is NULL. */
struct pc_compared {
    enum pc_subject subject;
    const char *name, *unit;
    const char *group;  /* for a function, its event */
    const char *keys;   /* as in count_file.h */
    const char *object; /* of a function */
    uint32_t function;  /* its number among those of both recordings */
    bool averaged;      /* as in pc_series_result */
    bool gated;         /* a gate of its name looks at it, rather than at a total that holds it */
    struct pc_side sides[PC_SIDES];
    struct pc_change change;
};

enum pc_verdict {
    PC_VERDICT_MORE,
    PC_VERDICT_LESS,
    PC_VERDICT_NOISE,
    PC_VERDICT_SAME,
    PC_VERDICT_TOO_FEW_RUNS,
    PC_VERDICT_NO_VALUE, /* from here on there is no change */
    PC_VERDICT_ONLY_BEFORE,
    PC_VERDICT_ONLY_AFTER
};

enum pc_verdict pc_verdict_of(const struct pc_compared *row);

struct pc_comparison {
    const char *paths[PC_SIDES];
    bool of_recordings, several_groups;
    PC_VECTOR(struct pc_compared) rows; /* an event of recordings is followed by its functions */
    PC_VECTOR(const char *) notes;
    struct pc_arena arena;
};

/* A copy that is safe to print. */
const char *pc_comparison_keep(struct pc_comparison *comparison, const char *text);
void pc_comparison_note(struct pc_comparison *comparison, const char *format, ...)
    PCOLLECT_PRINTF(2, 3);
void pc_comparison_free(struct pc_comparison *comparison);

/* ---- counts.c ---- */

int pc_compare_counts(struct pc_comparison *comparison, struct pcollect_error *error);

/* ---- print.c ---- */

/* The name, with the group and keys that tell it from others. */
void pc_put_compared_name(struct pc_buffer *out, const struct pc_comparison *comparison,
                          const struct pc_compared *row);
/* Such as "+4.2%", or "" for NAN. */
void pc_put_relative(struct pc_buffer *out, double relative);

/* `limit` is the most functions to give of each event. */
void pc_print_comparison(const struct pc_comparison *comparison, size_t limit,
                         struct pc_sink *sink);

/* ---- json.c ---- */

void pc_print_comparison_json(const struct pc_comparison *comparison, size_t limit,
                              struct pc_sink *sink);

#endif
