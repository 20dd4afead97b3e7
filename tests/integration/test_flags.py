"""Flags as another way to write a config, and the subcommands that only look."""

import configparser
import json
import os
import re
import socket

import pytest

SUBCOMMANDS = ["stat", "record", "check", "list", "snapshot"]


def config_of(pcollect, line, **options):
    subcommand, *flags = line.split()
    text = pcollect.run(subcommand, "--print-config", *flags, **options).stdout
    parser = configparser.ConfigParser(interpolation=None, strict=False)
    parser.read_string(text)
    return {name: dict(parser[name]) for name in parser.sections()}


@pytest.mark.parametrize("line, section, keys", [
    ("stat -a", "group stat", {"target": "system", "optional": "some"}),
    ("stat -e cs", "group stat", {"events": "cs", "optional": None, "target": None}),
    ("stat -e cs --optional", "group stat", {"optional": "yes"}),
    ("stat -p 1 -p 2,3", "group stat", {"target": "pid:1,2,3"}),
    ("stat -t 5 -C 0", "group stat", {"target": "tid:5", "cpus": "0"}),
    ("stat -C 0 -C 2-3 ls", "group stat", {"target": "system", "cpus": "0,2-3"}),
    ("stat --package 1", "group stat", {"target": "system", "packages": "1"}),
    ("stat -a -G a/*", "group stat", {"target": "cgroup:a/*", "per": "cgroup"}),
    ("stat -A", "group stat", {"per": "cpu"}),
    ("stat --per-socket --per pmu", "group stat", {"per": "package, pmu"}),
    ("stat -I 250 --duration 2s", "collect", {"interval": "250ms", "duration": "2s"}),
    ("stat -I 1s --plugin /a.so", "collect", {"interval": "1s", "plugins": "/a.so"}),
    ("stat --set labels.rack=r=1.2", "labels", {"rack": "r=1.2"}),
    ("stat -o a --format csv --format jsonl -o b", "output stat",
     {"path": "a", "format": "csv", "append": "no"}),
    ("stat -o a --format csv --format jsonl -o b --append", "output stat-2",
     {"path": "b", "format": "jsonl", "append": "yes"}),
    ("stat --format csv", "output stat", {"path": None, "format": "csv"}),
    ("record", "output record", {"path": "perf.data", "format": "perf"}),
    ("record -o out --compress none", "output record", {"format": "perf", "compress": "none"}),
    ("record -o samples.jsonl", "output record", {"format": None}),
    ("record -G a -F 99 -g", "group record", {"sample": "yes", "frequency": "99", "stack": "fp",
                                              "per": None}),
    ("record --period 7 --call-graph dwarf,4096", "group record",
     {"period": "7", "stack": "dwarf", "stack_size": "4096"}),
    ("record -m 8", "group record", {"ring_size": str(8 * os.sysconf("SC_PAGE_SIZE"))}),
    ("record -m 2M", "group record", {"ring_size": "2M"})])
def test_flags_fill_the_config(pcollect, line, section, keys):
    written = config_of(pcollect, line)[section]
    assert {key: written.get(key) for key in keys} == keys


def test_a_printed_config_plans_the_same(pcollect, machine):
    flags = ["-e", "{cycles,instructions}:u,r11", "-e", "sched:sched_switch", "--filter",
             'prev_comm == "a ; b"', "-C", "0", "--per", "core"]
    check = ["check", "--json", "--sysfs", machine("generic")]
    pcollect.write("printed.ini", pcollect.run("check", "--print-config", *flags).stdout)
    planned = json.loads(pcollect.run(*check, *flags).stdout)
    assert [event.get("filter") for event in planned["events"]] == [None] * 3 + [flags[5]]
    assert json.loads(pcollect.run(*check, "-c", "printed.ini").stdout) == planned


def test_flags_and_variables_beside_a_config(pcollect):
    pcollect.write("a.ini", "[collect]\nduration = 1h\n[group g]\nevents = task-clock\n"
                            "[labels]\nhost = ${HOSTNAME}\nx = ${X}\n")
    pcollect.run("-c", "a.ini", "--duration", "1ms", "-o", "counts.jsonl", "--", "sleep", "600",
                 env={"X": "1"})
    assert [row["labels"] for row in pcollect.rows()] == [{"host": socket.gethostname(), "x": "1"}]


@pytest.mark.parametrize("line, message", [
    ("", "Usage:"),
    ("stta", "unknown subcommand 'stta'; did you mean 'stat'?"),
    ("script", "use 'pcollect report --samples'"),
    ("empty.ini", "use 'pcollect -c FILE'"),
    ("stat --all-user", "as in -e cycles:u"),
    ("stat --duraton=1s", "unknown flag '--duraton'; did you mean '--duration'?"),
    ("stat -ay", "unknown flag '-y'"),
    ("stat -x,", "use --format csv"),
    ("stat -g", "stat does not take -g"),
    ("record --per cgroup", "record does not take --per; each sample has its cgroup"),
    ("record --per=cgroup", "record does not take --per"),
    ("stat -e", "-e needs a value"),
    ("stat --optional=1", "--optional takes no value"),
    ("stat -I 1sx", "-I: "),
    ("stat --filter a -e cs", "--filter must come after the -e"),
    ("stat -e cs --filter a --filter b", "--filter is given twice"),
    ("stat -a -p 1", "-a and -p name different targets"),
    ("stat --set rack=1", "expected SECTION.KEY=VALUE"),
    ("stat --compress none -o a.csv", "--compress is for recordings"),
    ("record -c 1000", "use --period 1000"),
    ("-c empty.ini -e cs", "-e cannot be used with -c"),
    ("-c empty.ini", "nothing to collect"),
    ("check -c empty.ini", "nothing to collect"),
    ("-c missing.ini", "missing.ini"),
    ("-e cs", "give -c CONFIG"),
    ("list a b", "unexpected argument 'b'"),
    ("snapshot", "needs a directory")])
