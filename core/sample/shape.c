/* What sampling adds to an attr. */
#include "core/sample/state.h"
#include "lib/base/clock.h"
#include "lib/base/file.h"

#include <fcntl.h>

#if __has_include(<asm/perf_regs.h>)
#include <asm/perf_regs.h>
#endif

/* The registers that an unwinder needs, and that the kernel is willing to sample. */
#if defined(__x86_64__)
#define USER_REGISTERS UINT64_C(0xff0fff)
#elif defined(__i386__)
#define USER_REGISTERS UINT64_C(0xfff)
#elif defined(__aarch64__)
#define USER_REGISTERS ((UINT64_C(1) << (PERF_REG_ARM64_PC + 1)) - 1)
#elif defined(__arm__)
#define USER_REGISTERS ((UINT64_C(1) << PERF_REG_ARM_MAX) - 1)
#elif defined(__powerpc__)
#define USER_REGISTERS ((UINT64_C(1) << (PERF_REG_POWERPC_CCR + 1)) - 1)
#elif defined(__s390__)
#define USER_REGISTERS ((UINT64_C(1) << PERF_REG_S390_MAX) - 1)
#else
#define USER_REGISTERS UINT64_C(0xffffffff) /* RISC-V, LoongArch and MIPS have 32 */
#endif

enum {
    DEFAULT_FREQUENCY = 4000,
    SHORTEST_CLOCK_PERIOD = 10000, /* the kernel waits this long, but reports what was asked */
    IBS_PERIOD_STEP = 16,
    DEFAULT_STACK_SIZE = 8192,
    TOP_OF_STACK = 1024,
    USUAL_SAMPLE_SIZE = 64,
    USUAL_STACK_SIZE = 256,
    MOST_SWITCHES = 100000 /* in a second, on a CPU that does little else */
};

static void set_tracking(const struct pc_sampler *sampler, struct perf_event_attr *attr)
{
    attr->mmap = attr->mmap2 = attr->comm = attr->comm_exec = attr->task = 1;
    attr->mmap_data = pc_sampler_wants_data_maps(sampler);
    attr->build_id = attr->ksymbol = sampler->has_build_ids;
    attr->cgroup = sampler->has_cgroups;
}

struct perf_event_attr pc_sampler_tracker_attr(struct pc_sampler *sampler)
{
    struct perf_event_attr attr = pc_rings_dummy(&sampler->rings);
    set_tracking(sampler, &attr);
    attr.context_switch = sampler->waits.event != NULL;
    return attr;
}

static bool kernel_knows(struct pc_sampler *sampler, bool build_ids, bool cgroups)
{
    struct perf_event_attr attr = pc_rings_dummy(&sampler->rings);
    attr.mmap = attr.mmap2 = attr.build_id = build_ids;
    attr.sample_type |= cgroups ? PERF_SAMPLE_CGROUP : 0;
    return pc_rings_kernel_knows(&sampler->rings, &attr);
}

/* Linux 5.12 brought build ids, and 5.7 cgroups if it is built with them. Stable kernels take some
 * later features and not others, so no feature vouches for another. */
static void probe_kernel(struct pc_sampler *sampler)
{
    bool both = kernel_knows(sampler, true, true);
    sampler->probed = true;
    sampler->has_build_ids = both || kernel_knows(sampler, true, false);
    sampler->has_cgroups = both || kernel_knows(sampler, false, true);
}

/* Each hit of these matters, while the others are only good for statistics. */
static bool is_occurrence(const struct pc_event *event)
{
    uint32_t type = event->attr.fields.type;
    return type == PERF_TYPE_TRACEPOINT || type == PERF_TYPE_BREAKPOINT ||
           event->source.config1_text;
}

/* As sched:sched_stat_runtime does.  */
static bool may_add_many(const struct pc_event *event)
{
    return event->attr.fields.type == PERF_TYPE_TRACEPOINT &&
           !(event->source.flags & PCOLLECT_EVENT_ADDS_ONE);
}

static void set_asked_rate(const struct pc_sampler *sampler, const struct pc_event *event,
                           struct perf_event_attr *attr)
{
    const struct pc_group_settings *settings = sampler->plan->settings;
    if (event->quantity->item->off_cpu) {
        attr->sample_period = 1;
    } else if (!attr->sample_period) {
        attr->freq = settings->frequency || (!settings->period && !is_occurrence(event));
        attr->sample_period =
            attr->freq ? settings->frequency ?: DEFAULT_FREQUENCY : settings->period ?: 1;
    }
}

static void set_rate(const struct pc_sampler *sampler, const struct pc_event *event,
                     struct perf_event_attr *attr)
{
    set_asked_rate(sampler, event, attr);
    if (attr->freq && attr->sample_freq > sampler->highest_frequency)
        attr->sample_freq = sampler->highest_frequency;
    if (!pc_attr_is_clock(attr))
        return;
    if (attr->freq && attr->sample_freq > PC_SECOND / SHORTEST_CLOCK_PERIOD)
        attr->sample_freq = PC_SECOND / SHORTEST_CLOCK_PERIOD;
    else if (!attr->freq && attr->sample_period < SHORTEST_CLOCK_PERIOD)
        attr->sample_period = SHORTEST_CLOCK_PERIOD;
}

