"""Counts split by where they happened, on two packages of two cores."""

import pytest

from collector import TICK, WRITES, sums, writes

ON_EACH_CPU = "; ".join(writes(10 ** cpu, cpu) for cpu in range(4))


@pytest.mark.parametrize("target", ["-a", ""], ids=["system", "command"])
@pytest.mark.parametrize("per, keys, expected", [
    ("cpu", ["cpu"], {0: 1, 1: 10, 2: 100, 3: 1000}),
    ("core", ["package", "core"], {(0, 0): 1, (0, 1): 10, (1, 0): 100, (1, 1): 1000}),
    ("die", ["package", "die"], {(0, 0): 11, (1, 1): 1100}),
    ("package", ["package"], {0: 11, 1: 1100}),
    ("node", ["node"], {0: 11, 1: 1100}),
])
def test_each_key_splits_the_count(x86, target, per, keys, expected):
    rows = x86.stat(f"{target} --per {per} {WRITES} -- sh -c '{ON_EACH_CPU}'")
    assert sums(rows, *keys) == expected
    assert {row["status"] for row in rows} == {"ok"}


def test_a_package_is_chosen_by_number(x86):
    (row,) = x86.stat(f"--package 1 {WRITES} -- sh -c '{ON_EACH_CPU}'")
    assert row["value"] == 1100


def test_per_pmu_and_node(x86):
    rows = x86.stat("-a --per pmu,node -e uncore_test/cycle/ -- ls")
    assert sums(rows, "pmu", "node") == {("uncore_test_0", 0): 255, ("uncore_test_1", 0): 510,
                                         ("uncore_test_0", 1): 510, ("uncore_test_1", 1): 1020}


@pytest.mark.parametrize("cpus, expected", [("1", 255), ("0,1", 255), ("3", 510), ("1,2", 765)])
def test_a_cpu_stands_for_its_package_once(x86, cpus, expected):
    assert [row["value"] for row in x86.stat(f"-C {cpus} -e uncore:cycle -- ls")] == [expected]


def test_a_metric_joins_a_shared_unit_and_the_cpus_of_its_package(x86):
    x86.write("metric.ini", """
        [group all]
        events = box, calls
        target = system
        per = package
        [event box]
        spec = uncore/event=1/
        [event calls]
        spec = syscalls:sys_enter_write
        filter = count == 1 && fd == 1
        [metric ratio]
        group = all
        expr = box / calls
        [output log]
        format = jsonl
        path = counts.jsonl
    """)
    x86.run(f"pcollect -c metric.ini -- sh -c '{ON_EACH_CPU}; echo 1100 >{TICK}'")
    assert sums([row for row in x86.rows() if "metric" in row], "package") == {0: 100, 1: 2}
