"""A core PMU with six general counters and one for cycles, which counts instructions exactly."""

import json
from pathlib import Path

import pytest

import harness
from collector import Collector, sums
from core_pmu import CorePmuTests, verification
from older_tools import need_arm_register_reads, need_six_arm_counters

pytestmark = pytest.mark.arm64
TURNS = 10_000_000


def events(count, modifiers="u"):
    return ",".join(f"armv8_pmuv3/event=8,name=i{number}/{modifiers}" for number in range(count))


def with_spin(guest):
    guest.compile(Path(__file__).parent / "programs/spin.c", "-static")
    return guest


@pytest.fixture
def guest(shared_guest):
    """Slow instructions, so that it takes few to span many turns at the counters."""
    return with_spin(shared_guest(harness.arm64, "6.12", shift=4))


@pytest.mark.parametrize("event", ["r08:u", "instructions:u", "armv8_pmuv3/inst_retired/u"])
def test_each_turn_of_a_two_instruction_loop_counts_two(guest, event):
    # The same number of digits, so that parsing them costs the same.
    turns = [1_000_000, 1_000_001, 9_000_000]
    # An instruction that faults is counted again.
    rows = [min((guest.stat(f"-e {event} -- ./spin {count}")[0] for _ in range(3)),
                key=lambda row: row["value"]) for count in turns]
    assert [row["value"] - rows[0]["value"] for row in rows] == [0, 2, 16_000_000]
    assert {row["status"] for row in rows} == {"ok"}


def test_events_that_fit_are_not_multiplexed(guest):
    need_six_arm_counters()
    rows = guest.stat(f"-e {events(6)},cycles:u,task-clock -- ./spin 1000000")
    assert {row["status"] for row in rows} == {"ok"}
    assert len({row["value"] for row in rows[:6]}) == 1


@pytest.mark.parametrize("target", ["", "-a"], ids=["command", "system"])
def test_twelve_events_multiplex_to_within_one_percent(guest, target):
    rows = guest.stat(f"{target} -e {events(12)},page-faults -- ./spin {20 * TURNS}")
    assert [row["status"] for row in rows] == ["scaled"] * 12 + ["ok"]
    assert [row["value"] for row in rows[:-1]] == [pytest.approx(40 * TURNS, rel=0.01)] * 12


def test_pinned_events_that_a_command_has_no_counter_for_are_not_a_zero(guest):
    need_six_arm_counters()
    rows = guest.stat(f"-e {events(8, 'uD')} -- ./spin 1000000")
    assert [row["status"] for row in rows] == ["ok"] * 6 + ["not_counted"] * 2


def test_the_operands_of_a_metric_share_a_kernel_group(guest):
    guest.write("metric.ini", f"""
        [group all]
        events = {events(12)}
        [metric ratio]
        group = all
        expr = i0 / i11
        [output log]
        format = jsonl
        path = counts.jsonl
    """)
    guest.run(f"pcollect -c metric.ini -- ./spin {TURNS}")
    rows = guest.rows()
    assert rows[0]["running_ns"] == rows[11]["running_ns"] < rows[0]["enabled_ns"]
    assert (rows[12]["metric"], rows[12]["value"]) == ("ratio", 1)


@pytest.mark.parametrize("others", [0, 12])
def test_the_named_metric_ipc_is_exact_even_when_it_takes_turns(guest, others):
    crowd = f"-e {events(others)}" if others else ""
    rows = {row.get("event") or row["metric"]: row
            for row in guest.stat(f"{crowd} -M ipc -- ./spin {TURNS}")}
    assert rows["instructions"]["running_ns"] == rows["cycles"]["running_ns"]
    assert rows["ipc"]["status"] == ("scaled" if others else "ok")
    # Each instruction takes 16 cycles here. A scaled count is rounded to a whole number.
    assert rows["cycles"]["raw"] == 16 * rows["instructions"]["raw"]
    assert rows["ipc"]["value"] == (pytest.approx(1 / 16, rel=1 / TURNS) if others else 1 / 16)


@pytest.mark.parametrize("command", ["stat", "check"])
@pytest.mark.parametrize("count", [7, 9])
def test_a_brace_group_that_is_too_large_is_an_error(guest, command, count):
    ending = "-- touch started" if command == "stat" else ""
    done = guest.run(f"pcollect {command} -e '{{{events(count)}}}' {ending}", status=1)
    assert "counters" in done.stdout + done.stderr
    assert not (guest.directory / "started").exists()


