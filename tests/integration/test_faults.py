"""The library under faults, and on several threads at once."""

import os
import platform
import re
import subprocess
from concurrent.futures import ThreadPoolExecutor
from string import Template

import pytest

SHARES = 6  # processes at once, since each spends most of its time waiting for the kernel

CALLS = """
[event calls]
spec = syscalls:sys_enter_getppid
filter = common_pid > 0
"""

# No spec is left to libpfm4, which crashes and leaks when its own calls fail.
# ${CONFIG} is the config's own path, and ${TID} the thread that loads it. write_config fills in the
# variables without braces. A name up to its dash is the scenario in scenarios.h.
CONFIGS = {
    "run": CALLS + """
        [labels]
        rack = r12
        [group thread]
        events = calls, {task-clock, page-faults}:u, busy
        target = tid:${TID}
        per = thread
        [event busy]
        spec = stalled-cycles-backend
        spec = software/config=0/
        [metric twice]
        group = thread
        expr = calls * 2
        [group machine]
        events = context-switches
        per = core
        [output table]
        path = ${CONFIG}.txt
        append = no
        [output csv]
        path = ${CONFIG}.csv
        append = no
        [output jsonl]
        path = ${CONFIG}.jsonl
    """,
    "run-bpf": """
        [event calls]
        spec = syscalls:sys_enter_getppid
        filter = comm ~ "?*"
        by = syscall
        [group g]
        events = calls
        target = tid:${TID}
        aggregate = kernel
        [output jsonl]
        path = ${CONFIG}.jsonl
    """,
    "run-phases": CALLS + """
        [collect]
        paused = yes
        control = fifo:ctl
        [group g]
        events = calls, page-faults
        target = tid:${TID}
    """,
    "repeat": CALLS + """
        [collect]
        repeat = 2
        [group g]
        events = calls
        target = tid:${TID}
        [output table]
        path = ${CONFIG}.txt
        [output csv]
        path = ${CONFIG}.csv
    """,
    "repeat-open": """
        [collect]
        warmup = 1
        [group g]
        events = page-faults
    """,
    "agent": """
        [group process]
        events = task-clock, mem:0x1000:w
        target = pid:${TID}
        interval = 1h
        [output textfile]
        format = prometheus
        path = ${CONFIG}.prom
        [output rotated]
        path = ${CONFIG}.csv
        rotate_size = 1M
    """,
    "scrape": CALLS + """
        [group g]
        events = calls
        target = tid:${TID}
        [output scrape]
        listen = $port
    """,
    "push": CALLS + """
        [group g]
        events = calls
        target = tid:${TID}
        [output push]
        url = $url
        bearer_token_file = tables/token
    """,
    "replay": CALLS + """
        [group profile]
        events = calls
        target = tid:${TID}
        period = 1
        ring_size = 16K
        [output recording]
        path = ${CONFIG}.data
        format = perf
        append = no
        [output samples]
        path = ${CONFIG}.jsonl
    """,
    # With no thread, the naming of samples meets the faults too.
    "threadless": CALLS + """
        [group profile]
        events = calls
        target = tid:${TID}
        period = 1
        ring_size = 16K
        stack = dwarf
        stack_size = 256
        [output profiles]
        format = pprof
        path = ${CONFIG}.pb.gz
        append = no
    """,
    "replay-dumps": CALLS + """
        [group profile]
        events = calls
        target = tid:${TID}
        period = 1
        ring_size = 16K
        [group watched]
        events = task-clock
        target = tid:${TID}
        interval = 1h
        [output recording]
        path = ${CONFIG}.data
        append = no
        names = no
        keep_last = 1h
        dump_on = task-clock > 10s
        [output counts]
        path = ${CONFIG}.csv
        append = no
        keep_last = 1h
    """,
    "inspect": """
        [group plan]
        events = cycles, cpu/mem-loads,ldlat=30/, uncore_imc/cas_count_read/, power/energy-pkg/
        per = package
    """,
    "plan-tables": """
        [plugin tables]
        directory = tables
        cpu = GenuineIntel-6-8F
        [group plan]
        events = made.up/cmask=1/, unc_made.up
    """,
    "plan-probes": """
        [group plan]
        events = uprobe:libc:getppid, uretprobe:$probed:step, kprobe:vfs_read
    """,
    "self": CALLS + """
        [group region]
        events = calls, task-clock
        [metric rate]
        expr = calls / seconds
    """,
}

