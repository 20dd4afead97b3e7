"""A run beside other runs, a stalled standard error and signals: none of them may cost data."""

import fcntl
import json
import os
import signal
import socket
import subprocess
import sys

import pytest

COUNT = ("stat", "-e", "page-faults:u")
RECORD = ("record", "-e", "page-faults:u", "--period", 1)


def hold(pcollect, *args, **options):
    """Starts a run whose command has started, and lasts until its standard input is closed."""
    run = pcollect.start(*args, "--", "sh", "-c", "echo; exec cat", stdin=subprocess.PIPE,
                         stdout=subprocess.PIPE, **options)
    assert run.stdout.readline() == b"\n"
    return run


def release(run):
    run.communicate(timeout=60)
    assert run.returncode == 0


def refused(pcollect, *args):
    message = pcollect.run(*args, "--", "touch", "ran", status=1).stderr
    return "another run" in message and not (pcollect.directory / "ran").exists()


def samples(pcollect, path):
    summary = json.loads(pcollect.run("report", "--summary", "--json", path).stdout)
    return summary["events"][0]["samples"]


@pytest.mark.parametrize("first, second", [
    ((*RECORD, "-o", "x.data"), (*RECORD, "-o", "x.data")),
    ((*RECORD, "-o", "x.data.old"), (*RECORD, "-o", "x.data")),
    ((*COUNT, "-o", "x.csv"), (*COUNT, "-o", "./x.csv")),
    ((*COUNT, "-o", "x.csv", "--append"), (*COUNT, "-o", "x.csv", "--append")),
    ((*COUNT, "-o", "x.1"), (*COUNT, "-o", "x", "--set", "output stat.rotate_size=1K")),
    ((*COUNT, "-o", "x.prom"), (*COUNT, "-o", "x.prom")),
    ((*COUNT, "-o", "x.prom"), (*COUNT, "-o", "x.prom", "--format", "csv")),
])
def test_two_runs_cannot_share_a_name(pcollect, first, second):
    for one, other in {(first, second), (second, first)}:
        run = hold(pcollect, *one)
        assert refused(pcollect, *other)
        release(run)
        pcollect.run(*other, "--", "true")


def test_runs_with_like_names_do_not_meet(pcollect):
    runs = [hold(pcollect, *COUNT, "-o", name) for name in ("x", "x.1", "x.2", "x.old")]
    for run in runs:
        release(run)


def test_a_live_recording_survives_under_any_name(pcollect):
    pcollect.run(*RECORD, "-o", "other.data", "--", "true")
    run = hold(pcollect, *RECORD)
    recording = pcollect.directory / "perf.data"
    pcollect.wait_for(lambda: recording.stat().st_size)
    report = pcollect.run("report", "other.data", "-o", "perf.data", status=1)
    assert "another run" in report.stderr
    recording.rename(pcollect.directory / "moved.data")
    assert refused(pcollect, *RECORD, "-o", "moved.data")
    release(run)
    assert samples(pcollect, "moved.data") > 0


def test_of_runs_that_start_at_once_one_gets_the_file(pcollect):
    pcollect.run(*RECORD, "--", "true")
    runs = [pcollect.start(*RECORD, "--", "cat", stdin=subprocess.PIPE) for _ in range(6)]
    pcollect.wait_for(lambda: sum(run.poll() == 1 for run in runs) == 5)
    release(next(run for run in runs if run.poll() is None))
    assert samples(pcollect, "perf.data") > 0 and samples(pcollect, "perf.data.old") > 0


def test_a_run_that_is_killed_at_once_leaves_a_recording_and_no_claim(pcollect):
    pcollect.run(*RECORD, "--", "sh", "-c", "kill -KILL $PPID", status=-signal.SIGKILL)
    pcollect.run(*RECORD, "--", "no-such-command", status=127)
    assert not (pcollect.directory / "perf.data.old").exists()
    assert "page-faults:u" in pcollect.run("report", "--header").stdout
    pcollect.run(*RECORD, "--", "true")


@pytest.mark.parametrize("kind", ["pipe", "socket"])
@pytest.mark.parametrize("reader_returns", [False, True])
def test_a_stalled_standard_error_delays_nothing(pcollect, kind, reader_returns):
    ends = os.pipe() if kind == "pipe" else [end.detach() for end in socket.socketpair()]
    with open(ends[0], "rb") as reader, open(ends[1], "wb", buffering=0) as writer:
        os.set_blocking(ends[1], False)
        while writer.write(b"\n" * 4096):
            pass
        fcntl.fcntl(writer, fcntl.F_SETFL, 0)
        config = (f"[collect]\ninterval = 10ms\n[group g]\nevents = page-faults:u\n"
                  f"target = pid:{os.getpid()}\n[output o]\npath = counts.jsonl\n")
        run = pcollect.start("-c", pcollect.write("c.ini", config), stderr=writer)
        pcollect.wait_for(pcollect.rows)
        pcollect.write("c.ini", config + "[labels]\nconfig = new\n")
        run.send_signal(signal.SIGHUP)
        pcollect.wait_for(lambda: sum("new" in str(row) for row in pcollect.rows()) > 5)
        if reader_returns:
            assert next(line for line in reader if line != b"\n").startswith(b"pcollect: reloaded")
        run.terminate()
        assert run.wait(timeout=60) == 0


@pytest.mark.parametrize("number", [signal.SIGUSR1, signal.SIGUSR2])
def test_user_signals_leave_the_run_alone(pcollect, number):
    run = hold(pcollect, *COUNT, "-o", "counts.jsonl")
    run.send_signal(number)
    release(run)
    assert pcollect.rows()[0]["value"] > 0


@pytest.mark.parametrize("number", [signal.SIGALRM, signal.SIGPWR, signal.SIGRTMIN + 1])
def test_other_signals_end_the_run_with_its_counts(pcollect, number):
    run = hold(pcollect, *COUNT, "-o", "counts.jsonl")
    run.send_signal(number)
    assert run.wait(timeout=60) == 128 + number
    assert pcollect.rows()[0]["value"] > 0


def test_a_second_input_is_not_passed_over(pcollect):
    assert "cannot read a" in pcollect.run("report", "-i", "a", "-i", "b", status=1).stderr


def test_a_name_cannot_steer_the_terminal_of_who_reads_a_textfile(pcollect):
    script = "open('/proc/self/comm', 'w').write('\\033[31mx'); print(flush=True); input()"
    with subprocess.Popen([sys.executable, "-c", script], stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE) as task:
        task.stdout.readline()
        pcollect.run(*COUNT, "-p", task.pid, "--per-thread", "-o", "o.prom", "--", "true")
        task.communicate(b"\n")
    text = (pcollect.directory / "o.prom").read_text()
    assert "\033" not in text and r'comm="\\x1b[31mx"' in text
