"""The kinds of guest: what QEMU emulates, and what each boots with."""

from dataclasses import dataclass, replace
from pathlib import Path

from . import kernels
from .builds import SOURCE as SOURCE, UNOPTIMIZED, built, setting as setting
from .cache import cached, call
from .debian import (DEBIAN_11, DEBIAN_12, Archive, install_matrix_packages, require,
                     runs_debian_12_programs)

HARNESS = Path(__file__).resolve().parent
KERNELS = ["6.1", "6.12"]
OLDEST_KERNEL = "5.10"
ARM64_COMPILER = "aarch64-linux-gnu-gcc"
# Under emulation, programs start three times sooner when their code stays at the same addresses.
QUICKER = "norandmaps mitigations=off cryptomgr.notests init_on_alloc=0"
INHERITED_SETTINGS = ["CMAKE_BUILD_TYPE", "CMAKE_C_FLAGS_NONE", "PCOLLECT_SANITIZE"]
ARM64_PACKAGES = ["libinih1", "libinih-dev", "libcjson1", "libcjson-dev", "libzstd1", "libzstd-dev"]


@dataclass
class Machine:
    kernel: str
    qemu: list[str]
    boot_options: str
    files: dict[str, Path]  # the initramfs, by path in the guest
    shares: list[Path]  # the host's folders that the guest sees, read-only and in the same place
    build: Path
    compiler: list[str]
    bus: str = "pci"  # of its virtio devices
    # Several emulator threads crash a guest when ftrace patches its code.
    threads: str = "single"


def unpacked(name: str, architecture: str, packages: list[str]) -> Path:
    """Packages that suit this machine's compilers."""
    suite = DEBIAN_12 if runs_debian_12_programs() else DEBIAN_11
    return cached(f"{name}-{architecture}",
                  lambda folder: Archive(architecture, suite).unpack(packages, folder), packages)


def boot_files(kernel: Path, architecture: str, compiler: str) -> dict[str, Path]:
    busybox = unpacked("busybox", architecture, ["busybox-static"]) / "bin/busybox"
    source = HARNESS / "agent.c"
    agent = cached("agent", lambda folder: call(compiler, "-static", "-Os", "-s", source, "-o",
                                                folder / "agent"), compiler, source.read_text())
    return {"init": HARNESS / "init", "boot/agent": agent / "agent", "boot/busybox": busybox,
            **{f"boot/modules/{path.name}": path for path in (kernel / "modules").iterdir()}}


def x86(build: Path, kernel: str = "6.1", boot_options: str = "", node_gib: int = 1) -> Machine:
    """Two packages, each a NUMA node with two CPUs. It runs the host's /usr, and has the test
    PMUs unless its kernel is the oldest."""
    require("qemu-system-x86_64", "make", "xz", "zstd")
    folder = kernels.kernel(kernel, "amd64")
    qemu = ["qemu-system-x86_64", "-M", "pc", "-cpu", "qemu64", "-m", f"{2 * node_gib}G",
            "-smp", "4,sockets=2,cores=2,threads=1", "-kernel", str(folder / "image")]
    for node, cpus in enumerate(["0-1", "2-3"]):
        qemu += ["-object", f"memory-backend-ram,id=m{node},size={node_gib}G",
                 "-numa", f"node,memdev=m{node},cpus={cpus}"]
    files = boot_files(folder, "amd64", "gcc")
    if kernel in KERNELS:
        files["boot/modules/test_pmu.ko"] = kernels.own_module(folder, "test_pmu")
        files["boot/test_reloaded.ko"] = kernels.own_module(folder, "test_reloaded")
    options = f"console=ttyS0 no_timer_check tsc=reliable pci=noacpi {QUICKER} {boot_options}"
    return Machine(kernel, qemu, options, files, [Path("/usr"), Path("/etc"), SOURCE, build], build,
                   ["gcc"])


def arm64_options(sysroot: Path) -> list[str]:
    """What makes CMake cross-compile."""
    return [f"-DCMAKE_TOOLCHAIN_FILE={SOURCE}/cmake/aarch64-linux-gnu.cmake",
            f"-DPCOLLECT_SYSROOT={sysroot}"]


