"""Whole files from other writers, old kernels and machines of the other byte order."""

import struct

import pytest
from crafting import BRANCHES, CALLCHAIN, EXCLUDE_KERNEL, PRECISE_IP, RAW, USUAL, Crafted, padded
from recording_support import counts, header, samples, summary

FORMAT = """name: thing
ID: 300
format:
\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;
\tfield:int common_pid;\toffset:4;\tsize:4;\tsigned:1;

\tfield:short small;\toffset:8;\tsize:2;\tsigned:1;
\tfield:char tag[6];\toffset:10;\tsize:6;\tsigned:1;
\tfield:u64 large;\toffset:16;\tsize:8;\tsigned:0;
\tfield:u32 pair[2];\toffset:24;\tsize:8;\tsigned:0;
\tfield:__data_loc char[] path;\toffset:32;\tsize:4;\tsigned:1;

print fmt: "small=%d", REC->small
"""
FIELDS = {"small": -2, "tag": "abc", "large": 2**40 + 1, "pair": [3, 4], "path": "/a/path"}
CONTEXT_USER = 2**64 - 512


def raw_data(made):
    return made.pack("I", 44) + made.pack("HHih6sQIII8s", 300, 0, 7, -2, b"abc", 2**40 + 1, 3, 4,
                                          8 << 16 | 36, b"/a/path")


def varied(order):
    """A tracepoint and a clock, with stacks, branches, and most kinds of other records."""
    made = Crafted(order)
    made.event(2, 300, USUAL | CALLCHAIN | RAW)
    made.event(1, 0, USUAL | BRANCHES, [(EXCLUDE_KERNEL, 1, 1), (PRECISE_IP, 2, 2)])
    made.features = {1: made.formats("some", FORMAT), 3: made.string("far"),
                     7: made.pack("II", 4, 4), 11: made.pack("I", 1) + made.string("perf")}
    made.date(1_800_000_000 * 10**9, 1)
    made.name(7, "parent")
    made.map(7, 0x10000, "/no/such/one")
    made.sideband(10, 2, made.pack("iiQQQIIQQII", 7, 7, 0x30000, 0x1000, 0x2000, 8, 1, 99, 0, 5, 2)
                  + padded("/no/such/two"))
    made.sideband(7, 0, made.pack("iiiiQ", 7, 7, 8, 7, 5), 5)
    made.sample(7, 0x10010, 10, made.pack("4Q", 3, CONTEXT_USER, 0x10010, 0x30021) + raw_data(made),
                tid=8)
    made.sample(7, 0x30040, 20, made.pack("3Q", 1, 0x10010, 0x30040)
                + made.bits((1, 1, 1), (4, 16, 300)), event=2)
    made.sideband(2, 0, made.pack("QQ", 2, 6), 30)
    made.note(40, "gap", "1 10 40", "g", "why")
    made.record(68, 0, b"")
    return made


@pytest.mark.parametrize("layout", ["file", "pipe"])
@pytest.mark.parametrize("order", "<>")
def test_either_byte_order_is_read(pcollect, order, layout):
    varied(order).write(pcollect, layout=layout)
    first, second = samples(pcollect)
    assert {key: first[key] for key in ("event", "comm", "pid", "tid", "cpu", "fields", "stack")
            } == {"event": "some:thing", "comm": "parent", "pid": 7, "tid": 8, "cpu": 3,
                  "fields": FIELDS, "stack": ["one+0x10", "two+0x2020"]}
    assert (second["event"], second["symbol"]) == ("cpu-clock", "two+0x2040")
    result = summary(pcollect)
    assert result["complete"] and [gap["reason"] for gap in result["gaps"]] == ["why"]
    assert [(event["samples"], event["lost"]) for event in result["events"]] == [(1, 0), (1, 6)]


def test_both_byte_orders_give_the_same_export(pcollect, perf):
    """So each byte of each record has been turned, whether or not a report shows it."""
    for name, order in ("little", "<"), ("big", ">"):
        varied(order).write(pcollect, name)
        pcollect.run("report", name, "-o", f"{name}.data")
    assert ((pcollect.directory / "little.data").read_bytes()
            == (pcollect.directory / "big.data").read_bytes())
    assert perf.script("tid", "big") == perf.script("tid", "big.data") == [["8"], ["7"]]


