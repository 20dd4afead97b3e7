#include "core/open/event.h"

#include "core/kernel/calls.h"
#include "core/open/refusal.h"
#include "core/plan/resolve.h"
#include "core/sample/sampler.h"
#include "lib/base/error.h"

struct attempt {
    struct pc_plan *plan;
    struct pc_sampler *sampler;
    struct pc_counter *counter;
    const struct pc_site *site;
    int leader;
    bool user_only;
};

int pc_open_at(struct perf_event_attr *attr, const struct pc_site *site, int leader)
{
    attr->disabled = leader < 0;
    attr->inherit = site->inherit;
    attr->enable_on_exec = site->enable_on_exec && leader < 0;
    return pc_perf_open(attr, site->pid, site->cpu, leader,
                        site->cgroup ? PERF_FLAG_PID_CGROUP : 0);
}

struct perf_event_attr pc_idle_attr(void)
{
    return (struct perf_event_attr){
        .size = sizeof(struct perf_event_attr),
        .type = PERF_TYPE_SOFTWARE,
        .config = PERF_COUNT_SW_DUMMY,
        .read_format = PC_READ_FORMAT,
        .exclude_kernel = 1,
        .exclude_hv = 1,
    };
}

int pc_open_idle(const struct pc_site *site, int leader)
{
    struct perf_event_attr attr = pc_idle_attr();
    return pc_open_at(&attr, site, leader);
}

static int try_open(const struct attempt *attempt)
{
    const struct pc_counter *counter = attempt->counter;
    union pc_attr whole = counter->attr;
    struct perf_event_attr *attr = &whole.fields;
    if (counter->source.config1_text)
        attr->config1 = (uintptr_t)counter->source.config1_text;
    if (counter->modifiers.flags & PC_MODIFIER_MOST_PRECISE)
        attr->precise_ip = counter->precise;
    attr->exclude_guest |= counter->exclude_guest;
    attr->exclude_kernel |= attempt->user_only;
    attr->exclude_hv |= attempt->user_only;
    attr->disabled = attempt->leader < 0;
    attr->inherit = attempt->site->inherit;
    if (attempt->sampler) {
        pc_sampler_shape(attempt->sampler, counter, attempt->leader < 0, attr);
    } else {
        /* With a period the kernel may throttle the event, which would spoil its count. */
        attr->sample_period = attr->freq = attr->precise_ip = 0;
        /* Asked for its group, a former member gives the leader's count on Linux 6.1.176. */
        attr->read_format = attempt->leader < 0 ? PC_READ_FORMAT : 0;
    }
    return pc_open_at(attr, attempt->site, attempt->leader);
}

static bool may_leave_out_kernel(const struct attempt *attempt)
{
    const struct pc_counter *counter = attempt->counter;
    return !attempt->user_only && attempt->site->pid >= 0 && !attempt->site->cgroup &&
           !(counter->modifiers.flags & PC_MODIFIER_LEVELS) &&
           !(counter->source.flags & PCOLLECT_EVENT_KERNEL_ONLY);
}

/* Gives up one thing that the user did not ask for. False if nothing is left. */
static bool relax(struct attempt *attempt, int code)
{
    struct pc_counter *counter = attempt->counter;
    unsigned modifiers = counter->modifiers.flags;
    if (code == -EACCES && may_leave_out_kernel(attempt))
        return attempt->user_only = true;
    if (code != -EINVAL && code != -EOPNOTSUPP && code != -E2BIG)
        return false;
    if (attempt->sampler && (modifiers & PC_MODIFIER_MOST_PRECISE) && counter->precise > 0) {
        counter->precise--;
        return true;
    }
    if (code == -EOPNOTSUPP && !counter->exclude_guest &&
        !(modifiers & (PC_MODIFIER_GUEST | PC_MODIFIER_HOST)))
        return counter->exclude_guest = true;
    return false;
}

static int label_user_only(struct pc_plan *plan, struct pc_event *event)
{
    const char *name = pc_arena_printf(&plan->arena, "%s:u", event->key);
    if (!name || pc_name_series(plan, event, name) < 0)
        return -ENOMEM;
    event->user_only = true;
    return 0;
}

static int attach(struct pc_counter *counter, int fd, struct pcollect_error *error)
{
    struct pc_plugin *plugin = counter->plugin;
    if (!plugin->source.attach)
        return 0;
    return pc_host_result(&plugin->host, plugin->source.attach(plugin->state, &counter->source, fd),
                          error);
}

int pc_open_counter(struct pc_plan *plan, struct pc_sampler *sampler, struct pc_counter *counter,
                    const struct pc_site *site, int leader, struct pcollect_error *error)
{
    struct attempt attempt = {plan, sampler, counter, site, leader, counter->event->user_only};
    int fd = try_open(&attempt);
    /* Once it counts somewhere, it must count the same thing everywhere. */
    while (fd < 0 && !counter->proven && relax(&attempt, fd))
        fd = try_open(&attempt);
    if (fd < 0) {
        /* A PMU that cannot leave out the kernel says EINVAL, but the obstacle is the permission.
         */
        bool needs_kernel =
            attempt.user_only && !counter->proven && (fd == -EINVAL || fd == -EOPNOTSUPP);
        bool user_only =
            !needs_kernel && (attempt.user_only || counter->attr.fields.exclude_kernel);
        counter->exclude_guest &= counter->proven;
        return pc_explain_refusal(plan, counter, site, user_only, needs_kernel ? -EACCES : fd,
                                  error);
    }
    int result = attach(counter, fd, error);
    if (result >= 0 && attempt.user_only && !counter->event->user_only &&
        label_user_only(plan, counter->event) < 0)
        result = pc_no_memory(error);
    if (result < 0) {
        /* Left open, it would count without its filter. */
        pc_perf_close(fd);
        return result;
    }
    counter->proven = true;
    return fd;
}
