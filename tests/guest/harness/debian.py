"""Unpacks Debian's packages for any architecture, without root and without installing them."""

from __future__ import annotations

import os
import platform
import re
import shutil
import tempfile
import time
from pathlib import Path

from .builds import SOURCE
from .cache import CACHE, call, locked

KEYRING = Path("/usr/share/keyrings/debian-archive-keyring.gpg")
DEBOOTSTRAP = Path("/usr/sbin/debootstrap")
OS_RELEASE = Path("/etc/os-release")
DEBIAN_11, DEBIAN_12 = "bullseye", "bookworm"
LIST_LIFETIME_SECONDS = 3600


class Unavailable(Exception):
    """This machine cannot run the guest, or lacks the toolchain."""


def require(*programs: str) -> None:
    if platform.machine() != "x86_64":
        raise Unavailable("this needs an x86-64 host")
    for program in "apt-get", "cpio", *programs:
        if not shutil.which(program):
            raise Unavailable(f"{program} is not installed; scripts/test installs it")


def install_matrix_packages() -> None:
    """Those that only the slow tests need, which scripts/test leaves out."""
    require()
    with locked(CACHE / "packages"):
        try:
            call(SOURCE / "scripts/install-packages", "matrix")
        except RuntimeError as failure:
            raise Unavailable(str(failure)) from failure


def runs_debian_12_programs() -> bool:
    """Whether this machine's C library, and so that of its cross compilers, is new enough."""
    return tuple(map(int, platform.libc_ver()[1].split("."))) >= (2, 34)


def mirror(suite: str) -> str | None:
    """Where the suite is, or None if this machine's own package sources have just that, and all
    of it. Those of a fresh debootstrap lack the security archive, which alone has Linux 6.12."""
    if named := os.environ.get("PCOLLECT_DEBIAN_MIRROR"):
        return named
    listing = call("apt-get", "indextargets", "--no-release-info", "--format",
                   "$(RELEASE) $(REPO_URI)")
    sources = dict(line.split() for line in reversed(listing.splitlines()) if line.count(" ") == 1)
    system = dict(re.findall(r'^(\w+)="?([^"\n]*)', OS_RELEASE.read_text(), re.MULTILINE))
    own_suite = system.get("VERSION_CODENAME")
    if system.get("ID") == "debian" and own_suite in sources:
        whole = own_suite == suite == DEBIAN_12 and f"{suite}-security" in sources
        return None if whole else str(sources[own_suite])
    if DEBOOTSTRAP.exists() and (found := re.search('DEF_MIRROR="(.+)"', DEBOOTSTRAP.read_text())):
        return found[1]
    raise Unavailable("set PCOLLECT_DEBIAN_MIRROR to the address of a Debian mirror")


class Archive:
    """Apt, with package lists of its own."""

    def __init__(self, architecture: str, suite: str = DEBIAN_12):
        state = CACHE / f"apt-{suite}-{architecture}"
        self.options = [f"-oAPT::Architecture={architecture}",
                        f"-oAPT::Architectures={architecture}",
                        f"-oDir::State::Lists={state}/lists", "-oDir::State::status=/dev/null",
                        f"-oDir::Cache={state}", "-oAcquire::Languages=none"]
        with locked(state):
            for folder in "lists/partial", "archives/partial":
                (state / folder).mkdir(parents=True, exist_ok=True)
            if address := mirror(suite):
                sources = state / "sources.list"
                # Debian 11's security archive lists packages that it no longer serves.
                parts = ("", "-security") if suite == DEBIAN_12 else ("",)
                sources.write_text("".join(
                    f"deb [signed-by={KEYRING}] {address.rstrip('/')}{part} {suite}{part} main\n"
                    for part in parts))
                self.options += [f"-oDir::Etc::SourceList={sources}", "-oDir::Etc::SourceParts=-"]
            self._update(state / "updated")

    def _update(self, stamp: Path) -> None:
        if not stamp.exists() or time.time() - stamp.stat().st_mtime > LIST_LIFETIME_SECONDS:
            call("apt-get", *self.options, "update")
            stamp.touch()

    def dependencies(self, package: str, pattern: str) -> list[str]:
        listing = call("apt-cache", *self.options, "depends", package)
        return re.findall(rf"Depends: ({pattern}\S*)", listing)

    def unpack(self, packages: list[str], folder: Path) -> None:
        with tempfile.TemporaryDirectory(dir=CACHE) as downloads:
            call("apt-get", *self.options, "download", *packages, cwd=Path(downloads))
            for package in Path(downloads).iterdir():
                call("dpkg-deb", "-x", package, folder)
