/* When and where a recording was made, as perf's features. */
#include "lib/base/clock.h"
#include "lib/base/cpuset.h"
#include "lib/base/url.h"
#include "lib/recording/record_build.h"
#include "lib/recording/writer/describe.h"

#include <stdio.h>
#include <stdlib.h>

/* A feature is one record of at most 64 KB. */
enum { MOST_LISTED_CPUS = 512, LONGEST_COMMAND_LINE = 60000 };

enum kinship { SAME_PACKAGE, SAME_DIE, SAME_CORE, SAME_NODE };

static void put_text_feature(struct pc_buffer *out, enum pc_feature feature, const char *text)
{
    if (!text)
        return;
    size_t start = pc_perf_begin_feature(out, feature);
    pc_perf_put_string(out, text);
    pc_record_end(out, start, NULL);
}

static void put_number_feature(struct pc_buffer *out, enum pc_feature feature, uint64_t number)
{
    size_t start = pc_perf_begin_feature(out, feature);
    pc_put_u64(out, number);
    pc_record_end(out, start, NULL);
}

static void put_command_line(struct pc_buffer *out, const struct pcollect_capture *capture)
{
    size_t start = pc_perf_begin_feature(out, PC_FEATURE_COMMAND_LINE), count_at = out->length;
    uint32_t count = 0;
    struct pc_buffer url = {0};
    pc_put_u32(out, 0);
    for (bool fits = true; fits && count < capture->invocation_count; count++) {
        const char *word = capture->invocation[count];
        if (strstr(word, "://")) {
            url.length = 0;
            pc_url_hide_query(&url, word);
            word = pc_buffer_string(&url) ?: "...";
        }
        fits = out->length - start + strlen(word) < LONGEST_COMMAND_LINE;
        pc_perf_put_string(out, fits ? word : "...");
    }
    pc_buffer_free(&url);
    pc_perf_set_u32(out, count_at, count);
    pc_record_end(out, start, NULL);
}

static bool are_kin(const struct pcollect_capture_cpu *a, const struct pcollect_capture_cpu *b,
                    enum kinship kinship)
{
    if (kinship == SAME_NODE)
        return a->node == b->node;
    return a->package == b->package && (kinship == SAME_PACKAGE || a->die == b->die) &&
           (kinship != SAME_CORE || a->core == b->core);
}

/* Appends the list of the CPU's kin, and marks them as seen. */
static void put_kin(struct pc_buffer *out, const struct pcollect_capture *capture, int cpu,
                    enum kinship kinship, struct pc_cpuset *seen)
{
    struct pc_cpuset kin = {0};
    struct pc_buffer list = {0};
    for (int other = cpu; (size_t)other < capture->cpu_count; other++)
        if (are_kin(&capture->cpus[cpu], &capture->cpus[other], kinship))
            pc_cpuset_add(&kin, other);
    pc_cpuset_unite(seen, &kin);
    pc_cpuset_format(&kin, &list);
    pc_perf_put_string(out, pc_buffer_string(&list) ?: "");
    out->failed |= list.failed;
    pc_buffer_free(&list);
}

static uint64_t kibibytes_in(const char *meminfo, const char *key)
{
    const char *found = strstr(meminfo, key);
    return found ? strtoull(found + strlen(key), NULL, 10) : 0;
}

static void put_node(struct pc_buffer *out, const struct pcollect_host *host, int node)
{
    char path[64], meminfo[4096];
    snprintf(path, sizeof path, "devices/system/node/node%d/meminfo", node);
    if (!host || host->read_file(host, path, meminfo, sizeof meminfo) < 0)
        meminfo[0] = '\0';
    pc_put_u32(out, (uint32_t)node);
    pc_put_u64(out, kibibytes_in(meminfo, "MemTotal:"));
    pc_put_u64(out, kibibytes_in(meminfo, "MemFree:"));
}

static void put_families(struct pc_buffer *out, const struct pc_perf_description *description,
                         enum kinship kinship)
{
    const struct pcollect_capture *capture = description->capture;
    bool listed = kinship != SAME_CORE || capture->cpu_count <= MOST_LISTED_CPUS;
    struct pc_cpuset seen = {0};
    size_t count_at = out->length;
    uint32_t count = 0;
    pc_put_u32(out, 0);
    for (int cpu = 0; listed && (size_t)cpu < capture->cpu_count; cpu++) {
        if (capture->cpus[cpu].package < 0 || pc_cpuset_has(&seen, cpu))
            continue;
        if (kinship == SAME_NODE)
            put_node(out, description->host, capture->cpus[cpu].node);
        put_kin(out, capture, cpu, kinship, &seen);
        count++;
    }
    pc_perf_set_u32(out, count_at, count);
}

