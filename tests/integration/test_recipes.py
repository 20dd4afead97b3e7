"""Each recipe of docs/recipes.md, word for word, on a workload whose answer is known."""

import os
import re
import shlex
import subprocess
from pathlib import Path

import pytest

PAGE = (Path(__file__).resolve().parents[2] / "docs/recipes.md").read_text()
RECIPES = dict(re.findall(r"^## ([^\n]+)\n.*?^```sh\n(.*?)^```", PAGE, re.M | re.S))

# What ./program runs, the exit status of the recipe, and a pattern for what it prints.
ANSWERS = {
    "Who is writing?": ("./scribe if=/dev/zero of=/dev/null bs=1M count=900 status=none", 0,
                        r"943,718,400 .*scribe|scribe .*943,718,400"),
    "Why is it slow?": ("sleep 0.2", 0, r"clock_nanosleep"),
    "Where does it wait?": ("{tests}/waiter sleep 100", 0, r"\bnap\b"),
    "Which line is hot?": ("./lines", 0, r"count_up +lines\.c:2"),
    "Did my change help?": ("true", 3, r"page-faults"),
    "Which function got slower?": ("true", 0, r"\bparse\b"),
    "What happened just before a spike?": ("{tests}/spike 200 300", 0, r"planted_spike"),
    "How do I measure one phase?": ("true", 0, r" 2 +syscalls:sys_enter_mkdir"),
    "How do I watch this all day?": ("true", 0, r"latency:runqueue"),
}
LINES = """__attribute__((noinline)) void count_up(void) {
    for (volatile long i = 0; i < 30000000; i++); }
int main(void) { count_up(); }
"""


def test_every_recipe_has_an_answer():
    assert list(RECIPES) == list(ANSWERS)


@pytest.mark.root
@pytest.mark.parametrize("question", ANSWERS)
def test_the_recipe_answers_its_question(pcollect, build, question):
    program, status, answer = ANSWERS[question]
    tests = shlex.quote(str(build / "tests"))
    pcollect.write("program", f"#!/bin/sh\nexec {program.format(tests=tests)}\n").chmod(0o755)
    pcollect.write("lines.c", LINES)
    set_up = (f"ln -s {tests}/build_before old; ln -s {tests}/build_after new\n"
              "ln -s $(command -v dd) scribe\n" +
              "gcc -g -o lines lines.c\n" * ("lines" in program))
    done = subprocess.run(["sh", "-ec", set_up + RECIPES[question]], cwd=pcollect.directory,
                          env={**os.environ, "PATH": f"{build}/bin:{os.environ['PATH']}"},
                          stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, timeout=120)
    assert done.returncode == status and re.search(answer, done.stdout), done.stdout
