"""-r and --warmup. The workloads number their runs, so each has an exact count of its own."""

import csv
import os
import re
import signal

import pytest

TIMES = ["duration_time", "user_time", "system_time"]
NUMBER = 'echo >>runs; n=0; while read -r _; do n=$((n + 1)); done <runs; '
# Run number n, warm-ups included, calls chdir n times.
CHDIRS = NUMBER + 'while [ $n -gt 0 ]; do cd .; n=$((n - 1)); done'
CHDIR = "syscalls:sys_enter_chdir"


def shell(script):
    return ["--", "sh", "-c", script]


def values(rows, event, field="value"):
    return [(row["run"], row[field]) for row in rows if row.get("event") == event]


def on_one_cpu():
    """There the kernel swaps the events of a parent and its child whenever it may."""
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})


@pytest.mark.root
@pytest.mark.parametrize("flags", [[], ["--per", "comm"], ["--by", "syscall"], ["-I", "1h"],
                                   ["--by", "syscall", "--aggregate", "user"]], ids=" ".join)
def test_each_run_has_its_own_count(pcollect, flags):
    rows = pcollect.stat("-r", 3, "--warmup", 2, "-e", CHDIR, *flags, *shell(CHDIRS),
                         preexec_fn=on_one_cpu)
    assert values(rows, CHDIR) == values(rows, CHDIR, "total") == [(1, 3), (2, 4), (3, 5)]
    assert {row["status"] for row in rows} == {"ok"}


@pytest.mark.root
def test_the_whole_system_is_counted_run_by_run(pcollect):
    name = f"r{os.getpid()}"
    (pcollect.directory / name).symlink_to("/bin/sh")
    rows = pcollect.stat("-r", 3, "-a", "-e", CHDIR, "--filter", f'comm == "{name}"', "--",
                         f"./{name}", "-c", CHDIRS)
    assert values(rows, CHDIR, "total") == [(1, 1), (2, 2), (3, 3)]


@pytest.mark.root
def test_what_a_run_leaves_running_is_not_counted_in_the_next(pcollect):
    for name in "go", "done":
        os.mkfifo(pcollect.directory / name)
    script = NUMBER + """if [ $n = 1 ]; then (read -r _ <go; cd .; cd .; echo >done) &
                         else echo >go; read -r _ <done; cd .; fi"""
    assert values(pcollect.stat("-r", 2, "-e", CHDIR, *shell(script)), CHDIR) == [(1, 0), (2, 1)]


@pytest.mark.root
def test_what_a_command_does_after_its_duration_is_not_counted_in_the_next_run(pcollect):
    script = "trap 'cd .; exit 0' TERM; while :; do sleep 0.01; done"
    rows = pcollect.stat("-r", 2, "-e", CHDIR, "--duration", "100ms", *shell(script))
    assert values(rows, CHDIR) == [(1, 0), (2, 0)]


def test_every_run_of_a_short_command_is_counted(pcollect):
    rows = pcollect.stat("-r", 20, "-e", "page-faults:u", "--", "true", preexec_fn=on_one_cpu)
    counts = [value for _, value in values(rows, "page-faults:u")]
    assert len(counts) == 20 and 0 < min(counts) and max(counts) < 2 * min(counts)


def test_rows_have_the_times_and_metrics_of_each_run(pcollect):
    pcollect.write("a.ini", "[collect]\nrepeat = 2\n[group g]\nevents = page-faults:u\n"
                            "[metric elapsed]\nexpr = seconds\n[output]\npath = a.csv\n")
    pcollect.run("-c", "a.ini", "--", "sleep", "0.05")
    rows = list(csv.DictReader((pcollect.directory / "a.csv").open()))
    assert [(row["run"], row["event"] or row["metric"]) for row in rows] == [
        (run, name) for run in "12" for name in ["page-faults:u", "elapsed", *TIMES]]
    seconds, wall, user, system = (float(row["value"]) for row in rows[6:])
    assert 0.05e9 <= wall <= seconds * 1e9 and 0 < user + system < wall
    assert seconds <= float(rows[6]["time"]) - float(rows[1]["time"]) + 0.001


def test_a_time_that_was_asked_for_is_not_given_twice(pcollect):
    rows = pcollect.stat("-r", 1, "-e", "duration_time", "--", "true")
    assert [row["event"] for row in rows] == TIMES


@pytest.mark.root
def test_the_table_has_means_and_spread(pcollect):
    text = pcollect.run("stat", "-r", 3, "-e", CHDIR, "--per", "process", *shell(CHDIRS)).stderr
    assert ": 3 runs\n" in text
    assert re.search(rf"\n +2 +{CHDIR} comm=sh +50\.0% +1 +3\n", text)


def test_a_slow_first_run_is_named(pcollect):
    text = pcollect.run("stat", "-r", 9, "-e", "page-faults:u",
                        *shell(NUMBER + "[ $n -gt 1 ] || sleep 1")).stderr
    assert re.search(r"the outlier( is run|s are runs) 1\b", text) and "--warmup" in text


def test_a_failed_run_ends_the_repeats_and_stays_out_of_the_means(pcollect):
    done = pcollect.run("stat", "-r", 9, "-e", "page-faults:u", "-o", "counts.jsonl", "-o", "-",
                        *shell(NUMBER + "[ $n -lt 3 ] || exit 7"), status=7)
    assert "status 7" in done.stderr and "3 of 9 runs" in done.stderr
    assert "2 of 9 runs, without the one that did not finish" in done.stdout
    assert "partial" not in done.stdout
    for event in "page-faults:u", "duration_time":
        assert values(pcollect.rows(), event, "status") == [(1, "ok"), (2, "ok"), (3, "partial")]


def test_a_signal_keeps_the_runs_so_far(pcollect):
    script = NUMBER + "[ $n -lt 3 ] || { : >ready; exec sleep 100; }"
    process = pcollect.start("stat", "-r", 9, "-e", "page-faults:u", "-o", "counts.jsonl",
                             *shell(script))
    pcollect.wait_for((pcollect.directory / "ready").exists)
    process.send_signal(signal.SIGINT)
    assert process.wait() == 128 + signal.SIGINT
    assert values(pcollect.rows(), "duration_time", "status") == [
        (1, "ok"), (2, "ok"), (3, "partial")]


def test_a_duration_ends_each_run(pcollect):
    rows = pcollect.stat("-r", 2, "-e", "page-faults:u", "--duration", "30ms", "--", "sleep", 100)
    assert [(run, value >= 29e6) for run, value in values(rows, "duration_time")] == [
        (1, True), (2, True)]
    assert values(rows, "user_time") == [(1, None), (2, None)]


@pytest.mark.parametrize("args, message", [
    ("stat -r 0 touch ran", "-r: bad repeat '0'"),
    ("stat -r few touch ran", "-r: bad repeat 'few'"),
    ("stat -r 1000001 touch ran", "the most is 1000000"),
    ("stat --warmup -1 touch ran", "--warmup: bad warmup '-1'"),
    ("stat -r 3 -e task-clock", "needs a command"),
    ("record -r 3 touch ran", "is for counting")])
def test_a_wrong_flag_runs_nothing(pcollect, args, message):
    assert message in pcollect.run(*args.split(), status=2).stderr
    assert not list(pcollect.directory.iterdir())


def test_a_mistyped_command_leaves_the_last_results(pcollect):
    results = pcollect.write("a.csv", "earlier")
    pcollect.run("stat", "-r", 3, "-e", "page-faults:u", "-o", "a.csv", "no-such", status=127)
    assert results.read_text() == "earlier"
