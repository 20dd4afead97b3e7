"""format = prometheus: names, the HTTP server, the textfile and reloads."""

import http.client
import os
import select
import socket
import stat
import time

import pytest
from fleet_support import Page, get, lint, wait_for

pytestmark = pytest.mark.root

FAST = "[collect]\ninterval = 20ms\n"
CLOCK = "[group main]\nevents = cpu-clock\n"
LISTEN = "[output scrape]\nformat = prometheus\nlisten = {port}\n"
TEXTFILE = "[output file]\nformat = prometheus\npath = out/agent.prom\n"


def refusal(pcollect, config, status=2):
    return pcollect.run("-c", pcollect.write("bad.ini", config), status=status).stderr


def large_group(series):
    events = ",".join(f"page-faults/name=e{n}_{'x' * 100}/" for n in range(series))
    return f"[labels]\nlong = {'y' * 900}\n[group large]\ncpus = 0\nevents = {events}\n"


def stalled_client(fleet, port, request=b"GET /metrics HTTP/1.1\r\nHost: x\r\n\r\n"):
    client = fleet.keep(socket.socket())
    client.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1024)
    client.connect(("127.0.0.1", port))
    client.sendall(request)
    return client


def is_cut_off(client):
    poll = select.poll()
    poll.register(client, select.POLLRDHUP)
    return poll.poll(0)


def test_series_have_base_units_scopes_and_statuses(fleet):
    agent = fleet.agent(FAST + LISTEN + """
        [group main]
        per = cpu
        optional = yes
        events = cpu-clock, software/config=999,name=Missing.Event/
        [metric busy]
        expr = 100 * cpu-clock / 1e9 / seconds
        unit = %
        [output log]
        path = counts.jsonl
        """ + TEXTFILE.replace("out/", ""))
    page = agent.scrape_with("pcollect_cpu_clock_total")
    cpus = len(page.select("pcollect_cpu_clock_total"))
    assert cpus == os.cpu_count()
    assert page.sum("pcollect_status", event="cpu-clock", status="ok") == cpus
    assert page.sum("pcollect_coverage_ratio", event="cpu-clock") == 1
    assert page.sum("pcollect_missing_event_total") is None
    assert page.sum("pcollect_status", event="Missing.Event", status="unsupported")
    assert page.sum("pcollect_agent_resident_memory_bytes") > 1e6
    assert abs(page.sum("pcollect_agent_open_fds") - agent.descriptors()) <= 2
    lint(page.text)

    agent.stop()
    final = Page((fleet.directory / "agent.prom").read_text())
    last = {row.get("event", row.get("metric")): row for row in fleet.pcollect.rows()
            if row.get("cpu") == 0}
    assert last["cpu-clock"]["unit"] == "ns"
    assert final.sum("pcollect_cpu_clock_total", cpu="0") == pytest.approx(
        last["cpu-clock"]["total"] / 1e9, rel=1e-12)
    assert final.sum("pcollect_busy", cpu="0") == pytest.approx(last["busy"]["value"] / 100)


def test_a_group_without_an_interval_is_read_by_the_scrape(fleet):
    writer = fleet.writer()
    agent = fleet.agent(writer.group + "[group timed]\nevents = cs\ninterval = 1h\n" + LISTEN)
    agent.scrape_with("pcollect_writes_total")
    for _ in range(3):
        writer.write(10)
        time.sleep(0.1)  # the least time between two reads
        assert agent.scrape().sum("pcollect_writes_total") == writer.total
    assert agent.scrape().sum("pcollect_cs_total") is None


@pytest.mark.parametrize("output", ["prometheus\npath = a.prom",
                                    "remote_write\nurl = http://127.0.0.1:1"])
@pytest.mark.parametrize("config, message", [
    ("[group a]\nevents = cs/name=a-b/, faults/name=A.b/", "both be the series pcollect_a_b_total"),
    ("[group a]\nevents = cs/name=x/\n[group b]\nevents = cpu-clock/name=x/", "pcollect_x_total"),
    ("[group a]\nevents = cs\n[metric cs_total]\nexpr = cs", "pcollect_cs_total"),
    ("[group a]\nevents = cs/name=agent_cpu_seconds/", "keeps for itself"),
    ("[group a]\nevents = cs\n[labels]\ngroup = x", "cannot be called 'group'"),
    ("[group a]\nevents = cs\nper = cpu\n[labels]\ncpu = x", "cannot be called 'cpu'"),
])
def test_names_that_collide_are_a_config_error(pcollect, output, config, message):
    assert message in refusal(pcollect, f"{config}\n[output out]\nformat = {output}\n")


@pytest.mark.parametrize("keys, message", [
    ("", "needs listen"), ("listen = localhost", "HOST:PORT"), ("listen = :70000", "65535"),
    ("listen = ::1:9000", "[IPV6]"), ("listen = http://localhost:9000", "HOST:PORT"),
    ("path = -", "must name a file"), ("path = fifo", "not a regular file")])
def test_a_wrong_output_is_refused(pcollect, keys, message):
    os.mkfifo(pcollect.directory / "fifo")
    assert message in refusal(pcollect, f"{CLOCK}[output out]\nformat = prometheus\n{keys}\n")


@pytest.mark.parametrize("other", ["prometheus", "csv"])
def test_a_textfile_shares_its_path_with_nothing(pcollect, other):
    config = (f"{CLOCK}[output a]\nformat = {other}\npath = ./x\n"
              "[output b]\nformat = prometheus\npath = x\n[collect]\nduration = 1ms\n")
    assert "[output a] and [output b] both write to x" in refusal(pcollect, config)


