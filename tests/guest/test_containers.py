"""The names of containers, and running inside one. test_kubernetes.py has a real kubelet."""

import json
import signal

import pytest

import fake_node
from cgroup_tree import V2
from collector import Collector, total
from fake_node import Container

CALLS = "-e syscalls:sys_enter_getppid"
CONTAINERS = "--set 'group stat.target=containers'"
PAUSE, APP, HELPER = (Container("web-0", name) for name in ("POD", "app", "helper"))
HOST = "/run/host-cgroups"


@pytest.fixture
def actor(build):
    return build / "tests/actor"


@pytest.fixture
def node(x86):
    x86.run(f"{fake_node.SET_UP}; {PAUSE.make()}; {APP.make()}; {APP.link()}")
    yield x86
    for job in list(x86.jobs.values()):
        job.kill()
        job.wait(status=None)
    x86.run(fake_node.TEAR_DOWN)


def rows_of(rows, container):
    return [row for row in rows if row.get("cgroup") == container.path]


def in_container(guest, script, with_host=True, unshare="-Cm", status=0):
    """Runs a script in HELPER's cgroup, which it has at the usual place as its root."""
    bind = f"mkdir -p {HOST}; mount --bind {V2} /mnt; " if with_host else ""
    move = f"mount --move /mnt {HOST}" if with_host else ""
    guest.write("inside", f"{bind}umount {V2}; mount -t cgroup2 none {V2}; {move}\n{script}")
    return guest.run(f"mkdir -p /mnt; {HELPER.make()}; [ -L {HELPER.log} ] || {HELPER.link()}\n"
                     f"echo $$ >{HELPER.folder}/cgroup.procs\n"
                     f"exec unshare {unshare} sh -e inside", status=status)


@pytest.mark.parametrize("how", ["", "--histogram id"], ids=["count", "histogram"])
def test_a_late_name_neither_splits_nor_resets_a_series(node, actor, how):
    event = f"-e raw_syscalls:sys_enter --filter 'id == 110' {how}"
    collector = Collector(node, f"{CONTAINERS} -I 50 {event}")
    collector.after(f"{HELPER.make()}; {actor} enter {HELPER.folder} work 70 "
                    f"enter {APP.folder} work 1")
    collector.wait_for_row(cgroup=APP.path)
    collector.wait_for_row(cgroup=APP.path)
    assert not rows_of(collector.rows(), HELPER)
    collector.after(f"{HELPER.link()}; {actor} enter {HELPER.folder} work 7")
    rows = rows_of(collector.stop(), HELPER)
    assert all(row["labels"] == HELPER.labels and row["status"] == "ok" for row in rows)
    assert total(rows) == rows[-1]["total"] == 77
    assert not how or sum(row["histogram"]["count"] for row in rows) == 77


def test_a_container_that_ends_before_it_is_named_keeps_its_count_through_a_reload(node, actor):
    config = "[group g]\ntarget = containers\nevents = syscalls:sys_enter_getppid\ninterval = {}ms"
    node.write("agent.ini", config.format(50))
    job = node.start("exec pcollect -c agent.ini -o counts.jsonl")

    def intervals(count):
        old = len(rows_of(node.rows(), APP))
        node.wait_for(lambda: len(rows_of(node.rows(), APP)) >= old + count)

    intervals(1)
    node.run(f"{HELPER.make()}; {actor} enter {HELPER.folder} work 5; rmdir {HELPER.folder}")
    intervals(4)
    node.write("agent.ini", config.format(40))
    job.send_signal(signal.SIGHUP)
    node.wait_for(lambda: "reloaded" in job.stderr)
    node.run(f"kill -STOP {job.pid}; {HELPER.link()}; rm {HELPER.log}; kill -CONT {job.pid}")
    intervals(4)
    assert [(row["total"], row["labels"]) for row in rows_of(node.rows(), HELPER)] == [
        (5, HELPER.labels)]


def test_a_pause_container_is_no_container(node, actor):
    work = f"-- {actor} enter {PAUSE.folder} work 3 enter {APP.folder} work 40"
    rows = node.stat(f"{CONTAINERS} {CALLS} {work}")
    assert [(row["labels"], row["value"]) for row in rows] == [(APP.labels, 40)]
    (pause,) = rows_of(node.stat(f"-a --per cgroup {CALLS} {work}"), PAUSE)
    assert pause["labels"] == {"pod_uid": PAUSE.uid, "namespace": "shop", "pod": "web-0"}
    assert pause["value"] == 3


def test_samples_have_the_names_and_the_config_keeps_its_own(node, actor):
    node.run(f"pcollect record -a {CALLS} --period 1 --set labels.namespace=mine -o samples.jsonl "
             f"-- {actor} enter {APP.folder} work 9")
    lines = [line for line in (node.directory / "samples.jsonl").read_text().splitlines()
             if APP.path in line]
    assert [json.loads(line)["labels"] for line in lines] == [
        {**APP.labels, "namespace": "mine"}] * 9
    assert all(line.count('"namespace"') == 1 for line in lines)


def test_in_a_container_it_finds_the_cgroups_of_the_host(node, actor):
    sleeper = node.start(f"exec {actor} enter {APP.folder} touch ready await never")
    in_container(node, f"""
        {actor} await ready
        pcollect stat {CONTAINERS} {CALLS} -o counts.jsonl -- {actor} enter {HOST}{APP.path} work 12
        pcollect record --set 'group record.target=containers' -e off-cpu -o waits.jsonl -- true
        pcollect check --json >check.json""")
    assert {row["labels"]["container"]: row["value"] for row in node.rows()} == {
        "app": 12, "helper": 0}
    assert {row["cgroup"] for row in node.rows("waits.jsonl") if row.get("pid") == sleeper.pid} == {
        APP.path}
    machine = json.loads((node.directory / "check.json").read_text())["machine"]
    assert (machine["cgroups"], machine["processes"]) == (f"v2 at {HOST}", "all")


WITHOUT_CAPABILITIES = "setpriv --bounding-set -all --inh-caps -all"


@pytest.mark.parametrize("before, flags, status, said", [
    (f"umount {HOST};", CONTAINERS, 1, "-v /sys/fs/cgroup:/host/sys/fs/cgroup"),
    ("", f"{CONTAINERS} --set collect.cgroup_root=/usr", 1, "is mounted at cgroup_root /usr"),
    ("", f"{CONTAINERS} --set collect.cgroup_root={V2}", 0, f"nothing in {V2} matches containers"),
    ("mount -t tmpfs none /var/log;", CONTAINERS, 0, "/var/log/containers cannot be read"),
    ("unshare -pf --mount-proc", "-a --per comm", 0, "hostPID: true"),
    (WITHOUT_CAPABILITIES, "-a", 1, "root lacks CAP_SYS_ADMIN here"),
    (f"umount /sys/kernel/tracing; {WITHOUT_CAPABILITIES}", f"-a {CALLS}", 1,
     "mount the host's /sys/kernel/tracing"),
], ids=["cgroups", "wrong root", "own root", "logs", "pids", "capability", "tracefs"])
def test_a_run_and_check_say_what_a_container_lacks(node, before, flags, status, said):
    group_flags = f"-e page-faults {flags}"
    done = in_container(node, f"""
        {before} sh -c "pcollect stat {group_flags} --duration 1ms -o /dev/null 2>run; echo \\$?
        pcollect check {group_flags.replace('group stat', 'group check')} 2>check >&2; echo \\$?"
        """)
    assert done.stdout.split() == [str(status)] * 2, done
    for name in "run", "check":
        assert said in (node.directory / name).read_text()
