/* The addresses that the kernel has found on a sample's stacks, and whether they are all. */
#ifndef LIB_RECORDING_CHAIN_H
#define LIB_RECORDING_CHAIN_H

#include <pcollect/recording.h>

enum { PC_USUAL_MAX_STACK = 127 }; /* the default of kernel.perf_event_max_stack */

/* Where the user's addresses begin in sample->stack, after their marker; or its depth. */
size_t pc_chain_user_start(const struct pcollect_sample *sample);

/* Has the kernel stopped at its limit? `release` is the kernel's, or NULL. */
bool pc_chain_is_at_limit(const struct pcollect_sample *sample, const char *release);

/* Has the kernel left the user's addresses to a later record? */
bool pc_chain_is_deferred(const struct pcollect_sample *sample);

/* Are the sample's branches the calls that have not yet returned, as from `--call-graph lbr`? */
static inline bool pc_branches_are_callers(const struct pcollect_sample *sample)
{
    return sample->branches &&
           sample->event->attr->branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK;
}

#endif
