"""Exact counts from this kernel's tracepoints, uprobes, breakpoints and msr PMU."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

DEVICES = Path("/sys/bus/event_source/devices")
TURNS = 100

pytestmark = pytest.mark.root


def needs_pmu(name):
    return pytest.mark.skipif(not (DEVICES / name).exists(), reason=f"there is no {name} PMU")


@pytest.fixture
def probed(build, tmp_path):
    """A copy of the program, so that a system-wide probe on it sees this test alone."""
    return Path(shutil.copy(build / "tests/probed", tmp_path))


def address_of(program, symbol):
    lines = subprocess.check_output(["nm", program], text=True).splitlines()
    return next(f"0x{line.split()[0]}" for line in lines if line.endswith(f" {symbol}"))


def values(rows):
    assert {row["status"] for row in rows} == {"ok"}
    return [row["value"] for row in rows]


def test_filters_count_what_they_say(pcollect, probed):
    """Given as they stand, the kernel counts 0 for several of these, or refuses them."""
    opens, closes = "syscalls:sys_enter_openat", "syscalls:sys_enter_close"
    cases = [
        (opens, 'filename == "/dev/null"', TURNS),
        (opens, "filename ~ '/dev/nul?' && dfd == -100", TURNS),
        (opens, "filename == /dev/null && dfd != -100", 0),
        (opens, 'comm == "7th-probed"', TURNS),
        (opens, 'comm ~ "7th*"', TURNS),
        (opens, 'comm ~ "*-probed" && filename ~ "*null"', TURNS),
        (closes, "fd == -7", TURNS),
        (closes, "comm == 7th-probed && !(fd == -7 || cpu < 0)", TURNS),
        (closes, "comm == 7th-probed", 2 * TURNS),
        ("syscalls:sys_exit_close", "ret == -9", TURNS),
    ]
    flags = [word for spec, text, _ in cases for word in ("-e", spec, "--filter", text)]
    assert values(pcollect.stat(*flags, "--", probed, TURNS)) == [count for *_, count in cases]


def test_a_glob_gives_a_series_for_each_match(pcollect, probed):
    rows = pcollect.stat("-e", "syscalls:sys_e*_close", "--filter", "comm == 7th-probed",
                         "--", probed, TURNS)
    assert {row["event"]: row["value"] for row in rows} == {
        "syscalls:sys_enter_close": 2 * TURNS, "syscalls:sys_exit_close": 2 * TURNS}


@pytest.mark.parametrize("spec, text, words", [
    ("syscalls:sys_enter_write", "cuont > 1", "fd, buf, count, "),
    ("syscalls:sys_enter_write", "cuont > 1", "did you mean 'count'?"),
    ("syscalls:sys_enter_write", "fd = 1", "one of == != <"),
    ("syscalls:sys_enter_write", "fd == 1 and count > 1", "join tests with &&"),
    ("syscalls:sys_enter_write", "fd == 1 &&", "ends where it needs the name of a field"),
    ("syscalls:sys_enter_write", "(fd == 1", "&&, || or )"),
    ("syscalls:sys_enter_write", "fd < 0", "never negative"),
    pytest.param("syscalls:sys_enter_write", "fd==1||" * 580 + "fd==1", "takes 4095", id="long"),
    ("syscalls:sys_enter_write", "cpu & 1", "never passes"),
    ("syscalls:sys_enter_write", 'fd == "1"', "is a number"),
    ("syscalls:sys_enter_write", "!" * 100 + "fd == 1", "nested more than"),
    ("syscalls:sys_e*_write", "fd == 1", "syscalls:sys_exit_write has no field 'fd'"),
    ("sched:sched_switch", "prev_pid == 4294967297", "cannot hold"),
    ("sched:sched_switch", 'prev_comm == "systemd-journald"', "try 'systemd-journal'"),
    ("sched:sched_switch", "prev_comm > 1", "is text"),
    ("raw_syscalls:sys_enter", "args == 1", "is an array"),
    ("task-clock", "fd == 1", "takes no filter"),
])
def test_a_bad_filter_is_explained_and_nothing_runs(pcollect, spec, text, words):
    done = pcollect.run("stat", "-e", spec, "--filter", text, "--", "touch", "ran", status=2)
    assert words in done.stderr
    assert not (pcollect.directory / "ran").exists()


def test_a_filter_that_only_the_kernel_can_fault_is_an_error(pcollect):
    done = pcollect.run("stat", "-e", "kmem:kmalloc", "--filter", "call_site.function == no_such",
                        "--", "touch", "ran", status=2)
    assert "the kernel refuses the filter" in done.stderr
    assert not (pcollect.directory / "ran").exists()


@needs_pmu("uprobe")
def test_uprobes_by_name_and_address(pcollect, probed):
    specs = [f"uprobe:{probed}:call_namesake", "uretprobe:./probed:call_namesake",
             f"uprobe:{probed}:{address_of(probed, 'main')}", f"uprobe:{probed}:step"]
    rows = pcollect.stat("-a", "-e", ",".join(specs), "--", probed, TURNS)
    assert values(rows) == [TURNS, TURNS, 1, 2 * TURNS]


@needs_pmu("uprobe")
@pytest.mark.parametrize("spec, words", [
    ("uprobe:./probed:call_namesak", "did you mean 'call_namesake'?"),
    ("uprobe:./probed:openat", "name the library"),
    ("uprobe:./probed:step+1", "several functions"),
    ("uprobe:./probed:main+100000", "bytes long"),
    ("uprobe:./probed:0x1", "no code at address"),
    ("uprobe:libc:strlen", "only picks one of several versions"),
    ("uprobe:/etc/passwd:main", "not an ELF"),
    ("uprobe:probed:main", "as in ./probed"),
])
def test_a_wrong_uprobe_is_explained(pcollect, probed, spec, words):
    assert words in pcollect.run("stat", "-a", "-e", spec, "--", probed, 1, status=2).stderr


@needs_pmu("breakpoint")
def test_breakpoints(pcollect, probed):
    specs = [f"mem:{address_of(probed, 'watched')}/8:w:u",
             f"mem:{address_of(probed, 'call_namesake')}:x"]
    rows = pcollect.stat("-e", ",".join(specs), "--", "sh", "-c", f"{probed} 7; {probed} {TURNS}")
    assert values(rows) == [TURNS + 7, TURNS + 7]
    done = pcollect.run("stat", "-e", "mem:0x1001/5000:w", "--", "true", status=1)
    assert "1, 2, 4 or 8 bytes" in done.stderr


@needs_pmu("msr")
def test_three_spellings_of_an_msr_event_agree_with_perf(pcollect):
    """Each counts the clock's ticks while it runs, so each gives the same rate."""
    rows = pcollect.stat("-C", min(os.sched_getaffinity(0)), "-e", "msr/tsc/,msr:tsc,msr:r00",
                         "--", "sleep", "0.3")
    rates = [row["value"] / row["running_ns"] for row in rows]
    assert rates == pytest.approx([rates[0]] * 3, rel=0.02)
    if not shutil.which("perf"):
        pytest.skip("perf is not installed")
    done = subprocess.run(["perf", "stat", "-a", "-x,", "-e", "msr/tsc/", "sleep", "0.3"],
                          capture_output=True, text=True, check=True)
    count, _, _, running, *_ = done.stderr.split(",")
    assert rates[0] == pytest.approx(int(count) / int(running), rel=0.02)


