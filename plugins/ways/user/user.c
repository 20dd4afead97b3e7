/* The way of adding up hits that works wherever sampling does: in user space, from the rings. */
#include "lib/breakdown/adder.h"

#include <errno.h>
#include <stdlib.h>

static int create(const struct pcollect_host *host, const struct pc_job *job, void **state)
{
    (void)host;
    if (!(*state = malloc(sizeof(struct pc_adder))))
        return -ENOMEM;
    pc_adder_init(*state, job);
    return 0;
}

static void destroy(void *state)
{
    pc_adder_free(state);
    free(state);
}

static void collect(void *state, struct pc_results *results, bool last)
{
    pc_adder_collect(state, results, last);
}

static void take_hit(void *state, struct pc_results *results, const struct pc_hit *hit)
{
    pc_adder_hit(state, results, hit);
}

static void thread_gone(void *state, pid_t tid)
{
    pc_adder_thread_gone(state, tid);
}

static void hits_lost(void *state, uint64_t until_ns)
{
    pc_adder_hits_lost(state, until_ns);
}

static const struct pcollect_way way = {
    .version = PCOLLECT_VERSION,
    .create = create,
    .destroy = destroy,
    .collect = collect,
    .hit = take_hit,
    .thread_gone = thread_gone,
    .hits_lost = hits_lost,
};

static const struct pcollect_plugin plugin = {
    .abi = PCOLLECT_ABI,
    .size = sizeof(plugin),
    .name = "user",
    .description = "adds up the hits of breakdowns in user space",
    .way = &way,
};

PCOLLECT_PLUGIN(plugin)
