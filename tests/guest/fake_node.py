"""What a kubelet and its runtime leave on a node, made by hand. The methods return commands."""

import hashlib
import uuid

from cgroup_tree import V2

PODS = f"{V2}/kubepods"


class Container:
    def __init__(self, pod, name, namespace="shop"):
        self.uid = str(uuid.uuid5(uuid.NAMESPACE_DNS, pod))
        self.id = hashlib.sha256(f"{pod}/{name}".encode()).hexdigest()
        self.names = {"namespace": namespace, "pod": pod, "container": name}
        self.path = f"/kubepods/pod{self.uid}/{self.id}"
        self.folder = V2 + self.path
        self.log = f"/var/log/containers/{pod}_{namespace}_{name}-{self.id}.log"
        self.target = f"/var/log/pods/{namespace}_{pod}_{self.uid}/{name}/0.log"

    @property
    def labels(self):
        return {"container_id": self.id, "pod_uid": self.uid, **self.names}

    def make(self):
        return f"mkdir -p {self.folder}"

    def link(self):
        return f"ln -s {self.target} {self.log}"

    def remove(self):
        return f"rmdir {self.folder}; rm -f {self.log}"


SET_UP = f"echo +pids >{V2}/cgroup.subtree_control; mkdir -p {PODS} /var/log/containers"
TEAR_DOWN = f"find {PODS} -depth -type d -delete; rm -rf /var/log"
