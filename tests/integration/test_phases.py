"""Delays, pauses and perf's control protocol. `phased` makes the calls, and steers the run."""

import os
import re
import select
import signal
import subprocess
import time

import pytest
from recording_support import counts, samples, summary
from viewing import folded

from waiting import wait_for

CALL = "syscalls:sys_enter_getpriority"
TAG = os.getpid()  # other processes run these tests at the same time
FILTER = f"which == 77 && who == {TAG}"
CALLS = ["-e", CALL, "--filter", FILTER]
SLEEPER = f"sleeper{TAG}"
CONTROL = ["--control", "fifo:ctl,ack"]
PAUSED = ["-D", "-1", *CONTROL]
ONE_PHASE = [70, "enable", 900, "disable", 5]
# Children that start, exec and end on either side of each edge. 1,234 calls are made in phases.
FAMILY = [70, "+7", "{1000", "enable", 200, "+30", "disable", 5, "+9", "enable", "!", 4, "disable",
          "+3", 1]
MS = 10**6


@pytest.fixture
def phased(build, tmp_path, monkeypatch):
    monkeypatch.setenv("PHASED_TAG", str(TAG))
    os.mkfifo(tmp_path / "ctl")
    os.mkfifo(tmp_path / "ack")
    return build / "tests/phased"


def values(rows, key="event"):
    assert {row["status"] for row in rows} == {"ok"}, rows
    sums = {}
    for row in rows:
        name = row.get(key, row.get("metric"))
        sums[name] = sums.get(name, 0) + row["value"]
    return sums


class Harness:
    """Steers a run from outside, through the FIFOs."""

    def __init__(self, directory):
        self.directory = directory
        self.acks = os.open(directory / "ack", os.O_RDWR)

    def write(self, data):
        with open(self.directory / "ctl", "wb", buffering=0) as fifo:  # a new writer each time
            fifo.write(data)

    def answers(self, count=1):
        data = b""
        while len(data) < 5 * count:
            assert select.select([self.acks], [], [], 60)[0], "no answer"
            data += os.read(self.acks, 4096)
        assert data == b"ack\n\0" * count

    def ask(self, command):
        self.write(f"{command}\n".encode())
        self.answers()


@pytest.fixture
def harness(phased, tmp_path):
    made = Harness(tmp_path)
    keeper = os.open(tmp_path / "ctl", os.O_RDWR)  # so that no write waits for a run that failed
    yield made
    os.close(keeper)
    os.close(made.acks)


# ---- Counting ----

@pytest.mark.root
def test_the_same_script_gives_900_under_pcollect_and_under_perf(pcollect, perf, phased):
    flags = ["stat", *PAUSED, "-e", CALL, "-o", "counts.csv"]
    perf.run(*flags, "-x,", "--", phased, *ONE_PHASE)
    assert f"\n900,,{CALL}," in (pcollect.directory / "counts.csv").read_text()
    pcollect.run(*flags, "--", phased, *ONE_PHASE)
    assert f",{CALL},,900," in (pcollect.directory / "counts.csv").read_text()


@pytest.mark.root
@pytest.mark.parametrize("flags", [
    "", "-A", "-a", "-a -I 1", "--per process", "-a --per process", "--per thread,cpu",
    "-a --per cgroup", "--by which --aggregate kernel", "--by which --aggregate user",
    "-a --per comm --sum which --aggregate user", "--per process --by which --aggregate kernel"])
def test_every_method_counts_just_the_phases(pcollect, phased, flags):
    for _ in range(10):  # a kernel may keep a task's switches to itself, pause or no pause
        rows = pcollect.stat(*PAUSED, *CALLS, *flags.split(), "--", phased, *FAMILY)
        if not any("wrote no record" in (row.get("reason") or "") for row in rows):
            break
    assert sum(values(rows).values()) == 1234 * (77 if "--sum" in flags else 1)
    assert {row["total_status"] for row in rows} == {"ok"}
    if "comm" in rows[0]:
        assert {name: calls // (77 if "--sum" in flags else 1)
                for name, calls in values(rows, "comm").items() if calls} == {
                    "phased": 204, "child": 30, SLEEPER: 1000}
        # The children that lived only in pauses have no rows.
        assert len({row.get("process", row.get("thread")) for row in rows
                    if row["comm"] == "child"}) == 1