void pc_sampler_follow_rate_limit(struct pc_sampler *sampler)
{
    long long limit =
        sampler->context->sysfs.live
            ? pc_read_number(AT_FDCWD, "/proc/sys/kernel/perf_event_max_sample_rate", 0)
            : 0;
    uint64_t before = sampler->highest_frequency ?: UINT64_MAX, asked = 0;
    sampler->highest_frequency = limit > 0 ? (uint64_t)limit : before;
    for (size_t i = 0; i < sampler->plan->events.count; i++) {
        const struct pc_event *event = sampler->plan->events.items[i];
        if (event->attr.fields.freq && event->attr.fields.sample_freq > asked)
            asked = event->attr.fields.sample_freq;
    }
    if (sampler->plan->settings->frequency > asked)
        asked = sampler->plan->settings->frequency;
    if (asked > sampler->highest_frequency && sampler->highest_frequency < before)
        pc_log(sampler->context, PCOLLECT_LOG_WARNING,
               "group '%s' samples at %lld Hz, not %llu: that is kernel.perf_event_max_sample_rate",
               sampler->plan->settings->name, limit, (unsigned long long)asked);
}

void pc_sampler_warn_of_short_periods(const struct pc_sampler *sampler)
{
    for (size_t i = 0; i < sampler->plan->events.count; i++) {
        const struct pc_event *event = sampler->plan->events.items[i];
        const struct pc_kernel_group *kernel_group = pc_plan_group_of(sampler->plan, event);
        struct perf_event_attr attr = event->attr.fields;
        set_asked_rate(sampler, event, &attr);
        if (pc_attr_is_clock(&attr) && !attr.freq && attr.sample_period < SHORTEST_CLOCK_PERIOD &&
            (kernel_group->events[0] == event || !pc_kernel_group_carries_values(kernel_group)))
            pc_log(sampler->context, PCOLLECT_LOG_WARNING,
                   "group '%s' samples %s every %d ns, not %llu: the kernel's timer goes no faster",
                   sampler->plan->settings->name, pc_shown_name(sampler->findings, event),
                   SHORTEST_CLOCK_PERIOD, (unsigned long long)attr.sample_period);
    }
}

static enum pc_stack_method stack_of(const struct pc_plan *plan, const struct pc_event *event)
{
    return event->has_own_stack ? event->own_stack : plan->settings->stack;
}

bool pc_plan_copies_stacks(const struct pc_plan *plan)
{
    for (size_t i = 0; i < plan->events.count; i++)
        if (stack_of(plan, plan->events.items[i]) == PC_STACK_DWARF)
            return true;
    return false;
}

static void copy_stack(struct perf_event_attr *attr, uint64_t size)
{
    attr->sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
    attr->sample_regs_user = USER_REGISTERS;
    attr->sample_stack_user = size < PC_LARGEST_STACK ? (uint32_t)size : PC_LARGEST_STACK;
}

static void set_stack(const struct pc_plan *plan, const struct pc_event *event,
                      struct perf_event_attr *attr)
{
    if (stack_of(plan, event) != PC_STACK_NONE) {
        attr->sample_type |= PERF_SAMPLE_CALLCHAIN;
        /* Newer kernels want a privilege for the kernel's frames, even where there can be none. */
        attr->exclude_callchain_kernel = attr->exclude_kernel;
    }
    if (event->source.flags & PCOLLECT_EVENT_NO_USER_STACK) {
        attr->exclude_callchain_user = 1;
    } else if (stack_of(plan, event) == PC_STACK_DWARF) {
        uint64_t size = ((event->own_stack_size ?: plan->settings->stack_size ?: DEFAULT_STACK_SIZE) + 7) / 8 * 8;
        copy_stack(attr, size);
        attr->exclude_callchain_user = 1;
    } else if (stack_of(plan, event) == PC_STACK_FP && event->quantity->item->off_cpu) {
        /* Nearly every wait is inside libc, which seldom has frame pointers. They alone would skip
         * the very function that asked to wait. */
        copy_stack(attr, TOP_OF_STACK);
    }
}

