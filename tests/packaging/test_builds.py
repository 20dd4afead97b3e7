"""Other compilers and configurations than the main build's."""

import os
import re
import subprocess
from collections import Counter

import pytest

from harness.builds import UNOPTIMIZED, built
from harness.cache import call

pytestmark = [pytest.mark.packaging, pytest.mark.slow]


def test_clang_builds_every_part(build, tmp_path):
    tree = built(build / "clang", ["-DCMAKE_C_COMPILER=clang", UNOPTIMIZED, "-DPCOLLECT_WITH=ON"])
    call(tree / "bin/pcollect", "record", "-e", "faults:u", "--period=1", "true", cwd=tmp_path)
    assert "true" in call(tree / "bin/pcollect", "report", cwd=tmp_path)


def test_all_plugins_link_into_one_file(build, tmp_path):
    """With the system's shared libraries, as Debian has no static form of libcurl's or cJSON."""
    tree = built(build / "all-plugins", [UNOPTIMIZED, "-DPCOLLECT_STATIC=ON", "-DPCOLLECT_WITH=ON",
                                         "-DPCOLLECT_PLUGINS=all",
                                         "-DPCOLLECT_SHARED_DEPENDENCIES=ON"])
    # Of two with one name, the linker may take either without a word.
    symbols = Counter(re.findall(r" [BDRT] (\w+)", call("nm", tree / "core/libpcollect.a")))
    assert [name for name, count in symbols.items() if count > 1] == []
    linked = {name.removeprefix("pc_plugin_") for name in
              re.findall(r" (pc_plugin_\w+)", call("nm", tree / "bin/pcollect"))}
    assert linked >= {path.stem.replace("-", "_") for path in build.glob("lib/pcollect/*/*.so")}

    call(tree / "bin/pcollect", "record", "-e", "faults:u", "--period=1", "true", cwd=tmp_path)
    assert "true" in call(build / "bin/pcollect", "report", cwd=tmp_path)
    refused = subprocess.run([tree / "bin/pcollect", "top"], capture_output=True, text=True)
    assert refused.returncode == 1 and "has no 'top': it is a static build" in refused.stderr


@pytest.fixture
def configure_without(source, tmp_path):
    """Configures as if one pkg-config module were not installed. Gives the status and messages."""
    def configure(module, *options):
        folder = tmp_path / "pkgconfig"
        folder.mkdir()
        path = call("pkg-config", "--variable", "pc_path", "pkg-config")
        for searched in path.strip().split(":"):
            for name in os.listdir(searched) if os.path.isdir(searched) else []:
                if name != f"{module}.pc" and not (folder / name).exists():
                    (folder / name).symlink_to(f"{searched}/{name}")
        done = subprocess.run(
            ["cmake", "-S", source, "-B", tmp_path / "build", "-G", "Ninja", "--log-level=WARNING",
             *options], capture_output=True, text=True,
            env={**os.environ, "PKG_CONFIG_LIBDIR": str(folder)})
        return done.returncode, " ".join(done.stderr.split())

    return configure


def test_a_plugin_says_which_library_it_lacks(configure_without):
    status, messages = configure_without("libzstd", "-DPCOLLECT_STATIC=ON",
                                         "-DPCOLLECT_PLUGINS=raw;perf")
    assert status == 1 and "'perf' cannot be built: it needs libzstd" in messages


def test_report_and_top_are_not_left_out_in_silence(configure_without):
    status, messages = configure_without("ncursesw")
    assert status == 0 and "report and top: needs ncursesw" in messages


def test_report_and_top_can_be_demanded(configure_without):
    status, messages = configure_without("libdw", "-DPCOLLECT_WITH_VIEW=ON")
    assert status == 1 and "cannot be built without libdw" in messages
