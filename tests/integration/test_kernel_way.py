"""Adding up hits in the kernel, on this machine's."""

import ctypes
import os
import platform
import re
import signal
import struct
import subprocess
from collections import Counter
from pathlib import Path

import both_ways
import pytest
from both_ways import CLOSE, OPEN, WAYS
from older_tools import BPF

pytestmark = pytest.mark.root
CPUS = sorted(os.sched_getaffinity(0))[:4]
SEEK = "syscalls:sys_enter_lseek"
IN_KERNEL = "--aggregate", "kernel"


@pytest.fixture
def shell(pcollect, build):
    def run(script):
        done = subprocess.run(["sh", "-ec", script], cwd=pcollect.directory, text=True, timeout=60,
                              env={**os.environ, "PATH": f"{build}/bin:{os.environ['PATH']}"},
                              capture_output=True)
        assert done.returncode == 0, done.stderr
        return done
    return run


@pytest.fixture
def scripted(pcollect, build):
    """The command that runs these lines of a script."""
    def command(*lines):
        return [build / "tests/scripted_hits", pcollect.write("script", "\n".join(lines))]
    return command


def in_each_way(pcollect, events, sections, command, keys="", attempts=1, ways=WAYS):
    """The rows of each way, from one run."""
    groups = "".join(f"[group {way}]\naggregate = {way}\nevents = {events}\n{keys}\n"
                     for way in ways)
    config = pcollect.write("ways.ini", f"[output out]\npath = counts.jsonl\n{groups}{sections}")
    for _ in range(attempts):
        done = pcollect.run("-c", config, "--", *command)
        if {row["status"] for row in pcollect.rows()} == {"ok"}:
            break
    assert {row["status"] for row in pcollect.rows()} == {"ok"}
    return [[row for row in pcollect.rows() if row["group"] == way] for way in ways], done


# ---- Both ways ----

@pytest.mark.parametrize("target, seed", [("command", 1), ("system", 2), ("pid", 0), ("tid", 1)])
def test_both_ways_give_the_truth(pcollect, shell, build, target, seed):
    both_ways.compare(pcollect, shell, build, target, seed, CPUS)


def test_both_ways_give_the_truth_in_a_pid_namespace(pcollect, shell, build):
    both_ways.compare(pcollect, shell, build, "command", 2, CPUS, per=["process", "thread"],
                      launcher="unshare --pid --fork --mount-proc")


def test_a_command_counts_from_its_exec_on_to_its_last_call(pcollect, scripted):
    command = scripted("thread 6", "fork 4", "nap 30000", "end", "seeks 900 7 1", "exec 6",
                       "seeks 900 5 1")
    sections = "[event calls]\nspec = raw_syscalls:sys_exit\nby = syscall\n"
    both, _ = in_each_way(pcollect, "calls, latency:syscalls", sections, command)
    kernel, user = ({(row["event"], row["by"]["syscall"]): row["value"] for row in rows}
                    for rows in both)
    assert kernel == user
    assert kernel["calls", "lseek"] == kernel["latency:syscalls", "lseek"] == 17
    assert (kernel["calls", "execve"], kernel["latency:syscalls", "execve"]) == (2, 1)
    (nap,) = [row["histogram"] for row in both[0]
              if "histogram" in row and row["by"]["syscall"] == "clock_nanosleep"]
    assert 30e6 <= nap["min"] == nap["max"] == nap["sum"] < 60e9


@pytest.mark.parametrize("match, spans, unfinished, unstarted", [
    ("thread", {1: 1, 2: 1, 3: 1}, 103, 2), ("fd", {1: 1, 2: 1, 3: 1, 4: 1}, 102, 1)])
def test_spans_account_for_nesting_strays_and_dying_threads(pcollect, scripted, match, spans,
                                                            unfinished, unstarted):
    def start(fd, label):
        return f"seek {fd} {label} {OPEN}"

    def end(fd):
        return f"seek {fd} 0 {CLOSE}"

    # The child can end the start that its parent has left open, but only by its field.
    main = [end(900), start(900, 1), start(900, 2), end(900), start(901, 3), end(901), end(900),
            start(902, 4), start(903, 5), start(903, 5), "thread 13", "fork 114", "end"]
    command = scripted(*main, *[start(904, 6)] * 100, "end", end(902))
    sections = "".join(f"[event {name}]\nspec = {SEEK}\nfilter = whence == {whence}\n"
                       for name, whence in (("opens", OPEN), ("closes", CLOSE)))
    sections += f"[span held]\nfrom = opens\nto = closes\nmatch = {match}\nby = offset\n"
    both, done = in_each_way(pcollect, "held", sections, command)
    for rows in both:
        assert {row["by"]["offset"]: row["value"] for row in rows} == spans
    assert done.stderr.count(f"no end ({unfinished}) and ends with no start ({unstarted})") == 2


