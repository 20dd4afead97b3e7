/* perf's features: the sections, or in a pipe the records, that describe a recording. */
#include "lib/base/cpuset.h"
#include "lib/recording/reader/description.h"
#include "lib/recording/tracefmt.h"

#include <errno.h>
#include <stdlib.h>

enum { MOST_PMUS = 4096 };

static struct pc_bytes take_string(struct pc_bytes *bytes)
{
    return pc_take_part(bytes, pc_take_u32(bytes));
}

static const char *keep_string(struct pc_description *description, struct pc_bytes *bytes)
{
    struct pc_bytes text = take_string(bytes);
    return text.left && *text.next ? pc_description_keep(description, text) : NULL;
}

/* A count of things that take at least four bytes each. */
static uint32_t take_count(struct pc_bytes *bytes)
{
    uint32_t count = pc_take_u32(bytes);
    bytes->overrun |= count > bytes->left / sizeof(uint32_t);
    return bytes->overrun ? 0 : count;
}

static void skip_strings(struct pc_bytes *bytes)
{
    for (uint32_t count = take_count(bytes); count; count--)
        take_string(bytes);
}

static void read_writer(struct pc_description *description, struct pc_bytes *bytes)
{
    const char *version = keep_string(description, bytes);
    if (version && strncmp(version, "pcollect", strlen("pcollect")) != 0 &&
        strncmp(version, "simpleperf", strlen("simpleperf")) != 0) {
        version = pc_arena_printf(&description->arena, "perf %s", version);
        description->out_of_memory |= !version;
    }
    description->capture.writer = version;
}

static void read_cpu_counts(struct pc_description *description, struct pc_bytes *bytes)
{
    uint32_t present = pc_take_u32(bytes), online = pc_take_u32(bytes);
    bytes->overrun |= present > PC_MAX_CPUS;
    if (bytes->overrun || description->cpus)
        return;
    description->capture.cpu_count = present;
    description->capture.cpus_online = online;
}

static struct pcollect_capture_cpu *cpus_of(struct pc_description *description)
{
    size_t size = description->capture.cpu_count * sizeof *description->cpus;
    if (!description->cpus && size) {
        description->cpus = malloc(size);
        description->out_of_memory |= !description->cpus;
        if (description->cpus)
            memset(description->cpus, -1, size);
    }
    return description->cpus;
}

/* The ids came after the lists with perf 4.4, and the dies with 5.3. */
static void read_topology(struct pc_description *description, struct pc_bytes *bytes)
{
    size_t count = description->capture.cpu_count;
    skip_strings(bytes);
    skip_strings(bytes);
    struct pcollect_capture_cpu *cpus = bytes->left >= count * 8 ? cpus_of(description) : NULL;
    for (size_t cpu = 0; cpus && cpu < count; cpu++) {
        cpus[cpu].core = (int)pc_take_u32(bytes);
        cpus[cpu].package = (int)pc_take_u32(bytes);
    }
    if (!cpus || bytes->left < 8 + count * 4)
        return;
    skip_strings(bytes);
    for (size_t cpu = 0; cpu < count; cpu++)
        cpus[cpu].die = (int)pc_take_u32(bytes);
}

static void read_nodes(struct pc_description *description, struct pc_bytes *bytes)
{
    struct pcollect_capture_cpu *cpus = cpus_of(description);
    uint32_t count = take_count(bytes);
    for (uint32_t i = 0; cpus && i < count && i < PC_MAX_CPUS; i++) {
        struct pc_cpuset members;
        int node = (int)pc_take_u32(bytes);
        pc_take_bytes(bytes, 2 * sizeof(uint64_t)); /* its memory */
        const char *list = keep_string(description, bytes);
        if (!list || pc_cpuset_parse(&members, list) < 0)
            continue;
        PC_EACH_CPU (cpu, &members)
            if ((size_t)cpu < description->capture.cpu_count)
                cpus[cpu].node = node;
    }
}

static void read_command_line(struct pc_description *description, struct pc_bytes *bytes)
{
    uint32_t count = take_count(bytes);
    const char **words = PC_NEW(&description->arena, const char *, count + 1);
    description->out_of_memory |= !words;
    for (uint32_t i = 0; words && i < count; i++)
        words[i] = keep_string(description, bytes) ?: "";
    description->capture.invocation = words;
    description->capture.invocation_count = words && !bytes->overrun ? count : 0;
}

