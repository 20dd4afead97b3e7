"""[span] and the latency specs on this kernel. A sleep is never short, so it bounds a span from
below; tests/unit/breakdown has exact times."""

import os
import shutil
import socket
import subprocess
from collections import Counter

import pytest
from breakdown_support import BOTH_WAYS, SEEK, Workload, keyed

pytestmark = pytest.mark.root
MS = 1_000_000


@pytest.fixture
def workload(build, pcollect):
    return Workload(build, pcollect)


def run_span(pcollect, workload, way, keys, steps, more=""):
    """The rows and the standard error of a span from `hit` to `end`."""
    pcollect.write("span.ini", f"""
        [group]
        events = work
        aggregate = {way[1] if way else "auto"}
        {more}
        [span work]
        from = begun
        to = done
        {keys}
        [event begun]
        spec = {SEEK}
        filter = whence == {workload.mark}
        [event done]
        spec = {SEEK}
        filter = whence == {workload.mark + 1}""")
    done = pcollect.run("-c", "span.ini", "-o", "counts.jsonl", "--", *workload(steps))
    return pcollect.rows(), done.stderr


def histograms(rows, key):
    return {{**row, **row.get("by", {})}[key]: row["histogram"] for row in rows if row["value"]}


@BOTH_WAYS
def test_nested_spans_end_from_the_inside_out(pcollect, workload, way):
    steps = "hit:1:0 sleep:20 hit:2:0 sleep:5 hit:3:0 end:0:0 end:0:0 sleep:20 end:0:0"
    rows, said = run_span(pcollect, workload, way, "by = fd", steps)
    times = {fd: histogram["sum"] for fd, histogram in histograms(rows, "fd").items()}
    assert keyed(rows, "fd") == {1: 1, 2: 1, 3: 1} and said == ""
    assert times[1] >= times[2] + 40 * MS and times[2] >= times[3] + 5 * MS
    assert {row["unit"] for row in rows} == {"ns"}


@BOTH_WAYS
def test_what_has_no_pair_is_counted_and_in_no_histogram(pcollect, workload, way):
    steps = ("end:0:0:2 hit:1:0 hit:2:0 end:0:0 thread hit:3:0 exit fork hit:4:0 exit "
             "thread end:0:0 exit")
    rows, said = run_span(pcollect, workload, way, "by = fd", steps)
    assert keyed(rows, "fd") == {2: 1}
    assert said == ("pcollect: work: its histogram leaves out starts with no end (3) and ends with "
                    "no start (3)\n")


@BOTH_WAYS
def test_fields_pair_spans_across_threads_and_keys_come_from_either_end(pcollect, workload, way):
    steps = ("name:asker hit:7:100 hit:8:200 thread name:helper end:1:8 sleep:10 end:2:7 exit "
             "end:3:9")
    rows, _ = run_span(pcollect, workload, way, "match = fd = offset\nby = offset, to.fd", steps,
                       "per = comm")
    assert keyed(rows, "comm", "offset", "to.fd") == {("asker", 100, 2): 1, ("asker", 200, 1): 1}
    times = histograms(rows, "offset")
    assert times[100]["sum"] >= times[200]["sum"] + 10 * MS


@BOTH_WAYS
def test_a_span_that_moves_counts_on_the_cpu_where_it_ends(pcollect, workload, way):
    first, *_, last = sorted(os.sched_getaffinity(0)) * 2
    if first == last:
        pytest.skip("needs two CPUs")
    steps = f"cpu:{first} hit:1:0 cpu:{last} end:0:0 hit:2:0 cpu:{first} end:0:0 " * 50
    rows, said = run_span(pcollect, workload, way, "by = fd", steps, f"cpus = {last}\nper = cpu")
    assert keyed(rows, "cpu", "fd") == {(last, 1): 50} and said == ""


