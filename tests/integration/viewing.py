"""What the tests of report, its exports and top share."""

import collections
import json

FAULTS = 100  # in each function of tests/programs/analysis/places.c
EVERY_FAULT = ("-e", "page-faults:u", "--period", 1)
USER_TIME = ("-e", "cpu-clock:u", "-F", 2000)


def json_lines(pcollect, *args):
    text = pcollect.run("report", "--json", *args).stdout
    return [json.loads(line) for line in text.splitlines()]


def samples_by(pcollect, key, *args):
    """The samples for each value of one sort key."""
    counts = collections.Counter()
    for row in json_lines(pcollect, "--sort", key, *args):
        counts[row[key]] += row["samples"]
    return counts


def folded(pcollect, *args):
    """The number on each line, by its stack as a tuple."""
    lines = pcollect.run("report", "--format", "folded", *args).stdout.splitlines()
    stacks = {tuple(line.rsplit(" ", 1)[0].split(";")): int(line.split()[-1]) for line in lines}
    assert len(stacks) == len(lines), "a stack is listed twice"
    return stacks


def ending_in(stacks, *frames):
    return sum(count for stack, count in stacks.items() if stack[-len(frames):] == frames)