static void set_samples(const struct pc_sampler *sampler, const struct pc_event *event,
                        struct perf_event_attr *attr)
{
    set_rate(sampler, event, attr);
    set_stack(sampler->plan, event, attr);
    attr->sample_type |= PERF_SAMPLE_IP | (sampler->has_cgroups ? PERF_SAMPLE_CGROUP : 0);
    /* With this field a software event ignores a fixed period and samples every hit. Without it,
     * one that adds nanoseconds or bytes would give a sample for each of them. */
    if (attr->freq || (attr->sample_period == 1 && may_add_many(event)))
        attr->sample_type |= PERF_SAMPLE_PERIOD;
    /* AMD's IBS, which also takes its precise events, rounds the period down and says so only here.
     */
    if (pc_event_is_hardware(event) && attr->sample_period % IBS_PERIOD_STEP)
        attr->sample_type |= PERF_SAMPLE_PERIOD;
    if (attr->type == PERF_TYPE_TRACEPOINT)
        attr->sample_type |= PERF_SAMPLE_RAW;
    if (event->quantity->item->off_cpu) /* see waits.c, which fills them in */
        attr->sample_type |= PERF_SAMPLE_PERIOD | PERF_SAMPLE_WEIGHT;
    else if (attr->type == PERF_TYPE_BREAKPOINT || sampler->plan->settings->addresses)
        attr->sample_type |= PERF_SAMPLE_ADDR;
}

bool pc_event_tracks(const struct pc_sampler *sampler, const struct pc_event *event)
{
    const struct pc_plan *plan = sampler->plan;
    if (pc_is_refused(sampler->findings, event) || sampler->waits.event)
        return false;
    const struct pc_kernel_group *kernel_group = pc_plan_group_of(plan, event);
    struct perf_event_attr attr = event->attr.fields;
    set_rate(sampler, event, &attr);
    return attr.freq && event->quantity->index == 0 && kernel_group->events[0] == event &&
           kernel_group->home == PC_HOME_TARGET && plan->settings->target == PC_TARGET_COMMAND &&
           !plan->settings->cpus && !plan->settings->packages;
}

/* Such a member only counts. Viewers make its samples from the leader's, with the same fields. */
static void follow_leader(const struct pc_sampler *sampler, const struct pc_event *leader,
                          struct perf_event_attr *attr)
{
    struct perf_event_attr leading = leader->attr.fields;
    set_samples(sampler, leader, &leading);
    attr->sample_type |= leading.sample_type;
    attr->sample_regs_user = leading.sample_regs_user;
    attr->sample_stack_user = leading.sample_stack_user;
    attr->sample_period = 0;
    attr->freq = 0;
}

void pc_sampler_shape(struct pc_sampler *sampler, const struct pc_event *event, bool leader,
                      struct perf_event_attr *attr)
{
    const struct pc_kernel_group *kernel_group = pc_plan_group_of(sampler->plan, event);
    bool carries_values = pc_kernel_group_carries_values(kernel_group);
    if (!sampler->probed)
        probe_kernel(sampler);
    /* The kernel lowers its limit when samples take too long, and then refuses what is above it. */
    if (sampler->live && sampler->events[event->index].attr.fields.freq)
        pc_sampler_follow_rate_limit(sampler);
    pc_rings_shape(&sampler->rings, attr);
    if (!(event->source.flags & PCOLLECT_EVENT_SOFTWARE)) /* it may have to wait for a counter */
        attr->read_format |= PC_FEED_TIMES;
    if (carries_values) {
        attr->sample_type |= PERF_SAMPLE_READ;
        attr->read_format |= PERF_FORMAT_GROUP;
    }
    if (leader || !carries_values)
        set_samples(sampler, event, attr);
    else
        follow_leader(sampler, kernel_group->events[0], attr);
    if (pc_event_tracks(sampler, event))
        set_tracking(sampler, attr);
    struct pc_sampled_event *sampled = &sampler->events[event->index];
    memcpy(&sampled->attr, attr,
           attr->size < sizeof sampled->attr ? attr->size : sizeof sampled->attr);
}

bool pc_sampler_sees_kernel(const struct pc_sampler *sampler)
{
    for (size_t i = 0; i < sampler->plan->events.count; i++) {
        const struct pc_event *event = sampler->plan->events.items[i];
        if (!event->attr.fields.exclude_kernel &&
            !sampler->findings->quantities[event->quantity->index].user_only)
            return true;
    }
    return false;
}

uint64_t pc_sampler_byte_rate(struct pc_sampler *sampler)
{
    uint64_t rate = 0;
    bool has_waits = false, has_unknown = false;
    for (size_t i = 0; i < sampler->plan->events.count; i++) {
        const struct pc_event *event = sampler->plan->events.items[i];
        struct perf_event_attr attr = event->attr.fields;
        set_samples(sampler, event, &attr);
        bool waits = event->quantity->item->off_cpu;
        uint64_t frequency = waits                     ? MOST_SWITCHES
                             : attr.freq               ? attr.sample_freq
                             : pc_attr_is_clock(&attr) ? PC_SECOND / attr.sample_period + 1
                                                       : 0;
        has_waits |= waits;
        has_unknown |= !frequency;
        uint64_t stack = attr.sample_type & PERF_SAMPLE_CALLCHAIN ? USUAL_STACK_SIZE : 0;
        rate += (frequency < PC_SECOND ? frequency : PC_SECOND) *
                (USUAL_SAMPLE_SIZE + stack + attr.sample_stack_user);
    }
    return has_unknown && !has_waits ? 0 : rate;
}
