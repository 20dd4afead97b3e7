"""Runs the cases, as root in a private mount namespace. Use bench/run, which sets that up."""

import argparse
import fnmatch
import importlib
import os
import pkgutil
import platform
import re
import resource
import shutil
import subprocess
import sys
import tempfile
import time
import traceback
from pathlib import Path

from bench import cases
from bench.framework import CASES, TRACEFS, Bench, Failure, Unavailable, tell
from bench.table import Row, line, markdown


def name_perfs(paths: list[str | None]) -> dict[str, Path]:
    perfs = {}
    for path in filter(None, paths):
        said = subprocess.run([path, "--version"], capture_output=True, text=True, check=False)
        if version := re.search(r"version (\d+\.\d+)", said.stdout):
            perfs[f"perf {version[1]}"] = Path(path)
    return perfs


def prepare_machine() -> None:
    if not (TRACEFS / "events").exists():
        subprocess.run(["mount", "-t", "tracefs", "none", TRACEFS], check=True)
    most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(most, 65536), most))


def describe_machine() -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return (f"{model[1] if model else platform.machine()}, {os.cpu_count()} CPUs, "
            f"Linux {platform.release()}")


def run_case(name: str, build: Path, perfs: dict[str, Path], rows: list[Row]) -> bool:
    """Adds the case's rows, and returns whether it went well."""
    start = time.monotonic()
    with tempfile.TemporaryDirectory(prefix="pcollect-bench-") as directory:
        bench = Bench(Path(__file__).parent.parent, build, Path(directory), perfs)
        try:
            for row in CASES[name](bench):
                rows.append(row)
                tell(line(row.cells()))
        except Unavailable as reason:
            tell(f"{name} is skipped: {reason}")
        except Exception as failure:  # the other cases still deserve their run
            tell(f"{name} failed: "
                 f"{failure if isinstance(failure, Failure) else traceback.format_exc()}")
            return False
    tell(f"{name}: {time.monotonic() - start:.0f} s")
    return True


def main() -> int:
    parser = argparse.ArgumentParser(prog="bench/run", description=__doc__)
    parser.add_argument("cases", nargs="*", metavar="CASE", help="a name or a glob; default: all")
    parser.add_argument("--list", action="store_true", help="print the cases' names")
    parser.add_argument("--build", type=Path, required=True, help="the build tree")
    parser.add_argument("--perf", action="append", default=[], help="another perf to run")
    arguments = parser.parse_args()
    for module in pkgutil.iter_modules(cases.__path__):
        importlib.import_module(f"bench.cases.{module.name}")
    for pattern in arguments.cases:
        if not fnmatch.filter(CASES, pattern):
            parser.error(f"no case matches {pattern}; there are: {' '.join(CASES)}")
    names = [name for name in CASES
             if any(fnmatch.fnmatch(name, pattern) for pattern in arguments.cases or ["*"])]
    if arguments.list:
        print(*names, sep="\n")
        return 0
    prepare_machine()
    perfs = name_perfs([shutil.which("perf"), *arguments.perf])
    rows: list[Row] = []
    failed = [name for name in names if not run_case(name, arguments.build.resolve(), perfs, rows)]
    print(f"{describe_machine()}\n\n{markdown(rows)}")
    if failed:
        tell(f"Failed: {' '.join(failed)}")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
