"""The command as a process: exit statuses, signals, and what a measured command inherits."""

import fcntl
import os
import pty
import resource
import signal
import socket
import subprocess
import sys
import termios

import pytest

JSONL = ["--format", "jsonl", "-o", "counts.jsonl"]
STAT = ["stat", "-e", "task-clock", *JSONL]
CONFIG = """
[group {name}]
events = task-clock
target = pid:{pid}
interval = 10ms
[output log]
path = counts.jsonl
"""


def shell(script):
    return ["--", "sh", "-c", script]


def start_command(pcollect, script, *flags, **options):
    """Returns once the script has made the file `ready`."""
    process = pcollect.start(*STAT, *flags, *shell(script), **options)
    pcollect.wait_for((pcollect.directory / "ready").exists)
    return process


def write_config(pcollect, name):
    return pcollect.write("run.ini", CONFIG.format(name=name, pid=os.getpid()))


@pytest.mark.root
def test_a_config_counts_exactly_and_the_status_is_the_commands(pcollect):
    pcollect.write("writes.ini", """
        [group io]
        events = writes
        [event writes]
        spec = syscalls:sys_enter_write
        filter = fd == 1
        [output log]
        path = counts.jsonl
    """)
    script = "dd if=/dev/zero of=/dev/null bs=1 count=1000 status=none; exit 3"
    pcollect.run("-c", "writes.ini", *shell(script), status=3)
    assert [(row["event"], row["value"]) for row in pcollect.rows()] == [("writes", 1000)]


@pytest.mark.parametrize("script, status", [("true", 0), ("exit 42", 42), ("kill -KILL $$", 137)])
def test_the_status_is_as_a_shell_reports_it(pcollect, script, status):
    pcollect.run(*STAT, *shell(script), status=status)
    assert len(pcollect.rows()) == 1


def test_the_status_survives_an_ignored_sigchld(pcollect):
    pcollect.run(*STAT, *shell("exit 7"), status=7,
                 preexec_fn=lambda: signal.signal(signal.SIGCHLD, signal.SIG_IGN))


@pytest.mark.parametrize("command, status, message", [
    ("no-such-program", 127, "no-such-program: command not found"),
    ("./counts.jsonl", 126, "cannot run './counts.jsonl': Permission denied")])
def test_a_command_that_cannot_start_leaves_the_output_alone(pcollect, command, status, message):
    earlier = pcollect.write("counts.jsonl", "earlier\n")
    done = pcollect.run(*STAT, command, status=status, env={"PATH": "/usr/bin"})
    assert done.stderr.endswith(f"pcollect: {message}\n")
    assert earlier.read_text() == "earlier\n"


def test_a_wrong_event_does_not_start_the_command(pcollect):
    done = pcollect.run("stat", "-e", "task-clok", "touch", "started", status=2)
    assert "task-clock" in done.stderr
    assert not (pcollect.directory / "started").exists()


def test_counts_stay_out_of_the_commands_standard_output(pcollect):
    done = pcollect.run("stat", "printf", "%s", "-e")
    assert done.stdout == "-e"
    assert "task-clock" in done.stderr and "instructions" in done.stderr


def test_a_file_is_replaced_unless_append_is_given(pcollect):
    run = [*STAT, "-p", os.getpid(), "--duration", "1ms"]
    for flags, rows in ([], 1), ([], 1), (["--append"], 2):
        pcollect.run(*run, *flags)
        assert len(pcollect.rows()) == rows


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_reaches_the_command_and_flushes(pcollect, number):
    process = start_command(pcollect, ": >ready; exec sleep 60",
                            preexec_fn=lambda: signal.signal(number, signal.SIG_DFL))
    process.send_signal(number)
    assert process.wait(30) == 128 + number
    assert pcollect.rows()[0]["value"] > 0


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_a_run_without_a_command(pcollect, number):
    process = pcollect.start(*STAT, "-p", os.getpid(), "-I", "1h")
    pcollect.wait_for((pcollect.directory / "counts.jsonl").exists)
    process.send_signal(number)
    assert process.wait(30) == 0
    assert len(pcollect.rows()) == 1


def test_a_command_that_ignores_signals_is_left_running(pcollect):
    script = "trap '' INT TERM; exec 2>&-; : >ready; read line; : >survived"
    process = start_command(pcollect, script, stdin=subprocess.PIPE, stderr=subprocess.PIPE)
    process.send_signal(signal.SIGTERM)
    assert process.wait(30) == 128 + signal.SIGTERM
    assert b"is left running" in process.stderr.read()
    assert len(pcollect.rows()) == 1
    process.stdin.close()
    pcollect.wait_for((pcollect.directory / "survived").exists)


def test_the_terminals_interrupt_reaches_the_command_once(pcollect):
    def take_terminal():
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        os.setsid()
        fcntl.ioctl(terminal, termios.TIOCSCTTY, 0)

    program = ("import signal as s; s.pthread_sigmask(s.SIG_BLOCK, [2]); open('ready', 'w');"
               "s.sigwait([2]); exit(9 if s.sigtimedwait([2], 0.3) else 5)")
    master, terminal = pty.openpty()
    process = start_command(pcollect, f'exec {sys.executable} -c "{program}"',
                            preexec_fn=take_terminal, stdin=terminal)
    os.write(master, b"\x03")
    assert process.wait(30) == 5
    assert len(pcollect.rows()) == 1
    os.close(master)
    os.close(terminal)


