"""What the tests of the event sources share."""

import json
import shutil


def plan(pcollect, tree, *args):
    """The events that `check` plans on a sysfs tree."""
    return json.loads(pcollect.run("check", "--sysfs", tree, "--json", *args).stdout)["events"]


def refusal(pcollect, tree, *args, status=2):
    """What `check` says against a config on a sysfs tree."""
    done = pcollect.run("check", "--sysfs", tree, *args, status=status)
    return done.stderr + done.stdout


def configs(events):
    """Each event's PMU and config, then its config1 if it has one."""
    return [(event["pmu"], int(event["attr"].get("config", "0"), 0),
             *[int(value, 0) for value in [event["attr"].get("config1")] if value])
            for event in events]


def changed(pcollect, tree, files):
    """A copy of a sysfs tree with more files. A path that starts with @ is under the PMUs."""
    copy = shutil.copytree(tree, pcollect.directory / "tree", dirs_exist_ok=True)
    for path, text in files.items():
        pcollect.write(f"tree/{path.replace('@', 'bus/event_source/devices/')}", f"{text}\n")
    return copy
