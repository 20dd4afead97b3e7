"""This machine's own PMU, if it has one."""

import os
import platform
import re
import shutil
import subprocess

import pytest
from core_pmu import CorePmuTests

pytestmark = pytest.mark.hardware


def perf_counts(event, *command, directory=None):
    """What perf counts, over all kinds of core. It is 0 if perf cannot count the event."""
    private = ["unshare", "-m"] if os.geteuid() == 0 else []  # it mounts tracefs
    done = subprocess.run([*private, "perf", "stat", "-x,", "--no-scale", "-e", event, *command],
                          capture_output=True, text=True, cwd=directory)
    return sum(map(int, re.findall(r"^(\d+),", done.stderr, re.MULTILINE)))


@pytest.fixture(scope="session")
def spin(source, tmp_path_factory):
    if not shutil.which("perf") or not perf_counts("instructions", "true"):
        pytest.skip("`perf stat -e instructions true` does not count here")
    if platform.machine() not in ("x86_64", "aarch64"):
        pytest.skip("the loop is written for x86-64 and arm64; run `pcollect check --verify`")
    program = tmp_path_factory.mktemp("spin") / "spin"
    subprocess.run(["cc", "-O2", source / "tests/guest/programs/spin.c", "-o", program], check=True)
    return program


class ThisMachine:
    """Runs scripts as a guest does."""

    def __init__(self, pcollect):
        self.directory, self.rows = pcollect.directory, pcollect.rows
        self.path = f"{os.path.dirname(pcollect.program)}:{os.environ['PATH']}"

    def run(self, script, status=0):
        done = subprocess.run(["sh", "-ec", script], cwd=self.directory, capture_output=True,
                              text=True, timeout=120, env={**os.environ, "PATH": self.path})
        assert status is None or done.returncode == status, done.stdout + done.stderr
        return done

    def stat(self, arguments):
        self.run(f"pcollect stat --format jsonl -o counts.jsonl {arguments}")
        return self.rows()


class TestThisMachine(CorePmuTests):
    LONG_TURNS = 4_000_000_000

    @pytest.fixture
    def pmu(self, pcollect, spin):
        shutil.copy(spin, pcollect.directory)
        return ThisMachine(pcollect)

    def test_perf_counts_the_same(self, pmu):
        (row,) = pmu.stat("-e instructions:u -- ./spin 100000000")
        if row["status"] != "ok":
            pytest.skip("other programs are using the counters")
        theirs = perf_counts("instructions:u", "./spin", "100000000", directory=pmu.directory)
        assert row["value"] == pytest.approx(theirs, rel=0.001)
