"""Adds up JUnit files into one closing line. A skipped guest test counts as failed."""

import argparse
import sys
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree


def outcome(case: ElementTree.Element) -> str:
    if case.find("failure") is not None or case.find("error") is not None:
        return "failed"
    if case.find("skipped") is None:
        return "passed"
    needs_guest = "guest" in f"{case.get('classname')}.{case.get('name')}".split(".")
    return "failed" if needs_guest else "skipped"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", nargs="+", type=Path)
    parser.add_argument("--failed-steps", nargs="*", default=[])
    arguments = parser.parse_args()

    counts: Counter[str] = Counter()
    failures = [f"step {step}" for step in arguments.failed_steps]
    for path in arguments.results:
        if not path.exists():
            failures.append(f"{path} was not written")
            continue
        for case in ElementTree.parse(path).iter("testcase"):
            counts[outcome(case)] += 1
            if outcome(case) == "failed":
                failures.append(f"{path.parent.name}: {case.get('classname')} {case.get('name')}")
    for failure in failures:
        print(f"FAILED {failure}")
    print(f"{counts['passed']} passed, {len(failures)} failed, {counts['skipped']} skipped")
    return bool(failures)


if __name__ == "__main__":
    sys.exit(main())
