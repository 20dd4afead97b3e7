"""Named metrics: the built-in sets, a plugin's, and a group's own beside them."""

import json
import os
from pathlib import Path

import pytest
from metrics_support import kernel_groups, own
from pytest import approx
from sources_support import refusal

MACHINES = sorted(path.stem for path in (Path(__file__).parent / "../fixtures/machines").iterdir())
CPU, ATOM, ARM = 4, 8, 8
CYCLES, INSTRUCTIONS = 0x3c, 0xc0
FOUR = ["retiring", "bad_speculation", "frontend_bound", "backend_bound"]
SLOTS = {(CPU, 0x400): 1000, (CPU, 0x8000): 400, (CPU, 0x8100): 100, (CPU, 0x8200): 200,
         (CPU, 0x8300): 300}


def four(*percents, suffix=""):
    return {name + suffix: approx(percent) for name, percent in zip(FOUR, percents)}


# ---- One config for every machine ----

# The PMU and config of one event that only this machine's formula has, by metric.
OWN_EVENTS = {
    "amd-zen4": {"smt_contention": ("cpu", 0x1000060a0), "read_bandwidth": ("amd_umc_2", 0x10a),
                 "package_power": ("power", 2)},
    "arm-neoverse": {"memory_bandwidth": ("arm_cmn_0", 0xd0005)},
    "arm-neoverse-n2": {"frontend_bound": ("armv8_pmuv3_0", 0x3e),
                        "memory_bandwidth": ("arm_cmn_0", 0xd0200)},
    "intel-hybrid": {"retiring@cpu_core": ("cpu_core", 0x8000),
                     "retiring@cpu_atom": ("cpu_atom", 0xc2), "cores_power": ("power", 1),
                     "read_bandwidth": ("uncore_imc_free_running_1", 0x20ff)},
    "intel-server": {"frontend_bound": ("cpu", 0x10ad), "memory_power": ("power", 3),
                     "read_bandwidth": ("uncore_imc_3", 0xcf05)},
    "intel-skylake": {"frontend_bound": ("cpu", 0x19c), "package_power": ("power", 2),
                      "write_bandwidth": ("uncore_imc_1", 0xc04)},
    "intel-xeon-6": {"retiring": ("cpu", 0x8000), "package_power": ("power", 2),
                     "read_bandwidth": ("uncore_imc_1", 0xcf06)},
}


@pytest.mark.parametrize("name", MACHINES)
def test_one_config_plans_on_every_machine_with_its_own_events(pcollect, machine, name):
    config = pcollect.write("all.ini", "[group]\nmetrics = ipc, topdown, memory_bandwidth, power\n")
    done = pcollect.run("check", "--json", "--sysfs", machine(name), "-c", config)
    plan = json.loads(done.stdout)
    metrics = {metric["name"]: metric for metric in plan["metrics"]}
    assert metrics["ipc"]["events"] == ["instructions", "cycles"]
    for metric, (pmu, code) in OWN_EVENTS.get(name, {}).items():
        assert [event for event in plan["events"] if event["name"] in metrics[metric]["events"] and
                (event["pmu"], int(event["attr"].get("config", "0"), 0)) == (pmu, code)], metric
    lacking = [metric for metric in plan["metrics"] if metric["status"] != "ok"]
    assert all(metric["reason"] and not metric["events"] for metric in lacking)
    assert name in OWN_EVENTS or len(lacking) == len(metrics) - 1


# ---- The built-in formulas ----

def generation(name, pmus=("cpu",)):
    return {f"@{pmu}/caps/pmu_name": name for pmu in pmus}


@pytest.mark.parametrize("name, more, expected", [
    ("sapphire_rapids", {(CPU, 0x10ad): 50}, four(40, 15, 15, 30)),
    ("icelake", {(CPU, 0x100d): 50, (CPU, 0x104010d): 4}, four(40, 13, 15, 32)),
    ("one_of_the_future", {}, four(40, 10, 20, 30)),
])
def test_topdown_from_ice_lake_on(fake, name, more, expected):
    assert fake("intel-server", generation(name)).values("--topdown",
                                                         counts={**SLOTS, **more}) == expected