def test_a_wrong_command_line_exits_2(pcollect, line, message):
    pcollect.write("empty.ini", "")
    done = pcollect.run(*line.split(), status=2)
    assert message in done.stderr and not done.stdout


def test_the_manual_has_every_flag(pcollect, source):
    manual = (source / "docs/commands.md").read_text()
    assert re.fullmatch(r"pcollect \d+\.\d+\.\d+\n", pcollect.run("--version").stdout)
    for subcommand in SUBCOMMANDS:
        assert f"pcollect {subcommand} " in pcollect.run("--help").stdout
        text = pcollect.run(subcommand, "--help").stdout
        assert text == pcollect.run("help", subcommand).stdout
        flags = re.findall(r"^ +(?:(-.), )?(--[a-z-]+)", text, re.MULTILINE)
        assert ("-h", "--help") in flags
        for short, long in flags:
            assert long in manual or (short and f"`{short}" in manual)


def test_check_reports_the_plan(pcollect, machine):
    flags = ["--sysfs", machine("intel-server"), "-C", "0,1", "-e", "cpu/event=0x3c,name=x/u"]
    report = json.loads(pcollect.run("check", "--json", *flags).stdout)
    assert (report["ok"], report["descriptors"], report["problems"]) == (True, 2, [])
    assert report["events"] == [{
        "group": "check", "name": "x", "spec": flags[-1], "plugin": "sysfs-pmu", "pmu": "cpu",
        "cpus": [0, 1], "kernel_group": 0, "status": "ok",
        "attr": {"type": 4, "config": "0x3c", "exclude_kernel": 1, "exclude_hv": 1}}]
    assert "config=0x3c exclude_kernel=1" in pcollect.run("check", *flags).stdout


@pytest.mark.parametrize("flags, problem", [(["-e", "task-clok"], "task-clock"),
                                            (["-c", "missing.ini"], "missing.ini"),
                                            (["--evnt", "cs"], "did you mean '--event'")])
def test_check_gives_json_for_failures(pcollect, flags, problem):
    report = json.loads(pcollect.run("check", "--json", *flags, status=2).stdout)
    assert report["ok"] is False and problem in report["problems"][0]


def test_check_marks_the_event_that_fails(pcollect):
    done = pcollect.run("check", "--json", "-e", "task-clock,software/config=999/", "ls", status=1)
    assert [event["status"] for event in json.loads(done.stdout)["events"]] == ["ok", "unsupported"]


def test_check_alone_describes_the_machine(pcollect):
    facts = json.loads(pcollect.run("check", "--json").stdout)["machine"]
    text = pcollect.run("check").stdout
    assert "software" in text and facts and all(name in text for name in facts)


def test_the_forms_of_list_agree(pcollect, machine):
    flags = ["list", "--sysfs", machine("generic")]
    names = pcollect.run(*flags, "--names").stdout.splitlines()
    listed = json.loads(pcollect.run(*flags, "--json").stdout)
    assert [entry["spec"] for entry in listed] == names
    assert re.findall(r"^  (\S+)", pcollect.run(*flags).stdout, re.MULTILINE) == names
    assert listed[names.index("task-clock")]["unit"] == "ns"
    assert pcollect.run(*flags, "task-c*", "--names").stdout == "task-clock\n"
    assert pcollect.run(*flags, "sw", "--names").stdout.splitlines() == [
        entry["spec"] for entry in listed if entry["kind"] == "software"]
    assert json.loads(pcollect.run(*flags, "--json", "no-such-thing").stdout) == []


@pytest.mark.root
def test_list_has_the_fields_of_a_tracepoint(pcollect):
    [entry] = json.loads(pcollect.run("list", "--json", "sched:sched_switch").stdout)
    assert "prev_comm" in entry["fields"]
    assert " ".join(entry["fields"]) in pcollect.run("list", "sched:sched_switch").stdout


def test_a_full_standard_output_exits_1(pcollect):
    with open("/dev/full", "w") as full:
        assert pcollect.start("list", "clock", stdout=full).wait() == 1


def test_a_missing_process_is_blamed_on_its_flag(pcollect):
    done = pcollect.run("stat", "-e", "faults", "-p", 1 << 30, status=1)
    assert "-p: there is no process" in done.stderr


def test_a_printed_config_cannot_steer_a_terminal(pcollect):
    flags = ["stat", "--set", "labels.a=\x1b[2J", "--print-config"]
    assert '"\x1b[2J"' in pcollect.run(*flags).stdout
    screen, terminal = os.openpty()
    with open(screen, "rb", buffering=0) as shown, open(terminal, "wb") as output:
        pcollect.run(*flags, capture_output=False, stdout=output)
        text = b""
        while b"[2J" not in text:
            text += shown.read(4096)
    assert b'"\\x1b[2J' in text
