"""Specs beyond perf's, where events are opened, and what is said about wrong ones."""

import shutil

import pytest
from sources_support import changed, configs, plan, refusal


@pytest.mark.parametrize("name, spec, expected", [
    ("intel-server", "cpu/mem-loads,ldlat=30/", [("cpu", 0x1cd, 30)]),
    ("intel-server", "cpu/ldlat=30,mem-loads/", [("cpu", 0x1cd, 30)]),
    ("intel-server", "cpu/event=0xc0,config=0xffff/", [("cpu", 0xffc0)]),
    ("intel-server", "msr:tsc", [("msr", 0)]),
    ("intel-server", "msr:r04", [("msr", 4)]),
    ("intel-server", "uncore_upi:r0f02", [(f"uncore_upi_{box}", 0xf02) for box in range(3)]),
    ("intel-server", "cha_1/event=1/", [("uncore_cha_1", 1)]),
    ("intel-server", "instructions/cmask=2/", [("cpu", 0x20000c0)]),
    ("intel-server", "*imc_*1/dclk/", [("uncore_imc_free_running_1", 0x10ff)]),
    ("intel-hybrid", "r1a8", [("cpu_atom", 0x1a8), ("cpu_core", 0x1a8)]),
    ("generic", "r0x1a8", [("cpu", 0x1a8)]),
    ("arm-neoverse", "r11", [("armv8_pmuv3_0", 0x11)]),
    ("s390", "instructions", [("cpum_cf", 1)]),
])
def test_encodings(pcollect, machine, name, spec, expected):
    assert sorted(configs(plan(pcollect, machine(name), "-e", spec))) == expected


@pytest.mark.parametrize("name, spec, expected", [
    ("intel-hybrid", "cycles", {"cpu_core": [0, 1, 2, 3], "cpu_atom": [4, 5, 6, 7]}),
    ("arm-big-little", "r08", {"armv8_cortex_a53": [0, 1], "armv8_cortex_a72": [2, 3]}),
    ("arm-neoverse", "arm_dsu/cycles/", {"arm_dsu_0": [0], "arm_dsu_1": [2]}),
    ("power9", "nest_mcs01_imc:r118", {"nest_mcs01_imc": [0, 2]}),
])
def test_each_pmu_counts_on_its_own_cpus(pcollect, machine, name, spec, expected):
    events = plan(pcollect, machine(name), "-a", "-e", spec)
    assert {event["pmu"]: event["cpus"] for event in events} == expected


def test_a_kind_of_core_that_is_all_offline_is_left_out(pcollect, machine):
    tree = changed(pcollect, machine("intel-hybrid"), {"@cpu_atom/cpus": ""})
    assert configs(plan(pcollect, tree, "-e", "cycles")) == [("cpu_core", 4 << 32)]
    assert "is online" in refusal(pcollect, tree, "-e", "cpu_atom/cycles/")


def test_unlike_units_that_share_a_name_are_not_added_up(pcollect, machine):
    events = plan(pcollect, machine("intel-server"), "-e", "c6-residency,cas_count_read")
    assert {event["name"] for event in events} == {
        "cstate_core/c6-residency/", "cstate_pkg/c6-residency/", "cas_count_read"}


def test_a_named_event_wins_over_a_raw_reading_of_its_name(pcollect, machine):
    tree = changed(pcollect, machine("intel-server"), {"@msr/events/read": "event=0x9"})
    assert configs(plan(pcollect, tree, "-e", "read,msr/read/,rdead")) == [
        ("msr", 9), ("msr", 9), ("cpu", 0xdead)]


def boxes(*names):
    return {f"@{name}/{file}": text for number, name in enumerate(names)
            for file, text in {"type": 50 + number, "cpumask": 0, "format/event": "config:0-15",
                               "events/cycle": "event=0xff"}.items()}


@pytest.mark.parametrize("pmus, settings, chosen", [
    (["uncore", "uncore_a_0"], [], ["uncore"]),
    (["uncore_a_0", "uncore_a_1", "power"], [], ["uncore_a_0", "uncore_a_1"]),
    (["arm_dsu_0"], [], ["arm_dsu_0"]),
    (["uncore_a_0", "uncore_b"], ["--set", "plugin uncore.default=uncore_b"], ["uncore_b"]),
])
def test_what_plain_uncore_means(pcollect, machine, pmus, settings, chosen):
    tree = changed(pcollect, machine("generic"), boxes(*pmus))
    events = plan(pcollect, tree, *settings, "-e", "ru0101,uncore:r0102,uncore:cycle")
    assert sorted(configs(events)) == [(pmu, code) for pmu in chosen for code in (255, 257, 258)]


