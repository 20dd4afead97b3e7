"""A running guest, and the shell scripts that run in it."""

from __future__ import annotations

import json
import os
import select
import shlex
import shutil
import signal
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any, Callable, TypeVar

from .cache import call
from .machines import SOURCE, Machine

NOBODY = 65534
TIMEOUT_SECONDS = 180
T = TypeVar("T")


class GuestDied(Exception):
    """The guest has crashed or stopped answering."""


class Job:
    """A script that was started in a guest."""

    def __init__(self, guest: "Guest", folder: Path, pid: int):
        self.guest, self.folder, self.pid = guest, folder, pid
        self.returncode: int | None = None

    @property
    def stdout(self) -> str:
        return (self.folder / "stdout").read_text(errors="replace")

    @property
    def stderr(self) -> str:
        return (self.folder / "stderr").read_text(errors="replace")

    def send_signal(self, number: int) -> None:
        """Signals the script's shell, so start the program that should get it with `exec`."""
        self.guest.send(f"kill {self.pid} {int(number)}")

    def kill(self) -> None:
        """Ends the script and all that it started."""
        self.guest.send(f"kill {-self.pid} {int(signal.SIGKILL)}")

    def wait(self, status: int | None = 0, timeout: float = TIMEOUT_SECONDS) -> "Job":
        """Waits for the end, and checks the exit status unless that is None."""
        try:
            self.guest.wait_for(lambda: self.returncode is not None, timeout)
        except TimeoutError:
            self.kill()
            raise TimeoutError(f"still running after {timeout} s: {self}") from None
        if status is not None and self.returncode != status:
            raise AssertionError(f"exit status {self.returncode}, not {status}: {self}")
        return self

    def __str__(self) -> str:
        return f"{(self.folder / 'script').read_text()}\n{self.stdout[-4000:]}{self.stderr[-4000:]}"