def test_nohup_is_obeyed(pcollect):
    process = pcollect.start(*STAT, "-p", os.getpid(), "-I", "10",
                             preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_IGN))
    pcollect.wait_for(pcollect.rows)
    process.send_signal(signal.SIGHUP)
    seen = len(pcollect.rows())
    pcollect.wait_for(lambda: len(pcollect.rows()) > seen + 10)
    assert process.poll() is None


@pytest.mark.parametrize("ignored", [False, True])
def test_the_duration_ends_the_command(pcollect, ignored):
    disposition = signal.SIG_IGN if ignored else signal.SIG_DFL
    done = pcollect.run(*STAT, "--duration", "50ms", "sleep", "600",
                        preexec_fn=lambda: signal.signal(signal.SIGTERM, disposition))
    assert ("killing 'sleep'" in done.stderr) == ignored
    assert len(pcollect.rows()) == 1


@pytest.mark.parametrize("interval", ["1ms", "1h"])
def test_the_duration_ends_the_command_also_after_output_was_lost(pcollect, interval):
    done = pcollect.run("stat", "-e", "task-clock", "-I", interval, "-o", "/dev/full",
                        "--duration", "300ms", "sleep", "600", status=1, timeout=60)
    assert "cannot write /dev/full" in done.stderr


def test_a_command_outlasts_the_watched_process(pcollect):
    with subprocess.Popen(["sleep", "600"]) as watched:
        pcollect.run(*STAT, "-p", watched.pid, *shell(f"kill {watched.pid}; sleep 0.2; exit 6"),
                     status=6)


def test_sighup_reloads_and_a_bad_config_changes_nothing(pcollect):
    process = pcollect.start("-c", write_config(pcollect, "old"), stderr=subprocess.PIPE, text=True)
    pcollect.wait_for(pcollect.rows)
    pcollect.write("run.ini", "[group old]\nevnets = task-clock\n")
    process.send_signal(signal.SIGHUP)
    assert any("reload failed" in line for line in process.stderr)
    seen = len(pcollect.rows())
    pcollect.wait_for(lambda: len(pcollect.rows()) > seen)
    write_config(pcollect, "new")
    process.send_signal(signal.SIGHUP)
    pcollect.wait_for(lambda: pcollect.rows()[-1]["group"] == "new")
    process.terminate()
    assert process.wait(30) == 0


def test_systemd_is_told_of_each_state(pcollect):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
        manager.bind(str(pcollect.directory / "notify"))
        manager.settimeout(30)

        def expect(state):
            while (notice := manager.recv(256).decode()) == "WATCHDOG=1" != state:
                pass
            assert notice.startswith(state)

        environment = {**os.environ, "NOTIFY_SOCKET": "notify", "WATCHDOG_USEC": "400000"}
        process = pcollect.start("-c", write_config(pcollect, "g"), env=environment)
        for state in "READY=1", "WATCHDOG=1", "WATCHDOG=1":
            expect(state)
        process.send_signal(signal.SIGHUP)
        expect("RELOADING=1\nMONOTONIC_USEC=")
        expect("READY=1")
        process.terminate()
        expect("STOPPING=1")
        assert process.wait(30) == 0
        assert "NOTIFY_SOCKET" not in pcollect.run(*STAT, "env", env=environment).stdout


@pytest.mark.parametrize("probe", [["ls", "/proc/self/fd"], ["cat", "/proc/self/limits"],
                                   ["grep", "-E", "Sig(Blk|Ign)|Umask", "/proc/self/status"]])
def test_the_command_inherits_just_what_pcollect_did(pcollect, probe):
    def prepare():
        resource.setrlimit(resource.RLIMIT_NOFILE, (100, 1000))
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # as the sanitizers set it
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])
        os.close(0)

    direct = subprocess.run(probe, capture_output=True, text=True, preexec_fn=prepare, check=True)
    assert pcollect.run(*STAT, *probe, preexec_fn=prepare).stdout == direct.stdout


def test_the_soft_descriptor_limit_is_raised(pcollect):
    events = ",".join(f"software/config=2,name=e{i}/" for i in range(100))
    rows = pcollect.stat("-e", events, "true",
                         preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (20, 1000)))
    assert len(rows) == 100


def test_closed_streams_are_not_reused(pcollect):
    pcollect.run(*STAT, *shell("readlink /proc/$PPID/fd/[012] >streams"),
                 preexec_fn=lambda: os.closerange(0, 3))
    assert (pcollect.directory / "streams").read_text() == "/\n/\n/\n"
    assert len(pcollect.rows()) == 1


def test_a_closed_standard_output_is_lost_output(pcollect):
    done = pcollect.run("stat", "-e", "task-clock", "-o", "-", "true", status=1,
                        preexec_fn=lambda: os.close(1))
    assert "standard output" in done.stderr


def test_a_broken_pipe_is_reported(pcollect):
    process = pcollect.start("stat", "-e", "task-clock", "-p", os.getpid(), "-I", "5",
                             stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    process.stdout.close()
    assert process.wait(30) == 1
    assert b"Broken pipe" in process.stderr.read()


def test_a_file_size_limit_is_reported(pcollect):
    done = pcollect.run(*STAT, "true", status=1,
                        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (10, 10)))
    assert "File too large" in done.stderr


def test_messages_cannot_steer_the_terminal(pcollect):
    done = pcollect.run(*STAT, "./\x1b[2J\nname", status=127)
    assert "cannot run './\\x1b[2J\\x0aname'" in done.stderr
