"""Uprobes and static probes on this kernel, against programs whose calls are known."""

import json
import os
import platform
import re
import shutil
import signal
import subprocess
from collections import Counter
from pathlib import Path

import pytest

PROGRAMS = Path(__file__).resolve().parent.parent / "programs/probes"

pytestmark = [pytest.mark.root, pytest.mark.skipif(
    not Path("/sys/bus/event_source/devices/uprobe").exists(), reason="there is no uprobe PMU")]


@pytest.fixture
def calls(build, tmp_path):
    """A copy of the program, so that no other test is probed with it."""
    return Path(shutil.copy(build / "tests/calls", tmp_path))


def call(*command, **options):
    if not shutil.which(command[0]):
        pytest.skip(f"{command[0]} is not installed")
    return subprocess.run(command, check=True, capture_output=True, text=True, **options).stdout


def values(rows):
    assert [row for row in rows if row["status"] != "ok"] == []
    return [row["value"] for row in rows]


def events(*specs):
    return [word for spec in specs for word in ("-e", spec)]


def samples(pcollect, *args):
    pcollect.run("record", *args)
    return list(map(json.loads, pcollect.run("report", "--samples", "--json").stdout.splitlines()))


def start_counting(pcollect, *args):
    counter = pcollect.start("stat", "-I", 20, "--format", "jsonl", "-o", "counts.jsonl", *args)
    pcollect.wait_for(pcollect.rows)
    return counter


def finish(pcollect, counter):
    """The last total, and the statuses of all intervals."""
    counter.terminate()
    counter.wait()
    return pcollect.rows()[-1]["total"], {row["status"] for row in pcollect.rows()}


def test_threads_and_children_of_a_command_are_followed(pcollect, calls):
    rows = pcollect.stat(*events("uprobe:./calls:add", "uretprobe:./calls:add"), "--",
                         "sh", "-c", "./calls add 1 thread 20 child 300; ./calls add 4000")
    assert values(rows) == [4321] * 2


def test_a_child_that_exits_does_not_take_its_parents_probe(pcollect, calls):
    rows = pcollect.stat("-e", "uprobe:./calls:add", "--", "taskset", "-c",
                         min(os.sched_getaffinity(0)), calls, "between_children", 200)
    assert values(rows) == [200]


def test_a_process_is_followed_and_others_are_not(pcollect, calls):
    os.mkfifo(pcollect.directory / "go")
    with subprocess.Popen([calls, "read", "go", "add", "1", "thread", "20", "child", "300"],
                          cwd=pcollect.directory) as process:
        rows = pcollect.stat("-p", process.pid, "-e", "uprobe:./calls:add", "--", "sh", "-c",
                             f"./calls add 5000 write go; until grep -q zombie "
                             f"/proc/{process.pid}/status; do sleep .01; done")
    assert values(rows) == [321]


def test_arguments_and_results_are_fields(pcollect, calls):
    entry, leaving = samples(pcollect, *events("uprobe:./calls:add", "uretprobe:./calls:add"),
                             "--", calls, "add", 1)
    assert [entry["fields"][f"arg{i}"] for i in range(6)] == [0, 2, 3, 4, 5, -6]
    assert leaving["fields"]["retval"] == 8
    assert leaving["fields"]["frame"] == entry["fields"]["frame"]
    assert entry["symbol"] == leaving["symbol"] == "add"
    assert "uretprobe:./calls:add" in pcollect.run("report", "--config").stdout


def test_fields_are_filtered_as_their_types_say(pcollect, calls):
    cases = [("uprobe:./calls:look_up", "arg1 >= 90", 10),
             ("uprobe:./calls:look_up/arg0=string/", "arg0 == odd && arg1 < 10", 5),
             ("uretprobe:./calls:look_up", "retval == -2", 25),
             ("uretprobe:./calls:look_up", "retval < 0", 25),
             ("uretprobe:./calls:look_up", "retval >= 0", 75),
             ("uretprobe:./calls:look_up/retval=s32/", "retval < -1", 25)]
    flags = [word for spec, test, _ in cases for word in ("-e", spec, "--filter", test)]
    assert values(pcollect.stat(*flags, "--", calls, "look_up", 100)) == [n for *_, n in cases]


