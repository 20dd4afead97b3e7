"""QEMU guests for tests and benchmarks. See docs/testing.md."""

from .debian import Unavailable
from .guest import NOBODY, Guest, GuestDied, Job
from .machines import KERNELS, Machine, arm64, x86

__all__ = [
    "KERNELS", "NOBODY", "Guest", "GuestDied", "Job", "Machine", "Unavailable", "arm64", "x86",
]
