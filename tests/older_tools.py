"""What the tests do differently, or leave out, for the tools of Debian 11."""

import re
import shutil
import subprocess

import pytest

PERFMON, BPF = "cap_38", "cap_39"  # its setpriv knows these capabilities only by number


def need_version(program, least, feature):
    """Skips the test unless `program --version` gives at least that, such as (2, 36)."""
    if not shutil.which(program):
        pytest.skip(f"there is no {program} on the PATH")
    said = subprocess.run([program, "--version"], capture_output=True, text=True)
    version = re.search(r"(\d+)\.(\d+)", said.stdout + said.stderr)
    if said.returncode or not version:
        pytest.skip(f"{program} does not run here")
    if tuple(map(int, version.groups())) < least:
        pytest.skip(f"{feature} takes {program} {least[0]}.{least[1]}, and this is {version[0]}")


def need_perf():
    need_version("perf", (6, 1), "comparing with it")


def need_six_arm_counters():
    need_version("qemu-system-aarch64", (7, 1), "a Cortex-A57 with six counters, not four,")


def need_arm_register_reads():
    need_version("qemu-system-aarch64", (7, 1), "reading an event counter from user space")


def symbol_names(*arguments):
    """What `nm -j` prints from binutils 2.37 on."""
    listing = subprocess.check_output(["nm", "--portability", *arguments], text=True)
    return [line.split()[0] for line in listing.splitlines() if line and not line.endswith(":")]