@pytest.mark.parametrize("flags, files, expected", [
    # Whole cores: both threads see the core's cycles, and its recovery.
    (["-a"], {}, four(25, 10, 20, 45)),
    # One thread, alone for half of its time, has three quarters of the slots.
    ([], {}, four(100 / 3, 40 / 3, 80 / 3, 80 / 3)),
    (["-a"], {"devices/system/cpu/online": "0-1"}, four(25, 7, 20, 48)),
])
def test_topdown_on_skylake_shares_slots_between_threads(fake, flags, files, expected):
    counts = {(CPU, CYCLES): 500, (CPU, 0x20003c): 1000, (CPU, 0x23c): 10, (CPU, 0x13c): 20,
              (CPU, 0x2c2): 500, (CPU, 0x10e): 600, (CPU, 0x20010d): 50, (CPU, 0x10d): 10,
              (CPU, 0x19c): 400}
    assert fake("intel-skylake", files).values("--topdown", *flags, counts=counts) == expected


@pytest.mark.parametrize("name, small, big", [
    ("alderlake_hybrid", four(12, 52, 16, 20), four(40, 15, 15, 30)),
    ("meteorlake_hybrid", four(5, 15, 40 / 3, 50 / 3), four(40, 15, 15, 30)),
    ("lunarlake_hybrid", four(25, 11.25, 30, 35), four(40, 10, 20, 30)),
])
def test_each_kind_of_core_has_its_own_topdown(fake, name, small, big):
    counts = {**SLOTS, (CPU, 0x10ad): 50, (ATOM, CYCLES): 100, (ATOM, 0xc2): 60, (ATOM, 0x71): 80,
              (ATOM, 0x74): 100, (ATOM, 0x72): 30, (ATOM, 0x73): 90, (ATOM, 0x2c2): 200,
              (ATOM, 0x19c): 240, (ATOM, 0x2a4): 280}
    hybrid = fake("intel-hybrid", generation(name, ["cpu_core", "cpu_atom"]))
    assert hybrid.values("--topdown", counts=counts) == {
        f"{metric}@{pmu}": value for pmu, values in (("cpu_atom", small), ("cpu_core", big))
        for metric, value in values.items()}


@pytest.mark.parametrize("cpu, width", [("AuthenticAMD-25-11-1", 6), ("AuthenticAMD-26-2-1", 8)])
def test_topdown_on_zen(fake, cpu, width):
    counts = {(CPU, CYCLES): 100, (CPU, 0xc1): 30 * width, (CPU, 0x7aa): 35 * width,
              (CPU, 0x1000001a0): 15 * width, (CPU, 0x100001ea0): 40 * width,
              (CPU, 0x1000060a0): 10 * width}
    assert fake("amd-zen4", {"cpuid": cpu}).values("--topdown", counts=counts) == {
        **four(30, 5, 15, 40), "smt_contention": approx(10)}


@pytest.mark.parametrize("midr, expected", [
    (0x410fd490, four(45, 19, 9, 27)),  # N2 r0p0 counts one stall too many in each cycle
    (0x410fd493, four(30, 14, 29, 27)),
    (0x411fd401, four(46.875, 19.625, 14.75, 18.75)),  # V1
    (0x410fd4f0, four(46.875, 19.625, 17.75, 15.75)),  # V2
    (0x410fd840, four(52.5, 22.5, 10, 15)),  # V3
    (0x413fd0c1, dict.fromkeys(FOUR, "unsupported")),  # N1
])
def test_topdown_on_neoverse(fake, midr, expected):
    counts = {(CPU, CYCLES): 100, (ARM, 0x3f): 300, (ARM, 0x3e): 150, (ARM, 0x3d): 150,
              (ARM, 0x3a): 30, (ARM, 0x3b): 40, (ARM, 0x10): 1, (ARM, 0x8162): 5}
    arm = fake("arm-neoverse-n2",
               {"devices/system/cpu/cpu0/regs/identification/midr_el1": f"{midr:#018x}"})
    assert arm.values("--topdown", "-e", "cs", counts=counts) == expected


