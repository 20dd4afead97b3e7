"""The metrics of vendors' tables. The tables here are made up."""

import json

import pytest
from metrics_support import kernel_groups
from pytest import approx
from sources_support import configs, plan
from test_vendor_names import TABLES, built, event, write_tables  # noqa: F401

CPU, ATOM, MSR = 4, 8, 10
SLOTS = {(CPU, 0x400): 1000, (CPU, 0x8000): 300, (CPU, 0x8200): 100, (CPU, 0x8300): 600,
         (CPU, 0x8700): 450}
EVENTS = [event("A.ONE", "0x11"), event("A.TWO", "0x22", RetirementLatencyMean=2.5),
          event("UNC_M.READS", "0x05", Unit="iMC", ScaleUnit="64Bytes"),
          event("UNC_CHA_TOR_INSERTS.MISS", "0x35", Unit="CHA"),
          event("TOPDOWN.SLOTS", "0x00", UMask="0x04")]
COUNTS = {**SLOTS, (CPU, 0x11): 6, (CPU, 0x22): 2, (CPU, 0x1000011): 3, (MSR, 0): 4000,
          **{(box, 5): 10 for box in range(34, 38)}}


def metric(name, formula, **fields):
    return {"MetricName": name, "MetricExpr": formula, **fields}


def node(name, formula, group, threshold):
    return metric(name, formula, MetricGroup=group, MetricThreshold=threshold, ScaleUnit="100%")


TREE = [
    node("tma_backend_bound", r"topdown\-be\-bound / TOPDOWN.SLOTS", "TopdownL1;tma_L1_group",
         "tma_backend_bound > 0.2"),
    node("tma_core_bound", "tma_backend_bound - tma_memory_bound",
         "TopdownL2;tma_backend_bound_group", "tma_core_bound > 0.1 & tma_backend_bound > 0.2"),
    node("tma_fetch_latency", "A.ONE / TOPDOWN.SLOTS * 20", "TopdownL2;tma_frontend_bound_group",
         "tma_fetch_latency > 0.1 & tma_frontend_bound > 0.15"),
    node("tma_frontend_bound", r"topdown\-fe\-bound / 8000", "TopdownL1",
         "tma_frontend_bound > 0.15"),
    node("tma_memory_bound", r"topdown\-mem\-bound / TOPDOWN.SLOTS",
         "TopdownL2;tma_backend_bound_group", "tma_memory_bound > 0.2 & tma_backend_bound > 0.2"),
]


@pytest.fixture
def xeon(pcollect, fake):
    """Eight CPUs in two packages, with these metrics in Linux's layout."""
    def make(*metrics):
        write_tables(pcollect, {"events.json": EVENTS, "metrics.json": list(metrics)})
        return fake("intel-server", {"tsc_hz": 2000})
    return make


@pytest.mark.parametrize("formula, expected", [
    ("A.ONE / a.two - 1e-1", 2.9),
    (r"cpu@A.ONE\,cmask\=1@ + cpu@event\=0x22@", 40),
    ("d_ratio(A.ONE, 0 * A.TWO) + min(A.ONE, 1) + max(2, .5)", 3),
    ("A.ONE / duration_time", 24),
    ("UNC_M.READS / source_count(UNC_M.READS) / #num_packages", 10),
    (r"imc_0@cas_count_read\,umask\=0@", 20),
    ("NO.SUCH if has_event(NO.SUCH) | #has_pmem else A.TWO", 16),
    ("1 if #SMT_on & (#core_wide > 0) ^ 0 else 2", 1),
    ("A.ONE * A.TWO:R", 120),
    ("A.ONE / TSC", 0.0015),
    ("3 * TSC / 1e9 / duration_time", 6e-6),
    ("helper + 1", 49),
])
def test_a_formula_of_linux(xeon, formula, expected):
    machine = xeon(metric("it", formula), metric("helper", "A.ONE", ScaleUnit="100%"))
    assert machine.values("-a", *TABLES, "-ecs", "-M", "it", counts=COUNTS) == {
        "it": approx(expected)}


def test_a_sum_is_divided_by_the_units_of_its_own_scope(xeon):
    machine = xeon(metric("each", "UNC_M.READS / #num_packages"),
                   metric("mixed", "UNC_M.READS / A.ONE"))
    rows = machine.rows("-a", "--per-socket", *TABLES, "-M", "each,mixed", counts=COUNTS)
    assert [row["value"] for row in rows if "metric" in row] == [40, approx(40 / 24)] * 2
    for narrower in "-A", "-C0":
        assert machine.values("-a", narrower, *TABLES, "-M", "each,mixed")["mixed"] == "unsupported"


