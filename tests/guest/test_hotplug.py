"""CPUs that leave and return while they are counted."""

import pytest

import harness
from cgroup_tree import CgroupTree
from collector import TICK, WRITES, Collector, sums, total, writes

# With a second event the kernel group dissolves, and only each member's own descriptor has its end.
GROUPED = f"-e cpu-clock {WRITES} -e page-faults"


def offline(*cpus):
    return "; ".join(f"echo 0 >/sys/devices/system/cpu/cpu{cpu}/online" for cpu in cpus)


def online(*cpus):
    return "; ".join(f"echo 1 >/sys/devices/system/cpu/cpu{cpu}/online" for cpu in cpus)


def of_writes(rows):
    return [row for row in rows if row["event"] == "syscalls:sys_enter_write"]


@pytest.mark.parametrize("events", [WRITES, GROUPED], ids=["alone", "grouped"])
@pytest.mark.parametrize("interval", ["", "-I 200"], ids=["total", "intervals"])
def test_writes_before_and_after_a_cpu_was_away_add_up(each_x86, events, interval):
    collector = Collector(each_x86, f"-a {interval} {events}")
    collector.after(f"{writes(500, cpu=1)}; {offline(1)}")
    collector.after(online(1))
    collector.after(writes(500, cpu=1))
    rows = of_writes(collector.stop())
    assert total(rows) == rows[-1]["total"] == 1000
    assert "partial" in {row["status"] for row in rows}


def test_a_cpu_that_leaves_and_returns_between_two_reads_is_reopened(each_x86):
    collector = Collector(each_x86, f"-a -A -I 200 {GROUPED}")
    collector.unnoticed(f"{writes(500, cpu=1)}; {offline(1)}; {online(1)}")
    collector.wait_for_row(cpu=1, status="ok")
    collector.after(writes(500, cpu=1))
    rows = of_writes(collector.stop())
    assert sums(rows, "cpu") == {0: 0, 1: 1000, 2: 0, 3: 0}
    assert {row["cpu"] for row in rows if row["status"] != "ok"} == {1}


def test_writes_that_were_missed_make_the_total_partial(x86):
    collector = Collector(x86, f"-a {WRITES}")
    collector.unnoticed(f"{writes(5, cpu=1)}; {offline(1)}; {online(1)}; {writes(7, cpu=1)}")
    (row,) = collector.stop()
    assert (row["value"], row["status"]) == (5, "partial")


def test_a_total_stays_partial_in_every_output_after_its_gap(x86):
    collector = Collector(x86, f"-a -I 100 {WRITES} --set 'output page.path=counts.prom'")
    collector.unnoticed(f"{offline(2)}; {online(2)}; {writes(1000, cpu=2)}")
    collector.wait_for_row(status="ok", total_status="partial")
    rows = collector.stop()
    missed = [row for row in rows if row["status"] != "ok"]
    assert missed and all(row["status"] == "partial" and row["reason"] for row in missed)
    assert {row["total_status"] for row in rows[rows.index(missed[0]):]} == {"partial"}
    page = dict(line.rsplit(" ", 1) for line in x86.run("cat counts.prom").stdout.splitlines())
    labels = f'{{event="{rows[0]["event"]}",group="{rows[0]["group"]}"}}'
    assert page["pcollect_gaps_total" + labels] == str(len(missed))
    assert page["pcollect_total_partial" + labels] == "1"


def test_an_absent_cpu_never_reads_as_zero_and_keeps_its_total(x86):
    collector = Collector(x86, f"-a -A -I 100 {GROUPED}")
    collector.after(f"{writes(500, cpu=3)}; {offline(3)}")
    collector.wait_for_row(cpu=3, status="not_counted", value=None)
    collector.after(online(3))
    collector.after(writes(500, cpu=3))
    totals = [row["total"] for row in of_writes(collector.stop()) if row["cpu"] == 3]
    assert totals == sorted(totals) and totals[-1] == 1000


def test_a_cpu_that_is_offline_at_the_start_joins_under_its_own_number(x86):
    x86.run(offline(1))
    assert [row["cpu"] for row in x86.stat("-a -A -e cpu-clock -- true")] == [0, 2, 3]
    collector = Collector(x86, f"-a -A {WRITES}")
    collector.after(online(1))
    collector.after(writes(500, cpu=1))
    assert sums(collector.stop(), "cpu") == {0: 0, 1: 500, 2: 0, 3: 0}


def test_a_cpu_that_was_not_asked_for_changes_nothing(x86):
    collector = Collector(x86, f"-C 0,2 {WRITES}")
    collector.after(f"{offline(1)}; {online(1)}")
    collector.after(f"{writes(500, cpu=1)}; {writes(30, cpu=2)}")
    (row,) = collector.stop()
    assert (row["value"], row["status"]) == (30, "ok")


