"""Debian's stock kernels, cut down to what a guest boots with, and the test module."""

import lzma
import shlex
import shutil
import struct
import subprocess
from pathlib import Path

from .cache import cached, call
from .debian import DEBIAN_11, DEBIAN_12, Archive, runs_debian_12_programs

# Each version's suite, and what its meta-package has after "linux-image".
VERSIONS = {"5.10": (DEBIAN_11, ""), "6.1": (DEBIAN_12, ""), "6.12": (DEBIAN_12, "-6.12")}
FLAVOURS = {"armhf": "armmp"}  # elsewhere, the architecture's name
MODULE_SOURCES = Path(__file__).resolve().parent.parent / "module"
# In load order. Each kernel has some of them built in.
MODULES = ["virtio_ring", "virtio", "virtio_pci_legacy_dev", "virtio_pci_modern_dev", "virtio_pci",
           "virtio_console", "netfs", "fscache", "9pnet", "9pnet_virtio", "9p", "loop"]
# The first takes pahole, and the others take gcc 12. A module without them still loads.
UNNEEDED_SETTINGS = ["DEBUG_INFO_BTF_MODULES", "INIT_STACK_ALL_ZERO", "SLS", "MITIGATION_SLS"]
ELF_MAGIC = b"\x7fELF"
XZ_MAGIC = b"\xfd7zXZ"


def uncompressed(image: bytes) -> bytes:
    """The ELF file inside an x86 boot image. QEMU boots that seconds sooner."""
    offset, size = struct.unpack_from("<II", image, 0x248)
    start = (image[0x1F1] + 1) * 512 + offset
    payload = image[start:start + size - 4]
    program = "xz" if payload.startswith(XZ_MAGIC) else "zstd"
    return subprocess.run([program, "-d"], input=payload, capture_output=True, check=True).stdout


def keep_modules(tree: Path, folder: Path) -> None:
    folder.mkdir()
    shipped = {path.name.split(".")[0]: path for path in tree.rglob("*.ko*")}
    for order, name in enumerate(MODULES):
        if path := shipped.get(name):
            code = path.read_bytes()
            code = lzma.decompress(code) if code.startswith(XZ_MAGIC) else code
            (folder / f"{order:02}-{name}.ko").write_bytes(code)


def give_tools_their_libraries(archive: Archive, tree: Path) -> None:
    """Makes the programs that build a module run with Debian 12's C library."""
    archive.unpack(["libc6", "libelf1", "zlib1g"], tree)
    libraries = [tree / "lib/x86_64-linux-gnu", tree / "usr/lib/x86_64-linux-gnu"]
    loader = [f"{libraries[0]}/ld-linux-x86-64.so.2", "--library-path",
              ":".join(map(str, libraries))]
    for tool in list(tree.glob("usr/lib/linux-kbuild-*/**/*")):
        if tool.is_file() and not tool.is_symlink() and tool.read_bytes().startswith(ELF_MAGIC):
            program = tool.rename(f"{tool}.elf")
            # Some choose what to run by their own name.
            tool.write_text(f'#!/bin/sh\nexec {shlex.join(loader)} --argv0 "$0" '
                            f'{shlex.quote(str(program))} "$@"\n')
            tool.chmod(0o755)


def unpack_headers(archive: Archive, release: str, tree: Path) -> None:
    package = f"linux-headers-{release}"
    archive.unpack([package, *archive.dependencies(package, "linux-(?:headers|kbuild)")], tree)
    # The shipped Makefile includes the installed location.
    (common,) = tree.glob("usr/src/*-common")
    (tree / "usr/src" / package / "Makefile").write_text(f"include {common}/Makefile\n")
    if not runs_debian_12_programs():
        give_tools_their_libraries(archive, tree)


def kernel(version: str, architecture: str) -> Path:
    """A folder with `image`, `modules` and, for Debian 12's amd64 kernels, `headers`."""
    suite, infix = VERSIONS[version]

    def fill(folder: Path) -> None:
        archive = Archive(architecture, suite)
        meta_package = f"linux-image{infix}-{FLAVOURS.get(architecture, architecture)}"
        package = archive.dependencies(meta_package, "linux-image-")[0]
        tree = folder / "tree"
        archive.unpack([package], tree)
        image = next(tree.glob("boot/vmlinuz-*")).read_bytes()
        (folder / "image").write_bytes(uncompressed(image) if architecture == "amd64" else image)
        keep_modules(tree, folder / "modules")
        shutil.rmtree(tree)
        if architecture == "amd64" and suite == DEBIAN_12:
            unpack_headers(archive, package.removeprefix("linux-image-"), folder / "headers")

    return cached(f"linux-{version}-{architecture}", fill, MODULES)


def own_module(kernel_folder: Path, name: str) -> Path:
    source = MODULE_SOURCES / f"{name}.c"
    (headers,) = kernel_folder.glob("headers/usr/src/linux-headers-*-amd64")

    def fill(folder: Path) -> None:
        shutil.copy(source, folder)
        (folder / "Kbuild").write_text(f"obj-m := {name}.o\n")
        call("make", "-C", headers, f"M={folder}", "CC=gcc", "modules",
             *(f"CONFIG_{setting}=" for setting in UNNEEDED_SETTINGS))

    return cached("module", fill, headers, source.read_text()) / f"{name}.ko"
