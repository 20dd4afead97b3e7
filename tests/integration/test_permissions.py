"""What a user without privileges gets, and which plugin files are trusted."""

import json
import os
import shutil
import struct
import subprocess
from pathlib import Path

import pytest

PARANOID = int(Path("/proc/sys/kernel/perf_event_paranoid").read_text())
at_level_2 = pytest.mark.skipif(PARANOID != 2, reason="needs perf_event_paranoid=2")


def unprivileged(pcollect, *args, status=0):
    """Root gives up its capabilities, which is all that the kernel looks at."""
    drop = ["setpriv", "--bounding-set=-all", "--inh-caps=-all"] if os.geteuid() == 0 else []
    done = subprocess.run([*drop, pcollect.program, *args], cwd=pcollect.directory,
                          capture_output=True, text=True)
    assert done.returncode == status, done.stderr
    return done


@at_level_2
def test_user_space_is_labelled_and_kernel_events_are_denied(pcollect):
    unprivileged(pcollect, "stat", "-e", "page-faults,context-switches", "-o", "counts.jsonl",
                 "--", "sleep", "0.01")
    faults, switches = pcollect.rows()
    assert (faults["event"], faults["status"]) == ("page-faults:u", "ok") and faults["value"] > 0
    assert (switches["status"], switches["value"]) == ("denied", None)
    assert "perf_event_paranoid=1" in switches["reason"]


@pytest.mark.root
def test_a_command_that_the_kernel_stops_counting_is_denied_and_not_zero(pcollect):
    program = Path(shutil.copy(shutil.which("id"), pcollect.directory))
    (row,) = pcollect.stat("-e", "page-faults", "--", program)
    assert row["status"] == "ok" and row["value"] > 0
    os.chown(program, 65534, -1)
    program.chmod(0o4755)
    if subprocess.check_output([program, "-u"], text=True).strip() != "65534":
        pytest.skip("setuid has no effect here")
    (row,) = pcollect.stat("-e", "page-faults", "--", program, status=1)
    assert (row["status"], row["value"]) == ("denied", None) and "setuid" in row["reason"]
    assert "setuid" in pcollect.run("record", "--", program, status=1).stderr
    rows = pcollect.stat("-a", "-e", "page-faults", "--", program)
    assert rows[0]["status"] == "ok"

    shutil.copyfile(shutil.which("sleep"), program)
    program.chmod(0o4755)
    (row,) = pcollect.stat("-e", "page-faults", "--duration", "100ms", "--", program, 600)
    assert row["status"] == "partial", "so soon, it could still be starting"


@at_level_2
def test_nothing_but_denied_events_is_an_error(pcollect):
    done = unprivileged(pcollect, "stat", "-e", "cs", "--", "touch", "ran", status=1)
    assert "perf_event_paranoid is 2" in done.stderr
    assert not (pcollect.directory / "ran").exists()


@at_level_2
def test_the_usual_events_fail_if_all_are_denied(pcollect):
    assert "CAP_PERFMON" in unprivileged(pcollect, "stat", "-a", "--", "true", status=1).stderr
    unprivileged(pcollect, "stat", "-a", "--optional", "--", "true")


@at_level_2
def test_falling_back_to_user_space_takes_no_other_series_name(pcollect):
    unprivileged(pcollect, "stat", "-e", "faults,faults:u", "-o", "counts.jsonl", "--", "true")
    assert [row["event"] for row in pcollect.rows()] == ["faults:u#2", "faults:u"]


@at_level_2
def test_check_and_a_real_run_explain_alike(pcollect):
    flags = ["-a", "-e", "cpu-clock"]
    ran = unprivileged(pcollect, "stat", *flags, "--", "true", status=1)
    checked = json.loads(unprivileged(pcollect, "check", "--json", *flags, status=1).stdout)
    assert "CAP_PERFMON" in ran.stderr and "perf_event_paranoid=0" in ran.stderr
    assert not checked["ok"] and checked["problems"][0] in ran.stderr


def test_a_seccomp_filter_is_named(pcollect, build):
    done = subprocess.run([build / "tests/without_perf", pcollect.program, "stat", "-e",
                           "task-clock", "--", "true"], capture_output=True, text=True)
    assert done.returncode == 1 and "seccomp" in done.stderr


@pytest.fixture
def plugin(build, tmp_path):
    directory = tmp_path / "plugins"
    directory.mkdir(mode=0o755)
    return Path(shutil.copy(next(build.glob("lib*/**/sources/raw.so")), directory))


def check_with(pcollect, plugin, status):
    return pcollect.run("list", "--plugin", plugin, "task-clock", status=status).stderr


def test_a_plugin_that_only_its_owner_can_change_is_loaded(pcollect, plugin):
    assert check_with(pcollect, plugin, 0) == ""


@pytest.mark.parametrize("part", [lambda path: path, lambda path: path.parent])
def test_a_plugin_that_others_could_replace_is_refused(pcollect, plugin, part):
    part(plugin).chmod(0o777)
    assert f"other users can write to {part(plugin)};" in check_with(pcollect, plugin, 1)


def test_a_plugin_that_an_acl_lets_another_user_write_is_refused(pcollect, plugin):
    owner, user, group, mask, other = 1, 2, 4, 0x10, 0x20
    entries = [(owner, 7, -1), (user, 7, 54321), (group, 5, -1), (mask, 7, -1), (other, 5, -1)]
    acl = struct.pack("<I", 2) + b"".join(struct.pack("<HHi", *entry) for entry in entries)
    try:
        os.setxattr(plugin, "system.posix_acl_access", acl)
    except OSError as error:
        pytest.skip(f"this file system takes no ACL: {error}")
    assert "other users can write to" in check_with(pcollect, plugin, 1)


@pytest.mark.root
def test_a_plugin_of_another_user_is_refused(pcollect, plugin):
    os.chown(plugin, 54321, -1)
    assert "belongs to user 54321" in check_with(pcollect, plugin, 1)


def test_a_link_is_judged_by_where_it_leads(pcollect, plugin):
    link = pcollect.directory / "link.so"
    link.symlink_to(plugin)
    plugin.parent.chmod(0o777)
    assert "not safe to load" in check_with(pcollect, link, 1)


@at_level_2
def test_a_clock_that_falls_back_is_not_called_user_time(pcollect):
    unprivileged(pcollect, "stat", "-e", "task-clock", "-o", "counts.jsonl", "--", "true")
    (row,) = pcollect.rows()
    assert (row["event"], row["status"]) == ("task-clock", "ok") and row["value"] > 0
