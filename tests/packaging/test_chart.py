"""The Helm chart, before a real API server. tests/guest/test_kubernetes.py runs its pod."""

import configparser
import json
import re
import socket
import subprocess
from contextlib import ExitStack

import pytest
import yaml

import kubernetes
from waiting import wait_for

EVERYTHING = {
    "listen": {"tlsSecret": "tls", "tokenSecret": "token", "port": 9000},
    "push": {"otlpUrl": "https://otel.example/v1/metrics", "tokenSecret": "push",
             "remoteWriteUrl": "https://prometheus.example/api/v1/write"},
    "profiles": {"enabled": True},
    "config": {"system.ini": None, "more.ini": "  [group more]\n  events = page-faults"},
    "image": {"tag": 2},
    "hostNetwork": True,
    "securityContext": {"seLinuxOptions": {"type": "spc_t"}},
    "imagePullSecrets": [{"name": "registry"}],
    "priorityClassName": "system-node-critical",
    "podLabels": {"team": "kernel"},
    "extraEnv": [{"name": "SITE", "value": "north"}],
    "extraVolumes": [{"name": "out", "emptyDir": {}}],
    "extraVolumeMounts": [{"name": "out", "mountPath": "/out"}],
}


def test_the_chart_has_the_version_of_the_project(source):
    chart = yaml.safe_load((kubernetes.CHART / "Chart.yaml").read_text())
    version = re.search(r"pcollect VERSION (\S+)", (source / "CMakeLists.txt").read_text())[1]
    assert chart["version"] == chart["appVersion"] == version


def free_ports(count):
    with ExitStack() as stack:
        servers = [stack.enter_context(socket.create_server(("127.0.0.1", 0)))
                   for _ in range(count)]
        return [server.getsockname()[1] for server in servers]


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """Runs helm or kubectl against an API server on loopback, which has no nodes."""
    folder = tmp_path_factory.mktemp("cluster")
    client, peer, port = free_ports(3)
    etcd, peers = f"http://127.0.0.1:{client}", f"http://127.0.0.1:{peer}"
    kubernetes.make_certificate(folder, "127.0.0.1")
    (folder / "tokens").write_text("secret,admin,1,system:masters\n")
    (folder / "kubeconfig").write_text(json.dumps({
        "current-context": "test",
        "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
        "users": [{"name": "test", "user": {"token": "secret"}}],
        "clusters": [{"name": "test", "cluster": {"server": f"https://127.0.0.1:{port}",
                                                  "certificate-authority": "tls.crt"}}]}))
    commands = [
        [kubernetes.program("etcd"), "--unsafe-no-fsync", f"--listen-client-urls={etcd}",
         f"--advertise-client-urls={etcd}", f"--listen-peer-urls={peers}",
         f"--initial-advertise-peer-urls={peers}", f"--initial-cluster=default={peers}"],
        [kubernetes.program("kube-apiserver"), f"--etcd-servers={etcd}", f"--secure-port={port}",
         "--bind-address=127.0.0.1", "--advertise-address=127.0.0.1",
         "--endpoint-reconciler-type=none", "--tls-cert-file=tls.crt",
         "--tls-private-key-file=tls.key", "--token-auth-file=tokens",
         "--service-account-key-file=tls.crt", "--service-account-signing-key-file=tls.key",
         "--service-account-issuer=test", "--service-cluster-ip-range=10.0.0.0/24",
         "--disable-admission-plugins=ServiceAccount", "--allow-privileged"]]

    def run(name, *arguments, **options):
        return subprocess.run([kubernetes.program(name), *map(str, arguments)], text=True,
                              capture_output=True, timeout=120, **options,
                              env={"HOME": str(folder), "KUBECONFIG": str(folder / "kubeconfig")})

    with ExitStack() as stack, open(folder / "log", "w") as log:
        for command in commands:
            server = stack.enter_context(subprocess.Popen(command, cwd=folder, stderr=log, env={}))
            stack.callback(server.kill)
        wait_for(lambda: server.poll() is not None
                 or "Serving securely" in (folder / "log").read_text())
        assert server.poll() is None, (folder / "log").read_text()[-3000:]
        wait_for(lambda: run("kubectl", "get", "--raw", "/readyz").returncode == 0)
        yield run


@pytest.mark.slow
@pytest.mark.parametrize("name, values", [
    ("plain", {}), ("everything", EVERYTHING),
    ("privileged", {"securityContext": {"privileged": True}})])