def test_it_listens_on_loopback_and_alone(fleet):
    agent = fleet.agent(CLOCK + LISTEN)
    with open("/proc/net/tcp") as table:
        listening = [row[1] for row in map(str.split, table) if row[3] == "0A"]
    assert [address for address in listening if address.endswith(f":{agent.port:04X}")] == [
        f"0100007F:{agent.port:04X}"]
    agent.reload(CLOCK + LISTEN.replace("{port}", "127.0.0.2:{port}"))
    agent.reload(CLOCK + LISTEN)
    assert "already in use" in refusal(fleet.pcollect, agent.config.read_text(), status=1)


def test_http(fleet):
    agent = fleet.agent(CLOCK + LISTEN)
    assert get(agent.port, "/")[0] == 404
    assert get(agent.port, "/metrics", "POST")[0] == 405
    assert get(agent.port, "/metrics", "HEAD") == (200, "")
    oversized = b"GET /metrics HTTP/1.1\r\nCookie: " + b"x" * 20000
    assert b" 431 " in stalled_client(fleet, agent.port, oversized).recv(99)
    connection = http.client.HTTPConnection("127.0.0.1", agent.port)
    for _ in range(3):
        connection.request("GET", "/metrics?any=1")
        response = connection.getresponse()
        assert response.read() and not response.will_close
        assert response.headers["Content-Type"] == "text/plain; version=0.0.4; charset=utf-8"
    connection.close()


def test_an_idle_client_is_timed_out(fleet):
    agent = fleet.agent(CLOCK + LISTEN + "timeout = 1s\n")
    client = stalled_client(fleet, agent.port, b"GET /met")
    wait_for(lambda: is_cut_off(client))


def test_clients_that_never_read_cost_no_interval_and_keep_nobody_out(fleet):
    writer = fleet.writer()
    agent = fleet.agent("[collect]\ninterval = 50ms\n" + large_group(1000) + writer.group + LISTEN
                        + "[output log]\npath = counts.jsonl\ngroups = io\n")
    page_size = len(agent.scrape_with("pcollect_status", group="large").text)
    assert page_size > 3e6
    memory, descriptors, clients = agent.memory(), agent.descriptors(), []
    for _ in range(10):
        clients += [stalled_client(fleet, agent.port) for _ in range(10)]
        clients += [stalled_client(fleet, agent.port, b"") for _ in range(20)]
        writer.write(100)
        wait_for(lambda: writer.total in (row["total"] for row in fleet.pcollect.rows()))
    assert agent.scrape().sum("pcollect_writes_total") == 1000
    wait_for(lambda: agent.descriptors() <= descriptors + 64)
    assert agent.sanitized() or agent.memory() < memory + 3 * page_size + 3e6
    assert sum(not is_cut_off(client) for client in clients) <= 64
    agent.stop()


def test_a_textfile_has_a_commands_final_total(pcollect):
    pcollect.run("stat", "-e", "syscalls:sys_enter_write", "--filter", "fd == 1", "--format",
                 "prometheus", "-o", "job.prom", "dd", "if=/dev/zero", "of=/dev/null", "bs=1",
                 "count=1000", "status=none", umask=0o022)
    path = pcollect.directory / "job.prom"
    assert Page(path.read_text()).sum("pcollect_syscalls_sys_enter_write_total") == 1000
    assert stat.S_IMODE(path.stat().st_mode) == 0o644
    assert os.listdir(pcollect.directory) == ["job.prom"]


def test_a_textfile_is_always_whole_and_outlasts_its_directory(fleet):
    path = fleet.directory / "out/agent.prom"
    path.parent.mkdir()
    agent = fleet.agent(FAST + large_group(200) + TEXTFILE)
    wait_for(path.exists)
    seen = set()
    while len(seen) < 4:
        page = Page(path.read_text())
        assert len(page.select("pcollect_status")) == 200
        seen.add(page.sum("pcollect_agent_intervals_total"))
    path.parent.rename(fleet.directory / "moved")
    wait_for(lambda: "cannot write out/agent.prom" in agent.log)
    path.parent.mkdir()
    wait_for(lambda: path.exists() and "again\n" in agent.log)
    agent.stop()


def test_a_reload_changes_the_output_without_a_gap(fleet):
    slow = "[collect]\ninterval = 1h\n"
    agent = fleet.agent(FAST + CLOCK + "[group gone]\nevents = cs\n" + LISTEN)
    total = agent.scrape_with("pcollect_cs_total").sum("pcollect_cpu_clock_total")
    agent.reload(slow + CLOCK + LISTEN.replace("scrape", "renamed") + "timeout = 9s\n")
    page = agent.scrape()
    assert page.sum("pcollect_agent_last_reload_successful") == 1
    assert page.sum("pcollect_cpu_clock_total") >= total
    assert "gone" not in page.text

    with socket.create_server(("127.0.0.1", 0)) as taken:
        agent.reload(FAST + CLOCK + LISTEN.format(port=taken.getsockname()[1]))
    assert "already in use" in agent.log
    assert agent.scrape().sum("pcollect_agent_last_reload_successful") == 0

    agent.reload(FAST + CLOCK + LISTEN + "[labels]\nrack = r2\n")
    page = agent.scrape_with("pcollect_cpu_clock_total", rack="r2")
    assert all('rack="r2"' in key for key in page.samples)
