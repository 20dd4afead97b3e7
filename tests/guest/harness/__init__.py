"""QEMU guests for tests and benchmarks. See docs/testing.md."""

from .debian import Unavailable
from .guest import NOBODY, Guest, GuestDied, Job
from .machines import KERNELS, OLDEST_KERNEL, Machine, arm32, arm64, big_endian, x86

__all__ = [
    "KERNELS", "NOBODY", "OLDEST_KERNEL", "Guest", "GuestDied", "Job", "Machine", "Unavailable",
    "arm32", "arm64", "big_endian", "x86",
]