def test_a_formula_that_cannot_be_computed_is_listed_with_the_reason(pcollect, machine, xeon):
    reasons = {"NO.SUCH": "no.such: no such event", "A.ONE:R": "only sampling",
               r"cpu@A.ONE\,chip\=?@": "one chip or core at a time", "A.ONE % 2": "not understood",
               "#no_such": "no constant #no_such", "m6": "leads back", "m5": "leads back"}
    xeon(*[metric(f"m{n}", formula, MetricGroup="Odd ones") for n, formula in enumerate(reasons)],
         metric("other_revision", "1", Unit="iMC", Compat="v9", MetricGroup="Odd ones"))
    listed = json.loads(pcollect.run("list", "--json", "--sysfs", machine("intel-server"), *TABLES,
                                     "metrics", "odd_ones").stdout)
    assert len(listed) == len(reasons)
    for entry, words in zip(listed, reasons.values()):
        assert words in entry["reason"]


def test_a_built_in_name_comes_first_unless_the_case_or_the_plugin_is_named(xeon):
    machine = xeon(metric("ipc", "7"), metric("mine", "8", MetricGroup="Power"))
    assert machine.values(*TABLES, "-M", "ipc")["ipc"] != 7
    assert machine.values(*TABLES, "-M", "tables:ipc,Power") == {"ipc": 7, "mine": 8}


def test_parts_of_slots_get_their_leader_once(xeon):
    machine = xeon(*TREE)
    plan = machine.check("-a", *TABLES, "-M", "TopdownL1,TopdownL2")
    assert [event["attr"]["config"] for event in plan["events"]].count("0x400") == 1
    assert set.union(*kernel_groups(plan).values()) == {0}


def test_the_table_shows_a_tree_with_its_bottleneck(xeon):
    done = xeon(*TREE).run("stat", "-a", *TABLES, "-M", "TopdownL2,TopdownL1", counts=COUNTS)
    # The fetch latency is over 10%, but counts only if the frontend is over 15%.
    assert """
          60.00 %  tma_backend_bound    high
          15.00 %    tma_core_bound     high
          45.00 %    tma_memory_bound   high: the bottleneck
          10.00 %  tma_frontend_bound
          12.00 %    tma_fetch_latency
""" in done.stderr


def test_a_filter_goes_into_the_half_that_the_kernel_reads(pcollect, machine, xeon):
    xeon(metric("it", r"cha@UNC_CHA_TOR_INSERTS.MISS\,config1\=0x40433@"))
    events = plan(pcollect, machine("intel-server"), *TABLES, "-M", "it")
    assert configs(events)[0] == ("uncore_cha_0", 0x35, 0x4043300000000)


def test_each_kind_of_core_has_its_own_formula_and_clock(pcollect, fake):
    write_tables(pcollect, {"all.json": [
        event("A.ONE", "0x11", Unit="cpu_core"), event("A.ONE", "0x22", Unit="cpu_atom"),
        metric("busy", "cpu_core@A.ONE@ / TSC", Unit="cpu_core"),
        metric("busy", "2 * A.ONE / TSC", Unit="cpu_atom"),
        metric("twice", "2 * busy", Unit="cpu_atom")]})
    counts = {(CPU, 0x11): 50, (ATOM, 0x22): 10, (MSR, 0): 100}
    hybrid = fake("intel-hybrid", {"@msr/type": MSR})
    assert hybrid.values("-a", *TABLES, "-M", "busy,twice", counts=counts) == {
        "busy@cpu_core": 0.5, "busy@cpu_atom": 0.2, "twice@cpu_atom": 0.4}


@pytest.mark.parametrize("revision, expected", [(0, 100), (3, 200)])
def test_arm_has_standard_metrics_and_errata(pcollect, fake, revision, expected):
    write_tables(pcollect, {
        "mapfile.csv": "0x00000000410fd490,v1,n2,core\n",
        "common.json": [metric("stalled", "0", ScaleUnit="100%", MetricGroup="Stalls")],
        "n2/a.json": [{"ArchStdEvent": "stalled", "MetricExpr":
                       "STALL_SLOT / #slots * (2 if strcmp_cpuid_str(0x410fd493) else 1)"}]})
    arm = fake("arm-neoverse-n2", {
        "devices/system/cpu/cpu0/regs/identification/midr_el1": f"0x00000000410fd49{revision}",
        "@arm_dsu_0/type": 20, "@arm_dsu_0/cpumask": 0, "@arm_dsu_0/events/stall_slot": "config=1"})
    assert arm.values(*TABLES, "-M", "Stalls", counts={(8, 0x3f): 5}) == {"stalled": expected}


