"""Recordings past the reader's limits are refused by name, in little memory."""

import resource
import struct

import pytest

ATTR, TRACING_DATA, ROUND, EVENT_UPDATE, COMPRESSED = 64, 66, 68, 78, 81
START = b"PERFILE2" + struct.pack("=Q", 16)


def record(kind, body=b""):
    return struct.pack("=IHH", kind, 0, 8 + len(body)) + body


def event(ids):
    return record(ATTR, struct.pack("=II56x", 1, 64) + struct.pack(f"={len(ids)}Q", *ids))


def renamings():
    rename = record(EVENT_UPDATE, struct.pack("=QQ8s", 2, 1, b"name")) + record(ROUND)
    return event([1]) * 8000 + rename * 3000


def zstd_frame(window_log):
    return struct.pack("<IBB", 0xFD2FB528, 0, (window_log - 10) << 3) + bytes(10)


CASES = {
    "65536 events": lambda: event([]) * 65537,
    "4194304 ids": lambda: event([1] * 8000) * 525,
    "64 MiB": lambda: event([1]) + record(TRACING_DATA, struct.pack("=I", 65 << 20)),
    "128 MiB": lambda: event([1]) + record(COMPRESSED, zstd_frame(28)),
    "changes to them": renamings}


def cap_memory():
    resource.setrlimit(resource.RLIMIT_AS, (200 << 20, 200 << 20))


@pytest.mark.parametrize("limit", CASES)
def test_past_a_limit(pcollect, build, limit):
    with open(pcollect.directory / "perf.data", "wb") as file:
        file.write(START + CASES[limit]())
        file.truncate(70 << 20)
    # AddressSanitizer reserves terabytes.
    sanitized = "PCOLLECT_SANITIZE:STRING=address" in (build / "CMakeCache.txt").read_text()
    done = pcollect.run("report", "--summary", status=1,
                        preexec_fn=None if sanitized else cap_memory)
    assert "past the limit" in done.stderr and limit in done.stderr
