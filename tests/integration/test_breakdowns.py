"""by, sum and histogram on this kernel, against a workload whose calls are known."""

import json
import math
import os
import random
import signal
import subprocess

import pytest
from breakdown_support import BOTH_WAYS, SEEK, Workload, keyed

pytestmark = pytest.mark.root


@pytest.fixture
def workload(build, pcollect):
    return Workload(build, pcollect)


@BOTH_WAYS
def test_counts_and_sums_are_exact_for_each_key(pcollect, workload, way):
    rows = pcollect.stat(*way, *workload.hits, "--by", "fd", *workload.hits, "--by", "fd", "--sum",
                         "offset", "--", *workload("hit:900:7:1000 hit:901:-5:30 hit:900:1"))
    assert keyed(rows, "fd", event=SEEK) == {900: 1001, 901: 30}
    assert keyed(rows, "fd", event=f"{SEEK}#2") == {900: 7001, 901: -150}


@BOTH_WAYS
def test_sums_keep_every_bit_and_pass_64(pcollect, workload, way):
    most = 2**63 - 1
    steps = f"hit:900:{2**53 + 1}:3 hit:901:{most}:5 hit:902:{-most}:5 hit:903:{most} hit:903:-2"
    rows = pcollect.stat(*way, *workload.hits, "--by", "fd", "--sum", "offset", "--",
                         *workload(steps))
    assert keyed(rows, "fd") == {900: 3 * (2**53 + 1), 901: 5 * most, 902: -5 * most, 903: most - 2}


@BOTH_WAYS
@pytest.mark.parametrize("signs", [(1,), (1, -1)], ids=["positive", "mixed"])
def test_a_histogram_has_exact_totals_and_close_percentiles(pcollect, workload, way, signs):
    seeded = random.Random(15)
    values = sorted(seeded.choice(signs) * int(seeded.lognormvariate(10, 4)) for _ in range(2000))
    (row,) = pcollect.stat(*way, *workload.hits, "--histogram", "offset", "--",
                           *workload(" ".join(f"hit:900:{value}" for value in values)))
    histogram = row["histogram"]
    assert (row["value"], row["status"]) == (2000, "ok")
    assert [histogram[name] for name in ("count", "sum", "min", "max")] == [
        2000, sum(values), values[0], values[-1]]
    for percent in 50, 90, 99:
        assert histogram[f"p{percent}"] == pytest.approx(
            values[math.ceil(20 * percent) - 1], rel=0.05)
    seen = 0
    for bound, count in histogram["buckets"]:
        seen += count
        assert seen == sum(value <= bound for value in values)


@BOTH_WAYS
def test_an_int_argument_keeps_its_sign(pcollect, workload, way):
    rows = pcollect.stat(*way, "-e", "syscalls:sys_enter_openat", "--filter",
                         f"flags == {os.O_NOCTTY}", "--by", "dfd", "--", *workload("open:x open:y"))
    assert keyed(rows, "dfd") == {-100: 2}


def test_texts_of_any_length_are_keys(pcollect, workload):
    names = ["a" * 200 + end for end in ("1", "2", '",\n')]
    for name in names:
        (pcollect.directory / name).symlink_to("/bin/true")
    script = '"./$1"; "./$1"; "./$2"; "./$3"; exit'
    rows = pcollect.stat("-e", "sched:sched_process_exec", "--by", "filename", "--", "/bin/sh",
                         "-c", script, "sh", *names)
    assert keyed(rows, "filename") == {"/bin/sh": 1, f"./{names[0]}": 2, f"./{names[1]}": 1,
                                       f"./{names[2]}": 1}


