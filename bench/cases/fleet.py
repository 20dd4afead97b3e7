"""The agent beside node_exporter's perf collector: scrapes, pushes, many series."""

import http.client
import re
import socket
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path
from typing import Callable, Iterator

from bench.cases.counting import CPUS, syscall_tracepoints
from bench.framework import (FLOOR, PCOLLECT, SOFTWARE, TRACEFS, Bench, Command, Unavailable,
                             Usage, case, installed, require)
from bench.table import BYTES, FACTOR, SECONDS, SHARE, Limit, Row, Times

PEER = "node_exporter"


def cpu_so_far(pid: int) -> float:
    return sum(int(path.read_text().split()[0])
               for path in Path(f"/proc/{pid}/task").glob("*/schedstat")) / 1e9


class Server:
    """A process that serves /metrics, scraped over one connection as Prometheus does."""

    def __init__(self, pid: int, port: int):
        self.pid = pid
        self.connection = http.client.HTTPConnection("127.0.0.1", port)

    def scrape(self) -> str:
        try:
            self.connection.request("GET", "/metrics")
            return self.connection.getresponse().read().decode()
        except ConnectionRefusedError:
            self.connection.close()
            return ""

    def await_page(self, wanted: Callable[[str], object]) -> str:
        deadline = time.monotonic() + 30
        while not wanted(page := self.scrape()):
            require(time.monotonic() < deadline, "the series did not appear")
            time.sleep(0.02)
        return page

    def cpu_per_scrape(self, scrapes: int, spacing: float) -> float:
        """All of its CPU time, so with what it does between scrapes."""
        before, start = cpu_so_far(self.pid), time.monotonic()
        for number in range(1, scrapes + 1):
            self.scrape()
            time.sleep(max(0, start + number * spacing - time.monotonic()))
        return (cpu_so_far(self.pid) - before) / scrapes

    def peak_memory(self) -> float:
        status = Path(f"/proc/{self.pid}/status").read_text()
        return int(status.split("VmHWM:")[1].split()[0]) * 1024


def figure(page: str, name: str) -> float:
    found = re.search(rf"^pcollect_agent_{name} (\S+)", page, re.MULTILINE)
    return float(found[1]) if found else 0


@contextmanager
def serving(bench: Bench, command: Callable[[int], Command]) -> Iterator[Server]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    with subprocess.Popen([str(word) for word in command(port)], cwd=bench.directory,
                          stderr=subprocess.DEVNULL) as process:
        try:
            yield Server(process.pid, port)
        finally:
            process.kill()


def agent(bench: Bench, config: str) -> Callable[[int], Command]:
    return lambda port: [bench.pcollect, "-c", bench.write(
        f"{port}.ini", f"{config}\n[output scrape]\nformat = prometheus\nlisten = {port}\n")]


def node_exporter(tracepoints: list[str]) -> Callable[[int], Command]:
    """It looks for tracefs under debugfs only, so it gets a mount namespace that has it there."""
    debugfs = "/sys/kernel/debug"
    script = (f"mount -t tmpfs none {debugfs} && mkdir {debugfs}/tracing && "
              f'mount --bind {TRACEFS} {debugfs}/tracing && exec "$@"')
    return lambda port: [
        "unshare", "--mount", "sh", "-c", script, "sh", installed("prometheus-node-exporter"),
        f"--web.listen-address=127.0.0.1:{port}", "--web.disable-exporter-metrics",
        "--collector.disable-defaults", "--collector.perf",
        *(f"--collector.perf.tracepoint={name}" for name in tracepoints)]


def totals(page: str) -> int:
    return len(re.findall(r'^(node_perf_\w+|pcollect_\w+_total){cpu="', page, re.MULTILINE))


@case
def scrape(bench: Bench) -> Iterator[Row]:
    """Scrapes come faster than usual, so an interval of a third of theirs stands for 5 s."""
    tracepoints, spacing = syscall_tracepoints(), 0.15
    events = tracepoints + SOFTWARE[2:]  # node_exporter has no clocks
    series = len(events) * CPUS
    config = f"[group main]\nper = cpu\nevents = {','.join(events)}\n"

    def contender(command: Callable[[int], Command]) -> Callable[[], Usage]:
        def run() -> Usage:
            with serving(bench, command) as server:
                server.await_page(lambda page: totals(page) >= series)
                return Usage(cpu=server.cpu_per_scrape(40, spacing), rss=server.peak_memory())
        return run

    def reads_alone() -> Usage:
        command = bench.count_floor("cpus", events, round(1000 * spacing / 3), 10_000)
        with bench.background(command) as floor:
            time.sleep(1)
            before = cpu_so_far(floor.pid)
            time.sleep(20 * spacing)
            return Usage(cpu=(cpu_so_far(floor.pid) - before) / 20)

    runs = bench.compare({
        PEER: contender(node_exporter(tracepoints)), PCOLLECT: contender(agent(bench, config)),
        "pcollect timed": contender(agent(bench, f"{config}interval = {spacing / 3:.3f}s"))},
        rounds=1)
    yield runs.cpu(f"Read {series} series and serve them to Prometheus", Times(3))
    yield runs.rss("The same", Limit(7e6))
    runs.usages[FLOOR] = [reads_alone()]
    yield runs.cpu("The same with an `interval`, read three times for each scrape", Times(2),
                   "pcollect timed")


