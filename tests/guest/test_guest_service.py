"""The shipped unit and agent config, under a real systemd on Debian's kernels."""

import re

import pytest

import harness

SYS_ADMIN, PERFMON, DAC_READ_SEARCH = 1 << 21, 1 << 38, 1 << 2

# systemd is process 1 of a namespace, and knows no units but the agent and empty targets.
BOOT = """
for folder in /run /etc /usr/local; do mount -t tmpfs none $folder; done
mkdir -p /etc/pcollect /etc/ssh /var/lib /var/tmp /run/units/pcollect.service.d
echo 'root:x:0:0::/:/bin/sh' >/etc/passwd
echo secret >/etc/shadow
echo 0123456789abcdef0123456789abcdef >/etc/machine-id
mkdir /usr/local/bin
ln -s /opt/pcollect/bin/pcollect /usr/local/bin
cp {packaging}/fleet/agent.ini local.ini /etc/pcollect
cp {packaging}/pcollect.service /run/units
printf '[Service]\\nStandardError=append:%s/log\\n' "$PWD" >/run/units/pcollect.service.d/log.conf
# LeakSanitizer needs ptrace, which the unit forbids.
echo Environment=LSAN_OPTIONS=detect_leaks=0 >>/run/units/pcollect.service.d/log.conf
for target in default sysinit basic; do
    printf '[Unit]\\nDefaultDependencies=no\\n' >/run/units/$target.target
done
export container=test SYSTEMD_UNIT_PATH=/run/units SYSTEMD_GENERATOR_PATH=/run/none
exec unshare --pid --fork --mount-proc /usr/lib/systemd/systemd --log-target=kmsg
"""

LOCAL = """
[collect]
interval = 200ms
[group io]
target = system
events = writes
[event writes]
spec = syscalls:sys_enter_write
filter = count == 4321
[output log]
path = counts.jsonl
groups = io
"""


class Service:
    def __init__(self, guest, packaging):
        self.guest = guest
        guest.write("local.ini", LOCAL)
        boot = guest.start(BOOT.format(packaging=packaging))
        self.namespace = f"nsenter -p -m -t $(cat /proc/{boot.pid}/task/{boot.pid}/children)"
        guest.run(f"until [ -e /run/systemd/private ]; do kill -0 {boot.pid}; sleep 0.1; done",
                  timeout=120)

    def run(self, script):
        self.guest.write("inside", script)
        job = self.guest.run(f'{self.namespace} sh -e "$PWD/inside" || '
                             "{ dmesg | grep systemd | tail; cat log; exit 1; }")
        return job.stdout

    def await_line(self, pattern):
        return self.run(f"""for try in $(seq 300); do
            /boot/wget -qO- http://127.0.0.1:19464/metrics | grep '{pattern}' && exit; sleep 0.2
            done; exit 1""")

    def counts_exactly(self, total):
        self.run("dd if=/dev/zero of=/dev/null bs=4321 count=1000 status=none")
        self.await_line(f'^pcollect_writes_total{{group="io"}} {total}$')

    def status(self):
        text = self.run("cat /proc/$(systemctl show -P MainPID pcollect)/status")
        return dict(re.findall(r"(\w+):\s+(\S+)", text))


@pytest.mark.parametrize("kernel", harness.KERNELS)
def test_the_unit_counts_tracepoints_without_root(own_guest, source, kernel):
    service = Service(own_guest(harness.x86, kernel), source / "packaging")

    service.run("systemctl start pcollect")
    status = service.status()
    assert status["Uid"] != "0" and status["Seccomp"] == "2"
    assert int(status["CapEff"], 16) == SYS_ADMIN | PERFMON | DAC_READ_SEARCH
    service.counts_exactly(1000)
    service.await_line('^pcollect_cpu_clock_total{.*unit="pcollect.service"} [0-9.]*[1-9]')
    service.await_line("^pcollect_forks_total")

    service.run("systemctl reload pcollect")
    service.await_line("^pcollect_agent_reloads_total 1$")
    service.counts_exactly(2000)
    assert service.run("""
        cat /proc/$(systemctl show -P MainPID pcollect)/root/etc/shadow
        systemctl stop pcollect
        systemctl show -P Result pcollect
        tail -n 1 /var/lib/pcollect/counts.jsonl | grep -o '"total":[0-9]*'
        """).split() == ["success", '"total":2000']

    service.run("echo 2 >/proc/sys/kernel/perf_event_paranoid; systemctl start pcollect")
    status = service.status()
    assert {int(status[kind], 16) for kind in ("CapEff", "CapPrm", "CapAmb")} == {
        PERFMON | DAC_READ_SEARCH}
    service.counts_exactly(1000)
