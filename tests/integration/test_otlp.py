"""format = otlp, against a mock receiver and a real VictoriaMetrics."""

import email.utils
import json
import socket
import subprocess
import sys
import time
import urllib.parse
from collections import Counter, defaultdict

import pytest
from fleet_support import WRITES, get, wait_for
from otlp_support import PROTOBUF, decode, partial_success, points, text_field

pytestmark = pytest.mark.root

FAST = "[collect]\ninterval = 20ms\n"
CLOCK = FAST + "[group main]\nevents = cpu-clock\n"
LOG = "[output log]\npath = counts.jsonl\n"
SIZES = WRITES.replace("writes", "sizes") + "histogram = count\nunit = bytes\n"
DROPPED = "pcollect.agent.otlp_dropped_samples"


def push(url, keys=""):
    return f"[output push]\nformat = otlp\nurl = {url}\n{keys}\n"


def by_series(found):
    series = defaultdict(list)
    for point in found:
        series[(point.name, *point.resource.items(), *point.attributes.items())].append(point)
    return series


def assert_ordered_and_ended(receiver):
    for key, found in by_series(points(receiver)).items():
        times = [point.time for point in found]
        assert times == sorted(set(times)), key
        assert found[-1].ended and not (len(found) > 1 and found[-2].ended), key
        assert all(point.start is None if point.kind == "gauge" else 0 < point.start <= point.time
                   for point in found), key


def test_a_commands_totals_have_their_kinds_units_and_times(fleet):
    receiver, before = fleet.receiver(), time.time_ns()
    config = fleet.pcollect.write("job.ini", """
        [labels]
        rack = r1
        instance = a1
        [group job]
        interval = 24h ; so that none ends during the command
        optional = yes
        events = writes, sizes, results, task-clock, nap, software/config=999,name=missing/
        [metric pace]
        expr = writes / 4
        unit = MiB/s
        [event nap]
        spec = latency:syscalls:clock_nanosleep
        [event results]
        spec = syscalls:sys_exit_fchdir
        histogram = ret
        """.replace("        ", "") + WRITES + SIZES + LOG + push(
        receiver.url.removesuffix("write") + "?a=b",
        'resource = k8s.node.name = n1, team="a, b",host.name=h,'))
    fleet.pcollect.run("-c", config, "--", sys.executable, "-Sc", """
import ctypes, os
os.dup2(os.open("/dev/null", os.O_WRONLY), 100)
for size in [100] * 9 + [5000]: os.write(100, bytes(size))
ctypes.CDLL(None).usleep(10000)
try: os.fchdir(99)
except OSError: pass""")
    request = receiver.requests[0]
    assert request.path == "/v1/metrics?a=b"
    assert request.headers["Content-Type"] == "application/x-protobuf"
    assert request.headers["Content-Encoding"] == "gzip"
    assert_ordered_and_ended(receiver)
    found = {point.name.removeprefix("pcollect."): point for point in points(receiver)
             if not point.ended}
    rows = {row.get("event"): row for row in fleet.pcollect.rows()}

    writes = found["writes"]
    assert (writes.kind, writes.monotonic, writes.unit, writes.value) == ("sum", True, "", 10)
    assert writes.description == "Total of writes."
    assert before - 1e6 <= writes.start <= writes.time - 10e6 <= time.time_ns()
    assert writes.attributes == {"group": "job", "rack": "r1"}
    assert writes.resource == {
        "service.name": "pcollect", "service.instance.id": "a1", "host.name": "h", "team": "a, b",
        "service.version": request.headers["User-Agent"].split("/")[1], "k8s.node.name": "n1"}
    assert found["task_clock"].unit == "s"
    assert found["task_clock"].value == rows["task-clock"]["total"] / 1e9
    assert (found["pace"].kind, found["pace"].unit, found["pace"].value) == (
        "gauge", "By/s", 2.5 * 2**20)
    sizes, nap, results = found["sizes"], found["nap"], found["results"]
    assert (sizes.kind, sizes.unit, sizes.sum, sizes.min, sizes.max, sizes.start) == (
        "histogram", "By", 5900, 100, 5000, writes.start)
    assert {bound: count for bound, count in zip(sizes.bounds, sizes.counts) if count} == {
        112: 9, 5120: 1}
    assert (nap.unit, nap.value, nap.sum) == ("s", 1, rows["nap"]["histogram"]["sum"] / 1e9)
    assert (results.value, results.min, results.sum) == (1, -9, None)
    assert "missing" not in found
    assert points(receiver, "pcollect.status", event="missing", status="unsupported")[0].value == 1
    assert points(receiver, "pcollect.gaps", event="writes")[0].value == 0
    assert (found["gaps"].kind, found["agent.cpu_seconds"].unit) == ("sum", "s")


