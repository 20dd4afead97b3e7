"""Sampling what needs a guest: kprobes, modules, cgroups, hotplug and a hardware PMU."""

import json
import signal
from collections import Counter
from pathlib import Path

import harness
from older_tools import need_perf

WRITES = "-e syscalls:sys_enter_write --filter 'fd == 77'"
CGROUPS = "/sys/fs/cgroup"


def samples(guest):
    lines = guest.run("pcollect report --samples --format jsonl").stdout.splitlines()
    return [json.loads(line) for line in lines]


def start_recorder(guest, arguments):
    job = guest.start(f"exec pcollect record {arguments}")
    path = guest.directory / "perf.data"
    guest.wait_for(lambda: job.returncode is not None or path.exists() and path.stat().st_size > 16)
    return job


def finish(job):
    job.send_signal(signal.SIGTERM)
    return job.wait()


def test_a_modules_symbols_are_found(x86):
    x86.run("pcollect record -e kprobe:v9fs_file_write_iter -- sh -c 'echo >file'")
    (row,) = samples(x86)
    assert (row["symbol"], row["dso"]) == ("v9fs_file_write_iter", "[9p]")
    # For the symbol perf would need the module's file, which the guest does not have.
    need_perf()
    assert "[9p]" in x86.run("perf report --stdio --sort dso").stdout


def test_a_leader_samples_the_group_of_a_command_on_every_kernel(each_x86, build):
    """Linux 6.1 cannot hand such a group on to children."""
    each_x86.run("pcollect record -e '{syscalls:sys_enter_write,syscalls:sys_exit_write}:S' "
                 f"--period 10 -- taskset -c 1 {build}/tests/writer 100 t100 f100")
    periods = Counter()
    for row in samples(each_x86):
        periods[row["event"]] += row["period"]
    assert periods["syscalls:sys_enter_write"] == 300
    assert 297 <= periods["syscalls:sys_exit_write"] <= 299


def test_cgroups_that_come_and_go_are_sampled_into_one_file(x86, build):
    """One process starts before any of them exists, and moves in later."""
    x86.run(f"echo +pids >{CGROUPS}/cgroup.subtree_control")
    job = start_recorder(x86, f"{WRITES} -g -G 'sampled*'")
    count = f"$(ls -l /proc/{job.pid}/fd 2>/dev/null | grep -c perf_event)"
    x86.run(f"""
        idle={count}
        mkfifo /tmp/orders
        {build}/tests/writer </tmp/orders >/dev/null &
        exec 3>/tmp/orders
        for name in sampled1 sampled2 sampled1; do
            mkdir {CGROUPS}/$name
            while [ {count} -lt $((idle + 4)) ]; do sleep 0.05; done
            sleep 0.2
            sh -c "echo 0 >{CGROUPS}/$name/cgroup.procs; exec {build}/tests/writer 40"
            {build}/tests/writer 7
            if [ $name = sampled2 ]; then
                echo $! >{CGROUPS}/$name/cgroup.procs; echo 5 >&3; exec 3>&-; wait
            fi
            rmdir {CGROUPS}/$name
            while [ {count} -ge $((idle + 4)) ]; do sleep 0.05; done
        done
        echo -pids >{CGROUPS}/cgroup.subtree_control""", timeout=90)
    finish(job)
    assert ["outer_loop" in row["stack"] for row in samples(x86)] == [True] * 125
    need_perf()
    assert x86.run("perf script -G -F comm").stdout.split() == ["writer"] * 125
    cgroups = [row["cgroup"] for row in samples(x86)]
    assert cgroups == ["/sampled1"] * 40 + ["/sampled2"] * 45 + ["/sampled1"] * 40


