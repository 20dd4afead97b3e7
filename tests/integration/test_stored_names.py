"""A recording is enough by itself: it holds the names of what it sampled, from every source."""

import contextlib
import os
import shutil
import subprocess
from pathlib import Path

import pytest
from tracing import strace
from viewing import EVERY_FAULT, FAULTS, USER_TIME, ending_in, folded, samples_by
from waiting import wait_for

WITH_AND_WITHOUT = pytest.mark.parametrize("flags", [(), ("--no-names",)], ids=["stored", "found"])

GO_PROGRAM = f"""package main
import "syscall"
//go:noinline
func touch(pages []byte, size int) {{
    for i := 0; i < {FAULTS}; i++ {{ pages[i*size] = 1 }}
}}
func main() {{
    size := syscall.Getpagesize()
    pages, _ := syscall.Mmap(-1, 0, {FAULTS}*size, 3, syscall.MAP_ANON|syscall.MAP_PRIVATE)
    touch(pages, size)
}}
"""


@pytest.fixture
def fleeting(pcollect, build):
    """A copy that the test may change."""
    return Path(shutil.copy(build / "tests/fleeting", pcollect.directory))


def call(*command, **options):
    subprocess.run(list(map(str, command)), check=True, **options)


def symbols(pcollect, *args):
    return samples_by(pcollect, "symbol", *args)


def is_stored(pcollect, name):
    """For a recording that is not compressed."""
    path = pcollect.directory / "perf.data"
    return path.exists() and name.encode() + b"\0" in path.read_bytes()


@contextlib.contextmanager
def recording(pcollect, *args):
    """Its command reads our input, and ends when that does."""
    process = pcollect.start("record", "--compress", "none", *args, stdin=subprocess.PIPE)
    try:
        yield process
    finally:
        process.communicate(timeout=60)


def test_names_and_stacks_outlive_a_rebuild(pcollect, fleeting, build):
    pcollect.run("record", *EVERY_FAULT, "--call-graph", "dwarf", "--", fleeting, "touch")
    shutil.copy(build / "tests/shares", fleeting)
    assert ending_in(folded(pcollect), "main", "run", "take_faults") == FAULTS
    assert "no symbols" not in pcollect.run("report", "-g").stderr


def test_names_come_through_a_pipe(pcollect, fleeting):
    with open(pcollect.directory / "piped", "wb") as piped:
        call("sh", "-c", '"$@" | cat', "sh", pcollect.program, "record", *EVERY_FAULT, "-o", "-",
             "--", fleeting, "touch", stdout=piped)
    fleeting.unlink()
    listing = subprocess.run([pcollect.program, "report", "--samples", "-"], capture_output=True,
                             input=(pcollect.directory / "piped").read_bytes(), check=True)
    assert listing.stdout.count(b" take_faults") == FAULTS


def test_a_killed_recorder_has_left_the_names(pcollect, fleeting):
    with recording(pcollect, *EVERY_FAULT, "--", fleeting, "touch", "wait") as process:
        wait_for(lambda: is_stored(pcollect, "take_faults"))
        process.kill()
    fleeting.unlink()
    assert symbols(pcollect)["take_faults"] == FAULTS


def test_each_rotated_file_has_its_own_names(pcollect, fleeting):
    with recording(pcollect, "-e", "page-faults:u", "--period", 20, "--call-graph", "dwarf,512",
                   "--set", "output record.rotate_size=64k", "--set", "output record.keep=10000",
                   "--", fleeting, "forever") as process:
        wait_for(lambda: (pcollect.directory / "perf.data.3").exists())
        process.terminate()
    fleeting.unlink()
    named = 0
    for path in sorted(pcollect.directory.glob("perf.data*"))[:12]:
        stacks = folded(pcollect, path)
        assert not any("fleeting+0x" in stack[-1] for stack in stacks), path
        named += ending_in(stacks, "main", "run", "take_faults") > 0
    assert named >= 3


@pytest.mark.root
def test_a_container_can_unmount_and_go(pcollect, fleeting):
    script = "mkdir app; mount -t tmpfs none app; cp fleeting app/server; " \
             "app/server touch wait touch; umount app"
    with recording(pcollect, *EVERY_FAULT, "--call-graph", "dwarf", "--",
                   "unshare", "--mount", "sh", "-ec", script) as process:
        wait_for(lambda: is_stored(pcollect, "take_faults"))
    assert process.returncode == 0
    assert ending_in(folded(pcollect), "main", "run", "take_faults") == 2 * FAULTS


def test_a_file_with_no_build_id_is_written_over(pcollect, fleeting):
    call("objcopy", "--remove-section", ".note.gnu.build-id", fleeting)
    call("objcopy", "--redefine-sym", "take_faults=rebuilt", fleeting, pcollect.directory / "next")
    script = "./fleeting touch wait; cat next >fleeting; ./fleeting touch touch"
    with recording(pcollect, *EVERY_FAULT, "--", "sh", "-ec", script):
        wait_for(lambda: is_stored(pcollect, "take_faults"))
    fleeting.unlink()
    counts = symbols(pcollect)
    assert (counts["take_faults"], counts["rebuilt"]) == (FAULTS, 2 * FAULTS)


def test_a_debug_file_may_come_later(pcollect, fleeting):
    shutil.copy(fleeting, pcollect.directory / "whole")
    call("strip", fleeting)
    pcollect.run("record", *EVERY_FAULT, "--", fleeting, "touch")
    assert "take_faults" not in symbols(pcollect)
    shutil.copy(pcollect.directory / "whole", fleeting)
    assert symbols(pcollect)["take_faults"] == FAULTS