@contextmanager
def many_series(bench: Bench, series: int, more: str = "") -> Iterator[Server]:
    """100 for each thread, mostly metrics: as events they would need too many descriptors."""
    with bench.background([bench.program("idle_threads"), series // 100]) as process:
        require(process.stdout and process.stdout.readline(), "the threads did not start")
        config = (f"[group main]\ninterval = 200ms\ntarget = pid:{process.pid}\nper = thread\n"
                  "events = task-clock, faults\n"
                  + "".join(f"[metric m{n}]\nexpr = (faults + {n}) / seconds\n" for n in range(98)))
        with serving(bench, agent(bench, config + more)) as server:
            server.await_page(lambda page: page.count('thread="') >= series)
            yield server


@case
def scrape_scaling(bench: Bench) -> Iterator[Row]:
    cpu = {}
    for series in 10_000, 100_000:
        with many_series(bench, series) as server:
            cpu[series], memory = server.cpu_per_scrape(12, 0.2), server.peak_memory()
    yield Row("Read and serve 100,000 series, own CPU", SECONDS, cpu[100_000], None)
    yield Row("The same, peak memory", BYTES, memory, None)
    yield Row("The same, cost of a series against that among 10,000", FACTOR,
              cpu[100_000] / cpu[10_000] / 10, Limit(1.5))


def cpu_per_push(bench: Bench, program: str, form: str, path: str, kind: str) -> float:
    """To a real VictoriaMetrics, which counts what it takes under `kind`."""
    with serving(bench, lambda port: [program, f"-httpListenAddr=127.0.0.1:{port}"]) as receiver:
        receiver.await_page(bool)
        url = f"http://127.0.0.1:{receiver.connection.port}{path}"
        with many_series(bench, 10_000, f"[output push]\nformat = {form}\nurl = {url}") as ours:
            before = cpu_so_far(ours.pid)
            time.sleep(3)
            cpu = (cpu_so_far(ours.pid) - before) / (3 / 0.2)
        receiver.await_page(lambda page: re.search(
            rf'vm_rows_inserted_total{{type="{kind}"}} \d{{6}}', page))
    return cpu


@case
def push(bench: Bench) -> Iterator[Row]:
    cpu = cpu_per_push(bench, installed("victoria-metrics"), "remote_write", "/api/v1/write",
                       "promremotewrite")
    yield Row("Read and push 10,000 series, own CPU", SECONDS, cpu, None)


@case
def push_otlp(bench: Bench) -> Iterator[Row]:
    script = Path(__file__).parents[2] / "scripts/newer-victoria-metrics"
    found = subprocess.run([script], capture_output=True, text=True)
    if found.returncode != 0:
        raise Unavailable(f"no VictoriaMetrics that takes OTLP: {found.stderr}")
    cpu = cpu_per_push(bench, found.stdout.strip(), "otlp", "/opentelemetry/v1/metrics",
                       "opentelemetry")
    yield Row("Read 10,000 series and push them as OTLP, own CPU", SECONDS, cpu, None)


@case
def stalled_scrapers(bench: Bench) -> Iterator[Row]:
    events = ",".join(f"faults/name=e{n}/" for n in range(1000))
    config = (f"[labels]\nlong = {'x' * 200}\n"
              f"[group main]\ninterval = 20ms\ncpus = 0\nevents = {events}")
    with serving(bench, agent(bench, config)) as server:
        first, clients = server.await_page(lambda page: "pcollect_e0_total" in page), []
        for _ in range(500):
            clients.append(socket.create_connection(("127.0.0.1", server.connection.port)))
            clients[-1].sendall(b"GET /metrics HTTP/1.1\r\nHost: x\r\n\r\n")
            time.sleep(0.004)
        server.connection.close()
        last = server.scrape()
        for client in clients:
            client.close()
    read, missed = (figure(last, name) - figure(first, name)
                    for name in (r"intervals_total\S*", r"missed_intervals_total\S*"))
    yield Row("20 ms intervals delivered beside 500 clients that never read", SHARE,
              read / (read + missed), Limit(1))
