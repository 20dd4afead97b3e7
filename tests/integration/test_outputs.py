"""Formats and streams, through the command."""

import csv
import fcntl
import json
import os
import pty
import re
import select
import shutil
import signal
import struct
import subprocess
import sys
import termios

import pytest
from tracing import strace


@pytest.fixture
def idle():
    """A process to watch without privilege."""
    with subprocess.Popen(["sleep", "600"]) as process:
        yield process.pid
        process.kill()


def agent(pcollect, pid, outputs, interval="10ms", events=1):
    specs = ", ".join(f"page-faults/name=e{number}/u" for number in range(events))
    return pcollect.write("agent.ini", f"[collect]\ninterval = {interval}\n[group g]\n"
                                       f"events = {specs}\ntarget = pid:{pid}\n{outputs}")


def read_csv(path):
    with open(path, newline="") as file:
        return list(csv.DictReader(file, strict=True))


def stop(process):
    process.terminate()
    return process.wait(60)


@pytest.mark.root
def test_every_format_gives_the_same_exact_count(pcollect):
    pcollect.run("stat", "-e", "syscalls:sys_enter_write", "-o", "a.csv", "-o", "a.jsonl",
                 "-o", "a.txt", "dd", "if=/dev/zero", "of=/dev/null", "bs=1", "count=1234",
                 "status=none")
    [row], [cells] = pcollect.rows("a.jsonl"), read_csv(pcollect.directory / "a.csv")
    assert row["value"] == 1234
    assert float(cells.pop("time")) == row.pop("time")
    assert cells == {"metric": "", "reason": "", **{key: str(value) for key, value in row.items()}}
    table = (pcollect.directory / "a.txt").read_text()
    assert re.search(r" 1,234 +syscalls:sys_enter_write ", table)


def test_the_table_keeps_out_of_a_commands_output(pcollect):
    done = pcollect.run("stat", "-e", "page-faults:u", "echo", "mine")
    assert done.stdout == "mine\n" and "page-faults:u" in done.stderr


def test_an_inherited_file_is_never_emptied(pcollect):
    log = pcollect.write("log", "earlier\n")
    with open(log, "a") as file:
        pcollect.run("stat", "-e", "page-faults:u", "-o", "/dev/stderr", "true",
                     capture_output=False, stderr=file)
    assert log.read_text().startswith("earlier\n") and "page-faults" in log.read_text()


def test_a_command_that_cannot_start_leaves_files_alone(pcollect):
    old = pcollect.write("old.csv", "earlier\n")
    pcollect.run("stat", "-e", "page-faults:u", "-o", old, "-o", "new.csv", "./missing", status=127)
    assert os.listdir(pcollect.directory) == ["old.csv"] and old.read_text() == "earlier\n"


def test_hostile_names_stay_text(pcollect):
    program = os.fsencode(pcollect.directory) + b'/=\x1b[2J",\n\xff'
    os.symlink(shutil.which("sleep"), program)
    with subprocess.Popen([b"sleep", b"600"], executable=program) as process:
        try:
            pcollect.run("stat", "-e", "page-faults:u", "-p", process.pid, "--per-thread",
                         "-o", "a.csv", "-o", "a.jsonl", "-o", "a.txt", "--duration", "1ms")
        finally:
            process.kill()
    assert pcollect.rows("a.jsonl")[0]["comm"] == '=\x1b[2J",\n\ufffd'
    assert read_csv(pcollect.directory / "a.csv")[0]["comm"] == '\'=\\x1b[2J",\n\\xff'
    assert '=\\x1b[2J",\\x0a\\xff' in (pcollect.directory / "a.txt").read_text()


def test_a_restarted_agent_appends_and_rotates(pcollect, idle):
    config = agent(pcollect, idle, "[output o]\npath = o.csv\nrotate_size = 1K\nkeep = 100\n")
    seen = []
    for _ in range(3):
        pcollect.run("-c", config, "--duration", "100ms")
        files = sorted(pcollect.directory.glob("o.csv*"), key=lambda path: path.stat().st_mtime_ns)
        times = sorted(float(row["time"]) for file in files for row in read_csv(file))
        assert times[:len(seen)] == seen and len(times) > len(seen)
        assert all(file.stat().st_size < 1100 for file in files)
        seen = times


def test_a_full_device_fails_the_run_and_spares_the_other_output(pcollect):
    done = pcollect.run("stat", "-e", "page-faults:u", "-o", "/dev/full", "-o", "counts.jsonl",
                        "true", status=1)
    assert done.stderr == "pcollect: cannot write /dev/full: No space left on device\n"
    assert len(pcollect.rows()) == 1


