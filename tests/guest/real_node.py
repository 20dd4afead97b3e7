"""A guest with containerd and a kubelet that has no API server, and so runs pods from files."""

import dataclasses
import hashlib
import io
import json
import re
import tarfile
from pathlib import Path

import harness
import kubernetes
from harness.cache import call
from harness.machines import unpacked

ADDRESS = "192.0.2.1"  # of the guest's loopback device: a kubelet refuses 127.0.0.1 as its own
TOOLS_IMAGE = "tests.invalid/tools:1"
AGENT_REPOSITORY = "tests.invalid/pcollect"

CONTAINERD = f"""
version = 2
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "{TOOLS_IMAGE}"
disable_apparmor = true
cni = {{ conf_dir = "/run/cni" }}
[plugins."io.containerd.grpc.v1.cri".containerd]
snapshotter = "native"
[plugins."io.containerd.grpc.v1.cri".containerd.runtimes.runc]
runtime_type = "io.containerd.runc.v2"
options = {{ NoPivotRoot = true }}
"""

KUBELET = {
    "apiVersion": "kubelet.config.k8s.io/v1beta1", "kind": "KubeletConfiguration",
    "enableServer": False, "address": "127.0.0.1", "readOnlyPort": 10255, "failSwapOn": False,
    "authentication": {"webhook": {"enabled": False}}, "authorization": {"mode": "AlwaysAllow"},
    "cgroupDriver": "cgroupfs", "localStorageCapacityIsolation": False,
    "makeIPTablesUtilChains": False, "resolvConf": "", "staticPodPath": "/run/pods",
    "volumePluginDir": "/run/volume-plugins",
    "containerRuntimeEndpoint": "unix:///run/containerd/containerd.sock",
}

START = f"""
mkdir -p /var/lib /var/log /dev/pts /run/pods
for folder in /var/lib /var/log /run; do mount -t tmpfs none $folder; done
mkdir /run/pods
mount -t devpts none /dev/pts
mount --make-rshared /
/boot/ip address add {ADDRESS}/32 dev lo
containerd --config containerd.toml 2>containerd.log &
until [ -S /run/containerd/containerd.sock ]; do sleep 0.1; done
for image in *.tar; do ctr -n k8s.io images import --snapshotter native $image; done
exec kubelet --config kubelet.json --hostname-override node-1 --node-ip {ADDRESS} 2>kubelet.log
"""


def tar(files):
    """`files` gives the bytes of each name."""
    made = io.BytesIO()
    with tarfile.open(fileobj=made, mode="w") as archive:
        for name, data in files.items():
            entry = tarfile.TarInfo(name.lstrip("/"))
            entry.size, entry.mode = len(data), 0o755
            archive.addfile(entry, io.BytesIO(data))
    return made.getvalue()


def image(name, files, entrypoint):
    """In the format of `docker save`."""
    layer = tar({place: Path(path).read_bytes() for place, path in files.items()})
    config = {"architecture": "amd64", "os": "linux",
              "config": {"Entrypoint": entrypoint, "Env": ["PATH=/usr/bin"]},
              "rootfs": {"type": "layers",
                         "diff_ids": [f"sha256:{hashlib.sha256(layer).hexdigest()}"]}}
    manifest = [{"Config": "config.json", "RepoTags": [name], "Layers": ["layer.tar"]}]
    return tar({"layer.tar": layer, "config.json": json.dumps(config).encode(),
                "manifest.json": json.dumps(manifest).encode()})


def agent_files(build, plugins):
    """The command with some plugins, and the libraries that those need."""
    own = [build / "bin/pcollect",
           *(path for glob in plugins for path in build.glob(f"lib/pcollect/{glob}.so"))]
    libraries = re.findall(r"\s(/\S+) \(0x", call("ldd", *own))
    return {**{f"/usr/{path.relative_to(build)}": path for path in own},
            **{path: path for path in libraries}}


def machine(build):
    programs = [unpacked("containerd", "amd64", ["containerd", "runc"]),
                kubernetes.program("kubelet").parent]
    plain = harness.x86(build)
    return dataclasses.replace(plain, shares=[*plain.shares, *programs])


class Node:
    def __init__(self, guest, agent_tag, plugins, programs):
        self.guest = guest
        runtime, kubelet = guest.machine.shares[-2:]
        tools = {"/usr/bin/busybox": guest.machine.files["boot/busybox"],
                 **{f"/usr/bin/{path.name}": path for path in programs}}
        (guest.directory / "tools.tar").write_bytes(
            image(TOOLS_IMAGE, tools, ["busybox", "sleep", "1000000"]))
        (guest.directory / "agent.tar").write_bytes(image(
            f"{AGENT_REPOSITORY}:{agent_tag}", agent_files(guest.machine.build, plugins),
            ["pcollect"]))
        guest.write("containerd.toml", CONTAINERD)
        guest.write("kubelet.json", json.dumps(KUBELET))
        self.job = guest.start(f"PATH={runtime}/usr/bin:{runtime}/usr/sbin:{kubelet}:$PATH{START}")
        self.wait_for("[ -e kubelet.log ]")

    def run_pod(self, name, namespace, spec):
        pod = {"apiVersion": "v1", "kind": "Pod", "spec": spec,
               "metadata": {"name": name, "namespace": namespace}}
        self.guest.write("pod.json", json.dumps(pod))
        self.guest.run(f"cp pod.json /run/pod.json; mv /run/pod.json /run/pods/{name}.json")

    def wait_for(self, condition):
        """Runs a command until it succeeds, and returns its last output."""
        try:
            return self.guest.run(f"until said=$({condition}); do kill -0 {self.job.pid}; "
                                  "! grep -s CrashLoopBackOff kubelet.log || exit 1; "
                                  'sleep 1; done; echo "$said"').stdout
        except (TimeoutError, AssertionError) as failure:
            logs = self.guest.run("tail -n 8 *.log /var/log/containers/*", status=None).stdout
            raise AssertionError(f"{failure}\n{self.job.stderr}\n{logs}") from None

    def wait_until_ready(self, container):
        """Until the kubelet's probes have passed. Returns the container's status."""
        pods = self.wait_for("/boot/wget -qO- http://127.0.0.1:10255/pods | "
                             f"""grep -E '"name":"{container}","state":.{{1,99}}"ready":true'""")
        return next(status for pod in json.loads(pods)["items"]
                    for status in pod["status"].get("containerStatuses", [])
                    if status["name"] == container)
