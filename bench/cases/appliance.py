"""The static musl agent: its size, and its memory while it is scraped and after a dump."""

import os
import re
import signal
import socket
import time
import urllib.request
from pathlib import Path
from typing import Iterator

from bench.framework import Bench, Unavailable, case, require
from bench.table import BYTES, Limit, Row
from tests.guest import harness
from tests.guest.harness import toolchains

SCRAPES = 12  # one a second, so that the recorder's ten seconds are full


def peak_memory(pid: int) -> int:
    found = re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())
    assert found
    return int(found[1]) * 1024


@case
def static_agent(bench: Bench) -> Iterator[Row]:
    try:
        agent = toolchains.musl_agent(bench.build)
    except harness.Unavailable as reason:
        raise Unavailable(str(reason)) from reason
    yield Row("Size of the static musl agent", BYTES, agent.stat().st_size, Limit(1.5e6))

    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    config = bench.source / "tests/guest/appliance.ini"
    with open(os.devnull, "wb") as null, bench.background(
            ["env", f"PORT={port}", agent, "-c", config]) as process:
        watched = os.dup2(null.fileno(), 900)
        for _ in range(SCRAPES):
            busy_until = time.monotonic() + 1
            while time.monotonic() < busy_until:
                os.pwrite(watched, b"", 0)
            with urllib.request.urlopen(f"http://127.0.0.1:{port}/metrics") as answer:
                page = answer.read().decode()
        os.close(watched)
        require('fd="900"' in page, "the breakdown is not served")
        yield Row("The same, peak memory with a breakdown, stacks and scrapes", BYTES,
                  peak_memory(process.pid), Limit(3e6))

        process.send_signal(signal.SIGUSR2)
        deadline = time.monotonic() + 10
        while not list(bench.directory.glob("spike.data.*")):
            require(time.monotonic() < deadline, "there is no dump")
            time.sleep(0.05)
        yield Row("The same, after a dump", BYTES, peak_memory(process.pid), Limit(3e6))
