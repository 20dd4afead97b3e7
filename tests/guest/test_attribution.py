"""Counts by process, name, thread and cgroup, which are taken at each context switch."""

from pathlib import Path

import pytest

import harness
from cgroup_tree import V2, CgroupTree
from collector import Collector, sums, total
from older_tools import need_six_arm_counters

GETPPID = "-e syscalls:sys_enter_getppid"
# With no ring_size, the kernel would add this event up by process or name, and no switch be read.
CALLS = f"--ring-size 1M {GETPPID}"
either_way = pytest.mark.parametrize("calls", [CALLS, GETPPID], ids=["switches", "kernel"])


@pytest.fixture
def actor(build):
    return build / "tests/actor"


def statuses(rows):
    return {(row["status"], row.get("reason")) for row in rows}


def exact(rows, *keys):
    """The sums that are not 0, of rows that must all be ok."""
    assert statuses(rows) == {("ok", None)}
    return sums([row for row in rows if row["value"]], *keys)


@pytest.mark.parametrize("target", ["-a", ""], ids=["system", "command"])
@either_way
def test_counts_are_parted_at_each_rename_and_exec(each_x86, actor, target, calls):
    each_x86.run(f"ln -s {actor} second")
    steps = "work 1 name first work 20 child name kid work 300 ';' threads 2 4000 " \
            "thread exec ./second work 500 ';' join"
    rows = each_x86.stat(f"{target} --per comm {calls} -- {actor} {steps}")
    assert exact(rows, "comm") == {"actor": 1, "first": 8020, "kid": 300, "second": 500}


@pytest.mark.parametrize("target", ["-a", "-I 50"], ids=["system", "command"])
@either_way
def test_each_brief_process_and_thread_has_its_own_series(each_x86, actor, target, calls):
    steps = "children 20 7 threads 10 100 work 3"
    rows = each_x86.stat(f"{target} --per process,thread {calls} -- {actor} {steps}")
    counts = exact(rows, "process", "thread")
    assert sorted((pid == tid, count) for (pid, tid), count in counts.items()) == [
        (False, 100)] * 10 + [(True, 3)] + [(True, 7)] * 20
    assert {row["comm"] for row in rows if row["value"]} == {"actor"}


def test_a_process_is_followed_into_later_threads_and_nothing_else_is_counted(each_x86, actor):
    steps = "name before touch ready await go name after work 10 threads 3 1000 touch done " \
            "await end"
    process = each_x86.start(f"exec {actor} {steps}")
    each_x86.run(f"{actor} await ready")
    collector = Collector(each_x86, f"-p {process.pid} --per thread -I 50 {CALLS}")
    collector.wait_for_row(comm="before", thread=process.pid, value=0)
    collector.after(f"{actor} work 77 touch go await done")
    collector.wait_for_row(comm="after", total=10)
    # The series of the threads that have ended go away.
    each_x86.wait_for(lambda: {row.get("thread") for row in collector.rows()[-4:]} == {process.pid})
    assert sorted(exact(collector.stop(), "thread").values()) == [10, 1000, 1000, 1000]


def test_a_task_that_never_switches_is_in_each_interval(x86, actor):
    hog = x86.start(f"exec chrt -f 1 {actor} cpu 3 touch ready spin /run/never")
    x86.run(f"{actor} await ready")
    rows = x86.stat("-C 3 --per process -e cpu-clock -I 100 --duration 450ms")
    times = sorted({row["time"] for row in rows})
    assert len(times) >= 2 and statuses(rows) == {("ok", None)}
    for time in times[:-1]:
        interval = [row for row in rows if row["time"] == time]
        assert max(interval, key=lambda row: row["value"]).get("process") == hog.pid


def test_lost_records_are_a_gap_and_the_sum_stays_exact(x86, actor):
    collector = Collector(x86, f"-a --per comm --ring-size 4K {GETPPID}")
    collector.unnoticed(f"{actor} cpu 1 yield 200 work 1000")
    rows = collector.stop()
    assert sums(rows, "comm").get("(unknown)", 0) >= 1000 and total(rows) == 1001  # and sh's
    assert rows[0]["status"] == "partial" and "ring" in rows[0]["reason"]


def test_tasks_outside_a_pid_namespace_never_pass_for_others(x86, actor):
    outside = x86.start(f"exec {actor} await go work 30 touch done")
    x86.run(f"unshare -pf --mount-proc pcollect stat -a --per process {CALLS} -o counts.jsonl -- "
            f"{actor} touch go await done work 4")
    outside.wait()
    assert exact(x86.rows(), "comm") == {"[idle/outside]": 30, "actor": 4}


