"""With 500 containers coming and going, an agent's memory and descriptors stay flat."""

import os
import re
from pathlib import Path

import pytest

import fake_node
import harness

pytestmark = pytest.mark.slow

ALIVE = 500
# PCOLLECT_CHURN=20,30 takes ten minutes: that many rounds, each of that many seconds.
ROUNDS, SECONDS = map(int, os.environ.get("PCOLLECT_CHURN", "10,0").split(","))
COUNTS = """
[group containers]
interval = {}
[output scrape]
format = prometheus
listen = 19464
"""
PROFILES = """
[output profiles]
path = cpu.pb.gz
rotate_age = {}
keep = 2
"""
PROFILE_REMEMBERS_SECONDS = 180


def test_memory_and_descriptors_stay_flat(own_guest, source, sanitizers):
    guest = own_guest(harness.x86, boot_options="maxcpus=2")
    churn = guest.compile(Path(__file__).parent / "programs/churn.c", "-static")
    guest.write("counts.ini", COUNTS.format("5s" if SECONDS else "500ms"))
    guest.write("profiles.ini", PROFILES.format("10s" if SECONDS else "1s"))
    # Without favordynmods, each move into a cgroup waits for a grace period.
    guest.run(f"{fake_node.SET_UP}; cd /sys/fs/cgroup; mkdir docker\n"
              "mount -o remount,favordynmods .")
    counter = guest.start(f"exec pcollect -c {source}/config/containers.ini -c counts.ini")
    profiler = guest.start(f"exec pcollect -c {source}/config/profile.ini -c profiles.ini")
    scrape = "/boot/wget -qO page http://127.0.0.1:19464/metrics"
    guest.run(f"until {scrape} && ls cpu.pb.gz*; do\n"
              f"kill -0 {counter.pid} && kill -0 {profiler.pid} || exit 1; sleep 0.1; done")
    counter_kib, profiler_kib, descriptors = [], [], []
    for first in range(0, ROUNDS * ALIVE, ALIVE):
        last = first + ALIVE - 2
        said = guest.run(f"""
            {churn} {first} {ALIVE} {ALIVE} {SECONDS * 10**6 // ALIVE}
            until {scrape} && grep -q 'pod="web-{last}"' page; do sleep 0.3; done
            grep -h RssAnon /proc/{counter.pid}/status /proc/{profiler.pid}/status
            echo /proc/{counter.pid}/fd/* /proc/{profiler.pid}/fd/*""").stdout.split()
        counter_kib.append(int(said[1]))
        profiler_kib.append(int(said[4]))
        descriptors.append(len(said[6:]))
    print("KiB", counter_kib, profiler_kib, "descriptors", descriptors, counter.stderr)

    pods = re.findall(r'^pcollect_page_faults_total{cgroup="/kubepods.*pod="web-(\d+)".* [1-9]\d*$',
                      (guest.directory / "page").read_text(), re.M)
    assert set(range(first, first + ALIVE, 2)) <= set(map(int, pods))
    half = ROUNDS // 2
    # A scrape's connection or a profile's file may be open just then.
    assert max(descriptors[half:]) <= max(descriptors[:half]) + 2
    if sanitizers:
        return
    assert counter_kib[-1] <= 1.1 * max(counter_kib[:half + 1])
    # A short run ends while the profile still has the path of every cgroup, at under 1 KiB each.
    # A pod is three cgroups and a Docker container one.
    still_known = 2 * ALIVE * (ROUNDS - 1 - half) * (half * SECONDS < PROFILE_REMEMBERS_SECONDS)
    assert profiler_kib[-1] <= 1.05 * max(profiler_kib[:half + 1]) + still_known
