"""The example plugins at work, and what `check --plugin` says of broken ones."""

import csv
import json
import os
import struct
import subprocess

import pytest

SOURCES = {"acme": "vendor_names.c", "nic": "device_counter.c", "influx": "line_output.c"}

CONFIG = """
[collect]
plugins = {folder}/acme.so, {folder}/nic.so, {folder}/influx.so
[plugin nic]
registers = registers
[group outside]
events = nic.packets, nic.bytes, {{acme.faults, page-faults}}
target = system
interval = 1h
[metric packet_size]
expr = "nic.bytes" / "nic.packets"
[output table]
path = counts.txt
[output csv]
path = counts.csv
[output jsonl]
path = counts.jsonl
[output influx]
format = influx
path = counts.lines
"""


def count_a_wrap(pcollect, folder, more_config=""):
    """The card's packet counter wraps while a command runs."""
    (pcollect.directory / "registers").write_bytes(struct.pack("=II", 0xfffffff0, 1000))
    (pcollect.directory / "later").write_bytes(struct.pack("=II", 0x10, 1000 + 32 * 64))
    config = pcollect.write("outside.ini", CONFIG.format(folder=folder) + more_config)
    pcollect.run("-c", config, "--", "dd", "if=later", "of=registers", "conv=notrunc")
    values = {row.get("event") or row["metric"]: row["value"] for row in pcollect.rows()}
    assert (values["nic.packets"], values["nic.bytes"], values["packet_size"]) == (32, 2048, 64)
    assert values["acme.faults"] > 0
    assert "event=nic.packets status=\"ok\",value=32000000e-6 " in read(pcollect, "counts.lines")


def read(pcollect, name):
    return (pcollect.directory / name).read_text()


@pytest.mark.root
def test_outside_events_reach_metrics_and_every_output(pcollect, build):
    count_a_wrap(pcollect, build / "tests", "[output text]\nformat = prometheus\npath = a.prom\n")
    rows = csv.DictReader(read(pcollect, "counts.csv").splitlines())
    assert [row["value"] for row in rows if row["event"] == "nic.packets"] == ["32"]
    assert {"nic.packets", "32", "2,048"} <= set(read(pcollect, "counts.txt").split())
    assert 'pcollect_nic_packets_total{group="outside"} 32\n' in read(pcollect, "a.prom")


@pytest.mark.root
def test_the_released_example_plugins_still_work(pcollect, source):
    released = source / "tests/fixtures/abi-1.0"
    for name, file in SOURCES.items():
        subprocess.run(["cc", "-shared", "-fPIC", f"-I{released}", released / "examples" / file,
                        "-o", pcollect.directory / f"{name}.so"], check=True)
        pcollect.run("check", "--plugin", f"./{name}.so")
    rows = pcollect.stat("--plugin", "./acme.so", "-e", "{acme.faults,faults}", "ls")
    assert rows[0]["value"] == rows[1]["value"] > 0
    (pcollect.directory / "counts.jsonl").unlink()
    count_a_wrap(pcollect, pcollect.directory)


def test_an_outside_name_counts_what_it_stands_for(pcollect, build):
    rows = pcollect.stat("--plugin", build / "tests/acme.so", "-e", "{acme.faults,faults}", "ls")
    assert rows[0]["value"] == rows[1]["value"] > 0


def test_list_and_check_know_outside_events(pcollect, build):
    plugin = ["--plugin", build / "tests/acme.so"]
    listed = pcollect.run("list", *plugin, "--names", "acme.f*").stdout
    assert listed.split() == ["acme.faults", "acme.faults.major"]
    done = pcollect.run("check", *plugin, "--json", "-e", "acme.faults:u", "ls")
    [event] = json.loads(done.stdout)["events"]
    assert (event["plugin"], event["attr"]["type"], event["attr"]["config"]) == ("acme", 1, "0x2")
    assert "acme.faults" in pcollect.run("check", *plugin, "-e", "acme.fault", status=2).stderr


@pytest.mark.parametrize("name, step", [("acme", "count acme.faults"), ("nic", "count nic.bytes"),
                                        ("influx", "format influx"), ("flawed", "count flawed")])
def test_sound_plugins_pass_the_trial(pcollect, build, name, step):
    done = pcollect.run("check", "--json", "--plugin", build / f"tests/{name}.so",
                        env={**os.environ, "FLAW": "later-minor"})
    report = json.loads(done.stdout)
    assert report["ok"] and step in report["passed"]


def test_the_bundled_plugins_pass_the_trial(pcollect, build, machine):
    for plugin in (build / "lib/pcollect/sources").iterdir():
        pcollect.run("check", "--sysfs", machine("amd-zen4"), "--plugin", plugin)


@pytest.mark.parametrize("flaw, message", [
    ("abi", "built for plugin ABI 2.0"),
    ("size", "set size to sizeof(struct pcollect_plugin)"),
    ("no-descriptor", "returned no descriptor"),
    ("no-name", "has no name"),
    ("no-resolve", "no resolve function"),
    ("default", "window"),
    ("choices", "choices"),
    ("greedy", "answer PCOLLECT_NOT_MINE"),
    ("thief", "two plugins claim it"),
    ("listing", "resolve the listed 'unresolvable'"),
    ("no-spec", "list: "),
    ("answer", "answered 7"),
    ("empty-claim", "gave 0 events"),
    ("event-size", "sizeof(struct pcollect_event)"),
    ("attr-size", "attr->size"),
    ("no-attr", "no open and read"),
    ("cpus", "cpus that are not a list"),
    ("scale", "scale that is negative"),
    ("leak", "descriptors: it left"),
    ("crash", "resolve the listed 'flawed': the plugin crashed"),
    ("hang", "did not answer")])
def test_each_flaw_is_named(pcollect, build, flaw, message):
    done = pcollect.run("check", "--json", "--plugin", build / "tests/flawed.so", status=2,
                        env={**os.environ, "FLAW": flaw})
    assert message in done.stderr
    assert ("crashed" in done.stderr) == (flaw == "crash")
    assert json.loads(done.stdout)["ok"] is False


@pytest.mark.parametrize("text, message", [
    ("int other;", "does not export pcollect_plugin_entry"),
    ("void *absent(void); void *pcollect_plugin_entry(void) { return absent(); }",
     "undefined symbol: absent")])
def test_a_missing_symbol_is_named(pcollect, text, message):
    subprocess.run(["cc", "-shared", "-fPIC", pcollect.write("a.c", text), "-o",
                    pcollect.directory / "a.so"], check=True)
    done = pcollect.run("check", "--plugin", "a.so", status=None)
    assert done.returncode in (1, 2) and message in done.stderr
