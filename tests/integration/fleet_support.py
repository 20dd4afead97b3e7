"""Agents, real servers and a mock receiver for the fleet tests, all on loopback."""

import ctypes
import http.client
import http.server
import json
import os
import re
import shutil
import signal
import socket
import struct
import subprocess
import sys
import threading
import time
import urllib.parse
from pathlib import Path

import pytest

from waiting import wait_for
from older_tools import need_version

STALE = "stale"
WRITES = "[event writes]\nspec = syscalls:sys_enter_write\nfilter = fd == 100\n"


def tool(name):
    return shutil.which(name) or pytest.skip(f"{name} is not installed")


def get(port, path, method="GET"):
    """The status and the body; no status if nothing listens."""
    connection = http.client.HTTPConnection("127.0.0.1", port, timeout=60)
    try:
        connection.request(method, path)
        response = connection.getresponse()
        return response.status, response.read().decode()
    except ConnectionRefusedError:
        return None, ""
    finally:
        connection.close()


class Page:
    """The samples of a page in the text format."""

    def __init__(self, text):
        self.text = text
        self.samples = {}
        for line in text.split("\n")[:-1]:
            if not line.startswith("#"):
                key, value = line.rsplit(" ", 1)
                assert key not in self.samples, f"{key} is there twice"
                self.samples[key] = float(value)

    def select(self, name, **labels):
        return {key: value for key, value in self.samples.items() if key.split("{")[0] == name
                and all(re.search(f'[{{,]{label}="{re.escape(text)}"', key)
                        for label, text in labels.items())}

    def sum(self, name, **labels):
        found = self.select(name, **labels)
        return sum(found.values()) if found else None


class Agent:
    """`pcollect -c`, once it is ready. {port} in a config is its own.

    The config is a drop-in, after the file `first` if there is one.
    """

    def __init__(self, fleet, config, port=None, first=None, env=None):
        self.port = port or fleet.port()
        name = f"agent{self.port}"
        self.config = fleet.pcollect.write(f"{name}/local.ini", "")
        if first:
            shutil.copy(first, self.config.parent)
        self.log_file = fleet.directory / f"{name}.log"
        self.notices = fleet.keep(socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM))
        self.notices.bind("")
        self.configure(config)
        variables = {**os.environ, **(env or {}),
                     "NOTIFY_SOCKET": "@" + self.notices.getsockname()[1:].decode()}
        with open(self.log_file, "w") as log:
            self.process = fleet.pcollect.start("-c", self.config.parent, stderr=log, env=variables)
        self.await_notice("READY=1")

    def configure(self, config):
        self.config.write_text(config.replace("{port}", str(self.port)))

    def await_notice(self, notice):
        self.notices.settimeout(0.1)
        deadline = time.monotonic() + 60
        while self.process.poll() is None and time.monotonic() < deadline:
            try:
                if notice in self.notices.recv(4096).decode():
                    return
            except socket.timeout:
                pass
        pytest.fail(f"no {notice}: {self.log}")

    def reload(self, config):
        self.configure(config)
        self.process.send_signal(signal.SIGHUP)
        self.await_notice("READY=1")

    def stop(self, status=0):
        self.process.terminate()
        assert self.process.wait(60) == status, self.log[-2000:]

    @property
    def log(self):
        return self.log_file.read_text()

    def scrape(self):
        status, text = get(self.port, "/metrics")
        assert status == 200, self.log
        return Page(text)

    def scrape_with(self, name, **labels):
        """The first page that has such a series."""
        return wait_for(lambda: (page := self.scrape()).select(name, **labels) and page)

    def await_intervals(self, count):
        name = "pcollect_agent_intervals_total"
        goal = self.scrape().sum(name) + count
        wait_for(lambda: self.scrape().sum(name) >= goal)

    def descriptors(self):
        return len(os.listdir(f"/proc/{self.process.pid}/fd"))

    def memory(self):
        """Its own pages, without the libraries'."""
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(re.search(r"RssAnon:\s*(\d+)", status)[1]) * 1024

    def sanitized(self):
        """Then freed memory is held back, and leaks are found at exit instead."""
        return "libasan" in Path(f"/proc/{self.process.pid}/maps").read_text()


class Writer:
    """A process that makes an exact number of the writes that WRITES counts."""

    SCRIPT = """
import os, sys
os.dup2(os.open("/dev/null", os.O_WRONLY), 100)
for line in sys.stdin:
    count, size = map(int, line.split())
    for _ in range(count):
        os.write(100, bytes(size))
    print(flush=True)
"""

    def __init__(self, fleet):
        self.process = fleet.start([sys.executable, "-Sc", self.SCRIPT], stdin=subprocess.PIPE,
                                   stdout=subprocess.PIPE, text=True)
        self.total = 0
        self.group = f"{WRITES}[group io]\nevents = writes\ntarget = pid:{self.process.pid}\n"

    def write(self, count, size=1):
        print(count, size, file=self.process.stdin, flush=True)
        self.process.stdout.readline()
        self.total += count


class Database:
    """A real Prometheus or VictoriaMetrics."""

    def __init__(self, fleet, port, command, ready):
        self.fleet, self.port, self.command, self.ready = fleet, port, command, ready
        self.url = f"http://127.0.0.1:{port}/api/v1/write"
        self.start()

    def start(self):
        with open(self.fleet.directory / f"server{self.port}.log", "a") as log:
            self.process = self.fleet.start(self.command, stdout=log, stderr=log)
        wait_for(lambda: get(self.port, self.ready)[0] == 200)

    def stop(self):
        self.process.terminate()
        self.process.wait(60)

    def query(self, expression, **parameters):
        arguments = urllib.parse.urlencode({"query": expression, **parameters})
        status, text = get(self.port, f"/api/v1/query?{arguments}")
        assert status == 200, text
        return json.loads(text)["data"]["result"]

    def value(self, expression, **parameters):
        result = self.query(expression, **parameters)
        return float(result[0]["value"][1]) if result else None


