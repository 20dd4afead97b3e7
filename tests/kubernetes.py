"""The chart, and Kubernetes' own programs, which come from conda-forge."""

from pathlib import Path

import pytest
import yaml

from harness import Unavailable
from harness.cache import call
from harness.toolchains import from_conda

CHART = Path(__file__).resolve().parents[1] / "packaging/helm/pcollect"
VERSION = "1.34"
PACKAGES = {"helm": "kubernetes-helm", "etcd": "etcd", "kubelet": f"kubernetes-node={VERSION}",
            "kube-apiserver": f"kubernetes-server={VERSION}",
            "kubectl": f"kubernetes-client={VERSION}"}


def program(name):
    try:
        return from_conda(PACKAGES[name]) / "bin" / name
    except Unavailable as reason:
        pytest.skip(str(reason))


def render(values, version=VERSION):
    """The chart's objects, by kind."""
    text = call(program("helm"), "template", "pcollect", CHART, "--namespace", "monitoring",
                "--kube-version", version, "--values", "-", input=yaml.safe_dump(values))
    return {item["kind"]: item for item in yaml.safe_load_all(text) if item}


def make_certificate(folder, address):
    """Writes tls.crt and tls.key."""
    folder.mkdir(exist_ok=True)
    call("openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256",
         "-nodes", "-subj", "/CN=test", "-addext", f"subjectAltName=IP:{address}",
         "-out", "tls.crt", "-keyout", "tls.key", cwd=folder)
