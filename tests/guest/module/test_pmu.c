/*
 * Uncore PMUs whose counts a test can predict. docs/testing.md lists the events.
 *
 * Time is in ticks: each run of `ls` is one, and writing N to the `tick` parameter adds N. In each
 * tick an event counts code * (box + 1) * (package + 1), where the code is umask << 8 | event, so
 * a wrong encoding, box or package each give a wrong count.
 */
#include <linux/cpuhotplug.h>
#include <linux/module.h>
#include <linux/perf_event.h>
#include <linux/tracepoint.h>

#define COUNTERS 2
#define PACKAGES 8
#define CODE_CLOCK 0xfe /* counts nanoseconds, for multiplexing */
#define CODE_LEVEL 0xfd /* a gauge: the `level` parameter in place of code * ticks */

struct box {
    struct pmu pmu;
    const char *name;
    const struct attribute_group **attributes;
    int number;
    bool every_cpu; /* each CPU has its own view of its package's counters */
    atomic_t busy[PACKAGES];
};

static atomic64_t ticks;
static unsigned long level;
static cpumask_t readers; /* one CPU of each package */
static struct tracepoint *exec_tracepoint;

static int add_ticks(const char *text, const struct kernel_param *parameter)
{
    u64 count;
    int status = kstrtou64(text, 0, &count);

    if (!status)
        atomic64_add(count, &ticks);
    return status;
}

static const struct kernel_param_ops tick_operations = {.set = add_ticks};
module_param_cb(tick, &tick_operations, NULL, 0200);
module_param(level, ulong, 0644);

static void on_exec(void *data, struct task_struct *task, pid_t pid, struct linux_binprm *program)
{
    if (!strcmp(task->comm, "ls"))
        atomic64_inc(&ticks);
}

static struct box *box_of(struct perf_event *event)
{
    return container_of(event->pmu, struct box, pmu);
}

static u64 code_of(struct perf_event *event)
{
    return (event->attr.config & 0xffff) | (event->attr.config >> 32 & 0xf) << 16;
}

static u64 hardware_value(struct perf_event *event)
{
    u64 weight = (box_of(event)->number + 1) * (topology_physical_package_id(event->cpu) + 1);

    if (code_of(event) == CODE_CLOCK)
        return ktime_get_mono_fast_ns();
    if (code_of(event) == CODE_LEVEL)
        return weight * READ_ONCE(level);
    return weight * code_of(event) * atomic64_read(&ticks);
}

static void read_event(struct perf_event *event)
{
    u64 now = hardware_value(event);

    if (code_of(event) == CODE_LEVEL)
        local64_set(&event->count, now);
    else
        local64_add(now - local64_xchg(&event->hw.prev_count, now), &event->count);
}

static void start_event(struct perf_event *event, int flags)
{
    local64_set(&event->hw.prev_count, hardware_value(event));
    event->hw.state = 0;
}

static void stop_event(struct perf_event *event, int flags)
{
    if (!(event->hw.state & PERF_HES_STOPPED))
        read_event(event);
    event->hw.state = PERF_HES_STOPPED | PERF_HES_UPTODATE;
}

static atomic_t *busy_counters(struct perf_event *event)
{
    return &box_of(event)->busy[topology_physical_package_id(event->cpu)];
}

static int add_event(struct perf_event *event, int flags)
{
    if (!atomic_add_unless(busy_counters(event), 1, box_of(event)->every_cpu ? -1 : COUNTERS))
        return -EAGAIN;
    event->hw.state = PERF_HES_STOPPED | PERF_HES_UPTODATE;
    if (flags & PERF_EF_START)
        start_event(event, flags);
    return 0;
}

static void remove_event(struct perf_event *event, int flags)
{
    stop_event(event, PERF_EF_UPDATE);
    atomic_dec(busy_counters(event));
}

/* More than there are if the member belongs to another box. */
static int counters_for(struct perf_event *member, struct pmu *pmu)
{
    if (member->pmu == pmu)
        return 1;
    return is_software_event(member) ? 0 : COUNTERS + 1;
}

static bool group_fits(struct perf_event *event)
{
    struct perf_event *leader = event->group_leader, *member;
    int needed;

    if (leader == event)
        return true;
    needed = 1 + counters_for(leader, event->pmu);
    list_for_each_entry(member, &leader->sibling_list, sibling_list)
    {
        needed += counters_for(member, event->pmu);
    }
    return needed <= COUNTERS;
}

static unsigned reader_for(unsigned cpu)
{
    return cpumask_any_and(&readers, topology_core_cpumask(cpu));
}

static int init_event(struct perf_event *event)
{
    if (event->attr.type != event->pmu->type)
        return -ENOENT;
    if (event->cpu < 0 || is_sampling_event(event) || !group_fits(event))
        return -EINVAL;
    if (box_of(event)->every_cpu)
        return 0;
    /* As Intel's driver does: so opening on every CPU counts each package several times. */
    if (reader_for(event->cpu) >= nr_cpu_ids)
        return -ENODEV;
    event->cpu = reader_for(event->cpu);
    return 0;
}

