"""A pcollect that counts in the background while a test changes the guest around it."""

import signal
from collections import Counter

# Only `writes` causes these, so they are exact even on the whole system.
WRITES = "-e syscalls:sys_enter_write --filter 'count == 1 && fd == 1'"
TICK = "/sys/module/test_pmu/parameters/tick"


def writes(count, cpu=None):
    pin = "" if cpu is None else f"taskset -c {cpu} "
    return f"{pin}dd if=/dev/zero of=/dev/null bs=1 count={count} status=none"


def sums(rows, *keys):
    """The values added up for each value of the key, or each tuple of values of several."""
    totals = Counter()
    for row in rows:
        place = tuple(row[key] for key in keys)
        totals[place if len(keys) > 1 else place[0]] += row["value"] or 0
    return dict(totals)


def total(rows):
    return sum(row["value"] or 0 for row in rows)


class Collector:
    def __init__(self, guest, arguments, name="counts.jsonl"):
        self.guest, self.name = guest, name
        self.job = guest.start(f"exec pcollect stat --format jsonl -o {name} {arguments}")
        self.process = f"/proc/{self.job.pid}"
        # The kernel wakes it before the change that it announces returns. So once it is back in
        # epoll with no timer due soon, but for its intervals, it has dealt with every change.
        self.waiting = (f"{{ read -r at <{self.process}/wchan || :; "
                        '[ "${at#*ep*oll}" != "$at" ]; }')
        soon = r"^(it_value: .([1-9][0-9]?,|0, [1-9])|ticks:.*[1-9])"
        timers = f"grep -qE '{soon}' {self.process}/fdinfo/*"
        self.settle = self.until(self.waiting if "-I" in arguments.split() else
                                 f"{self.waiting} && ! {timers} && {self.waiting}")
        self.after(":")

    def until(self, condition):
        return f"until {condition}; do kill -0 {self.job.pid}; /boot/sleep 0.01; done"

    def until_descriptors(self, count):
        return self.until(f"set -- {self.process}/fd/*; [ $# = {count} ] && {self.waiting}")

    def after(self, script):
        """Runs a script, and waits until the collector has reacted."""
        done = self.guest.run(f"{script}\n{self.settle}", status=None)
        assert done.returncode == 0, f"{done}\n{self.job}"

    def unnoticed(self, script):
        """Runs a script while the collector is stopped, so that it all falls between two reads."""
        self.after(f"kill -STOP {self.job.pid}\n{script}\nkill -CONT {self.job.pid}")

    def rows(self):
        return self.guest.rows(self.name)

    def wait_for_row(self, **fields):
        """Waits for a new row with these fields."""
        old = len(self.rows())
        self.guest.wait_for(lambda: self.job.returncode is not None or any(
            fields.items() <= row.items() for row in self.rows()[old:]), 60)
        assert self.job.returncode is None, self.job

    def descriptors(self):
        """How many it has open. In the middle of an interval's work there may be one more."""
        return len(self.guest.run(f"echo {self.process}/fd/*").stdout.split())

    def stop(self):
        self.job.send_signal(signal.SIGINT)
        self.job.wait()
        return self.rows()
