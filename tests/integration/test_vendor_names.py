"""Vendors' event names, from JSON tables and from libpfm4. The tables here are made up."""

import json
import os
import subprocess

import pytest
from sources_support import changed, configs, plan, refusal

TABLES = ["--set", "plugin tables.directory=tables"]


@pytest.fixture(autouse=True)
def built(build, request):
    plugin = "pfm" if "libpfm4" in request.node.name else "tables"
    if not list(build.glob(f"lib*/pcollect/on-demand/{plugin}.so")):
        pytest.skip(f"the {plugin} plugin was not built")


def event(name, code, **fields):
    return {"EventName": name, "EventCode": code, **fields}


def write_tables(pcollect, files):
    for path, content in files.items():
        text = content if isinstance(content, str) else json.dumps(content)
        pcollect.write(f"tables/{path}", text)


@pytest.fixture
def perfmon(pcollect):
    core = [
        event("A.PLAIN", "0xA3", UMask="0x14", CounterMask="20", Invert="1", EdgeDetect="0",
              MSRIndex="0x00", BriefDescription="Plain."),
        event("A.OFFCORE", "0x2A,0x2B", UMask="0x01", MSRIndex="0x1a6,0x1a7", MSRValue="0x10001"),
        event("INST_RETIRED.ANY", "0x00", UMask="0x01", Counter="Fixed counter 0"),
        event("A.ANY_THREAD", "0x3c", AnyThread="1"),
    ]
    uncore = [
        event("UNC_UPI.WIDE", "0x04", Unit="UPI LL", UMask="0x0e", UMaskExt="0x100"),
        event("UNC_PCU.OVER", "0x01", Unit="PCU", CounterMask="2", ExtSel="1",
              Filter="PCUFilter[7:0]"),
        event("UNC_PCU.CLOCK", "0x00", Unit="PCU", UMask="0x01", Counter="FIXED"),
        event("UNC_IIO_BANDWIDTH_IN.PART1_FREERUN", "0x00", Unit="IIO", CounterType="FREERUN"),
        event("UNC_M2M.ABSENT", "0x01", Unit="M2M"),
    ]
    write_tables(pcollect, {
        "mapfile.csv": "Family-model,Version,Filename,EventType,Core Type,Native Model ID,Role\r\n"
                       "GenuineIntel-6-8F-[0-3],V1,/old.json,core,,,\r\n"
                       "GenuineIntel-6-8F-[4-9A-F],V1,/S/core.json,core,,,\r\n"
                       "GenuineIntel-6-8F,V1,/S/uncore.json,uncore,,,\r\n"
                       "GenuineIntel-6-8F,V1,/S/uncore.json,uncore experimental,,,\r\n"
                       "GenuineIntel-6-8F,V1,/S/missing.json,metrics,,,\r\n"
                       "GenuineIntel-6-97,V1,/H/big.json,hybridcore,0x40,0x1,Core\r\n"
                       "GenuineIntel-6-97,V1,/H/small.json,hybridcore,0x20,0x1,Atom\r\n",
        "S/core.json": {"Header": {}, "Events": core}, "S/uncore.json": {"Events": uncore},
        "H/big.json": [event("BOTH.KINDS", "0x11")], "H/small.json": [event("BOTH.KINDS", "0x22")]})


@pytest.fixture
def xeon(pcollect, machine, perfmon):
    return changed(pcollect, machine("intel-server"), {"cpuid": "GenuineIntel-6-8F-8"})


@pytest.mark.parametrize("spec, expected", [
    ("a.plain", [("cpu", 0x148014a3)]),
    ("A.PLAIN/cmask=1,inv=0/", [("cpu", 0x10014a3)]),
    ("cpu/a.plain,edge/u", [("cpu", 0x148414a3)]),
    ("a.offcore", [("cpu", 0x12a, 0x10001)]),
    ("inst_retired.any", [("cpu", 0xc0)]),
    ("unc_upi.wide", [(f"uncore_upi_{box}", 0x10000000e04) for box in range(3)]),
    ("uncore_upi_1/unc_upi.wide/", [("uncore_upi_1", 0x10000000e04)]),
    ("unc_pcu.over,unc_pcu.clock", [("uncore_pcu", 0x2200001), ("uncore_pcu", 0xff)]),
    ("unc_iio_bandwidth_in.part1_freerun",
     [(f"uncore_iio_free_running_{box}", 0x21ff) for box in range(2)]),
])
def test_intels_layout(pcollect, xeon, spec, expected):
    assert configs(plan(pcollect, xeon, *TABLES, "-e", spec)) == expected


@pytest.mark.parametrize("flags, status, words", [
    (["-e", "a.plian"], 2, "did you mean 'a.plain'?"),
    (["-e", "a.any_thread"], 1, "no term 'any'"),
    (["-e", "unc_m2m.absent"], 1, "PMU 'm2m', which this machine lacks"),
    (["-e", "a.plain", "--set", "plugin tables.cpu=GenuineIntel-6-8"], 2,
     "no table for this CPU (GenuineIntel-6-8)"),
    (["-e", "a.plain", "--set", "plugin tables.directory=none"], 2, "cannot read none"),
])
def test_a_name_that_cannot_be_had_is_explained(pcollect, xeon, flags, status, words):
    assert words in refusal(pcollect, xeon, *TABLES, *flags, status=status)