def test_every_return_of_a_deep_recursion_is_counted(pcollect, calls):
    rows = pcollect.stat(*events("uretprobe:./calls:descend", "uretprobe:./calls:descend_and_jump"),
                         "--", calls, "descend", 500, "descend_and_jump", 30)
    assert [row["value"] for row in rows] == [500, 30] and rows[0]["status"] == "ok"


def test_each_call_of_a_function_with_copies_is_counted_once(pcollect, calls):
    rows = pcollect.stat(*events("uprobe:./calls:scale", "uretprobe:./calls:scale",
                                 "uprobe:./calls:scale+0", "uprobe:./calls:scale.part.0"),
                         "--", calls, "scale", 100, "constant", 20, "inlined", 3)
    assert values(rows) == [123, 123, 100, 53]


def test_cxx_functions_go_by_the_names_that_report_prints(pcollect):
    call("g++", "-O2", PROGRAMS / "names.cc", "-o", pcollect.directory / "names")
    calls = {"db::Row::load": 20, "db::Row::operator+": 10, "db::Row::e": 10, "db::Row::~Row": 10,
             "db::join<unsigned int, char>": 10, "risky": 10}
    specs = ",".join(f"uprobe:./names:{name}" for name in calls)
    rows = samples(pcollect, "-e", specs, "--", "./names")
    assert Counter(row["symbol"] for row in rows) == calls
    assert values(pcollect.stat("-e", "uretprobe:./names:risky", "--", "./names")) == [5]
    done = pcollect.run("stat", "-e", "uretprobe:./names:passes_on", "--", "./names", status=2)
    assert "exception" in done.stderr


def test_a_go_program_survives_and_its_growing_stack_adds_no_calls(pcollect):
    cache = Path.home() / ".cache/pcollect/go"
    call("go", "build", "-o", pcollect.directory / "grow", PROGRAMS / "grow.go",
         env={**os.environ, "GOCACHE": str(cache), "CGO_ENABLED": "0", "GO111MODULE": "off"})
    place = "./grow:main.(*tree).grow"
    rows = pcollect.stat(*events(f"uprobe:{place}", f"uretprobe:{place}"), "--", "./grow")
    assert values(rows) == [51, 51]

    has_registers = ".abi0" in call("nm", pcollect.directory / "grow")
    assembly = "./grow:runtime.morestack_noctxt" + ".abi0" * has_registers
    shallow = "--filter", "arg1 < 10", "--", "./grow"
    if has_registers:
        assert values(pcollect.stat("-e", f"uprobe:{place}", *shallow)) == [10]
    done = pcollect.run("stat", "-e", f"uprobe:{assembly if has_registers else place}", *shallow,
                        status=2)
    assert "has its values on the stack" in done.stderr
    done = pcollect.run("stat", "-e", f"uretprobe:{assembly}", "--", "./grow", status=2)
    assert "Go program" in done.stderr


def test_names_come_from_a_separate_debug_file(pcollect, calls):
    call("objcopy", "--only-keep-debug", calls, f"{calls}.debug")
    call("objcopy", "--strip-all", f"--add-gnu-debuglink={calls}.debug", calls)
    assert values(pcollect.stat("-e", "uprobe:./calls:add", "--", calls, "add", 9)) == [9]


def test_stubs_and_stripped_code_go_by_the_names_that_report_prints(pcollect, calls):
    address = re.search(r"(\w+) [Tt] add$", call("nm", calls), re.M)[1]
    call("strip", calls)
    names = {f"calls+{int(address, 16):#x}": 9, "syscall@plt": 4}
    rows = samples(pcollect, *events(*(f"uprobe:./calls:{name}" for name in names)), "--", calls,
                   "add", 9, "getppid", 4)
    assert Counter(row["symbol"] for row in rows) == names
    rows = pcollect.stat("-e", f"uretprobe:./calls:0x{address}", "--", calls, "add", 9)
    assert values(rows) == [9]


def test_only_the_start_of_an_instruction_takes_a_probe(pcollect, calls):
    listing = call("objdump", "--disassemble=add", "--no-show-raw-insn", calls)
    addresses = [int(address, 16) for address in re.findall(r"^ +(\w+):\t", listing, re.M)]
    offset = addresses[1] - addresses[0]
    assert values(pcollect.stat("-e", f"uprobe:./calls:add+{offset}", "--", calls, "add", 9)) == [9]
    for place in f"add+{offset - 1}", hex(addresses[1] - 1):
        done = pcollect.run("stat", "-e", f"uprobe:./calls:{place}", "--", "true", status=2)
        assert "not the start of an instruction" in done.stderr
    done = pcollect.run("stat", "-e", f"uretprobe:./calls:{addresses[1]:#x}", "--", "true",
                        status=2)
    assert "not the start of a function" in done.stderr


