#include "plugins/ways/kernel/objects.h"

#include "lib/base/file.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#define NAME "pcollect"

enum { LOG_SIZE = 1 << 22 };

/* The kernel wants zeros in the rest of the union, which an initializer does not promise. */
#define ZEROED_ATTR(name)                                                                          \
    union bpf_attr name;                                                                           \
    memset(&(name), 0, sizeof(name))

/* The parts of two structs that we use. They are spelled out because old headers end before the
 * last fields. */
struct run_request { /* bpf_attr.test */
    uint32_t program, result, unused[14], flags, cpu;
};
struct program_info { /* bpf_prog_info */
    uint64_t unused[26], recursion_misses;
};

static int call_bpf(enum bpf_cmd command, void *request, size_t size)
{
    long result = syscall(SYS_bpf, command, request, size);
    return result < 0 ? -errno : (int)result;
}

static int bpf(enum bpf_cmd command, union bpf_attr *attr)
{
    return call_bpf(command, attr, sizeof(*attr));
}

static int fail(const struct pc_objects *objects, int code, const char *action)
{
    const struct pcollect_host *host = objects->host;
    if (code == -EPERM || code == -EACCES)
        return host->fail(host, -EACCES,
                          "the kernel does not let pcollect %s: that takes CAP_BPF and "
                          "CAP_PERFMON, and no seccomp filter or lockdown against it",
                          action);
    if (code == -ENOSYS)
        return host->fail(host, -ENODEV, "this kernel has no BPF, or a seccomp filter hides it");
    return host->fail(host, -ENOTSUP, "the kernel cannot %s: %s", action, strerror(-code));
}

/* Passes `fd` on, or the failure that it stands for. */
#define KEEP(objects, vector, fd, action)                                                          \
    ((fd) < 0                              ? fail(objects, fd, action)                             \
     : PC_PUSH(&(objects)->vector, fd) < 0 ? (close(fd), -ENOMEM)                                  \
                                           : (fd))

static void close_all(int *fds, size_t count)
{
    while (count)
        close(fds[--count]);
    free(fds);
}

void pc_objects_finish_loading(struct pc_objects *objects)
{
    for (size_t i = 0; i < objects->mappings.count; i++)
        pc_close(&objects->mappings.items[i].fd);
}

void pc_objects_free(struct pc_objects *objects)
{
    pc_objects_finish_loading(objects);
    close_all(objects->attachments.items, objects->attachments.count);
    close_all(objects->programs.items, objects->programs.count);
    close_all(objects->maps.items, objects->maps.count);
    for (size_t i = 0; i < objects->mappings.count; i++)
        munmap(objects->mappings.items[i].memory, objects->mappings.items[i].size);
    free(objects->mappings.items);
}

static int create_map(struct pc_objects *objects, enum bpf_map_type type, size_t key_size,
                      size_t value_size, size_t capacity, uint32_t flags)
{
    ZEROED_ATTR(attr);
    attr.map_type = type;
    attr.key_size = (uint32_t)key_size;
    attr.value_size = (uint32_t)value_size;
    attr.max_entries = (uint32_t)capacity;
    attr.map_flags = flags;
    memcpy(attr.map_name, NAME, sizeof(NAME));
    int map = bpf(BPF_MAP_CREATE, &attr);
    return KEEP(objects, maps, map, "make a BPF map");
}

int pc_make_map(struct pc_objects *objects, enum bpf_map_type type, size_t key_size,
                size_t value_size, size_t capacity)
{
    return create_map(objects, type, key_size, value_size, capacity, 0);
}

int pc_share_map(struct pc_objects *objects, int map, size_t offset, size_t size, int protection,
                 void **memory)
{
    if (PC_RESERVE(&objects->mappings, objects->mappings.count + 1) < 0)
        return -ENOMEM;
    void *mapped = mmap(NULL, size, protection, MAP_SHARED, map, (off_t)offset);
    if (mapped == MAP_FAILED)
        return fail(objects, -errno, "share a BPF map");
    madvise(mapped, size, MADV_DONTFORK); /* a host's child would keep the map alive */
    objects->mappings.items[objects->mappings.count++] = (struct pc_region){-1, mapped, size};
    *memory = mapped;
    return 0;
}

/*
 * An array of one element, which programs reach without calling a helper and pcollect without a
 * system call. While a system call reads or changes an entry of a map, the kernel skips the
 * programs of tracepoints on that CPU, for as long as the caller is preempted too.
 */
int pc_make_region(struct pc_objects *objects, size_t size, struct pc_region *region)
{
    region->size = size;
    region->fd = create_map(objects, BPF_MAP_TYPE_ARRAY, sizeof(uint32_t), size, 1, BPF_F_MMAPABLE);
    if (region->fd < 0)
        return region->fd;
    int result =
        pc_share_map(objects, region->fd, 0, size, PROT_READ | PROT_WRITE, &region->memory);
    if (result == 0) /* the mapping takes the descriptor over */
        objects->mappings.items[objects->mappings.count - 1].fd =
            objects->maps.items[--objects->maps.count];
    return result;
}