def test_a_reader_that_leaves_ends_the_run(pcollect, idle):
    process = pcollect.start("-c", agent(pcollect, idle, ""), text=True,
                             stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    assert process.stdout.readline().split() == ["time", "e0"]
    process.stdout.close()
    assert process.wait(30) == 1
    assert process.stderr.read().count("Broken pipe") == 1


def test_a_stalled_pipe_delays_nothing_and_loses_nothing(pcollect, idle):
    config = agent(pcollect, idle, "[output a]\nformat = jsonl\n[output b]\npath = counts.jsonl\n",
                   events=100)
    process = pcollect.start("-c", config, stdout=subprocess.PIPE)
    pcollect.wait_for(lambda: len(pcollect.rows()) > 3000)
    process.terminate()
    assert process.stdout.read() == (pcollect.directory / "counts.jsonl").read_bytes()
    assert process.wait() == 0


def test_the_end_waits_for_a_pager_but_not_for_a_dead_reader(pcollect, idle):
    if sys.version_info < (3, 10):
        pytest.skip("making a child's pipe small takes Python 3.10")
    config = agent(pcollect, idle, "[output a]\nformat = jsonl\n", interval="1s", events=500)
    master, slave = pty.openpty()

    def start(**options):
        process = pcollect.start("-c", config, "--duration", "10ms", start_new_session=True,
                                 stdout=subprocess.PIPE, stderr=subprocess.PIPE, pipesize=4096,
                                 **options)
        assert select.select([process.stdout], [], [], 30)[0]
        return process

    paged = start(preexec_fn=lambda: fcntl.ioctl(slave, termios.TIOCSCTTY, 0))
    unread = start()
    assert unread.wait(60) == 1
    assert b"were lost: nothing reads them" in unread.stderr.read()
    with pytest.raises(subprocess.TimeoutExpired):
        paged.wait(0.3)
    assert paged.stdout.read().count(b"\n") == 500 and paged.wait() == 0
    os.close(master)
    os.close(slave)


@pytest.mark.parametrize("columns, heading", [(80, ["e0", "e1", "e2", "e3", "e4", "e5", "e6"]),
                                              (40, ["value", "event"])])
def test_the_table_fits_the_terminal(pcollect, idle, columns, heading):
    master, slave = pty.openpty()
    fcntl.ioctl(slave, termios.TIOCSWINSZ, struct.pack("4H", 24, columns, 0, 0))
    process = pcollect.start("-c", agent(pcollect, idle, "", events=7), stdout=slave)
    with open(master) as screen:
        lines = [screen.readline() for _ in range(40)]
        assert stop(process) == 0
    os.close(slave)
    assert [line.split() for line in lines].count(["time", *heading]) == 2
    assert max(map(len, lines)) <= columns


@pytest.fixture
def small_disk(pcollect):
    """A 64 KB filesystem in a mount namespace that only a holder process is in."""
    (pcollect.directory / "disk").mkdir()
    script = "mount -t tmpfs -o size=64k none disk && echo ready && exec cat"
    with subprocess.Popen(["unshare", "--mount", "sh", "-c", script], cwd=pcollect.directory,
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        assert holder.stdout.readline() == b"ready\n"
        yield pcollect.directory / f"/proc/{holder.pid}/cwd/disk"


@pytest.mark.root
@pytest.mark.parametrize("room_comes", [True, False])
def test_a_full_disk_tears_no_row(pcollect, idle, small_disk, room_comes):
    (small_disk / "ballast").write_bytes(bytes(56 << 10))
    config = agent(pcollect, idle, f"[output a]\npath = {small_disk}/a.jsonl\n"
                                   "[output b]\npath = b.jsonl\n", events=3)
    process = pcollect.start("-c", config, stderr=subprocess.PIPE, text=True)
    assert "No space left on device; will keep trying" in process.stderr.readline()
    if room_comes:
        subprocess.run(["nsenter", "--mount", "--wd", "--target", small_disk.parts[2],
                        "mount", "-o", "remount,size=64m", "disk"], check=True)
        assert "a.jsonl again" in process.stderr.readline()
    process.send_signal(signal.SIGTERM)
    assert process.wait(30) == 1
    assert "No space" not in process.stderr.read()
    written = (small_disk / "a.jsonl").read_text()
    whole = (pcollect.directory / "b.jsonl").read_text()
    assert written == whole if room_comes else whole.startswith(written)
    assert written.endswith("\n") and json.loads(written.splitlines()[-1])["event"] == "e2"


@pytest.mark.root
def test_rotation_makes_room_on_a_full_disk(pcollect, idle, small_disk):
    config = agent(pcollect, idle, f"[output a]\npath = {small_disk}/a.jsonl\nrotate_size = 16K\n"
                                   "keep = 100\n[output b]\npath = b.jsonl\n", events=20)
    process = pcollect.start("-c", config, stderr=subprocess.PIPE, text=True)
    pcollect.wait_for(lambda: len(pcollect.rows("b.jsonl")) > 1200)
    assert stop(process) == 0
    assert "removed its oldest rotated file" in process.stderr.read()
    files = sorted(small_disk.iterdir(), reverse=True)
    kept = "".join(file.read_text() for file in files)
    assert len(files) > 2 and (pcollect.directory / "b.jsonl").read_text().endswith(kept)


def test_groups_that_end_an_interval_together_share_a_write(pcollect):
    pcollect.write("a.ini", "[collect]\ninterval = 100ms\n[output o]\npath = counts.jsonl\n"
                   + "".join(f"[group g{n}]\nevents = task-clock\n" for n in range(50)))
    calls = strace(pcollect.directory, "-f", "-y", "-e", "write", pcollect.program, "-c", "a.ini",
                   "--", "sleep", "0.35")
    assert 0 < calls.count("counts.jsonl>") <= len(pcollect.rows()) / 50 + 1
