"""A stack is whole, or has [truncated] where frames are missing."""

import platform
import shutil
import struct
import subprocess
from pathlib import Path

import pytest
from viewing import EVERY_FAULT, USER_TIME, ending_in, folded

CUT = "[truncated]"
x86 = pytest.mark.skipif(platform.machine() != "x86_64", reason="the programs are for x86")


def build_program(pcollect, name, text, *flags):
    pcollect.write(f"{name}.c", text)
    subprocess.run(["gcc", "-O1", "-Wl,--build-id", f"{name}.c", "-o", name, *flags], check=True,
                   cwd=pcollect.directory)
    return pcollect.directory / name


def with_frame(stacks, name):
    found = [stack for stack in stacks if name in stack]
    assert found, stacks
    return found


def test_a_stack_at_the_kernels_limit(pcollect, build):
    limit = int(Path("/proc/sys/kernel/perf_event_max_stack").read_text())
    for depth, cut in (limit - 20, False), (limit + 20, True):
        pcollect.run("record", "-g", *USER_TIME, "--", build / "tests/waiter", "descend", depth)
        assert all((stack[1] == CUT) == cut and ("main" in stack) != cut
                   for stack in with_frame(folded(pcollect), "spin"))
        assert ("perf_event_max_stack" in pcollect.run("report", "-g").stderr) == cut


def test_a_copy_is_unwound_past_a_thousand_frames(pcollect, build):
    pcollect.run("record", "--call-graph", "dwarf,60000", "-e", "cpu-clock:u", "-F", 300, "--",
                 build / "tests/waiter", "descend", 1500)
    for stack in with_frame(folded(pcollect), "spin"):
        assert stack[1] == "_start" and stack.count("descend") == 1501


REALIGNED = r"""
void realigned(char *);
__asm__(".text; .type realigned, @function; realigned: .cfi_startproc\n"
        "push %rbx; .cfi_def_cfa_offset 16\n"
        "mov %rsp, %rax; .cfi_def_cfa_register %rax\n"
        "sub $8, %rsp; and $-64, %rsp; mov %rax, (%rsp)\n"
        ".cfi_escape 0x0f, 5, 0x77, 0, 0x06, 0x23, 16\n" /* 16 past the saved pointer */
        "movb $1, 100000(%rdi)\n"
        "mov (%rsp), %rsp; .cfi_def_cfa_register %rsp\n"
        "movb $1, 200000(%rdi)\n"
        "pop %rbx; .cfi_def_cfa_offset 8\n"
        "ret; .cfi_endproc; .size realigned, . - realigned");
char memory[300000];
int main(void) { realigned(memory); return 0; }
"""


@x86
def test_a_frame_returns_from_an_expression_to_its_earlier_offset(pcollect):
    program = build_program(pcollect, "realigned", REALIGNED)
    pcollect.run("record", *EVERY_FAULT, "--call-graph", "dwarf,1024", "--", program)
    assert ending_in(folded(pcollect), "main", "realigned") == 2


def write_branch_recording(pcollect, chain, calls, in_kernel=False):
    fields, user_call_stack = 1 | 2 | 32 | 2048, 1 | 2048
    attr = struct.pack("IIQQQQQ24xQ", 1, 112, 0, 1000, fields, 0, 0, user_call_stack)
    words = [chain[1], 7 << 32 | 7, len(chain), *chain, len(calls)]
    words += [word for call in calls for word in (call, 0x1000, 0)]
    data = struct.pack(f"IHH{len(words)}Q", 9, 1 if in_kernel else 2, 8 + 8 * len(words), *words)
    header = b"PERFILE2" + struct.pack("8Q32x", 104, 128, 104, 128, 232, len(data), 0, 0)
    (pcollect.directory / "perf.data").write_bytes(header + attr.ljust(128, b"\0") + data)


KERNEL, USER = 2**64 - 128, 2**64 - 512


@pytest.mark.parametrize("chain, calls, expected", [
    ([USER, 0x1010], [0x2020, 0x3030], [0x1010, 0x2020, 0x3030]),
    ([USER, 0x1010, 0x666], [0x2020], [0x1010, 0x2020]),
    ([KERNEL, 0x99, USER, 0x1010], [0x2020], [0x99, 0x1010, 0x2020]),
    ([KERNEL, 0x99], [0x2020], [0x99, 0x1000, 0x2020]),
    ([USER, 0x1010], [0x2020] * 32, [0x1010, *[0x2020] * 32, 0]),
])
def test_callers_from_the_last_branch_records(pcollect, chain, calls, expected):
    write_branch_recording(pcollect, chain, calls, chain[0] == KERNEL)
    text = pcollect.run("report", "--samples").stdout
    assert [int(line.split()[0], 16) for line in text.splitlines() if line[:1] == "\t"] == expected
    assert (CUT in text) == (len(calls) == 32)


