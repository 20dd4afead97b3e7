"""Cgroup targets, on both hierarchies."""

import re

import pytest

import harness
from cgroup_tree import V2, CgroupTree
from collector import WRITES, Collector, sums, writes

V1 = "/run/perf_event"


@pytest.fixture(params=["v1", "v2 on 6.1", "v2 on 6.12"])
def tree(request, shared_guest):
    """The cgroups a, a/inner, b and other."""
    paths = "a/inner", "b", "other"
    if request.param != "v1":
        return CgroupTree(shared_guest(harness.x86, request.param.split()[-1]), *paths)
    # The controller does not return to v2 at once, so v1 has a guest of its own.
    guest = shared_guest(harness.x86, "6.1", boot_options="for_cgroup_v1")
    guest.run(f"[ -d {V1} ] || {{ mkdir {V1}; mount -t cgroup -o perf_event none {V1}; }}")
    return CgroupTree(guest, *paths, mount=V1)


def count(tree, arguments):
    """Counts while each cgroup, and the root, writes a number of its own."""
    amounts = {"a": 100, "a/inner": 20, "b": 3, "other": 4000}
    script = [tree.inside(path, writes(amount)) for path, amount in amounts.items()]
    tree.guest.write("script", "\n".join([*script, writes(500)]))
    return tree.guest.stat(f"{arguments} {WRITES} -- sh -e script")


def test_a_cgroup_counts_its_descendants_too(tree):
    (row,) = count(tree, f"-G {tree.label('a')}")
    assert (row["value"], row["status"]) == (120, "ok")


def test_an_optional_event_that_the_kernel_refuses_stops_nothing(tree):
    rows = count(tree, f"-G {tree.label('a')} --optional -e software/config=999/")
    assert [(row["value"], row["status"]) for row in rows] == [(None, "unsupported"), (120, "ok")]


def test_a_glob_gives_a_series_for_each_match(tree):
    rows = count(tree, f"-G '{tree.name}/[ab]' --per cgroup")
    assert sums(rows, "cgroup") == {tree.label("a"): 120, tree.label("b"): 3}


def test_two_stars_match_at_any_depth(tree):
    rows = count(tree, f"-G '{tree.name}/**/inner' --per cgroup")
    assert sums(rows, "cgroup") == {tree.label("a/inner"): 20}


def test_nested_matches_are_not_counted_twice_in_a_sum(tree):
    (row,) = count(tree, f"--set 'group stat.target=cgroup:{tree.name}/**'")
    assert row["value"] == 4123


def test_nested_matches_each_have_their_own_series(tree):
    by_cgroup = sums(count(tree, f"-G '{tree.name}/**' --per cgroup"), "cgroup")
    assert (by_cgroup[tree.label("a")], by_cgroup[tree.label("a/inner")]) == (120, 20)


def test_new_cgroups_are_picked_up_and_removed_ones_keep_their_last_counts(tree):
    collector = Collector(tree.guest, f"-G '{tree.name}/*/job' --per cgroup {WRITES}")
    collector.after(tree.make("a/job", "new/job"))
    collector.after(tree.inside("a/job", writes(7)))
    collector.unnoticed(f"{tree.inside('new/job', writes(30))}; {tree.remove('new/job', 'new')}")
    assert sums(collector.stop(), "cgroup") == {tree.label("a/job"): 7, tree.label("new/job"): 30}


def test_a_cgroup_that_is_made_again_between_two_reads_is_reopened(tree):
    collector = Collector(tree.guest, f"-G {tree.label('b')} --per cgroup {WRITES}")
    collector.unnoticed(f"{tree.inside('b', writes(7))}; {tree.remove('b')}; {tree.make('b')}")
    collector.after(tree.inside("b", writes(30)))
    assert sums(collector.stop(), "cgroup") == {tree.label("b"): 37}


def test_per_cgroup_and_cpu(x86):
    tree = CgroupTree(x86, "a", "b")
    x86.write("script", f"{tree.inside('a', writes(7, cpu=3))}; {tree.inside('b', writes(9, 0))}")
    rows = x86.stat(f"-G '{tree.name}/*' -C 0,3 --per cgroup,cpu {WRITES} -- sh script")
    assert sums(rows, "cgroup", "cpu") == {(tree.label("a"), 0): 0, (tree.label("a"), 3): 7,
                                           (tree.label("b"), 0): 9, (tree.label("b"), 3): 0}


def resident_kilobytes(collector):
    status = collector.guest.run(f"cat {collector.process}/status").stdout
    return int(re.search(r"RssAnon:\s*(\d+)", status)[1])


def test_a_cgroup_made_and_removed_100_times_loses_and_leaks_nothing(x86):
    tree = CgroupTree(x86)
    collector = Collector(x86, f"-G '{tree.name}/*' {WRITES}")
    descriptors = collector.descriptors()
    # Only the shell's own commands and busybox, which start far sooner under emulation.
    cycle = f"""
        /boot/{tree.make("job")}
        echo $$ >{tree.folder}/job/cgroup.procs
        printf 1; printf 2; printf 3
        echo $$ >{V2}/cgroup.procs
        /boot/{tree.remove("job")}
    """
    collector.after(f"for i in $(seq 20); do {cycle} done")
    memory = resident_kilobytes(collector)
    collector.after(f"for i in $(seq 80); do {cycle} done")
    assert collector.descriptors() == descriptors
    if "asan" not in x86.run(f"cat {collector.process}/maps").stdout:  # it delays each free
        assert resident_kilobytes(collector) - memory <= 16
    (row,) = collector.stop()
    assert (row["value"], row["status"]) == (300, "ok")


def test_the_total_of_a_cgroup_goes_on_when_it_returns(x86):
    tree = CgroupTree(x86, "stays")
    collector = Collector(x86, f"-G '{tree.name}/*' -I 100 {WRITES}")
    for total in 7, 14:
        collector.after(tree.make("job"))
        collector.wait_for_row(cgroup=tree.label("job"))
        collector.after(tree.inside("job", writes(7)))
        collector.wait_for_row(cgroup=tree.label("job"), total=total)
        collector.after(tree.remove("job"))
        x86.wait_for(lambda: all(row["cgroup"].endswith("stays") for row in collector.rows()[-3:]))


def test_an_uncore_event_cannot_follow_a_cgroup(x86):
    tree = CgroupTree(x86, "a")
    done = x86.run(f"pcollect stat -G {tree.label('a')} -e uncore:cycle -- true", status=None)
    assert done.returncode != 0 and "-a" in done.stderr


def test_a_fresh_boot_explains_why_cgroups_cannot_be_counted(own_guest):
    guest = own_guest(harness.x86)
    guest.run(f"mkdir {V2}/job")
    for command in "stat -G job -e cpu-clock -- true", "check -G job -e cpu-clock":
        done = guest.run(f"pcollect {command}", status=1)
        assert "cgroup.subtree_control" in done.stdout + done.stderr
    guest.run(f"umount {V2}")
    assert "mount" in guest.run("pcollect stat -G job -e cpu-clock -- true", status=1).stderr
