"""`pcollect diff` on counts. The numbers are made up, except where a workload has exact counts."""

import json

import pytest

HEADER = "time,run,group,event,metric,value,total,unit,raw,status,reason\n"
STEADY = [1000, 1010, 990, 1005, 995]


def rows_of(values, event="cs", **fields):
    return [{"time": 1798872648.25 + run, "run": run, "group": "stat", "event": event,
             "value": value, "total": value, "unit": "", "status": "ok", **fields}
            for run, value in enumerate(values, 1)]


def write(pcollect, name, *lists):
    pcollect.write(name, "".join(json.dumps(row) + "\n" for rows in lists for row in rows))


def scaled(factor, values=STEADY):
    return [value * factor for value in values]


def diff(pcollect, before="a", after="b"):
    lines = pcollect.run("diff", "--json", before, after).stdout.splitlines()
    return {" ".join([row.get("event") or row["metric"], *row["keys"].values()]): row
            for row in map(json.loads, lines)}


def gate(pcollect, limit, status):
    return pcollect.run("diff", "a", "b", "--fail-above", limit, status=status).stderr


def test_each_series_gets_a_verdict(pcollect):
    write(pcollect, "a", *(rows_of(STEADY, name) for name in ("up", "down", "flat", "gone")),
          rows_of([7, 7], "exact"), rows_of([None] * 2, "absent", status="unsupported"))
    write(pcollect, "b", rows_of(scaled(1.1), "up"), rows_of(scaled(0.5), "down"),
          rows_of(scaled(1.002), "flat"), rows_of([7, 7], "exact"), rows_of([1, 1], "absent"),
          rows_of(STEADY, "new"))
    rows = diff(pcollect)
    assert {name: row["verdict"] for name, row in rows.items()} == {
        "up": "more", "down": "less", "flat": "noise", "gone": "only_before", "exact": "same",
        "absent": "no_value", "new": "only_after"}
    # Welch: 7.93 degrees of freedom, t = 2.310, and a standard error of 5.256.
    assert [rows["up"][key] for key in ("difference", "margin", "percent")] == pytest.approx(
        [100, 12.14, 10], abs=0.01)
    assert rows["gone"]["percent"] is None and rows["new"]["before"] is None
    table = [line.split() for line in pcollect.run("diff", "a", "b").stdout.splitlines()]
    assert "1,000 1,100 +10.0% +8.7% to +11.3% more up".split() in table


@pytest.mark.parametrize("after, limit, status, message", [
    (rows_of(scaled(1.1)), "cs=5%", 3, "FAILED: cs changed by +10.0%"),
    (rows_of(scaled(1.1)), "cs = 12.5 %", 0, "within the limit of 12.5%"),
    (rows_of(scaled(1.1)), "cs=9.5%", 0, "noise hides"),
    (rows_of(scaled(0.5)), "cs=0%", 0, "-50.0%"),
    (rows_of(STEADY, status="scaled"), "cs=5%", 0, "rests on scaled readings"),
    (rows_of(STEADY, status="partial", reason="a CPU left"), "cs=5%", 1, "partial in b: a CPU"),
    (rows_of([None] * 2, status="denied"), "cs=5%", 1, "it is denied in b"),
    (rows_of([1000]), "cs=5%", 1, "b has too few runs"),
    (rows_of(STEADY), "cycle=5%", 2, "did you mean 'cycles'"),
    (rows_of(STEADY, "cycles"), "cs=5%", 2, "it is not in b")])
def test_a_gate_passes_only_what_it_can_judge(pcollect, after, limit, status, message):
    write(pcollect, "a", rows_of(STEADY), rows_of(STEADY, "cycles"))
    write(pcollect, "b", after)
    assert message in gate(pcollect, limit, status)


def test_partial_readings_are_marked(pcollect):
    write(pcollect, "a", rows_of(STEADY))
    write(pcollect, "b", rows_of(STEADY)[:4], rows_of(STEADY, status="partial", reason="why")[4:])
    table = pcollect.run("diff", "a", "b").stdout
    assert "noise, partial" in table and "b: cs (partial): why" in table


