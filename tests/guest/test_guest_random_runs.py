"""Random runs that also take CPUs offline, make cgroups and probe the kernel."""

import pytest

from random_runs import Scenario, judge, seeds


@pytest.mark.parametrize("seed", seeds(4))
def test_no_number_is_wrong_and_ok(each_x86, build, seed, record_property):
    scenario = Scenario(seed, range(4), guest=True)
    for name, text in scenario.files().items():
        each_x86.write(name, text)
    # Programs are probed and made setuid, which takes a filesystem of the guest's own.
    each_x86.run(f"here=$PWD; work=$(mktemp -d); cp * $work; cd $work\n"
                 f"trap 'rm -f actor privileged; cp * $here; rm -r $work' EXIT\n"
                 f"{scenario.script(build / 'tests/random_workload')}")
    record_property("outcome", judge(scenario, each_x86.directory))