def test_kernel_groups_and_runs_that_sample_the_same_switches_are_kept_apart(each_x86, actor):
    events = "-e {syscalls:sys_enter_getppid},{syscalls:sys_enter_madvise}"
    each_x86.run(f"pcollect stat -a --per comm -m 1M {events} -o outer.jsonl -- "
                 f"pcollect stat -a --per comm -m 1M {events} -o inner.jsonl -- "
                 f"{actor} name one yield 3 work 50 name two yield 3 work 600 yield 3")
    for name in "outer.jsonl", "inner.jsonl":
        rows = [row for row in each_x86.rows(name) if row["comm"] in ("one", "two")]
        assert sorted(exact(rows, "comm", "event").values()) == [50, 50, 600, 600]


def test_a_rename_is_exact_in_a_time_namespace(x86, actor):
    x86.run(f"unshare -fT --monotonic 1000 pcollect stat -a --per comm {CALLS} -o counts.jsonl -- "
            f"{actor} work 3 name second work 40")
    assert exact(x86.rows(), "comm") == {"actor": 3, "second": 40}


def test_a_cpu_that_returns_is_counted_again(x86, actor):
    collector = Collector(x86, f"-a --per comm {CALLS}")
    online = "/sys/devices/system/cpu/cpu2/online"
    collector.after(f"{actor} name early cpu 2 work 5; echo 0 >{online}")
    collector.after(f"echo 1 >{online}")
    collector.after(f"{actor} cpu 2 child name late work 60 ';' join")
    rows = collector.stop()
    assert sums(rows, "comm").items() >= {"early": 5, "late": 60}.items()
    assert {row["status"] for row in rows} == {"partial"}


def test_30_cgroups_that_live_a_moment_each_get_their_100_calls(each_x86, actor):
    tree = CgroupTree(each_x86, "idle")
    collector = Collector(each_x86, f"-G '{tree.name}/*' -I 200 {CALLS}")
    life = (f"/boot/mkdir {tree.folder}/n$i; {actor} work 1 enter {tree.folder}/n$i work 100; "
            f"/boot/rmdir {tree.folder}/n$i")
    collector.after(f"for i in $(seq 20); do {life}; done")
    collector.unnoticed(f"for i in $(seq 21 30); do {life}; done")
    each_x86.wait_for(lambda: {row["cgroup"] for row in collector.rows()[-3:]} == {
        tree.label("idle")})
    assert exact(collector.stop(), "cgroup") == {tree.label(f"n{i}"): 100 for i in range(1, 31)}


def test_a_task_that_moves_itself_counts_exactly_on_each_side(each_x86, actor):
    tree = CgroupTree(each_x86, "a/inner", "b")
    steps = f"work 1 enter {tree.folder}/a/inner work 20 enter {tree.folder}/b work 300"
    for target, expected in [
        (f"-G '{tree.name}/*'", {tree.label("a"): 20, tree.label("b"): 300}),
        ("", {"/": 1, tree.label("a/inner"): 20, tree.label("b"): 300}),
    ]:
        rows = each_x86.stat(f"{target} --per cgroup {CALLS} -- {actor} yield 1 {steps}")
        assert exact(rows, "cgroup") == expected
    rows = each_x86.stat(f"-G {tree.label('b')} --per comm {CALLS} -- {actor} yield 1 {steps}")
    assert exact(rows, "comm") == {"actor": 300}


def test_a_task_that_is_moved_in_its_sleep_is_exact_and_a_running_one_partial(x86, actor):
    tree = CgroupTree(x86, "asleep", "running")
    x86.run("mkfifo /run/go")
    collector = Collector(x86, f"-G '{tree.name}/*' {CALLS} -e syscalls:sys_enter_access")
    sleeper = x86.start(f"read -r line </run/go; exec {actor} work 9")
    runner = x86.start(f"exec {actor} cpu 3 touch ready spin /run/stop")
    x86.run(f"""{actor} await ready
        until grep -q 'pipe\\|partner\\|fifo' /proc/{sleeper.pid}/wchan; do :; done
        echo {sleeper.pid} >{tree.folder}/asleep/cgroup.procs
        for to in $(seq 10); do
            echo {runner.pid} >{tree.folder}/cgroup.procs
            echo {runner.pid} >{tree.folder}/running/cgroup.procs
        done
        echo >/run/go; touch /run/stop""")
    sleeper.wait(), runner.wait()
    x86.run("rm /run/go /run/stop")
    rows = {(row["cgroup"], row["event"][19:]): row for row in collector.stop()}
    asleep = rows[tree.label("asleep"), "getppid"]
    assert (asleep["value"], asleep["status"]) == (9, "ok")
    running = rows[tree.label("running"), "access"]
    assert running["status"] == "partial" and "moved" in running["reason"]


