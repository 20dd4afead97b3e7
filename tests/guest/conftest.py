"""Guests for tests. Each boots once for a run, and again only if it has died."""

import pytest

import harness

RESTORE = """
echo 3 >/proc/sys/kernel/perf_event_paranoid
for cpu in /sys/devices/system/cpu/cpu*/online; do [ ! -e $cpu ] || echo 1 >$cpu; done
"""


def start(kind, build, *arguments, **options):
    try:
        return harness.Guest(kind(build, *arguments, **options))
    except harness.Unavailable as reason:
        pytest.skip(f"no guest: {reason}")


@pytest.fixture(scope="session")
def running_guests():
    guests = {}
    yield guests
    for guest in guests.values():
        guest.close()


@pytest.fixture
def shared_guest(running_guests, build):
    """Lends a running guest, in a new directory. Afterwards its jobs are ended, its CPUs are
    online and its paranoid level is 3. A test undoes whatever else it changes."""
    lent = []

    def lend(kind, kernel, **options):
        key = (kind, kernel, *options.items())
        if key in running_guests and not running_guests[key].alive:
            running_guests.pop(key).close()
        if key not in running_guests:
            running_guests[key] = start(kind, build, kernel, **options)
        lent.append(running_guests[key])
        lent[-1].new_directory()
        return lent[-1]

    yield lend
    for guest in lent:
        if guest.alive:
            for job in list(guest.jobs.values()):
                job.kill()
                job.wait(status=None)
            guest.run(RESTORE)


@pytest.fixture
def own_guest(build):
    """Boots a guest for this test alone, as in own_guest(harness.x86, boot_options="nosmt")."""
    guests = []

    def boot(kind, *arguments, **options):
        guests.append(start(kind, build, *arguments, **options))
        return guests[-1]

    yield boot
    for guest in guests:
        guest.close()


@pytest.fixture
def x86(shared_guest):
    return shared_guest(harness.x86, "6.1")


@pytest.fixture(params=harness.KERNELS)
def each_x86(shared_guest, request):
    """Runs the test on each kernel."""
    return shared_guest(harness.x86, request.param)


@pytest.fixture
def arm64(shared_guest):
    return shared_guest(harness.arm64, "6.12")


@pytest.fixture
def arm64_two_cpus(shared_guest):
    return shared_guest(harness.arm64, "6.12", cpus=2)


def pytest_itemcollected(item):
    item.add_marker("guest")
    # Repeating tests on the second kernel would take scripts/test close to ten minutes.
    if "6.12" in item.name:
        item.add_marker("slow")
    if {"arm64", "arm64_two_cpus"} & set(item.fixturenames):
        item.add_marker("arm64")
