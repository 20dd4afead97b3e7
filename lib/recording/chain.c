#include "lib/recording/chain.h"

#include <string.h>

size_t pc_chain_user_start(const struct pcollect_sample *sample)
{
    for (size_t i = 0; i < sample->stack_depth; i++)
        if (sample->stack[i] == (uint64_t)PERF_CONTEXT_USER)
            return i + 1;
    return sample->stack_depth;
}

/* Until Linux 4.7 the limit was fixed, and the markers counted towards it. */
static bool is_at_old_limit(size_t depth, const char *release)
{
    enum { LIMIT_BEFORE_3_5 = 255 };
    return release && strverscmp(release, "4.7") < 0 &&
           depth == (strverscmp(release, "3.5") < 0 ? LIMIT_BEFORE_3_5 : PC_USUAL_MAX_STACK);
}

/* perf stores the limit only if its user has given one. */
bool pc_chain_is_at_limit(const struct pcollect_sample *sample, const char *release)
{
    size_t limit = sample->event->attr->sample_max_stack ?: PC_USUAL_MAX_STACK, addresses = 0;
    if (sample->stack_depth < limit)
        return false;
    for (size_t i = 0; i < sample->stack_depth; i++)
        addresses += sample->stack[i] < (uint64_t)PERF_CONTEXT_MAX;
    return addresses == limit || is_at_old_limit(sample->stack_depth, release);
}

bool pc_chain_is_deferred(const struct pcollect_sample *sample)
{
    const uint64_t marker = (uint64_t)-640; /* PERF_CONTEXT_USER_DEFERRED, which a cookie follows */
    return sample->stack_depth >= 2 && sample->stack[sample->stack_depth - 2] == marker;
}
