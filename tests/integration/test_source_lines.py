"""Source lines and inlined frames, from every form of debug info."""

import collections
import functools
import http.server
import os
import re
import shutil
import subprocess
import threading
from pathlib import Path

import pytest
from tracing import strace
from viewing import EVERY_FAULT, USER_TIME, ending_in, folded, json_lines, samples_by
from older_tools import need_version

PROGRAMS = Path(__file__).parents[1] / "programs/lines"
TOUCH, VISIT, WORK = "pages::Walker<char>::touch", "pages::visit", "pages::work"


def line(mark):
    """The file and line in faults.cpp or its header that ends in that comment."""
    return next(f"{name}:{number}" for name in ("faults.cpp", "touch.h")
                for number, text in enumerate((PROGRAMS / name).read_text().splitlines(), 1)
                if text.endswith(f"// {mark}"))


def shell(pcollect, script):
    for tool in re.findall(r"(?:^|; )([\w+-]+)", script):
        if not shutil.which(tool):
            pytest.skip(f"{tool} is not installed")
    done = subprocess.run(["sh", "-ec", script], cwd=pcollect.directory, capture_output=True,
                          text=True, env={**os.environ, "PROGRAMS": str(PROGRAMS)})
    assert done.returncode == 0, done.stderr
    return done.stdout


def compiled(flags="-g", compiler="g++"):
    return (f"{compiler} -O2 -fno-omit-frame-pointer {flags} -c $PROGRAMS/faults.cpp; "
            f"{compiler} -O2 {flags} faults.o -o faults")


def packaged(version, compiler, packer):
    """Another unit goes first, so that none of the program's parts is at offset 0."""
    flags = f"-gdwarf-{version} -gsplit-dwarf"
    return (f"{compiled(flags, compiler)}; {compiler} -O2 {flags} -xc -c "
            f"$PROGRAMS/../analysis/shares.c; {packer} -o faults.dwp shares.dwo faults.dwo; "
            "rm *.dwo")


def record_faults(pcollect, script, names=False):
    """Without stored names, everything has to come from the files."""
    shell(pcollect, script)
    pcollect.run("record", *EVERY_FAULT, "--call-graph", "dwarf,1024", "-m", "4M",
                 *([] if names else ["--no-names"]), "--", "./faults")


def assert_lines_and_frames(pcollect, *flags):
    stacks = folded(pcollect, "--lines", *flags)
    callers = f"main {line('main')}", f"start {line('start')}"
    inlined = f"{VISIT} {line('visit')}", f"{TOUCH} {line('touch')}"
    assert ending_in(stacks, *callers, f"{WORK} {line('first')}", *inlined) == 300
    assert ending_in(stacks, *callers, f"{WORK} {line('second')}", *inlined) == 200
    assert ending_in(stacks, *callers, f"{WORK} {line('direct')}") == 100


STRIP = "objcopy --only-keep-debug faults faults.debug; strip faults"
LINK = "objcopy --add-gnu-debuglink=faults.debug faults"
DWZ = "cp faults twin; dwz -m common.debug faults twin"
FORMS = {
    "version 2": compiled("-gdwarf-2"),
    "version 4": compiled("-gdwarf-4"),
    "version 5": compiled("-gdwarf-5"),
    "64-bit offsets": compiled("-g -gdwarf64"),
    "link-time optimisation": compiled("-g -flto"),
    "clang 4": compiled("-gdwarf-4 -ffunction-sections", "clang++"),
    "clang 5": compiled("-gdwarf-5 -ffunction-sections", "clang++"),
    "zlib": compiled("-g -gz=zlib"),
    "zlib, the older form": compiled() + "; objcopy --compress-debug-sections=zlib-gnu faults",
    "zstd": compiled() + "; objcopy --compress-debug-sections=zstd faults",
    "debug link": f"{compiled('-g -gz')}; {STRIP}; {LINK}",
    "dwo 4": compiled("-gdwarf-4 -gsplit-dwarf"),
    "dwo 5": compiled("-gdwarf-5 -gsplit-dwarf"),
    "clang's dwo": compiled("-gdwarf-5 -gsplit-dwarf", "clang++"),
    "dwp 4": packaged(4, "g++", "dwp"),
    "dwp 5": packaged(5, "clang++", "llvm-dwp"),
    "dwz": f"{compiled()}; {DWZ}; {STRIP}; {LINK}",
    "dwz 5": f"{compiled()}; {DWZ} --dwarf-5",
}