def test_a_sampled_cgroup_that_comes_and_goes_unseen_is_a_gap(x86, actor):
    tree = CgroupTree(x86, "a/job", "seen/job")
    record = x86.start(f"exec pcollect record -G '{tree.name}/*/job' {CALLS} -o s.jsonl")
    x86.run(f"{actor} await s.jsonl; {tree.make('a/other')}; {tree.remove('a/other', 'seen/job')}")
    x86.run(f"{tree.inside('a/job', f'{actor} work 1')}")
    assert x86.wait_for(lambda: x86.rows("s.jsonl")) and not gaps(x86)
    x86.run(f"kill -STOP {record.pid}; {tree.make('b/job')}; "
            f"{actor} enter {tree.folder}/b/job work 5; {tree.remove('b/job', 'b')}; "
            f"kill -INT {record.pid}; kill -CONT {record.pid}")
    record.wait()
    assert "come and gone" in str(gaps(x86))


def gaps(guest):
    return [row for row in guest.rows("s.jsonl") if "gap" in row]


def test_in_a_cgroup_namespace_one_that_comes_and_goes_unseen_is_a_gap(x86, actor):
    """The kernel's records have the host's paths there, so each cgroup has events of its own."""
    tree = CgroupTree(x86, "a")
    x86.write("script", f"""
        umount {V2}; mount -t cgroup2 none {V2}
        echo 'kill -STOP $PPID; mkdir {V2}/b; rmdir {V2}/b; kill -CONT $PPID' >brief
        pcollect stat -G '*' {CALLS} -o seen.jsonl -- {actor} enter {V2}/a work 7
        pcollect stat -G '*' {CALLS} -o unseen.jsonl -- sh brief""")
    x86.run(tree.inside("", "unshare -Cm sh -e script"))
    assert exact(x86.rows("seen.jsonl"), "cgroup") == {"/a": 7}
    assert {row["status"] for row in x86.rows("unseen.jsonl")} == {"partial"}


@pytest.fixture
def spinning(shared_guest):
    guest = shared_guest(harness.arm64, "6.12", shift=4)
    guest.compile(Path(__file__).parent / "programs/spin.c", "-static")
    return guest


@pytest.mark.arm64
@pytest.mark.parametrize("target", ["-a", ""], ids=["system", "command"])
def test_each_of_50_brief_processes_gets_its_own_instructions(spinning, target):
    spinning.write("script", "for i in $(seq 10 59); do ./spin ${i}00000 & echo $! $i; done; wait")
    done = spinning.run(f"pcollect stat {target} --per process -e instructions:u,cycles:u "
                        "-o counts.jsonl -- sh script")
    rows = [row for row in spinning.rows() if row["event"] == "instructions:u"]
    counted = exact([{"process": 0, **row} for row in rows], "process")
    sizes = map(str.split, done.stdout.splitlines())
    (start,) = spinning.stat("-e instructions:u -- ./spin 1")  # 100,000 with glibc 2.41
    truth = {int(pid): 200_000 * int(size) + start["value"] for pid, size in sizes}
    assert len(truth) == 50
    assert {pid: counted[pid] for pid in truth} == pytest.approx(truth, rel=0.01)


@pytest.mark.arm64
def test_events_that_take_turns_are_scaled_for_each_process(spinning):
    need_six_arm_counters()  # three groups in turn give a coarser estimate than two
    events = ",".join(f"armv8_pmuv3/event=8,name=i{number}/u" for number in range(12))
    spinning.write("script", "cp spin small; cp spin large; ./small 200000000; ./large 400000000")
    rows = spinning.stat(f"-a --per comm -e {events} -- sh script")
    for name, turns in ("small", 200_000_000), ("large", 400_000_000):
        own = [row for row in rows if row["comm"] == name]
        assert [row["status"] for row in own] == ["scaled"] * 12
        assert [row["value"] for row in own] == [pytest.approx(2 * turns, rel=0.1)] * 12


@pytest.mark.arm64
def test_without_privileges_no_process_is_given_another_s_instructions(spinning):
    """This kernel does not report a task's count as it ends, so its first moments are unknown."""
    guest = spinning
    guest.write("script", "for i in 1 2 3; do ./spin ${i}0000000; done")
    guest.run("echo 2 >/proc/sys/kernel/perf_event_paranoid; chmod 777 .")
    rows = guest.stat("--per process -e instructions -- sh script", user=1000)
    spins = [row for row in rows if row["comm"] == "spin"]
    assert {row["status"] for row in spins} == {"partial"} and "CAP_PERFMON" in spins[0]["reason"]
    assert len(spins) == 3 and all(0.9 * truth < row["value"] < 1.01 * truth
                                   for row, truth in zip(spins, [2e7, 4e7, 6e7]))
    assert total(rows) == pytest.approx(12e7, rel=0.01)
