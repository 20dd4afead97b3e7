"""Fixtures that several of these files share."""

import contextlib
import os
import subprocess

import pytest

from older_tools import need_perf

pytest.register_assert_rewrite("breakdown_support", "fleet_support", "recording_support")


@pytest.fixture
def fleet(pcollect):
    from fleet_support import Fleet
    with contextlib.ExitStack() as stack:
        yield Fleet(pcollect, stack)


@pytest.fixture
def fake(pcollect, build, machine):
    """fake("amd-zen4", {PATH: TEXT}) runs on that fixture, with those files changed."""
    from metrics_support import Fake
    from sources_support import changed
    return lambda name, files=None: Fake(
        pcollect, build, changed(pcollect, machine(name), files) if files else machine(name))


class Perf:
    """Runs in a mount namespace of its own, because it mounts tracefs where there is none."""

    def __init__(self, program, directory):
        self.program, self.directory = program, directory

    def run(self, *args, check=True, **options):
        private = ["unshare", "-m"] if os.geteuid() == 0 else []
        options = {"text": True, **options}
        done = subprocess.run([*private, self.program, *map(str, args)], cwd=self.directory,
                              env={**os.environ, "HOME": str(self.directory)},
                              capture_output=True, timeout=120, **options)
        assert not check or done.returncode == 0, done.stderr
        return done.stdout

    def script(self, fields, path="perf.data", **options):
        """The words of each line."""
        text = self.run("script", "-i", path, "-F", fields, **options)
        return [line.split() for line in text.splitlines() if line.strip()]


@pytest.fixture(scope="session", params=["system", "newer"])
def perf_program(request, source):
    need_perf()
    if request.param == "system":
        return "perf"
    done = subprocess.run([source / "scripts/newer-perf"], capture_output=True, text=True)
    if done.returncode != 0:
        pytest.skip(f"no newer perf: {done.stderr}")
    return done.stdout.strip()


@pytest.fixture
def perf(perf_program, tmp_path):
    return Perf(perf_program, tmp_path)


@pytest.fixture(scope="session")
def writer(build):
    return build / "tests/writer"


@pytest.fixture
def two_events(pcollect, build):
    pcollect.run("record", "-e", "page-faults:u,minor-faults/period=4/u", "--period", 1, "-g", "--",
                 build / "tests/places", "tasks")
    return pcollect