FILES = {
    "tables/token": "secret",
    "tables/mapfile.csv": "Family-model,Version,Filename,EventType\n"
                          "GenuineIntel-6-8F,V1,/events.json,core\n",
    "tables/events.json": """[{"EventName": "MADE.UP", "EventCode": "0xA3", "UMask": "0x14"},
                              {"EventName": "UNC_MADE.UP", "EventCode": "0x04", "Unit": "iMC"}]""",
}


@pytest.fixture(autouse=True)
def no_cached_stacks(monkeypatch):
    """glibc keeps a block with each ended thread's stack. A run that has more threads at once than
    the one without faults would seem to leak it."""
    monkeypatch.setenv("GLIBC_TUNABLES", "glibc.pthread.stack_cache_size=0")


@pytest.fixture(scope="module")
def held_tracepoint(build):
    """The kernel takes tens of milliseconds to close a tracepoint's last descriptor."""
    command = [build / "bin/pcollect", "stat", "-e", "syscalls:sys_enter_getppid", "-o",
               os.devnull, "cat"]
    with subprocess.Popen(command, stdin=subprocess.PIPE) as holder:
        yield
        holder.stdin.close()


@pytest.fixture
def write_config(pcollect, build, machine, fleet, held_tracepoint):
    tree = machine("intel-server")
    for name, text in FILES.items():
        pcollect.write(name, text)
    os.mkfifo(pcollect.directory / "ctl")
    places = {"url": fleet.receiver().url, "probed": build / "tests/probed"}

    def write(scenario, name):
        (pcollect.directory / f"{name}.sysfs").symlink_to(tree)
        text = Template(CONFIGS[scenario]).safe_substitute(places, port=fleet.port())
        return pcollect.write(name, text)

    return write


@pytest.mark.root
@pytest.mark.parametrize("scenario", [
    pytest.param(name, marks=[pytest.mark.slow] * (name in ("threadless", "replay-dumps")))
    for name in CONFIGS])
@pytest.mark.parametrize("kind", ["allocations", "calls"])
def test_each_fault_in_turn_is_handled(build, write_config, kind, scenario):
    if kind == "calls" and platform.machine() != "x86_64":
        pytest.skip("system calls are failed through x86-64's registers")
    if (kind, scenario) == ("allocations", "scrape") and subprocess.call(
            ["pkg-config", "--atleast-version=0.9.75", "libmicrohttpd"]):
        pytest.skip("this libmicrohttpd leaks when one of its own allocations fails")

    def play_share(first):
        config = write_config(scenario, f"{first}.ini")
        return subprocess.run([build / "tests/faults", kind, scenario.split("-")[0], config,
                               str(first), str(SHARES)], cwd=config.parent, capture_output=True,
                              text=True, timeout=300)

    with ThreadPoolExecutor(SHARES) as pool:
        shares = list(pool.map(play_share, range(SHARES)))
    report = "".join(share.stdout + share.stderr for share in shares)
    assert [share.returncode for share in shares] == [0] * SHARES, report
    faults, errors = (sum(map(int, re.findall(rf"{word} (\d+)", report)))
                      for word in ("faults", "errors"))
    # Naming looks for many files that may well be missing, and has other ways to the rest.
    assert faults >= 30 and errors >= faults / {"threadless": 6, "replay": 4}.get(scenario, 3)


@pytest.fixture(scope="module")
def checked_for_races(source, tmp_path_factory):
    tree = tmp_path_factory.mktemp("threads")
    subprocess.run(["cmake", "-S", source, "-B", tree, "-G", "Ninja", "-DCMAKE_BUILD_TYPE=None",
                    "-DPCOLLECT_TESTS=ON", "-DPCOLLECT_SANITIZE=thread", "-DPCOLLECT_WITH=OFF",
                    "-DPCOLLECT_WITH_ZSTD=AUTO"], check=True)
    subprocess.run(["cmake", "--build", tree, "--target", "two_engines", "pcollect"], check=True)
    return tree / "tests/two_engines"


@pytest.mark.root
@pytest.mark.packaging
@pytest.mark.slow
def test_two_engines_on_two_threads_do_not_race(checked_for_races, write_config):
    for scenario in "run", "replay", "inspect", "self":
        configs = [write_config(scenario, f"{scenario}{number}.ini") for number in (1, 2)]
        # ThreadSanitizer needs its memory at addresses that randomization may have taken.
        done = subprocess.run(["setarch", "-R", checked_for_races, scenario, *configs],
                              capture_output=True, text=True, timeout=300)
        assert (done.returncode, done.stderr) == (0, "")
