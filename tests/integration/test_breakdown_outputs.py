"""Real breakdowns as users see them: in Prometheus, in an older plugin, in the table and in top."""

import re
import sys

import pytest
from fleet_support import lint, wait_for

from harness.cache import call

pytestmark = pytest.mark.root

WRITE = "syscalls:sys_enter_write"
# 90 small writes and 10 large ones to one descriptor, and 3 to another.
WRITER = [sys.executable, "-Sc", """
import os
for fd, sizes in (100, [100] * 90 + [5000] * 10), (101, [7] * 3):
    os.dup2(os.open("/dev/null", os.O_WRONLY), fd)
    for size in sizes:
        os.write(fd, bytes(size))
"""]
SIZES = f"[event sizes]\nspec = {WRITE}\nfilter = fd >= 100\nby = fd\nhistogram = count\n"


def test_prometheus_finds_the_quantiles_scraped_and_pushed(fleet):
    port = fleet.port()
    prometheus = fleet.prometheus({"global": {"scrape_interval": "200ms"}, "scrape_configs": [
        {"job_name": "scraped", "static_configs": [{"targets": [f"127.0.0.1:{port}"]}]}]})
    gate = fleet.directory / "gate"
    call("mkfifo", gate)
    script = 'read go <"$0"; "$@"; sleep 0.02; read go <"$0"'
    shell = fleet.start(["sh", "-c", script, gate, *WRITER])
    agent = fleet.agent(
        f"[collect]\ninterval = 100ms\n{SIZES}"
        "[event naps]\nspec = latency:syscalls:clock_nanosleep\n"
        f"[group io]\nevents = sizes, naps\ntarget = pid:{shell.pid}\n"
        "[output log]\npath = counts.jsonl\n"
        "[output scrape]\nformat = prometheus\nlisten = {port}\n"
        f"[output push]\nformat = remote_write\nurl = {prometheus.url}\nbuckets = 16\n", port=port)
    gate.write_text("\n")
    for job, error in ("scraped", 0.25), ("pcollect", 0.0625):
        def quantile(share, name):
            return prometheus.value(
                f'histogram_quantile({share}, sum by (le) (pcollect_{name}_bucket{{job="{job}"}}))')

        wait_for(lambda: prometheus.value(f'sum(pcollect_naps_count{{job="{job}"}})') == 1)
        assert prometheus.value(f'pcollect_sizes_sum{{job="{job}",fd="100"}}') == 59000
        assert prometheus.value(f'sum(pcollect_sizes_count{{job="{job}"}})') == 103
        assert quantile(0.5, "sizes") == pytest.approx(100, rel=error)
        assert quantile(0.99, "sizes") == pytest.approx(5000, rel=error)
        seconds = prometheus.value(f'sum(pcollect_naps_sum{{job="{job}"}})')
        assert 0.02 <= seconds < 20 and quantile(0.99, "naps") == pytest.approx(seconds, rel=error)
    lint(agent.scrape().text)
    agent.stop()
    wait_for(lambda: not prometheus.query('pcollect_sizes_bucket{job="pcollect"}'))


def test_a_released_plugin_gets_sums_and_the_current_example_gets_keys(pcollect, source, build):
    released = source / "tests/fixtures/abi-1.0"
    old = pcollect.directory / "influx.so"
    call("cc", "-shared", "-fPIC", f"-I{released}", "-o", old, released / "examples/line_output.c")

    def lines(plugin):
        text = pcollect.run("stat", "--plugin", plugin, "--format", "influx", "-o", "-",
                            "-e", WRITE, "--filter", "fd >= 100", "--by", "fd", "--sum", "count",
                            "--", *WRITER).stdout
        return re.findall(r'event=[^, ]+(\S*) status="ok",value=(\d+)000000e-6', text)

    assert lines(old) == [("", "59021")]
    assert lines(build / "tests/influx.so") == [(",by_fd=100", "59000"), (",by_fd=101", "21")]


def test_the_table_folds_the_system_calls_that_were_not_made(pcollect):
    script = "import os\nfor _ in range(999): os.getppid()"
    table = pcollect.run("stat", "-e", "syscalls:sys_enter_get[pgu]*,alignment-faults", "--",
                         sys.executable, "-Sc", script).stderr
    assert re.search(r"elapsed\n\n +999 +syscalls:sys_enter_getppid ", table)
    assert re.findall(r"^ +0 +(\S+)", table, re.M) == ["alignment-faults"]
    assert re.search(r"\(\d+ rows of zeros are left out\)", table)


def test_top_ranks_a_breakdown_and_shows_its_percentiles(fleet):
    script = ("import os\nfor fd in 100, 101, 102, 103: os.dup2(os.open('/dev/null', 1), fd)\n"
              "os.dup2(100, 104)\nimport time\nopen('ready', 'w')\nwhile True:\n"
              "    for fd in 100, 101, *[102, 103] * 5, *[104] * 20: os.write(fd, bytes(fd))\n"
              "    time.sleep(0.005)")
    writer = fleet.start([sys.executable, "-Sc", script])
    wait_for((fleet.directory / "ready").exists)
    screen = fleet.pcollect.run("top", "--plain", "-n", "3", "-I", "300ms", "--duration", "300ms",
                                "-p", writer.pid, "-e", WRITE, "--by", "fd", "--histogram",
                                "count").stdout
    assert re.search(r"History\n.* fd=104 .*/s .* p50 104  p99 104  max 104 .*\n"
                     r"(.* fd=10[23] .*\n){2} \.\.\. and 2 more\n", screen), screen


def test_a_process_that_ended_between_two_scrapes_is_served_once(fleet):
    gate = fleet.directory / "gate"
    call("mkfifo", gate)
    shell = fleet.start(["sh", "-c", 'read go <"$0"; "$@"; read go <"$0"', gate, *WRITER])
    agent = fleet.agent(
        f"[collect]\ninterval = 20ms\n[event writes]\nspec = {WRITE}\nfilter = fd >= 100\n"
        f"[group io]\nevents = writes\nper = process\ntarget = pid:{shell.pid}\n"
        "[output log]\npath = counts.jsonl\n"
        "[output scrape]\nformat = prometheus\nlisten = {port}\n")
    gate.write_text("\n")

    def has_left_the_rows():
        rows = fleet.pcollect.rows()
        times = [row["time"] for row in rows if row["total"] == 103]
        return times and times[-1] < rows[-1]["time"] - 0.1

    wait_for(has_left_the_rows)
    assert agent.scrape().sum("pcollect_writes_total") == 103
    wait_for(lambda: not agent.scrape().sum("pcollect_writes_total"))
    agent.stop()