@BOTH_WAYS
def test_the_running_task_and_elements_of_arrays_are_fields(pcollect, workload, way):
    steps = "name:one hit:900:1:3 name:two hit:900:1:4 hit:901:1"
    rows = pcollect.stat(*way, *workload.hits, "--by", "comm", "--by", "fd", "-e",
                         "raw_syscalls:sys_enter", "--by", "syscall,args[0]", "--",
                         *workload(steps))
    assert keyed(rows, "comm", "fd", event=SEEK) == {("one", 900): 3, ("two", 900): 4,
                                                     ("two", 901): 1}
    calls = keyed(rows, "syscall", "args[0]", event="raw_syscalls:sys_enter")
    assert (calls["lseek", 900], calls["lseek", 901], calls["exit_group", 0]) == (7, 1, 1)


@BOTH_WAYS
@pytest.mark.parametrize("target", [[], ["-a"]], ids=["command", "system"])
def test_brief_processes_and_threads_get_series_of_their_own(pcollect, workload, way, target):
    steps = " ".join(f"fork name:p{n} hit:900:{n}:2 thread name:t{n} hit:900:100 exit exit"
                     for n in range(1, 21))

    def sums(per):
        rows = pcollect.stat(*way, *target, "--per", per, *workload.hits, "--sum", "offset", "--",
                             *workload(steps))
        assert len({row[per] for row in rows}) == len(rows)
        return keyed(rows, "comm")

    assert sums("process") == {f"p{n}": 2 * n + 100 for n in range(1, 21)}
    assert sums("thread") == sums("comm") == {**{f"p{n}": 2 * n for n in range(1, 21)},
                                              **{f"t{n}": 100 for n in range(1, 21)}}


@BOTH_WAYS
def test_cpus_split_and_limit_the_hits(pcollect, workload, way):
    first, *_, last = sorted(os.sched_getaffinity(0)) * 2
    if first == last:
        pytest.skip("needs two CPUs")
    command = workload(f"cpu:{first} hit:900:1:5 cpu:{last} hit:900:1:7")
    hits = [*way, *workload.hits, "--by", "fd"]
    assert keyed(pcollect.stat(*hits, "--per", "cpu", "--", *command), "cpu") == {first: 5, last: 7}
    assert keyed(pcollect.stat(*hits, "-C", last, "--", *command), "fd") == {900: 7}


@BOTH_WAYS
@pytest.mark.parametrize("flag, expected", [("-p", {900: 5, 901: 6, 902: 7}), ("-t", {900: 5})])
def test_a_running_task_is_followed(pcollect, workload, way, flag, expected):
    task = workload.start("hit:899:1 wait hit:900:1:5 thread hit:901:1:6 exit "
                          "fork hit:902:1:7 exit")
    collector = workload.collect(*way, flag, task.pid, *workload.hits, "--by", "fd")
    subprocess.run(workload("hit:903:1"), check=True)
    task.communicate(b"\n")
    assert collector.wait(60) == 0
    assert keyed(pcollect.rows(), "fd") == expected


@BOTH_WAYS
def test_past_max_series_the_rest_is_other_and_the_sum_stays(pcollect, workload, way):
    rows = pcollect.stat(*way, "--max-series", 10, *workload.hits, "--by", "fd", "--sum", "offset",
                         "--", *workload("keys:1000:500"))
    sums = keyed(rows, "fd")
    assert len(sums) == 11 and sum(sums.values()) == sum(range(1000, 1500))
    assert all(key == value for key, value in sums.items() if key != "(other)")


@BOTH_WAYS
def test_no_hit_is_a_true_zero(pcollect, workload, way):
    (row,) = pcollect.stat(*way, *workload.hits, "--by", "fd", "--", "true")
    assert (row["value"], row["status"]) == (0, "ok")