@pytest.mark.root
def test_tasks_are_told_apart_without_privilege(pcollect, phased):
    """Such a run counts at exits. The sleeper's exec lies in a pause, and so do most faults."""
    done = subprocess.run(
        ["setpriv", "--bounding-set=-all", "--inh-caps=-all", pcollect.program, "stat", *PAUSED,
         "-e", "page-faults:u", "--per", "process", "-o", "counts.jsonl", "--", phased,
         *map(str, FAMILY)], cwd=pcollect.directory, capture_output=True, text=True)
    if "paranoid" in done.stderr:
        pytest.skip("this machine lets no one count without privilege")
    assert done.returncode == 0, done.stderr
    rows = pcollect.rows()
    assert sorted(row["comm"] for row in rows) == ["child", "phased", SLEEPER]
    faults = values(rows, "comm")
    assert faults["child"] > 0 and faults[SLEEPER] < 25  # its exec alone takes more


@pytest.mark.root
def test_pcollect_does_not_count_its_own_answers(pcollect, phased):
    rows = pcollect.stat(*PAUSED, "-e", "syscalls:sys_enter_write", "--", phased,
                         "enable", "ping", "ping", "disable")
    assert values(rows) == {"syscalls:sys_enter_write": 3}


def test_paused_time_is_in_no_clock(pcollect, phased):
    rows = pcollect.stat(*PAUSED, "-e", "duration_time,task-clock,user_time", "--set",
                         "metric ns.expr=seconds * 1e9", "--", phased,
                         "^150", "enable", "^50", "disable", "^100")
    got = {name.split(":")[0]: value for name, value in values(rows).items()}
    assert 50 * MS <= got["ns"] == pytest.approx(got["duration_time"], rel=.2)
    assert 49 * MS <= got["task-clock"] < 100 * MS and 20 * MS <= got["user_time"] <= 70 * MS


def test_intervals_in_a_pause_are_empty_and_say_so(pcollect, phased):
    rows = pcollect.stat(*PAUSED, "-I", 10, "-e", "task-clock", "--set",
                         "metric rate.expr=1 / seconds", "--", phased, "^40")
    assert {(row["value"], row["enabled_ns"], row["status"], row["total_status"])
            for row in rows if "event" in row} == {(0, 0, "ok", "ok")}
    assert {row["reason"] for row in rows if "metric" in row} == {"it was paused all the time"}


def test_the_table_tells_how_long_was_paused(pcollect, phased):
    said = pcollect.run("stat", *PAUSED, "-e", "task-clock", "--", phased, *ONE_PHASE).stderr
    assert " counted, " in said and " paused\n" in said


def test_a_delay_leaves_the_start_out(pcollect, phased):
    (row,) = pcollect.stat("-D", "1h", "-e", "page-faults", "--", phased, 1)
    assert (row["value"], row["status"]) == (0, "ok")
    started = time.monotonic()
    process = pcollect.start("stat", "-D", 200, "-I", 50, "-e", "duration_time", "-o",
                             "late.jsonl", "--", "sleep", 600)
    pcollect.wait_for(lambda: any(row["value"] for row in pcollect.rows("late.jsonl")))
    process.terminate()
    process.wait(60)
    assert 0 < pcollect.rows("late.jsonl")[-1]["total"] / 1e9 < time.monotonic() - started - .2


def test_a_device_counts_the_phase_and_keeps_its_levels(pcollect, phased, build):
    """Its counter follows the clock, at 4 in each nanosecond."""
    cycles, level = pcollect.stat(*PAUSED, "-a", "--plugin", build / "tests/soc.so", "-e",
                                  "ddr.cycles/ch=0/,ddr.temp/ch=0/", "--set",
                                  "metric ns.expr=seconds * 1e9", "--", phased,
                                  "~200", "enable", "~50", "disable", "~100")[:2]
    assert cycles["value"] / 4 == pytest.approx(pcollect.rows()[2]["value"], abs=50 * MS)
    assert (cycles["status"], level["status"], level["value"]) == ("ok", "ok", 50)


