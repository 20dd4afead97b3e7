"""Fixtures for every test that runs the built programs. PCOLLECT_BUILD names the build tree."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from _pytest.runner import runtestprotocol

# setup.cfg says the same, but only to pytest 7 and later.
sys.path.append(str(Path(__file__).parent / "guest"))

from harness.builds import setting  # noqa: E402
from waiting import wait_for  # noqa: E402

pytest.register_assert_rewrite("both_ways", "core_pmu")

SOURCE = Path(__file__).resolve().parent.parent

# Some sandboxes' kernels give no sample of their supervisor's tasks. By task, the count of whoever
# ran next is then partial with this reason, and a test of exact counts has to be run again.
WITHHELD = "the kernel wrote no record of the task before it"
ATTEMPTS_IF_WITHHELD = 5

# Reports would otherwise ask the servers of whoever runs the tests.
os.environ.pop("DEBUGINFOD_URLS", None)

# A script's background job ignores these two, and would hand that down to every workload.
signal.signal(signal.SIGINT, signal.default_int_handler)
signal.signal(signal.SIGQUIT, signal.SIG_DFL)


class Pcollect:
    """Runs the command in a scratch directory."""

    def __init__(self, program, directory):
        self.program = str(program)
        self.directory = directory
        self.started = []
        self.warned_of_withholding = False

    def run(self, *args, status=0, **options):
        """Runs to the end, and checks the exit status unless that is None."""
        options = {"capture_output": True, "text": True, "timeout": 120, **options}
        done = subprocess.run([self.program, *map(str, args)], cwd=self.directory, **options)
        self.warned_of_withholding |= isinstance(done.stderr, str) and WITHHELD in done.stderr
        assert status is None or done.returncode == status, done.stderr
        return done

    def start(self, *args, **options):
        """Starts it in the background. It is killed when the test ends."""
        process = subprocess.Popen([self.program, *map(str, args)], cwd=self.directory, **options)
        self.started.append(process)
        return process

    def write(self, name, text):
        path = self.directory / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        return path

    def rows(self, name="counts.jsonl"):
        """The whole lines of a JSON Lines file, which may still be growing."""
        path = self.directory / name
        lines = path.read_text().split("\n")[:-1] if path.exists() else []
        return [json.loads(line) for line in lines]

    def stat(self, *args, **options):
        """The readings of `pcollect stat ARGS`."""
        self.run("stat", "--format", "jsonl", "-o", "counts.jsonl", *args, **options)
        return self.rows()

    def met_withholding(self):
        counts = [*self.directory.glob("*.jsonl"), *self.directory.glob("*.csv")]
        return self.warned_of_withholding or any(
            path.is_file() and WITHHELD.encode() in path.read_bytes() for path in counts)

    wait_for = staticmethod(wait_for)


@pytest.fixture(scope="session")
def source():
    return SOURCE


@pytest.fixture(scope="session")
def build():
    return Path(os.environ.get("PCOLLECT_BUILD", SOURCE / "build")).resolve()


@pytest.fixture(scope="session")
def sanitizers(build):
    """Those of the build, such as "address,undefined", or ""."""
    return setting(build, "PCOLLECT_SANITIZE")


@pytest.fixture(scope="session")
def machine(tmp_path_factory):
    """machine("amd-zen4") is that fixture's tree, for --sysfs. Copy it before changing it."""
    trees = tmp_path_factory.mktemp("machines")

    def unpack(name):
        if not (trees / name).exists():
            fixtures = SOURCE / "tests/fixtures"
            description = fixtures / f"machines/{name}.sysfs"
            subprocess.run([fixtures / "unpack", description, trees / name], check=True)
        return trees / name

    return unpack


@pytest.fixture
def pcollect(build, tmp_path, request):
    runner = request.node.runner = Pcollect(build / "bin/pcollect", tmp_path)
    yield runner
    for process in runner.started:
        process.kill()
        process.wait()


def pytest_runtest_setup(item):
    if item.get_closest_marker("root") and os.geteuid() != 0:
        pytest.skip("needs root, for tracepoints or system-wide events")


def pytest_runtest_protocol(item, nextitem):
    """As pytest's own, but a test that failed for the reason WITHHELD is run again."""
    item.ihook.pytest_runtest_logstart(nodeid=item.nodeid, location=item.location)
    for _ in range(ATTEMPTS_IF_WITHHELD):
        reports = runtestprotocol(item, log=False, nextitem=nextitem)
        failed = any(report.failed for report in reports)
        if not (failed and hasattr(item, "runner") and item.runner.met_withholding()):
            break
    for report in reports:
        item.ihook.pytest_runtest_logreport(report=report)
    item.ihook.pytest_runtest_logfinish(nodeid=item.nodeid, location=item.location)
    return True