class Guest:
    """Boots a machine. Scripts start in `directory`, which is the same folder on both sides."""

    def __init__(self, machine: Machine):
        self.machine = machine
        self.kernel = machine.kernel
        self.jobs: dict[int, Job] = {}
        self._folder = Path(tempfile.mkdtemp(prefix="pcollect-guest-"))
        self._share = self._folder / "share"
        self._share.mkdir()
        self._share.chmod(0o755)
        self._unread = b""
        self.new_directory()
        with open(self._folder / "console", "a") as console:
            self._qemu = subprocess.Popen(self._command(), stdin=subprocess.PIPE, bufsize=0,
                                          stdout=subprocess.PIPE, stderr=console)
        try:
            self._answer()
        except BaseException:
            self.close()
            raise

    def __enter__(self) -> "Guest":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        self._qemu.kill()
        self._qemu.communicate()
        shutil.rmtree(self._folder)

    @property
    def alive(self) -> bool:
        return self._qemu.poll() is None

    def new_directory(self) -> None:
        self.directory = self._new_folder("work")

    def start(self, script: str, user: int = 0) -> Job:
        """Starts a script under `sh -e`."""
        folder = self._new_folder("job")
        (folder / "script").write_text(f"set -e; cd {shlex.quote(str(self.directory))}\n{script}\n")
        (folder / "script").chmod(0o644)
        (folder / "stdout").touch()
        (folder / "stderr").touch()
        self.send(f"run {user} {folder}")
        job = Job(self, folder, int(self._answer()[1]))
        self.jobs[job.pid] = job
        return job

    def run(self, script: str, status: int | None = 0, user: int = 0,
            timeout: float = TIMEOUT_SECONDS) -> Job:
        """Runs a script to its end, and checks the exit status unless that is None."""
        return self.start(script, user).wait(status, timeout)

    def write(self, name: str, text: str) -> Path:
        path = self.directory / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        return path

    def rows(self, name: str = "counts.jsonl") -> list[dict[str, Any]]:
        """The whole lines of a JSON Lines file, which may still be growing."""
        path = self.directory / name
        lines = path.read_text().split("\n")[:-1] if path.exists() else []
        return [json.loads(line) for line in lines]

    def stat(self, arguments: str, **options: Any) -> list[dict[str, Any]]:
        """The readings of `pcollect stat ARGUMENTS`."""
        self.run(f"pcollect stat --format jsonl -o counts.jsonl {arguments}", **options)
        return self.rows()

    def compile(self, source: Path, *flags: str) -> Path:
        """Builds a C file for the guest, into `directory`. With -lpcollect it has the library."""
        program = self.directory / source.stem
        call(*self.machine.compiler, "-O2", "-g", "-D_GNU_SOURCE", f"-I{SOURCE}",
             f"-I{SOURCE}/core/include", source, "-o", program, f"-L{self.machine.build}/lib",
             "-Wl,-rpath,/opt/pcollect/lib", "-pthread", *flags)
        return program

    def wait_for(self, condition: Callable[[], T], seconds: float = TIMEOUT_SECONDS) -> T:
        """The first true result of `condition`."""
        deadline = time.monotonic() + seconds
        while not (result := condition()):
            if time.monotonic() > deadline:
                raise TimeoutError(f"timed out: {''.join(map(str, self.jobs.values()))}")
            self._receive(0.02)
        return result

    def send(self, request: str) -> None:
        assert self._qemu.stdin
        try:
            self._qemu.stdin.write(f"{request}\n".encode())
        except BrokenPipeError:
            raise self._death("has crashed") from None

    def _receive(self, seconds: float) -> list[str]:
        """Waits for one line from the agent. Returns its words, unless it is a job's end."""
        assert self._qemu.stdout
        if b"\n" not in self._unread and select.select([self._qemu.stdout], [], [], seconds)[0]:
            if not (data := os.read(self._qemu.stdout.fileno(), 4096)):
                raise self._death("has crashed")
            self._unread += data
        if b"\n" not in self._unread:
            return []
        line, self._unread = self._unread.split(b"\n", 1)
        words = line.decode().split()
        if words[0] != "ended":
            return words
        if job := self.jobs.pop(int(words[1]), None):
            job.returncode = int(words[2])
        return []

    def _answer(self) -> list[str]:
        deadline = time.monotonic() + TIMEOUT_SECONDS
        while not (words := self._receive(1)):
            if time.monotonic() > deadline:
                raise self._death("does not answer")
        return words

    def _death(self, how: str) -> GuestDied:
        self._qemu.kill()
        self._qemu.wait()
        console = (self._folder / "console").read_text(errors="replace")
        return GuestDied(f"the guest {how}. Its console ends:\n{console[-6000:]}")

    def _new_folder(self, prefix: str) -> Path:
        folder = Path(tempfile.mkdtemp(prefix=f"{prefix}-", dir=self._share))
        folder.chmod(0o777)
        return folder

    def _command(self) -> list[str]:
        command = ["setpriv", "--pdeathsig", "KILL", *self.machine.qemu,
                   "-accel", f"tcg,thread={self.machine.threads}", "-nodefaults", "-nic", "none",
                   "-display", "none", "-no-reboot",
                   "-append", f"quiet panic=-1 {self.machine.boot_options}",
                   "-chardev", f"file,id=console,append=on,path={self._folder}/console",
                   "-serial", "chardev:console", "-chardev", "stdio,id=agent,signal=off",
                   "-device", f"virtio-serial-{self.machine.bus}",
                   "-device", "virtserialport,chardev=agent"]
        mounts = ""
        for number, path in enumerate([*self.machine.shares, self._share]):
            writable = path == self._share
            command += ["-virtfs", f"local,path={path},mount_tag=share{number},security_model=none,"
                        f"multidevs=remap,readonly={'off' if writable else 'on'}"]
            mounts += f"share{number} {'rw' if writable else 'ro,cache=loose'} {path}\n"
        return [*command, "-initrd", str(self._initramfs(mounts))]

    def _initramfs(self, mounts: str) -> Path:
        root = self._folder / "root"
        for name, path in self.machine.files.items():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(path, root / name)
        (root / "boot/mounts").write_text(mounts)
        (root / "boot/build").write_text(f"{self.machine.build}\n")
        call("sh", "-c", "chmod -R go=rX . && find . | cpio -o -H newc -R 0:0 >../initramfs",
             cwd=root)
        return self._folder / "initramfs"