OLDEST_TOOLS = {"64-bit offsets": ("g++", (11, 1)), "zstd": ("objcopy", (2, 40)),
                "dwo 5": ("g++", (11, 1)), "dwp 5": ("clang++", (13, 0)), "dwz 5": ("dwz", (0, 14))}


def making(form):
    if form in OLDEST_TOOLS:
        need_version(*OLDEST_TOOLS[form], f"the form '{form}'")
    return FORMS[form]


@pytest.mark.parametrize("form", FORMS)
def test_each_form_of_debug_info(pcollect, form):
    record_faults(pcollect, making(form))
    assert_lines_and_frames(pcollect)
    assert "missing" not in pcollect.run("report", "--sort", "line").stderr


@pytest.mark.parametrize("form", ["version 5", "dwo 5"])
def test_a_recording_holds_its_lines(pcollect, form):
    record_faults(pcollect, making(form), names=True)
    shell(pcollect, "rm faults*")
    assert_lines_and_frames(pcollect)
    assert ending_in(folded(pcollect), "main", "start", WORK, VISIT, TOUCH) == 500


def test_a_debug_file_is_found_after_its_program_has_gone(pcollect):
    record_faults(pcollect, f"{compiled()}; {STRIP} --strip-debug", names=True)
    identity = build_id(pcollect, "faults")
    shell(pcollect, f"install -D faults.debug root/usr/lib/debug/.build-id/{identity[:2]}/"
          f"{identity[2:]}.debug")
    assert_lines_and_frames(pcollect, "--symfs", "root")


def test_tables_listings_and_no_inline(pcollect):
    record_faults(pcollect, compiled())
    for flags in ([], ["--no-inline"]):
        counts = samples_by(pcollect, "line", *flags)
        assert (counts[line("touch")], counts[line("direct")]) == (500, 100)
    hottest = json_lines(pcollect, "--sort", "sym,line")[0]
    assert (hottest["symbol"], hottest["inlined"]) == (TOUCH, True)
    assert hottest["file"] == str(PROGRAMS / "touch.h")
    assert samples_by(pcollect, "symbol")[WORK] == 600
    assert samples_by(pcollect, "symbol", "-g")[WORK] == 100
    assert samples_by(pcollect, "symbol", "-g", "--no-inline")[WORK] == 600
    assert re.search(rf"500 +faults +faults +{line('touch')} +{TOUCH} \(inlined\)\n",
                     pcollect.run("report", "--lines").stdout)
    assert f"{VISIT} (inlined)\n" in pcollect.run("report", "-g").stdout
    assert f"{WORK} {line('second')}\n" in pcollect.run("report", "-g", "--sort", "line").stdout

    assert ending_in(folded(pcollect), "main", "start", WORK, VISIT, TOUCH) == 500
    assert ending_in(folded(pcollect, "--no-inline"), "main", WORK) == 600

    listed = [sample for sample in json_lines(pcollect, "--samples", "--lines")
              if sample.get("line") == line("touch")]
    assert len(listed) == 500 and listed[0]["symbol"] == WORK
    assert listed[0]["stack"][:5] == [TOUCH, VISIT, WORK, "start", "main"]
    assert listed[0]["lines"][:5] == list(map(line, ("touch", "visit", "first", "start", "main")))
    frames = rf"\t(\w+) {TOUCH} \(inlined\)\n\t\1 {VISIT} \(inlined\)\n\t\1 {WORK}\+\w+ \(faults"
    assert len(re.findall(frames, pcollect.run("report", "--samples").stdout)) == 500
    assert "(inlined)" not in pcollect.run("report", "--samples", "--no-inline").stdout
    text = pcollect.run("report", "--samples", "--no-stacks", "--lines").stdout
    assert text.count(f" (faults) {line('touch')}\n") == 500


