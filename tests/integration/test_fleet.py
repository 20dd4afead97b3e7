"""Agents with real servers, through outages and reloads, and the shipped examples."""

import json
import re
import shutil
import socket
import subprocess
import time
from pathlib import Path

import pytest
import yaml
from fleet_support import get, lint, tool, wait_for
from older_tools import need_version

pytestmark = pytest.mark.root

LISTEN = "[output scrape]\nformat = prometheus\nlisten = {port}\n"
AWKWARD = ['say "hi"', "C:\\new\\", "two\nlines, é"]


def push(name, server):
    return f"[output {name}]\nformat = remote_write\nurl = {server.url}\n"


def scraping(ports):
    targets = [f"127.0.0.1:{port}" for port in ports]
    return {"global": {"scrape_interval": "200ms"},
            "scrape_configs": [{"job_name": "scraped", "static_configs": [{"targets": targets}]}]}


def test_three_agents_add_up_exactly_scraped_and_pushed(fleet):
    ports = [fleet.port() for _ in AWKWARD]
    prometheus, victoria = fleet.prometheus(scraping(ports)), fleet.victoria_metrics()
    writers, agents = [fleet.writer() for _ in AWKWARD], []
    for port, writer, note in zip(ports, writers, AWKWARD):
        agents.append(fleet.agent(
            "[collect]\ninterval = 200ms\n[labels]\nnote = ${NOTE}\nhost = ${HOSTNAME}\n"
            + writer.group + LISTEN + push("prometheus", prometheus) + push("victoria", victoria),
            port=port, env={"NOTE": note}))
    for writer, count in zip(writers, (1000, 200, 34)):
        writer.write(count)

    def adds_up(server, job):
        if server is victoria:
            get(server.port, "/internal/force_flush")
        return server.value(f'sum(pcollect_writes_total{{job="{job}"}})') == 1234

    for server, job in (victoria, "pcollect"), (prometheus, "pcollect"), (prometheus, "scraped"):
        wait_for(lambda: adds_up(server, job))
        series = server.query(f'pcollect_writes_total{{job="{job}"}}')
        assert {one["metric"]["note"] for one in series} == set(AWKWARD)
    for agent in agents:
        lint(agent.scrape().text)
        agent.stop()
    wait_for(lambda: prometheus.value('sum(pcollect_writes_total{job="pcollect"})') is None)


def test_nothing_is_lost_while_the_receiver_is_down(fleet):
    prometheus, writer = fleet.prometheus({}), fleet.writer()
    agent = fleet.agent("[collect]\ninterval = 20ms\n[output log]\npath = counts.jsonl\n"
                        + writer.group + LISTEN + push("push", prometheus))
    wait_for(lambda: prometheus.value("pcollect_writes_total") == 0)
    prometheus.stop()
    for _ in range(10):
        writer.write(100)
        agent.await_intervals(2)
    assert "cannot send" in agent.log
    prometheus.start()
    wait_for(lambda: prometheus.value("pcollect_writes_total") == 1000)
    agent.stop()
    stored = prometheus.query("pcollect_writes_total[1h]", time=time.time() + 1)[0]["values"]
    assert [int(value) for _, value in stored] == [row["total"] for row in fleet.pcollect.rows()]


@pytest.mark.parametrize("output, complaint", [
    ("path = agent.prom", "does not answer"),
    ("url = http://receiver.invalid/\ntimeout = 100ms", "did not reach")])
def test_a_stuck_file_system_or_name_lookup_delays_nothing(fleet, build, output, complaint):
    config = "[group main]\nevents = cs\ninterval = 20ms\n[output log]\npath = counts.jsonl\n"
    stall = fleet.pcollect.write("stall", "")
    agent = fleet.agent(f"{config}[output stuck]\n{output}\n", env={
        "LD_PRELOAD": str(build / "tests/stall.so"), "ASAN_OPTIONS": "verify_asan_link_order=0"})
    wait_for((fleet.directory / "stalled").exists)
    rows = len(fleet.pcollect.rows())
    wait_for(lambda: len(fleet.pcollect.rows()) > rows + 20)
    agent.reload(config)
    wait_for(lambda: complaint in agent.log)
    threads = Path(f"/proc/{agent.process.pid}/task")
    with_stuck_ones = len(list(threads.iterdir()))
    stall.unlink()
    wait_for(lambda: len(list(threads.iterdir())) < with_stuck_ones)
    agent.stop(status=1)


