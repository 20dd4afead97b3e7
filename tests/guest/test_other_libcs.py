"""Builds for musl and for an old glibc, on a kernel that is newer than their headers."""

import re
from pathlib import Path

import both_ways
import harness
import pytest
from cgroup_tree import CgroupTree
from harness import toolchains
from harness.builds import UNOPTIMIZED, built
from harness.cache import call

pytestmark = pytest.mark.slow

HERE = Path(__file__).parent
WRITE = "syscalls:sys_enter_pwrite64"
EVERY_PART = [UNOPTIMIZED, "-DPCOLLECT_WITH=ON"]


def with_old_glibc(build):
    cmake = toolchains.from_conda("cmake=3.18") / "bin/cmake"
    machine = harness.x86(build, "6.12")
    machine.build = built(build / "old-glibc", [*toolchains.old_glibc(), *EVERY_PART], cmake)
    return machine


def with_musl(build):
    machine = harness.x86(build, "6.12")
    machine.build = built(build / "musl", [*toolchains.musl(), *EVERY_PART])
    return machine


def with_the_agent(build):
    machine = harness.x86(build, "6.12")
    machine.files["appliance/pcollect"] = toolchains.musl_agent(build)
    machine.files["appliance/agent.ini"] = HERE / "appliance.ini"
    return machine


@pytest.mark.parametrize("kind", [with_old_glibc, with_musl])
def test_it_uses_what_a_new_kernel_can_do(own_guest, build, pcollect, kind):
    """Adding up in the kernel takes Linux 5.12, and a sample's cgroup 5.7."""
    guest = own_guest(kind)
    cgroups = CgroupTree(guest)
    both_ways.compare(guest, guest.run, build, "cgroup", 2, [0, 1, 3], cgroups,
                      fifos=f"/run/{guest.directory.name}")

    guest.compile(HERE / "programs/known_writes.c")
    # The borrowed libzstd.so is glibc's. The static agent's test has a recording with musl.
    recording = "-o perf.data --no-names" if kind is with_old_glibc else ""
    guest.run(f"""
        {cgroups.make("sampled")}
        pcollect record -a -e {WRITE} {recording} -o live.jsonl -- \\
            sh -c 'echo $$ >{cgroups.folder}/sampled/cgroup.procs; ./known_writes 50'
        chmod a+r *""")
    assert [row["cgroup"] for row in guest.rows("live.jsonl")] == [cgroups.label("sampled")] * 100
    if recording:
        samples = pcollect.run("report", "--samples", guest.directory / "perf.data").stdout
        assert samples.count(WRITE) == 100

    tree = guest.machine.build
    programs = [tree / "bin/pcollect", *tree.glob("lib/**/*.so")]
    versions = re.findall(r"GLIBC_2\.(\d+)", call("objdump", "-T", *programs))
    assert max(map(int, versions), default=0) <= (28 if kind is with_old_glibc else 0)


def test_one_static_file_is_a_whole_agent(own_guest, pcollect):
    guest = own_guest(with_the_agent)
    assert guest.run("ls -A /appliance").stdout.split() == ["agent.ini", "pcollect"]
    assert "INTERP" not in call("readelf", "-l", guest.machine.files["appliance/pcollect"])
    guest.compile(HERE / "programs/known_writes.c")
    agent = guest.start("""
        mkdir /appliance/proc /appliance/sys
        mount -t proc none /appliance/proc
        mount -t sysfs none /appliance/sys
        PORT=9464 exec chroot /appliance /pcollect -c agent.ini""")

    def scrape():
        return guest.run("/boot/wget -qO- 127.0.0.1:9464/metrics", status=None).stdout

    def bytes_by_descriptor():
        assert agent.returncode is None, agent
        series = r'^pcollect_written\w*_total{.*fd="(\d+)".*} (\d+)$'
        return dict(re.findall(series, scrape(), re.M))

    guest.wait_for(lambda: scrape() or agent.returncode is not None)
    guest.run("./known_writes 10")
    guest.wait_for(lambda: bytes_by_descriptor() == {"900": "30", "901": "700000"}, 60)
    assert "spike" not in guest.run("ls -A /appliance").stdout

    guest.run("timeout 0.5 sh -c 'while :; do :; done' || ./known_writes 1 5000000")
    guest.wait_for(lambda: guest.run("cp /appliance/spike.data.* dump && chmod a+r dump",
                                     status=None).returncode == 0, 60)
    dump = guest.directory / "dump"
    assert "written > 1000000" in pcollect.run("report", "--header", dump).stdout
    assert re.search(r"^ *sh +\d+", pcollect.run("report", "--samples", dump).stdout, re.M)
    agent.send_signal(15)
    agent.wait()
