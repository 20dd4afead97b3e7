#include "core/open/event.h"

#include "core/kernel/calls.h"
#include "core/open/refusal.h"
#include "core/open/registers.h"
#include "core/plan/modifiers.h"
#include "lib/base/error.h"

enum { MOST_PRECISE = 3, TRIAL_PERIOD = 1 << 24 };

int pc_open_at(struct perf_event_attr *attr, const struct pc_site *site, int leader)
{
    attr->disabled = leader < 0 && !site->starts_enabled;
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

void pc_shape_for_reading(bool leader, struct perf_event_attr *attr)
{
    /* With a period the kernel may throttle the event, which would spoil its count. */
    attr->sample_period = attr->freq = attr->precise_ip = 0;
    /* Asked for its group, a former member gives the leader's count on Linux 6.1.176. */
    attr->read_format = leader ? PC_READ_FORMAT : 0;
}

void pc_shape_for_trial_samples(const struct pc_opening *opening, struct perf_event_attr *attr)
{
    const struct pc_event *event = opening->event;
    bool stacks = event->has_own_stack ? event->own_stack != PC_STACK_NONE
                                       : opening->plan->needs.takes_stacks;
    attr->read_format = opening->leader < 0 ? PC_READ_FORMAT : 0;
    attr->freq = 0;
    attr->sample_period = TRIAL_PERIOD;
    attr->sample_type = PERF_SAMPLE_IP | (stacks ? PERF_SAMPLE_CALLCHAIN : 0);
    attr->exclude_callchain_kernel = attr->exclude_kernel;
    attr->exclude_callchain_user = (event->source.flags & PCOLLECT_EVENT_NO_USER_STACK) != 0;
}

bool pc_event_needs_cpu(const struct pc_event *event)
{
    const struct perf_event_attr *own = &event->attr.fields;
    uint64_t pmu_type = own->config & ~(uint64_t)PERF_HW_EVENT_MASK;
    if (!event->pmu_cpus || !pmu_type ||
        (own->type != PERF_TYPE_HARDWARE && own->type != PERF_TYPE_HW_CACHE))
        return false;
    /* Every core has cycles, so if they are refused too, it is for the type. */
    struct perf_event_attr cycles = pc_idle_attr();
    cycles.type = PERF_TYPE_HARDWARE;
    cycles.config = pmu_type | PERF_COUNT_HW_CPU_CYCLES;
    cycles.exclude_guest = 1;
    int fd = pc_open_at(&cycles, &(struct pc_site){.cpu = -1}, -1);
    if (fd >= 0)
        pc_perf_close(fd);
    return fd == -ENOENT || fd == -EINVAL;
}

/* Leaves the attr that it tried in `whole`. */
static int try_open(const struct pc_opening *opening, union pc_attr *whole)
{
    const struct pc_event *event = opening->event;
    const struct pc_concessions *concessions = &opening->concessions;
    struct perf_event_attr *attr = &whole->fields;
    bool leads = opening->leader < 0;
    *whole = event->attr;
    const struct pcollect_event *source = opening->form ?: &event->source;
    if (source->config1_text)
        attr->config1 = (uintptr_t)source->config1_text;
    if (event->modifiers.flags & PC_MODIFIER_MOST_PRECISE)
        attr->precise_ip = MOST_PRECISE - concessions->less_precision;
    attr->exclude_guest |= concessions->exclude_guest;
    attr->exclude_kernel |= concessions->user_only;
    attr->exclude_hv |= concessions->user_only;
    attr->disabled = leads;
    attr->inherit = opening->site->inherit;
    if (opening->consumer)
        opening->consumer->kind->shape(opening->consumer, event, leads, attr);
    else if (opening->is_trial && pc_event_is_sampled(opening->plan, event))
        pc_shape_for_trial_samples(opening, attr);
    else
        pc_shape_for_reading(leads, attr);
    if (opening->plan->needs.reads_registers && pc_registers_suit(event))
        pc_registers_ask_for_access(&opening->plan->context->sysfs, event->source.pmu, attr);
    /* Last, so that the consumer goes on describing the event as it was planned. */
    if (opening->form) {
        attr->config = opening->form->attr->config;
        attr->config2 = opening->form->attr->config2;
    }
    if (concessions->without_pmu_type)
        attr->config &= PERF_HW_EVENT_MASK;
    return pc_open_at(attr, opening->site, opening->leader);
}

static bool may_leave_out_kernel(const struct pc_opening *opening)
{
    const struct pc_event *event = opening->event;
    return !opening->concessions.user_only && opening->site->pid >= 0 && !opening->site->cgroup &&
           !(event->modifiers.flags & PC_MODIFIER_LEVELS) &&
           !(event->source.flags & PCOLLECT_EVENT_KERNEL_ONLY);
}

/* Gives up one more thing that the user did not ask for. False if nothing is left. */
static bool concede(struct pc_opening *opening, const struct perf_event_attr *tried, int code)
{
    struct pc_concessions *concessions = &opening->concessions;
    unsigned modifiers = opening->event->modifiers.flags;
    if (code == -EACCES && may_leave_out_kernel(opening))
        return concessions->user_only = true;
    /* ENOENT is also AMD's answer to a precise event that IBS does not have. */
    if (code != -EINVAL && code != -EOPNOTSUPP && code != -E2BIG && code != -ENOENT)
        return false;
    if (!concessions->without_pmu_type && opening->site->cpu >= 0 &&
        pc_event_needs_cpu(opening->event))
        return concessions->without_pmu_type = true;
    if ((modifiers & PC_MODIFIER_MOST_PRECISE) && tried->precise_ip > 0) {
        concessions->less_precision++;
        return true;
    }
    if (code == -EOPNOTSUPP && !concessions->exclude_guest &&
        !(modifiers & (PC_MODIFIER_GUEST | PC_MODIFIER_HOST)))
        return concessions->exclude_guest = true;
    return false;
}

static int attach(const struct pc_opening *opening, int fd, struct pcollect_error *error)
{
    const struct pcollect_event *source = opening->form ?: &opening->event->source;
    struct pc_plugin *plugin = opening->event->plugin;
    if (!plugin->source.attach)
        return 0;
    return pc_host_result(&plugin->host, plugin->source.attach(plugin->state, source, fd), error);
}

int pc_open_event(struct pc_opening *opening, struct pcollect_error *error)
{
    union pc_attr tried;
    int fd = try_open(opening, &tried);
    while (fd < 0 && opening->may_concede && concede(opening, &tried.fields, fd))
        fd = try_open(opening, &tried);
    /* A PMU that cannot leave out the kernel says EINVAL, but the obstacle is the permission. */
    if (opening->may_concede && opening->concessions.user_only &&
        (fd == -EINVAL || fd == -EOPNOTSUPP)) {
        tried.fields.exclude_kernel = 0;
        fd = -EACCES;
    }
    if (fd < 0)
        return pc_explain_refusal(opening, &tried, fd, error);
    int result = attach(opening, fd, error);
    if (result >= 0)
        return fd;
    pc_perf_close(fd); /* left open, it would count without its filter */
    return result;
}