def test_waits_in_a_cgroup_that_was_there_before(each_x86, build):
    each_x86.run(f"echo +pids >{CGROUPS}/cgroup.subtree_control; mkdir {CGROUPS}/waiting")
    try:
        took, ran = map(int, each_x86.run(
            f"pcollect record -e off-cpu -G waiting -- "
            f"sh -c 'echo 0 >{CGROUPS}/waiting/cgroup.procs;"
            f"exec {build}/tests/waiter sleep 400'").stdout.split())
    finally:
        each_x86.run(f"rmdir {CGROUPS}/waiting; echo -pids >{CGROUPS}/cgroup.subtree_control")
    naps = [row for row in samples(each_x86) if "nap" in row["stack"]]
    assert {row["cgroup"] for row in naps} == {"/waiting"}
    assert abs(sum(row["period"] for row in naps) - (took - ran)) < took / 20


def test_a_commands_wake_ups_are_heard_from_any_cpu(each_x86, build):
    each_x86.run(f"pcollect record -e off-cpu -- {build}/tests/waiter hop 20")
    naps = [row["symbol"] for row in samples(each_x86) if "nap" in row["stack"]]
    for_a_cpu = naps.count("[waiting for a CPU]")
    assert for_a_cpu >= len(naps) - for_a_cpu >= 10


def test_sampling_resumes_with_names_on_cpus_that_come_online(x86, build):
    online = "/sys/devices/system/cpu/cpu{}/online".format
    x86.run(f"echo 0 >{online(3)}")
    job = start_recorder(x86, f"{WRITES} -a -o perf.data -o live.jsonl")
    x86.run(f"taskset -c 1 {build}/tests/writer 500; echo 0 >{online(1)}; echo 1 >{online(1)};"
            f"echo 1 >{online(3)}")

    def seen_on(cpu):
        x86.run(f"taskset -c {cpu} {build}/tests/writer 1; sleep 0.3")
        return any(row.get("cpu") == cpu for row in x86.rows("live.jsonl")[500:])

    x86.wait_for(lambda: seen_on(1) and seen_on(3))
    x86.run(f"cp {build}/tests/writer /tmp/late; taskset -c 1 /tmp/late 500;"
            "taskset -c 3 /tmp/late 9")
    finish(job)
    rows = samples(x86)
    assert {(row["comm"], row["cpu"]) for row in rows[:500]} == {("writer", 1)}
    assert Counter(row["cpu"] for row in rows if row["comm"] == "late") == {1: 500, 3: 9}


def test_a_user_without_privilege_samples_user_space_and_is_told(x86, build):
    x86.run("echo 2 >/proc/sys/kernel/perf_event_paranoid")
    x86.run(f"install -m 755 {build}/tests/writer /tmp")  # the build may be in a private home
    job = x86.run("ulimit -l 0; pcollect record -g -o /tmp/own.data -- /tmp/writer 20000;"
                  "pcollect report --summary --json /tmp/own.data", user=harness.NOBODY)
    (event,) = json.loads(job.stdout)["events"]
    assert event["name"] == "cpu-clock:u" and event["samples"] > 0


def test_throttling_is_counted_and_stored(x86, build):
    rate = "/proc/sys/kernel/perf_event_max_sample_rate"
    job = x86.run(f"""
        old=$(cat {rate}); trap "echo $old >{rate}" EXIT; echo 250 >{rate}
        pcollect record -e cpu-clock --period 200000 -- {build}/tests/writer 20000
        pcollect report --summary --json""")
    result = json.loads(job.stdout)
    throttled = result["events"][0]["throttled"]
    assert "throttled cpu-clock" in result["gaps"][0]["reason"] and "none lost" not in job.stderr
    assert throttled > 0 and f"throttled {throttled:,} times" in job.stderr


def test_a_hardware_counter_gives_exact_samples(arm64):
    spin = arm64.compile(Path(__file__).parent / "programs/spin.c")
    arm64.run("pcollect record -e r11:u --period 1000000 -o out.jsonl -o perf.data "
              f"-- {spin} 50000000")
    rows = arm64.rows("out.jsonl")
    addresses = [int(row["ip"], 16) for row in rows]
    assert len(rows) == 100 and max(addresses) - min(addresses) <= 4
    arm64.run(f"pcollect record --call-graph dwarf -o default.jsonl -- {spin} 5000000")
    assert {row["event"] for row in arm64.rows("default.jsonl")} == {"cycles"}