@needs_pmu("msr")
def test_msr_is_both_a_pmu_and_a_system(pcollect):
    plan = json.loads(pcollect.run("check", "--json", "-e", "msr:tsc,msr:rdpmc").stdout)
    assert [event["plugin"] for event in plan["events"]] == ["sysfs-pmu", "tracepoint"]


@pytest.mark.parametrize("spec", ["cycles", "r01", "L1-dcache-loads", "cpu/event=1/"])
def test_a_machine_without_a_pmu_says_so(pcollect, spec):
    if (DEVICES / "cpu").exists() or list(DEVICES.glob("*/cpus")):
        pytest.skip("this machine has a PMU")
    assert "no hardware PMU" in pcollect.run("stat", "-e", spec, "--", "true", status=1).stderr


@pytest.mark.parametrize("flags", [[], ["--ftrace", "vfs_read"]])
def test_a_kernel_that_refuses_ftrace_is_named(pcollect, flags):
    """Where function tracing works, the guest tests cover it."""
    script = "mount -t tracefs none /mnt && head -c1 /mnt/available_filter_functions"
    listed = subprocess.run(["unshare", "-m", "sh", "-c", script], capture_output=True, text=True,
                            env={**os.environ, "LC_ALL": "C"})
    if "Operation not permitted" not in listed.stderr or "unshare" in listed.stderr:
        pytest.skip("this kernel does not refuse function tracing")
    done = pcollect.run("stat", "-a", "-e", "ftrace:function", *flags, "--", "true", status=1)
    assert "this kernel refuses function tracing" in done.stderr


def test_a_snapshot_lists_and_plans_as_the_machine_does(pcollect):
    pcollect.run("snapshot", "saved/")
    here = [entry for entry in json.loads(pcollect.run("list", "--json").stdout)
            if entry["plugin"] != "pfm"]
    assert json.loads(pcollect.run("list", "--json", "--sysfs", "saved").stdout) == here
    assert {"spec": "syscalls:sys_exit_write", "kind": "tracepoint", "plugin": "tracepoint",
            "fields": ["__syscall_nr", "ret"]} in here

    specs = [entry["spec"] for entry in here]
    pcollect.write("all.ini", "[group all]\nevents = " + ",\n  ".join(specs))
    plan = json.loads(pcollect.run("check", "--json", "--sysfs", "saved", "-c", "all.ini").stdout)
    assert {event["spec"] for event in plan["events"]} == set(specs)

    flags = ["check", "--json", "-a", "-e", "sched:sched_switch", "--filter", "prev_pid == 1"]
    live, saved = (json.loads(pcollect.run(*flags, *more).stdout)["events"]
                   for more in ([], ["--sysfs", "saved"]))
    assert live == saved

    cache = "devices/system/cpu/cpu0/cache/index3/id"
    assert (pcollect.directory / "saved" / cache).exists() == os.path.exists(f"/sys/{cache}")

    assert "new or empty directory" in pcollect.run("snapshot", "saved", status=1).stderr