@pytest.mark.parametrize("name, spec, status, words", [
    ("generic", "cylces", 2, "did you mean 'cycles'?"),
    ("generic", "Branch-misses", 2, "did you mean 'branch-misses'?"),
    ("generic", "iTLB-stores", 2, "no such operation"),
    ("generic", "ru01", 1, "no uncore PMU"),
    ("generic", "sched:sched_swich", 2, "did you mean 'sched:sched_switch'?"),
    ("generic", "kernel:sched_switch", 2, "did you mean 'sched:sched_switch'?"),
    ("generic", "sched:sched-switch", 2, "did you mean 'sched:sched_switch'?"),
    ("generic", "uncore_imc:clockticks", 2, "no tracepoint system or PMU 'uncore_imc'"),
    ("generic", "sched:x*", 2, "no tracepoint matches"),
    ("generic", "kprobe:vfs_read", 1, "no kprobe PMU"),
    ("generic", "ftrace:function", 1, "no function tracer"),
    ("generic", "mem:0x10/0", 2, "length"),
    ("intel-server", "sched:sched_switch", 1, "no kernel/tracing/events"),
    ("intel-server", "ru0101", 2, "uncore_cha, uncore_iio, uncore_iio_free_running, uncore_imc,"),
    ("intel-server", "tx-abrot", 2, "did you mean 'tx-abort'?"),
    ("intel-server", "msr:tcs", 2, "did you mean 'tsc'?"),
    ("intel-server", "uncore_imx/clockticks/", 2, "did you mean 'uncore_imc'?"),
    ("intel-server", "cpu/evnt=1/", 2, "did you mean 'event'?"),
    ("intel-server", "cpu/umask=256/", 2, "the most is 0xff"),
    ("intel-server", "cpu/event=1,event=2/", 2, "given twice"),
    ("intel-server", "cpu/name=a,name=b/", 2, "given twice"),
    pytest.param("intel-server", f"cpu/name={'x' * 4000},evnt=1/", 2, "'event'?", id="long"),
    ("intel-server", "topdown-retiring", 1, "count slots too"),
    ("intel-server", "slots,topdown-retiring:u", 1, "with the same modifiers"),
    ("intel-server", "slots,{cycles,r8000}", 1, "in any braces that it is in"),
    ("intel-server", "mem:0x10:rx", 2, "access is r, w, rw or x"),
    ("intel-server", "cpu/tx-abort,tx-commit/", 2, "both events"),
    ("intel-server", "cpu/event=-1/", 2, "not '-1'"),
    ("intel-server", "kretprobe:vfs_read+4", 2, "no offset"),
    ("intel-server", "uprobe:libc", 2, "a file and a function"),
    ("power9", "hv_24x7/CPM_CCYC/", 2, "needs a value for domain, core"),
])
def test_a_wrong_spec_is_explained(pcollect, machine, name, spec, status, words):
    assert words in refusal(pcollect, machine(name), "-e", spec, status=status)


@pytest.mark.parametrize("path, text", [
    ("format/event", "config:0-64"), ("format/event", "config:7-0"), ("format/event", "config:"),
    ("format/event", "config9:0-7"), ("format/event", "config:0-7,"), ("type", "many"),
    ("events/energy-pkg", "event=two"), ("events/energy-pkg", "umask=1"),
    ("events/energy-pkg.scale", "1,5"), ("events/energy-pkg.scale", "-1"),
])
def test_a_broken_sysfs_file_gives_no_event(pcollect, machine, path, text):
    tree = changed(pcollect, machine("amd-zen4"), {f"@power/{path}": text})
    message = refusal(pcollect, tree, "-e", "power/energy-pkg/", status=1)
    assert "'power'" in message or "'two'" in message
    assert pcollect.run("list", "--sysfs", tree, "--names", "energy").stdout == ""


def test_a_sysfs_file_that_is_too_large_is_named(pcollect, machine):
    tree = changed(pcollect, machine("generic"), {"@cpu/format/event": "1" * 30000})
    message = refusal(pcollect, tree, "-e", "cpu/event=1/", status=1)
    assert "cpu/format/event in sysfs is larger than the limit of 24 KiB" in message


def test_a_machine_without_a_pmu_says_so(pcollect, machine):
    tree = changed(pcollect, machine("generic"), {})
    shutil.rmtree(tree / "bus/event_source/devices/cpu")
    assert "no hardware PMU" in refusal(pcollect, tree, "-e", "cpu/event=0x3c/", status=1)
    assert "cycles" not in pcollect.run("list", "--sysfs", tree, "--names").stdout


def test_topdown_events_share_a_kernel_group_with_slots(pcollect, machine):
    events = plan(pcollect, machine("intel-hybrid"), "-e", "topdown-retiring,cycles,slots")
    group = {(event["name"], event["pmu"]): event["kernel_group"] for event in events}
    assert group["topdown-retiring", "cpu_core"] == group["slots", "cpu_core"]
    assert group["topdown-retiring", "cpu_core"] != group["cycles", "cpu_core"]
    assert group["topdown-retiring", "cpu_atom"] == group["cycles", "cpu_atom"]


def test_only_a_number_or_an_address_tells_boxes_apart(pcollect, machine):
    names = ["uncore_d2d_0", "uncore_d2d_1", "uncore_dda", "smmu_fffee", "smmu_a1", "smmu_1f000"]
    tree = changed(pcollect, machine("generic"), boxes(*names))
    assert pcollect.run("list", "--sysfs", tree, "--names", "/cycle/").stdout.split() == [
        "smmu/cycle/", "smmu_a1/cycle/", "uncore_d2d/cycle/", "uncore_dda/cycle/"]
    assert len(plan(pcollect, tree, "-e", "smmu/cycle/")) == 2
