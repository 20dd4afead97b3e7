"""The wall clock, and CPUs that must be left alone."""

import pytest

import harness
from collector import Collector


@pytest.mark.parametrize("step", [3600, -3600])
def test_a_step_of_the_wall_clock_does_not_reach_the_intervals(x86, step):
    collector = Collector(x86, "-C 0 -I 100 -e cpu-clock")
    collector.wait_for_row()
    try:
        collector.after(f"date -s '{step} seconds'")
        collector.wait_for_row()
        collector.wait_for_row()
        rows = collector.stop()
    finally:
        x86.run(f"date -s '{-step} seconds'")
    assert rows[-1]["time"] - rows[0]["time"] == pytest.approx(step, abs=300)
    assert {row["status"] for row in rows} == {"ok"}
    # No burst to catch up: each interval but the last took its time.
    assert len(rows) <= sum(row["enabled_ns"] for row in rows) / 100e6 + 2


def test_no_thread_moves_to_an_isolated_cpu(own_guest):
    guest = own_guest(harness.x86, boot_options="isolcpus=3")
    ours = "-e sched:sched_switch --filter 'prev_comm ~ \"pcollect*\"'"
    rows = guest.stat(f"-a -A -I 20 --duration 500ms {ours} -e cpu-clock")
    switches = {row["cpu"]: row["total"] for row in rows if row["event"] == "sched:sched_switch"}
    assert switches[3] == 0 and sum(switches.values()) > 0
    assert {row["cpu"] for row in guest.stat("-C 0-2 -A -e cpu-clock -- true")} == {0, 1, 2}