def test_pushes_arrive_once_a_stuck_name_server_is_back(fleet, build):
    receiver, stall = fleet.receiver(), fleet.pcollect.write("stall", "")
    url = receiver.url.replace("127.0.0.1", "receiver.test")
    env = {"LD_PRELOAD": str(build / "tests/stall.so"), "ASAN_OPTIONS": "verify_asan_link_order=0"}
    agent = fleet.agent("[group main]\nevents = cs\ninterval = 20ms\n"
                        f"[output push]\nurl = {url}\ntimeout = 500ms\n", env=env)
    wait_for(lambda: "the name lookup timed out" in agent.log)
    assert not receiver.requests
    stall.unlink()
    wait_for(lambda: receiver.requests)
    agent.stop()


def test_only_a_changed_group_is_partial_after_a_reload(fleet):
    config = ("[collect]\ninterval = 10ms\n[output log]\npath = counts.jsonl\n"
              "[group kept]\nevents = cpu-clock\n[group changed]\nevents = cpu-clock")
    agent = fleet.agent(config)
    agent.reload(config + ", cs")
    wait_for(lambda: sum(row["event"] == "cs" for row in fleet.pcollect.rows()) > 2)
    agent.stop()
    assert [(row["group"], row["event"], row["status"]) for row in fleet.pcollect.rows()
            if row["status"] != "ok"] == [("changed", name, "partial")
                                          for name in ("cpu-clock", "cs")]