@BOTH_WAYS
def test_a_span_from_an_event_to_itself_is_the_time_between_hits(pcollect, workload, way):
    (row,) = pcollect.stat(*way, "-e", "pause", "--set", f"span pause.from={SEEK}", "--set",
                           f"span pause.to={SEEK}", "--", *workload("hit:900:0 sleep:2 " * 6))
    assert row["value"] == 5 and row["histogram"]["min"] >= 2 * MS


def test_metrics_take_the_statistics_of_a_histogram(pcollect, workload):
    names = "count", "sum", "mean", "min", "max", "p50", "p90", "p99"
    metrics = "".join(f"[metric {name}_of]\nexpr = work.{name}\n" for name in names)
    rows, _ = run_span(pcollect, workload, [], "by = fd",
                       "hit:1:0 end:0:0 " * 9 + "hit:1:0 sleep:5 end:0:0 hit:2:0 end:0:0", metrics)
    for fd, histogram in histograms([row for row in rows if "event" in row], "fd").items():
        values = {row["metric"]: row["value"] for row in rows
                  if "metric" in row and row["by"] == {"fd": fd}}
        histogram["mean"] = pytest.approx(histogram["sum"] / histogram["count"])
        assert values == {f"{name}_of": histogram[name] for name in names}


def test_an_empty_histogram_has_a_count_but_no_percentile(pcollect, workload):
    metrics = "".join(f"[metric {name}_of]\nexpr = work.{name}\n"
                      for name in ("count", "p99", "unfinished", "unstarted"))
    rows, _ = run_span(pcollect, workload, [], "", "end:0:0:2 thread hit:1:0 exit", metrics)
    assert [(row["value"], row["status"]) for row in rows] == [
        (0, "ok"), (0, "ok"), (None, "not_counted"), (1, "ok"), (2, "ok")]


@BOTH_WAYS
def test_each_system_call_is_timed_under_its_name(pcollect, workload, source, way):
    steps = "hit:900:0:500 sleep:3:4 thread hit:900:0:20 exit fork sleep:3 exit"
    pcollect.run("-c", source / "config/syscall-latency.ini", "-o", "counts.jsonl",
                 *(["--set", "group syscalls.aggregate=user"] if way else []), "--",
                 *workload(steps))
    calls = keyed(pcollect.rows(), "syscall")
    assert (calls["lseek"], calls["nanosleep"], calls["wait4"]) == (520, 5, 1)
    assert "exit_group" not in calls and "exit" not in calls
    assert histograms(pcollect.rows(), "syscall")["nanosleep"]["min"] >= 3 * MS


@BOTH_WAYS
def test_one_system_call_takes_a_filter_and_its_fields(pcollect, workload, way):
    rows = pcollect.stat(*way, "-a", "-e", "latency:syscalls:lseek", "--filter",
                         f"whence == {workload.mark}", "--by", "fd,ret", "--",
                         *workload("hit:900:0:5 end:900:0:9 hit:901:0:2"))
    assert keyed(rows, "syscall", "fd", "ret") == {("lseek", 900, -9): 5, ("lseek", 901, -9): 2}


def test_calls_of_a_function_are_timed_through_recursion(pcollect, workload):
    rows = pcollect.stat("-e", f"latency:uprobe:{workload.program}:nested", "--by", "arg0", "--",
                         *workload("call:4:3 call:200:0"))
    assert keyed(rows, "arg0") == {level: 1 + (level <= 4) for level in range(1, 201)}
    longest = {level: histogram["max"] for level, histogram in histograms(rows, "arg0").items()}
    assert all(longest[level] >= (5 - level) * 3 * MS for level in range(1, 5))


def test_a_call_that_the_filter_leaves_out_does_not_end_the_one_around_it(pcollect, workload):
    (row,) = pcollect.stat("-e", f"latency:uprobe:{workload.program}:nested", "--filter",
                           "arg0 == 2", "--", *workload("call:4:3 call:3:5"))
    assert row["value"] == 2 and row["histogram"]["min"] >= 9 * MS