static void read_pmus(struct pc_description *description, struct pc_bytes *bytes)
{
    for (uint32_t count = take_count(bytes); count && !bytes->overrun; count--) {
        struct pcollect_capture_pmu pmu = {.type = pc_take_u32(bytes)};
        if ((pmu.name = keep_string(description, bytes)) && description->pmus.count < MOST_PMUS)
            description->out_of_memory |= PC_PUSH(&description->pmus, pmu) < 0;
    }
    description->changed = true;
}

static void read_event_names(struct pc_description *description, struct pc_bytes *bytes)
{
    uint32_t count = take_count(bytes), attr_size = pc_take_u32(bytes);
    for (uint32_t i = 0; i < count && !bytes->overrun; i++) {
        pc_take_bytes(bytes, attr_size);
        uint32_t id_count = pc_take_u32(bytes);
        const char *name = keep_string(description, bytes);
        struct pc_bytes ids = pc_take_part(bytes, (uint64_t)id_count * sizeof(uint64_t));
        struct pc_read_event *read =
            id_count ? pc_description_find(description, pc_take_u64(&ids)) : NULL;
        if (!read && count == description->events.count)
            read = (struct pc_read_event *)description->events.items[i];
        if (read && name)
            read->name = name;
    }
    description->changed = true;
}

static void join_group(struct pc_description *description, size_t first, size_t count,
                       const char *name)
{
    struct pcollect_capture_event **events =
        (struct pcollect_capture_event **)description->events.items + first;
    for (size_t i = 0; i < count; i++)
        if (events[i]->member_count != 1)
            return;
    if (!name || name[0] == '{') /* perf's "{anon_group}" */
        name = pc_arena_printf(&description->arena, "group%zu", ++description->unnamed_groups);
    description->out_of_memory |= !name;
    for (size_t i = 0; i < count; i++) {
        events[i]->leader = events[0];
        events[i]->member_count = i ? 0 : count;
        events[i]->group = name;
    }
}

static void read_groups(struct pc_description *description, struct pc_bytes *bytes)
{
    for (uint32_t count = take_count(bytes); count && !bytes->overrun; count--) {
        const char *name = keep_string(description, bytes);
        uint64_t first = pc_take_u32(bytes), members = pc_take_u32(bytes);
        bytes->overrun |= first + members > description->events.count;
        if (!bytes->overrun && members > 1)
            join_group(description, (size_t)first, (size_t)members, name);
    }
    description->changed = true;
}

static void read_clock_anchor(struct pcollect_capture *capture, struct pc_bytes *bytes)
{
    if (pc_take_u32(bytes) != 1) /* the version */
        return;
    capture->clock = (int)pc_take_u32(bytes);
    capture->wall_ns = pc_take_u64(bytes);
    capture->clock_ns = pc_take_u64(bytes);
}

int pc_description_add_build_id(struct pc_description *description, uint16_t misc,
                                struct pc_bytes body)
{
    struct pcollect_build_id id = {.kernel = (misc & PERF_RECORD_MISC_CPUMODE_MASK) ==
                                             PERF_RECORD_MISC_KERNEL};
    pc_take_u32(&body); /* the machine's pid */
    const uint8_t *bytes = pc_take_bytes(&body, sizeof id.bytes + 4);
    if (!bytes)
        return -EBADMSG;
    memcpy(id.bytes, bytes, sizeof id.bytes);
    id.length = misc & PC_BUILD_ID_HAS_LENGTH ? bytes[sizeof id.bytes] : sizeof id.bytes;
    if (id.length > sizeof id.bytes)
        return -EBADMSG;
    id.path = pc_description_keep(description, body);
    return id.path ? PC_PUSH(&description->build_ids, id) : -ENOMEM;
}

static int read_build_ids(struct pc_description *description, struct pc_bytes *bytes)
{
    struct perf_event_header header;
    int result = 0;
    while (result == 0 && bytes->left >= sizeof header) {
        header = pc_take_header(bytes);
        result = pc_description_add_build_id(
            description, header.misc, pc_take_part(bytes, (uint64_t)header.size - sizeof header));
    }
    return result;
}