@pytest.mark.skipif(platform.machine() != "x86_64", reason="the instructions are those of x86")
def test_awkward_first_instructions_give_no_wrong_count(pcollect):
    pcollect.write("odd.s", """
        .globl main
        main: mov $5, %edi; call spin; lea -64(%rsp), %rdi; call locked; xor %eax, %eax; ret
        .type spin, @function; spin: dec %edi; jnz spin; ret; .size spin, . - spin
        .type locked, @function; locked: lock incl (%rdi); ret; .size locked, . - locked
        .section .note.GNU-stack
    """)
    call("gcc", "odd.s", "-o", "odd", cwd=pcollect.directory)
    assert pcollect.stat("-e", "uprobe:./odd:spin", "--", "./odd")[0]["status"] == "partial"
    done = pcollect.run("stat", "-e", "uprobe:./odd:locked", "--", "./odd", status=1)
    assert "allows no probe there" in done.stderr


@pytest.mark.parametrize("spec, test, words", [
    ("uprobe:./calls:add", "retval == 1", "no field 'retval'"),
    ("uprobe:./calls:add", "agr0 == 1", "did you mean 'arg0'?"),
    ("uprobe:./calls:scale", "arg0 == 1", "changed the arguments in its copy scale."),
    ("uprobe:./calls:add/arg0=float/", "arg0 == 1", "one of: s8"),
    ("uprobe:./calls:add/retval=s32/", "arg0 == 1", "no field 'retval'"),
    ("uprobe:./calls:ad*", "arg0 == 1", "no glob"),
    ("uretprobe:./calls:_start", "retval == 1", "never returns"),
    ("uretprobe:libc:_setjmp", "retval == 1", "would crash"),
    ("usdt:./calls:sale", "arg0 == 1", "a file, a provider and a name"),
])
def test_a_wrong_field_or_name_is_explained(pcollect, calls, spec, test, words):
    done = pcollect.run("stat", "-e", spec, "--filter", test, "--", "true", status=2)
    assert words in done.stderr


def test_a_path_through_a_process_leads_to_its_own_file(pcollect, calls):
    """The link is absolute, and on this side of the mount it leads to another file."""
    app = pcollect.directory / "app"
    app.mkdir()
    shutil.copy(calls, app / "real")
    os.mkfifo(pcollect.directory / "go")
    script = (f"mount -t tmpfs none app; cp calls app/real; ln -s {app}/real app/link; "
              "exec app/link write ready read go add 70")
    with subprocess.Popen(["unshare", "-m", "sh", "-ec", script], cwd=pcollect.directory) as inside:
        pcollect.wait_for((pcollect.directory / "ready").exists)
        proc = f"/proc/{inside.pid}"
        rows = pcollect.stat("-a", *events(f"uprobe:{proc}/root{app}/link:add",
                                           f"uprobe:{proc}/exe:add"), "--", "sh", "-c",
                             f"app/real add 5 write go; until grep -q zombie {proc}/status; "
                             "do sleep .01; done")
    assert values(rows) == [70, 70]


def has_pinned(process, path):
    try:
        return any(fd.stat().st_ino == path.stat().st_ino
                   for fd in Path(f"/proc/{process.pid}/fd").iterdir())
    except FileNotFoundError:
        return False


def await_probe_on(pcollect, counter, path):
    """Until pcollect has the new file, and has ended two intervals since."""
    pcollect.wait_for(lambda: has_pinned(counter, path))
    seen = len(pcollect.rows())
    pcollect.wait_for(lambda: len(pcollect.rows()) > seen + 2)


@pytest.mark.parametrize("replace", [
    "cp other new; mv new program", "install other program", "cat other >program",
    "ln -sf other program", "cp program old; mv old program; cat other >program"])
def test_a_probe_follows_its_file_when_that_is_replaced(pcollect, calls, replace):
    program = Path(shutil.copy(calls, pcollect.directory / "program"))
    call("gcc", "-O0", "-D_GNU_SOURCE", "-pthread", PROGRAMS / "calls.c", "-o", "other",
         cwd=pcollect.directory)
    counter = start_counting(pcollect, "-a", "-e", "uretprobe:./program:add")
    call(program, "add", "100")
    call("sh", "-ec", replace, cwd=pcollect.directory)
    await_probe_on(pcollect, counter, program)
    call(program, "add", "20")
    assert finish(pcollect, counter)[0] == 120


