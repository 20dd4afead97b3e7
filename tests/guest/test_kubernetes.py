"""The chart's pod, under a real kubelet and containerd."""

import gzip
import re
from pathlib import Path

import pytest

import kubernetes
import real_node
from real_node import ADDRESS

pytestmark = pytest.mark.slow

WRITES = """
[group writes]
target = containers
events = writes
[event writes]
spec = syscalls:sys_enter_write
filter = count == 511 && fd == 1
"""
VALUES = {
    "image": {"repository": real_node.AGENT_REPOSITORY, "tag": "1"},
    "hostNetwork": True,  # the guest has no network for pods
    "listen": {"tlsSecret": "tls", "tokenSecret": "token"},
    "config": {"writes.ini": WRITES},
}
PLUGINS = ["sources/*", "ways/*", "namers/*", "outputs/prometheus", "outputs/pprof"]
CURL = "curl -sf --noproxy '*' --cacert tls/tls.crt -H 'Authorization: Bearer secret'"
SCRAPE = f"{CURL} https://{ADDRESS}:19464/metrics"


def publish(guest, config_map, version, folder="config"):
    """As a kubelet with an API server would."""
    for name, text in config_map["data"].items():
        guest.write(f"{folder}/..{version}/{name}", text)
        guest.run(f"ln -sfn ..data/{name} {folder}/{name}")
    guest.run(f"cd {folder}; ln -s ..{version} ..next; mv -T ..next ..data")


def pod_spec(chart, guest, config="config"):
    """A pod from a file can name no ConfigMap or Secret, so those become folders."""
    spec = chart["DaemonSet"]["spec"]["template"]["spec"]
    for volume in spec["volumes"]:
        if volume.pop("configMap", None):
            volume["hostPath"] = {"path": f"{guest.directory}/{config}"}
        elif secret := volume.pop("secret", None):
            volume["hostPath"] = {"path": f"{guest.directory}/{secret['secretName']}"}
    return spec


def writer(name, count):
    script = f"busybox dd if=/dev/zero of=/dev/null bs=511 count={count}; exec when_told"
    return {"name": name, "image": real_node.TOOLS_IMAGE,
            "command": ["busybox", "sh", "-c", script]}


def series(page, name):
    """The labels and the value of each."""
    return [(dict(re.findall(r'(\w+)="(.*?)"', labels)), float(value))
            for labels, value in re.findall(rf"^{name}{{(.*)}} (\S+)$", page, re.M)]


def writes_by_container(page):
    return {(labels["namespace"], labels["pod"], labels["container"]): value
            for labels, value in series(page, "pcollect_writes_total")}


def test_the_chart_s_pod_counts_another_pod_under_its_name(own_guest, sanitizers):
    if sanitizers:
        pytest.skip("sanitizers need more than the pod's privileges")
    chart = kubernetes.render(VALUES)
    guest = own_guest(real_node.machine)
    kubernetes.make_certificate(guest.directory / "tls", ADDRESS)
    guest.write("token/token", "secret\n")
    publish(guest, chart["ConfigMap"], 1)
    spinner = guest.compile(Path(__file__).parent / "programs/when_told.c", "-static")
    node = real_node.Node(guest, "1", PLUGINS, [spinner])
    node.run_pod("pcollect", "monitoring", pod_spec(chart, guest))
    node.wait_until_ready("pcollect")

    node.run_pod("web", "shop", {"hostNetwork": True,
                                 "containers": [writer("app", 1234), writer("side-car", 56)]})
    expected = {("shop", "web-node-1", "app"): 1234, ("shop", "web-node-1", "side-car"): 56,
                ("monitoring", "pcollect-node-1", "pcollect"): 0}
    page = node.wait_for(f"{SCRAPE} >page && [ $(grep -cE '^pcollect_writes.* (1234|56)$' page) "
                         "= 2 ] && cat page")
    assert writes_by_container(page) == expected
    assert len(series(page, "pcollect_writes_total")) == len(expected)
    assert not [labels for labels, _ in series(page, "pcollect_total_partial")
                if labels["group"] == "writes"]
    assert all(value > 0 for _, value in series(page, "pcollect_cpu_clock_total"))

    changed = {**VALUES, "config": {"writes.ini": WRITES, "site.ini": "[labels]\nsite = north\n"}}
    publish(guest, kubernetes.render(changed)["ConfigMap"], 2)
    page = node.wait_for(f"{SCRAPE} >page && grep -q '^pcollect_writes.*north' page && cat page")
    assert writes_by_container(page) == expected
    assert node.wait_until_ready("pcollect")["restartCount"] == 0
    log = guest.run("cat /var/log/containers/pcollect-*").stdout
    assert "reloaded /etc/pcollect" in log
    assert all("32-bit" in line for line in log.splitlines() if "warning" in line), log

    # With the privileges for profiles, it names the code of a pod that was there before it.
    chart = kubernetes.render({**VALUES, "listen": {**VALUES["listen"], "port": 19465},
                               "config": {"containers.ini": None}, "profiles": {"enabled": True}})
    publish(guest, chart["ConfigMap"], 1, "profiles")
    node.run_pod("profiler", "monitoring", pod_spec(chart, guest, "profiles"))
    node.wait_for(f"{CURL} https://{ADDRESS}:19465/healthz")
    guest.run("kill -USR1 $(/boot/pidof when_told)\n"
              f"{CURL} -o profile 'https://{ADDRESS}:19465/debug/pprof/profile?seconds=2'")
    profile = gzip.decompress((guest.directory / "profile").read_bytes())
    for text in b"hot_function", b"web-node-1", b"side-car":
        assert text in profile
    assert "warning" not in guest.run("cat /var/log/containers/profiler-*").stdout
