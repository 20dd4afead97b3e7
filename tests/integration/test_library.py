"""libpcollect as a host meets it: headers, unwinding, self-measurement and the examples."""

import json
import os
import re
import subprocess
from collections import Counter
from pathlib import Path

import pytest
from tracing import strace

from harness.cache import call
from older_tools import symbol_names

CALLS = "[event calls]\nspec = syscalls:sys_enter_getppid\n"


@pytest.mark.parametrize("compiler", ["gcc -xc -std=c99", "g++ -xc++ -std=c++11"])
def test_each_header_compiles_alone(source, compiler):
    include = source / "core/include"
    call(*compiler.split(), "-fsyntax-only", "-pedantic-errors", "-Wall", "-Wextra", "-Werror",
         f"-I{include}", *include.glob("pcollect/*.h"))


def test_a_backtrace_from_a_callback_reaches_main(build):
    """The host links the shared library, so this needs the library's unwind tables."""
    frames = call(build / "tests/backtrace_host").splitlines()
    callers = [frame for frame in frames if frame in ("pcollect_engine_dispatch", "main")]
    assert callers == ["pcollect_engine_dispatch", "main"], frames


def test_no_two_files_of_a_static_build_define_one_name(build):
    """Any choice of plugins can be linked into one program with the library and the command."""
    objects = []
    for step in json.loads((build / "compile_commands.json").read_text()):
        path = Path(step["directory"], re.search(r" -o (\S+)", step["command"])[1])
        folders = path.relative_to(build).parts
        if folders[0] in ("lib", "core", "plugins", "cli") and folders[1] != "view":
            objects += [path] if path.exists() else []
    names = Counter(symbol_names("--defined-only", "--extern-only", *objects))
    assert names["pcollect_engine_new"] == 1
    assert [name for name, count in names.items() if count > 1] == ["pcollect_plugin_entry"]


def test_the_library_calls_nothing_that_belongs_to_the_host(build):
    imported = symbol_names("-D", "--undefined-only", build / "lib/libpcollect.so")
    assert not {name.split("@")[0] for name in imported} & {
        "getenv", "setenv", "setlocale", "exit", "_exit", "abort", "sigaction", "signal",
        "setrlimit", "setrlimit64", "printf", "puts", "perror", "stdout", "stderr", "strtok"}


def regions(build, config):
    lines = call(build / "tests/self_regions", config).splitlines()
    return [tuple(line.split()) for line in lines]


@pytest.mark.root
def test_a_thread_counts_its_own_regions_exactly(build):
    readings = regions(build, CALLS + "[group g]\nevents = calls\n[metric twice]\nexpr = 2 * calls")
    assert readings[0::2] == [("calls", "ok", "0", "0"), ("calls", "ok", "10", "10"),
                              ("calls", "ok", "10", "20"), ("calls", "ok", "1000", "1020")]
    assert [reading[2] for reading in readings[1::2]] == ["0", "20", "20", "2000"]


def test_an_optional_event_that_is_missing_has_a_status(build):
    readings = regions(build, "[group g]\nevents = absent/event=1/, task-clock\noptional = yes")
    assert [reading[1] for reading in readings] == ["unsupported", "ok"] * 4


@pytest.mark.parametrize("config, message", [
    ("", "one [group]"),
    ("[group g]\nevents = task-clock\ntarget = system", "takes no target"),
    ("[group g]\nevents = task-clock\nperiod = 100000", "does not sample"),
    ("[group g]\nevents = task-clok", "task-clock")])
def test_self_measurement_refuses_what_it_cannot_do(build, config, message):
    done = subprocess.run([build / "tests/self_regions", config], capture_output=True, text=True)
    assert done.returncode == 1 and message in done.stderr


def test_a_read_is_one_system_call_for_a_group(build, tmp_path):
    config = "[group g]\nevents = task-clock, page-faults:u, minor-faults:u"
    trace = strace(tmp_path, "-y", build / "tests/self_regions", config)
    assert len(re.findall(r"^read\(\d+<anon_inode:\[perf_event\]>", trace, re.MULTILINE)) == 4


def test_the_self_measuring_example_counts_its_page_faults(build):
    name, count, status = call(build / "tests/self_measure", "page-faults:u").split()
    assert (name, status) == ("page-faults:u", "ok") and 100 <= int(count) <= 250


def test_the_epoll_example_counts_and_reloads(pcollect, build):
    config = "[group {}]\nevents = task-clock\ninterval = 5ms\ntarget = pid:" + str(os.getpid())
    with subprocess.Popen([build / "tests/epoll_host", pcollect.write("a.ini", config.format("a"))],
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as host:
        assert re.fullmatch(r"a task-clock \d+\n", host.stdout.readline())
        pcollect.write("a.ini", config.format("b"))
        print(file=host.stdin, flush=True)
        assert any(line.startswith("b task-clock ") for line in host.stdout)
        host.communicate()
    assert host.returncode == 0
    assert subprocess.run(host.args, stdin=subprocess.DEVNULL).returncode == 1


def test_each_example_is_short(source):
    lengths = {path.name: len(path.read_text().splitlines())
               for path in source.glob("examples/*.c")}
    assert lengths.pop("memory_controller.c") <= 170  # the one that shows every part of a device
    assert max(lengths.values()) <= 100


@pytest.mark.parametrize("line, expected", [
    ("pcollect sn", ["snapshot"]),
    ("pcollect stat --per-s", ["--per-socket"]),
    ("pcollect -c a.ini --dur", ["--duration"]),
    ("pcollect stat -e cs,task-c", ["cs,task-clock"]),
    ("pcollect stat --per cpu,th", ["cpu,thread"]),
    ("pcollect stat -- ls --per-s", []),
    pytest.param("pcollect top -e cs,sched:sched_swi", ["sched_switch"], marks=pytest.mark.root)])
def test_bash_completion(source, build, line, expected):
    script = ('source "$0"; COMP_LINE=$1; COMP_POINT=${#1}; COMP_WORDBREAKS=" :="; _pcollect;'
              'echo "${COMPREPLY[@]}"')
    completed = call("bash", "-c", script, source / "packaging/pcollect.bash", line,
                     env={"PATH": f"{build}/bin:/usr/bin"})
    assert completed.split() == expected
