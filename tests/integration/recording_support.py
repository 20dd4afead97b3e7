"""What the tests of sampling and recordings share."""

import json
import signal
import struct
import subprocess
from pathlib import Path

WRITE = "syscalls:sys_enter_write"
WRITES = ["-e", WRITE, "--filter", "fd == 77"]  # those of the `writer` program
COMPRESSED = 81


def summary(pcollect, *paths):
    return json.loads(pcollect.run("report", "--summary", "--json", *paths, status=None).stdout)


def header(pcollect, path="perf.data"):
    return json.loads(pcollect.run("report", "--header", "--json", path).stdout)


def samples(pcollect, path="perf.data", *flags):
    done = pcollect.run("report", "--samples", "--format", "jsonl", *flags, path, status=None)
    return [json.loads(line) for line in done.stdout.splitlines()]


def counts(pcollect, path="perf.data"):
    """The samples and losses of a complete recording's one event."""
    result = summary(pcollect, path)
    assert result["complete"], result
    (event,) = result["events"]
    return event["samples"], event["lost"]


def records_of(data):
    """The start, type and end of each record in the pipe layout."""
    at = 16
    while at < len(data):
        kind, _, size = struct.unpack_from("=IHH", data, at)
        size += struct.unpack_from("=I", data, at + 8)[0] if kind == 66 else 0
        yield at, kind, at + size
        at += size


class Writer:
    """A running `writer`."""

    def __init__(self, pcollect, program):
        self.process = subprocess.Popen([program], stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                                        bufsize=0)
        pcollect.started.append(self.process)
        self.pid = self.process.pid
        self.do(0)

    def do(self, *orders):
        for order in orders:
            self.process.stdin.write(f"{order}\n".encode())
            assert self.process.stdout.readline() == b"\n"


def start_recorder(pcollect, *args, path="perf.data", **options):
    """Returns once it samples: its output has a header only after that."""
    process = pcollect.start(*args, stderr=subprocess.PIPE, text=True, **options)
    output = pcollect.directory / path
    pcollect.wait_for(lambda: process.poll() is not None or output.exists()
                      and output.stat().st_size > 16)
    assert process.poll() is None, process.stderr.read()
    return process


def stall(pcollect, process):
    process.send_signal(signal.SIGSTOP)
    stat = Path(f"/proc/{process.pid}/stat")
    pcollect.wait_for(lambda: stat.read_text().rpartition(") ")[2].startswith("T"))


def finish(process, status=0):
    """Ends the run, and returns what it said."""
    process.send_signal(signal.SIGINT)
    process.send_signal(signal.SIGCONT)
    said = process.communicate(timeout=60)[1]
    assert process.returncode == status, said
    return said