def test_an_event_that_needs_a_filter_says_so(pcollect, xeon):
    flags = ["check", "--sysfs", xeon, *TABLES, "-e"]
    assert "until a term sets PCUFilter[7:0]" in pcollect.run(*flags, "unc_pcu.over").stderr
    assert not pcollect.run(*flags, "unc_pcu.over/config1=9/").stderr


def test_list_has_the_names_that_resolve(pcollect, xeon):
    listed = json.loads(pcollect.run("list", "--sysfs", xeon, "--json", *TABLES).stdout)
    names = {entry["spec"]: entry.get("description") for entry in listed
             if entry["plugin"] == "tables"}
    assert len(names) == 7 and names["a.plain"] == "Plain."
    assert {e["spec"] for e in plan(pcollect, xeon, *TABLES, "-e", ",".join(names))} == set(names)


@pytest.mark.parametrize("entry, expected", [
    # Older tables do not say that these are on fixed counters.
    (event("INST_RETIRED.ANY", "0x00", UMask="0x1"), ("cpu", 0xc0)),
    (event("CPU_CLK_UNHALTED.THREAD", "0x00", UMask="0x2"), ("cpu", 0x3c)),
    # Linux's tables repeat the two masks in the upper bits of the umask.
    (event("UNC_IIO.READ", "0x83", Unit="IIO", UMask="0x7002004", PortMask="0x02", FCMask="0x07"),
     ("uncore_iio_0", 0x7002000000483)),
])
def test_what_linuxs_copies_of_intels_tables_do_differently(pcollect, machine, entry, expected):
    write_tables(pcollect, {"all.json": [entry]})
    events = plan(pcollect, machine("intel-xeon-6"), *TABLES, "-e", entry["EventName"])
    assert configs(events) == [expected]


def test_each_kind_of_core_has_its_own_code(pcollect, machine, perfmon):
    events = plan(pcollect, machine("intel-hybrid"), *TABLES,
                  "--set", "plugin tables.cpu=GenuineIntel-6-97-2", "-e", "both.kinds")
    assert sorted(configs(events)) == [("cpu_atom", 0x22), ("cpu_core", 0x11)]


@pytest.fixture
def pmu_events(pcollect):
    write_tables(pcollect, {f"arch/{path}": content for path, content in {
        "arm64/mapfile.csv": "# a comment\n0x00000000411fd080,v1,v/later,core\n"
                             "0x00000000410fd030,v1,v/small,core\n"
                             "0x00000000410fd080,v1,v/big,core\n"
                             "0x00000000480fd010,v1,v/server,core\n",
        "arm64/common.json": [event("STANDARD", "0x21"), event("UNUSED", "0x22"),
                              {"MetricName": "m", "MetricExpr": "1"}],
        "arm64/v/small/a.json": [{"ArchStdEvent": "STANDARD"}, event("OWN", "0xc0")],
        "arm64/v/big/a.json": [{"ArchStdEvent": "standard"}, {"ArchStdEvent": "m"}],
        "arm64/v/server/a.json": [{"EventName": "ddr_reads", "ConfigCode": "0x3",
                                   "Unit": "hisi_sccl,ddrc", "ScaleUnit": "32Bytes"}],
        "arm64/w/soc/sys/a.json": [event("fits", "0x4", Unit="hisi_sccl,ddrc", Compat="0x0+3."),
                                   event("unfit", "0x5", Unit="hisi_sccl,ddrc", Compat="0x0+2.")],
        "powerpc/mapfile.csv": "0x004e[[:xdigit:]]{4},1,p,core\n0x00.*,1,never,core\n",
        "powerpc/p/a.json": [event("PM_X", "0x3E054")],
        "riscv/mapfile.csv": "0x489-0x8000000000000007-0x[[:xdigit:]]+,v1,u,core\n",
        "riscv/u/a.json": [{"EventName": "FW_X", "ConfigCode": "0x8000000000000005"}],
        "s390/mapfile.csv": "^IBM.856[12].*3\\.6.[[:xdigit:]]+$,3,z,core\n",
        "s390/z/a.json": [event("Z_X", "128", Unit="CPU-M-CF")],
    }.items()})


DDR = [f"hisi_sccl{cluster}_ddrc{box}" for cluster in (1, 3) for box in (0, 1)]


@pytest.mark.parametrize("name, spec, expected", [
    ("arm-big-little", "standard", [("armv8_cortex_a53", 0x21), ("armv8_cortex_a72", 0x21)]),
    ("arm-big-little", "own", [("armv8_cortex_a53", 0xc0)]),
    ("arm-servers", "fits", [(pmu, 4) for pmu in DDR]),
    ("power9", "pm_x", [("cpu", 0x3e054)]),
    ("riscv", "fw_x", [("cpu", 0x8000000000000005)]),
    ("s390", "z_x", [("cpum_cf", 128)]),
])
def test_linuxs_layout(pcollect, machine, pmu_events, name, spec, expected):
    assert configs(plan(pcollect, machine(name), *TABLES, "-e", spec)) == expected


