"""pcollect away from its source and build trees, as a newcomer gets it."""

import json
import os
import re
import shutil
import subprocess

import pytest
from tracing import strace

from harness.cache import call
from harness.debian import install_matrix_packages

pytestmark = pytest.mark.packaging

OUTSIDE_PROJECT = """
cmake_minimum_required(VERSION 3.18)
project(appliance C)
include(FetchContent)
FetchContent_Declare(pcollect GIT_REPOSITORY file://{repository} GIT_TAG main)
FetchContent_MakeAvailable(pcollect)
add_executable(host ${{pcollect_SOURCE_DIR}}/examples/self_measure.c)
target_link_libraries(host PRIVATE pcollect::pcollect)
install(TARGETS host)
pcollect_add_plugin(acme LINKED ${{pcollect_SOURCE_DIR}}/examples/vendor_names.c)
add_executable(linked linked.c)
target_link_libraries(linked PRIVATE acme pcollect::pcollect)
"""

LINKED_HOST = """
#include <pcollect/self.h>
const struct pcollect_plugin *acme_plugin(void);
int main(void) {
    const struct pcollect_plugin *plugins[] = {acme_plugin(), NULL};
    struct pcollect_options options = {.size = sizeof(options), .plugins = plugins};
    struct pcollect_self *self;
    int result = pcollect_self_open(&self, "acme.faults:u", &options, NULL);
    pcollect_self_close(self);
    return result;
}
"""


def assert_counts_faults(program):
    assert int(call(program, "page-faults:u").split()[1]) >= 100


def assert_does_its_job(prefix, scratch):
    config = prefix / "share/pcollect/config/events.ini"
    call(prefix / "bin/pcollect", "-c", config, "-o", scratch / "counts.jsonl", "--", "ls")
    rows = map(json.loads, (scratch / "counts.jsonl").read_text().splitlines())
    assert any(row.get("event", "").startswith("task-clock") and row["value"] > 0 for row in rows)


def assert_examples_build(prefix, scratch):
    examples = scratch / "examples"
    call("cmake", "-S", prefix / "share/doc/pcollect/examples", "-B", examples, "-G", "Ninja",
         f"-DCMAKE_PREFIX_PATH={prefix}", "-DCMAKE_C_FLAGS=-Wall -Wextra -Werror")
    call("cmake", "--build", examples)
    assert_counts_faults(examples / "self_measure")
    for plugin in "acme", "nic", "influx":
        call(prefix / "bin/pcollect", "check", "--plugin", examples / f"{plugin}.so")


def installed(tree, prefix):
    call("cmake", "--install", tree, "--prefix", prefix)
    return {str(path.relative_to(prefix)) for path in prefix.rglob("*") if not path.is_dir()}


@pytest.mark.slow
def test_a_project_fetches_builds_and_installs_it(source, sanitizers, tmp_path):
    repository, project, tree = tmp_path / "repository", tmp_path / "project", tmp_path / "build"
    shutil.copytree(source, repository, ignore=lambda folder, names: [
        name for name in names if folder == str(source) and name.startswith((".", "build"))])
    git = ["git", "-C", repository, "-c", "user.name=test", "-c", "user.email=test@localhost"]
    for step in ["init", "-b", "main"], ["add", "."], ["commit", "-m", "Test"]:
        call(*git, *step)
    project.mkdir()
    (project / "CMakeLists.txt").write_text(OUTSIDE_PROJECT.format(repository=repository))
    (project / "linked.c").write_text(LINKED_HOST)

    call("cmake", "-S", project, "-B", tree, "-G", "Ninja", "-DPCOLLECT_WITH=OFF",
         f"-DPCOLLECT_SANITIZE={sanitizers}")
    call("cmake", "--build", tree, "--target", "host", "linked")
    assert_counts_faults(tree / "host")
    call(tree / "linked")

    assert installed(tree, tmp_path / "unasked") == {"bin/host"}
    call("cmake", tree, "-DPCOLLECT_INSTALL=library")
    call("cmake", "--build", tree, "--target", "host")
    added = installed(tree, tmp_path / "library") - {"bin/host"}
    assert {"lib/libpcollect.so.0", "lib/pcollect/sources/raw.so"} <= added
    assert all(re.fullmatch(r"lib/(libpcollect\.so\..*|pcollect/.*\.so)", name) for name in added)

    call("cmake", tree, "-DPCOLLECT_INSTALL=development;command;manual")
    call("cmake", "--build", tree)
    call("cmake", "--install", tree, "--prefix", tmp_path / "first")
    for gone in repository, tree:
        shutil.rmtree(gone)
    prefix = (tmp_path / "first").rename(tmp_path / "moved prefix")
    assert_does_its_job(prefix, tmp_path)
    assert_examples_build(prefix, tmp_path)
    missing = subprocess.run([prefix / "bin/pcollect", "report"], capture_output=True, text=True)
    assert missing.returncode == 1
    assert "this build has no 'report': it needs PCOLLECT_WITH_VIEW, which is OFF" in missing.stderr