@pytest.mark.root
def test_one_event_can_be_switched(pcollect, phased):
    leaves = "syscalls:sys_exit_getpriority"
    rows = pcollect.stat(*PAUSED, "-e", f"{CALL},{leaves}", "--set",
                         f"metric both.expr='{CALL}' / '{leaves}'", "--", phased, 1,
                         f"enable {CALL}", 20, "enable", 300, f"disable {CALL}", 4000, "disable", 5)
    assert values(rows[:2]) == {CALL: 320, leaves: 4300}
    assert (rows[2]["status"], rows[2]["reason"]) == (
        "partial", "its events were not enabled for the same time")


@pytest.mark.root
@pytest.mark.parametrize("way", ["kernel", "user"])
def test_a_span_that_meets_a_pause_is_left_out(pcollect, phased, way):
    """Each sleeper's read is one span. Only the last lies within one phase."""
    (row,) = pcollect.stat(*PAUSED, "-e", "latency:syscalls:read", "--filter", "fd == 78",
                           "--aggregate", way, "--", phased, "{0", "enable", "!",
                           "{0", "disable", "!", "enable", "{0", "disable", "enable", "!",
                           "{0", "!", "disable")
    assert (row["value"], row["status"]) == (1, "ok")


@pytest.mark.root
@pytest.mark.parametrize("flags", ["", "-a", "--per process"])
def test_each_repeat_starts_paused(pcollect, phased, flags):
    rows = pcollect.stat(*PAUSED, "-r", 3, *CALLS, *flags.split(), "--", phased, 70, "enable", 900)
    assert values([row for row in rows if row["event"] == CALL], "run") == {1: 900, 2: 900, 3: 900}


def test_the_times_of_repeats_leave_pauses_out(pcollect, phased):
    started = time.monotonic()
    rows = pcollect.stat(*PAUSED, "-r", 2, "-e", "user_time", "--", phased, "~100", "enable", "~10")
    took = time.monotonic() - started
    walls = [row["value"] for row in rows if row["event"] == "duration_time"]
    assert len(walls) == 2 and min(walls) >= 10 * MS and sum(walls) / 1e9 < took - .2
    assert {(row["event"], row["status"]) for row in rows} == {
        ("duration_time", "ok"), ("user_time", "ok"), ("system_time", "not_counted")}


@pytest.mark.root
def test_scrapes_stay_flat_in_a_pause(fleet, phased, harness):
    def scrape_after(command, calls):
        harness.ask(command)
        subprocess.run([phased, str(calls)], check=True)
        intervals = agent.scrape().sum("pcollect_agent_intervals_total")
        page = wait_for(lambda: (new := agent.scrape()).sum("pcollect_agent_intervals_total")
                        > intervals and new)
        return [page.sum(f"pcollect_{name}")
                for name in ("calls_total", "gaps_total", "agent_paused")]

    agent = fleet.agent(f"[collect]\npaused = yes\ncontrol = fifo:ctl,ack\n[event calls]\n"
                        f"spec = {CALL}\nfilter = {FILTER}\n[group main]\nevents = calls\n"
                        "[output scrape]\nlisten = {port}\n")
    assert scrape_after("ping", 70) == [0, 0, 1]
    assert scrape_after("enable", 900) == [900, 0, 0]
    assert scrape_after("disable", 5) == [900, 0, 1]


@pytest.mark.root
def test_a_reload_keeps_the_pause_unless_it_changes_the_key(pcollect, phased, harness):
    def configure(paused, events):
        pcollect.write("a.ini", f"[collect]\npaused = {paused}\ncontrol = fifo:ctl,ack\n"
                       f"[event calls]\nspec = {CALL}\nfilter = {FILTER}\n"
                       f"[group]\nevents = {events}\n[output]\npath = counts.jsonl\n")

    def reload_and_call(calls, *config):
        configure(*config)
        process.send_signal(signal.SIGHUP)
        assert "reloaded" in next(line for line in process.stderr if "reload" in line)
        subprocess.run([phased, str(calls)], check=True)

    configure("yes", "calls")
    process = pcollect.start("-c", "a.ini", stderr=subprocess.PIPE, text=True)
    harness.ask("ping")
    reload_and_call(1, "yes", "calls, page-faults")
    harness.ask("enable")
    reload_and_call(20, "yes", "calls, page-faults")
    harness.ask("disable")
    reload_and_call(300, "no", "calls, page-faults")
    harness.ask("stop")
    row = [row for row in pcollect.rows() if row["event"] == "calls"][-1]
    assert (row["total"], row["total_status"], process.wait(60)) == (320, "ok", 0)


