"""format = pprof among containers, as `go tool pprof` sees it."""

import collections
import os
import re
import shutil
import signal
import subprocess

import pytest

import fake_node
from fake_node import Container

pytestmark = pytest.mark.skipif(not shutil.which("go"), reason="Go, which has pprof, is missing")

APP = Container("web-0", "app")
FAULTS = 100  # in tests/programs/analysis/fleeting.c
EVERY_FAULT = "[group faults]\ntarget = system\nevents = page-faults:u\nperiod = 1\nstack = fp\n"
FILE = "[output profiles]\nformat = pprof\npath = cpu.pb.gz\nlisten = 6060\n"


@pytest.fixture
def node(x86):
    x86.run(fake_node.SET_UP)
    yield x86
    for job in list(x86.jobs.values()):
        job.kill()
        job.wait(status=None)
    x86.run(fake_node.TEAR_DOWN)


def start_agent(guest, config):
    guest.write("agent.ini", config)
    agent = guest.start("exec pcollect -c agent.ini")
    guest.run(f"until grep -q ':{6060:04X} 0*:0000 0A' /proc/net/tcp; do kill -0 {agent.pid}; "
              "/boot/sleep 0.05; done")
    return agent


def stop(guest, agent):
    agent.send_signal(signal.SIGTERM)
    agent.wait()
    guest.run("chmod a+r cpu.pb.gz*")


def traces(text):
    """The labels, value and innermost function of each stack that `pprof -traces` prints."""
    for block in text.split("-----------+")[1:-1]:
        value, function = re.search(r"^ *([\d.]+)\w*   (\S.*)$", block, re.M).groups()
        yield dict(re.findall(r"^ *(\w+):  (.*)$", block, re.M)), float(value), function


def faults_by_pod(guest, *names):
    text = subprocess.check_output(["go", "tool", "pprof", "-traces", "-nodefraction=0", *names],
                                   cwd=guest.directory, text=True)
    return {labels.get("pod"): value for labels, value, function in traces(text)
            if function == "take_faults"}


@pytest.mark.slow
def test_go_pulls_the_hot_function_of_a_container(node, source, build):
    tools = subprocess.check_output(["go", "env", "GOTOOLDIR"], text=True).strip()
    pprof = os.path.realpath(f"{tools}/pprof")
    if not pprof.startswith("/usr/") or not os.path.exists(pprof):
        pytest.skip("this Go has no pprof that a guest can see")
    box = f"mount -t tmpfs none /run; cp {build}/tests/shares /run/server; exec /run/server"
    server = node.start(f"{APP.make()}; {APP.link()}; echo $$ >{APP.folder}/cgroup.procs; "
                        f"exec unshare -m sh -ec '{box}'")
    start_agent(node, (source / "config/profile.ini").read_text() + "[labels]\ncluster = east\n")
    node.run(f"until [ $(cat /proc/{server.pid}/comm) = server ]; do /boot/sleep 0.05; done")
    text = node.run(f"PPROF_TMPDIR=. {pprof} -traces -sample_index samples -tagfocus container=app "
                    "'http://127.0.0.1:6060/debug/pprof/profile?seconds=3'").stdout
    spent = collections.Counter()
    for labels, value, function in traces(text):
        assert labels == {"comm": "server", "cgroup": APP.path, "cluster": "east", **APP.labels}
        spent[function] += value
    assert spent.most_common(1)[0][0] == "half"


def test_containers_that_have_gone_keep_their_names(node, build):
    agent = start_agent(node, EVERY_FAULT + FILE)
    node.run(f"{build}/tests/containers 2 1000 {build}/tests/fleeting")
    stop(node, agent)
    assert faults_by_pod(node, "cpu.pb.gz") == {f"job-{n}": FAULTS for n in (1, 2)}


def usage(guest, agent):
    """Its own memory in KiB, and its descriptors."""
    status = guest.run(f"cat /proc/{agent.pid}/status; echo /proc/{agent.pid}/fd/*").stdout
    return int(re.search(r"RssAnon:\s*(\d+)", status)[1]), status.count("/fd/")


@pytest.mark.slow
def test_memory_and_descriptors_stay_flat_as_containers_come_and_go(node, build, sanitizers):
    """Each has a program of its own, whose symbols are read."""
    agent = start_agent(node, EVERY_FAULT.replace("stack = fp", "") + FILE + "rotate_age = 1s\n")
    node.run(f"{build}/tests/containers 100 20 {build}/tests/fleeting", timeout=300)
    memory, descriptors = usage(node, agent)
    node.run(f"{build}/tests/containers 400 20 {build}/tests/fleeting", timeout=600)
    later_memory, later_descriptors = usage(node, agent)
    assert later_descriptors <= descriptors + 4
    assert later_memory < memory + 4000 or sanitizers
    stop(node, agent)
    assert len(faults_by_pod(node, *(f"cpu.pb.gz.{n}" for n in range(1, 6)))) > 5
