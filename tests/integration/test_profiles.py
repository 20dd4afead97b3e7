"""format = pprof. Most tests sample every page fault, so that their counts are exact."""

import contextlib
import re
import shutil
import signal
import struct
import subprocess
import time
from pathlib import Path

import pytest
from fleet_support import get
from pprof_support import Profile, Pull
from viewing import EVERY_FAULT, FAULTS

from waiting import wait_for

LISTEN = "[output profiles]\nformat = pprof\nlisten = {port}\n"
FILES = "[output profiles]\nformat = pprof\npath = cpu.pb.gz\nrotate_age = 100ms\nkeep = 9999\n"


class Shell:
    """Runs commands one by one, as the target of `group`."""

    def __init__(self, fleet):
        self.process = fleet.start(["sh"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        self.group = (f"[group faults]\ntarget = pid:{self.process.pid}\nevents = page-faults:u\n"
                      "period = 1\nstack = fp\n")

    def run(self, command):
        print(f"{command} </dev/null >/dev/null; echo $?", file=self.process.stdin, flush=True)
        assert self.process.stdout.readline() == "0\n"


@pytest.fixture
def shell(fleet):
    return Shell(fleet)


@pytest.fixture
def touch(build):
    return f"{build}/tests/fleeting touch"


def read(pcollect, name="cpu.pb.gz"):
    return Profile((pcollect.directory / name).read_bytes())


def read_all(pcollect, pattern="cpu.pb.gz*"):
    return sorted((Profile(path.read_bytes()) for path in pcollect.directory.glob(pattern)),
                  key=lambda profile: profile.start)


def record(pcollect, *arguments, **options):
    pcollect.run("record", "--format", "pprof", "-o", "cpu.pb.gz", *arguments, **options)
    return read(pcollect)


def test_a_command_gives_one_named_and_labelled_profile(pcollect, build):
    before = time.time_ns()
    profile = record(pcollect, *EVERY_FAULT, "-g", "--set", "labels.rack=r1", "--",
                     build / "tests/places", "tasks")
    assert profile.total("in_thread", "run_thread", comm="worker", rack="r1") == FAULTS
    assert profile.total("shapes::Circle<double>::area") == FAULTS
    assert profile.types == [("samples", "count"), ("page_faults_u", "count")]
    assert before < profile.start < profile.start + profile.duration < time.time_ns()
    assert profile.suits_servers() and profile.comments == ""
    assert (pcollect.directory / "cpu.pb.gz").stat().st_mode & 0o777 == 0o600


def test_the_export_of_a_recording_has_its_labels_and_suits_parca(pcollect, build):
    pcollect.run("record", *EVERY_FAULT, "-g", "--set", "labels.rack=r1", "--",
                 build / "tests/places", "tasks")
    pcollect.run("report", "--no-inline", "-o", "cpu.pb.gz")
    assert read(pcollect).total("in_thread", comm="worker", rack="r1") == FAULTS


def test_a_period_that_varies_is_given_as_its_mean(pcollect, touch):
    profile = record(pcollect, "-e", "page-faults:u", "-F", 1000, "--", *touch.split())
    samples, faults = profile.total(), profile.total(of="page_faults_u")
    assert profile.period == ("page_faults_u", "count", int(faults / samples + 0.5))


def test_stack_copies_and_generated_code(pcollect, build):
    profile = record(pcollect, *EVERY_FAULT, "--call-graph", "dwarf,1024", "--",
                     build / "tests/fleeting", "touch", "generate")
    assert profile.total("take_faults", "run", "main") == FAULTS
    assert (profile.total("made_first"), profile.total("made_second")) == (FAULTS, 2 * FAULTS)


@pytest.mark.root
def test_time_on_and_off_a_cpu(pcollect):
    profile = record(pcollect, "--off-cpu", "-F", 100, "--", "sleep", 0.2)
    assert profile.types == [("samples", "count"), ("cpu", "nanoseconds"),
                             ("off_cpu_samples", "count"), ("off_cpu", "nanoseconds")]
    assert profile.period == ("cpu", "nanoseconds", 10_000_000)
    asleep = sum(sample.values["off_cpu"] for sample in profile.samples
                 if any(name.startswith("__libc_start_main") for name in sample.stack)
                 and "do_nanosleep" in sample.stack)
    assert 0.19e9 < asleep <= profile.duration


def test_each_sample_is_in_one_file_through_reloads(fleet, shell, touch):
    agent, pcollect = fleet.agent(shell.group + FILES), fleet.pcollect
    runs = 0

    def run_until(name):
        nonlocal runs
        deadline = time.monotonic() + 60
        while not (fleet.directory / name).exists():
            assert time.monotonic() < deadline
            shell.run(touch)
            runs += 1

    run_until("cpu.pb.gz.2")
    agent.reload(shell.group + FILES.replace("cpu.", "cpu2.") + "[labels]\nrack = r2\n")
    run_until("cpu2.pb.gz.1")
    agent.reload(shell.group + LISTEN)
    agent.stop()
    profiles = read_all(pcollect, "cpu*.pb.gz*")
    assert sum(profile.total("take_faults") for profile in profiles) == runs * FAULTS
    for earlier, later in zip(profiles, profiles[1:]):
        assert earlier.duration >= 1e8
        assert later.start == pytest.approx(earlier.start + earlier.duration, abs=2e7, rel=0)
    relabelled = read_all(pcollect, "cpu2.pb.gz*")
    assert sum(p.total(rack="r2") for p in relabelled) == sum(p.total() for p in relabelled) > 0


def test_pulls_overlap_outlast_a_reload_and_share_a_port(fleet, shell, touch):
    rest = (f"[group counts]\ntarget = pid:{shell.process.pid}\nevents = page-faults:u\n"
            "[output metrics]\nformat = prometheus\nlisten = {port}\n")
    agent = fleet.agent(shell.group + rest + LISTEN)
    shell.run(touch)
    first = Pull(agent)
    shell.run(touch)
    second, short = Pull(agent), Pull(agent, 1).profile()
    assert 1e9 <= short.duration and short.samples == [] and short.suits_servers()
    shell.run(touch)
    agent.reload(shell.group.replace("fp", "none") + rest + LISTEN + "timeout = 1min\n")
    shell.run(touch)
    assert agent.scrape().select("pcollect_page_faults_u_total")
    agent.stop()
    first, second = first.profile(), second.profile()
    assert (first.total("take_faults"), second.total("take_faults")) == (3 * FAULTS, 2 * FAULTS)
    assert "in group 'faults': a reload replaced the group's events" in first.comments


def test_the_limits_of_pulls(fleet, shell):
    agent = fleet.agent(shell.group + LISTEN)
    for seconds in "0", "3601", "1.5", "-1", "ten", "":
        assert get(agent.port, f"/debug/pprof/profile?seconds={seconds}") == (
            400, "seconds must be a whole number from 1 to 3600.\n")
    idle = agent.descriptors()
    pulls = [Pull(agent) for _ in range(16)]
    assert get(agent.port, "/debug/pprof/profile")[0] == 429
    for pull in pulls:
        pull.connection.close()
    wait_for(lambda: agent.descriptors() <= idle + 1)
    last = Pull(agent)
    agent.stop()
    assert last.profile().samples == []


def test_an_output_has_only_its_own_groups(fleet, shell, touch):
    twins = "".join(shell.group.replace("[group faults]", f"[group {name}]") for name in "abc")
    agent = fleet.agent(twins + LISTEN + "groups = a, c\n[output rest]\npath = b.data\ngroups = b")
    pull = Pull(agent)
    shell.run(touch)
    agent.stop()
    profile = pull.profile()
    assert {name: profile.total("take_faults", of=name) for name, _ in profile.types} == {
        "samples": FAULTS, "page_faults_u": FAULTS,
        "c_page_faults_u_samples": FAULTS, "c_page_faults_u": FAULTS}


def test_samples_and_losses_add_up(fleet, shell, touch):
    agent = fleet.agent(shell.group + "ring_size = 16K\n" + LISTEN +
                        "[output all]\npath = perf.data\n")
    pull = Pull(agent)
    agent.process.send_signal(signal.SIGSTOP)
    shell.run(touch + " touch" * 20)
    agent.process.send_signal(signal.SIGCONT)
    agent.stop()
    profile = pull.profile()
    summary = fleet.pcollect.run("report", "--summary", "--json").stdout
    count, lost = (int(re.search(f'"{key}": ?(\\d+)', summary)[1]) for key in ("count", "lost"))
    assert (profile.total(), profile.total("[lost]", of="page_faults_u")) == (count, lost)
    assert lost > 0 and f"page-faults:u: {lost} samples lost" in profile.comments


def test_a_gap_that_lasts_is_in_each_profile(fleet, shell):
    group = shell.group.replace("page-faults:u", "page-faults:u, no_such_pmu/event=1/")
    agent = fleet.agent(group + "optional = yes\n" + LISTEN)
    profile = Pull(agent, 1).profile()
    seconds = re.search(r"a gap of ([\d.]+) s in group 'faults': .*no_such_pmu", profile.comments)
    assert float(seconds[1]) == pytest.approx(profile.duration / 1e9, abs=0.1)


class Program:
    """A copy of a program whose section headers can be changed. It still runs."""
    OFFSET, SIZE = 24, 32

    def __init__(self, original, path):
        self.path, self.data = Path(shutil.copy(original, path)), bytearray(original.read_bytes())
        if self.data[4:6] != b"\2\1":
            pytest.skip("this edits only 64-bit, little-endian programs")
        listing = subprocess.check_output(["readelf", "-SW", original], text=True)
        start, = struct.unpack_from("<Q", self.data, 40)
        self.headers = {name: start + 64 * int(number)
                        for number, name in re.findall(r"\[ *(\d+)\] (\.\S+)", listing)}

    def contents(self, section):
        offset, size = struct.unpack_from("<QQ", self.data, self.headers[section] + self.OFFSET)
        return self.data[offset:offset + size]

    def replace(self, section, contents, size=None):
        self.data += bytes(-len(self.data) % 8)
        struct.pack_into("<QQ", self.data, self.headers[section] + self.OFFSET, len(self.data),
                         size or len(contents))
        self.data += contents

    def save(self, sparse_size=0):
        with open(self.path, "wb") as file:
            file.write(self.data)
            file.truncate(len(self.data) + sparse_size)


def huge_table(program):
    program.replace(".symtab", b"", 960 << 20)
    program.save(960 << 20)


def one_long_name_for_all(program):
    table = program.contents(".symtab")
    function = next(table[at:at + 24] for at in range(0, len(table), 24)
                    if table[at + 4] == 0x12 and table[at + 6])
    program.replace(".symtab", (struct.pack("<I", 1) + function[4:]) * 4000)
    program.replace(".strtab", b"\0" + b"x" * (1 << 20) + b"\0")
    program.save()


def countless_sections(program):
    """With no count in the file's header, it is the size of the first section."""
    struct.pack_into("<Q", program.data, 40, len(program.data))
    struct.pack_into("<H", program.data, 60, 0)
    program.data += struct.pack("<32xQ24x", 10_000_000)
    program.save(64 * 10_000_000)


def wild_unwind_table(program):
    """One rule for all code: a register with a huge number, remembered again and again."""
    common = b"\0\0\0\0\1\0\1\x78\x10\x0c\7\10\0\0\0\0"
    rule = struct.pack("<IQQ", len(common) + 8, 1, 1 << 30) + b"\5\xff\xff\xff\x3f\1" + b"\n" * 999
    program.replace(".eh_frame", b"".join(struct.pack("<I", len(p)) + p for p in (common, rule)))
    program.save()


@pytest.mark.parametrize("damage, comment", [
    (huge_table, "more than four times symbol_cache"), (countless_sections, "Exec format error"),
    (one_long_name_for_all, "more than four times symbol_cache"), (wild_unwind_table, None)])
def test_a_damaged_program_costs_only_its_own_names(fleet, shell, build, touch, damage, comment):
    damage(Program(build / "tests/fleeting", fleet.directory / "damaged"))
    agent = fleet.agent(shell.group.replace("fp", "dwarf\nstack_size = 1024") + FILES +
                        "symbol_cache = 4M\n")
    shell.run(f"./damaged touch; {touch}")

    def is_written():
        """A file can be moved, or be half written, while it is read."""
        with contextlib.suppress(FileNotFoundError, EOFError, IndexError):
            return any(p.total("take_faults", comm="fleeting") for p in read_all(fleet.pcollect))

    wait_for(is_written)
    peak = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{agent.process.pid}/status").read_text())
    assert int(peak[1]) < 100 << 10 or agent.sanitized()
    agent.stop()
    profiles = read_all(fleet.pcollect)
    assert sum(p.total("take_faults", "run", "main", comm="fleeting") for p in profiles) == FAULTS
    assert sum(p.total(comm="damaged") for p in profiles) > FAULTS
    named = sum(p.total("take_faults", comm="damaged") for p in profiles)
    assert named == (0 if comment else FAULTS)
    assert not comment or any(re.search(f"no symbols for .*/damaged: .*{comment}", p.comments)
                              for p in profiles)


@pytest.mark.parametrize("keys, message", [
    ("", "format pprof needs listen = PORT or path = FILE"),
    ("path = a\nrotate_size = 1M", "use rotate_age in place of rotate_size"),
    ("path = a\nrotate_age = 1ms", "rotate_age must be at least 100ms"),
    ("path = -\nrotate_age = 1s", "need the path of a regular file"),
    ("path = a\nsymbol_cache = 0", "symbol_cache must be at least 64K"),
    ("listen = 0.0.0.0:6060", "bearer_token_file")])
def test_mistakes_in_the_config(pcollect, keys, message):
    config = pcollect.write("bad.ini", "[group g]\nevents = cpu-clock:u\nfrequency = 99\n"
                            f"[output o]\nformat = pprof\n{keys}\n")
    assert message in pcollect.run("check", "-c", config, "--", "true", status=2).stderr


@pytest.mark.root
def test_the_shipped_config_finds_a_hot_function(fleet, source, build):
    busy = fleet.start([build / "tests/fleeting", "forever"])
    agent = fleet.agent((source / "config/profile.ini").read_text().replace("6060", "{port}"))

    def pull():
        profile = Pull(agent, 1).profile()
        return any("take_faults" in sample.stack for sample in profile.samples) and profile

    profile = wait_for(pull)
    busy.kill()
    assert profile.period == ("cpu", "nanoseconds", 1_000_000_000 // 99)
    assert profile.total(of="cpu") == profile.total() * profile.period[2]
    assert all(sample.labels["cgroup"].startswith("/") for sample in profile.samples
               if sample.labels.get("comm") == "fleeting")