def test_a_longjmp_does_not_pair_a_return_with_the_wrong_call(pcollect, workload):
    rows = pcollect.stat("-e", f"latency:uprobe:{workload.program}:nested", "--by", "arg0", "--",
                         *workload("jump:5:2 jump:3:2"))
    assert keyed(rows, "arg0") == {1: 2}


def test_tasks_that_share_a_cpu_wait_for_each_other(pcollect, source):
    spin = "timeout 0.2 sh -c 'while :; do :; done'"
    pcollect.run("-c", source / "config/runqueue-latency.ini", "-o", "counts.jsonl", "--",
                 "taskset", "-c", min(os.sched_getaffinity(0)), "sh", "-c",
                 f"{spin} & {spin} & {spin}; wait")
    assert {row["comm"] for row in pcollect.rows() if row["value"]} <= {"sh", "timeout", "taskset"}
    assert sum(row["histogram"]["sum"] for row in pcollect.rows()) >= 200 * MS


@pytest.fixture
def redis(fleet):
    """A server that syncs its log before it answers each write. Debian's redis-tools has the
    program, which is a server when it is run under that name."""
    program = shutil.which("redis-check-rdb") or pytest.skip("redis-tools is not installed")
    device = subprocess.check_output(["findmnt", "-no", "SOURCE", "-T", fleet.directory])
    if not device.startswith(b"/dev/"):
        pytest.skip("the scratch directory is not on a block device")
    port = fleet.port()
    server = fleet.start(["redis-server", "--bind", "127.0.0.1", "--port", str(port), "--save", "",
                          "--appendonly", "yes", "--appendfsync", "always"], executable=program,
                         stdout=subprocess.DEVNULL)
    client = fleet.keep(socket.socket())
    fleet.pcollect.wait_for(lambda: client.connect_ex(("127.0.0.1", port)) == 0)

    def write(count):
        for number in range(count):
            client.sendall(b"SET key %d\r\n" % number)
            assert client.recv(100) == b"+OK\r\n"

    write(1)
    server.write = write
    return server


def test_one_command_shows_that_redis_waits_for_fdatasync(pcollect, workload, redis):
    collector = workload.collect("-t", redis.pid, "-e", "latency:syscalls")
    redis.write(200)
    collector.terminate()
    assert collector.wait(60) == 0
    assert keyed(pcollect.rows(), "syscall")["fdatasync"] == 200
    time = Counter()
    for row in pcollect.rows():
        time[row.get("by", {}).get("syscall")] += row["histogram"]["sum"]
    del time["epoll_wait"]  # in which it waits for its client
    assert time.most_common(1)[0][0] == "fdatasync"


def test_prometheus_gives_the_p99_of_redis_syncs(pcollect, fleet, redis):
    agent = fleet.agent(f"""
        [group redis]
        target = pid:{redis.pid}
        events = calls
        interval = 100ms
        [event calls]
        spec = latency:syscalls
        [output scraped]
        listen = 127.0.0.1:{{port}}
        buckets = 16
        [output file]
        path = counts.jsonl""")
    prometheus = fleet.prometheus({"scrape_configs": [{
        "job_name": "redis", "scrape_interval": "200ms",
        "static_configs": [{"targets": [f"127.0.0.1:{agent.port}"]}]}]})
    redis.write(200)
    syncs = '{syscall="fdatasync"}'
    pcollect.wait_for(lambda: prometheus.value(f"pcollect_calls_count{syncs}") == 200)
    seconds = prometheus.value(f"histogram_quantile(0.99, pcollect_calls_bucket{syncs})")
    agent.stop()
    buckets = Counter()
    for row in pcollect.rows():
        if row.get("by") == {"syscall": "fdatasync"}:
            buckets.update(dict(row["histogram"]["buckets"]))
    assert seconds * 1e9 == pytest.approx(sorted(buckets.elements())[197], rel=0.07)