static ssize_t cpumask_show(struct device *device, struct device_attribute *attribute, char *text)
{
    struct box *box = container_of((struct pmu *)dev_get_drvdata(device), struct box, pmu);

    return cpumap_print_to_pagebuf(true, text, box->every_cpu ? cpu_online_mask : &readers);
}
static DEVICE_ATTR_RO(cpumask);

#define TEXT_FILE(name, text)                                                                      \
    (&(struct perf_pmu_events_attr){.attr = {{name, 0444}, perf_event_sysfs_show},                 \
                                    .event_str = text}                                             \
          .attr.attr)
#define FOLDER(folder, ...)                                                                        \
    (&(struct attribute_group){.name = folder, .attrs = (struct attribute *[]){__VA_ARGS__, NULL}})
#define ATTRIBUTES(...)                                                                            \
    {                                                                                              \
        FOLDER(NULL, &dev_attr_cpumask.attr),                                                      \
            FOLDER("format", TEXT_FILE("event", "config:0-7"),                                     \
                   TEXT_FILE("umask", "config:8-15,32-35")),                                       \
            FOLDER("events", __VA_ARGS__), NULL                                                    \
    }

static const struct attribute_group *plain_attributes[] =
    ATTRIBUTES(TEXT_FILE("cycle", "event=0xff"), TEXT_FILE("clock", "event=0xfe"));

static const struct attribute_group *family_attributes[] =
    ATTRIBUTES(TEXT_FILE("cycle", "event=0xff"), TEXT_FILE("clock", "event=0xfe"),
               TEXT_FILE("bytes", "event=0x01"), TEXT_FILE("bytes.scale", "6.103515625e-5"),
               TEXT_FILE("bytes.unit", "MiB"), TEXT_FILE("wide", "event=0x02,umask=0x301"),
               TEXT_FILE("level", "event=0xfd"), TEXT_FILE("level.snapshot", "1"));

static const struct attribute_group *package_attributes[] =
    ATTRIBUTES(TEXT_FILE("energy", "event=0x01"), TEXT_FILE("energy.per-pkg", "1"));

static struct box boxes[] = {
    {.name = "uncore", .attributes = plain_attributes},
    {.name = "uncore_test_0", .attributes = family_attributes},
    {.name = "uncore_test_1", .attributes = family_attributes, .number = 1},
    {.name = "test_package", .attributes = package_attributes, .every_cpu = true},
};

static int cpu_arrives(unsigned cpu)
{
    if (reader_for(cpu) >= nr_cpu_ids)
        cpumask_set_cpu(cpu, &readers);
    return 0;
}

/* As real drivers do, hands the package's events to another of its CPUs. */
static int cpu_leaves(unsigned cpu)
{
    unsigned heir = cpumask_any_but(topology_core_cpumask(cpu), cpu);
    size_t i;

    if (!cpumask_test_and_clear_cpu(cpu, &readers) || heir >= nr_cpu_ids)
        return 0;
    cpumask_set_cpu(heir, &readers);
    for (i = 0; i < ARRAY_SIZE(boxes); i++)
        if (!boxes[i].every_cpu)
            perf_pmu_migrate_context(&boxes[i].pmu, cpu, heir);
    return 0;
}

static int register_box(struct box *box)
{
    box->pmu = (struct pmu){.module = THIS_MODULE,
                            .attr_groups = box->attributes,
                            .task_ctx_nr = perf_invalid_context,
                            .capabilities = PERF_PMU_CAP_NO_EXCLUDE,
                            .event_init = init_event,
                            .add = add_event,
                            .del = remove_event,
                            .start = start_event,
                            .stop = stop_event,
                            .read = read_event};
    return perf_pmu_register(&box->pmu, box->name, -1);
}

static void find_exec_tracepoint(struct tracepoint *tracepoint, void *data)
{
    if (!strcmp(tracepoint->name, "sched_process_exec"))
        exec_tracepoint = tracepoint;
}

/* Nothing is ever undone: the module cannot be unloaded, and a failure here ends the guest. */
static int __init start_module(void)
{
    int status =
        cpuhp_setup_state(CPUHP_AP_ONLINE_DYN, "perf/test:online", cpu_arrives, cpu_leaves);
    size_t i;

    for (i = 0; i < ARRAY_SIZE(boxes) && status >= 0; i++)
        status = register_box(&boxes[i]);
    for_each_kernel_tracepoint(find_exec_tracepoint, NULL);
    return status < 0 ? status : tracepoint_probe_register(exec_tracepoint, on_exec, NULL);
}

module_init(start_module);
MODULE_DESCRIPTION("Uncore PMUs with predictable counts");
MODULE_LICENSE("Dual MIT/GPL");
