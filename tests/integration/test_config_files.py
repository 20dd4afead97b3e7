"""Config files as people write them: mistakes, other editors, drop-ins and metrics."""

import json
import re

import pytest

WRITES = ["dd", "if=/dev/zero", "of=/dev/null", "bs=1", "count=1000", "status=none"]

CLEAN = """\
[collect]
duration = 10min
[labels]
rack = r12
[group io]
events = task-clock, writes
per = pmu
[event writes]
spec = syscalls:sys_enter_write
filter = fd == 1
[metric thousands]
expr = writes / 1e3
[output log]
format = jsonl
path = counts.jsonl
"""


def each_entry(text, replacement):
    return re.sub(r"(?m)^(\w+) = (.*)$", replacement, text)


def capitals(text):
    return re.sub(r"(?m)^\[?(?!rack)\w+|jsonl$(?<!\.jsonl)|pmu|10min", lambda m: m[0].upper(), text)


STYLES = {
    "clean": lambda text: text,
    "bom and crlf": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "indented keys": lambda text: each_entry(text, r"\t\1 = \2"),
    "capitals": capitals,
    "quotes": lambda text: each_entry(text, r'\1 = "\2"'),
    "trailing commas": lambda text: each_entry(text, r"\1 = \2,"),
    "long lines": lambda text: each_entry(text, r"\1 =" + " " * 5000 + r"\2 ; " + "a=b: " * 5000),
}


@pytest.mark.root
@pytest.mark.parametrize("style", STYLES)
def test_each_style_gives_the_clean_result(pcollect, style):
    pcollect.run("-c", pcollect.write("io.ini", STYLES[style](CLEAN)), "--", *WRITES)
    rows = {row.get("event") or row["metric"]: row for row in pcollect.rows()}
    assert set(rows) == {"task-clock", "writes", "thousands"}
    assert (rows["writes"]["value"], rows["writes"]["pmu"]) == (1000, "tracepoint")
    assert rows["writes"]["labels"] == {"rack": "r12"}


@pytest.mark.root
@pytest.mark.parametrize("right, wrong, line, nearest", [
    ("duration", "duraton", 2, "'duration'"),
    ("10min", "10mni", 2, "'min'"),
    ("[group", "[gruop", 5, "'group'"),
    ("task-clock", "task-clok", 6, "'task-clock'"),
    (", writes", ", wirtes", 6, "'writes'"),
    ("per = pmu", "per = pum", 7, "'pmu'"),
    ("per = pmu", "filter = fd == 1", 7, "[event]"),
    ("sys_enter_write", "sys_enter_wirte", 9, "sys_enter_write'"),
    ("fd ==", "fdd ==", 10, "'fd'"),
    ("writes /", "write /", 12, "'writes'"),
    ("= jsonl", "= jsonll", 14, "'jsonl'"),
    ("path =", "paht =", 15, "'path'"),
])
def test_a_mistake_gives_one_error_and_starts_nothing(pcollect, right, wrong, line, nearest):
    pcollect.write("io.ini", CLEAN.replace(right, wrong))
    (message,) = pcollect.run("-c", "io.ini", "--", "touch", "ran", status=2).stderr.splitlines()
    assert message.startswith(f"pcollect: io.ini:{line}: ") and nearest in message
    assert [path.name for path in pcollect.directory.iterdir()] == ["io.ini"]


@pytest.mark.parametrize("content, cause", [
    (CLEAN.encode("utf-16"), "io.ini:1: the file is saved as UTF-16"),
    (CLEAN.encode("utf-16-le"), "io.ini:1: a NUL byte"),
    (CLEAN.replace("r12", "r\0").encode(), "io.ini:4: a NUL byte"),
    (CLEAN.replace("r12", "“r12”").encode(), "io.ini:4: “ is a curly quote"),
    (CLEAN.replace("r12", "Zürich").encode("cp1252"), "io.ini:4: the value of 'rack' is not UTF-8"),
], ids=["utf-16", "utf-16 without bom", "nul", "curly quotes", "cp1252"])
def test_a_file_that_cannot_be_read_right_names_the_cause(pcollect, content, cause):
    (pcollect.directory / "io.ini").write_bytes(content)
    assert cause in pcollect.run("check", "-c", "io.ini", status=2).stderr


def test_a_missing_config_is_a_wrong_one(pcollect):
    assert "cannot read no.ini: No such file" in pcollect.run("-c", "no.ini", status=2).stderr
    assert "has no .ini files" in pcollect.run("-c", ".", status=2).stderr


def test_later_drop_ins_replace_keys_and_add_to_lists(pcollect):
    pcollect.write("d/20-b.ini", "[labels]\nRack = 2\n[group g]\nevents = cs\nper = die")
    pcollect.write("d/10-a.ini", "[labels]\nrack = 1\n[group g]\nevents = faults\nper = cpu")
    for ignored in ".hidden.ini", "30-c.ini~", "30-c.ini.dpkg-old", "README":
        pcollect.write(f"d/{ignored}", "not a config")
    assert pcollect.run("-c", "d", "--print-config").stdout == (
        "[labels]\nRack = 2\n\n[group g]\nevents = faults\nevents = cs\nper = die\n")
    pcollect.write("d/30-c.ini", "[group g]\nper = dye")
    assert "d/30-c.ini:2: bad per 'dye'" in pcollect.run("-c", "d/", status=2).stderr


