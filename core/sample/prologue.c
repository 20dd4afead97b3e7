/* What the kernel will not report, being there already: its own maps, and the target's processes.
 */
#include "core/sample/state.h"
#include "lib/base/namespaces.h"
#include "lib/recording/kernel_maps.h"
#include "lib/recording/processes.h"
#include "lib/recording/record_build.h"

#include <errno.h>

static int put_outsiders(struct pc_sampler *sampler, bool restarted)
{
    const struct pc_plan *plan = sampler->plan;
    struct pc_buffer *out = &sampler->prologue;
    if (!sampler->live->view.has_outside || pc_plan_follows_tasks(plan))
        return 0;
    if (!restarted)
        pc_log(plan->context, PCOLLECT_LOG_WARNING,
               "group '%s' samples inside a pid namespace: tasks outside it, and idle CPUs, all "
               "appear as " PC_OUTSIDE_NAME " with pid 0",
               plan->settings->name);
    size_t start = pc_record_begin(out, PERF_RECORD_COMM, 0);
    pc_put_u64(out, 0); /* its pid and tid */
    pc_put_text(out, PC_OUTSIDE_NAME);
    pc_record_end(out, start, &(struct pc_sample_id){.id = sampler->sideband_id});
    return out->failed ? -ENOMEM : 0;
}

static void take_thread(void *sampler, pid_t pid, pid_t tid)
{
    pc_waits_add_unseen(sampler, (struct pc_thread_id){pid, tid});
}

static int put_processes(struct pc_sampler *sampler, bool restarted)
{
    const struct pc_group_settings *settings = sampler->plan->settings;
    const struct pc_live_capture *live = sampler->live;
    struct pc_process_listing listing = {.out = &sampler->prologue,
                                         .event_id = sampler->sideband_id,
                                         .with_data_maps = pc_sampler_wants_data_maps(sampler),
                                         .on_thread = take_thread,
                                         .context = sampler};
    /* A process can move into a cgroup at any time, and nothing is reported then. */
    if (!pc_plan_follows_tasks(sampler->plan))
        return pc_record_all_processes(&listing);
    /* Children born since the start have been reported, but not to an output that is new. */
    listing.with_descendants = restarted;
    if (settings->target == PC_TARGET_COMMAND)
        return restarted ? pc_record_children_of(&listing, live->pid, live->tid) : 0;
    return pc_record_processes_of(&listing, settings->ids, settings->id_count);
}

int pc_sampler_write_prologue(struct pc_sampler *sampler, bool restarted)
{
    int result = pc_sampler_sees_kernel(sampler)
                     ? pc_record_kernel_maps(&sampler->prologue, sampler->sideband_id)
                     : 0;
    return result ?: put_outsiders(sampler, restarted) ?: put_processes(sampler, restarted);
}