def test_a_process_that_runs_the_old_file_is_still_counted(pcollect, calls):
    os.mkfifo(pcollect.directory / "go")
    counter = start_counting(pcollect, "-a", "-e", "uprobe:./calls:add")
    with subprocess.Popen([calls, "write", "ready", "read", "go", "add", "100"],
                          cwd=pcollect.directory):
        pcollect.wait_for((pcollect.directory / "ready").exists)
        call("sh", "-ec", "cp calls new; mv new calls", cwd=pcollect.directory)
        await_probe_on(pcollect, counter, calls)
        call(calls, "add", "20", "write", "go", cwd=pcollect.directory)
    assert finish(pcollect, counter) == (120, {"ok"})


def test_a_commands_children_are_followed_to_the_new_file(pcollect, calls):
    os.mkfifo(pcollect.directory / "go")
    counter = start_counting(pcollect, "-e", "uprobe:./calls:add", "--", "sh", "-c",
                             "./calls add 100 write ready; (read x <go; ./calls add 20 child 3)")
    pcollect.wait_for((pcollect.directory / "ready").exists)
    call("sh", "-ec", "cp calls new; mv new calls", cwd=pcollect.directory)
    await_probe_on(pcollect, counter, calls)
    call(calls, "add", "5000", "write", "go", cwd=pcollect.directory)
    counter.wait()
    assert pcollect.rows()[-1]["total"] == 123


def test_perf_reads_the_samples_of_the_old_and_the_new_file(pcollect, perf, calls):
    pcollect.write("both.ini", """
[group hits]
events = uprobe:./calls:add
sample = yes
[group clock]
events = cpu-clock
interval = 20ms
[output samples]
format = perf
path = perf.data
groups = hits
[output counts]
format = jsonl
path = counts.jsonl
groups = clock
""")
    recorder = pcollect.start("-c", "both.ini")
    pcollect.wait_for(pcollect.rows)
    call("sh", "-ec", "./calls add 1; cp calls new; mv new calls", cwd=pcollect.directory)
    await_probe_on(pcollect, recorder, calls)
    call(calls, "add", "2")
    finish(pcollect, recorder)
    assert [words[1] for words in perf.script("trace")] == ["arg0=0", "arg0=0", "arg0=1"]


@pytest.mark.parametrize("replacement", ["calls", "/bin/true"])
def test_calls_that_may_have_been_missed_are_a_gap(pcollect, calls, replacement):
    counter = start_counting(pcollect, "-a", "-e", "uprobe:./calls:add")
    counter.send_signal(signal.SIGSTOP)
    pcollect.wait_for(lambda: "stopped" in Path(f"/proc/{counter.pid}/status").read_text())
    call("sh", "-ec", f"cp {replacement} new; mv new calls; ./calls add 5", cwd=pcollect.directory)
    counter.send_signal(signal.SIGCONT)
    total, statuses = finish(pcollect, counter)
    assert not total and statuses & {"partial", "not_counted"}


def test_static_probes_have_all_their_sites_arguments_and_semaphores(pcollect, build):
    shutil.copy(build / "tests/static_probes", pcollect.directory / "shop")
    rows = samples(pcollect, "-e", "usdt:./shop:shop:sale/arg1=string/", "--", "./shop", 2)
    assert [[row["fields"][f"arg{i}"] for i in range(3)] for row in rows] == [
        [0, "tea", 5], [0, "jam", -3], [-1, "tea", 5], [1, "jam", -3]]
    assert "usdt:./shop:shop:sale/arg1=string/" in pcollect.run("report", "--config").stdout
    rows = pcollect.stat(*events("usdt:./shop:shop:guarded", "usdt:./shop:shop:sale"),
                         "--filter", "arg0 < 0", "--", "./shop", 10)
    assert values(rows) == [10, 9]
    listed = pcollect.run("list", "usdt:./shop").stdout
    assert re.search(r"usdt:./shop:shop:sale .*2 sites.*arg0 arg1 arg2", listed)
    assert "usdt:./shop:shop:guarded" in listed
    done = pcollect.run("stat", "-e", "usdt:./shop:shop:sael", "--", "true", status=2)
    assert "did you mean 'shop:sale'?" in done.stderr


