"""`pcollect top`, under tmux and off a terminal."""

import os
import re
import shlex
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest
from viewing import FAULTS

SHARES_ROW = r"[\d.]+% +[\d,]+  shares +shares +{}\n"


@pytest.fixture
def busy(build):
    with subprocess.Popen([build / "tests/shares"]) as process:
        yield process.pid
        process.kill()


class Terminal:
    """A shell in a tmux server of the test's own."""

    def __init__(self, pcollect, socket):
        self.pcollect, self.socket = pcollect, socket

    def tmux(self, *args):
        return subprocess.check_output(["tmux", "-u", "-f", "/dev/null", "-S", self.socket, *args],
                                       cwd=self.pcollect.directory, text=True,
                                       env={**os.environ, "LC_ALL": "C.UTF-8"})

    def start_top(self, *args):
        command = shlex.join(map(str, [self.pcollect.program, "top", "-I", 100, *args]))
        self.pcollect.write("start", f"echo $$ >pid; ulimit -c 0; exec {command}")
        self.pcollect.write("script", "stty -g >before; trap : INT; sh start; status=$?\n"
                                      "stty -g >after; echo ended with $status; exec cat")
        self.tmux("new-session", "-d", "-x", "110", "-y", "30", "sh", "script")
        self.wait_for("pcollect top")
        return int((self.pcollect.directory / "pid").read_text())

    def press(self, *keys):
        self.tmux("send-keys", *keys)

    def wait_for(self, pattern, without=None):
        def matching():
            self.screen = self.tmux("capture-pane", "-p")
            return not (without and without in self.screen) and re.search(pattern, self.screen)

        try:
            return self.pcollect.wait_for(matching)
        except AssertionError:
            pytest.fail(f"no {pattern!r} in:\n{self.screen}")

    def check_restored(self, status):
        self.wait_for(f"ended with {status}", without="pcollect top")
        modes = self.tmux("display", "-p", "#{alternate_on} #{cursor_flag} #{keypad_cursor_flag}")
        assert modes.split() == ["0", "1", "0"]
        before, after = (self.pcollect.directory / name for name in ("before", "after"))
        assert before.read_text() == after.read_text()


@pytest.fixture
def terminal(pcollect):
    if not shutil.which("tmux"):
        pytest.skip("tmux is not installed")
    # A socket's path must be short.
    with tempfile.TemporaryDirectory() as directory:
        session = Terminal(pcollect, f"{directory}/socket")
        yield session
        session.tmux("kill-server")


def test_keys_and_resizing(terminal, busy):
    terminal.start_top("-p", busy, "-e", "cpu-clock:u", "-g", "--count", "task-clock")
    terminal.wait_for("".join(" *" + SHARES_ROW.format(name)
                              for name in ("half", "three_tenths", "fifth")))
    terminal.wait_for(r"count: task-clock\S* +[\d,.]+/s .*[▁-█]{3}")

    terminal.press("/", "f", "i", "f", "Enter")
    terminal.wait_for(SHARES_ROW.format("fifth"), without="half")
    terminal.press("Enter")
    terminal.wait_for(r"callers(?s:.*)fifth\n +[\d.]+% left\n +main\n")
    terminal.press("Left", "Left", "s", "s")
    terminal.wait_for(r"Samples  Object\n +[\d.]+% +[\d,]+  shares\n")
    terminal.press("?")
    terminal.wait_for("pause, or go on")

    terminal.press("?", "p")
    frozen = terminal.wait_for(r"PAUSED(?s:.*)(cpu-clock:u: .*\n)")[1]
    for columns, lines in ((8, 2), (40, 12), (150, 40)):
        terminal.tmux("resize-window", "-x", str(columns), "-y", str(lines))
        terminal.wait_for(rf"\A(.*\n){{{lines - 1}}} q quit.*\n\Z")
    assert frozen in terminal.screen
    terminal.press("q")
    terminal.check_restored(0)


@pytest.mark.parametrize("ending, status", [(signal.SIGTERM, 0), ("C-c", 0), (signal.SIGQUIT, 131),
                                            (signal.SIGABRT, 134), ("target", 0)])