def test_asking_only_for_an_offline_cpu_is_an_error(x86):
    x86.run(offline(1))
    done = x86.run("pcollect stat -C 1 -e cpu-clock -- true", status=1)
    assert "online" in done.stderr or "offline" in done.stderr


@pytest.mark.parametrize("per, expected, status", [("", 1000, "ok"), ("-A", 800, "partial")],
                         ids=["sum", "per-cpu"])
def test_a_command_is_counted_across_hotplug(x86, per, expected, status):
    """Its children cannot be given an event for a CPU that was not there at the start."""
    x86.run(offline(3))
    x86.write("script", f"{writes(500, cpu=1)}; {offline(1)}; {online(1, 3)}; "
                        f"{writes(300, cpu=1)}; {writes(200, cpu=3)}")
    rows = x86.stat(f"{per} {WRITES} -- sh script")
    assert (total(rows), {row["status"] for row in rows}) == (expected, {status})


def test_a_cgroup_is_counted_across_hotplug(each_x86):
    tree = CgroupTree(each_x86, "job")
    collector = Collector(each_x86, f"-G {tree.label('job')} {GROUPED}")
    collector.after(f"{tree.inside('job', writes(500, cpu=1))}; {offline(1)}")
    collector.after(online(1))
    collector.after(tree.inside("job", writes(500, cpu=1)))
    (row,) = of_writes(collector.stop())
    assert (row["value"], row["status"]) == (1000, "partial")


def test_hotplug_in_the_middle_of_reads_breaks_and_leaks_nothing(each_x86):
    collector = Collector(each_x86, f"-a -I 50 {GROUPED} -e uncore:cycle")
    collector.wait_for_row()
    collector.after(f"{offline(2)}; {online(2)}")  # the first message starts a writer of its own
    before = collector.descriptors()
    collector.after(f"for i in $(seq 4); do {offline(2, 3)}; {online(3, 2)}; done")
    collector.after(f"{writes(500, cpu=2)}; {writes(500, cpu=3)}; echo 1 >{TICK}")
    assert collector.descriptors() <= before + 1
    totals = sums(collector.stop(), "event")
    assert (totals["syscalls:sys_enter_write"], totals["uncore:cycle"]) == (1000, 3 * 255)
    assert "error" not in collector.job.stderr and "supported" not in collector.job.stderr


@pytest.mark.parametrize("events", ["uncore:cycle", "uncore:cycle,uncore:r0101"])
def test_uncore_events_follow_the_driver_to_another_cpu(each_x86, events):
    collector = Collector(each_x86, f"-a --per-socket -e {events}")
    for change in offline(2), online(2), offline(3), online(3):
        collector.after(change)
        collector.after(f"echo 1 >{TICK}")
    rows = [row for row in collector.stop() if row["event"] == "uncore:cycle"]
    assert sums(rows, "package") == {0: 4 * 255, 1: 4 * 255 * 2}
    assert rows[0]["status"] == "ok"


@pytest.mark.parametrize("order", [(2, 3), (3, 2), (3,)], ids=str)
def test_uncore_events_resume_when_their_package_returns(each_x86, order):
    collector = Collector(each_x86, "-a --per-socket -e uncore:cycle")
    collector.after(f"echo 1 >{TICK}; {offline(3, 2)}")
    collector.after(f"echo 10 >{TICK}")
    collector.after(online(*order))
    collector.after(f"echo 100 >{TICK}")
    assert [(row["value"], row["status"]) for row in collector.stop()] == [
        (111 * 255, "ok"), (101 * 255 * 2, "partial")]


def test_a_unit_that_moves_is_counted_once_in_a_sum(x86):
    collector = Collector(x86, "-a -I 100 -e uncore:cycle")
    collector.after(offline(2))
    collector.wait_for_row(status="ok")
    collector.after(f"echo 1 >{TICK}")
    rows = collector.stop()
    assert (total(rows), rows[-1]["status"]) == (3 * 255, "ok")


def test_a_per_package_event_moves_to_a_cpu_that_is_left(x86):
    collector = Collector(x86, "-a --per-socket -e test_package/energy/")
    collector.after(f"echo 1 >{TICK}; {offline(2)}")
    collector.after(f"echo 10 >{TICK}; {online(2)}")
    collector.after(f"echo 100 >{TICK}")
    assert sums(collector.stop(), "package") == {0: 111, 1: 222}


def test_a_package_that_was_never_online_is_counted_once_it_is(own_guest):
    guest = own_guest(harness.x86, boot_options="maxcpus=2")
    collector = Collector(guest, f"-a --per-socket -e uncore:cycle {WRITES}")
    collector.after(online(2, 3))
    collector.after(f"echo 1 >{TICK}; {writes(500, cpu=3)}")
    assert sums(collector.stop(), "package", "event") == {
        (0, "uncore:cycle"): 255, (0, "syscalls:sys_enter_write"): 0,
        (1, "uncore:cycle"): 510, (1, "syscalls:sys_enter_write"): 500}