def test_an_api_server_takes_the_chart_and_its_pod(cluster, name, values):
    done = cluster("helm", "install", name, kubernetes.CHART, "--namespace", name,
                   "--create-namespace", "--values", "-", input=yaml.safe_dump(values))
    assert done.returncode == 0, done.stderr
    objects = list(yaml.safe_load_all(cluster("helm", "get", "manifest", name, "-n", name).stdout))
    (template,) = [item["spec"]["template"] for item in objects
                   if item and item["kind"] == "DaemonSet"]
    template["metadata"]["name"] = "pod"

    def validate(*items):
        return cluster("kubectl", "apply", "--server-side", "--force-conflicts", "--dry-run=server",
                       "--validate=strict", "--warnings-as-errors", "-n", name, "-f", "-",
                       input=yaml.safe_dump_all(items))

    done = validate(*filter(None, objects), {"apiVersion": "v1", "kind": "Pod", **template})
    assert done.returncode == 0 and done.stdout.count("server dry run") == 3, done.stderr
    template["spec"]["containers"][0]["volumeMounts"][0]["name"] = "missing"
    assert "Not found" in validate({"apiVersion": "v1", "kind": "Pod", **template}).stderr


@pytest.mark.slow
@pytest.mark.root
@pytest.mark.parametrize("values", [{}, EVERYTHING], ids=["plain", "everything"])
def test_pcollect_takes_the_config_of_the_chart(pcollect, values):
    secrets = pcollect.directory / "secrets"
    for name in "listen", "push":
        pcollect.write(f"secrets/{name}/token", "secret\n")
    kubernetes.make_certificate(secrets / "tls", "127.0.0.1")
    files = kubernetes.render(values)["ConfigMap"]["data"]
    assert ("system.ini" in files) == (not values)
    for name, text in files.items():
        pcollect.write(f"config/{name}", text.replace("/etc/pcollect-secrets", str(secrets)))
    done = pcollect.run("check", "-c", "config", env={"NODE_NAME": "node-1"})
    assert "group containers" in done.stdout


@pytest.mark.slow
def test_the_privileges_grow_only_with_profiles():
    def added(values, version=kubernetes.VERSION):
        spec = kubernetes.render(values, version)["DaemonSet"]["spec"]["template"]["spec"]
        (container,) = spec["containers"]
        assert spec["hostPID"] == ("profiles" in values)
        assert not spec["automountServiceAccountToken"]
        assert all(mount["readOnly"] for mount in container["volumeMounts"])
        assert container["securityContext"]["capabilities"]["drop"] == ["ALL"]
        return set(container["securityContext"]["capabilities"]["add"])

    profiles = {"profiles": {"enabled": True}, "listen": {"tokenSecret": "token"}}
    assert added({}) == added({}, "1.25") == {"PERFMON", "IPC_LOCK", "SYS_ADMIN"}
    assert added(profiles) - added({}) == {"SYS_PTRACE", "DAC_READ_SEARCH", "SYSLOG"}
    with pytest.raises(RuntimeError, match="need listen.tokenSecret"):
        kubernetes.render({"profiles": {"enabled": True}})


@pytest.mark.slow
def test_the_pod_monitor_finds_the_pods_and_has_their_token():
    chart = kubernetes.render({**EVERYTHING, "scrape": {"podMonitor": {"enabled": True}}})
    pod, monitor = chart["DaemonSet"]["spec"]["template"], chart["PodMonitor"]["spec"]
    (endpoint,), (port,) = monitor["podMetricsEndpoints"], pod["spec"]["containers"][0]["ports"]
    assert monitor["selector"]["matchLabels"].items() <= pod["metadata"]["labels"].items()
    assert (endpoint["port"], endpoint["scheme"]) == (port["name"], "https")
    assert endpoint["authorization"]["credentials"] == {"name": "token", "key": "token"}
    assert pod["metadata"]["annotations"]["prometheus.io/port"] == str(port["containerPort"])


def container_of(chart):
    return chart["DaemonSet"]["spec"]["template"]["spec"]["containers"][0]


@pytest.mark.slow
def test_a_value_that_is_null_is_the_same_as_an_empty_one():
    def render(no_keys, no_items):
        return kubernetes.render({
            **EVERYTHING, "podLabels": no_keys, "podAnnotations": no_keys,
            "securityContext": no_keys, "capabilities": no_items,
            "scrape": {"podMonitor": {"enabled": True, "labels": no_keys}}})

    assert render(None, None) == render({}, [])


@pytest.mark.slow
@pytest.mark.parametrize("tag", [20270103, "1.10"])
def test_a_tag_keeps_its_digits(tag):
    assert container_of(kubernetes.render({"image": {"tag": tag}}))["image"] == f"pcollect:{tag}"


@pytest.mark.slow
def test_the_host_of_pushed_metrics_is_the_node_and_not_the_pod():
    config = configparser.ConfigParser()
    config.read_string(kubernetes.render(EVERYTHING)["ConfigMap"]["data"]["00-chart.ini"])
    assert config["output otlp"]["resource"] == "host.name=${NODE_NAME}, k8s.node.name=${NODE_NAME}"