def test_every_exit_restores_the_terminal(terminal, busy, ending, status):
    pid = terminal.start_top("-p", busy, "-e", "cpu-clock:u")
    if ending == "C-c":
        terminal.press(ending)
    elif ending == "target":
        os.kill(busy, signal.SIGTERM)
    else:
        os.kill(pid, ending)
    terminal.check_restored(status)


def test_counters_and_metrics_from_a_config(terminal, busy):
    terminal.pcollect.write("top.ini", f"""
        [group load]
        events = task-clock, page-faults, cycles
        optional = yes
        target = pid:{busy}
        [metric ratio]
        group = load
        expr = 5 * "task-clock" / "task-clock" / 2
    """)
    terminal.start_top("-c", "top.ini")
    terminal.wait_for(r"load: ratio +2\.500 .*█{3}")
    assert re.search(r"load: cycles\S* +(- +(unsupported|denied)|[\d,]+/s)", terminal.screen)


def test_a_reload_changes_what_is_shown(terminal, busy):
    def write(*events, sample="yes"):
        terminal.pcollect.write("top.ini", "".join(
            f"[group {name}]\nevents = {name}:u\nsample = {sample}\ntarget = pid:{busy}\n"
            for name in events))

    write("page-faults", "cpu-clock")
    pid = terminal.start_top("-c", "top.ini")
    terminal.wait_for("page-faults:u: 0 samples")
    terminal.press("Tab")
    terminal.wait_for("cpu-clock:u: (?s:.*)half")
    write("task-clock")
    os.kill(pid, signal.SIGHUP)
    terminal.wait_for("task-clock:u: (?s:.*)half", without="reloaded")
    write("minor-faults", sample="no")
    os.kill(pid, signal.SIGHUP)
    terminal.wait_for("minor-faults: minor-faults:u", without="half")


def test_snapshots_add_up_exactly(pcollect, build):
    with subprocess.Popen(["sh", "-c", 'read go; exec "$0" tasks', build / "tests/places"],
                          stdin=subprocess.PIPE) as target:
        pcollect.wait_for(lambda: "(sh) S " in Path(f"/proc/{target.pid}/stat").read_text())
        top = pcollect.start("top", "-p", target.pid, "-e", "page-faults:u", "--period", 1,
                             "-I", 20, "--count", "page-faults:u", "--limit", 0,
                             stdout=subprocess.PIPE, text=True)
        text = top.stdout.readline()
        target.communicate(b"\n")
    text += top.stdout.read()
    assert top.wait() == 0 and text.startswith("pcollect top ") and "\x1b" not in text
    for name in ("in_thread", "in_child", "core::fmt::write"):
        assert sum(map(int, re.findall(rf"% +(\d+) .* {name}\n", text))) == FAULTS
    sampled = sum(int(n.replace(",", "")) for n in re.findall(r"([\d,]+) samples in", text))
    assert re.findall(r"count: page-faults:u +[\d,.]+/s +([\d,]+)", text)[-1] == f"{sampled:,}"


@pytest.mark.root
@pytest.mark.skipif(not Path("/sys/bus/event_source/devices/msr").exists(), reason="no msr PMU")
def test_a_pmu_that_cannot_sample(pcollect, busy):
    run = pcollect.run("top", "-a", "-e", "msr/tsc/", "--duration", "500ms", "--limit", 0)
    assert "msr/tsc/ cannot sample" in run.stderr
    assert re.search(r"cpu-clock +Samples +msr/tsc/ +Samples", run.stdout)
    assert re.search(r"% +[1-9][\d,]*  shares +shares +half\n", run.stdout)


def test_it_ends_when_its_reader_does(pcollect, busy):
    top = pcollect.start("top", "-p", busy, "-I", 10, stdout=subprocess.PIPE)
    top.stdout.readline()
    top.stdout.close()
    assert top.wait(timeout=30) == 1


def test_collecting_loads_none_of_the_viewers_libraries(pcollect):
    for flags, unwanted in (["--no-names"], r"libdw|libelf|curses"), ([], "curses"):
        maps = pcollect.run("record", "-e", "cpu-clock:u", "--call-graph", "dwarf", *flags, "--",
                            "sh", "-c", "cat /proc/$PPID/maps").stdout
        assert "/pcollect\n" in maps and not re.search(unwanted, maps)
