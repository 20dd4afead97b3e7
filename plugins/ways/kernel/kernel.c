/* The way of adding up hits that generates BPF programs. state.h says how it works. */
#include "plugins/ways/kernel/cells.h"
#include "plugins/ways/kernel/drain.h"
#include "plugins/ways/kernel/lifecycle.h"
#include "plugins/ways/kernel/runqueue.h"
#include "plugins/ways/kernel/spans.h"
#include "plugins/ways/kernel/starts.h"
#include "plugins/ways/kernel/taps.h"
#include "plugins/ways/kernel/tasks.h"

#include <stdlib.h>
#include <sys/epoll.h>

static void on_ring_filling(void *state, uint32_t events)
{
    (void)events;
    pc_drain_ring(state);
}

static void destroy(void *made)
{
    struct pc_kernel_job *state = made;
    if (state->ring.data)
        state->host->unwatch(state->host, state->ring.map);
    pc_objects_free(&state->objects);
    free(state);
}

static int make_maps(struct pc_kernel_job *state)
{
    int result = pc_make_region(&state->objects, sizeof(struct pc_control), &state->control_region);
    state->control = state->control_region.memory;
    return result ?: pc_tasks_make(state) ?: pc_cells_make(state) ?: state->span ? pc_starts_make(state) : 0;
}

/* The taps come first, so that one on sched_switch sees a thread's last switch before its starts
 * are dropped. */
static int attach_programs(struct pc_kernel_job *state)
{
    int result = pc_is_runqueue(state) ? pc_runqueue_attach(state) : pc_taps_attach(state);
    return result ?: pc_lifecycle_attach(state) ?: pc_tasks_find_narrow(state);
}

static int create(const struct pcollect_host *host, const struct pc_job *job, void **made)
{
    struct pc_kernel_job *state = malloc(sizeof(*state));
    if (!state)
        return -ENOMEM;
    *state = (struct pc_kernel_job){.host = host,
                                    .job = job,
                                    .breakdown = job->breakdown,
                                    .span = job->breakdown->span,
                                    .objects = {.host = host, .only_loads = job->is_trial},
                                    .note_launcher = -1,
                                    .add_held = -1,
                                    .follow_forks = -1};
    int result = pc_check_taps(state) ?: state->span ? pc_check_span(state) : 0;
    result = result ?: make_maps(state) ?: attach_programs(state);
    /* The ring is ready whenever it is not empty, so only the programs' calls may wake the loop. */
    result =
        result ?: host->watch(host, state->ring.map, EPOLLIN | EPOLLET, on_ring_filling, state);
    if (result < 0) {
        destroy(state);
        return result;
    }
    pc_objects_finish_loading(&state->objects);
    *made = state;
    return 0;
}

static int watch(void *state, const struct pc_job_subject *subject)
{
    return pc_tasks_watch(state, subject);
}

static int turn(void *made, bool on)
{
    struct pc_kernel_job *state = made;
    pc_cells_note_wanted_cpus(state);
    if (on && !state->control->on) /* what was skipped while it was off is no gap */
        state->skipped_runs = pc_count_all_skipped_runs(state);
    /* A program that was running as the job was turned off may have left a start after that. */
    if (on && !state->control->on && state->was_on && state->span)
        pc_starts_clear(state, NULL);
    state->was_on |= on;
    if (__atomic_exchange_n(&state->control->on, on, __ATOMIC_SEQ_CST) && !on)
        pc_drop_starts(state);
    return 0;
}

static void collect(void *state, struct pc_results *results, bool last)
{
    (void)results;
    if (last)
        turn(state, false);
    pc_drain_all(state);
    pc_cells_note_wanted_cpus(state);
}

static const struct pcollect_way way = {
    .version = PCOLLECT_VERSION,
    .create = create,
    .destroy = destroy,
    .collect = collect,
    .watch = watch,
    .turn = turn,
};

static const struct pcollect_plugin plugin = {
    .abi = PCOLLECT_ABI,
    .size = sizeof(plugin),
    .name = "kernel",
    .description = "adds up the hits of breakdowns in the kernel, with BPF",
    .way = &way,
};

PCOLLECT_PLUGIN(plugin)