MIB = 16384  # transfers
OLD_XEON_6 = {"cpuid": "GenuineIntel-6-AD-1", **generation("sapphire_rapids")}


@pytest.mark.parametrize("name, files, counts, expected", [
    ("intel-skylake", {}, {(20, 0x304): MIB, (21, 0x304): 2 * MIB, (20, 0xc04): 0,
                           (21, 0xc04): MIB}, (3, 1)),
    ("intel-xeon-6", {}, {(box, code): count * MIB for box in (20, 21) for code, count in
                          {0xcf05: 1, 0xcf06: 2, 0xf005: 4, 0xf006: 8}.items()}, (3, 12)),
    # An older kernel names only the first half of each channel.
    ("intel-skylake", OLD_XEON_6, {(box, code): count * MIB for box in (20, 21) for code, count in
                                   {0xcf05: 1, 0xcf06: 2, 0xf005: 4, 0xf006: 8}.items()}, (6, 24)),
    ("amd-zen4", {}, {(box, code): count * MIB for box in (14, 15, 16) for code, count in
                      {0x10a: 2, 0x20a: 4}.items()}, (3, 6)),
])
def test_memory_bandwidth_is_in_mebibytes_on_every_vendor(fake, name, files, counts, expected):
    assert fake(name, files).values("-a", "-M", "memory_bandwidth", counts=counts) == {
        "read_bandwidth": expected[0], "write_bandwidth": expected[1],
        "memory_bandwidth": sum(expected)}


def test_a_mesh_counts_requests_without_their_retries(fake):
    counts = {(12, 0xd0200): 9 * MIB, (12, 0xc0200): MIB}
    assert fake("arm-neoverse-n2").values("-a", "-M", "memory_bandwidth",
                                          counts=counts) == {"memory_bandwidth": 4}


def test_power_and_frequency(fake):
    counts = {(11, 2): 100 << 32, (11, 3): 10 << 32, (10, 1): 300, (10, 2): 200,
              (CPU, CYCLES): 1500, (1, 0): 1000}
    assert fake("intel-skylake").values("-a", "-M", "power,frequency", counts=counts) == {
        "package_power": 100, "cores_power": "unsupported", "memory_power": 10,
        "average_frequency": 1.5, "busy_frequency": approx(3.15)}


def test_arm_counts_retired_branches_by_its_own_names(fake):
    counts = {(ARM, 0x21): 200, (ARM, 0x22): 10, (CPU, INSTRUCTIONS): 1000}
    assert fake("arm-neoverse-n2").values("-M", "branches", counts=counts) == {
        "branch_miss_ratio": 5, "branch_misses_per_1000_instructions": 10}


def test_each_d_adds_detail_to_the_usual_events(fake):
    server = fake("intel-server")
    names = [{row.get("event") or row["metric"] for row in server.rows(flag)}
             for flag in ("-d", "-dd")]
    assert {"task-clock", "ipc", "L1-dcache-loads", "LLC-load-misses", "l1d_miss_ratio"} < names[0]
    assert {"dTLB-loads", "L1-icache-load-misses", "iTLB-load-misses"} < names[1] - names[0]


def test_the_table_marks_each_kinds_bottleneck(fake):
    counts = {**SLOTS, (CPU, 0x10ad): 0, (ATOM, CYCLES): 100, (ATOM, 0xc2): 50, (ATOM, 0x71): 300,
              (ATOM, 0x74): 100}
    assert """
          10.00 %  retiring@cpu_atom
          10.00 %  bad_speculation@cpu_atom
          60.00 %  frontend_bound@cpu_atom   high: the bottleneck
          20.00 %  backend_bound@cpu_atom    high
          40.00 %  retiring@cpu_core
          10.00 %  bad_speculation@cpu_core
          20.00 %  frontend_bound@cpu_core   high
          30.00 %  backend_bound@cpu_core    high: the bottleneck
""" in fake("intel-hybrid").run("stat", "-a", "--topdown", counts=counts).stderr


# ---- Counted together ----

