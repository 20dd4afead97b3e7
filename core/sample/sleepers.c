/*
 * A thread that fell asleep before its switches were recorded has no sample. /proc has its program
 * counter, stack pointer and memory, for those who may trace it, from which one is made. Without
 * the other registers its stack may not unwind to the end, and reports then mark it as cut.
 */
#include "core/sample/state.h"
#include "core/target/cgroups.h"
#include "lib/base/file.h"
#include "lib/recording/record_build.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* Their bits in sample_regs_user. */
#if defined(__x86_64__) || defined(__i386__)
enum { STACK_POINTER = 7, PROGRAM_COUNTER = 8 };
#elif defined(__aarch64__)
enum { STACK_POINTER = 31, PROGRAM_COUNTER = 32 };
#else
enum { STACK_POINTER = -1, PROGRAM_COUNTER = -1 };
#endif

enum { FIELDS_FROM_STATE_TO_CPU = 36 };

struct sleeper {
    struct pc_thread_id id;
    int directory;
    uint32_t cpu;
    uint64_t stack_pointer, program_counter; /* 0 if unknown */
};

static bool read_state(struct sleeper *sleeper)
{
    char text[1024];
    const char *at =
        pc_read_text(sleeper->directory, "stat", text, sizeof text) < 0 ? NULL : strrchr(text, ')');
    if (!at || !at[1] || strchr("RZX", at[2]))
        return false;
    for (int i = 0; at && i <= FIELDS_FROM_STATE_TO_CPU; i++)
        at = strchr(at + 1, ' ');
    sleeper->cpu = at ? (uint32_t)strtoul(at, NULL, 10) : 0;
    return true;
}

/* The line ends with the two registers. */
static void read_registers(struct sleeper *sleeper)
{
    char text[256];
    char *last = pc_read_text(sleeper->directory, "syscall", text, sizeof text) < 0
                     ? NULL
                     : strrchr(text, ' ');
    const char *before = last ? memrchr(text, ' ', (size_t)(last - text)) : NULL;
    if (!before)
        return;
    sleeper->stack_pointer = strtoull(before, NULL, 16);
    sleeper->program_counter = strtoull(last, NULL, 16);
}

static bool is_in_target(const struct pc_plan *plan, const struct sleeper *sleeper)
{
    const struct pc_group_settings *settings = plan->settings;
    bool listed = settings->target != PC_TARGET_THREADS;
    for (size_t i = 0; i < settings->id_count; i++)
        listed |= settings->ids[i] == sleeper->id.tid;
    return listed && (!settings->cpus || pc_cpuset_has(settings->cpus, (int)sleeper->cpu)) &&
           !(settings->target == PC_TARGET_CGROUPS && pc_cgroups_exclude(plan, sleeper->id.tid));
}

static void put_registers(struct pc_buffer *out, uint64_t mask, const struct sleeper *sleeper)
{
    pc_put_u64(out, sleeper->stack_pointer > UINT32_MAX ? PERF_SAMPLE_REGS_ABI_64
                                                        : PERF_SAMPLE_REGS_ABI_32);
    for (int bit = 0; bit < 64; bit++)
        if (mask >> bit & 1)
            pc_put_u64(out, bit == STACK_POINTER     ? sleeper->stack_pointer
                            : bit == PROGRAM_COUNTER ? sleeper->program_counter
                                                     : 0);
}

static void put_stack_copy(struct pc_buffer *out, size_t most, const struct sleeper *sleeper)
{
    int fd = openat(sleeper->directory, "mem", O_RDONLY | O_CLOEXEC);
    char *room = fd < 0 ? NULL : pc_buffer_reserve(out, sizeof(uint64_t) + most);
    ssize_t got =
        room ? pread(fd, room + sizeof(uint64_t), most, (off_t)sleeper->stack_pointer) : 0;
    uint64_t size = got > 0 ? (uint64_t)got / 8 * 8 : 0;
    pc_close(&fd);
    pc_put_u64(out, size);
    out->length += size;
    if (size)
        pc_put_u64(out, size);
}

static bool put_sample(struct pc_sampler *sampler, const struct sleeper *sleeper,
                       struct pc_buffer *out)
{
    enum { LARGEST_COPY = 63 << 10 }; /* leaves a record room for the rest */
    const struct perf_event_attr *attr = &sampler->waits.event->attr.fields;
    size_t start = pc_record_begin(out, PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER);
    pc_put_u64(out, sampler->waits.event->id);
    pc_put_u64(out, sleeper->program_counter);
    pc_buffer_append(out, &sleeper->id, sizeof sleeper->id);
    pc_put_u64(out, 0); /* the time */
    pc_put_u32(out, sleeper->cpu);
    pc_put_u32(out, 0);
    pc_put_u64(out, 0); /* the period */
    if (attr->sample_type & PERF_SAMPLE_CALLCHAIN)
        pc_put_u64(out, 0);
    if (attr->sample_type & PERF_SAMPLE_STACK_USER && sleeper->stack_pointer) {
        put_registers(out, attr->sample_regs_user, sleeper);
        put_stack_copy(
            out, attr->sample_stack_user < LARGEST_COPY ? attr->sample_stack_user : LARGEST_COPY,
            sleeper);
    } else if (attr->sample_type & PERF_SAMPLE_STACK_USER) {
        pc_put_u64(out, PERF_SAMPLE_REGS_ABI_NONE);
        pc_put_u64(out, 0); /* the size of the copy */
    }
    pc_put_u64(out, 0); /* the weight */
    if (attr->sample_type & PERF_SAMPLE_CGROUP)
        pc_put_u64(out, pc_sampler_cgroup_of(sampler, sleeper->id.tid));
    return pc_record_end(out, start, NULL);
}

bool pc_sample_sleeper(struct pc_sampler *sampler, struct pc_thread_id thread,
                       struct pc_buffer *out)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/task/%d", thread.pid, thread.tid);
    struct sleeper sleeper = {.id = thread,
                              .directory = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC)};
    bool asleep =
        sleeper.directory >= 0 && read_state(&sleeper) && is_in_target(sampler->plan, &sleeper);
    if (asleep)
        read_registers(&sleeper);
    asleep = asleep && put_sample(sampler, &sleeper, out);
    pc_close(&sleeper.directory);
    return asleep;
}