def test_code_without_lines_is_shown_by_its_symbol(pcollect):
    record_faults(pcollect, compiled(""))
    assert samples_by(pcollect, "line")[WORK] == 600


def test_files_of_one_name_are_told_apart(pcollect):
    """The header is also reached by a second path, which must not split its row."""
    body = "static inline __attribute__((always_inline)) void %s(volatile char *p) { *p = 1; }\n"
    pcollect.write("a/same.h", body % "a")
    pcollect.write("b/same.h", body % "b")
    pcollect.write("other.c", '#include "b/../a/same.h"\nvoid other(char *p) { a(p); }\n')
    pcollect.write("main.c", '#include "a/same.h"\n#include "b/same.h"\nvoid other(char *);\n'
                   "char m[1 << 20];\nint main(void) { a(m + 200000); b(m + 400000); "
                   "other(m + 600000); }\n")
    record_faults(pcollect, "gcc -O2 -g main.c other.c -o faults")
    rows = [row for row in json_lines(pcollect, "--sort", "line") if row["line"] == "same.h:1"]
    assert [(row["file"][-8], row["samples"]) for row in rows] == [("a", 2), ("b", 1)]


def test_a_file_shows_only_the_folders_that_tell_it_from_others(pcollect):
    headers = ["x/raw/mod.h", "y/raw/mod.h", "y/hash/mod.h", "y/hash/sip.h"]
    for number, header in enumerate(headers):
        pcollect.write(header, "static inline __attribute__((always_inline)) "
                               f"void f{number}(volatile char *p) {{ *p = 1; }}\n")
    pcollect.write("main.c", "".join(f'#include "x/../{header}"\n' for header in headers) +
                   "char m[1 << 20];\nint main(void) { f0(m + 200000); f1(m + 400000); "
                   "f2(m + 600000); f3(m + 800000); }\n")
    record_faults(pcollect, "gcc -O2 -g main.c -o faults")
    words = pcollect.run("report", "--sort", "line").stdout.split()
    assert {"x/raw/mod.h:1", "y/raw/mod.h:1", "hash/mod.h:1", "sip.h:1"} <= set(words)


def test_discarded_functions_claim_no_code(pcollect):
    """The linker moves their lines to address 0, from where a long one reaches into real code."""
    pcollect.write("unused.c", 'void unused(void) { __asm__(".fill 60000"); }\n')
    record_faults(pcollect, "gcc -g -ffunction-sections -c unused.c; " +
                  compiled().replace("faults.o", "-Wl,--gc-sections unused.o faults.o"))
    assert_lines_and_frames(pcollect)


@pytest.mark.parametrize("form, spoil, reason", [
    ("dwo 5", "rm faults.dwo", "faults.dwo is missing, or from another build"),
    ("dwo 5", "g++ -O0 -g -gsplit-dwarf -c $PROGRAMS/faults.cpp", "or from another build"),
    ("dwz", "rm common.debug", "common.debug is missing"),
    ("version 5", "objcopy --update-section .debug_abbrev=$PROGRAMS/touch.h faults", "is damaged")])
def test_a_notice_says_what_is_missing(pcollect, form, spoil, reason):
    record_faults(pcollect, f"{FORMS[form]}; {spoil}")
    assert re.search(f"inlined frames of .*/faults are missing: .*{reason}",
                     pcollect.run("report", "-g").stderr)
    assert samples_by(pcollect, "symbol", "-g", "--no-inline")[WORK] == 600


