"""The shipped configs that need cgroups or a hardware PMU."""

import pytest

ID = "0123456789abcdef" * 4
POD_ID = "f" * 64
CONTAINERS = [
    f"system.slice/docker-{ID}.scope",
    f"docker/{ID}",
    f"machine.slice/libpod-{ID}.scope",
    f"kubepods.slice/kubepods-pod1.slice/cri-containerd-{ID}.scope",
    f"kubepods.slice/kubepods-burstable.slice/kubepods-burstable-pod2.slice/crio-{ID}.scope",
    f"kubelet.slice/kubelet-kubepods.slice/kubelet-kubepods-pod5.slice/cri-containerd-{ID}.scope",
    f"libpod_parent/libpod-{ID}",
    f"libpod_parent/{POD_ID}/libpod-{ID}",
    f"machine.slice/machine-libpod_pod_{POD_ID}.slice/libpod-{ID}.scope",
    f"user.slice/user-1000.slice/user@1000.service/user.slice/libpod-{ID}.scope",
    f"user.slice/user-1000.slice/user@1000.service/user.slice/docker-{ID}.scope",
    f"system.slice/web.service/libpod-payload-{ID}",
    f"kubepods/pod3/{ID}",
    f"kubepods/besteffort/pod4/{ID}",
]
OTHERS = [
    "system.slice/ssh.service",
    "libpod_parent/conmon",
    f"machine.slice/libpod-conmon-{ID}.scope",
    f"kubepods.slice/kubepods-pod1.slice/crio-conmon-{ID}.scope",
    f"kubepods.slice/kubepods-pod1.slice/crio-{ID}",
]


def test_each_container_and_nothing_else_gets_a_series(x86, source):
    everything = " ".join(CONTAINERS + OTHERS)
    x86.write("visit", f"cd /sys/fs/cgroup; for group in {everything}; do "
                       "sh -c \"echo 0 >$group/cgroup.procs; exec true\"; done")
    x86.run(f"cd /sys/fs/cgroup; echo +pids >cgroup.subtree_control; mkdir -p {everything}")
    try:
        x86.run(f"pcollect -c {source}/config/containers.ini -o counts.jsonl -- sh visit")
    finally:
        x86.run(f"cd /sys/fs/cgroup; rmdir -p --ignore-fail-on-non-empty {everything}")
    busy = {row["cgroup"] for row in x86.rows()
            if row.get("metric") == "cpus_used" and row["value"]}
    assert busy == {f"/{name}" for name in CONTAINERS}
    assert {row["cgroup"] for row in x86.rows() if "cgroup" in row} == busy


def test_the_agent_has_a_series_for_each_service(x86, source):
    services = ["system.slice/ssh.service",
                "system.slice/system-postgresql.slice/postgresql@15-main.service"]
    everything = " ".join([*services, f"system.slice/docker-{ID}.scope/system.slice/inner.service"])
    x86.run(f"cd /sys/fs/cgroup; echo +pids >cgroup.subtree_control; mkdir -p {everything}")
    try:
        x86.run(f"pcollect -c {source}/packaging/fleet/agent.ini -o counts.jsonl -- true")
    finally:
        x86.run(f"cd /sys/fs/cgroup; rmdir -p --ignore-fail-on-non-empty {everything}")
    assert {row["labels"]["unit"] for row in x86.rows() if row["group"] == "services"} == {
        "ssh.service", "postgresql@15-main.service"}


def test_the_first_run_shows_the_ipc_where_there_is_a_pmu(arm64, source):
    arm64.run(f"pcollect -c {source}/config/events.ini -o counts.jsonl -- ls")
    values = {row.get("event") or row["metric"]: row["value"] for row in arm64.rows()}
    assert values["ipc"] == pytest.approx(values["instructions"] / values["cycles"])
    assert values["instructions"] > 0
