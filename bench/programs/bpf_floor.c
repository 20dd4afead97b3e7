/*
 * Usage: bpf_floor TRACEPOINT... -- COMMAND...
 *
 * The floor for adding up hits in the kernel: runs a command while BPF programs are attached that
 * keep nothing. For a tracepoint's id, the program only returns. For the name of a raw tracepoint,
 * it reads the clock first, as each end of a span must.
 */
#include <linux/bpf.h>
#include <linux/perf_event.h>
#include <spawn.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

static int load(int timed)
{
    static const struct bpf_insn code[] = {
        {.code = BPF_JMP | BPF_CALL, .imm = BPF_FUNC_ktime_get_ns},
        {.code = BPF_ALU64 | BPF_MOV, .imm = 1},
        {.code = BPF_JMP | BPF_EXIT}};
    static union bpf_attr attr;
    attr.prog_type = timed ? BPF_PROG_TYPE_RAW_TRACEPOINT : BPF_PROG_TYPE_TRACEPOINT;
    attr.insns = (uintptr_t)(code + !timed);
    attr.insn_cnt = timed ? 3 : 2;
    attr.license = (uintptr_t) "";
    return (int)syscall(SYS_bpf, BPF_PROG_LOAD, &attr, sizeof(attr));
}

static int attach(const char *tracepoint)
{
    static union bpf_attr raw;
    struct perf_event_attr attr = {.type = PERF_TYPE_TRACEPOINT,
                                   .size = sizeof(attr),
                                   .config = strtoull(tracepoint, NULL, 10),
                                   .disabled = 1};
    if (attr.config)
        return ioctl((int)syscall(SYS_perf_event_open, &attr, 0, -1, -1, 0), PERF_EVENT_IOC_SET_BPF,
                     load(0));
    raw.raw_tracepoint.name = (uintptr_t)tracepoint;
    raw.raw_tracepoint.prog_fd = (uint32_t)load(1);
    return (int)syscall(SYS_bpf, BPF_RAW_TRACEPOINT_OPEN, &raw, sizeof(raw));
}

int main(int argc, char **argv)
{
    int next = 1, status;
    pid_t pid;
    for (; next < argc && strcmp(argv[next], "--") != 0; next++)
        if (attach(argv[next]) < 0)
            return 1;
    if (++next >= argc || posix_spawnp(&pid, argv[next], NULL, NULL, argv + next, environ) != 0)
        return 127;
    return waitpid(pid, &status, 0) < 0 || status != 0;
}