def build_id(pcollect, name):
    return re.search(r"Build ID: (\w+)", shell(pcollect, f"readelf -n {name}"))[1]


def test_a_debug_file_by_build_id(pcollect):
    record_faults(pcollect, f"{compiled()}; {STRIP}")
    identity, here = build_id(pcollect, "faults"), pcollect.directory
    shell(pcollect, f"install -D faults root{here}/faults; install -D faults.debug "
          f"root/usr/lib/debug/.build-id/{identity[:2]}/{identity[2:]}.debug")
    assert_lines_and_frames(pcollect, "--symfs", "root")


@pytest.fixture
def debuginfod(pcollect):
    """A server on loopback for the files under served/. Gives its URL and what it was asked for."""
    asked = []

    class Handler(http.server.SimpleHTTPRequestHandler):
        def log_request(self, *_):
            asked.append(self.path)

        def log_message(self, *_):
            pass

    handler = functools.partial(Handler, directory=pcollect.directory / "served")
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}", asked
        server.shutdown()


def test_debuginfod_only_when_it_is_set_up(pcollect, debuginfod, monkeypatch):
    url, asked = debuginfod
    monkeypatch.setenv("DEBUGINFOD_CACHE_PATH", str(pcollect.directory / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setenv("DEBUGINFOD_URLS", url)
    record_faults(pcollect, f"{compiled()}; {DWZ}; {STRIP}", names=True)
    assert not asked, "recording fetches nothing"
    record_faults(pcollect, "true")
    program, common = build_id(pcollect, "faults"), build_id(pcollect, "common.debug")
    shell(pcollect, f"install -D faults served/buildid/{program}/executable; "
          f"install -D faults.debug served/buildid/{program}/debuginfo; "
          f"install -D common.debug served/buildid/{common}/debuginfo; rm faults *.debug")

    monkeypatch.setenv("DEBUGINFOD_URLS", "")
    assert line("touch") not in samples_by(pcollect, "line")
    assert not asked
    monkeypatch.setenv("DEBUGINFOD_URLS", url)
    assert_lines_and_frames(pcollect)
    assert f"/buildid/{common}/debuginfo" in asked

    shell(pcollect, f"rm -r cache; cp twin served/buildid/{program}/debuginfo; objcopy "
          f"-R .note.gnu.build-id served/buildid/{program}/debuginfo")
    assert line("touch") not in samples_by(pcollect, "line"), "a file without that id was used"


@pytest.mark.skipif(not shutil.which("go"), reason="Go, which has pprof, is not installed")
def test_pprof_lists_the_source(pcollect):
    def pprof(*flags):
        return shell(pcollect, f"go tool pprof -sample_index=0 {' '.join(flags)} out.pb.gz")

    shell(pcollect, compiled())
    pcollect.write("labelled.ini", "[labels]\nrack = r7\n[group faults]\nevents = page-faults:u\n"
                   "period = 1\nstack = fp\n[output file]\nformat = perf\npath = perf.data\n")
    pcollect.run("-c", "labelled.ini", "--", "./faults")
    pcollect.run("report", "-o", "out.pb.gz")
    listing = pprof("-list=pages::")
    for flat, cumulative, mark in (("500", "500", "touch"), ("100", "100", "direct"),
                                   (r"\.", "300", "first"), (r"\.", "200", "second")):
        assert re.search(rf"^ +{flat} +{cumulative} +\d+:.*// {mark}$", listing, re.M), mark
    assert re.search(r"rack: Total.*\n.*100%\): r7\n", pprof("-tags"))
    assert re.search(r"^ +100 +100 +\w+: mov", pprof("-disasm=work"), re.M | re.I)
    address = re.search(rf"(0x\w+) M=1 {TOUCH} ", pprof("-raw"))[1]
    assert line("touch") in shell(pcollect, f"addr2line -e faults {address}")

    pcollect.run("report", "--no-inline", "-o", "out.pb.gz")
    assert re.search(r"^ +300 +300 +\d+:.*// first$", pprof("-list=pages::"), re.M)


REAL = {"C++": "g++ -O2 -g $PROGRAMS/words.cpp -o words",
        "Rust": "rustc -O -g $PROGRAMS/words.rs -o words",
        "Go": "go build -o words $PROGRAMS/words.go"}


def symbolized(pcollect, addresses):
    """For each address, the name and line of each level. The last name is left out: it is a
    symbol's, and those are not from DWARF."""
    pcollect.write("addresses", "".join(f"{address:#x}\n" for address in addresses))
    text = shell(pcollect, "llvm-symbolizer -s --no-demangle -e words <addresses >answers; "
                 "c++filt -p -i <answers")
    for block in text.strip().split("\n\n"):
        rows = block.split("\n")
        yield rows[:-2:2], [None if row.startswith("??") else Path(row.rsplit(":", 1)[0]).name
                            for row in rows[1::2]]


@pytest.mark.parametrize("language", REAL)
def test_real_programs_agree_with_llvms_addr2line(pcollect, language):
    shell(pcollect, REAL[language])
    pcollect.run("record", *USER_TIME, "--", "./words", 0.3)
    text = pcollect.run("report", "--samples").stdout
    starts = {name: int(start, 16) for start, name in
              re.findall(r"^(\w+) [Tt] (.*)$", shell(pcollect, "nm -C words"), re.M)}
    places = re.findall(r":u: (\w+) (.*)\+(0x\w+) \(words\)$", text, re.M)
    shift = next(int(address, 16) - int(offset, 16) - starts[name]
                 for address, name, offset in places if name in starts and "main" in name)
    addresses = [int(address, 16) - shift for address, _, _ in places]
    expected = list(symbolized(pcollect, addresses))
    shell(pcollect, "rm words")
    assert len(expected) > 100 and any(names for names, _ in expected)

    rows = [row for row in json_lines(pcollect, "--sort", "dso,line")
            if row["dso"] == "words" and "file" in row]
    counts = sum((collections.Counter({row["line"]: row["samples"]}) for row in rows),
                 collections.Counter())
    assert counts == collections.Counter(lines[0] for _, lines in expected if lines[0])

    def outer_left_out(stack):
        return (*stack[1].rsplit(" ", 1)[-1:], *stack[2:])

    stacks = collections.Counter()
    for stack, count in folded(pcollect, "--lines").items():
        stacks[outer_left_out(stack)] += count
    wanted = collections.Counter(
        (lines[-1], *reversed([f"{name} {at}".replace(";", ":") for name, at in zip(names, lines)]))
        for names, lines in expected if names)
    assert {stack: stacks[stack] for stack in wanted} == wanted


@pytest.mark.parametrize("form, names", [("dwz", ["--no-names"]), ("dwp 4", ["--no-names"]),
                                         ("version 5", [])])
def test_each_failed_allocation_is_an_error(pcollect, build, form, names):
    """The copy under root/ has no libc, whose debug info would make this slow."""
    shell(pcollect, FORMS[form] + "; objcopy --compress-debug-sections faults")
    pcollect.run("record", "-e", "page-faults:u", "--period", 40, *names, "--", "./faults")
    copy = f"root{pcollect.directory}"
    output = shell(pcollect, f"mkdir -p {copy}; cp [cf]* {copy}; "
                   f"{build}/tests/analysis_faults perf.data /dev/null root").splitlines()
    assert TOUCH in output and int(output[-1]) > 50


def test_a_table_of_symbols_reads_no_debug_info(pcollect):
    record_faults(pcollect, FORMS["dwo 5"])
    opened = functools.partial(strace, pcollect.directory, "-eopenat", pcollect.program, "report")
    assert "faults.dwo" in opened("-g")
    for flags in ([], ["-g", "--no-inline"]):
        calls = opened(*flags)
        assert "faults.dwo" not in calls and "debuginfod" not in calls