def test_a_start_time_lasts_as_long_as_its_total(fleet):
    receiver, writer = fleet.receiver(), fleet.writer()
    group = FAST + SIZES + LOG + writer.group.replace("= writes\n", "= writes, sizes\n")

    def await_total(receiver):
        wait_for(lambda: [point for point in points(receiver, "pcollect.writes")
                          if point.value == writer.total])

    agent = fleet.agent(group + push(receiver.url))
    writer.write(5)
    await_total(receiver)
    # More events make a new table of series, and a second output joins in the middle.
    late = fleet.receiver()
    group = group.replace("writes, sizes", "writes, sizes, cs")
    agent.reload(group + push(receiver.url, "buckets = 1") + push(late.url).replace("push", "late"))
    writer.write(2)
    await_total(receiver), await_total(late)
    assert len({point.start for point in points(receiver, "pcollect.writes")}) == 1
    assert points(receiver, "pcollect.gaps", event="writes")[-1].value == 1
    sizes = points(receiver, "pcollect.sizes")
    assert len({point.start for point in sizes}) == 1
    (change,) = [place for place, point in enumerate(sizes) if point.ended]
    assert [len(point.counts) for point in sizes[change:change + 2]] == [142, 39]
    first, *others = points(late, "pcollect.writes")
    assert first.start == first.time and all(point.start == first.start for point in others)

    agent.reload(group + push(receiver.url, "resource = a=b"))
    wait_for(lambda: "a" in points(receiver, "pcollect.writes")[-1].resource)
    agent.stop()
    assert len(by_series(points(receiver, "pcollect.writes"))) == 2
    assert points(receiver)[0].resource["host.name"] == socket.gethostname()
    assert_ordered_and_ended(receiver)


def test_many_series_go_in_several_whole_requests(fleet):
    receiver = fleet.receiver()
    metrics = "".join(f"[metric m{n}]\nexpr = cs * 0 + {n}\n" for n in range(1500))
    config = fleet.pcollect.write("job.ini", f"[group job]\nevents = cs\n{metrics}"
                                  + push(receiver.url))
    fleet.pcollect.run("-c", config, "--", "true")
    assert max(len(list(decode(request.body))) for request in receiver.requests) == 2000
    assert [point.value for point in points(receiver)
            if point.name.startswith("pcollect.m") and not point.ended] == list(range(1500))


def test_only_the_statuses_of_the_specification_are_retried(fleet):
    refusal = 400, PROTOBUF, b"\x08\x03" + text_field(2, b"bad point")
    date = email.utils.formatdate(time.time() + 2, usegmt=True)
    receiver = fleet.receiver([502, 504, (503, {"Retry-After": date}), 200, 429, 200, refusal, 500,
                               501, 404])
    agent = fleet.agent(CLOCK + push(receiver.url))
    wait_for(lambda: len(receiver.requests) > 10)
    agent.stop(status=1)
    assert list(Counter(request.body for request in receiver.requests).values())[:7] == [
        4, 2, 1, 1, 1, 1, 1]
    taken_at = receiver.requests[3].time + time.time() - time.monotonic()
    assert taken_at >= email.utils.parsedate_to_datetime(date).timestamp() - 0.1
    assert "HTTP 400: bad point" in agent.log


def test_a_partial_success_is_counted_and_not_sent_again(fleet):
    fleet.pcollect.write("token", "s3cr3t-w0rd")
    receiver = fleet.receiver([
        (200, PROTOBUF, b""), partial_success(0, b""), (200, PROTOBUF, b"\x0a\x7f"),
        partial_success(0, b"an old name"), partial_success(3, b"too old \x1b[2J s3cr3t-w0rd")])
    agent = fleet.agent(CLOCK + push(receiver.url, "bearer_token_file = token"))
    wait_for(lambda: [point for point in points(receiver, DROPPED) if point.value == 3])
    agent.stop(status=1)
    assert_ordered_and_ended(receiver)
    assert agent.log.count("warns") == 1 and "warns: HTTP 200: an old name" in agent.log
    assert "rejected 3 samples: HTTP 200: too old" in agent.log
    assert "3 samples did not reach" in agent.log
    assert "\x1b" not in agent.log and "s3cr3t" not in agent.log


@pytest.mark.parametrize("answer, message", [
    ((200, {"Content-Type": "text/html; charset=utf-8"}, b"<p>Log in"), "a web page"),
    ((503, PROTOBUF, bytes(5 << 20)), "over the limit of 4 MiB"),
    (partial_success(127, b"all of them"), "all of them")], ids=["page", "huge", "too many"])
