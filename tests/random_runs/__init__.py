"""Seeded runs that mix features and disturbances, held against what their workload really did.

PCOLLECT_SEEDS=FIRST:COUNT replaces the few seeds that every test run takes.
"""

import os

from .judge import judge
from .scenario import Scenario

__all__ = ["Scenario", "judge", "seeds"]


def seeds(usual):
    first, count = map(int, os.environ.get("PCOLLECT_SEEDS", f"0:{usual}").split(":"))
    return range(first, first + count)
