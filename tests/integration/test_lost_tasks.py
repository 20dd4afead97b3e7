"""Tasks that leave a command or a watched process unobserved, or must not."""

import os
import shutil
import signal
import subprocess

import pytest

pytestmark = pytest.mark.root

CALLS = "syscalls:sys_enter_getppid"
MAKE_CALLS = "import os,sys\nfor n in sys.stdin: [os.getppid() for _ in range(int(n))]; print()"


@pytest.fixture
def privileged(pcollect):
    program = shutil.copy(shutil.which("id"), pcollect.directory / "special")
    os.chown(program, 65533, -1)
    os.chmod(program, 0o4755)
    if subprocess.check_output([program, "-u"], text=True).strip() != "65533":
        pytest.skip("setuid has no effect here")
    return program


@pytest.mark.parametrize("command", ["exec {}", "{}; true", "(sh -c '{}; true'; true); true"])
def test_a_privileged_program_anywhere_in_a_command_is_a_gap(pcollect, privileged, command):
    (row,) = pcollect.stat("-e", "page-faults", "--", "sh", "-c", command.format(privileged))
    assert row["status"] == "partial" and "'special' is setuid" in row["reason"]


def test_many_ordinary_programs_and_failed_execs_are_no_gap(pcollect):
    script = "for i in $(seq 300); do env true & /nonexistent 2>/dev/null; wait; done"
    (row,) = pcollect.stat("-e", "page-faults", "--", "sh", "-c", script)
    assert row["status"] == "ok"


def test_a_thread_that_executes_a_program_is_no_gap(pcollect):
    script = ("import os,threading,time\n"
              "threading.Thread(target=os.execvp, args=('true', ['true'])).start(); time.sleep(60)")
    (row,) = pcollect.stat("-e", "page-faults", "--", "/usr/bin/python3", "-c", script)
    assert row["status"] == "ok"


@pytest.mark.parametrize("target, status", [("-p", "partial"), ("-t", "ok")])
def test_a_watched_process_loses_only_its_own_children(pcollect, privileged, target, status):
    with subprocess.Popen(["sh", "-c", f"read x; {privileged}; true"], stdin=subprocess.PIPE) as sh:
        run = pcollect.start("stat", "-e", "page-faults", "-I", "20ms", "-o", "counts.jsonl",
                             target, sh.pid)
        pcollect.wait_for(pcollect.rows)
        subprocess.run([privileged], check=True)
        seen = len(pcollect.rows())
        pcollect.wait_for(lambda: len(pcollect.rows()) > seen + 30)
        assert {row["status"] for row in pcollect.rows()} == {"ok"}
    assert run.wait(60) == 0
    assert pcollect.rows()[-1]["status"] == status


def test_a_user_without_privilege_is_told_of_a_watched_process_too(pcollect, privileged):
    drop = ["setpriv", "--bounding-set=-all", "--inh-caps=-all"]
    if int(open("/proc/sys/kernel/perf_event_paranoid").read()) > 2:
        pytest.skip("only privileged users may count here")
    with subprocess.Popen([*drop, "sh", "-c", f"echo; read x; {privileged}; true"],
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE) as sh:
        sh.stdout.readline()
        run = subprocess.Popen([*drop, pcollect.program, "stat", "-e", "page-faults", "-I", "20ms",
                                "-o", "counts.jsonl", "-p", str(sh.pid)], cwd=pcollect.directory)
        pcollect.wait_for(pcollect.rows)
        sh.communicate()
    assert run.wait(60) == 0
    assert [pcollect.rows()[i]["status"] for i in (0, -1)] == ["ok", "partial"]


def test_falling_behind_a_storm_of_processes_is_a_gap(pcollect):
    script = "kill -STOP $PPID; for i in $(seq 1000); do /bin/true; done; kill -CONT $PPID"
    (row,) = pcollect.stat("-e", "page-faults", "--", "taskset", "-c", "0", "sh", "-c", script)
    assert row["status"] == "partial" and "fell behind" in row["reason"]


def test_a_reload_keeps_the_children_that_a_process_has_started(pcollect):
    script = "read x; sh -c '/usr/bin/python3 -uc \"$0\"; true' \"$0\"; true"
    with subprocess.Popen(["sh", "-c", script, MAKE_CALLS],
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as sh:
        def configure(events):
            pcollect.write("c.ini", f"[group g]\ntarget=pid:{sh.pid}\ninterval=20ms\n"
                           f"events={events}\n[output o]\npath=counts.jsonl\n")

        def call(count):
            sh.stdin.write(b"%d\n" % count)
            sh.stdout.readline()

        def total():
            return [row for row in pcollect.rows() if row["event"] == CALLS][-1]["total"]

        configure(CALLS)
        run = pcollect.start("-c", "c.ini")
        pcollect.wait_for(pcollect.rows)
        sh.stdin.write(b"\n")
        call(100)
        for more in "cs", "faults":
            configure(f"{CALLS},{more}")
            run.send_signal(signal.SIGHUP)
            pcollect.wait_for(lambda: any(row["event"] == more for row in pcollect.rows()))
            call(1000)
    assert run.wait(60) == 0
    assert total() == 2100 + 1  # the inner shell asks for its parent too
    assert pcollect.rows()[-1]["status"] == "ok"