def test_a_group_of_ours_is_split_when_others_hold_counters(guest):
    Collector(guest, f"-a -e {events(2, 'D')}", "holder.jsonl")
    rows = guest.stat(f"-e {events(6)} -- ./spin {TURNS}")
    assert [row["value"] for row in rows] == [pytest.approx(2 * TURNS, rel=0.05)] * 6


def test_a_brace_group_that_others_leave_no_room_for_is_named(guest):
    Collector(guest, f"-a -e {events(2, 'D')}", "holder.jsonl")
    done = guest.run(f"pcollect stat -e '{{{events(6)}}}' -- ./spin 1000", status=1)
    assert "i0" in done.stderr and "counters" in done.stderr


def test_a_group_that_loses_its_counters_later_is_split(guest):
    collector = Collector(guest, f"-a -I 100 -e {events(6)}")
    Collector(guest, f"-a -e {events(2, 'D')}", "holder.jsonl")
    collector.wait_for_row(event="i0", status="scaled")


def test_an_event_that_the_pmu_lacks_is_not_a_zero(guest):
    assert "cache-misses" in guest.run("pcollect stat -e cache-misses -- true", status=1).stderr
    report = json.loads(guest.run("pcollect check --json -e cache-misses", status=1).stdout)
    assert not report["ok"] and report["problems"]


def test_a_migrating_task_is_not_taken_for_multiplexed(arm64_two_cpus):
    guest = with_spin(arm64_two_cpus)
    moves = f"taskset 1 ./spin {TURNS}; taskset 2 ./spin {2 * TURNS}"
    rows = guest.stat(f"-A -e instructions:u -- sh -c '{moves}'")
    assert sums(rows, "cpu") == pytest.approx({0: 2 * TURNS, 1: 4 * TURNS}, rel=0.05)
    assert {row["status"] for row in rows} == {"ok"}


class TestAsOnAnyCorePmu(CorePmuTests):
    """So that what waits for real hardware is known to work."""

    LONG_TURNS = 200_000_000

    @pytest.fixture
    def pmu(self, arm64):
        return with_spin(arm64)


def test_verification_passes_in_every_way(arm64):
    need_arm_register_reads()
    sysctl = "/proc/sys/kernel/perf_user_access"
    try:
        checks = verification(arm64, f"echo 1 >{sysctl};")
    finally:
        arm64.run(f"echo 0 >{sysctl}")
    for way in "plain", "group", "multiplexed", "sampled", "registers":
        assert checks["instructions", way] == checks["cycles", way] == "ok", way


def test_verification_names_a_counter_that_is_two_percent_high(arm64):
    arm64.compile(Path(__file__).parents[1] / "programs/hardware/mock_pmu.c", "-shared", "-fPIC")
    done = arm64.run("ASAN_OPTIONS=$ASAN_OPTIONS:verify_asan_link_order=0 MOCK_PMU=overcounts "
                     "LD_PRELOAD=./mock_pmu pcollect check --verify", status=1)
    assert done.stderr == "pcollect: do not trust these counters here: instructions\n"
    assert "does not let programs read the registers" in done.stdout


def test_kinds_of_core_count_on_a_kernel_that_takes_no_pmu_in_a_generic_event(own_guest):
    """Linux 6.1 is such a kernel. Its one PMU is shown as two, each with one of the CPUs."""
    guest = with_spin(own_guest(harness.arm64, "6.1", cpus=2))
    guest.run("""
        devices=/sys/bus/event_source/devices
        for cpu in 0 1; do
            mkdir -p pmus/kind$cpu
            cat $devices/armv8*/type >pmus/kind$cpu/type
            echo $cpu >pmus/kind$cpu/cpus
        done
        mount --bind pmus $devices
    """)
    moves = f"-- sh -c 'taskset 1 ./spin {TURNS}; taskset 2 ./spin {2 * TURNS}'"
    for target in "", "-a":
        rows = guest.stat(f"{target} --per pmu -e instructions:u,cycles:u {moves}")
        counts = sums([row for row in rows if row["event"] == "instructions:u"], "pmu")
        assert counts == pytest.approx({"kind0": 2 * TURNS, "kind1": 4 * TURNS}, rel=0.05)
    (row,) = guest.stat(f"-e instructions:u {moves}")
    # The emulator can pause a CPU while the task moves, which is time on neither kind.
    assert row["status"] in ("ok", "scaled")
    assert row["value"] == pytest.approx(6 * TURNS, rel=0.05)
    guest.run(f"pcollect record -o samples.jsonl {moves}")
    samples = [row for row in guest.rows("samples.jsonl") if "ip" in row]
    assert {(row["event"], row["cpu"]) for row in samples} == {
        ("cycles@kind0", 0), ("cycles@kind1", 1)}
