"""The system calls that a program makes."""

import os
import subprocess


def strace(directory, *args):
    """What `strace ARGS` logs. A sanitizer's leak check would need ptrace too, so it is off."""
    log = directory / "strace.log"
    done = subprocess.run(["strace", "-o", log, *args], cwd=directory, capture_output=True,
                          env={**os.environ, "ASAN_OPTIONS": "detect_leaks=0"}, timeout=120)
    assert done.returncode == 0, done.stderr
    return log.read_text()
