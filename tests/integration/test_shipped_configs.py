"""The configs in config/: on this kernel where it has their events, else on fixture machines."""

import signal
import subprocess
from pathlib import Path

import pytest
from sources_support import plan

CONFIGS = Path(__file__).resolve().parents[2] / "config"


def totals(pcollect, name, *command):
    """Each event's total, and each metric's last value."""
    pcollect.run("-c", CONFIGS / name, "-o", "counts.jsonl", "--", *command)
    return {(row.get("event") or row["metric"]).removesuffix(":u"): row.get("total", row["value"])
            for row in pcollect.rows()}


def chosen(pcollect, tree, name):
    """The PMUs and configs of each event that the machine has."""
    found = {}
    for event in plan(pcollect, tree, "-c", CONFIGS / name):
        if event["status"] == "ok":
            found.setdefault(event["name"], {})[event["pmu"]] = event["attr"].get("config", "0x0")
    return found


def boxes(family, count, config):
    return {f"{family}_{box}": config for box in range(count)}


MEMORY = {
    "intel-server": {"memory_reads": boxes("uncore_imc", 4, "0xcf05"),
                     "memory_writes": boxes("uncore_imc", 4, "0xf005")},
    "intel-hybrid": {"memory_reads": boxes("uncore_imc_free_running", 2, "0x20ff"),
                     "memory_writes": boxes("uncore_imc_free_running", 2, "0x30ff")},
    "amd-zen4": {"umc_cas_cmd.rd": boxes("amd_umc", 3, "0x10a"),
                 "umc_cas_cmd.wr": boxes("amd_umc", 3, "0x20a")},
    "arm-neoverse": {"mesh_requests": {"arm_cmn_0": "0xd0005"},
                     "mesh_retries": {"arm_cmn_0": "0xc0005"}},
    "generic": {},
}
LLC_MISSES = {
    "intel-server": {"cpu": "0x10002"},
    "intel-hybrid": {"cpu_core": "0x400010002", "cpu_atom": "0x800010002"},
    "amd-zen4": {"amd_l3": "0x104"},
    "arm-neoverse": {"armv8_pmuv3_0": "0x37"},
    "generic": {"cpu": "0x10002"},
}
ENERGY = {
    "intel-server": {"package_energy": {"power": "0x2"}, "memory_energy": {"power": "0x3"}},
    "intel-hybrid": {"package_energy": {"power": "0x2"}, "cores_energy": {"power": "0x1"}},
    "amd-zen4": {"package_energy": {"power": "0x2"}},
    "arm-neoverse": {},
    "generic": {},
}


@pytest.mark.parametrize("name", MEMORY)
def test_the_fleet_config_picks_each_machines_own_events(pcollect, machine, name):
    found = chosen(pcollect, machine(name), "fleet.ini")
    for everywhere in ("context-switches", "cpu-migrations", "page-faults", "major-faults",
                       "cycles", "instructions", "branch-misses"):
        assert found.pop(everywhere)
    assert found.pop("package_energy", None) == ENERGY[name].get("package_energy")
    assert found == {"llc_misses": LLC_MISSES[name], **MEMORY[name]}


@pytest.mark.parametrize("name", MEMORY)
def test_the_hardware_configs_pick_each_machines_own_events(pcollect, machine, name):
    assert chosen(pcollect, machine(name), "memory.ini") == MEMORY[name]
    assert chosen(pcollect, machine(name), "power.ini") == ENERGY[name]
    assert len(chosen(pcollect, machine(name), "cpu.ini")) == 9


@pytest.mark.parametrize("path", sorted(CONFIGS.glob("*.ini")), ids=lambda path: path.name)
def test_saving_on_windows_changes_nothing(pcollect, path):
    indented = "".join(f"\t{line} \r\n" for line in path.read_text().splitlines())
    saved = pcollect.write("saved.ini", "\ufeff" + indented)
    assert (pcollect.run("-c", saved, "--print-config").stdout ==
            pcollect.run("-c", path, "--print-config").stdout)


def test_the_first_run_shows_a_table(pcollect):
    table = pcollect.run("-c", CONFIGS / "events.ini", "--", "true").stderr
    assert all(name in table for name in ("task-clock", "page-faults", "system_calls", "ipc"))
    counts = totals(pcollect, "events.ini", "true")
    assert counts["task-clock"] > 0 and counts["page-faults"] > 0


@pytest.mark.root
def test_the_first_run_needs_no_command(pcollect):
    process = pcollect.start("-c", CONFIGS / "events.ini", "-o", "counts.jsonl")
    pcollect.wait_for((pcollect.directory / "counts.jsonl").exists)
    process.send_signal(signal.SIGTERM)
    assert process.wait(30) == 0
    assert pcollect.rows()[0]["event"] == "task-clock" and pcollect.rows()[0]["value"] > 0


@pytest.mark.root
def test_the_fleet_config_runs_here(pcollect):
    assert totals(pcollect, "fleet.ini", "true")["page-faults"] > 0


@pytest.mark.root
def test_syscalls(pcollect):
    counts = totals(pcollect, "syscalls.ini", "sh", "-c", "dd if=/dev/zero of=/dev/null bs=511 "
                    "count=30 status=none; dd if=/dev/zero of=/dev/null count=70 status=none")
    assert (counts["writes"], counts["small_writes"]) == (100, 30)
    assert counts["calls"] > counts["reads"] >= 100
    assert counts["failure_ratio"] == pytest.approx(100 * counts["failures"] / counts["calls"])


@pytest.mark.root
def test_scheduler(pcollect):
    counts = totals(pcollect, "scheduler.ini", "sh", "-c", "sleep 0.01; sleep 0.01; exit")
    assert (counts["forks"], counts["exits"]) == (2, 3)
    assert counts["switches"] >= counts["sleeps"] >= 2


@pytest.mark.root
def test_block_io_sees_direct_writes(pcollect):
    device = subprocess.check_output(["findmnt", "-no", "SOURCE", "-T", pcollect.directory])
    if not device.startswith(b"/dev/"):
        pytest.skip("the scratch directory is not on a block device")
    counts = totals(pcollect, "block-io.ini", "dd", "if=/dev/zero", "of=file", "bs=4k", "count=20",
                    "oflag=direct,dsync", "status=none")
    assert counts["requests"] >= counts["writes"] >= 20
