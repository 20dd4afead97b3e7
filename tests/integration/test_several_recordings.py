"""`report A B ...`."""

import json
import os
import shutil
import subprocess

import pytest
from crafting import KERNEL, READ, READ_ID, USUAL, Crafted
from recording_support import WRITE, WRITES, samples, summary

SECOND = 10**9
DATE = 1_800_000_000 * SECOND


def rows(pcollect, *args):
    lines = pcollect.run("report", "--json", *args).stdout.splitlines()
    return [json.loads(line) for line in lines]


def machine(date=DATE, uptime=SECOND):
    made = Crafted()
    made.event()
    made.date(date, uptime)
    return made


def test_runs_add_up_under_the_same_functions(pcollect, writer):
    for path, count in ("a.data", 30), ("b.data", 50):
        pcollect.run("record", *WRITES, "-o", path, "--", writer, input=f"{count}\n")
    (event,) = summary(pcollect, "a.data", "b.data")["events"]
    assert (event["name"], event["samples"], event["count"]) == (WRITE, 80, 80)
    (row,) = rows(pcollect, "-i", "b.data", "-i", "a.data")
    assert (row["comm"], row["samples"]) == ("writer", 80)
    assert "write" in row["symbol"] or "libc.so.6+" in row["symbol"]  # unnamed in glibc 2.41
    assert samples(pcollect, "b.data", "a.data") == (samples(pcollect, "a.data")
                                                     + samples(pcollect, "b.data"))
    assert pcollect.run("report", "--header", "a.data", "b.data").stdout.count("\nfile ") == 1
    assert pcollect.run("report", "--config", "a.data", "b.data").stdout == pcollect.run(
        "report", "--config", "a.data").stdout


def test_a_page_is_titled_for_all_and_lasts_as_long_as_the_runs(pcollect):
    for path, made in ("a.data", machine()), ("b.data", machine(DATE + 900 * SECOND, 500 * SECOND)):
        start = 500 if path == "b.data" else 1
        made.sample(7, 0x10, start * SECOND)
        made.sample(7, 0x10, (start + 2) * SECOND)
        made.write(pcollect, path)
    page = pcollect.run("report", "--format", "html", "a.data", "b.data").stdout
    assert "a.data and 1 more" in page and str(4 * SECOND) in page


def test_events_with_one_id_stay_apart(pcollect, writer):
    pcollect.run("record", *WRITES, "-o", "a.data", "--", writer, input="30\n")
    pcollect.run("record", "-e", "syscalls:sys_enter_exit_group", "-o", "b.data", "--", "true")
    assert [(event["name"], event["samples"], event["count"])
            for event in summary(pcollect, "a.data", "b.data")["events"]] == [
        (WRITE, 30, 30), ("syscalls:sys_enter_exit_group", 1, 1)]
    assert len(rows(pcollect, "-e", "syscalls:sys_enter_exit_group", "a.data", "b.data")) == 1


def test_rotated_files_add_up_to_their_run(pcollect, writer):
    (pcollect.directory / "c.ini").write_text(
        f"[group g]\nevents = {{{WRITE},syscalls:sys_exit_write}}:S\nsample = yes\n"
        "[output o]\nformat = perf\npath = r.data\ncompress = none\nrotate_size = 1M\nkeep = 100\n")
    pcollect.run("-c", "c.ini", "--", writer, input="30000\n")
    paths = sorted(path.name for path in pcollect.directory.glob("r.data*"))
    assert len(paths) > 1
    result = summary(pcollect, *paths)
    event = result["events"][0]
    assert result["complete"] and event["samples"] + event["lost"] == event["count"] == 30001
    assert event["period"] == 30001 or event["lost"]
    alone = [summary(pcollect, path)["events"][0] for path in paths]
    assert sum(part["period"] for part in alone) == event["period"]
    pcollect.run("report", *paths, "-o", "out.data")
    assert summary(pcollect, "out.data") == result
    assert {row["comm"] for row in rows(pcollect, *paths)} == {"writer"}


@pytest.mark.parametrize("exported", [False, True])
def test_a_pid_of_another_machine_is_another_process(pcollect, perf, exported):
    first, second = machine(uptime=500 * SECOND), machine(DATE + 10 * SECOND)
    first.name(7, "one")
    first.map(7, 0x10000, "/no/such/one")
    first.sample(7, 0x10010, 501 * SECOND)
    second.sample(7, 0x10010, 2 * SECOND)
    first.write(pcollect, "a.data")
    second.write(pcollect, "b.data")
    paths = ["b.data", "a.data"]
    if exported:
        pcollect.run("report", *paths, "-o", "out.data")
        paths = ["out.data"]
        assert [[line[0], line[2]] for line in perf.script("comm,ip,dso", "out.data")] == [
            ["one", "(/no/such/one)"], [":7", "([unknown])"]]
    assert [(sample["comm"], sample["dso"], sample["time"]) for sample in samples(pcollect, *paths)
            ] == [("one", "one", DATE / SECOND + 1), (":7", "[unknown]", DATE / SECOND + 11)]
    assert [row["comm"] for row in rows(pcollect, "--time", "+5,", *paths)] == [":7"]
    assert "no symbols for /no/such/one" in pcollect.run("report", *paths).stderr


