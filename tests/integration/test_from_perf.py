"""What users of perf and bpftrace paste: the manual's translations run, and errors lead to them."""

import re
import shlex
import subprocess
from pathlib import Path

import pytest

PAGE = (Path(__file__).resolve().parents[2] / "docs/from-perf.md").read_text()
COMMANDS = list(dict.fromkeys(re.findall(r"`pcollect ([^`]+)`", PAGE)))
LACKS = re.compile(r"no hardware PMU|has no kprobe")


@pytest.fixture
def sleeper():
    with subprocess.Popen(["sleep", "600"]) as process:
        yield process.pid
        process.kill()


@pytest.mark.root
@pytest.mark.parametrize("command", COMMANDS)
def test_each_translation_runs(pcollect, sleeper, command):
    if command.startswith(("report", "diff")):
        pcollect.run("record", "-g", "-e", "page-faults", "--period", 1, "--no-names", "ls")
    for page, here in [("PID", str(sleeper)), ("./program", "ls"), ("sleep 5", "ls"),
                       ("5s", "100ms")]:
        command = command.replace(page, here)
    done = pcollect.run(*shlex.split(command), status=None, errors="replace")
    if done.returncode and LACKS.search(done.stderr):
        pytest.skip(done.stderr)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("line, advice", [
    ("sched latency", "-e latency:runqueue"),
    ("c2c record", "nothing like it"),
    ("stat -j true", "use --format jsonl"),
    ("record -j any,u true", "records no branch stacks"),
    ("record --count=1 true", "use --period"),
    ("stat --pre sync true", "runs only the command"),
    ("report -c gzip", "use --comm"),
    ("report -g graph,0.5,caller", "-g takes no value"),
    ("top --stdio", "use --plain"),
    ("stat -e k:vfs_read true", "write kprobe:FUNCTION"),
    ("stat -e profile:hz:99 true", "record -F 99"),
    ("-e 't:raw_syscalls:sys_enter { @[comm] = count(); }'", "runs no bpftrace programs"),
    ("stat -e 'k:vfs_read { printf(\"x\") }'", "runs no bpftrace programs"),
    ("stat -e syscalls:sys_enter_write --by 'args->fd' true", "without args->"),
    pytest.param("stat -e syscalls:sys_enter_write --filter 'args.fd == 1' true", "without args->",
                 marks=pytest.mark.root),
    pytest.param("record -e probe_libc:malloc true", "write uprobe:FILE:FUNCTION",
                 marks=pytest.mark.root),
    pytest.param("stat -e tracepoint:sched:sched_switch true", "as SYSTEM:EVENT",
                 marks=pytest.mark.root)])
def test_an_error_says_what_to_use(pcollect, line, advice):
    assert advice in pcollect.run(*shlex.split(line), status=None).stderr


def test_a_file_with_the_name_of_a_mode_is_still_read(pcollect):
    pcollect.run("record", "-e", "page-faults", "--period", 1, "-o", "graph", "ls")
    assert "page-faults" in pcollect.run("report", "-g", "graph").stdout


def test_pids_may_be_separate_words_as_pidof_prints_them(pcollect):
    config = pcollect.run("stat", "--print-config", "-p", 11, 12, 13, "-e", "cs", "sleep", 5).stdout
    assert "target = pid:11,12,13\n" in config and "events = cs\n" in config
