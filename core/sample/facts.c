/* When and where a capture is made. A fact that the machine does not give is left out. */
#include "core/sample/state.h"
#include "lib/base/build_id.h"
#include "lib/base/clock.h"
#include "lib/base/file.h"
#include "lib/base/modules.h"
#include "lib/base/number.h"
#include "lib/recording/capture.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/sysinfo.h>
#include <sys/utsname.h>
#include <unistd.h>

struct facts {
    struct pc_context *context;
    struct pc_arena *arena;
    struct pcollect_capture *capture;
    PC_VECTOR(struct pcollect_capture_pmu) pmus;
    PC_VECTOR(struct pcollect_build_id) build_ids;
    bool failed;
};

static void *check(struct facts *facts, void *memory)
{
    facts->failed |= !memory;
    return memory;
}

static char *keep(struct facts *facts, const char *text)
{
    return check(facts, pc_arena_strdup(facts->arena, text));
}

/* The value in a line such as "model name\t: VALUE", or NULL. */
static const char *cpuinfo_value(struct facts *facts, const char *text, const char *key)
{
    for (const char *line = text; line; line = strchr(line, '\n') ? strchr(line, '\n') + 1 : NULL) {
        if (strncmp(line, key, strlen(key)) != 0)
            continue;
        const char *rest = line + strlen(key) + strspn(line + strlen(key), " \t");
        if (strncmp(rest, ": ", 2) == 0)
            return check(facts, pc_arena_strndup(facts->arena, rest + 2, strcspn(rest + 2, "\n")));
    }
    return NULL;
}

static void describe_processor(struct facts *facts)
{
    struct pcollect_capture *capture = facts->capture;
    char text[1024] = ""; /* the kernel takes its time over each further CPU */
    int fd = open("/proc/cpuinfo", O_RDONLY | O_CLOEXEC);
    if (fd >= 0 && read(fd, text, sizeof text - 1) < 0)
        text[0] = '\0';
    pc_close(&fd);
    capture->cpu_model =
        cpuinfo_value(facts, text, "model name") ?: cpuinfo_value(facts, text, "cpu");
    const char *vendor = cpuinfo_value(facts, text, "vendor_id");
    const char *family = cpuinfo_value(facts, text, "cpu family");
    const char *model = cpuinfo_value(facts, text, "model");
    const char *stepping = cpuinfo_value(facts, text, "stepping");
    if (vendor && family && model && stepping)
        capture->cpu_id = check(
            facts, pc_arena_printf(facts->arena, "%s,%s,%s,%s", vendor, family, model, stepping));
    else if (pc_sysfs_read_text(&facts->context->sysfs,
                                "devices/system/cpu/cpu0/regs/identification/midr_el1", text,
                                sizeof text) > 0)
        capture->cpu_id = keep(facts, text);
}

static void describe_host(struct facts *facts)
{
    struct pcollect_capture *capture = facts->capture;
    struct utsname names;
    struct sysinfo machine;
    capture->writer = "pcollect " PCOLLECT_VERSION;
    if (uname(&names) == 0) {
        capture->hostname = keep(facts, names.nodename);
        capture->kernel_release = keep(facts, names.release);
        capture->architecture = keep(facts, names.machine);
    }
    if (sysinfo(&machine) == 0)
        capture->memory_bytes = (uint64_t)machine.totalram * machine.mem_unit;
    capture->clock = CLOCK_MONOTONIC;
    pc_capture_anchor_clock(capture);
}

static int id_of(struct pc_topology *topology, int cpu, enum pc_level level)
{
    int id = pc_cpuset_has(&topology->online, cpu) ? pc_topology_id(topology, cpu, level) : -1;
    return id < 0 ? -1 : id;
}

