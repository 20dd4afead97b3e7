"""Uncore boxes with two counters each, and more events than that."""

import pytest

from collector import TICK, Collector


def clocks(count, modifiers=""):
    return ",".join(f"uncore/clock,name=c{number}/{modifiers}" for number in range(count))


def test_four_events_multiplex_and_are_scaled(each_x86):
    rows = each_x86.stat(f"-C 0 -e {clocks(4)} -- sleep 1")
    assert [row["status"] for row in rows] == ["scaled"] * 4
    for row in rows:
        assert row["raw"] < 0.75 * row["enabled_ns"]
        assert row["value"] == pytest.approx(row["enabled_ns"], rel=0.2)


def test_boxes_do_not_compete_with_each_other(x86):
    rows = x86.stat("-C 0 -e uncore:cycle,uncore_test/cycle/,uncore:r0101,uncore_test/wide/ -- ls")
    assert [(row["value"], row["status"]) for row in rows] == [
        (255, "ok"), (3 * 255, "ok"), (257, "ok"), (3 * 0x30102, "ok")]


@pytest.mark.parametrize("group", [clocks(3), "uncore:cycle,uncore_test_0/cycle/"],
                         ids=["too large", "two boxes"])
def test_a_brace_group_that_cannot_run_is_an_error(x86, group):
    done = x86.run(f"pcollect stat -a -e '{{{group}}}' -- touch started", status=None)
    assert done.returncode in (1, 2) and "braces" in done.stderr
    assert not (x86.directory / "started").exists()


def test_a_group_of_ours_is_split_when_another_holds_a_counter(x86):
    Collector(x86, f"-a -e {clocks(1, 'D')}", "holder.jsonl")
    rows = x86.stat(f"-C 0 -e {clocks(2)} -- sleep 0.5")
    assert [row["status"] for row in rows] == ["scaled"] * 2


def test_an_event_that_never_gets_a_counter_is_named_and_has_no_value(x86):
    collector = Collector(x86, "-a -I 100 -e uncore:cycle")
    Collector(x86, f"-a -e {clocks(2, 'D')}", "holder.jsonl")
    collector.wait_for_row(status="not_counted", value=None)
    collector.wait_for_row(status="not_counted", value=None)
    collector.stop()
    assert "uncore:cycle" in collector.job.stderr


def test_a_pinned_event_without_a_counter_is_tried_again(each_x86):
    holder = Collector(each_x86, f"-a -e {clocks(2, 'D')}", "holder.jsonl")
    collector = Collector(each_x86, "-C 0 -I 100 -e uncore/cycle/D")
    collector.wait_for_row(status="not_counted", value=None)
    holder.stop()
    collector.wait_for_row(status="ok")
    collector.after(f"echo 2 >{TICK}")
    assert collector.stop()[-1]["total"] == 510
