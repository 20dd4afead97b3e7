"""Recordings that are made in a guest, and read on the host with no flag."""

import json
import re

import pytest

FAULTS = 100  # in tests/programs/analysis/fleeting.c


@pytest.fixture
def fleeting(x86, source):
    return x86.compile(source / "tests/programs/analysis/fleeting.c", "-O1", "-D_GNU_SOURCE")


def rows(text):
    return {(row["dso"], row["symbol"]): row["samples"]
            for row in map(json.loads, text.splitlines())}


def report(pcollect, guest, *flags):
    guest.run("chmod a+r perf.data")
    return pcollect.run("report", *flags, guest.directory / "perf.data")


def programs(found):
    return {re.sub(r"bpf_prog_[0-9a-f]{16}_", "", name) for dso, name in found if dso == "[bpf]"}


def test_a_container_that_has_gone_and_its_kernel(x86, pcollect, fleeting):
    box = f"mkdir app; mount -t tmpfs none app; cp {fleeting} app/server; " \
          "{ until grep -q take_fault[s] perf.data; do sleep 0.1; done; } | app/server touch wait"
    x86.run("pcollect record -e page-faults:u -e sched:sched_switch --period 1 --compress none "
            "--call-graph dwarf,1024 -- unshare -mpf sh -ec "
            f"'{box}'")
    done = report(pcollect, x86, "-e", "page-faults:u", "--comm", "server", "--format", "folded")
    assert f";main;run;take_faults {FAULTS}\n" in done.stdout
    done = report(pcollect, x86, "-e", "sched:sched_switch", "--json")
    assert ("[kernel]", "__schedule") in rows(done.stdout)
    assert "no symbols for [kernel]" not in done.stderr


def test_bpf_programs_keep_their_names(x86, pcollect, fleeting):
    """One was there before the recording, and one comes and goes during it."""
    old = x86.start(f"{fleeting} load:resident say {' '.join(['filter:resident'] * 200)}")
    x86.wait_for(lambda: old.stdout)
    x86.run(f"pcollect record -a -F 200 -- {fleeting} filter:passing")
    old.kill()
    old.wait(status=None)
    assert programs(rows(report(pcollect, x86, "--json").stdout)) == {"resident", "passing"}


def test_a_later_program_at_the_same_address_gives_no_name(x86, fleeting):
    old = x86.start(f"{fleeting} say {' '.join(['filter:gone'] * 200)}")
    x86.wait_for(lambda: old.stdout)
    x86.run(f"pcollect record --no-names -F 200 -p $(pidof {fleeting.name}) --duration 200ms")
    old.kill()
    old.wait(status=None)
    x86.run("while grep -q '_gone.*bpf' /proc/kallsyms; do sleep 0.1; done")
    later = x86.start(f"{fleeting} {' '.join(['load:idle'] * 20)} say pause")
    x86.wait_for(lambda: later.stdout)
    assert "idle" not in programs(rows(x86.run("pcollect report --json").stdout))


def test_a_module_that_comes_and_goes(x86, pcollect):
    script = "/boot/busybox insmod /boot/test_reloaded.ko; " \
             "until grep -q take_pok[e] perf.data; do for i in $(seq 300); " \
             "do echo 1 >/sys/module/test_reloaded/parameters/poke; done; done; " \
             "/boot/busybox rmmod test_reloaded"
    x86.run(f"pcollect record -F 2000 -g --compress none -- sh -ec '{script}'")
    assert ("[test_reloaded]", "take_poke") in rows(report(pcollect, x86, "--json", "-g").stdout)


def test_a_module_that_came_after_the_recording_gives_no_name(x86):
    load = "/boot/busybox insmod /boot/test_reloaded.ko"
    unload = "/boot/busybox rmmod test_reloaded"
    pokes = "for i in $(seq 1500); do echo 1 >/sys/module/test_reloaded/parameters/poke; done"
    # In the shared directory the file would be dated by the host's clock, which may be ahead.
    show = "pcollect report -g --limit 0 /tmp/early.data"
    x86.run(f"until pcollect record --no-names -F 3000 -g -o /tmp/early.data -- "
            f"sh -ec '{load}; {pokes}' && {show} | grep -q take_poke; do {unload}; done")
    done = x86.run(f"{unload}; sleep 0.1; {load}; {show}; {unload}")
    assert "take_poke" not in done.stdout


@pytest.mark.root
def test_the_list_of_another_kernel_gives_no_names(x86, pcollect):
    x86.run("pcollect record --no-names -e sched:sched_switch -- sleep 0.01; "
            "cat /proc/kallsyms >list")
    done = report(pcollect, x86, "--json", "--kallsyms", "/proc/kallsyms")
    assert all(name.startswith("[kernel]+0x") for _, name in rows(done.stdout))
    assert "is from another kernel" in done.stderr
    done = report(pcollect, x86, "--json", "--kallsyms", x86.directory / "list")
    assert ("[kernel]", "__schedule") in rows(done.stdout)
