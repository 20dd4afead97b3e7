"""With 500 containers coming and going, the agent's memory and descriptors stay flat."""

import os
import re
from pathlib import Path

import pytest

import fake_node
import harness

pytestmark = pytest.mark.slow

ALIVE = 500
# PCOLLECT_CHURN=20,30 takes ten minutes: that many rounds, each of that many seconds.
ROUNDS, SECONDS = map(int, os.environ.get("PCOLLECT_CHURN", "8,0").split(","))
OUTPUTS = """
[group containers]
interval = {}
[output scrape]
format = prometheus
listen = 19464
[output profiles]
path = cpu.pb.gz
rotate_age = {}
keep = 2
"""


def test_memory_and_descriptors_stay_flat(own_guest, source, sanitizers):
    guest = own_guest(harness.x86, boot_options="maxcpus=2")
    churn = guest.compile(Path(__file__).parent / "programs/churn.c", "-static")
    guest.write("outputs.ini", OUTPUTS.format(*(("5s", "10s") if SECONDS else ("500ms", "1s"))))
    # Without favordynmods, each move into a cgroup waits for a grace period.
    guest.run(f"{fake_node.SET_UP}; cd /sys/fs/cgroup; mkdir docker\n"
              "mount -o remount,favordynmods .")
    agent = guest.start(f"exec pcollect -c {source}/config/containers.ini "
                        f"-c {source}/config/profile.ini -c outputs.ini")
    scrape = "/boot/wget -qO page http://127.0.0.1:19464/metrics"
    guest.run(f"until {scrape}; do kill -0 {agent.pid}; sleep 0.1; done")
    kilobytes, descriptors = [], []
    for first in range(0, ROUNDS * ALIVE, ALIVE):
        last = first + ALIVE - 2
        said = guest.run(f"""
            {churn} {first} {ALIVE} {ALIVE} {SECONDS * 10**6 // ALIVE}
            until {scrape} && grep -q 'pod="web-{last}"' page; do sleep 0.3; done
            grep RssAnon /proc/{agent.pid}/status; echo /proc/{agent.pid}/fd/*""").stdout.split()
        kilobytes.append(int(said[1]))
        descriptors.append(len(said[3:]))
    print("KiB", kilobytes, "descriptors", descriptors, agent.stderr)

    pods = re.findall(r'^pcollect_page_faults_total{cgroup="/kubepods.*pod="web-(\d+)".* [1-9]\d*$',
                      (guest.directory / "page").read_text(), re.M)
    assert set(range(first, first + ALIVE, 2)) <= set(map(int, pods))
    assert list(guest.directory.glob("cpu.pb.gz*"))
    half = ROUNDS // 2
    # A scrape's connection or a profile's file may be open just then.
    assert max(descriptors[half:]) <= max(descriptors[:half]) + 2
    assert sanitizers or kilobytes[-1] <= 1.05 * max(kilobytes[:half + 1])