def arm64_build(host_build: Path, sysroot: Path) -> Path:
    """Brings the cross build inside `host_build` up to date. It has the same sanitizers."""
    inherited = [f"-D{name}={setting(host_build, name)}" for name in INHERITED_SETTINGS]
    return built(host_build / "arm64", [*arm64_options(sysroot), *inherited])


def arm64(host_build: Path, kernel: str = "6.12", boot_options: str = "", cpus: int = 1,
          shift: int = 0) -> Machine:
    """A Cortex-A57 whose PMU counts instructions exactly, each as 2 ** `shift` cycles and
    nanoseconds. It runs busybox and a cross build."""
    require("qemu-system-aarch64", ARM64_COMPILER)
    folder = kernels.kernel(kernel, "arm64")
    sysroot = unpacked("sysroot", "arm64", ARM64_PACKAGES)
    build = arm64_build(host_build, sysroot)
    qemu = ["qemu-system-aarch64", "-M", "virt", "-cpu", "cortex-a57", "-m", "512",
            "-smp", str(cpus), "-icount", f"shift={shift}", "-kernel", str(folder / "image")]
    files = boot_files(folder, "arm64", ARM64_COMPILER)
    libraries = ["ld-linux-aarch64.so.1", "libc.so.6", "libm.so.6",
                 "libdl.so.2", "libpthread.so.0"]  # part of libc only from glibc 2.34 on
    if setting(build, "PCOLLECT_SANITIZE"):
        libraries += ["libasan.so.8", "libubsan.so.1", "libstdc++.so.6", "libgcc_s.so.1"]
        # On arm64, gcc 12's leak check takes over a minute of emulation at each exit.
        boot_options += " ASAN_OPTIONS=detect_leaks=0"
    for name in libraries:
        files[f"usr/lib/{name}"] = Path(call(ARM64_COMPILER, f"-print-file-name={name}").strip())
    files |= {f"usr/lib/{path.name}": path for path in sysroot.rglob("lib*.so.?")}
    return Machine(kernel, qemu, f"console=ttyAMA0 {QUICKER} {boot_options}", files,
                   [SOURCE, build], build,
                   [ARM64_COMPILER, f"-Wl,-rpath-link,{sysroot}/usr/lib/aarch64-linux-gnu"])


def with_static_command(host_build: Path, kernel: str, architecture: str, triplet: str,
                        qemu: list[str], console: str) -> Machine:
    """Debian's kernel for an architecture, with busybox and a static cross build."""
    compiler = f"{triplet}-gcc"
    install_matrix_packages()
    require(qemu[0], compiler)
    folder = kernels.kernel(kernel, architecture)
    sysroot = unpacked("sysroot", architecture, ["libinih-dev", "libzstd-dev"])
    build = built(host_build / architecture, [
        f"-DCMAKE_TOOLCHAIN_FILE={SOURCE}/cmake/debian-cross.cmake", UNOPTIMIZED,
        f"-DPCOLLECT_TRIPLET={triplet}", f"-DPCOLLECT_SYSROOT={sysroot}", "-DPCOLLECT_STATIC=ON",
        "-DPCOLLECT_PLUGINS=raw;tracepoint;user;kernel;perf"])
    return Machine(kernel, [*qemu, "-m", "512", "-smp", "2", "-kernel", str(folder / "image")],
                   f"console={console} {QUICKER}", boot_files(folder, architecture, compiler),
                   [SOURCE, build], build, [compiler, "-static"])


def arm32(host_build: Path, kernel: str = "6.1") -> Machine:
    """A 32-bit Cortex-A15 with two CPUs."""
    qemu = ["qemu-system-arm", "-M", "virt,highmem=off", "-cpu", "cortex-a15"]
    machine = with_static_command(host_build, kernel, "armhf", "arm-linux-gnueabihf", qemu,
                                  "ttyAMA0")
    return replace(machine, threads="multi")  # with one for both CPUs, it hangs as it boots


def big_endian(host_build: Path, kernel: str = "6.1") -> Machine:
    """An s390x with two CPUs."""
    qemu = ["qemu-system-s390x", "-M", "s390-ccw-virtio"]
    machine = with_static_command(host_build, kernel, "s390x", "s390x-linux-gnu", qemu, "ttysclp0")
    return replace(machine, bus="ccw")