def test_scales_and_what_does_not_apply(pcollect, machine, pmu_events):
    events = plan(pcollect, machine("arm-servers"), *TABLES, "-e", "ddr_reads")
    assert [(e["pmu"], e["scale"], e["unit"]) for e in events] == [(p, 32, "Bytes") for p in DDR]
    assert "lacks" in refusal(pcollect, machine("arm-servers"), *TABLES, "-e", "unfit", status=1)
    assert "unused" in refusal(pcollect, machine("arm-big-little"), *TABLES, "-e", "unused")


def test_a_plain_folder_as_people_write_it(pcollect, machine):
    tree = machine("amd-zen4")
    write_tables(pcollect, {"a.json": '\ufeff[\r\n{"EventName" : "mine", "EventCode": 288}\r\n]'})
    assert configs(plan(pcollect, tree, *TABLES, "-e", "mine")) == [("cpu", 0x100000020)]
    write_tables(pcollect, {"a.json": '[\n{"EventName": "mine", "EventCode": "1",}\n]'})
    assert "tables/a.json:2: this is not valid" in refusal(pcollect, tree, *TABLES, "-e", "mine")
    write_tables(pcollect, {"a.json": [event("mine", "c0")]})
    assert "the EventCode of 'mine'" in refusal(pcollect, tree, *TABLES, "-e", "mine", status=1)


@pytest.fixture
def on_skylake(pcollect, machine):
    """Runs pcollect as on a live Intel server: libpfm4 is told the CPU, and sysfs is covered."""
    def run(*args):
        script = 'mount --bind "$0" /sys/bus/event_source/devices && exec "$@"'
        devices = machine("intel-server") / "bus/event_source/devices"
        (devices / "cpu/perf_event_mux_interval_ms").touch()  # newer libpfm4s know a PMU by it
        command = ["unshare", "-m", "sh", "-c", script, devices, pcollect.program, *args]
        return subprocess.run(command, env={**os.environ, "LIBPFM_FORCE_PMU": "skx"}, text=True,
                              cwd=pcollect.directory, capture_output=True)

    if os.uname().machine != "x86_64":
        pytest.skip("libpfm4 knows Intel's events only on x86")
    return run


@pytest.mark.root
def test_libpfm4_names(pcollect, on_skylake):
    def codes(*args):
        done = on_skylake("check", "--json", "--optional", *args)
        return [(e["plugin"], *code) for e in json.loads(done.stdout)["events"]
                for code in configs([e])]

    found = codes("-e", "LONGEST_LAT_CACHE.MISS,skx::longest_lat_cache:miss:c=2")
    # The kernel ignores the register's enable and privilege bits, which libpfm4 may leave set.
    assert [(*rest, code & ~0x530000) for *rest, code in found] == [
        ("pfm", "cpu", 0x412e), ("pfm", "cpu", 0x200412e)]
    assert "libpfm4 has this" in on_skylake("stat", "-e", "longest_lat_cache.x", "true").stderr
    assert "LONGEST_LAT_CACHE.MISS" in on_skylake("list", "--names", "longest").stdout.split()

    write_tables(pcollect, {"a.json": [event("LONGEST_LAT_CACHE.MISS", "0x77")]})
    assert codes(*TABLES, "-e", "LONGEST_LAT_CACHE.MISS") == [("tables", "cpu", 0x77)]


def test_a_table_may_use_the_types_of_json(pcollect, machine):
    write_tables(pcollect, {"a.json": [event("A", ["0x2a", "0x2b"], Invert=True, UMask=1),
                                       event("B", {"code": 1})]})
    tree = machine("intel-server")
    assert configs(plan(pcollect, tree, *TABLES, "-e", "a")) == [("cpu", 0x80012a)]
    assert "the EventCode of 'b'" in refusal(pcollect, tree, *TABLES, "-e", "b", status=1)


@pytest.mark.parametrize("row, problem", [
    ("X;v1;a.json;core", None), ('"X", "v1", "a.json", "core"', None),
    ("X\tv1\ta.json\tcore", None), ("core,a.json,v1,X", "mapfile.csv has no row"),
    ("X,v1,a.json,core\nX,v1,b.json,core", "b.json is empty")])
def test_a_mapfile_from_a_spreadsheet_works_or_is_explained(pcollect, machine, row, problem):
    write_tables(pcollect, {"mapfile.csv": row, "a.json": [event("A", "0x2a")], "b.json": ""})
    flags = [machine("intel-server"), *TABLES, "--set", "plugin tables.cpu=X", "-e", "a"]
    if problem:
        assert problem in refusal(pcollect, *flags)
    else:
        assert configs(plan(pcollect, *flags)) == [("cpu", 0x2a)]
