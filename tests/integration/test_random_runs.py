"""Random runs on this machine's kernel."""

import os
import subprocess

import pytest

from random_runs import Scenario, judge, seeds


@pytest.mark.root
@pytest.mark.parametrize("seed", seeds(20))
def test_no_number_is_wrong_and_ok(pcollect, build, seed, record_property):
    scenario = Scenario(seed, sorted(os.sched_getaffinity(0))[:4])
    for name, text in scenario.files().items():
        pcollect.write(name, text)
    subprocess.run(["sh", "-ec", scenario.script(build / "tests/random_workload")],
                   env={**os.environ, "PATH": f"{build}/bin:{os.environ['PATH']}"},
                   cwd=pcollect.directory, check=True, timeout=120)
    record_property("outcome", judge(scenario, pcollect.directory))