def test_metrics_share_events_while_they_fit(fake):
    plan = fake("amd-zen4").check("-e", "cycles", "-M", "ipc,branches")
    assert [event["name"] for event in plan["events"]] == [
        "cycles", "instructions", "branch-misses", "branch-instructions"]
    assert {event["kernel_group"] for event in plan["events"]} == {0}


@pytest.mark.parametrize("counters", [2, 3, 4])
def test_each_metric_has_a_kernel_group_however_few_the_counters(fake, counters):
    zen = fake("amd-zen4", {"cpuid": "AuthenticAMD-25-11-1"})
    flags = ["-M", "ipc,branches,caches,frontend_bound,retiring"]
    plan = zen.check(*flags, counters=counters)
    assert {len(groups) for groups in kernel_groups(plan).values()} == {1}
    assert any("#2" in event["name"] for event in plan["events"])
    assert zen.values(*flags, counters=counters) == zen.values(*flags)


def test_a_metric_with_too_many_events_takes_turns_and_says_so(fake):
    done = fake("intel-skylake").run("stat", "-a", "-M", "backend_bound", counters=2)
    assert "metric backend_bound: its events do not fit the counters together" in done.stderr


@pytest.mark.parametrize("listed", ["cs", "slots", "slots,topdown-heavy-ops,topdown-fe-bound",
                                    "{slots,topdown-retiring}"])
def test_topdown_has_one_leader_beside_the_groups_own_events(fake, listed):
    server = fake("intel-server")
    plan = server.check("-e", listed, "--topdown")
    assert {event["status"] for event in plan["events"]} == {"ok"}
    assert len(set.union(*kernel_groups(plan).values())) == 1
    assert server.values("-e", listed, "--topdown",
                         counts={**SLOTS, (CPU, 0x10ad): 50}) == four(40, 15, 15, 30)


# ---- Scopes and kinds of core ----

def test_a_metric_is_in_the_rows_that_have_its_events(fake):
    rows = fake("intel-hybrid").rows("-a", "-A", "-M", "retiring,package_power,memory_power")
    where = {}
    for row in rows:
        where.setdefault((row.get("metric"), row["status"]), []).append(row.get("cpu"))
    del where[None, "ok"]
    assert where == {("retiring@cpu_core", "ok"): [0, 1, 2, 3], ("package_power", "ok"): [0],
                     ("retiring@cpu_atom", "ok"): [4, 5, 6, 7],
                     ("memory_power", "unsupported"): [None]}


def test_a_shared_unit_cannot_follow_a_command(fake):
    rows = {row.get("metric"): row for row in fake("intel-server").rows("-M", "ipc,package_power")}
    assert rows["ipc"]["status"] == "ok" and "-a" in rows["package_power"]["reason"]


HYBRID = {**SLOTS, (CPU, INSTRUCTIONS): 100, (ATOM, INSTRUCTIONS): 900, (ATOM, 0xc2): 7000,
          (CPU, 0x20d1): 10, (CPU, CYCLES): 50, (ATOM, CYCLES): 450, (1, 0): 25}


@pytest.mark.parametrize("target", [["-a"], []])
def test_an_own_ratio_takes_only_the_cores_that_all_its_events_are_on(fake, target):
    events = "slots,topdown-retiring,instructions,cycles,cpu-clock,cpu_core/r20d1,name=l3/"
    rows = fake("intel-hybrid").rows("-e", events, *target, counts=HYBRID, *own(
        useful="topdown-retiring / slots", misses="l3 / instructions", ipc="instructions / cycles",
        rate="l3 / cpu-clock", twice="2 * misses"))
    values = {row.get("metric") or row["event"]: row["value"] for row in rows}
    assert {row["status"] for row in rows} == {"ok"}
    assert {row["metric"]: row["value"] for row in rows if "metric" in row} == {
        "useful@cpu_core": 0.4, "misses@cpu_core": 0.1, "ipc": 2, "rate@cpu_core": 0.4,
        "twice@cpu_core": 0.2}
    assert (values["instructions"], values["instructions@cpu_core"]) == (4000, 400)