def test_a_plugin_path_starts_from_the_config(pcollect):
    config = pcollect.write("etc, too/a.ini", "[collect]\nplugins = lib/${NAME:-none}.so\n"
                                              "[group]\nevents = task-clock")
    printed = pcollect.write("b.ini", pcollect.run("-c", config, "--print-config").stdout)
    for path in config.relative_to(pcollect.directory), printed:
        done = pcollect.run("check", "-c", path, status=None)
        assert done.returncode and f"{config.parent}/lib/none.so" in done.stderr


@pytest.mark.root
def test_a_filter_stays_with_its_own_flag(pcollect):
    spec = "syscalls:sys_enter_write"
    rows = pcollect.stat("-e", spec, "--filter", "fd == 2", "-e", spec, "-e", f"{spec}:u", "--",
                         *WRITES)
    assert [(row["event"], row["value"]) for row in rows] == [
        (spec, 0), (f"{spec}#2", 1000), (f"{spec}:u", 1000)]


@pytest.mark.parametrize("events, message", [
    ("faults_k:z", "unknown modifier in 'z'"), ("faults_k:z\noptional = yes", "modifier in 'z'"),
    ("fualts_k", "[event faults_k]"), ("cs:uu\noptional = yes", "'u' is given twice")])
def test_a_second_group_does_not_hide_a_mistake(pcollect, events, message):
    pcollect.write("a.ini", f"[group b]\nevents = {events}\n"
                            "[group a]\nevents = faults_k\n[event faults_k]\nspec = faults")
    error = pcollect.run("check", "-c", "a.ini", "--", "true", status=2).stderr
    assert "a.ini:2: " in error and message in error


@pytest.mark.parametrize("text, message", [
    ("events = mine:z\n[event mine]\nspec = cs", "a.ini:2: no group lists [event mine], unless as "
                                                 "mine:z: unknown modifier in 'z'"),
    ("events = reads/s, cs\n[event reads/s]\nspec = cs", "a.ini:3: no list of events could name"),
    ("events = cs\n[metric cs]\nexpr = 2 * cs", "a.ini:4: metric cs: an event of its group has")])
def test_a_name_that_cannot_work_is_explained(pcollect, text, message):
    pcollect.write("a.ini", f"[group]\n{text}")
    assert message in pcollect.run("check", "-c", "a.ini", "--", "true", status=2).stderr


def test_no_two_series_of_a_group_have_one_name(pcollect):
    pcollect.write("a.ini", """
        [group]
        events = {faults, faults}, {faults}:u, faults/name=faults#2/
        [metric both]
        expr = faults + faults#3
        [output]
        path = counts.jsonl""")
    pcollect.run("-c", "a.ini", "--", "true")
    *events, both = pcollect.rows()
    assert [row["event"].replace(":u", "") for row in events] == [
        "faults", "faults#3", "faults#4", "faults#2"]
    assert both["value"] == 2 * events[0]["value"] > 0


def test_a_scale_gives_a_plain_count_a_unit(pcollect):
    pcollect.write("a.ini", """
        [group]
        events = {page-faults, touched}, time
        [event touched]
        spec = page-faults
        unit = KiB
        scale = 4
        [event time]
        spec = task-clock
        unit = KiB
        scale = 4
        [metric page]
        expr = touched / page-faults
        [metric nothing]
        expr = min(1, time / 0)
        [output]
        path = counts.jsonl""")
    pcollect.run("-c", "a.ini", "--", "true")
    faults, touched, time, page, nothing = pcollect.rows()
    assert (touched["value"], touched["unit"]) == (4 * faults["value"], "KiB")
    assert (time["value"], time["unit"]) == (time["raw"], "ns")
    assert (page["value"], nothing["value"]) == (4, None)


def test_the_manual_has_every_key_and_its_example_is_valid(pcollect, source, machine):
    manual = (source / "docs/config.md").read_text()
    for section in "collect", "group", "event", "span", "metric":
        pcollect.write("a.ini", f"[{section}{' x' * (section != 'collect')}]\nxyzzy = 1")
        keys = pcollect.run("-c", "a.ini", status=2).stderr.split("which takes:")[1].split()
        table = manual.split(f"\n## [{section}")[1].split("\n## ")[0]
        assert keys and [key for key in keys if f"`{key}`" not in table] == []
    pcollect.write("a.ini", re.search(r"(?s)```ini\n(.*?)```", manual)[1])
    done = pcollect.run("check", "-c", "a.ini", "--sysfs", machine("generic"), "--json")
    assert len(json.loads(done.stdout)["events"]) == 4


def test_a_metric_named_like_arithmetic_does_not_change_it(pcollect):
    metrics = {"1": "1 + 2", "a-b": "a-b", "twice": '"1" * 2'}
    pcollect.write("c.ini", "[group g]\nevents=a,b\n"
                   "[event a]\nspec=faults\n[event b]\nspec=faults\n"
                   + "".join(f"[metric {name}]\nexpr={text}\n" for name, text in metrics.items()))
    pcollect.run("-c", "c.ini", "-o", "counts.jsonl", "--", "true")
    assert {row["metric"]: row["value"] for row in pcollect.rows() if "metric" in row} == {
        "1": 3, "a-b": 0, "twice": 6}
