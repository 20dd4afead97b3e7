"""On arm64, whose emulated PMU is exact: reads from the registers, and the static build."""

import shutil
from pathlib import Path

import pytest

from harness import machines
from harness.cache import call
from older_tools import need_arm_register_reads

PROGRAMS = Path(__file__).parent / "programs"
USER_ACCESS = "/proc/sys/kernel/perf_user_access"
OVERHEAD = 3000  # instructions of the reads themselves


@pytest.fixture
def regions(arm64, sanitizers):
    runtimes = [f"-fsanitize={sanitizers}"] if sanitizers else []
    program = arm64.compile(PROGRAMS / "region.c", "-lpcollect", "-Wl,-z,now", *runtimes)

    def measure(events, mode, *turns, access=1):
        if access:
            need_arm_register_reads()
        arm64.run(f"echo {access} >{USER_ACCESS}")
        lines = arm64.run(f"{program} {events} {mode} {' '.join(map(str, turns))}").stdout
        return [(status, int(count), int(ns)) for status, count, ns in
                map(str.split, lines.splitlines())]

    yield measure
    arm64.run(f"echo 0 >{USER_ACCESS}")


@pytest.fixture
def bloat(sanitizers):
    """A region includes the library's own instructions, which sanitizers multiply."""
    return 5 if sanitizers else 1


def assert_two_for_each_turn(readings, turns, bloat, events=1):
    assert len(readings) == len(turns) * events
    for index, (status, count, _) in enumerate(readings):
        assert status == "ok" and 0 <= count - 2 * turns[index // events] < OVERHEAD * bloat


def test_registers_give_the_count_with_no_system_call(regions, bloat):
    turns = [1000, 1000, 1_000_000, 20_000_000]
    readings = regions("r08:u,instructions:u,cycles:u", "sealed", *turns)
    assert_two_for_each_turn(readings, turns, bloat, events=3)
    # The guest's clock ticks once for each instruction.
    assert readings[-1][2] == pytest.approx(2 * turns[-1], rel=0.05)
    assert regions("r08:u", "sealed", 1000, access=0)[0][0] == "not_counted"


def test_without_access_the_kernel_gives_the_same_count(regions, bloat):
    turns = [1000, 1_000_000]
    assert_two_for_each_turn(regions("r08:u", "plain", *turns, access=0), turns, bloat)


@pytest.mark.parametrize("mode", ["thread", "child"])
def test_another_reader_does_not_use_the_registers(regions, bloat, mode):
    [(status, count, _)] = regions("r08:u", mode, 10_000_000)
    assert status == "ok" and count == pytest.approx(20_000_000, rel=0.001 * bloat)


def test_multiplexed_regions_are_scaled(regions):
    events = ",".join(f"armv8_pmuv3/event=8,name=e{i}/u" for i in range(12))
    readings = regions(events, "plain", 50_000_000, 50_000_000)
    assert len(readings) == 24
    for status, count, _ in readings:
        assert status == "scaled" and count == pytest.approx(100_000_000, rel=0.01)


@pytest.mark.packaging
@pytest.mark.slow
def test_the_static_build_runs_with_no_other_file(arm64, source, sanitizers, tmp_path):
    tree, prefix, examples = tmp_path / "build", tmp_path / "prefix", tmp_path / "examples"
    sysroot = machines.unpacked("sysroot", "arm64", machines.ARM64_PACKAGES)
    cross = ["-G", "Ninja", *machines.arm64_options(sysroot), "-DCMAKE_BUILD_TYPE=None"]
    call("cmake", "-S", source, "-B", tree, *cross, "-DPCOLLECT_STATIC=ON", "-DPCOLLECT_WITH=OFF",
         "-DPCOLLECT_PLUGINS=raw;sysfs-pmu;tracepoint;examples/vendor_names.c",
         "-DCMAKE_EXE_LINKER_FLAGS=-Wl,--fatal-warnings",
         f"-DPCOLLECT_SANITIZE={sanitizers and 'undefined'}")  # ASan cannot be linked statically
    call("cmake", "--build", tree)
    call("cmake", "--install", tree, "--prefix", prefix)
    shutil.rmtree(tree)
    call("cmake", "-S", source / "examples", "-B", examples, *cross,
         f"-Dpcollect_DIR={prefix}/lib/cmake/pcollect", "-DCMAKE_EXE_LINKER_FLAGS=-static")
    call("cmake", "--build", examples, "--target", "self_measure")
    assert "dlopen" not in call("nm", prefix / "lib/libpcollect.a")

    for program in prefix / "bin/pcollect", examples / "self_measure":
        shutil.copy(program, arm64.directory)
    arm64.compile(PROGRAMS / "spin.c", "-static")
    arm64.write("spin.ini", "[group g]\nevents = instructions:u, acme.faults, "
                            "syscalls:sys_enter_exit_group\n[output o]\npath = counts.jsonl\n")
    done = arm64.run("""
        mkdir -p /bare/sys; cp pcollect self_measure spin spin.ini /bare
        mount -t sysfs none /bare/sys
        trap 'umount /bare/sys; rm -r /bare' EXIT
        for turns in 1000000 2000000; do
            chroot /bare /pcollect -c spin.ini -- /spin $turns
            cat /bare/counts.jsonl >>counts.jsonl
        done
        chroot /bare /self_measure page-faults:u""")
    counts = [row["value"] for row in arm64.rows()]
    assert counts[3] - counts[0] == pytest.approx(2_000_000, abs=100)
    assert counts[1] > 0 and counts[2] == 1
    assert int(done.stdout.split()[1]) >= 100