def test_a_32_bit_big_endian_machine_has_its_features(pcollect):
    data = bytearray(varied(">").file())
    data[72:80] = data[76:80] + data[72:76]
    (pcollect.directory / "perf.data").write_bytes(data)
    assert header(pcollect)["host"] == "far" and samples(pcollect)[0]["fields"] == FIELDS


@pytest.mark.parametrize("order", "<>")
def test_the_magic_and_event_names_of_old_perf_are_read(pcollect, order):
    made = Crafted(order)
    made.event(2, 300)
    made.sample(7, 0x10, 1)
    data = made.file()
    (pcollect.directory / "perf.data").write_bytes(
        b"PERFFILE" + data[8:56] + made.pack("QQ", len(data), 72) + data[72:]
        + made.pack("Q64s", 300, b"old:name"))
    assert counts(pcollect) == (1, 0) and samples(pcollect)[0]["event"] == "old:name"


@pytest.mark.parametrize("order", "<>")
def test_maps_without_protection_and_flags_are_read(pcollect, order):
    made = Crafted(order)
    made.event()
    for start, path in (0x10000, "/no/such/file"), (0x20000, "//anon"):
        made.sideband(10, 2, made.pack("iiQQQIIQQ", 7, 7, start, 0x1000, 0, 8, 1, 99, 0)
                      + padded(path))
    made.sample(7, 0x10010, 1)
    made.write(pcollect)
    assert counts(pcollect) == (1, 0)
    assert "no symbols for /no/such/file" in pcollect.run("report").stderr


@pytest.mark.parametrize("order", "<>")
def test_a_map_that_is_wrongly_flagged_as_having_a_build_id_keeps_its_inode(pcollect, build, order):
    program, has_build_id = build / "tests/places", 1 << 14
    for inode in program.stat().st_ino, 99:
        made = Crafted(order)
        made.event()
        numbers = made.pack("iiQQQIIQQII", 7, 7, 0x10000, 0x10000, 0, 8, 1, inode, 0, 5, 2)
        made.sideband(10, 2 | has_build_id, numbers + padded(str(program)), time=1)
        made.sample(7, 0x10010, 2)
        made.write(pcollect)
        assert (f"no symbols for {program}" in pcollect.run("report").stderr) == (inode == 99)


def test_perf_reads_the_export_of_a_tracepoint_that_has_no_format(pcollect, perf):
    made = Crafted()
    made.event(2, 300)
    made.sample(7, 0x10, 1)
    made.write(pcollect)
    pcollect.run("report", "-o", "out.data")
    assert perf.script("tid", "out.data") == [["7"]]


@pytest.mark.parametrize("misc, size", [(0, 4), (2, 2 * 65536 + 5)])
def test_the_records_of_simpleperf_are_passed_over(pcollect, misc, size):
    made = Crafted()
    made.event()
    made.records.append(struct.pack("<IHH", 32769, misc, (8 + size) % 65536) + bytes(size))
    for time in range(1, 6):
        made.sample(7, 0x1000, time)
    made.write(pcollect)
    assert counts(pcollect) == (5, 0)


def of_simpleperf(kind, split):
    made = Crafted()
    made.event(2, 300, USUAL | RAW)
    made.event(1, 0)
    formats = made.formats("some", FORMAT)
    made.record(kind, 0, made.pack("I", len(formats)) + formats)
    if split:
        whole = made.records.pop()
        made.record(32772, 0, whole[:101])
        made.record(32772, 0, whole[101:])
        made.record(32773, 0, b"")
    made.sample(7, 0x10, 1, raw_data(made))
    made.record(32774, 0, made.pack("3Q", 1, 1, 77))  # a further id of the second event
    made.sample(7, 0x10, 2, event=77)
    made.features = {128: b"symbols", 129: b"\0".join([
        b"event_type_info", b"some:thing,2,300\ncpu-clock:u,1,0", b"simpleperf_version", b"1.x",
        b"record_stat", b"sample_count=2,userspace_lost_samples=3,userspace_cut=0", b""])}
    return made


@pytest.mark.parametrize("kind, split", [(32777, False), (32777, True), (66, False)])
def test_the_description_of_simpleperf_is_read(pcollect, kind, split):
    of_simpleperf(kind, split).write(pcollect)
    result = summary(pcollect)
    assert result["complete"]
    assert [(event["name"], event["samples"], event["lost"]) for event in result["events"]] == [
        ("some:thing", 1, 3), ("cpu-clock:u", 1, 0)]
    assert samples(pcollect)[0]["fields"] == FIELDS
    assert header(pcollect)["recorded_by"] == "simpleperf 1.x"