def fields(message):
    """The (number, value) pairs of a protobuf message."""
    position = 0

    def varint():
        nonlocal position
        number = shift = 0
        while True:
            number |= (message[position] & 0x7f) << shift
            position, shift = position + 1, shift + 7
            if message[position - 1] < 0x80:
                return number

    while position < len(message):
        number, kind = divmod(varint(), 8)
        if kind == 0:
            yield number, varint()
        else:
            length = {1: lambda: 8, 2: varint}[kind]()
            position += length
            yield number, message[position - length:position]


def decode(body):
    """The (labels, milliseconds, value) of each sample of a request."""
    snappy = ctypes.CDLL("libsnappy.so.1")
    size, length = ctypes.c_size_t(len(body)), ctypes.c_size_t()
    assert snappy.snappy_uncompressed_length(body, size, ctypes.byref(length)) == 0
    plain = ctypes.create_string_buffer(length.value)
    assert snappy.snappy_uncompress(body, size, plain, ctypes.byref(length)) == 0
    for _, series in fields(plain.raw):
        parts = [(number, dict(fields(part))) for number, part in fields(series)]
        labels = tuple((part[1].decode(), part[2].decode()) for kind, part in parts if kind == 1)
        for point in (part for kind, part in parts if kind == 2):
            stale = point[1] == struct.pack("<Q", 0x7ff0000000000002)
            yield labels, point[2], STALE if stale else struct.unpack("<d", point[1])[0]


class Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    wbufsize = -1

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        request = Request(self.path, self.headers, body)
        request.status, headers, *given = self.server.answer(request)
        self.server.requests.append(request)
        # As some error pages do, a refusal quotes the request.
        quoted = f"no {self.headers['Authorization']} at {self.path}"
        text = given[0] if given else b"" if request.status == 204 else quoted.encode()
        self.send_response(request.status)
        for name, value in {"Content-Length": len(text), **headers}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(text)

    def log_message(self, *_):
        pass


class Request:
    def __init__(self, path, headers, body):
        self.path, self.headers, self.body = path, headers, body
        self.time = time.monotonic()
        self.status = None


class Receiver(http.server.ThreadingHTTPServer):
    """A mock that answers with each of `script`, then with `status`.

    An answer is a status, or a tuple of one with headers and perhaps a body.
    """

    def __init__(self, script=(), tls=None):
        super().__init__(("127.0.0.1", 0), Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.url = f"http{'s' if tls else ''}://127.0.0.1:{self.server_port}/write"
        self.script, self.status, self.requests = list(script), 204, []
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def handle_error(self, *_):
        assert isinstance(sys.exc_info()[1], OSError)

    def answer(self, _):
        answer = self.script.pop(0) if self.script else self.status
        return answer if isinstance(answer, tuple) else (answer, {})

    def series(self):
        """What was accepted: the (milliseconds, value) pairs for each set of labels."""
        found = {}
        for request in list(self.requests):
            for labels, *point in decode(request.body) if request.status == 204 else ():
                found.setdefault(labels, []).append(tuple(point))
        return found

    def values(self, name, **labels):
        wanted = {"__name__": name, **labels}.items()
        return [value for key, points in self.series().items() if wanted <= set(key)
                for _, value in points]


class Fleet:
    """Starts things, and ends them with the test."""

    def __init__(self, pcollect, stack):
        self.pcollect, self.directory, self.keep = pcollect, pcollect.directory, stack.enter_context
        self.on_exit = stack.callback

    def port(self):
        """A bound socket keeps other tests off the port, yet lets a server listen there."""
        holder = self.keep(socket.socket())
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        holder.bind(("127.0.0.1", 0))
        return holder.getsockname()[1]

    def start(self, command, **options):
        process = self.keep(subprocess.Popen(command, cwd=self.directory, **options))
        self.on_exit(process.kill)
        return process

    def agent(self, config, **options):
        return Agent(self, config, **options)

    def writer(self):
        return Writer(self)

    def receiver(self, *arguments, **options):
        return self.keep(Receiver(*arguments, **options))

    def prometheus(self, config):
        need_version("prometheus", (2, 33), "receiving pushes")
        port = self.port()
        path = self.pcollect.write(f"prometheus{port}.yml", json.dumps(config))
        return Database(self, port, [
            tool("prometheus"), f"--config.file={path}", f"--storage.tsdb.path=data{port}",
            f"--web.listen-address=127.0.0.1:{port}", "--web.enable-remote-write-receiver"],
            "/-/ready")

    def victoria_metrics(self, program=None):
        port = self.port()
        return Database(self, port, [
            program or tool("victoria-metrics"), f"-storageDataPath=data{port}",
            "-search.disableCache", f"-httpListenAddr=127.0.0.1:{port}", "-search.latencyOffset=0s",
            "-memory.allowedBytes=64MB"], "/health")


def lint(text):
    done = subprocess.run([tool("promtool"), "check", "metrics"], input=text, text=True,
                          capture_output=True)
    assert (done.returncode, done.stderr) == (0, ""), text