def test_the_debian_package_is_whole(build, tmp_path):
    call("cpack", "--config", build / "CPackConfig.cmake", "-B", tmp_path, cwd=tmp_path)
    [package] = tmp_path.glob("*.deb")
    root, prefix = tmp_path / "root", tmp_path / "root/usr"
    call("dpkg-deb", "--raw-extract", package, root)
    assert "libc6" in call("dpkg-deb", "--field", package, "Depends")
    for name in (root / "DEBIAN/conffiles").read_text().split():
        call(prefix / "bin/pcollect", "-c", f"{root}{name}", "--print-config")
    assert "-c /etc/pcollect\n" in (prefix / "lib/systemd/system/pcollect.service").read_text()
    assert (prefix / "share/bash-completion/completions/pcollect").exists()
    for page, word in [("pcollect", "--print-config"), ("pcollect-config", "[group"),
                       ("libpcollect", "pcollect_engine_new"), ("pcollect-plugins", "resolve")]:
        assert word in call("man", "-M", prefix / "share/man", page,
                            env={"PATH": "/usr/bin", "MANWIDTH": "200"})

    trace = strace(tmp_path, "-f", "-e", "%file", "sh", "-c",
                   '"$0" record -o a.data ls && "$0" report a.data', prefix / "bin/pcollect")
    assert f"{prefix}/lib/pcollect/outputs/perf.so" in trace
    assert str(build) not in trace
    assert_does_its_job(prefix, tmp_path)
    assert_examples_build(prefix, tmp_path)

    flags = call("pkg-config", "--cflags", "--libs", "pcollect",
                 env={**os.environ, "PKG_CONFIG_PATH": str(prefix / "lib/pkgconfig")}).split()
    call("cc", prefix / "share/doc/pcollect/examples/self_measure.c", *flags,
         f"-Wl,-rpath,{prefix}/lib", "-o", tmp_path / "host")
    assert_counts_faults(tmp_path / "host")


@pytest.mark.slow
def test_the_rpm_package_is_whole(build, tmp_path):
    install_matrix_packages()
    call("cpack", "-G", "RPM", "--config", build / "CPackConfig.cmake", "-B", tmp_path,
         cwd=tmp_path)
    [package] = tmp_path.glob("*.rpm")

    def query(*options):
        return call("rpm", "--dbpath", tmp_path / "database", "-qp", *options, package)

    files = dict(line.split(":") for line in
                 query("--queryformat", "[%{FILENAMES}:%{FILEFLAGS:fflags}\\n]").splitlines())
    assert files["/etc/pcollect/agent.ini"] == "cn"  # a config that upgrades do not replace
    assert "/usr/lib/systemd/system/pcollect.service" in files
    assert "/usr/lib/pcollect/pcollect-view" in files
    assert all("pcollect" in name for name in files), "it owns another package's folder"
    assert "libc.so.6" in query("--requires") and "libpcollect.so.0" in query("--provides")
    assert "raw.so" not in query("--provides")
    assert "try-restart" in query("--scripts")

    root = tmp_path / "root"
    root.mkdir()
    call("sh", "-c", 'rpm2cpio "$0" | cpio -id', package, cwd=root)
    assert_does_its_job(root / "usr", tmp_path)