static void put_topology(struct pc_buffer *out, const struct pc_perf_description *description)
{
    const struct pcollect_capture *capture = description->capture;
    size_t start = pc_perf_begin_feature(out, PC_FEATURE_CPU_TOPOLOGY);
    put_families(out, description, SAME_PACKAGE);
    put_families(out, description, SAME_CORE);
    for (size_t cpu = 0; cpu < capture->cpu_count; cpu++) {
        pc_put_u32(out, (uint32_t)capture->cpus[cpu].core);
        pc_put_u32(out, (uint32_t)capture->cpus[cpu].package);
    }
    put_families(out, description, SAME_DIE);
    for (size_t cpu = 0; cpu < capture->cpu_count; cpu++)
        pc_put_u32(out, (uint32_t)capture->cpus[cpu].die);
    pc_record_end(out, start, NULL);
    start = pc_perf_begin_feature(out, PC_FEATURE_NODES);
    put_families(out, description, SAME_NODE);
    pc_record_end(out, start, NULL);
}

static void put_cpu_counts(struct pc_buffer *out, const struct pcollect_capture *capture)
{
    size_t start = pc_perf_begin_feature(out, PC_FEATURE_CPU_COUNTS);
    pc_put_u32(out, (uint32_t)capture->cpu_count);
    pc_put_u32(out, capture->cpus_online);
    pc_record_end(out, start, NULL);
}

static void put_pmus(struct pc_buffer *out, const struct pcollect_capture *capture)
{
    size_t start = pc_perf_begin_feature(out, PC_FEATURE_PMUS);
    pc_put_u32(out, (uint32_t)capture->pmu_count);
    for (size_t i = 0; i < capture->pmu_count; i++) {
        pc_put_u32(out, capture->pmus[i].type);
        pc_perf_put_string(out, capture->pmus[i].name);
    }
    pc_record_end(out, start, NULL);
}

static void put_clock(struct pc_buffer *out, const struct pc_perf_description *description)
{
    const struct pcollect_capture *capture = description->capture;
    struct timespec resolution = {0};
    clock_getres(capture->clock, &resolution);
    put_number_feature(out, PC_FEATURE_CLOCK_RESOLUTION, (uint64_t)resolution.tv_nsec);
    /* A rotated file may start months after the capture. */
    uint64_t now = description->host && !description->is_dump ? pc_clock_ns(capture->clock)
                                                              : capture->clock_ns;
    size_t start = pc_perf_begin_feature(out, PC_FEATURE_CLOCK_ANCHOR);
    pc_put_u32(out, 1); /* the version */
    pc_put_u32(out, (uint32_t)capture->clock);
    pc_put_u64(out, capture->wall_ns + (now - capture->clock_ns));
    pc_put_u64(out, now);
    pc_record_end(out, start, NULL);
}

static void put_build_id(struct pc_buffer *out, const struct pcollect_build_id *id)
{
    uint16_t mode = id->kernel ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER;
    size_t start = pc_record_begin(out, PC_RECORD_BUILD_ID, mode | PC_BUILD_ID_HAS_LENGTH);
    pc_put_u32(out, (uint32_t)-1); /* the host, not a guest */
    pc_buffer_append(out, id->bytes, sizeof id->bytes);
    pc_buffer_append(out, (uint8_t[4]){id->length}, 4);
    pc_put_text(out, id->path);
    pc_record_end(out, start, NULL);
}

void pc_perf_describe_machine(struct pc_buffer *out, const struct pc_perf_description *description)
{
    const struct pcollect_capture *capture = description->capture;
    put_text_feature(out, PC_FEATURE_HOSTNAME, capture->hostname);
    put_text_feature(out, PC_FEATURE_KERNEL_RELEASE, capture->kernel_release);
    put_text_feature(out, PC_FEATURE_WRITER, capture->writer);
    put_text_feature(out, PC_FEATURE_ARCHITECTURE, capture->architecture);
    if (capture->cpu_count)
        put_cpu_counts(out, capture);
    put_text_feature(out, PC_FEATURE_CPU_MODEL, capture->cpu_model);
    put_text_feature(out, PC_FEATURE_CPU_ID, capture->cpu_id);
    put_number_feature(out, PC_FEATURE_MEMORY, capture->memory_bytes / 1024);
    put_command_line(out, capture);
    if (capture->cpus)
        put_topology(out, description);
    if (capture->pmu_count)
        put_pmus(out, capture);
    if (capture->clock_ns)
        put_clock(out, description);
    for (size_t i = 0; i < capture->build_id_count; i++)
        put_build_id(out, &capture->build_ids[i]);
}