def test_kinds_are_compared_on_purpose_and_chosen_cpus_mix_nothing(fake):
    hybrid = fake("intel-hybrid")
    events = "-ecycles,cpu_core/cycles/,cpu_atom/instructions/"
    assert hybrid.values("-a", events, counts=HYBRID, *own(
        share="cpu_core/cycles/ / cycles", odd="cpu_atom/instructions/ / cpu_core/cycles/")) == {
            "share": 0.1, "odd": 18}
    assert hybrid.values("-C0-3", "-eslots,cycles", *own(width="slots / cycles"),
                         counts=HYBRID) == {"width": 20}


def test_an_own_metric_of_named_ones_has_each_of_their_kinds(fake):
    values = fake("intel-hybrid").values("-a", "-M", "retiring,ipc", counts=HYBRID, *own(
        both="retiring * instructions", big="retiring@cpu_core / 100"))
    assert values["both@cpu_core"] == approx(40 * 400) and values["big"] == approx(0.4)
    assert values["both@cpu_atom"] == approx(values["retiring@cpu_atom"] * 3600)


# ---- A group's own expressions ----

def test_constants_are_the_machines(fake):
    names = "num_cpus num_cpus_online num_cores num_dies num_packages SMT_on core_wide has_pmem"
    values = fake("intel-server", {"devices/system/cpu/online": "0-6"}).values(
        "-a", "-ecs", *own(**{f"c_{name}": f"#{name}" for name in names.split()}, slots="#slots"))
    assert list(values.values()) == [8, 7, 4, 2, 2, 1, 1, 0, "unsupported"]


def test_a_constant_in_a_file_is_no_comment(fake, pcollect):
    pcollect.write("a.ini", """[group]
        events = cs
        target = system
        [metric a]
        expr = #num_cores * 10 + #num_packages #num_dies would do as well
        [metric b]
        expr = 100 * # a comment
        # another
            #num_cores + #any
            (1 if #smt_on and #Core_Wide else 2)
        #num_cores is a comment here
        [output]
        path = counts.jsonl
    """)
    printed = pcollect.write("b.ini", pcollect.run("-c", "a.ini", "--print-config").stdout)
    for config in "a.ini", printed:
        fake("intel-server").run("-c", config)
        assert [row["value"] for row in pcollect.rows()[-2:]] == [42, 401]
    pcollect.write("c.ini", "[group]\nevents = cs\n[metric a]\nexpr = cs / #num_pakages\n")
    assert "did you mean 'num_packages'?" in pcollect.run("check", "-c", "c.ini", status=2).stderr


@pytest.mark.skipif(os.uname().machine != "x86_64", reason="needs a time-stamp counter")
@pytest.mark.root
def test_the_rate_of_the_time_stamp_counter_is_measured(pcollect):
    if not Path("/sys/bus/event_source/devices/msr/events/tsc").exists():
        pytest.skip("needs the msr PMU")
    rows = pcollect.stat("-C0", "-e{cpu-clock,msr/tsc/}", "--duration=200ms",
                         *own(error="msr/tsc/ / cpu-clock * 1e9 / #system_tsc_freq"))
    assert rows[-1]["value"] == approx(1, abs=0.01)


def test_metrics_use_each_other_in_any_order(pcollect):
    rows = pcollect.stat("-e", "page-faults", *own(
        c="b + a if has_event(page-faults) and a > 0 else -1", a="page-faults", b="2 * a"), "true")
    values = {row.get("metric"): row["value"] for row in rows}
    assert values["c"] == 3 * values[None] > 0


@pytest.mark.parametrize("flags, status, words", [
    (["-M", "topdwon"], 2, "-M: topdwon: no such metric or set; did you mean 'topdown'?"),
    (["-ecs", "--set", "group check.metrics="], 2, "'metrics' has no value"),
    (["-M", "power"], 1, "package_power: this machine shows no RAPL counter"),
    (["-M", "ipc", "-F", "99"], 2, "a metric needs a group that counts"),
    (["-ecs", *own(a="b + 1", b="a")], 2, "metric b: it uses a, which leads back to it"),
    (["-ecs", *own(a="#num_pakages")], 2, "did you mean 'num_packages'?"),
    (["-ecs", *own(**{f"m{n}": f"m{n + 1}" for n in range(40)}, m40="1")], 2, "limit of 32"),
    (["-ecs", *own(m0="cs", **{f"m{n + 1}": f"m{n} + m{n}" for n in range(30)})], 2,
     "limit of 4194304 terms"),
])
def test_what_cannot_be_done_is_explained(pcollect, machine, flags, status, words):
    assert words in refusal(pcollect, machine("generic"), *flags, status=status)