def test_only_storing_names_loads_the_libraries_for_it(pcollect):
    def loads_libelf(*flags):
        return "libelf" in strace(pcollect.directory, "-e", "openat", pcollect.program, "record",
                                  *map(str, USER_TIME), *flags, "--", "true")
    assert loads_libelf() and not loads_libelf("--no-names")


@WITH_AND_WITHOUT
def test_jitdump_names_code_by_its_time(pcollect, fleeting, flags):
    with recording(pcollect, *EVERY_FAULT, *flags, "--", fleeting, "generate", "wait"):
        wait_for(lambda: flags or is_stored(pcollect, "made_first"))
    if not flags:
        next(pcollect.directory.glob("jit-*.dump")).unlink()
    counts = symbols(pcollect)
    assert (counts["made_first"], counts["made_second"]) == (FAULTS, 2 * FAULTS)


def test_a_map_of_generated_code_is_stored(pcollect, build):
    done = pcollect.run("record", *EVERY_FAULT, "--", build / "tests/places", "generated")
    Path(done.stdout.strip()).unlink()
    assert symbols(pcollect)["LazyCompile:*hot app.js:1"] == FAULTS


def test_a_runtime_that_names_nothing_is_given_its_flag(pcollect, build):
    node = shutil.copy(build / "tests/places", pcollect.directory / "node")
    done = pcollect.run("record", *EVERY_FAULT, "--no-names", "--", node, "generated")
    assert "--perf-basic-prof" not in pcollect.run("report").stderr
    Path(done.stdout.strip()).unlink()
    assert "run node with --perf-basic-prof" in pcollect.run("report").stderr


@WITH_AND_WITHOUT
def test_text_that_moves_to_anonymous_pages(pcollect, fleeting, flags):
    pcollect.run("record", *EVERY_FAULT, *flags, "--", fleeting, "move", "touch")
    assert symbols(pcollect)["take_faults"] == FAULTS


def test_text_that_had_moved_before(pcollect, fleeting):
    with subprocess.Popen([fleeting, "move", "say", "forever"], stdout=subprocess.PIPE) as process:
        try:
            process.stdout.readline()
            pcollect.run("record", "-e", "page-faults:u", "--period", 10, "-p", process.pid,
                         "--duration", "200ms")
        finally:
            process.kill()
    assert symbols(pcollect).most_common(1)[0][0] == "take_faults"


@WITH_AND_WITHOUT
def test_mini_debug_info(pcollect, fleeting, flags):
    names = pcollect.directory / "names"
    call("objcopy", "--only-keep-debug", fleeting, names)
    call("xz", names)
    call("strip", fleeting)
    call("objcopy", "--add-section", f".gnu_debugdata={names}.xz", fleeting)
    pcollect.run("record", *EVERY_FAULT, *flags, "--", fleeting, "touch")
    assert symbols(pcollect)["take_faults"] == FAULTS


@pytest.mark.skipif(not shutil.which("go"), reason="needs Go")
@pytest.mark.parametrize("mode, linker", [("exe", "internal"), ("pie", "external")])
def test_a_stripped_go_program(pcollect, mode, linker):
    pcollect.write("main.go", GO_PROGRAM)
    call("go", "build", f"-buildmode={mode}", f"-ldflags=-s -w -linkmode={linker}", "-o", "program",
         "main.go", cwd=pcollect.directory, env={**os.environ, "GO111MODULE": "off"})
    pcollect.run("record", *EVERY_FAULT, "--", "./program")
    (pcollect.directory / "program").unlink()
    assert symbols(pcollect)["main.touch"] == FAULTS


def test_the_map_of_an_earlier_process_is_not_believed(pcollect, build):
    with subprocess.Popen([build / "tests/places", "generated", "forever"], stdout=subprocess.PIPE,
                          text=True) as process:
        map_file = Path(process.stdout.readline().strip())
        try:
            os.utime(map_file, (1, 1))
            pcollect.run("record", "-e", "page-faults:u", "--period", 10, "-p", process.pid,
                         "--duration", "200ms")
            assert symbols(pcollect).most_common(1)[0][0] == "[jit]"
        finally:
            process.kill()
            map_file.unlink()


@pytest.mark.parametrize("rotation", ["", "rotate_age = 1h"], ids=["whole", "rotating"])
def test_a_host_without_threads_stores_names_across_a_reload(pcollect, build, fleeting, rotation):
    def configure(period):
        return pcollect.write("host.ini", f"""[group faults]
events = page-faults:u
period = {period}
target = pid:{program.pid}
[output file]
format = perf
compress = none
{rotation}
""")

    with subprocess.Popen([fleeting, "say", "forever"], stdout=subprocess.PIPE) as program:
        try:
            program.stdout.readline()
            with subprocess.Popen([build / "tests/epoll_host", configure(20)], text=True,
                                  stdin=subprocess.PIPE, cwd=pcollect.directory) as host:
                wait_for(lambda: is_stored(pcollect, str(fleeting)))
                configure(30)
                print(file=host.stdin, flush=True)
                wait_for(lambda: is_stored(pcollect, "replaced"))
                assert len(os.listdir(f"/proc/{host.pid}/task")) == 1
        finally:
            program.kill()
    assert host.returncode == 0
    fleeting.unlink()
    assert symbols(pcollect).most_common(1)[0][0] == "take_faults"
