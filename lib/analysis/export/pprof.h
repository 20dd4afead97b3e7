/* A profile in pprof's format: a gzipped protocol buffer. */
#ifndef LIB_ANALYSIS_EXPORT_PPROF_H
#define LIB_ANALYSIS_EXPORT_PPROF_H

#include "lib/analysis/profile/analysis.h"

/* An event has two values in each stack: the number of samples, and what they stand for. */
struct pc_pprof_event {
    const char *name; /* NULL: it is left out, and has no stacks */
    const char *unit;
    uint64_t period; /* what each sample stands for, or 0 */
};

struct pc_pprof_labels {
    const struct pcollect_label *items;
    size_t count;
};

/* What a file is made of. */
struct pc_pprof {
    const struct pc_profile *profile;
    const struct pc_binaries *binaries;  /* that have its frames */
    const struct pc_pprof_event *events; /* by the `event` of its origins */
    size_t event_count;
    struct pc_pprof_labels labels; /* of every stack that has no label of that name itself */
    /* Unless it is NULL, gives more labels for the `cgroup` of an origin. */
    struct pc_pprof_labels (*labels_of)(const char *cgroup);
    uint64_t wall_ns, duration_ns;
    struct pc_buffer comments; /* each ends with a NUL */
};

/* `pprof` is a struct pc_pprof, so that this can visit notices. */
void pc_pprof_comment(void *pprof, const char *text);
void pc_pprof_comment_on_loss(struct pc_pprof *pprof, const char *event, uint64_t lost);

/* Both append the file, and return 0 or -ENOMEM. This one frees the comments. */
int pc_pprof_encode(struct pc_pprof *pprof, struct pc_buffer *out);
/* For a profile whose frames and events are those of `analysis`. The file has addresses, lines and
 * inlined calls if the resolver had all three `details`. */
int pc_pprof_write(const struct pc_analysis *analysis, const struct pc_profile *profile,
                   struct pc_buffer *out);

#endif