def test_an_answer_that_cannot_be_right_loses_just_its_request(fleet, answer, message):
    receiver = fleet.receiver([answer])
    config = fleet.pcollect.write("job.ini", "[group job]\nevents = cs\n" + push(receiver.url))
    log = fleet.pcollect.run("-c", config, "--", "true", status=1).stderr
    lost = len(list(decode(receiver.requests[0].body)))
    assert message in log and f"{lost} samples did not reach" in log
    assert len({request.body for request in receiver.requests}) == len(receiver.requests)


@pytest.mark.parametrize("config, message", [
    ("resource = a", "resource has 'a' where it needs NAME=VALUE"),
    ("resource = a=1, b=", "resource has 'b=' where"),
    ("resource = a: 1", "resource has 'a: 1' where"),
    ("resource = a=1,a=2", "resource has a twice"),
    ("resource = " + ",".join(f"a{n}=1" for n in range(61)), "at most 60"),
    ("[group b]\nevents = faults\n[metric cpu_clock]\nexpr = faults\ngroup = b",
     "both be the series"),
    ("[metric gaps]\nexpr = cpu-clock", "keeps for itself"),
    ("[group b]\nevents = cs/name=status/", "keeps for itself")])
def test_a_wrong_config_is_refused(pcollect, config, message):
    path = pcollect.write("bad.ini", CLOCK + push("http://127.0.0.1:1", config))
    assert message in pcollect.run("check", "-c", path, status=2).stderr


def test_the_port_of_grpc_gets_a_warning(pcollect):
    path = pcollect.write("a.ini", CLOCK + push("http://127.0.0.1:4317"))
    assert "usually on 4318" in pcollect.run("check", "-c", path).stderr


@pytest.fixture
def victoria(fleet, source):
    done = subprocess.run([source / "scripts/newer-victoria-metrics"], capture_output=True,
                          text=True)
    if done.returncode != 0:
        pytest.skip(f"no VictoriaMetrics that takes OTLP: {done.stderr}")
    return fleet.victoria_metrics(done.stdout.strip())


@pytest.mark.slow
def test_victoria_metrics_has_what_json_lines_have_after_an_outage_and_a_reload(fleet, victoria):
    writer = fleet.writer()
    group = (FAST.replace("20ms", "50ms") + SIZES + LOG
             + writer.group.replace("= writes\n", "= writes, sizes, task-clock\n"))
    url = f"http://127.0.0.1:{victoria.port}/opentelemetry/v1/metrics"

    def write(count, size):
        writer.write(count, size)
        wait_for(lambda: [row for row in fleet.pcollect.rows()
                          if row["event"] == "sizes" and row["total"] == writer.total])

    def stored(name):
        """The values of each series, by `le`. The marker that ends one is a null."""
        get(victoria.port, "/internal/force_flush")
        query = urllib.parse.urlencode({"match[]": f'{{__name__="pcollect.{name}"}}'})
        lines = map(json.loads, get(victoria.port, f"/api/v1/export?{query}")[1].splitlines())
        return {line["metric"].get("le"): line["values"] for line in lines}

    agent = fleet.agent(group + push(url))
    write(100, 1)
    wait_for(lambda: 100 in stored("writes").get(None, ()))
    victoria.stop()
    write(20, 700)
    wait_for(lambda: "cannot send" in agent.log)
    agent.reload(group.replace("task-clock", "task-clock, cs") + push(url, "timeout = 9s"))
    write(3, 70000)
    victoria.start()
    wait_for(lambda: "sending again" in agent.log or 123 in stored("writes").get(None, ()))
    write(1000, 33)
    agent.stop()

    rows = defaultdict(list)
    for row in fleet.pcollect.rows():
        rows[row["event"]].append(row)
    sums, counts, buckets = [0], [0], [Counter()]
    for histogram in (row["histogram"] for row in rows["sizes"]):
        sums.append(sums[-1] + histogram["sum"])
        counts.append(counts[-1] + histogram["count"])
        buckets.append(buckets[-1] + Counter(dict(histogram["buckets"])))
    assert (counts[-1], sums[-1]) == (1123, 100 + 14000 + 210000 + 33000)
    wait_for(lambda: stored("writes")[None][-1] is None and len(stored("sizes_bucket")) == 142)
    assert stored("writes") == {None: [row["total"] for row in rows["writes"]] + [None]}
    assert stored("task_clock")[None][:-1] == pytest.approx(
        [row["total"] / 1e9 for row in rows["task-clock"]], rel=1e-9)
    assert stored("sizes_sum") == {None: sums[1:] + [None]}
    assert stored("sizes_count") == {None: counts[1:] + [None]}
    for bound, values in stored("sizes_bucket").items():
        assert values == [sum(count for upper, count in so_far.items() if upper <= float(bound))
                          for so_far in buckets[1:]] + [None], bound