@pytest.mark.skipif(not shutil.which("ld.lld"), reason="lld is not installed")
def test_a_semaphore_that_the_kernel_would_miss_is_no_plain_zero(pcollect):
    def count(*flags):
        call("gcc", "-O2", "-fuse-ld=lld", *flags, PROGRAMS / "static_probes.c", "-o", "shop",
             cwd=pcollect.directory)
        return pcollect.stat("-e", "usdt:./shop:shop:guarded", "--", "./shop", 7)

    [row] = count()
    assert row["status"] == "partial" and "-z separate-loadable-segments" in row["reason"]
    assert values(count("-Wl,-z,separate-loadable-segments")) == [7]


def build_sites(pcollect, *sites, word=8):
    """An x86 program that passes a site of shop:sale with each of these texts of arguments. Two of
    its source files have a static `stock`."""
    if platform.machine() != "x86_64":
        pytest.skip("the program is for x86")
    notes = "".join(f"""1: nop
        .pushsection .note.stapsdt, "", "note"; .4byte 8, 3f - 2f, 3; .asciz "stapsdt"
        2: .{word}byte 1b, 0, 0; .asciz "shop", "sale", "{site}"
        3: .balign 4; .popsection
        """ for site in sites)
    pcollect.write("other.s", ".data; stock: .long 1\n")
    pcollect.write("shop.s", ".data; stock: .long 2; price: .long 3\n"
                   f".text; .globl _start; _start: mov $9, %ebx\n{notes}"
                   "mov $60, %eax; xor %edi, %edi; syscall\n")
    call("gcc", f"-m{8 * word}", "-nostdlib", "-static", "other.s", "shop.s", "-o", "shop",
         cwd=pcollect.directory)


@pytest.mark.parametrize("sites, expected", [
    (["-8@$5000000000", "-4@$-1"], [5000000000, -1]),
    (["1@$-56", "-4@%ebx"], [200, 9]),
    (["-4@$300", "1@%bl"], [None, None]),
    (["-4@price(%rip)"], [3]),
    (["-4@stock(%rip)"], [None])])
def test_a_static_probes_argument_is_right_or_absent(pcollect, sites, expected):
    build_sites(pcollect, *sites)
    rows = samples(pcollect, "-e", "usdt:./shop:shop:sale", "--", "./shop")
    assert [row.get("fields", {}).get("arg0") for row in rows] == expected


def test_half_of_a_pair_of_registers_is_no_argument(pcollect):
    build_sites(pcollect, "-8@%eax -4@%ebx -8@4(%esp)", word=4)
    assert re.findall(r"arg\d", pcollect.run("list", "usdt:./shop").stdout) == ["arg1", "arg2"]


@pytest.mark.parametrize("machine, number", [("x86_64", 62), ("aarch64", 183)])
def test_instructions_are_decoded_as_objdump_does(build, machine, number):
    libc = call(f"{machine}-linux-gnu-gcc", "-print-file-name=libc.so.6").strip()
    listing = call(f"{machine}-linux-gnu-objdump", "-d", "-j", ".text", "--insn-width=16", libc)
    lines = re.findall(r"^ +(\w+):\t([\w ]+?) *\t(?:(?:notrack|bnd|repz) )?(\S+)\s*?(.*)$",
                       listing, re.M)
    codes = [bytes.fromhex(code)[::1 if number == 62 else -1] for _, code, _, _ in lines]
    given = "".join(f"{line[0]} {code.hex(' ')}\n" for line, code in zip(lines, codes))
    answers = call(build / "tests/decode", str(number), input=given).splitlines()
    assert len(answers) == len(lines) > 100000
    for (address, _, name, operands), code, answer in zip(lines, codes, answers):
        if name.startswith(("fst", "fcl", "fin", "fsa")) and code[0] == 0x9b:
            continue  # objdump joins a wait to the instruction after it
        length, flow, target = answer.split()
        name = re.sub(r"^(call|ret)q$", r"\1", name)  # as objdump 2.35 spells them
        assert int(length) == len(code), address
        assert (flow == "return") == (name == "ret"), address
        jumps = re.fullmatch(r"j\w+|call|b|bl|b\.\w+|[ct]bn?z", name) and operands.strip()[0] != "*"
        assert target == (re.search(r"(\w+) <", operands)[1] if jumps else "0"), address