def perfmon(name, formula, events=(), constants=(), **fields):
    def aliased(names, aliases):
        return [{"Name": name, "Alias": alias} for name, alias in zip(names, aliases)]
    return {"MetricName": name, "LegacyName": f"metric_TMA_..{name}(%)", "Formula": formula,
            "Events": aliased(events, "abc"), "Constants": aliased(constants, "xyz"), **fields}


@pytest.fixture
def intel(pcollect, fake):
    def make(*metrics):
        write_tables(pcollect, {
            "mapfile.csv": "GenuineIntel-6-8F,V1,/events.json,core,,,\n"
                           "GenuineIntel-6-8F,V1,/metrics.json,metrics,,,\n"
                           "GenuineIntel-6-8F,V1,/latency.json,retire latency,,,\n",
            "events.json": {"Events": EVENTS}, "metrics.json": {"Metrics": list(metrics)},
            "latency.json": {"Data": {"A.ONE": {"MEAN": 1.25}}}})
        return fake("intel-server", {"tsc_hz": 2000})
    return make


PERFMON = [*TABLES, "--set", "plugin tables.cpu=GenuineIntel-6-8F-8"]


@pytest.mark.parametrize("entry, expected", [
    (perfmon("it", "a / b if a > = b else #NA", ["A.ONE:c1", "A.TWO"]), "unsupported"),
    (perfmon("it", "a / b if x > = 1 else #NA", ["A.ONE:c1", "A.TWO"], ["HYPERTHREADING_ON"]), 1.5),
    (perfmon("it", "a * b * x", ["A.ONE", "A.ONE:retire_latency"], ["20"]), 1200),
    (perfmon("it", "a[0] + b / x", ["UNC_M.READS", "UNC_M.READS:one_unit"], ["SOCKET_COUNT"]), 30),
    (perfmon("it", "x * y / DURATIONTIMEINSECONDS", [], ["CHAS_PER_SOCKET", "SYSTEM_TSC_FREQ"]),
     12000),
    (perfmon("it", "a / b", ["PERF_METRICS.RETIRING", "TOPDOWN.SLOTS:perf_metrics"]), 0.3),
    (perfmon("it", "a", ["TOPDOWN.SLOTS:percore"]), "unsupported"),
])
def test_a_formula_of_perfmon(intel, entry, expected):
    assert intel(entry).values("-a", *PERFMON, "-ecs", "-M", "it", counts=COUNTS) == {
        "it": expected}


def test_perfmons_modifiers_become_terms(intel):
    entry = perfmon("it", "a + b", ["A.ONE:c2:e1:i1:u0x30:SUP", "A.TWO:ocr_msr_val=0x10:USER"])
    events = intel(entry).check(*PERFMON, "-M", "it")["events"]
    assert configs(events) == [("cpu", 0x2843011), ("cpu", 0x22, 0x10)]
    assert events[0]["attr"]["exclude_user"] and events[1]["attr"]["exclude_kernel"]


def test_perfmons_tree_gets_linuxs_names(intel):
    def level(name, part, depth, threshold, **fields):
        return perfmon(name, "100 * a / b", [f"PERF_METRICS.{part}", "TOPDOWN.SLOTS"], Level=depth,
                       Category="TMA", UnitOfMeasure="percent", Threshold=threshold, **fields)

    aliased = {"Formula": "( a > 50 )",
               "ThresholdMetrics": [{"Alias": "a", "Value": "metric_TMA_..Backend_Bound(%)"}]}
    in_fractions = {
        "Formula": "metric_TMA_..Memory_Bound(%) >0.5 && metric_TMA_..Backend_Bound(%) >0"}
    machine = intel(level("Backend_Bound", "BACKEND_BOUND", 1, aliased),
                    level("Memory_Bound", "MEMORY_BOUND", 2, in_fractions,
                          ParentCategory="Backend_Bound"))
    assert """
          60.00 %  tma_backend_bound   high: the bottleneck
          45.00 %    tma_memory_bound
""" in machine.run("stat", "-a", *PERFMON, "-M", "TopdownL1,tma_backend_bound_group",
                   counts=COUNTS).stderr
