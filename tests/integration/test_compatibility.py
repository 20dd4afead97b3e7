"""Today's headers and library against those of the first release, which are frozen as fixtures."""

import os
import re
import subprocess
from dataclasses import dataclass, field
from pathlib import Path

import pytest

from harness.cache import call
from older_tools import symbol_names

SOURCE = Path(__file__).resolve().parents[2]
CURRENT, RELEASED = SOURCE / "core/include", SOURCE / "tests/fixtures/abi-1.0"

# The released structs that callers index or allocate, and the enums that they index by.
FIXED = {f"pcollect_{name}" for name in """error label reading records sample capture_id capture_pmu
         capture_cpu build_id option term event_sink status kind log_level""".split()}


def text_of(headers):
    return "".join(path.read_text() for path in sorted(headers.glob("pcollect/*.h")))


def includes(headers):
    return "".join(f"#include <pcollect/{path.name}>\n" for path in headers.glob("pcollect/*.h"))


def functions(headers):
    """Each function's declaration, by its name."""
    found = re.findall(r"^(PCOLLECT_API [^(;]*\b(pcollect_\w+)\([^;]*;)", text_of(headers), re.M)
    return {name: declaration for declaration, name in found}


@dataclass
class Layout:
    size: int = 0
    members: dict = field(default_factory=dict)  # a field's offset, or an enumerator's value


def layouts(headers, scratch):
    """Every public struct and enum as the compiler lays it out, from its debugging information."""
    call("cc", "-g", "-fno-eliminate-unused-debug-types", f"-I{headers}", "-c", "-xc", "-", "-o",
         scratch / "types.o", input=includes(headers))
    found, layout = {}, Layout()
    for entry in re.split(r"\n <", call("readelf", "--debug-dump=info", scratch / "types.o")):
        about = dict(re.findall(r"DW_AT_(\w+) *:.* (\S+)$", entry, re.M))
        if entry.startswith("1>"):
            layout = Layout()
            if re.search(r"_(structure|enumeration)_type", entry) and "byte_size" in about:
                layout.size = int(about["byte_size"], 0)
        elif "name" in about and (place := about.get("data_member_location")
                                  or about.get("const_value")):
            layout.members[about["name"]] = int(place, 0)
            if about["name"].startswith("PCOLLECT_") and layout not in found.values():
                found[about["name"]] = layout  # an enum without a name goes by its first value
        if layout.size and entry.startswith("1>") and about.get("name", "").startswith("pcollect_"):
            found[about["name"]] = layout
    return found


def test_released_layouts_stay(tmp_path):
    released, current = layouts(RELEASED, tmp_path), layouts(CURRENT, tmp_path)
    assert FIXED < set(released)
    for name, old in released.items():
        new = current[name]
        assert list(new.members.items())[:len(old.members)] == list(old.members.items()), name
        added = list(new.members.values())[len(old.members):]
        if name in FIXED:
            assert new == old, name
        elif not added:
            assert new.size == old.size, name
        elif "size" in old.members:
            assert min(added) >= old.size, f"{name}: `size` cannot tell a field in the old padding"


def test_released_fields_and_functions_keep_their_types(tmp_path):
    """Compiles the released declarations beside today's."""
    text = re.sub(r"/\*.*?\*/", "", text_of(RELEASED), flags=re.S)
    released = layouts(RELEASED, tmp_path)
    program = [includes(CURRENT), *functions(RELEASED).values()]
    for name, body in re.findall(r"^struct (pcollect_\w+) \{(.*?)^\};", text, re.M | re.S):
        program.append(f"struct old_{name} {{{body}}};")
        program += [f"_Static_assert(__builtin_types_compatible_p("
                    f"__typeof__(((struct {name} *)0)->{member}),"
                    f'__typeof__(((struct old_{name} *)0)->{member})), "{name}.{member}");'
                    for member in released[name].members]
    call("cc", "-fsyntax-only", "-Werror", f"-I{CURRENT}", "-xc", "-", input="\n".join(program))


def test_each_struct_says_whether_it_grows(tmp_path):
    released = layouts(RELEASED, tmp_path)
    for name, mark in re.findall(r"^struct (pcollect_\w+) \{(.*)", text_of(CURRENT), re.M):
        kind = re.fullmatch(r" +/\* (fixed|grows) \*/", mark)
        assert kind, name
        assert name not in released or (kind[1] == "fixed") == (name in FIXED), name