static void describe_cpus(struct facts *facts)
{
    struct pc_topology *topology = &facts->context->topology;
    struct pcollect_capture *capture = facts->capture;
    struct pc_cpuset present = *pc_topology_present(topology);
    pc_cpuset_unite(&present, &topology->online);
    PC_EACH_CPU (cpu, &present)
        capture->cpu_count = (size_t)cpu + 1;
    capture->cpus_online = (unsigned)pc_cpuset_count(&topology->online);
    struct pcollect_capture_cpu *cpus =
        check(facts, PC_NEW(facts->arena, struct pcollect_capture_cpu, capture->cpu_count));
    for (int cpu = 0; cpus && (size_t)cpu < capture->cpu_count; cpu++)
        cpus[cpu] = (struct pcollect_capture_cpu){.core = id_of(topology, cpu, PC_LEVEL_CORE),
                                                  .die = id_of(topology, cpu, PC_LEVEL_DIE),
                                                  .package = id_of(topology, cpu, PC_LEVEL_PACKAGE),
                                                  .node = id_of(topology, cpu, PC_LEVEL_NODE)};
    capture->cpus = cpus;
}

static int add_pmu(void *context, const char *name)
{
    struct facts *facts = context;
    char path[PATH_MAX], text[32];
    uint64_t type;
    snprintf(path, sizeof path, PC_PMU_DIRECTORY "/%s/type", name);
    if (pc_sysfs_read_text(&facts->context->sysfs, path, text, sizeof text) > 0 &&
        pc_parse_u64(text, &type) == 0)
        facts->failed |= PC_PUSH(&facts->pmus, (struct pcollect_capture_pmu){keep(facts, name),
                                                                             (uint32_t)type}) < 0;
    return 0;
}

static void add_build_id(struct facts *facts, const char *notes, const char *name)
{
    struct pcollect_build_id id = {.kernel = true};
    int fd = pc_sysfs_open(&facts->context->sysfs, notes);
    id.length = fd < 0 ? 0 : (uint8_t)pc_build_id_of_notes(fd, id.bytes);
    pc_close(&fd);
    if (id.length) {
        id.path = keep(facts, name);
        facts->failed |= PC_PUSH(&facts->build_ids, id) < 0;
    }
}

static int add_module_build_id(void *facts, const char *module, uint64_t start, uint64_t size)
{
    char notes[PATH_MAX];
    (void)start;
    (void)size;
    snprintf(notes, sizeof notes, "module/%.*s/notes/.note.gnu.build-id", (int)strlen(module) - 2,
             module + 1);
    add_build_id(facts, notes, module);
    return 0;
}

static void describe_run(struct facts *facts, const struct pc_settings *settings)
{
    struct pcollect_capture *capture = facts->capture;
    struct pcollect_label *labels =
        check(facts, PC_NEW(facts->arena, struct pcollect_label, settings->label_count + 1));
    for (size_t i = 0; labels && i < settings->label_count; i++)
        labels[capture->label_count++] = (struct pcollect_label){
            keep(facts, settings->labels[i].name), keep(facts, settings->labels[i].value)};
    capture->labels = labels;
    capture->invocation = facts->context->options.invocation;
    while (capture->invocation && capture->invocation[capture->invocation_count])
        capture->invocation_count++;
}

int pc_capture_describe_machine(struct pc_live_capture *live, const struct pc_settings *settings)
{
    struct pc_context *context = live->context;
    struct pc_arena *arena = &live->arena;
    struct pcollect_capture *capture = live->capture;
    struct facts facts = {.context = context, .arena = arena, .capture = capture};
    bool in_kernel = false;
    for (size_t i = 0; i < live->samplers.count; i++)
        in_kernel |= pc_sampler_sees_kernel(live->samplers.items[i]);
    describe_host(&facts);
    describe_processor(&facts);
    describe_cpus(&facts);
    describe_run(&facts, settings);
    pc_sysfs_list(&context->sysfs, PC_PMU_DIRECTORY, add_pmu, &facts);
    add_build_id(&facts, "kernel/notes", PC_KERNEL_NAME);
    facts.failed |= in_kernel && pc_visit_modules(add_module_build_id, &facts) < 0;
    if ((capture->pmu_count = facts.pmus.count))
        capture->pmus = check(&facts, PC_KEEP(arena, &facts.pmus));
    if ((capture->build_id_count = facts.build_ids.count))
        capture->build_ids = check(&facts, PC_KEEP(arena, &facts.build_ids));
    free(facts.pmus.items);
    free(facts.build_ids.items);
    return facts.failed ? -ENOMEM : 0;
}