@pytest.mark.parametrize("exported", [False, True])
def test_stored_names_stay_with_their_recording(pcollect, writer, exported):
    """One path and inode, with no build id, holds other functions at the same addresses."""
    program = pcollect.directory / "program"
    for name in "first", "other":
        subprocess.run(["objcopy", "-R", ".note.gnu.build-id", "--strip-debug", "--redefine-sym",
                        f"inner_write={name}", writer, pcollect.directory / "made"], check=True)
        shutil.copy(pcollect.directory / "made", program)
        os.utime(program, (1, 1))
        pcollect.run("record", *WRITES, "--call-graph", "dwarf", "-o", f"{name}.data", "--",
                     program, input="5\n")
    program.unlink()
    paths = ["first.data", "other.data"]
    if exported:
        pcollect.run("report", *paths, "-o", "out.data")
        paths = ["out.data"]
    assert [{"first", "other"} & set(sample["stack"]) for sample in samples(pcollect, *paths)] == [
        {"first"}] * 5 + [{"other"}] * 5


def test_kernels_stay_apart(pcollect):
    for path, text, module in ("a.data", 0x81000000, "one"), ("b.data", 0x82000000, None):
        made, high = machine(), 0xffffffff << 32
        made.map(-1, high + text, "[kernel.kallsyms]_text", KERNEL, high + text)
        if module:
            made.map(-1, high + 0xc0000000, f"[{module}]", KERNEL)
        made.sample(7, high + 0xc0000010, 2 * SECOND, misc=KERNEL)
        made.write(pcollect, path)
    assert [sample["dso"] for sample in samples(pcollect, "b.data", "a.data")] == [
        "[one]", "[kernel]"]
    done = pcollect.run("report", "a.data", "b.data", "-o", "out.data", status=None)
    assert done.returncode != 0 and "b.data cannot share a perf.data" in done.stderr


@pytest.mark.parametrize("same_run, expected", [(True, [(2, 9)]), (False, [(2, 4), (12, 19)])])
def test_gaps_and_losses_add_up(pcollect, same_run, expected):
    first = machine()
    second = machine(DATE + 5 * SECOND, 6 * SECOND) if same_run else machine(DATE + 10 * SECOND)
    first.note(3 * SECOND, "gap", f"1 {3 * SECOND} 0", "g", "why")
    first.sample(7, 0x10, 5 * SECOND)
    first.sideband(2, 0, first.pack("QQ", 1, 5), 5 * SECOND)
    second.note(10 * SECOND, "gap", f"1 {3 * SECOND} {10 * SECOND}", "g", "why")
    second.sideband(2, 0, first.pack("QQ", 1, 7), 9 * SECOND)
    second.sideband(13, 0, first.pack("Q", 7))  # perf 6.1 states its losses again at the end
    first.write(pcollect, "a.data")
    second.write(pcollect, "b.data")
    result = summary(pcollect, "a.data", "b.data")
    assert [(gap["start"] - DATE // SECOND, gap["end"] - DATE // SECOND)
            for gap in result["gaps"]] == expected
    assert result["events"][0]["lost"] == 12


def test_values_carry_on_across_the_rotated_files_of_version_1(pcollect):
    for path, start, value in ("a.data", 0, 40), ("b.data", 5 * SECOND, 100):
        made = Crafted()
        made.event(fields=USUAL | READ, read_format=READ_ID)
        made.date(DATE + start, SECOND + start)
        made.sample(7, 0x10, 2 * SECOND + start, made.pack("QQ", value, 1))
        made.write(pcollect, path)
    pcollect.run("report", "a.data", "b.data", "-o", "out.data")
    for paths in ["a.data", "b.data"], ["out.data"]:
        assert [sample["period"] for sample in samples(pcollect, *paths)] == [40, 60]


def test_a_recording_without_events_is_exported_with_the_others(pcollect):
    Crafted().write(pcollect, "a.data", "pipe")
    made = machine(4 * DATE)
    made.sample(7, 0x10, 2 * SECOND)
    made.write(pcollect, "b.data")
    assert "a.data is incomplete" in pcollect.run("report", "a.data", "b.data", "-o",
                                                  "out.data").stderr
    assert [sample["time"] for sample in samples(pcollect, "out.data")] == [4 * DATE / SECOND + 1]


def test_a_file_that_is_cut_off_or_missing_is_named(pcollect, writer):
    for path in "a.data", "b.data":
        pcollect.run("record", *WRITES, "-o", path, "--", writer, input="5\n")
    os.truncate(pcollect.directory / "a.data", (pcollect.directory / "a.data").stat().st_size - 9)
    result = summary(pcollect, "a.data", "b.data")
    assert result["reason"].startswith("a.data: ") and result["events"][0]["samples"] == 10
    assert "a.data is incomplete" in pcollect.run("report", "a.data", "b.data").stderr
    assert "cannot read c.data" in pcollect.run("report", "a.data", "c.data", status=None).stderr
    assert "overwrite" in pcollect.run("report", "a.data", "b.data", "-o", "b.data",
                                       status=2).stderr
