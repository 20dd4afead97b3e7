"""--watch-config reloads when the config's files change, however they are replaced."""

import json
import subprocess

from waiting import wait_for

CONFIG = """
[labels]
version = {}
[group g]
events = page-faults
interval = 20ms
[output o]
path = counts.jsonl
"""


def publish(folder, version, text):
    """As a kubelet updates a ConfigMap's volume: the file's own link stays as it is."""
    (folder / f"..{version}").mkdir(parents=True)
    (folder / f"..{version}/agent.ini").write_text(text)
    (folder / "..next").symlink_to(f"..{version}")
    (folder / "..next").rename(folder / "..data")
    if not (folder / "agent.ini").is_symlink():
        (folder / "agent.ini").symlink_to("..data/agent.ini")


def test_a_changed_config_map_is_reloaded_and_a_wrong_one_is_not(pcollect):
    folder, counts = pcollect.directory / "config", pcollect.directory / "counts.jsonl"

    def versions():
        lines = counts.read_text().split("\n")[:-1] if counts.exists() else []
        return {json.loads(line)["labels"]["version"] for line in lines}

    publish(folder, 1, CONFIG.format(1))
    process = pcollect.start("--watch-config", "-c", folder, "--", "sleep", "600",
                             stderr=subprocess.PIPE, text=True)
    wait_for(versions)
    publish(folder, 2, "[grope g]\n")
    assert "reload failed" in process.stderr.readline()
    publish(folder, 3, CONFIG.format(3))
    assert "reloaded" in process.stderr.readline()
    wait_for(lambda: versions() == {"1", "3"})
    process.terminate()
    assert "reload" not in process.communicate()[1]


def test_it_needs_a_config(pcollect):
    done = pcollect.run("stat", "--watch-config", "--", "true", status=2)
    assert "needs a config" in done.stderr
