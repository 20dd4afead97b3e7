#include "tests/unit/engine/rig.h"

#include "core/engine/engine.h"
#include "core/engine/group.h"

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

struct rig rig;

void rig_file(const char *path, const char *text)
{
    char full[512];
    snprintf(full, sizeof(full), "%s/%s", rig.sysfs, path);
    for (char *slash = full; (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        mkdir(full, 0700);
        *slash = '/';
    }
    FILE *file = fopen(full, "we");
    assert_non_null(file);
    fprintf(file, "%s\n", text);
    fclose(file);
}

void rig_pmu(const char *pmu, const char *file, const char *text)
{
    char path[256];
    snprintf(path, sizeof(path), PC_PMU_DIRECTORY "/%s/%s", pmu, file);
    rig_file(path, text);
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
    (void)status, (void)type, (void)place;
    return remove(path);
}

static int remove_tree(const char *relative)
{
    char path[256];
    snprintf(path, sizeof(path), "%s%s", rig.sysfs, relative);
    return nftw(path, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

void rig_make_hybrid(void)
{
    remove_tree("/" PC_PMU_DIRECTORY "/cpu");
    rig_pmu("cpu_core", "type", "4");
    rig_pmu("cpu_core", "cpus", "0-3");
    rig_pmu("cpu_atom", "type", "8");
    rig_pmu("cpu_atom", "cpus", "4-7");
}

int rig_setup(void **state)
{
    (void)state;
    memset(&kernel, 0, sizeof(kernel));
    memset(&rig, 0, sizeof(rig));
    snprintf(rig.sysfs, sizeof(rig.sysfs), P_tmpdir "/pcollect-rig-XXXXXX");
    if (!mkdtemp(rig.sysfs))
        return -1;
    rig_file("devices/system/cpu/online", "0-7");
    for (int cpu = 0; cpu < 8; cpu++) {
        char path[128], core[] = {(char)('0' + cpu % 4), '\0'};
        snprintf(path, sizeof(path), "devices/system/cpu/cpu%d/topology/physical_package_id", cpu);
        rig_file(path, cpu < 4 ? "0" : "1");
        snprintf(path, sizeof(path), "devices/system/cpu/cpu%d/topology/core_id", cpu);
        rig_file(path, core);
    }
    rig_pmu("cpu", "type", "4");
    rig_pmu("software", "type", "1");
    return 0;
}

int rig_teardown(void **state)
{
    (void)state;
    pcollect_engine_free(rig.engine);
    for (size_t i = 0; i < kernel.count; i++)
        if (kernel.events[i].open)
            return -1;
    return remove_tree("");
}

static void keep_counts(void *context, const struct pcollect_counts *counts)
{
    (void)context;
    for (size_t i = 0; i < counts->reading_count && rig.count < MOST_READINGS; i++) {
        struct rig_reading *kept = &rig.readings[rig.count++];
        kept->reading = counts->readings[i];
        kept->scope = *kept->reading.scope;
        snprintf(kept->name, sizeof(kept->name), "%s", kept->reading.quantity->name);
    }
}

static void keep_log(void *context, enum pcollect_log_level level, const char *message)
{
    size_t length = strlen(rig.log);
    (void)context, (void)level;
    snprintf(rig.log + length, sizeof(rig.log) - length, "%s\n", message);
}

static int resolve(void *state, const struct pcollect_spec *spec, struct pcollect_event_sink *sink)
{
    struct perf_event_attr attr = {.size = sizeof(attr), .type = PERF_TYPE_RAW};
    struct pcollect_event event = {.size = sizeof(event), .pmu = "cpu"};
    (void)state;
    if (strcmp(spec->name, "device32") == 0) {
        event.counter_bits = 32;
    } else if (strncmp(spec->name, "hw", 2) == 0) {
        attr.config = strtoul(spec->name + 2, NULL, 10);
        event.attr = &attr;
        event.flags = attr.config == SCRIPTED_LEADER     ? PCOLLECT_EVENT_LEADS
                      : attr.config == SCRIPTED_FOLLOWER ? PCOLLECT_EVENT_FOLLOWS
                                                         : 0;
    } else {
        return PCOLLECT_NOT_MINE;
    }
    return sink->emit(sink, &event) ?: PCOLLECT_CLAIMED;
}

static int open_device(void *state, const struct pcollect_event *event, int cpu, void **counter)
{
    (void)state, (void)event, (void)cpu;
    *counter = &rig.device_value;
    return 0;
}

static int read_device(void *state, void *counter, uint64_t *value)
{
    (void)state;
    *value = *(const uint64_t *)counter;
    return rig.device_result;
}

int rig_try_start(const char *text)
{
    static const struct pcollect_source source = {
        .size = sizeof(source), .resolve = resolve, .open = open_device, .read = read_device};
    static const struct pcollect_plugin plugin = {
        .abi = PCOLLECT_ABI, .size = sizeof(plugin), .name = "rig", .source = &source};
    struct pcollect_options options = {
        .size = sizeof(options),
        .sysfs_root = rig.probing ? NULL : rig.sysfs,
        .plugin_directory = TEST_PLUGIN_DIRECTORY,
        .plugins = (const struct pcollect_plugin *const[]){&plugin, NULL},
        .command = rig.with_command ? (const char *const[]){"true", NULL} : NULL,
        .on_counts = keep_counts,
        .on_log = keep_log,
    };
    struct pcollect_config *config;
    assert_int_equal(pcollect_config_new(&config, NULL), 0);
    int result = pcollect_config_parse(config, text, &rig.error)
                     ?: pcollect_engine_new(&rig.engine, config, &options, &rig.error);
    pcollect_config_free(config);
    if (result < 0)
        return result;
    /* Nothing real is opened, so the made-up machine can pass for this one. */
    rig.engine->context.sysfs.live = true;
    return pcollect_engine_start(rig.engine, &rig.error);
}

void rig_start(const char *config)
{
    assert_string_equal(rig_try_start(config) < 0 ? rig.error.message : "", "");
    pc_engine_commit(rig.engine);
}

void rig_tick(void)
{
    rig.count = 0;
    for (size_t i = 0; i < rig.engine->setup.group_count; i++)
        pc_group_end(rig.engine->setup.groups[i], false);
}

const struct pcollect_reading *rig_reading(const char *name)
{
    size_t i = 0;
    while (i < rig.count && strcmp(rig.readings[i].name, name) != 0)
        i++;
    assert_string_equal(i < rig.count ? name : "no such reading", name);
    return &rig.readings[i].reading;
}

void rig_expect(const char *name, uint64_t count, enum pcollect_status status)
{
    assert_string_equal(pcollect_status_name(rig_reading(name)->status),
                        pcollect_status_name(status));
    assert_int_equal(rig_reading(name)->count, count);
}
