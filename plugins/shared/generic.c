#include "plugins/shared/generic.h"

void pc_describe_software(uint64_t config, struct pcollect_event *event)
{
    event->flags |= PCOLLECT_EVENT_SOFTWARE;
    if (config == PERF_COUNT_SW_CPU_CLOCK || config == PERF_COUNT_SW_TASK_CLOCK)
        event->unit = "ns";
    if (config == PERF_COUNT_SW_CONTEXT_SWITCHES || config == PERF_COUNT_SW_CPU_MIGRATIONS ||
        config == PERF_COUNT_SW_CGROUP_SWITCHES)
        event->flags |= PCOLLECT_EVENT_KERNEL_ONLY;
}

/* Intel's topdown-* events are parts of the slots counter: event 0 with a umask from 0x80 up. */
void pc_describe_topdown(struct pc_pmus *pmus, struct pcollect_event *event)
{
    uint64_t config = event->attr->config;
    bool slots = config == 0x400, part = (config & ~0x700ULL) == 0x8000;
    if (event->attr->type == PERF_TYPE_RAW && (slots || part) &&
        pc_pmu_file(pmus, event->pmu, "events/slots"))
        event->flags |= slots ? PCOLLECT_EVENT_LEADS : PCOLLECT_EVENT_FOLLOWS;
}

int pc_claim_on_core(struct pc_pmus *pmus, const char *pmu, struct pc_generic generic,
                     struct pcollect_event_sink *sink)
{
    struct perf_event_attr attr = {
        .size = sizeof(attr), .type = generic.type, .config = generic.config};
    struct pcollect_event event = {.pmu = pmu, .attr = &attr, .cpus = pc_pmu_cpus(pmus, pmu)};
    if (event.cpus) {
        uint32_t type;
        int result = pc_pmu_type(pmus, pmu, &type);
        if (result < 0)
            return result;
        event.flags |= PCOLLECT_EVENT_PMU_CPUS;
        if (generic.type == PERF_TYPE_RAW)
            attr.type = type;
        else
            attr.config |= (uint64_t)type << PERF_PMU_TYPE_SHIFT;
    }
    pc_describe_topdown(pmus, &event);
    return pc_claim(sink, &event);
}

int pc_explain_pmu_event(void *state, const struct pcollect_event *event, int code)
{
    struct pc_pmus *pmus = state;
    const struct pcollect_host *host = pmus->host;
    uint32_t type = event->attr->type;
    bool generic = type == PERF_TYPE_HARDWARE || type == PERF_TYPE_HW_CACHE;
    if (!generic && type != PERF_TYPE_RAW)
        return 0;
    /* Whatever else the kernel complains of, no permission or flag would make this work. */
    if (!pc_pmus_cores(pmus).count)
        return pc_pmus_result(pmus, pc_fail_without_pmu(pmus));
    if (generic && code == -ENOENT)
        return host->fail(host, -ENODEV, "PMU '%s' has no counter for this generic event",
                          event->pmu);
    if (code == -EINVAL && (event->flags & PCOLLECT_EVENT_FOLLOWS))
        return host->fail(host, -ENODEV,
                          "a topdown event is a part of slots, and cannot be sampled: count slots "
                          "too, with the same modifiers and in any braces that it is in");
    return 0;
}
