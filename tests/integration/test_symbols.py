"""Names for addresses, in the places where they are hard to find and easy to get wrong."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from tracing import strace
from viewing import EVERY_FAULT, FAULTS, USER_TIME, ending_in, folded, json_lines, samples_by


@pytest.fixture
def places(pcollect, build):
    """A copy that the test may change."""
    return Path(shutil.copy(build / "tests/places", pcollect.directory))


def record_bare(pcollect, *flags):
    """With no names in the recording, a report has to find them."""
    return pcollect.run("record", "--no-names", *flags)


def build_id(program):
    notes = subprocess.check_output(["readelf", "-n", program], text=True)
    return re.search(r"Build ID: (\w+)", notes)[1]


def objcopy(*args):
    subprocess.run(["objcopy", *map(str, args)], check=True)


def test_names_are_demangled_and_stay_text(pcollect, places):
    pcollect.run("record", *EVERY_FAULT, "-g", "--", places)
    counts = samples_by(pcollect, "symbol")
    for name in ("shapes::Circle<double>::area", "core::fmt::write", "mycrate::foo::bar",
                 "</script><b>", r"red\x1b[31m;text"):
        assert counts[name] == FAULTS, name
    for flags in ([], ["-g"], ["--samples"], ["--format", "folded"]):
        assert "\x1b" not in pcollect.run("report", *flags).stdout
    assert ending_in(folded(pcollect), "main", r"red\x1b[31m:text") == FAULTS


def test_a_function_is_not_named_by_its_old_version(pcollect):
    """As glibc's free is also cfree@GLIBC_2.2.5."""
    pcollect.write("versions", "V1 { global: *; };\n")
    pcollect.write("old.c", "char memory[200000];\nvoid drop(void) { memory[100000] = 1; }\n"
                   '__asm__(".symver drop, cdrop@V1");\nint main(void) { drop(); }\n')
    subprocess.run(["gcc", "old.c", "-o", "old", "-rdynamic", "-Wl,--version-script=versions"],
                   check=True, cwd=pcollect.directory)
    pcollect.run("record", *EVERY_FAULT, "--", "./old")
    assert {name: count for name, count in samples_by(pcollect, "symbol").items()
            if "drop" in name} == {"drop": 1}


def test_a_name_that_would_demangle_to_terabytes_stays_mangled(pcollect, places):
    """Each template has the one before it as both arguments."""
    nested = "".join(f"S0_IS{level}_S{level}_E" for level in "123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ")
    name = f"_Z1fI1AIiiE{nested}Evv"
    objcopy("--redefine-sym", f"_ZN6shapes6CircleIdE4areaEv={name}", places)
    pcollect.run("record", *EVERY_FAULT, "--", places)
    assert samples_by(pcollect, "symbol")[name] == FAULTS


def test_threads_forks_and_execs(pcollect, places):
    pcollect.run("record", *EVERY_FAULT, "--", places, "tasks")
    counts = samples_by(pcollect, "symbol")
    assert [counts[name] for name in ("in_thread", "in_child", "core::fmt::write")] == [FAULTS] * 3


def test_one_address_in_two_libraries_in_turn(pcollect, places, build):
    first, other = build / "tests/libtouch_first.so", build / "tests/libtouch_other.so"
    run = pcollect.run("record", *EVERY_FAULT, "--", places, "libraries", first, other, first)
    assert len(set(run.stdout.split())) == 1, "they were meant to share an address"
    counts = samples_by(pcollect, "symbol")
    assert (counts["first_touch"], counts["other_touch"]) == (2 * FAULTS, FAULTS)


def test_a_changed_binary_gives_addresses_and_a_notice(pcollect, places, build):
    record_bare(pcollect, *EVERY_FAULT, "--call-graph", "dwarf", "--", places)
    shutil.copy(build / "tests/shares", places)
    rows = [row for row in json_lines(pcollect, "-g") if row["dso"] == "places"]
    assert sum(row["samples"] for row in rows) >= 5 * FAULTS
    assert all(re.fullmatch(r"places\+0x[0-9a-f]+", row["symbol"]) for row in rows)
    assert f"no symbols for {places}: its build id has changed" in pcollect.run("report").stderr

    copy = pcollect.directory / "root" / places.relative_to("/")
    copy.parent.mkdir(parents=True)
    shutil.copy(build / "tests/places", copy)
    assert samples_by(pcollect, "symbol", "--symfs", "root")["core::fmt::write"] == FAULTS