@pytest.mark.parametrize("way", WAYS)
def test_every_switch_of_a_task_ends_in_one_wait(pcollect, scripted, way):
    """From one rename to the next, a task comes to a CPU as often as it leaves one."""
    command = scripted("name measured", *["nap 100"] * 200, "name after")
    sections = "[event left]\nspec = sched:sched_switch\nby = prev_comm\n"
    # Some kernels write no record of a few wakeups on the machine, and such a run has a gap.
    # While another test has a BPF program on these tracepoints, the kernel may even hide a hit.
    for _ in range(10):
        (rows,), _ = in_each_way(pcollect, "latency:runqueue, left", sections, command,
                                 "per = comm", attempts=30, ways=[way])
        waits, switches = [row["value"] for row in rows if row["comm"] == "measured"]
        if waits == switches:
            break
    assert waits == switches >= 100


def test_threads_that_start_during_the_attach_are_in_the_target(pcollect, build):
    with subprocess.Popen([build / "tests/thread_churn", "0", "100"], stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        (row,) = pcollect.stat(*IN_KERNEL, "-p", process.pid, "-e", "syscalls:sys_enter_getppid",
                               "--by", "comm", "--", "sh", "-c", "echo; head -1 >calls",
                               stdin=process.stdout, stdout=process.stdin, capture_output=False)
    assert (row["value"], row["status"]) == (int((pcollect.directory / "calls").read_text()), "ok")


# ---- Intervals and limits ----

def test_intervals_neither_lose_nor_double_a_hit(pcollect, scripted):
    command = scripted("thread 2", "thread 2", "seeks 900 300000 0")
    rows = pcollect.stat(*IN_KERNEL, "-I", "1ms", "-e", SEEK, "--histogram", "fd", "--", *command)
    assert {row["status"] for row in rows} == {"ok"}
    assert sum(row["value"] > 0 for row in rows) > 2
    assert sum(row["value"] for row in rows) == 900000
    assert sum(row["histogram"]["sum"] for row in rows if row["value"]) == 900 * 900000


def test_more_keys_than_a_table_holds_stay_exact(pcollect, scripted):
    """Even if pcollect does not run meanwhile, these fit its ring."""
    rows = pcollect.stat(*IN_KERNEL, "--max-series", 6000, "-e", SEEK, "--by", "offset", "--",
                         *scripted(*["seeks 900 9000 7"] * 2))
    assert {row["status"] for row in rows} == {"ok"}
    (other,) = [row for row in rows if row["by"]["offset"] == "(other)"]
    assert Counter(row["value"] for row in rows) == {2: 6000, 6000: 1} and other["value"] == 6000


def test_a_full_ring_is_a_gap(pcollect, scripted):
    program, script = scripted("seeks 900 1000000 1")
    (row, *_) = pcollect.stat(*IN_KERNEL, "--max-series", 1, "-e", SEEK, "--by", "offset", "--",
                              "sh", "-c", f"kill -STOP $PPID; {program} {script}; kill -CONT $PPID")
    assert row["status"] == "partial" and "new keys came faster" in row["reason"]


def test_a_full_map_of_starts_is_a_gap(pcollect, scripted):
    config = pcollect.write("span.ini", f"""
[output out]
path = counts.jsonl
[group spans]
aggregate = kernel
events = open
[span open]
from = {SEEK}
to = syscalls:sys_enter_ftruncate
match = offset=length
""")
    done = pcollect.run("-c", config, "--", *scripted("seeks 900 1000000 1"))
    assert int(re.search(r"starts with no end \((\d+)", done.stderr)[1]) >= 65536
    (row,) = pcollect.rows()
    assert row["status"] == "partial" and "more were open at once" in row["reason"]


# ---- Beside others ----

def test_perf_still_counts_the_hits_that_a_breakdown_leaves_out(pcollect, scripted, perf):
    events = SEEK, "signal:signal_generate", "raw_syscalls:sys_enter"
    tests = "fd == 900", "sig == 23", f"id == {both_ways.LSEEK}"
    command = scripted("seeks 900 500 1", *["signal 0 -1"] * 20, "name other", "seeks 900 200 1",
                       *["signal 0 -1"] * 5)
    flags = [word for event, test in zip(events, tests) for word in ("-e", event, "--filter", test)]
    ours = [word for event, test in zip(events, tests)
            for word in ("-e", event, "--by", "cpu", "--filter", f'{test} && comm ~ "scripted*"')]
    rows = pcollect.stat(*IN_KERNEL, *ours, "--", "unshare", "-m", perf.program, "stat", "-x,",
                         "-o", "perf.csv", *flags, *command)
    theirs = re.findall(r"^(\d+),", (pcollect.directory / "perf.csv").read_text(), re.M)
    assert theirs == ["700", "25", "700"]
    assert [sum(row["value"] for row in rows if row["event"] == event)
            for event in events] == [500, 20, 500]


def programs_of(pid):
    texts = [path.read_text() for path in Path(f"/proc/{pid}/fdinfo").iterdir()]
    return {int(number) for text in texts for number in re.findall(r"prog_id:\s*(\d+)", text)}


def is_loaded(program):
    bpf, get_next_id = {"x86_64": 321, "aarch64": 280}[platform.machine()], 11
    attr = ctypes.create_string_buffer(struct.pack("III", program - 1, 0, 0), 12)
    found = ctypes.CDLL(None).syscall(bpf, get_next_id, attr, 12) == 0
    return found and struct.unpack("III", attr.raw)[1] == program


def test_no_program_outlasts_a_killed_run(pcollect):
    process = pcollect.start("stat", *IN_KERNEL, "-e", "latency:syscalls", "--", "sh", "-c",
                             "echo started; exec cat", stdin=subprocess.PIPE,
                             stdout=subprocess.PIPE)
    with process.stdin, process.stdout:
        assert process.stdout.readline() == b"started\n"
        process.send_signal(signal.SIGSTOP)
        programs = programs_of(process.pid)
        assert len(programs) >= 2 and all(map(is_loaded, programs))
        process.kill()
        pcollect.wait_for(lambda: not any(map(is_loaded, programs)))


def test_a_plain_count_does_not_load_it(pcollect):
    def maps(*flags):
        return pcollect.run("stat", "-e", SEEK, *flags, "--", "sh", "-c",
                            "cat /proc/$PPID/maps").stdout

    assert "ways/kernel.so" in maps("--by", "fd")
    assert "ways/" not in maps()


# ---- Choosing ----

@pytest.mark.parametrize("flags, reason", [
    (["-e", "sched:sched_process_exec", "--by", "filename"], "'filename' has no fixed length"),
    (["-e", "syscalls:sys_enter_chdir", "--filter", 'filename == "/"', "--by", "cpu"],
     "'filename' points to a text"),
    (["-e", "sched:sched_wakeup", "--by", "prio"], "for the task that it names too"),
    (["-e", SEEK, "--by", "common_flags"], "the kernel hides 'common_flags'"),
])
def test_what_the_kernel_cannot_do_is_named(pcollect, flags, reason):
    shown = pcollect.run("check", *flags, "--", "true").stdout
    assert "aggregate: user, because" in shown and reason in shown
    assert reason in pcollect.run("stat", *IN_KERNEL, *flags, "--", "true", status=1).stderr


@pytest.mark.parametrize("more, in_kernel", [
    ([], True), (["-e", "task-clock"], False), (["--ring-size", "1M"], False),
    (["-e", "syscalls:sys_enter_chdir", "--filter", 'filename == "/"'], False)])
def test_counts_by_name_are_added_up_in_the_kernel_if_that_spares_the_switches(pcollect, scripted,
                                                                               more, in_kernel):
    flags = "--per", "comm", "-e", SEEK, *more, "--", *scripted("name a", "seeks 900 12 1")
    shown = pcollect.run("check", *flags).stdout
    assert re.findall(r"aggregate: (\w+)", shown) == ["kernel"] * in_kernel
    assert [(row["comm"], row["value"]) for row in pcollect.stat(*flags)
            if row["event"] == SEEK and row["value"]] == [("a", 12)]


def test_it_takes_cap_bpf_and_without_that_auto_takes_user_space(pcollect, scripted, shell):
    program, script = scripted("seeks 900 12 1")
    run = ("unshare -m sh -ec 'mountpoint -q /sys/kernel/tracing || mount -t tracefs none "
           "/sys/kernel/tracing; exec setpriv --bounding-set %s pcollect stat "
           f"-o counts.jsonl -e {SEEK} --by fd %s -- {program} {script}'")
    neither = f"-sys_admin,-{BPF}"
    for dropped, flags in ("-sys_admin", "--aggregate kernel"), (neither, ""):
        shell(run % (dropped, flags))
        assert [(row["value"], row["status"]) for row in pcollect.rows()] == [(12, "ok")]
    assert "CAP_BPF" in shell("! " + run % (neither, "--aggregate kernel")).stderr