# On some CPUs a clock never interrupts a stub. This one faults, because its page has been dropped.
THROUGH_A_STUB = """
#define OWN_PAGE __attribute__((noinline, aligned(4096)))
int abs(int);
OWN_PAGE int caller(int sum) {
    for (int i = 0; i < 10; i++) {
        long stub, result;
        __asm__("lea abs@PLT(%%rip), %0" : "=r"(stub));
        __asm__ volatile("syscall" : "=a"(result) /* madvise(MADV_DONTNEED) */
                         : "a"(28), "D"(stub & -4096), "S"(4096), "d"(4) : "rcx", "r11", "memory");
        sum += abs(i);
    }
    return sum;
}
OWN_PAGE int main(int argc, char **argv) { return caller(argc) == 12345; }
"""


@x86
@pytest.mark.parametrize("flags", [
    "-fuse-ld=bfd", "-fuse-ld=bfd -fcf-protection -Wl,-z,ibtplt", "-fuse-ld=gold", "-fuse-ld=lld",
    "-fuse-ld=lld -Wl,-z,force-ibt", "-fuse-ld=mold", "-fuse-ld=mold -Wl,--discard-all"])
def test_every_linkers_stubs_are_named_and_unwound(pcollect, flags):
    linker = flags.split()[0].replace("-fuse-ld=", "ld.")
    if not shutil.which(linker):
        pytest.skip(f"{linker} is not installed")
    program = build_program(pcollect, "stub", THROUGH_A_STUB, "-fno-builtin", *flags.split())
    pcollect.run("record", "--call-graph", "dwarf,1024", *EVERY_FAULT, "--", program)
    stacks = folded(pcollect)
    (stack,) = with_frame(stacks, "abs@plt")
    assert stack[1] == "_start" and stack[-3:] == ("main", "caller", "abs@plt")
    assert stacks[stack] == 10


NARROW = """
#define APART __attribute__((noinline))
static void *system_call;
static volatile int work;
APART static void inner(void) {
    for (int i = 0, pid; i < 100000; i++) {
        __asm__ volatile("call *%1" : "=a"(pid) : "m"(system_call), "a"(20));
        for (int j = 0; j < 100; j++) work++;
    }
}
APART static void outer(void) { inner(); work++; }
void begin(long *stack) {
    for (stack += *stack + 2; *stack++;) {}
    for (; *stack != 32; stack += 2) {} /* AT_SYSINFO */
    system_call = (void *)stack[1];
    outer();
    __asm__ volatile("int $0x80" : : "a"(1), "b"(0));
}
__asm__(".globl _start; .type _start, @function; _start: push %esp; call begin; hlt");
"""


@x86
def test_a_32_bit_program(pcollect):
    program = build_program(pcollect, "narrow", NARROW, "-m32", "-nostdlib", "-static", "-fno-pie")
    try:
        subprocess.run([program], check=True)
    except OSError:
        pytest.skip("this kernel runs no 32-bit programs")
    pcollect.run("record", "--call-graph", "dwarf", "-e", "cpu-clock", "--", program)
    stacks = folded(pcollect)
    whole = ("narrow", "_start", "begin", "outer", "inner")
    assert whole in stacks and any(stack[:5] == whole and len(stack) > 6 for stack in stacks)
    assert all(stack[:5] == whole for stack in with_frame(stacks, "inner"))


HANDLER = """
#include <signal.h>
static volatile int work;
static char room[1 << 16];
static void handler(int number) { for (int i = 0; i < 30000000; i++) work += number; }
int main(int argc, char **argv) {
    sigaltstack(&(stack_t){.ss_sp = room, .ss_size = sizeof room}, 0);
    int flags = argc > 1 ? SA_ONSTACK : 0;
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = handler, .sa_flags = flags}, 0);
    return raise(SIGUSR1);
}
"""


@x86
@pytest.mark.parametrize("arguments, root", [((), "_start"), (("on a stack of its own",), CUT)])
def test_a_signals_trampoline(pcollect, arguments, root):
    program = build_program(pcollect, "handler", HANDLER, "-static")
    pcollect.run("record", "--call-graph", "dwarf,16384", *USER_TIME, "--", program, *arguments)
    for stack in with_frame(folded(pcollect), "__restore_rt"):
        assert stack[1] == root and stack[-2:] == ("__restore_rt", "handler")