static int add_format(struct pc_description *description, const char *system, struct pc_bytes text)
{
    struct pc_read_format *format = PC_NEW(&description->arena, struct pc_read_format, 1);
    struct pc_arena scratch = {0};
    struct pc_trace_format parsed;
    if (!format || !(format->text = pc_description_keep(description, text)))
        return -ENOMEM;
    int result = pc_trace_format_parse(&scratch, format->text, &parsed);
    if (result == 0) {
        format->id = parsed.id;
        format->tracepoint = pc_arena_printf(&description->arena, "%.256s:%s", system, parsed.name);
        result = format->tracepoint
                     ? pc_map_put(&description->formats, &format->id, sizeof format->id, format)
                     : -ENOMEM;
    }
    pc_arena_free(&scratch);
    return result;
}

static int add_system(struct pc_description *description, const char *system,
                      struct pc_bytes *bytes)
{
    int result = 0;
    for (uint32_t count = take_count(bytes); count && result == 0; count--)
        result = add_format(description, system, pc_take_part(bytes, pc_take_u64(bytes)));
    return result;
}

/* Old writers end the container before these. */
static void read_trace_strings(struct pc_description *description, struct pc_bytes rest)
{
    take_string(&rest); /* kernel symbols */
    description->capture.trace_strings =
        keep_string(description, &rest) ?: description->capture.trace_strings;
}

int pc_description_add_formats(struct pc_description *description, struct pc_bytes container)
{
    const char *magic = pc_take_bytes(&container, strlen(PC_TRACING_MAGIC));
    if (!magic || memcmp(magic, PC_TRACING_MAGIC, strlen(PC_TRACING_MAGIC)) != 0)
        return -EBADMSG;
    pc_take_text(&container);     /* the version */
    pc_take_bytes(&container, 6); /* byte order, and the sizes of a long and a page */
    for (int i = 0; i < 2; i++) { /* the layouts of ftrace's own buffer */
        pc_take_text(&container);
        pc_take_bytes(&container, pc_take_u64(&container));
    }
    description->changed = true;
    int result = add_system(description, "ftrace", &container);
    for (uint32_t count = take_count(&container); count && result == 0; count--)
        result = add_system(description, pc_take_text(&container), &container);
    read_trace_strings(description, container);
    return result ?: pc_description_result(description, &container);
}

static const char **text_field(struct pcollect_capture *capture, uint64_t feature)
{
    switch (feature) {
    case PC_FEATURE_HOSTNAME:
        return &capture->hostname;
    case PC_FEATURE_KERNEL_RELEASE:
        return &capture->kernel_release;
    case PC_FEATURE_ARCHITECTURE:
        return &capture->architecture;
    case PC_FEATURE_CPU_MODEL:
        return &capture->cpu_model;
    case PC_FEATURE_CPU_ID:
        return &capture->cpu_id;
    default:
        return NULL;
    }
}

int pc_description_add_feature(struct pc_description *description, uint64_t feature,
                               struct pc_bytes content)
{
    static void (*const readers[])(struct pc_description *, struct pc_bytes *) = {
        [PC_FEATURE_WRITER] = read_writer,
        [PC_FEATURE_CPU_COUNTS] = read_cpu_counts,
        [PC_FEATURE_COMMAND_LINE] = read_command_line,
        [PC_FEATURE_EVENTS] = read_event_names,
        [PC_FEATURE_CPU_TOPOLOGY] = read_topology,
        [PC_FEATURE_NODES] = read_nodes,
        [PC_FEATURE_PMUS] = read_pmus,
        [PC_FEATURE_GROUPS] = read_groups};
    const char **text = text_field(&description->capture, feature);
    if (!content.left) /* some versions of perf leave a feature empty if they cannot tell */
        return 0;
    if (text)
        *text = keep_string(description, &content);
    else if (feature < PC_COUNT(readers) && readers[feature])
        readers[feature](description, &content);
    else if (feature == PC_FEATURE_MEMORY)
        description->capture.memory_bytes = pc_take_u64(&content) * 1024;
    else if (feature == PC_FEATURE_CLOCK_ANCHOR)
        read_clock_anchor(&description->capture, &content);
    else if (feature == PC_FEATURE_BUILD_IDS)
        return read_build_ids(description, &content);
    else if (feature == PC_FEATURE_TRACING_DATA)
        return pc_description_add_formats(description, content);
    return pc_description_result(description, &content);
}
