"""What samples miss when CPUs, cgroups, the kernel's limits and the wall clock change."""

import json
from pathlib import Path

import pytest

from test_guest_sampling import CGROUPS, WRITES, finish, samples, start_recorder

ONLINE = "/sys/devices/system/cpu/cpu{}/online".format
RATE = "/proc/sys/kernel/perf_event_max_sample_rate"


def summary(guest):
    return json.loads(guest.run("pcollect report --summary --json").stdout)


def while_stalled(guest, job, commands):
    guest.run(f"""
        kill -STOP {job.pid}; trap "kill -CONT {job.pid}" EXIT
        until grep -q '^State:.T' /proc/{job.pid}/status; do sleep 0.01; done
        {commands}""")


def test_a_command_is_sampled_on_a_cpu_that_was_offline_at_the_start(each_x86, build):
    job = each_x86.run(f"""
        echo 0 >{ONLINE(3)}; trap "echo 1 >{ONLINE(3)}" EXIT
        pcollect record {WRITES} -- \\
            sh -c 'echo 1 >{ONLINE(3)}; taskset -c 3 {build}/tests/writer 1000'
        """)
    assert "1,000 samples, none lost" in job.stderr
    places = [(row["cpu"], row["dso"][:4]) for row in samples(each_x86)]
    assert places in ([(3, "libc")] * 1000, [(3, "libp")] * 1000)  # libpthread, before glibc 2.34


def test_a_cpu_that_left_and_returned_unseen_is_a_gap(x86, build):
    job = start_recorder(x86, f"{WRITES} -a")
    while_stalled(x86, job, f"echo 0 >{ONLINE(2)}; echo 1 >{ONLINE(2)}; date +%s.%N >when;"
                  f"taskset -c 2 {build}/tests/writer 1000")
    finish(job)
    (gap,) = summary(x86)["gaps"]
    assert "a CPU went offline" in gap["reason"] and gap["reason"] in job.stderr
    assert gap["start"] < float(x86.run("cat when").stdout) < gap["end"]
    assert "none lost" not in job.stderr


def test_many_cgroups_that_were_found_late_are_one_gap(x86, build):
    x86.run(f"echo +pids >{CGROUPS}/cgroup.subtree_control")
    job = start_recorder(x86, f"{WRITES} -G 'late*' -o perf.data -o lines.jsonl")
    try:
        while_stalled(x86, job, f"""
            for name in late1 late2 late3 late4; do
                mkdir {CGROUPS}/$name
                sh -c "echo 0 >{CGROUPS}/$name/cgroup.procs; exec {build}/tests/writer 10"
            done""")
        x86.wait_for(lambda: (x86.directory / "lines.jsonl").stat().st_size)
        finish(job)
    finally:
        x86.run(f"rmdir {CGROUPS}/late*; echo -pids >{CGROUPS}/cgroup.subtree_control")
    (gap,) = summary(x86)["gaps"]
    assert "cgroup" in gap["reason"] and gap["reason"] in job.stderr


def test_a_cgroup_is_sampled_after_the_kernel_has_lowered_its_limit(x86, build):
    x86.run(f"echo +pids >{CGROUPS}/cgroup.subtree_control")
    old = x86.run(f"cat {RATE}").stdout.strip()
    job = start_recorder(x86, "-e cpu-clock -F 500 -G 'slowed*'")
    count = f"$(ls -l /proc/{job.pid}/fd 2>/dev/null | grep -c perf_event)"
    try:
        x86.run(f"""
            idle={count}; echo 125 >{RATE}; mkdir {CGROUPS}/slowed
            while [ {count} -lt $((idle + 4)) ]; do sleep 0.05; done
            sh -c "echo 0 >{CGROUPS}/slowed/cgroup.procs; exec {build}/tests/writer 200000"
            """)
        finish(job)
    finally:
        x86.run(f"echo {old} >{RATE}; rmdir {CGROUPS}/slowed;"
                f"echo -pids >{CGROUPS}/cgroup.subtree_control")
    # Some kernels throttle each sample at such a limit, for up to a tick of 4 ms.
    periods = [row["period"] for row in samples(x86)]
    assert periods[0] == 8000000 and all(8000000 <= period <= 14000000 for period in periods)
    assert (max(periods) > 8000000) == (summary(x86)["events"][0]["throttled"] > 0)
    assert "samples at 125 Hz, not 500" in job.stderr


def test_sample_times_follow_a_step_of_the_wall_clock(x86, build):
    pcollect_sleeps = "until grep -q '^State:.S' /proc/$PPID/status; do :; done"
    (x86.directory / "step").write_text(f"""
        date +%s.%N; {build}/tests/writer 1; date +%s.%N
        date -s @$(($(date +%s) + 3600)) >/dev/null; {pcollect_sleeps}
        date +%s.%N; {build}/tests/writer 1; date +%s.%N
        date -s @$(($(date +%s) - 3600)) >/dev/null""")
    job = x86.run(f"pcollect record {WRITES} -o perf.data -o lines.jsonl -- sh step")
    dates = [float(line) for line in job.stdout.split()]
    for rows in samples(x86), x86.rows("lines.jsonl"):
        first, second = [row["time"] for row in rows if "pid" in row]
        assert dates[0] < first < dates[1] and dates[2] < second < dates[3]
    later = x86.run(f"pcollect report --samples --format jsonl --time {dates[2]},{dates[3]}")
    assert len(later.stdout.splitlines()) == 1


@pytest.mark.parametrize("target", ["", "-a"])
def test_events_that_share_hardware_counters_are_a_gap(arm64, target):
    spin = arm64.compile(Path(__file__).parent / "programs/spin.c")

    def last_line(events):
        flags = " ".join(f"-e armv8_pmuv3/event=8,name=i{i}/u" for i in range(events))
        return arm64.run(f"pcollect record {target} {flags} --period 10000000 -o out.jsonl -- "
                         f"{spin} 50000000").stderr.splitlines()[-1]

    assert "none lost" in last_line(2)
    assert "i0 had to wait for a hardware counter" in last_line(12)


def test_each_rotated_file_dates_its_samples_across_a_step_in_a_stall(x86, build):
    (x86.directory / "rotate.ini").write_text(
        "[event writes]\nspec = syscalls:sys_enter_write\nfilter = fd == 77\n"
        "[group g]\ntarget = system\nevents = writes\nsample = yes\n"
        "[output o]\nformat = perf\ncompress = none\nrotate_size = 16K\nkeep = 100\n")
    job = start_recorder(x86, "-c rotate.ini")
    try:
        while_stalled(x86, job, f"{build}/tests/writer 300; sleep 1.1; date +%s >before;"
                      "date -s @$(($(date +%s) + 3600))")
        x86.run("until [ $(ls perf.data* | wc -l) -gt 1 ]; do sleep 0.05; done;"
                f"{build}/tests/writer 200")
        finish(job)
    finally:
        x86.run("date -s @$(($(date +%s) - 3600))")
    assert "the wall clock was set while pcollect was stalled" in job.stderr
    before = int(x86.run("cat before").stdout)
    lines = x86.run("for file in perf.data*; do pcollect report --samples --format jsonl $file;"
                    "done").stdout.splitlines()
    hours = sorted(round((json.loads(line)["time"] - before) / 3600) for line in lines)
    assert hours == [0] * 300 + [1] * 200