def test_headers_version_script_and_library_agree(build):
    script = (SOURCE / "core/libpcollect.map").read_text()
    nodes = {node: re.findall(r"(\w+);", body)
             for node, body in re.findall(r"^(PCOLLECT_\S+) \{(.*?)\}", script, re.M | re.S)}
    assert sorted(nodes["PCOLLECT_0"]) == sorted(functions(RELEASED))
    assert sorted(name for names in nodes.values() for name in names) == sorted(functions(CURRENT))
    library = build / "lib/libpcollect.so"
    assert sorted(symbol_names("-D", "--defined-only", library)) == sorted(
        [*nodes, *(f"{name}@@{node}" for node, names in nodes.items() for name in names)])
    assert "soname: [libpcollect.so.0]" in call("readelf", "-d", library)


@pytest.fixture
def compile_host(build, sanitizers, tmp_path):
    """Builds a program that finds today's library when it runs."""
    def compile_with(headers, library, source):
        call("cc", f"-I{headers}", source, library, f"-Wl,-rpath,{build}/lib", "-o",
             tmp_path / "host", *([f"-fsanitize={sanitizers}"] if sanitizers else []))
        return tmp_path / "host"
    return compile_with


def test_a_program_can_tell_which_fields_are_there(pcollect, build, compile_host):
    program = pcollect.write("a.c", includes(CURRENT) + """#include <stdio.h>
        int main(void) {
            struct pcollect_host old = {.size = offsetof(struct pcollect_host, abi)};
            printf("%d %d %d %s", PCOLLECT_HAS(&old, read_group), PCOLLECT_HAS(&old, abi),
                   pcollect_abi() == PCOLLECT_ABI_OF(1, PCOLLECT_ABI_MINOR),
                   pcollect_status_name(PCOLLECT_STATUS_DENIED + 1));
        }""")
    assert call(compile_host(CURRENT, build / "lib/libpcollect.so", program)) == "1 0 1 unknown"


@pytest.fixture
def released_host(compile_host, tmp_path):
    """Links a released example against a stand-in with the released library's symbols and their
    versions, so that it asks today's library for just what a released program does."""
    def link(name):
        call("cc", "-shared", "-fPIC", "-Wl,-soname,libpcollect.so.0", "-o", tmp_path / "old.so",
             f"-Wl,--version-script={RELEASED}/libpcollect.map", "-xc", "-",
             input="".join(f"void {function}(void) {{}}\n" for function in functions(RELEASED)))
        host = compile_host(RELEASED, tmp_path / "old.so", RELEASED / f"examples/{name}.c")
        assert set(re.findall(r"pcollect_\w+(\S*)", call("nm", "-D", host))) == {"@PCOLLECT_0"}
        return host
    return link


@pytest.mark.root
def test_the_released_self_measuring_host_counts_exactly(released_host):
    """The one system call in its region is the read that ends it."""
    events = "syscalls:sys_enter_read,syscalls:sys_enter_getppid"
    assert call(released_host("self_measure"), events).split() == [
        "syscalls:sys_enter_read", "1", "ok", "syscalls:sys_enter_getppid", "0", "ok"]


@pytest.mark.root
def test_the_released_epoll_host_counts_exactly_and_reloads(pcollect, released_host):
    config = ("[group {}]\nevents = syscalls:sys_enter_getppid\ninterval = 5ms\n"
              f"target = tid:{os.getpid()}\n")
    command = [released_host("epoll_host"), pcollect.write("a.ini", config.format("a"))]
    totals = {"a": 0, "b": 0}

    def add(line):
        group, _, value = line.split()
        totals[group] += int(value)
        return group

    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                          text=True) as host:
        assert add(host.stdout.readline()) == "a"
        for _ in range(1000):
            os.getppid()
        pcollect.write("a.ini", config.format("b"))
        print(file=host.stdin, flush=True)
        assert any(add(line) == "b" for line in host.stdout)
        for _ in range(234):
            os.getppid()
        host.stdin.close()
        for line in host.stdout:
            add(line)
    assert (host.returncode, totals) == (0, {"a": 1000, "b": 234})
