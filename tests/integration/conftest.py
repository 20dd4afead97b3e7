"""Fixtures that several of these files share."""

import contextlib

import pytest

pytest.register_assert_rewrite("fleet_support")


@pytest.fixture
def fleet(pcollect):
    from fleet_support import Fleet
    with contextlib.ExitStack() as stack:
        yield Fleet(pcollect, stack)