# ---- Sampling ----

@pytest.mark.root
@pytest.mark.parametrize("flags", ["", "-a"])
def test_a_recording_has_just_the_phases_and_names_what_started_in_a_pause(pcollect, phased, flags):
    pcollect.run("record", *PAUSED, *CALLS, *flags.split(), "--", phased, *FAMILY)
    assert counts(pcollect) == (1234, 0)
    result = summary(pcollect)
    assert result["events"][0]["count"] == 1234 and not result.get("gaps")
    late = [sample for sample in samples(pcollect) if sample["comm"] == SLEEPER]
    assert len(late) == 1000 and {sample["symbol"] for sample in late} == {"syscall"}


@pytest.mark.root
def test_snapshot_dumps_the_phases_so_far(pcollect, phased):
    pcollect.run("record", *PAUSED, *CALLS, "--keep-last", "1h", "--", phased, *ONE_PHASE,
                 "snapshot", "enable", 40)
    (dump,) = pcollect.directory.glob("perf.data?*")
    assert (counts(pcollect, dump), counts(pcollect)) == ((900, 0), (940, 0))


def test_a_profile_has_only_the_phase_and_misses_nothing(pcollect, phased):
    """Children that end within a period are counted but not sampled, which is told of."""
    pcollect.run("record", *PAUSED, "-e", "task-clock", "-F", 1000, "--", phased,
                 *["+1"] * 300, "^100", "enable", "^50", "disable", "^50")
    result = summary(pcollect)
    (event,) = result["events"]
    assert 25 <= event["samples"] < 100 and not event.get("unsampled")


@pytest.mark.root
def test_the_rates_of_a_report_leave_pauses_out(pcollect, phased):
    started = time.monotonic()
    pcollect.run("record", *CONTROL, *CALLS, "--", phased, 1, "disable", "~200", "enable", 1)
    took = time.monotonic() - started
    title = pcollect.run("report", "--by", "which").stdout
    amount, unit = re.search(r": ([\d.]+) (\S+) elapsed", title).groups()
    assert 0 < float(amount) * {"s": 1, "ms": 1e-3, "us": 1e-6}[unit] < took - .2


@pytest.mark.root
@pytest.mark.parametrize("target", ["command", "system"])
def test_a_wait_counts_for_its_part_within_phases(pcollect, phased, target):
    """The sleeper falls asleep in the first pause, and wakes in the last."""
    pcollect.write("a.ini", f"[group waits]\ntarget = {target}\nevents = cpu-clock\n"
                   "sample = yes\noff_cpu = yes\n[group clock]\nevents = duration_time\n"
                   "[output a]\npath = perf.data\n"
                   "[output b]\npath = counts.jsonl\ngroups = clock\n")
    pcollect.run("-c", "a.ini", *PAUSED, "--", phased, "{0", "~100", "enable", "~100", "disable",
                 "~100", "enable", "~50", "disable", "~50", "!")
    stacks = folded(pcollect, "-e", "off-cpu", "--comm", SLEEPER)
    assert all("wait_at_gate" in stack for stack in stacks)
    assert 150 * MS <= sum(stacks.values()) == pytest.approx(pcollect.rows()[0]["value"], rel=.2)
    assert not summary(pcollect).get("gaps")


# ---- The library ----