def test_an_optional_group_goes_on_without_any_metric(pcollect):
    rows = pcollect.stat("--optional", "-M", "no_such", "true")
    assert [(row["metric"], row["status"]) for row in rows] == [("no_such", "unsupported")]


def test_an_event_that_a_named_metric_cannot_bring_here_is_no_config_error(fake, pcollect, machine):
    flags = "-ecs", "-M", "package_power", *own(each='"power/energy-pkg/" / cs')
    rows = {row.get("metric"): row for row in fake("generic").rows("-a", *flags)}
    assert rows["each"]["status"] == "unsupported" and "no RAPL counter" in rows["each"]["reason"]
    assert "the group has no event 'cylces'" in refusal(
        pcollect, machine("generic"), "-M", "ipc", *own(typo="cylces"))


def test_an_own_metric_stands_in_for_a_named_one(fake):
    assert fake("generic").values("-ecs", "-M", "ipc", *own(ipc="7")) == {"ipc": 7}


def test_check_names_each_metrics_events_or_what_it_lacks(pcollect, machine):
    text = pcollect.run("check", "--sysfs", machine("amd-zen4"), "-M", "ipc,memory_power").stdout
    assert "ipc           from: instructions, cycles\n" in text
    assert "memory_power  unsupported: this machine shows no RAPL counter for the memory\n" in text


def test_list_has_what_can_be_computed_and_then_why_not(pcollect, machine):
    flags = ["list", "--sysfs", machine("amd-zen4"), "metrics"]
    here, elsewhere = pcollect.run(*flags).stdout.split("not on this machine:\n")
    assert "The power that the packages draw [W] sets: power\n" in here
    assert "memory_power" in elsewhere and "memory_power" not in here
    assert [(metric["name"], "reason" in metric) for metric in json.loads(
        pcollect.run(*flags, "--json", "frequency").stdout)] == [("average_frequency", False),
                                                                 ("busy_frequency", True)]
    assert pcollect.run(*flags, "--names", "ipc").stdout == "ipc\n"
    assert pcollect.run(*flags, "--names", "package_*").stdout == "package_power\npower\n"


# ---- A plugin's ----

def test_the_example_plugin_ships_metrics(pcollect, build):
    plugin = next(build.rglob("paging.so"))
    rows = pcollect.stat("--plugin", plugin, "-M", "paging,fault_rate_per_cpu", "true")
    values = {(row.get("metric") or row["event"]).removesuffix(":u"): row["value"] for row in rows}
    assert values["major_fault_ratio"] == approx(
        100 * values["major-faults"] / values["page-faults"])
    assert values["fault_rate"] == approx(os.cpu_count() * values["fault_rate_per_cpu"])
    assert "3 listed" in pcollect.run("check", "--plugin", plugin).stdout


def test_only_a_run_that_names_a_metric_loads_formulas(pcollect):
    def loaded(*flags):
        return pcollect.run("stat", "-ecs", *flags, "sh", "-c", "cat /proc/$PPID/maps").stdout

    assert "metrics.so" not in loaded(*own(a="cs"))
    assert "metrics.so" in loaded("-M", "ipc") and "tables.so" not in loaded("-M", "ipc")


def test_prometheus_helps_with_the_description(fake, pcollect):
    fake("intel-hybrid").run("stat", "-a", "-M", "retiring", "-o", "out.prom", counts=SLOTS)
    assert ("# HELP pcollect_retiring_cpu_core Latest value of retiring@cpu_core, in parts of 1. "
            "Slots that did work which counted\n") in (pcollect.directory / "out.prom").read_text()