def test_a_gate_looks_at_the_total_of_a_split_event(pcollect):
    write(pcollect, "a", rows_of([10, 10], cpu=0), rows_of([90, 90], cpu=1))
    write(pcollect, "b", rows_of([60, 60], cpu=0), rows_of([40, 40], cpu=1))
    assert [row["verdict"] for row in diff(pcollect).values()] == ["same", "more", "less"]
    assert gate(pcollect, "cs=1%", 0).count("passed") == 1


def test_processes_go_by_name_and_are_0_where_absent(pcollect):
    write(pcollect, "a", rows_of([5, 5], process=1, comm="cc"),
          rows_of([2, 2], process=2, comm="cc"), rows_of([8], process=3, comm="ld"))
    rows = diff(pcollect, "a", "a")
    assert [(name, row["after"]["runs"], row["after"]["value"]) for name, row in rows.items()] == [
        ("cs", 2, 11), ("cs cc", 2, 7), ("cs ld", 2, 4)]


@pytest.mark.parametrize("pairs, runs, mean", [
    ([(0, 0), (0, 0), (6, 6)], 3, 2),
    ([(0, 0), (5, 5), (7, 12)], 1, 12),
    ([(5, 5), (7, 12), (4, 4), (0, 4), (6, 10)], 2, 11)])
def test_appended_runs_of_the_released_version_are_told_from_intervals(pcollect, pairs, runs, mean):
    header = "time,group,event,metric,value,total,unit,raw,enabled_ns,running_ns,status,reason\n"
    pcollect.write("a", header + "".join(f"{time}.5,stat,cs,,{value},{total},,{value},1,1,ok,\n"
                                         for time, (value, total) in enumerate(pairs)))
    row = diff(pcollect, "a", "a")["cs"]
    assert (row["before"]["runs"], row["before"]["value"]) == (runs, mean)
    assert (row["verdict"] == "too_few_runs") == (runs == 1)


@pytest.mark.root
def test_real_files_of_both_formats_agree(pcollect):
    for name, script in ("a", "cd .; cd .; echo 1"), ("b", "cd .; cd .; cd .; echo 123"):
        pcollect.run("stat", "-r", 2, "-e", "syscalls:sys_enter_chdir,syscalls:sys_enter_write",
                     "-e", "syscalls:sys_enter_write", "--by", "fd", "--histogram", "count",
                     "--per", "process", "-o", f"{name}.csv", "-o", f"{name}.jsonl",
                     "sh", "-c", script)
    rows = diff(pcollect, "a.csv", "b.jsonl")
    assert rows == diff(pcollect, "a.jsonl", "b.csv")
    assert rows["syscalls:sys_enter_chdir sh"]["percent_low"] == 50
    assert [row["percent"] for name, row in rows.items() if ".p99" in name] == [100]
    pcollect.run("diff", "a.csv", "b.csv", "--fail-above", "syscalls:sys_enter_chdir=49%", status=3)


CLEAN = HEADER + "".join(f"179887264{run}.25,{run},stat,cs,,{value},{value},,{value},ok,\n"
                         f"179887264{run}.25,{run},stat,,ipc,1.25{run},,,,ok,\n"
                         for run, value in enumerate([1200, 1234567, 1400], 1))
GERMAN = CLEAN.replace(",", ";").replace(".", ",")


@pytest.mark.parametrize("saved", [
    ("\ufeff" + CLEAN.replace("\n", "\r\n")).encode(),
    CLEAN.replace(",", "\t").encode("utf-16"),
    ("Results\n\n" + HEADER.upper() + CLEAN[len(HEADER):] + ",,,,\n").encode(),
    (HEADER + "".join(sorted(CLEAN.splitlines(True)[1:], key=lambda row: row[15:]))).encode(),
    CLEAN.replace("1200", '"1,200"').replace("1234567", '"1,234,567"').encode(),
    CLEAN.replace(".25,", ",").encode(),
    ("sep=;\n" + GERMAN).encode(),
    GERMAN.replace("1200", "1.200").replace("1234567", "1\u00a0234\u00a0567").encode()])
def test_a_spreadsheet_s_copy_is_the_same(pcollect, saved):
    pcollect.write("a", CLEAN)
    (pcollect.directory / "b").write_bytes(saved)
    assert diff(pcollect) == diff(pcollect, "a", "a")
    assert diff(pcollect)["ipc"]["after"]["value"] == pytest.approx(1.252)