@pytest.mark.root
def test_a_host_pauses_resumes_and_reads(pcollect, build):
    group = "events = calls\ntarget = tid:${TID}\n"
    config = pcollect.write("a.ini", f"[event calls]\nspec = {CALL}\n[group a]\n{group}"
                            f"[group b]\n{group}[group profile]\n{group}period = 1\n")
    said = subprocess.run([build / "tests/pausing_host", config], capture_output=True, text=True,
                          check=True).stdout
    assert said.splitlines() == [
        "the engine has not been started", "samples=0", "samples=1", "a=1 samples=1",
        "a=0(paused) samples=1", "samples=1", "samples=301", "there is no [group c]",
        "no group has an event 'cals'; did you mean 'calls'?", "a=300 b=301 samples=301",
        "a=4000 b=4000 samples=4301"]


# ---- The protocol ----

def start(pcollect, *flags, **options):
    return pcollect.start("stat", *flags, "-e", "duration_time", "-o", "counts.jsonl", "--",
                          "sleep", 600, stderr=subprocess.PIPE, text=True, **options)


def test_commands_may_be_cut_joined_or_untidy(pcollect, harness):
    process = start(pcollect, *PAUSED)
    for data, answers in [(b"ping\nping\0ping\n", 3), (b"ping", 1), (b"\n\n\0 PING \r\n", 1),
                          (b"ping\npi", 1), (b"ng\n", 1), (b"hello\nping\n", 1),
                          (b"x" * 10000 + b"\nping\n" * 200, 200),
                          (b"enablex\nenable duration_tim\nevlist\nsnapshot\n", 4)]:
        harness.write(data)
        harness.answers(answers)
    harness.ask("stop")
    assert values(pcollect.rows()) == {"duration_time": 0}  # the file is whole by the answer
    said = process.communicate(timeout=60)[1]
    assert process.returncode == 0
    for words in ["'hello': the commands are", "'enablex': the commands are", "nothing to dump",
                  "did you mean 'duration_time'?", "group stat: duration_time (disabled)"]:
        assert words in said


def test_descriptors_serve_writers_that_come_and_go(pcollect, phased):
    commands = os.open(pcollect.directory / "ctl", os.O_RDONLY | os.O_NONBLOCK)
    os.set_blocking(commands, True)
    harness = Harness(pcollect.directory)
    process = start(pcollect, "-D", "-1", "--control", f"fd:{commands},{harness.acks}",
                    pass_fds=[commands, harness.acks])
    for command in "enable", "ping", "disable", "stop":
        harness.ask(command)
    assert process.wait(60) == 0 and pcollect.rows()[0]["value"] > 0
    os.close(commands)
    os.close(harness.acks)


def test_a_harness_that_reads_no_answers_holds_nothing_up(pcollect, harness):
    process = start(pcollect, *CONTROL)
    harness.write(b"ping\n" * 14000 + b"stop\n")
    said = process.communicate(timeout=60)[1]
    assert process.returncode == 0 and said.count("nothing reads the acknowledgements") == 1


@pytest.mark.parametrize("flags, message", [
    ("-D soon", "-D: bad delay 'soon'"),
    ("-D -2", "it cannot be negative"),
    ("-D 10-20,30-40", "not a range"),
    ("-D 2s --duration 1s", "the run would be over by then"),
    ("-D 5 --set collect.paused=yes", "use one of them"),
    ("--control ctl", "--control: bad control 'ctl': it must be fifo:CTL"),
    ("--control fifo:a,b,c", "it must be fifo:CTL"),
    ("--control fd:x", "numbers of descriptors"),
    ("--control fd:3", "descriptor 3 is not an open pipe"),
    ("--control fd:1", "descriptor 1 is not open for reading"),
    ("--control fifo:ctl,nothing", "there is no FIFO 'nothing'; make it with mkfifo"),
    ("--control fifo:.", "'.' is not a FIFO"),
    ("--control fifo:ctl,./ctl", "need a FIFO each")])
def test_a_wrong_flag_is_refused_before_anything_runs(pcollect, phased, flags, message):
    for words in ["stat", "-o", "made.csv", *flags.split(), "--", "touch", "made"], [
            "check", "-e", "duration_time", *flags.split()]:
        assert message in pcollect.run(*words, status=2).stderr
    assert not list(pcollect.directory.glob("made*"))


def test_a_pause_that_nothing_can_end_is_warned_of(pcollect):
    said = pcollect.run("stat", "-D", "-1", "-e", "duration_time", "--", "true").stderr
    assert "without --control nothing can resume" in said
