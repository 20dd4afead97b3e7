"""Debian's stock kernels, cut down to what a guest boots with, and the test module."""

import lzma
import shutil
import struct
import subprocess
from pathlib import Path

from .cache import cached, call
from .debian import Archive

PACKAGE_INFIXES = {"6.1": "", "6.12": "-6.12"}
MODULE_SOURCES = Path(__file__).resolve().parent.parent / "module"
# In load order. Each kernel has some of them built in.
MODULES = ["virtio_ring", "virtio", "virtio_pci_legacy_dev", "virtio_pci_modern_dev", "virtio_pci",
           "virtio_console", "netfs", "fscache", "9pnet", "9pnet_virtio", "9p", "loop"]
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


def unpack_headers(archive: Archive, release: str, tree: Path) -> None:
    package = f"linux-headers-{release}"
    archive.unpack([package, *archive.dependencies(package, "linux-(?:headers|kbuild)")], tree)
    # The shipped Makefile includes the installed location.
    (common,) = tree.glob("usr/src/*-common")
    (tree / "usr/src" / package / "Makefile").write_text(f"include {common}/Makefile\n")


def kernel(version: str, architecture: str) -> Path:
    """A folder with `image`, `modules` and, for amd64, `headers`."""
    def fill(folder: Path) -> None:
        archive = Archive(architecture)
        meta_package = f"linux-image{PACKAGE_INFIXES[version]}-{architecture}"
        package = archive.dependencies(meta_package, "linux-image-")[0]
        tree = folder / "tree"
        archive.unpack([package], tree)
        image = next(tree.glob("boot/vmlinuz-*")).read_bytes()
        (folder / "image").write_bytes(uncompressed(image) if architecture == "amd64" else image)
        keep_modules(tree, folder / "modules")
        shutil.rmtree(tree)
        if architecture == "amd64":
            unpack_headers(archive, package.removeprefix("linux-image-"), folder / "headers")

    return cached(f"linux-{version}-{architecture}", fill, MODULES)


def own_module(kernel_folder: Path, name: str) -> Path:
    source = MODULE_SOURCES / f"{name}.c"
    (headers,) = kernel_folder.glob("headers/usr/src/linux-headers-*-amd64")

    def fill(folder: Path) -> None:
        shutil.copy(source, folder)
        (folder / "Kbuild").write_text(f"obj-m := {name}.o\n")
        call("make", "-C", headers, f"M={folder}", "CC=gcc", "CONFIG_DEBUG_INFO_BTF_MODULES=",
             "modules")

    return cached("module", fill, headers, source.read_text()) / f"{name}.ko"
