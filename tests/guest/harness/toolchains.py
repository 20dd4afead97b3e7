"""Toolchains for other C libraries. Each function gives the options that make CMake use one.

Neither Debian nor conda-forge has our libraries built for musl or for glibc 2.28. So those
toolchains borrow this machine's, as an SDK's sysroot would hold them.
"""

from __future__ import annotations

import shutil
from pathlib import Path

from .builds import built
from .cache import cached, call
from .debian import Unavailable, install_matrix_packages, require

HARNESS = Path(__file__).resolve().parent
TRIPLET = "x86_64-linux-gnu"
BORROWED_FOLDERS = ["usr/include", f"usr/include/{TRIPLET}", f"usr/lib/{TRIPLET}"]
GLIBC_PACKAGES = ["libc6:amd64", "libc6-dev:amd64"]
TOOLCHAIN_FILE = """
set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR x86_64)
set(CMAKE_C_COMPILER {compiler})
set(CMAKE_C_FLAGS_INIT "{flags} -idirafter {root}/usr/include")
set(CMAKE_C_STANDARD_LIBRARIES_INIT "{libraries}")
set(CMAKE_EXE_LINKER_FLAGS_INIT -Wl,--allow-shlib-undefined)
set(CMAKE_MODULE_LINKER_FLAGS_INIT -Wl,--no-undefined)
set(CMAKE_SHARED_LINKER_FLAGS_INIT -Wl,--no-undefined)
set(CMAKE_LIBRARY_PATH {root}/usr/lib/{triplet})
set(CMAKE_FIND_ROOT_PATH {root})
set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER)
set(CMAKE_FIND_ROOT_PATH_MODE_LIBRARY ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_INCLUDE ONLY)
set(ENV{{PKG_CONFIG_SYSROOT_DIR}} {root})
"""


def from_conda(package: str) -> Path:
    """The prefix of a package of conda-forge, such as "cmake=3.18"."""
    if not shutil.which("micromamba"):
        raise Unavailable(f"{package} comes from conda-forge, and micromamba is not installed")
    return cached(package.replace("=", "-"), lambda folder: call(
        "micromamba", "create", "--yes", "--quiet", "--override-channels", "-c", "conda-forge",
        "-p", folder / "prefix", package)) / "prefix"


def borrowed_libraries(without_packages: list[str]) -> Path:
    """A root with links to this machine's headers and libraries, but for those of some packages."""
    listing = call("dpkg-query", "--listfiles", *without_packages).split("\n")
    left_out = {path if path.startswith("/usr") else f"/usr{path}" for path in listing}
    left_out.add(f"/usr/include/{TRIPLET}")
    paths = sorted(str(path) for folder in BORROWED_FOLDERS for path in Path("/", folder).iterdir()
                   if str(path) not in left_out)

    def fill(root: Path) -> None:
        for folder in BORROWED_FOLDERS:
            (root / folder).mkdir(parents=True)
        for path in paths:
            Path(f"{root}{path}").symlink_to(path)

    return cached("borrowed", fill, paths)


def toolchain(compiler: str, flags: str, root: Path, libraries: str = "") -> list[str]:
    text = TOOLCHAIN_FILE.format(compiler=compiler, flags=flags, root=root, libraries=libraries,
                                 triplet=TRIPLET)
    folder = cached("toolchain", lambda new: (new / "toolchain.cmake").write_text(text), text)
    return [f"-DCMAKE_TOOLCHAIN_FILE={folder}/toolchain.cmake"]


def musl() -> list[str]:
    install_matrix_packages()
    require("musl-gcc")
    root, source = borrowed_libraries(GLIBC_PACKAGES), HARNESS / "glibc_calls.c"

    def fill(folder: Path) -> None:
        call("musl-gcc", "-c", "-Os", "-fPIC", "-ffunction-sections", source, cwd=folder)
        call("ar", "rcs", "libglibc_calls.a", "glibc_calls.o", cwd=folder)

    calls = cached("glibc-calls", fill, source.read_text()) / "libglibc_calls.a"
    return toolchain("musl-gcc", f"-idirafter {root}/usr/include/{TRIPLET}", root, str(calls))


def old_glibc() -> list[str]:
    """glibc 2.28 and the headers of Linux 4.18, as RHEL 8 has them."""
    require("gcc")
    sysroot = from_conda("sysroot_linux-64=2.28") / "x86_64-conda-linux-gnu/sysroot"
    root = borrowed_libraries([*GLIBC_PACKAGES, "linux-libc-dev"])
    # Without -B, Debian's gcc would link this machine's C library whatever the sysroot.
    return toolchain("gcc", f"--sysroot={sysroot} -B{sysroot}/usr/lib64", root)


def musl_agent(host_build: Path) -> Path:
    """The stripped static agent that docs/building.md describes."""
    tree = built(host_build / "musl-agent", [
        *musl(), "-DCMAKE_BUILD_TYPE=MinSizeRel", "-DPCOLLECT_STATIC=ON",
        "-DPCOLLECT_WITH_GNUTLS=OFF", "-DPCOLLECT_PLUGINS=default;kernel;perf;prometheus",
        "-DCMAKE_C_FLAGS_MINSIZEREL=-Os -fno-asynchronous-unwind-tables",
        "-DCMAKE_EXE_LINKER_FLAGS=-s"])
    return tree / "bin/pcollect"