@pytest.mark.root
def test_a_replaced_library_is_read_from_the_process_that_still_has_it(pcollect, build):
    library = Path(shutil.copy(build / "tests/libtouch_first.so", pcollect.directory))
    with subprocess.Popen([build / "tests/places", "resident", library],
                          stdout=subprocess.PIPE) as process:
        try:
            process.stdout.readline()
            library.unlink()
            shutil.copy(build / "tests/libtouch_other.so", library)
            record_bare(pcollect, "-e", "page-faults:u", "--period", 10, "-p", process.pid,
                        "--duration", "200ms")
            counts = samples_by(pcollect, "symbol")
        finally:
            process.kill()
    assert counts["first_touch"] and "other_touch" not in counts


def test_a_changed_binary_without_a_build_id(pcollect, places):
    objcopy("--remove-section", ".note.gnu.build-id", places)
    record_bare(pcollect, *EVERY_FAULT, "--", places)
    assert samples_by(pcollect, "symbol")["core::fmt::write"] == FAULTS
    later = (pcollect.directory / "perf.data").stat().st_mtime + 1
    os.utime(places, (later, later))
    assert "core::fmt::write" not in samples_by(pcollect, "symbol")
    assert "changed since the recording" in pcollect.run("report").stderr


@pytest.mark.parametrize("replacement", ["fifo", "cut", "missing"])
def test_a_binary_that_cannot_be_read(pcollect, places, replacement):
    record_bare(pcollect, *EVERY_FAULT, "--", places)
    start = places.read_bytes()[:100]
    places.unlink()
    if replacement == "fifo":
        os.mkfifo(places)
    elif replacement == "cut":
        places.write_bytes(start)
    assert f"no symbols for {places}: " in pcollect.run("report").stderr


@pytest.mark.parametrize("target", ["/dev/null", "/proc/version", "/sys/kernel/notes", "fifo"])
def test_a_recording_cannot_have_a_special_file_opened(pcollect, places, target):
    record_bare(pcollect, *EVERY_FAULT, "--", places)
    os.mkfifo(pcollect.directory / "fifo")
    places.unlink()
    places.symlink_to(target)
    trace = strace(pcollect.directory, "-y", "-e", "openat", pcollect.program, "report")
    calls = [line for line in trace.splitlines()
             if line.endswith(f"{target}>") and f'"{target}"' not in line]
    assert all("O_PATH" in line for line in calls) and calls


def test_debug_files(pcollect, places, build):
    debug = pcollect.directory / "places.debug"
    objcopy("--only-keep-debug", places, debug)
    objcopy("--strip-all", f"--add-gnu-debuglink={debug}", places)
    record_bare(pcollect, *EVERY_FAULT, "--", places)
    assert samples_by(pcollect, "symbol")["core::fmt::write"] == FAULTS

    root, identity = pcollect.directory / "root", build_id(places)
    by_id = root / f"usr/lib/debug/.build-id/{identity[:2]}/{identity[2:]}.debug"
    for source, target in ((debug, by_id), (places, root / places.relative_to("/"))):
        target.parent.mkdir(parents=True)
        shutil.copy(source, target)
    assert samples_by(pcollect, "symbol", "--symfs", root)["core::fmt::write"] == FAULTS

    objcopy("--only-keep-debug", build / "tests/shares", debug)
    names = [row["symbol"] for row in json_lines(pcollect) if row["dso"] == "places"]
    assert names and all(name.startswith("places+0x") for name in names)


def test_stripped_code_is_still_grouped_by_function(pcollect, build):
    program = pcollect.directory / "bare"
    objcopy("--strip-all", build / "tests/shares", program)
    pcollect.run("record", *USER_TIME, "--", program, 200)
    table = subprocess.check_output(["nm", build / "tests/shares"], text=True)
    start = int(re.search(r"(\w+) t half\n", table)[1], 16)
    hottest = json_lines(pcollect)[0]
    assert hottest["symbol"] == f"bare+{start:#x}" and hottest["share"] > 0.4


def test_linkage_stubs(pcollect, places):
    pcollect.run("record", *EVERY_FAULT, "--call-graph", "dwarf,2048", "--", places, "stubs")
    assert ending_in(folded(pcollect), "main", "call_stubs", "getpid@plt") == FAULTS


