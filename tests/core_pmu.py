"""Tests that hold on any core PMU: a physical one, a hypervisor's or an emulated one.

The bounds allow for a program's own start, for an instruction more at each interrupt and fault, and
for other users of the counters. `pmu` runs shell scripts as a guest does, and has ./spin.
"""

import json

import pytest

TURNS = 50_000_000
MORE_THAN_FIT = 33


def verification(pmu, before=""):
    """The result of each check of a `check --verify` that passes, by counter and way."""
    report = json.loads(pmu.run(f"{before} pcollect check --verify --json").stdout)
    assert report["ok"]
    return {(check["counter"].split("@")[0], check["way"]): check["result"]
            for check in report["checks"]}


def copies(count):
    return ",".join(f"instructions/name=i{number}/u" for number in range(count))


def near(row, expected):
    """Whether it is as near as its status promises."""
    share = {"ok": 0.01, "scaled": 0.3}[row["status"]]
    return row["value"] == pytest.approx(expected, rel=share)


class CorePmuTests:
    LONG_TURNS: int  # enough for each of many kernel groups to get many turns at the counters

    def test_verification_passes(self, pmu):
        assert verification(pmu)["instructions", "plain"] == "ok"

    def test_a_command_and_its_children_are_counted(self, pmu):
        (row,) = pmu.stat(f"-e instructions:u -- sh -c './spin {TURNS} & ./spin {TURNS}; wait'")
        assert near(row, 4 * TURNS), row

    def test_the_cpus_add_up_to_the_whole(self, pmu):
        rows = pmu.stat(f"-A -e instructions:u -- ./spin {TURNS}")
        whole = {"value": sum(row["value"] or 0 for row in rows),
                 "status": "ok" if all(row["status"] == "ok" for row in rows) else "scaled"}
        assert near(whole, 2 * TURNS), rows

    def test_the_kernel_and_user_space_are_told_apart(self, pmu):
        if pmu.run("pcollect check -e instructions:k -- true", status=None).returncode:
            pytest.skip("may not count in the kernel")
        user, kernel = pmu.stat(f"-e instructions:u,instructions:k -- ./spin {TURNS}")
        assert near(user, 2 * TURNS) and 0 < kernel["value"] < TURNS

    def test_events_in_braces_count_the_same_stretch(self, pmu):
        first, second = pmu.stat(f"-e '{{{copies(2)}}}' -- ./spin {TURNS}")
        assert near(first, 2 * TURNS)
        assert second["value"] == pytest.approx(first["value"], rel=0.001)

    def test_braces_that_no_pmu_has_room_for_are_refused(self, pmu):
        done = pmu.run(f"pcollect stat -e '{{{copies(MORE_THAN_FIT)}}}' -- true", status=1)
        assert "cannot be counted together" in done.stderr

    def test_events_that_take_turns_are_scaled(self, pmu):
        def is_right():
            rows = pmu.stat(f"-e {copies(MORE_THAN_FIT)} -- ./spin {self.LONG_TURNS}")
            assert "scaled" in {row["status"] for row in rows}
            return all(row["status"] in ("ok", "scaled") and near(row, 2 * self.LONG_TURNS)
                       for row in rows)

        # A hypervisor can take the CPU away in one event's turn.
        assert any(is_right() for _ in range(3))

    def test_ipc_is_instructions_for_each_cycle(self, pmu):
        rows = pmu.stat(f"-M ipc -- ./spin {TURNS}")
        values = [row["value"] for row in rows
                  if row.get("metric", "").startswith("ipc") and row["value"] is not None]
        assert values and all(0.01 < value < 16 for value in values), rows

    def test_the_default_event_samples_the_loop(self, pmu):
        pmu.run(f"pcollect record -o samples.jsonl -- ./spin {2 * TURNS}")
        rows = [row for row in pmu.rows("samples.jsonl") if "ip" in row]
        weights = {}
        for row in rows:
            page = int(row["ip"], 16) >> 12
            weights[page] = weights.get(page, 0) + row["period"]
        assert len(rows) > 5 and max(weights.values()) > sum(weights.values()) / 2

    def test_the_most_precise_samples_can_always_be_had(self, pmu):
        if pmu.run("pcollect check -F 99 -e instructions -- true", status=None).returncode:
            pytest.skip("this PMU cannot sample")
        pmu.run("pcollect record -e cycles:P,instructions:P -o samples.jsonl -- ./spin 1000")