def test_keys_survive_a_data_frame(pcollect):
    write(pcollect, "a", rows_of([1, 1], cpu=0, by={"fd": 1}))
    pcollect.write("b", "Run,Event,CPU,By.Fd,Value,Status\n1,cs,0.0,1.0,2.0,ok\n2,cs,0,1,2,ok\n")
    assert diff(pcollect)["cs 0 1"]["percent"] == 100


def test_keys_have_all_64_bits(pcollect):
    write(pcollect, "a", *(rows_of([n, n], by={"address": 2**64 - n}) for n in (1, 2)))
    assert [(name, row["after"]["value"]) for name, row in diff(pcollect, "a", "a").items()] == [
        ("cs", 3), (f"cs {2**64 - 1}", 1), (f"cs {2**64 - 2}", 2)]


def test_json_may_be_an_indented_array_or_come_through_a_pipe(pcollect):
    write(pcollect, "a", rows_of(STEADY))
    done = pcollect.run("diff", "--json", "a", "-", input=json.dumps(rows_of(STEADY), indent=2))
    assert json.loads(done.stdout) == diff(pcollect, "a", "a")["cs"]


@pytest.mark.parametrize("text, message", [
    ("", "b is empty"),
    (HEADER, "b has no counts"),
    ("  1,000  cs\n", "neither a recording nor counts"),
    (HEADER + "1,1,stat,cs,,many,1,,1,ok,\n", "b:2: the value 'many' is not a number"),
    (HEADER + "1,1,stat,cs,,1,5,1,5,,1,ok,x\n", "b:2: the row has more fields"),
    (HEADER + "1,1,stat,cs,,1,1,,1,ok,\nn/a,2,stat,cs,,1,1,,1,ok,\n", "b:3: this row or the first"),
    (HEADER + "1,1,stat,cs,,12", "b:2: the row has no status"),
    (HEADER + '1,1,"stat,cs\n', "b:2: a quote never ends"),
    ("event;value;status\ncs;1.200;ok\n", "b:2: the value '1.200' could have decimals"),
    (json.dumps(rows_of([1])[0]) + '\n{"time":1', "b:2: the row is not JSON"),
    ('{"event":"cs","pid":1,"ip":"0x1"}\n', "not one of pcollect's counts"),
    (json.dumps(rows_of([1], "other")[0]), "no series in common"),
    (json.dumps(rows_of([1], unit="ns")[0]), "has the unit '' in a, but 'ns' in b"),
    ("PERFILE2", "b is a recording, but a is not")])
def test_a_wrong_file_gets_a_clear_error(pcollect, text, message):
    write(pcollect, "a", rows_of(STEADY))
    pcollect.write("b", text)
    done = pcollect.run("diff", "a", "b", status=2)
    assert message in done.stderr and not done.stdout


@pytest.mark.parametrize("args, message", [
    ("a", "needs two files"), ("a a a", "unexpected argument"), ("a c", "cannot read c"),
    ("- -", "only once"), ("a a -o a", "would overwrite"), ("a a -o x.html", "two recordings"),
    ("a a --format csv", "not one of table"), ("a a --shares", "is for recordings"),
    *((f"a a --fail-above {limit}", "expected NAME=N%")
      for limit in ("cs", "cs=0.05", "=5%", "cs=-1%", "cs=2,5%", "cs=nan%"))])
def test_a_wrong_flag_gets_a_clear_error(pcollect, args, message):
    write(pcollect, "a", rows_of(STEADY))
    done = pcollect.run("diff", *args.split(), status=2)
    assert message in done.stderr and not done.stdout
    assert [path.name for path in pcollect.directory.iterdir()] == ["a"]


def test_names_cannot_steer_a_terminal(pcollect):
    write(pcollect, "a", rows_of(STEADY, "\x1b[2J", comm="\x1b[2J\t", unit="\x1b", reason="\x1b",
                                 status="partial"))
    table = pcollect.run("diff", "a", "a").stdout
    assert "\x1b" not in table and r"\x1b[2J comm=\x1b[2J\x09" in table