bool pc_next_in_map(int map, const void *key, void *next)
{
    ZEROED_ATTR(attr);
    attr.map_fd = (uint32_t)map;
    attr.key = (uintptr_t)key;
    attr.next_key = (uintptr_t)next;
    return bpf(BPF_MAP_GET_NEXT_KEY, &attr) == 0;
}

/* The verifier's log ends with its complaint, and then a line of statistics. */
static const char *complaint_in(char *log)
{
    char *statistics = strstr(log, "\nprocessed ");
    if (statistics)
        *statistics = '\0';
    const char *last_line = strrchr(log, '\n');
    return last_line ? last_line + 1 : log;
}

/* A log slows the verifier down, so only a refused program is loaded again with one. */
static int explain_refusal(struct pc_objects *objects, union bpf_attr *attr, int code)
{
    char *log = calloc(1, LOG_SIZE);
    if (!log)
        return -ENOMEM;
    attr->log_level = 1;
    attr->log_buf = (uintptr_t)log;
    attr->log_size = LOG_SIZE;
    int program = bpf(BPF_PROG_LOAD, attr);
    if (program >= 0 || !log[0] || strncmp(log, "processed ", strlen("processed ")) == 0)
        code = fail(objects, code, "load a BPF program");
    else
        code = objects->host->fail(objects->host, -ENOTSUP,
                                   "this kernel's BPF verifier refuses the program: %.200s",
                                   complaint_in(log));
    pc_close(&program);
    free(log);
    return code;
}

int pc_load_program(struct pc_objects *objects, struct pc_code *code, enum bpf_prog_type type)
{
    int result = pc_code_finish(code);
    if (result == -E2BIG)
        return objects->host->fail(objects->host, -ENOTSUP,
                                   "its program would have more than %d instructions", INT16_MAX);
    if (result < 0)
        return result;
    ZEROED_ATTR(attr);
    attr.prog_type = type;
    attr.insns = (uintptr_t)code->instructions.items;
    attr.insn_cnt = (uint32_t)code->instructions.count;
    attr.license = (uintptr_t) ""; /* so the kernel keeps its GPL-only helpers from it */
    memcpy(attr.prog_name, NAME, sizeof(NAME));
    int program;
    do
        program = bpf(BPF_PROG_LOAD, &attr);
    while (program == -EAGAIN); /* a signal interrupted the verifier */
    if (program == -EACCES || program == -EINVAL || program == -E2BIG)
        return explain_refusal(objects, &attr, program);
    return KEEP(objects, programs, program, "load a BPF program");
}

int pc_attach_raw(struct pc_objects *objects, int program, const char *event)
{
    if (objects->only_loads)
        return 0;
    ZEROED_ATTR(attr);
    attr.raw_tracepoint.name = (uintptr_t)event;
    attr.raw_tracepoint.prog_fd = (uint32_t)program;
    int link = bpf(BPF_RAW_TRACEPOINT_OPEN, &attr);
    if (link == -ENOENT || link == -EINVAL)
        return objects->host->fail(objects->host, -ENOTSUP,
                                   "this kernel has no tracepoint '%s' that suits the program",
                                   event);
    link = KEEP(objects, attachments, link, "attach a BPF program");
    return link < 0 ? link : 0;
}

/* A program belongs to the tracepoint, and runs for all tasks whoever the event is opened on. */
int pc_open_tracepoint(struct pc_objects *objects, uint64_t id)
{
    if (objects->only_loads)
        return 0;
    struct perf_event_attr attr = {
        .type = PERF_TYPE_TRACEPOINT, .size = sizeof(attr), .config = id, .disabled = 1};
    int event = (int)syscall(SYS_perf_event_open, &attr, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
    if (event < 0)
        event = -errno;
    return KEEP(objects, attachments, event, "open the tracepoint");
}

int pc_attach_to_event(struct pc_objects *objects, int program, int event)
{
    if (objects->only_loads || ioctl(event, PERF_EVENT_IOC_SET_BPF, program) == 0)
        return 0;
    if (errno == E2BIG)
        return objects->host->fail(objects->host, -ENOTSUP,
                                   "a tracepoint has as many BPF programs as the kernel allows");
    return fail(objects, -errno, "attach a BPF program");
}

int pc_run_program(int program, int cpu, uint32_t *result)
{
    struct run_request request = {.program = (uint32_t)program};
    if (cpu >= 0) {
        request.flags = BPF_F_TEST_RUN_ON_CPU;
        request.cpu = (uint32_t)cpu;
    }
    int code = call_bpf(BPF_PROG_TEST_RUN, &request, sizeof(request));
    *result = request.result;
    return code;
}

uint64_t pc_count_skipped_runs(int program)
{
    struct program_info info = {0};
    ZEROED_ATTR(attr);
    attr.info.bpf_fd = (uint32_t)program;
    attr.info.info_len = sizeof(info);
    attr.info.info = (uintptr_t)&info;
    bpf(BPF_OBJ_GET_INFO_BY_FD, &attr);
    return info.recursion_misses;
}
