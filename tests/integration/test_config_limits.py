"""What is at a limit of a config works, and what is past it is refused under a memory cap."""

import resource

import pytest

GROUP = "[group g]\nevents = a\n"
RUNS = "[group]\nevents = cs\n"


def lines(pattern, count):
    return "".join(pattern.format(number) + "\n" for number in range(count))


# Each gives a config with that many of something.
LIMITS = {
    "16 MiB": (16 << 20, lambda n: RUNS.ljust(n, "\n")),
    "200000 keys": (200000, lambda n: RUNS + "[collect]\n" + "plugins =\n" * (n - 1)),
    "256 keys in one section": (256, lambda n: RUNS + "[labels]\n" + lines("l{} = 1", n)),
    "10000 [group]": (10000, lambda n: lines("[group g{}]\nevents = cs", n)),
    "256 [output]": (256, lambda n: RUNS + lines("[output o{0}]\npath = {0}", n)),
    "50000 [metric]": (50000, lambda n: RUNS + lines("[metric {}]\nexpr=1", n)),
    "100000 events": (100000, lambda n: "[group]\nevents = " + "cs," * n),
    "100000 items": (100000, lambda n: RUNS + "cpus = " + "0," * n),
    "64 specs": (64, lambda n: GROUP + "[event a]\n" + "spec = cs\n" * n),
    "4096 bytes": (4096, lambda n: "[group]\nevents = " + "cs/name=".ljust(n - 1, "x") + "/"),
    "128 bytes": (128, lambda n: f"{RUNS}[labels]\n{'k' * n} = 1"),
    "65536 bytes": (65536, lambda n: f"{RUNS}[labels]\nk = {'v' * n}"),
    "of 64": (64, lambda n: f"{RUNS}[metric m]\nexpr = {'(' * n}1{')' * n}"),
    "1 MiB": (1 << 20, lambda n: f"{RUNS}[metric m]\nexpr = 1{'+1':>{n - 1}}"),
}


@pytest.fixture
def check(pcollect, sanitizers, machine):
    def run(path, status, megabytes, **options):
        def cap():
            if not sanitizers:  # they reserve terabytes of address space
                resource.setrlimit(resource.RLIMIT_AS, (megabytes << 20, megabytes << 20))
        return pcollect.run("check", "--sysfs", machine("generic"), "-c", path, status=status,
                            preexec_fn=cap, **options).stderr
    return run


@pytest.mark.parametrize("name", LIMITS)
def test_a_limit_is_where_the_manual_says(pcollect, check, name):
    limit, config = LIMITS[name]
    check(pcollect.write("at.ini", config(limit)), 0, 256)
    (message,) = check(pcollect.write("past.ini", config(limit + 1)), 2, 128).splitlines()
    assert "past.ini" in message and "limit" in message and name in message


def test_an_endless_file_is_refused(check):
    assert "limit of 16 MiB" in check("/dev/zero", 2, 128)


def test_variables_cannot_multiply_a_config(pcollect, check):
    config = pcollect.write("a.ini", "[labels]\nx = " + "${BIG}" * 100000)
    assert "a.ini:2: the config is larger" in check(config, 2, 128, env={"BIG": "x" * 100000})


def test_millions_of_events_are_refused_before_they_are_kept(pcollect, check):
    config = pcollect.write("a.ini", "[group]\nevents = " + "a," * 4000000)
    assert "a.ini:2: more than the limit of 100000 events" in check(config, 2, 128)


def test_globs_cannot_multiply_a_config(pcollect):
    for number in range(256):
        pcollect.write(f"tree/kernel/tracing/events/s/e{number}/id", "1")
    pcollect.write("tree/devices/system/cpu/online", "0")
    pcollect.write("a.ini", lines("[group g{}]\nevents = s:*", 1025))
    done = pcollect.run("check", "--sysfs", "tree", "-c", "a.ini", status=2)
    assert "a.ini:2050: the specs expand to more than the limit of 262144 events" in done.stderr