def test_lost_records_are_a_gap_in_their_interval_and_in_the_total(pcollect, workload):
    task = workload.start("wait hit:900:1:5000 wait hit:901:1:3 wait")
    collector = workload.collect("--aggregate", "user", "--set", "group stat.ring_size=8K", "-p",
                                 task.pid, *workload.hits, "--by", "fd")
    collector.send_signal(signal.SIGSTOP)
    os.waitpid(collector.pid, os.WUNTRACED)
    workload.proceed(task)
    collector.send_signal(signal.SIGCONT)
    lossy = pcollect.wait_for(lambda: [row for row in pcollect.rows() if row["value"]])[0]
    assert lossy["status"] == "partial" and "ring was full" in lossy["reason"]
    assert lossy["value"] < 5000
    workload.proceed(task)
    later = pcollect.wait_for(
        lambda: [row for row in pcollect.rows() if row.get("by") == {"fd": 901}])
    assert (later[0]["status"], later[0]["total_status"]) == ("ok", "partial")


def test_a_reload_goes_on_from_the_totals_unless_they_mean_something_else(pcollect, workload):
    task = workload.start("wait hit:900:10:3 wait hit:900:10:2 wait hit:900:10 wait")

    def configure(step, group_keys="", event_keys=""):
        return pcollect.write("a.ini", f"""
            [group]
            events = seeks
            target = pid:{task.pid}
            interval = 10ms
            {group_keys}
            [event seeks]
            spec = {SEEK}
            by = fd
            {event_keys}
            [output]
            path = counts.jsonl
            [labels]
            step = {step}""")

    def run_until_total(step, total):
        pcollect.wait_for(lambda: any(row["labels"] == {"step": step} for row in pcollect.rows()))
        workload.proceed(task)
        pcollect.wait_for(lambda: pcollect.rows()[-1]["total"] == total)

    collector = pcollect.start("-c", configure("first"))
    run_until_total("first", 3)
    configure("changed", "max_series = 5")
    collector.send_signal(signal.SIGHUP)
    run_until_total("changed", 5)
    configure("summed", "max_series = 5", "sum = offset")
    collector.send_signal(signal.SIGHUP)
    run_until_total("summed", 10)


def test_check_says_where_hits_are_added_up(pcollect):
    def planned(*flags):
        done = pcollect.run("check", "--json", "-e", SEEK, "--by", "fd", "-e", "cs", *flags)
        return json.loads(done.stdout)["events"]

    breakdown, plain = planned()
    assert (breakdown["aggregate"] == "user") == ("aggregate_reason" in breakdown)
    assert "aggregate" not in plain
    assert planned("--aggregate", "user")[0]["aggregate"] == "user"
    assert "aggregate: user" in pcollect.run("check", "-e", "latency:syscalls", "--aggregate",
                                             "user").stdout


@pytest.mark.parametrize("arguments, message", [
    (f"-e {SEEK} --by ofset", f"by: {SEEK} has no field 'ofset' (it has fd, offset, whence, "),
    (f"-e {SEEK} --sum ofset", "did you mean 'offset'?"),
    (f"-e {SEEK} --sum fd --histogram fd", "give sum or histogram, not both"),
    (f"-e {SEEK} --sum fd,offset", "'sum' takes one field"),
    (f"-e {SEEK} --by fd[1]", f"'fd' of {SEEK} is not an array"),
    (f"--by fd -e {SEEK}", "--by must come after the -e that it is for"),
    ("-e raw_syscalls:sys_enter --by args[6]", "has the elements args[0] to args[5]"),
    ("-e sched:sched_switch --histogram prev_comm", "is a text, which cannot be added up"),
    ("-e page-faults --by comm", "only tracepoints and probes"),
    ("-e page-faults --aggregate user", "--aggregate: 'aggregate' is for a group with by"),
    ("-e latency:sycalls", "did you mean 'latency:syscalls'?"),
    ("-e latency:syscalls:wirte", "did you mean 'syscalls:sys_enter_write'?"),
    ("-e latency:block --sum bytes", "it takes no sum, histogram or unit"),
    ("-e latency:runqueue --by comm", "put it in 'per'"),
    ("-e latency:runqueue --filter pid==1", "it takes no filter"),
])
def test_a_wrong_breakdown_is_refused_before_the_command_runs(pcollect, arguments, message):
    done = pcollect.run("stat", *arguments.split(), "--", "touch", "ran", status=2)
    assert message in done.stderr and not (pcollect.directory / "ran").exists()


