"""lib/analysis is fit for a plugin to link."""

import os
import re
import subprocess

import pytest
from older_tools import symbol_names

FORBIDDEN = re.compile(r"_?_?(exit|Exit|quick_exit|abort|assert_fail|v?errx?|v?warnx?|error|perror"
                       r"|v?[fd]?printf|f?puts|f?putc|putchar|fwrite|write|stdout|stderr|syslog"
                       r"|(secure_)?getenv|signal|sigaction)(_chk)?")


def test_it_never_exits_prints_or_reads_the_environment(build):
    archives = [*build.glob("lib/libpcollect_analysis*.a")]
    assert len(archives) == 2
    used = symbol_names("-u", *archives)
    assert "elf_begin" in used and "lzma_code" in used
    assert [name for name in used if FORBIDDEN.fullmatch(name)] == []


def test_probes_load_only_the_part_that_reads_elf_files(build):
    (plugin,) = build.glob("lib*/**/on-demand/probe.so")
    needed = subprocess.check_output(["readelf", "-d", plugin], text=True)
    assert "libelf" in needed and "liblzma" not in needed


@pytest.mark.parametrize("stacks, mode, name", [("dwarf", "tasks", "in_thread"),
                                                ("fp", "generated", "LazyCompile:*hot app.js:1")])
@pytest.mark.parametrize("flags, least", [(["--no-names"], 100), ([], 50)], ids=["found", "stored"])
def test_each_failed_allocation_is_an_error(pcollect, build, stacks, mode, name, flags, least):
    kallsyms = pcollect.directory / "kallsyms"
    kallsyms.write_text("ffffffff81000000 T _text\nffffffffc0001000 t first\t[module]\n")
    recorded = pcollect.run("record", "-e", "page-faults", "--period", 40, "--call-graph", stacks,
                            *flags, "--", build / "tests/places", mode)
    run = subprocess.run([build / "tests/analysis_faults", pcollect.directory / "perf.data",
                          kallsyms], capture_output=True, text=True)
    if mode == "generated":
        os.unlink(recorded.stdout.strip())
    assert run.returncode == 0, run.stderr
    *names, errors = run.stdout.splitlines()
    assert name in names
    assert int(errors) > least