def test_a_thousand_reloads_leak_nothing_and_no_total_falls(fleet):
    writer, receiver = fleet.writer(), fleet.receiver()
    base = ("[collect]\ninterval = 10ms\n" + writer.group + push("push", receiver) + "{}\n"
            "[output file]\nformat = prometheus\npath = agent.prom\n" + LISTEN + "{}\n"
            "[group changing]\nevents = cpu-clock{}\n").replace("{port}", "{{port}}")
    good = [base.format("", "", ""), base.format("", "", ", cs\n[group extra]\nevents = faults"),
            base.format("timeout = 9s", "timeout = 9s", "")]
    bad = [base.format("", "", "\n[grop"), base.format("", "", ", no-such-event"),
           base.format("", "", ", cs/name=cpu_clock/"),
           good[1] + f"[output busy]\nformat = prometheus\nlisten = {receiver.server_port}\n"]
    agent = fleet.agent(good[0])
    totals, marks = [], {}
    for turn in range(1, 1001):
        agent.reload(bad[turn // 2 % len(bad)] if turn % 2 else good[turn // 2 % len(good)])
        writer.write(3)
        if turn % 7 == 0:
            page = agent.scrape_with("pcollect_cpu_clock_total")
            totals.append((page.sum("pcollect_writes_total"), page.sum("pcollect_cpu_clock_total")))
        if turn in (244, 1000):
            wait_for(lambda: agent.scrape().sum("pcollect_writes_total") == writer.total)
            marks[turn] = agent.descriptors(), agent.memory()
    page = agent.scrape()
    assert page.sum("pcollect_agent_reloads_total") == 1000
    assert page.sum("pcollect_agent_failed_reloads_total") == 500
    assert page.sum("pcollect_status", event="writes", status="ok") == 1
    for column in zip(*totals):
        assert list(column) == sorted(column)
    assert marks[1000][0] <= marks[244][0] + 3  # connections and the textfile come and go
    assert agent.sanitized() or marks[1000][1] < marks[244][1] + 400e3
    agent.stop()


# ---- The shipped files ----

@pytest.fixture
def examples(source):
    return source / "packaging/fleet"


def test_the_unit_verifies(source, build, tmp_path):
    unit = tmp_path / "pcollect.service"
    unit.write_text((source / "packaging/pcollect.service").read_text().replace(
        "ExecStart=pcollect", f'ExecStart="{build}/bin/pcollect"'))
    done = subprocess.run([tool("systemd-analyze"), "verify", "--man=no", unit], text=True,
                          capture_output=True)
    assert done.returncode == 0 and "pcollect" not in done.stdout + done.stderr, done.stderr


def test_every_query_of_the_examples_finds_series(fleet, examples):
    """Software events stand in for the PMU's, the whole system for the services, and a second
    scrape with more labels for a container."""
    agent_port = fleet.port()
    config = yaml.safe_load((examples / "prometheus.yml").read_text().replace(
        "19464", str(agent_port)).replace("15s", "200ms"))
    config["scrape_configs"][0]["static_configs"].append({
        "targets": [f"127.0.0.1:{agent_port}"],
        "labels": {"cgroup": "/c", "container_id": "0123456789abcdef", "pod": "web"}})
    shutil.copy(examples / "alerts.yml", fleet.directory)
    prometheus = fleet.prometheus(config)
    agent = fleet.agent(
        "[collect]\ninterval = 100ms\n[event cycles]\nspec = cpu-clock\n"
        "[event instructions]\nspec = cpu-clock\n[group services]\ntarget = system\n"
        "per = cpu\n[group latency]\ntarget = system\n"
        "events = cpu_wait, request_time, syscall_time\n"
        "[event cpu_wait]\nspec = latency:runqueue\n"
        "[event request_time]\nspec = latency:syscalls:clock_nanosleep\n"
        "[event syscall_time]\nspec = latency:syscalls:recvfrom\n"
        + LISTEN + push("push", prometheus), port=agent_port, first=examples / "agent.ini")

    dashboard = json.loads((examples / "dashboard.json").read_text())
    queries = [target["expr"].replace("$__rate_interval", "1m").replace("$instance", ".*")
               for panel in dashboard["panels"] for target in panel["targets"]]
    queries.append(dashboard["templating"]["list"][1]["query"].split("(")[1].split(",")[0])
    rules = json.loads(get(prometheus.port, "/api/v1/rules")[1])["data"]["groups"][0]["rules"]
    # Without its condition, the query of each alert must find the agent's series.
    queries += [re.split(r" [=<>]+ | unless |{status", rule["query"])[0] for rule in rules]
    assert len(queries) > 20
    for query in queries:
        wait_for(lambda: prometheus.query(query))
    assert [rule["name"] for rule in rules if prometheus.query(rule["query"])] == []
    (containers,) = [query for query in queries if "label_replace" in query and "clock" in query]
    assert [found["metric"]["id"] for found in prometheus.query(containers)] == ["0123456789ab"]

    # Prometheus goes on taking a series for alive for five minutes after its last sample.
    agent.process.kill()
    (silent,) = [rule["query"] for rule in rules if rule["name"] == "PcollectNotPushing"]
    assert [found["metric"] for found in prometheus.query(silent, time=time.time() + 330)] == [
        {"job": "pcollect", "instance": socket.gethostname()}]


def test_each_alert_fires(examples, tmp_path):
    need_version("promtool", (2, 26), "last_over_time")
    trouble = {
        "PcollectDown": {'up{job="pcollect"}': "0x20"},
        "PcollectNotPushing": {'pcollect_agent_remote_write_queue_bytes{instance="a"}': "0x5",
                               'pcollect_agent_otlp_queue_bytes{instance="b", rack="1"}': "0x5",
                               'pcollect_agent_otlp_queue_bytes{instance="b"}': "_x5 0x15"},
        "PcollectReloadFailed": {"pcollect_agent_last_reload_successful": "0x20"},
        "PcollectGroupNotRead": {"pcollect_last_read_timestamp_seconds": "60x20"},
        "PcollectEventNotCounted": {'pcollect_status{status="denied"}': "1x20"},
        "PcollectGap": {"pcollect_gaps_total": "0x15 1x5"},
        "PcollectLowCoverage": {"pcollect_coverage_ratio": "0.05x20"},
        "PcollectLosingSamples": {"pcollect_agent_lost_samples_total": "0+1x20"},
        "PcollectLosingOutput": {"pcollect_agent_dropped_bytes_total": "0+1x20"},
        "PcollectDroppingPushes": {"pcollect_agent_remote_write_dropped_samples_total": "0+1x20"},
        "PcollectNearDescriptorLimit": {"pcollect_agent_open_fds": "99x20",
                                        "pcollect_agent_max_fds": "100x20"}}
    rules = yaml.safe_load((examples / "alerts.yml").read_text())["groups"][0]["rules"]
    assert [rule["alert"] for rule in rules] == list(trouble)
    tests = [{"interval": "1m",
              "input_series": [{"series": name, "values": given[name]} for name in given],
              "promql_expr_test": [{
                  "expr": 'count by (alertname) (ALERTS{alertstate="firing"})', "eval_time": "20m",
                  "exp_samples": [{"labels": f'{{alertname="{alert}"}}', "value": 1}]}]}
             for alert, given in trouble.items()]
    # A gap before the first scrape is told too, and an old one is not told for ever.
    tests += [{"interval": "1m",
               "input_series": [{"series": "pcollect_gaps_total", "values": "1x20"}],
               "promql_expr_test": [{"expr": 'count(ALERTS) or vector(0)', "eval_time": when,
                                     "exp_samples": [{"labels": "{}", "value": firing}]}
                                    for when, firing in (("5m", 1), ("20m", 0))]}]
    path = tmp_path / "tests.yml"
    path.write_text(json.dumps({"rule_files": [str(examples / "alerts.yml")], "tests": tests}))
    subprocess.run([tool("promtool"), "test", "rules", path], check=True)
    subprocess.run([tool("promtool"), "check", "config", examples / "prometheus.yml"], check=True)