def test_the_shipped_config_finds_who_writes(pcollect, source):
    script = ("dd if=/dev/zero of=/dev/null bs=1M count=50 status=none; "
              "dd if=/dev/zero of=/dev/null bs=1 count=2000 status=none; exit")
    pcollect.run("-c", source / "config/process-io.ini", "-o", "counts.jsonl", "--", "sh", "-c",
                 script)
    written = keyed(pcollect.rows(), "process", event="written")
    assert sorted(written.values()) == [2000, 50 << 20]


class TestRecordings:
    STEPS = "name:one hit:900:7:100 hit:901:-5:30 fork name:two hit:900:1000 exit"

    def report(self, pcollect, *flags):
        pcollect.run("report", "-o", "counts.jsonl", *flags)
        return pcollect.rows()

    def test_a_report_gives_what_a_live_run_does(self, pcollect, workload):
        command = workload(self.STEPS)
        pcollect.run("record", *workload.hits, "--", *command)
        for flags in (["--by", "fd"], ["--by", "fd", "--sum", "offset", "--per", "comm"],
                      ["--histogram", "offset"]):
            results = [sorted(json.dumps([row.get(key) for key in (
                "event", "comm", "by", "value", "histogram", "status")]) for row in rows)
                for rows in (self.report(pcollect, *flags),
                             pcollect.stat(*workload.hits, *flags, "--", *command))]
            assert results[0] == results[1]
        assert keyed(self.report(pcollect, "--by", "fd", "--comm", "two"), "fd") == {900: 1}
        assert keyed(self.report(pcollect, "--by", "fd", "--max-series", 1), "fd") == {
            900: 101, "(other)": 30}
        assert "901" in pcollect.run("report", "--by", "fd").stdout

    def test_flags_are_for_the_event_before_them_or_for_all_that_they_fit(self, pcollect, workload):
        exits = "sched:sched_process_exit"
        pcollect.run("record", *workload.hits, "-e", exits, "--", *workload(self.STEPS))
        rows = self.report(pcollect, "-e", SEEK, "--sum", "offset", "-e", exits, "--by", "comm")
        assert keyed(rows, "event", event=SEEK) == {SEEK: 1550}
        assert keyed(rows, "comm", event=exits) == {"one": 1, "two": 1}
        said = pcollect.run("report", "--by", "fd").stderr
        assert f"left out: --by: {exits} has no field" in said
        assert "did you mean 'fd'?" in pcollect.run("report", "--by", "fdd", status=2).stderr
        pcollect.run("report", "--by", "fd", "--samples", status=2)

    def test_what_a_recording_lacks_makes_it_partial(self, pcollect, workload):
        pcollect.run("record", "--period", 10, *workload.hits, "--", *workload("hit:900:1:100"))
        (row,) = self.report(pcollect, "--by", "fd")
        assert row["status"] == "partial" and "only some" in row["reason"]
        pcollect.run("record", "--compress", "none", *workload.hits, "--",
                     *workload("hit:900:1:5000"))
        recording = pcollect.directory / "perf.data"
        recording.write_bytes(recording.read_bytes()[:-100_001])
        (row,) = self.report(pcollect, "--by", "fd")
        assert row["status"] == "partial" and 0 < row["value"] < 5000

    def test_perfs_recordings_are_broken_down_too(self, pcollect, workload, perf):
        perf.run("record", "-B", "-N", "-o", "perf.data", "-e", SEEK, "--", *workload(self.STEPS))
        rows = self.report(pcollect, "--by", "fd", "--sum", "offset")
        assert keyed(rows, "fd") == {900: 1700, 901: -150}