def test_the_vdso(pcollect, places):
    pcollect.run("record", "-e", "cpu-clock:u", "-F", 10000, "--call-graph", "dwarf,2048", "--",
                 places, "clocks")
    rows = json_lines(pcollect)
    assert any(row["dso"] == "[vdso]" for row in rows)
    assert "vdso" not in pcollect.run("report").stderr
    stacks = {stack: count for stack, count in folded(pcollect).items()
              if re.search(r"clock_gettime|vdso", stack[-1])}
    assert stacks
    assert all("read_clocks" in stack and stack[1] == "_start" for stack in stacks), stacks


def test_unwinding_through_a_signal_handler(pcollect, places):
    pcollect.run("record", *EVERY_FAULT, "--call-graph", "dwarf,32768", "--", places, "signal")
    (stack, count), = [item for item in folded(pcollect).items() if item[0][-1] == "in_handler"]
    assert count == FAULTS and stack[-2] == "handle" and {"main", "interrupted"} <= set(stack)


def test_a_copy_that_is_too_small_says_so(pcollect, build):
    pcollect.run("record", *USER_TIME, "--call-graph", "dwarf,16", "--",
                 build / "tests/shares_frameless", 30)
    stacks = folded(pcollect)
    assert max(stacks, key=stacks.get)[1] == "[truncated]"
    assert "go deeper than their copies" in pcollect.run("report", "-g").stderr


def test_generated_code(pcollect, places):
    map_file = Path(record_bare(pcollect, *EVERY_FAULT, "--", places, "generated").stdout.strip())
    try:
        assert samples_by(pcollect, "symbol")["LazyCompile:*hot app.js:1"] == FAULTS
    finally:
        map_file.unlink()
    assert samples_by(pcollect, "symbol")["[jit]"] == FAULTS


@pytest.mark.root
def test_a_third_users_map_of_generated_code_is_not_believed(pcollect, places):
    with subprocess.Popen([places, "generated", "forever"], stdout=subprocess.PIPE,
                          text=True) as process:
        map_file = Path(process.stdout.readline().strip())
        try:
            record_bare(pcollect, "-e", "page-faults:u", "--period", 10, "-p", process.pid,
                        "--duration", "100ms")
            os.chown(map_file, 12345, -1)
            done = pcollect.run("report")
        finally:
            process.kill()
            map_file.unlink()
    assert "LazyCompile" not in done.stdout and "belongs neither" in done.stderr


@pytest.mark.root
def test_a_process_in_a_container(pcollect, places):
    """Its program and its JIT's map exist only in its own /tmp, under its own pid."""
    script = "exec 3<places; mount -t tmpfs none /tmp; cat <&3 >/tmp/boxed; chmod +x /tmp/boxed; " \
             "exec /tmp/boxed generated forever"
    with subprocess.Popen(["unshare", "--mount", "--pid", "--kill-child", "sh", "-ec", script],
                          cwd=pcollect.directory, stdout=subprocess.PIPE, text=True) as box:
        try:
            assert box.stdout.readline() == "/tmp/perf-1.map\n"
            pid = Path(f"/proc/{box.pid}/task/{box.pid}/children").read_text().strip()
            record_bare(pcollect, "-e", "page-faults", "--period", 10, "--call-graph", "dwarf,512",
                        "-p", pid, "--duration", "200ms")
            stacks = folded(pcollect)
        finally:
            box.kill()
    assert any(stack[-1] == "LazyCompile:*hot app.js:1" and "main" in stack for stack in stacks)


@pytest.mark.root
def test_kernel_stacks(pcollect):
    pcollect.run("record", "-e", "cpu-clock:k", "-g", "--", "dd", "if=/dev/urandom", "of=/dev/null",
                 "bs=1M", "count=40")
    assert json_lines(pcollect)[0]["dso"] == "[kernel]"
    stacks = folded(pcollect)
    assert any(re.search(r"sys_read$", frame) for frame in max(stacks, key=stacks.get))


def test_no_name_in_a_recording_can_steer_a_terminal(pcollect, places):
    odd = places.rename(places.with_name("a\x1b[2J\u009b\u202eb"))
    pcollect.run("record", *EVERY_FAULT, "-g", "--compress", "none", "--", odd)
    path = pcollect.directory / "perf.data"
    path.write_bytes(path.read_bytes().replace(b"page-faults", b"page\x1b]0;x\x07s"))
    odd.unlink()
    for flags in ("", "-g", "--json", "--samples", "--samples --json", "--format folded",
                  "--header", "--header --json", "--summary", "--config", "-e other"):
        done = pcollect.run("report", *flags.split(), status=None)
        assert re.fullmatch("[^\x1b\x07\u009b\u202e]+", done.stdout + done.stderr), flags
