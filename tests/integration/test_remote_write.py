"""format = remote_write, against a mock receiver."""

import base64
import os
import resource
import socket
import ssl
import subprocess
import threading
import time
from pathlib import Path

import pytest
from fleet_support import STALE, tool, wait_for

pytestmark = pytest.mark.root

CLOCK = "[collect]\ninterval = 20ms\n[group main]\nevents = cpu-clock\n"
TOTAL = "pcollect_cpu_clock_total"
SECRET = "s3cr3t-w0rd"


def push(url, keys=""):
    return f"[output push]\nformat = remote_write\nurl = {url}\n{keys}\n"


def assert_ordered_and_ended(receiver):
    for labels, points in receiver.series().items():
        times = [time for time, _ in points]
        assert times == sorted(set(times)), labels
        assert points[-1][1] == STALE, labels
        assert [name for name, _ in labels] == sorted({name for name, _ in labels})
        assert all(value for _, value in labels)


def test_requests_follow_the_protocol(fleet):
    receiver = fleet.receiver()
    agent = fleet.agent(CLOCK.replace("20ms", "1ms") + push(receiver.url, "tenant = team")
                        + "[labels]\nZone = z\nempty =\n",
                        env={"http_proxy": f"http://127.0.0.1:{fleet.port()}"})
    wait_for(lambda: len(receiver.requests) >= 3)
    agent.stop()
    headers = receiver.requests[0].headers
    assert headers["Content-Encoding"] == "snappy"
    assert headers["Content-Type"] == "application/x-protobuf"
    assert headers["X-Prometheus-Remote-Write-Version"] == "0.1.0"
    assert headers["User-Agent"].startswith("pcollect/")
    assert headers["X-Scope-OrgID"] == "team"
    assert_ordered_and_ended(receiver)
    *totals, _ = receiver.values(TOTAL, job="pcollect", instance=socket.gethostname())
    assert totals == sorted(totals) and len(totals) > len(receiver.requests)


def test_5xx_and_429_are_retried_and_other_4xx_are_not(fleet):
    receiver = fleet.receiver([500, 503, 204, (429, {"Retry-After": 1}), 204, 400])
    agent = fleet.agent(CLOCK + push(receiver.url))
    wait_for(lambda: any(receiver.values("pcollect_agent_remote_write_dropped_samples_total")))
    agent.stop(status=1)
    requests = receiver.requests
    assert requests[0].body == requests[1].body == requests[2].body != requests[3].body
    assert requests[3].body == requests[4].body and requests[4].time - requests[3].time >= 1
    assert requests[5].body not in [request.body for request in requests[6:]]
    assert "HTTP 500" in agent.log and "rejected" in agent.log and "HTTP 400: no" in agent.log
    assert_ordered_and_ended(receiver)


def test_a_full_queue_drops_the_oldest_and_counts_them(fleet):
    receiver = fleet.receiver()
    receiver.status = 503
    events = ",".join(f"cs/name=e{n}/" for n in range(200))
    agent = fleet.agent(CLOCK + f"events = {events}\n" + push(receiver.url, "queue = 64K")
                        + "[output log]\npath = counts.jsonl\n")
    wait_for(lambda: "the queue is full" in agent.log)
    receiver.status = 204
    agent.stop(status=1)
    dropped = int(agent.log.split(" samples did not reach")[0].split()[-1])
    read = [row["total"] / 1e9 for row in fleet.pcollect.rows() if row["event"] == "cpu-clock"]
    *sent, _ = receiver.values(TOTAL)
    assert sent[-1] == pytest.approx(read[-1]) and len(sent) < len(read)
    assert dropped == pytest.approx((len(read) - len(sent)) * 201 * 3, abs=2 * 201 * 3 + 100)


def test_a_queue_that_memory_cannot_hold_drops_the_oldest_too(fleet):
    receiver, asked, limited = fleet.receiver(), threading.Event(), threading.Event()
    receiver.status = 503
    # So that memory is short even for the agent's first message.
    receiver.answer = lambda _: (asked.set(), limited.wait(60)) and (receiver.status, {})
    events = ",".join(f"cs/name=e{n}/" for n in range(200))
    start = time.monotonic()
    agent = fleet.agent(CLOCK.replace("20ms", "2ms") + f"events = {events}\n"
                        + push(receiver.url, "queue = 1G"))
    if agent.sanitized():
        limited.set()
        pytest.skip("a sanitizer ends the process when memory runs out")
    assert asked.wait(60)
    status = Path(f"/proc/{agent.process.pid}/status").read_text()
    most = (int(status.split("VmData:")[1].split()[0]) + 256) * 1024
    resource.prlimit(agent.process.pid, resource.RLIMIT_DATA, (most, most))
    limited.set()
    wait_for(lambda: "dropped the oldest" in agent.log or agent.process.poll())
    receiver.status = 204
    outage = time.monotonic() - start
    wait_for(lambda: max(receiver.values(TOTAL), default=0) > outage or agent.process.poll(), 20)
    agent.stop(status=1)


def test_series_that_go_away_get_stale_markers(fleet):
    receiver = fleet.receiver()
    config = CLOCK + "{}\n" + push(receiver.url)
    agent = fleet.agent(config.format("events = cs\n[group other]\nevents = faults"))
    wait_for(lambda: receiver.values("pcollect_faults_total"))
    agent.reload(config.format(""))
    for name in "pcollect_faults_total", "pcollect_cs_total":
        wait_for(lambda: receiver.values(name)[-1] == STALE)
    assert STALE not in receiver.values(TOTAL)
    agent.reload(config.format("[labels]\nrack = r2"))
    wait_for(lambda: receiver.values(TOTAL, rack="r2"))
    agent.stop()
    assert_ordered_and_ended(receiver)


def test_the_queue_outlasts_a_reload_that_changes_the_output(fleet):
    receiver = fleet.receiver()
    receiver.status = 503
    log = "[output log]\npath = counts.jsonl\n"
    agent = fleet.agent(CLOCK + log + push(receiver.url))
    wait_for(lambda: len(receiver.requests) >= 2)
    agent.reload(CLOCK + log + push(receiver.url, "timeout = 20s"))
    receiver.status = 204
    agent.stop()
    assert receiver.values(TOTAL)[0] == pytest.approx(fleet.pcollect.rows()[0]["total"] / 1e9)
    assert_ordered_and_ended(receiver)


def test_a_request_that_is_under_way_at_a_reload_is_not_sent_twice(fleet):
    receiver, asked, reloaded = fleet.receiver(), threading.Event(), threading.Event()
    receiver.answer = lambda _: (asked.set(), reloaded.wait(60)) and (204, {})
    agent = fleet.agent(CLOCK + push(receiver.url))
    assert asked.wait(60)
    agent.reload(CLOCK + push(receiver.url, "timeout = 20s"))
    reloaded.set()
    wait_for(lambda: len(receiver.requests) >= 3)
    agent.stop()
    assert_ordered_and_ended(receiver)


def test_a_reload_does_not_cut_short_the_pause_that_the_receiver_asked_for(fleet):
    receiver = fleet.receiver([(429, {"Retry-After": 1})])
    agent = fleet.agent(CLOCK + push(receiver.url))
    wait_for(lambda: "HTTP 429" in agent.log)
    agent.reload(CLOCK + push(receiver.url, "timeout = 20s"))
    wait_for(lambda: len(receiver.requests) >= 2)
    assert receiver.requests[1].time - receiver.requests[0].time >= 1


def test_a_replaced_output_empties_its_queue_while_collection_goes_on(fleet):
    old, new = fleet.receiver(), fleet.receiver()
    old.answer = lambda _: (wait_for(lambda: new.requests) and 204, {})
    agent = fleet.agent(CLOCK + push(old.url) + "[output log]\npath = counts.jsonl\n")
    wait_for(fleet.pcollect.rows)
    agent.reload(CLOCK + push(new.url))
    wait_for(lambda: old.values(TOTAL)[-1:] == [STALE])
    agent.stop()
    assert_ordered_and_ended(old)


def test_a_receiver_that_never_answers_delays_nothing_else(fleet):
    silent = fleet.keep(socket.create_server(("127.0.0.1", 0)))
    config = CLOCK + "[output scrape]\nformat = prometheus\nlisten = {port}\n"
    url = f"http://127.0.0.1:{silent.getsockname()[1]}/"
    agent = fleet.agent(config + push(url, "timeout = 1h"))
    fleet.keep(silent.accept()[0])
    agent.await_intervals(10)
    agent.reload(config + push(url + "other", "timeout = 100ms"))
    wait_for(lambda: "timed out" in agent.log)
    agent.stop(status=1)


def test_credentials_come_from_files_and_stay_secret(fleet):
    receiver = fleet.receiver([500, 401])
    fleet.pcollect.write("token", f"\ufeff{SECRET}\r\n")
    fleet.pcollect.write("headers", f"# a comment\r\nX-Key: {SECRET}\r\n\r\nX-Other: 1\r\n")
    agent = fleet.agent(CLOCK + "[group profile]\nevents = cpu-clock\nfrequency = 9\n"
                        f"target = pid:{os.getpid()}\n[output recording]\npath = perf.data\n"
                        + push(receiver.url, "bearer_token_file = token\nheaders_file = headers"))
    wait_for(lambda: len(receiver.requests) >= 3)
    assert receiver.requests[0].headers["Authorization"] == f"Bearer {SECRET}"
    assert receiver.requests[0].headers["X-Key"] == SECRET
    fleet.pcollect.write("next", "rotated").rename(fleet.directory / "token")
    wait_for(lambda: receiver.requests[-1].headers["Authorization"] == "Bearer rotated")
    printed = fleet.pcollect.run("-c", agent.config, "--print-config").stdout

    fleet.pcollect.write("password", SECRET)
    agent.reload(CLOCK + push(receiver.url, "username = me\npassword_file = password"))
    basic = "Basic " + base64.b64encode(f"me:{SECRET}".encode()).decode()
    wait_for(lambda: receiver.requests[-1].headers["Authorization"] == basic)
    agent.stop(status=1)
    assert "HTTP 401" in agent.log
    assert SECRET not in agent.log + printed
    assert SECRET.encode() not in (fleet.directory / "perf.data").read_bytes()


@pytest.mark.parametrize("keys", ["bearer_token_file = key", "username = m\npassword_file = key"])
def test_an_answer_that_quotes_the_request_is_logged_without_its_secrets(fleet, keys):
    receiver = fleet.receiver([400])
    fleet.pcollect.write("key", "k3y-in-a-file")
    config = fleet.pcollect.write("push.ini", CLOCK + push("", keys).replace("url = \n", "") +
                                  "[group profile]\nevents = cpu-clock\nfrequency = 9\n"
                                  "[output recording]\npath = perf.data\n")
    log = fleet.pcollect.run("-c", config, "--set", f"output push.url={receiver.url}?key={SECRET}",
                             "--", "true", status=1).stderr
    request = receiver.requests[0]
    assert request.path == f"/write?key={SECRET}" and "HTTP 400: no" in log
    assert SECRET not in log and request.headers["Authorization"].split()[1] not in log
    recording = (fleet.directory / "perf.data").read_bytes()
    assert b"/write?key=***" in recording and SECRET.encode() not in recording


@pytest.mark.parametrize("url, keys, message", [
    (f"https://me:{SECRET}@127.0.0.1:1/", "", "must not hold credentials"),
    (f"https://{SECRET}@127.0.0.1:1/", "", "must not hold credentials"),
    (f"me:{SECRET}@127.0.0.1:1", "", "not of the form"),
    ("http://127.0.0.1:1/", f"proxy = http://me:{SECRET}@127.0.0.1:1", "must not hold"),
    ("http://127.0.0.1:1/", f"password = {SECRET}", "password_file"),
    ("file:///dev/null", "", "not of the form"),
    ("http://127.0.0.1:1/", "username = me", "go together"),
    ("http://127.0.0.1:1/", "ca_file = two-lines", "need an https"),
    ("http://127.0.0.1:1/", "bearer_token_file = two-lines", "one line"),
    ("http://127.0.0.1:1/", "headers_file = two-lines", "two-lines:1: each line"),
    ("http://127.0.0.1:1/", "headers_file = reserved", "reserved:3: pcollect sets the header"),
    ("http://127.0.0.1:1/", "bearer_token_file = prefixed", "only the token"),
    ("http://127.0.0.1:1/", "bearer_token_file = /dev/zero", "limit of 16 KiB"),
    (f"http://127.0.0.1:1/?a=***&token={SECRET}", "", "--print-config hid"),
])
def test_a_wrong_endpoint_is_refused_without_showing_secrets(pcollect, url, keys, message):
    pcollect.write("two-lines", f"{SECRET}\nX-Injected: 1\n")
    pcollect.write("reserved", f"X-Key : {SECRET}\r\n\r\ncontent-type: text/plain")
    pcollect.write("prefixed", f"Bearer {SECRET}")
    config = pcollect.write("bad.ini", CLOCK + push(url, keys))
    refused = pcollect.run("-c", config, status=2)
    printed = pcollect.run("-c", config, "--print-config", status=None)
    assert message in refused.stderr
    assert SECRET not in refused.stderr + printed.stdout + printed.stderr


@pytest.fixture(scope="module")
def certificates(tmp_path_factory):
    """Each is its own authority."""
    folder = tmp_path_factory.mktemp("certificates")
    for name in "server", "misnamed", "client":
        address = "127.0.0.9" if name == "misnamed" else "127.0.0.1"
        subprocess.run([tool("openssl"), "req", "-x509", "-newkey", "ed25519", "-nodes", "-subj",
                        f"/CN={name}", "-addext", f"subjectAltName=IP:{address}", "-keyout",
                        f"{name}.key", "-out", f"{name}.pem"], cwd=folder, check=True,
                       capture_output=True)
    return folder


@pytest.mark.parametrize("server, keys, problem", [
    ("server", "", "certificate"),
    ("server", "ca_file = {0}/client.pem", "certificate"),
    ("misnamed", "ca_file = {0}/misnamed.pem", "subject name"),
    ("server", "ca_file = {0}/server.pem", None),
    ("misnamed", "verify_tls = no", None),
])
def test_tls_is_verified_and_takes_a_client_certificate(fleet, certificates, server, keys, problem):
    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=certificates / "client.pem")
    tls.verify_mode = ssl.CERT_REQUIRED
    tls.load_cert_chain(certificates / f"{server}.pem", certificates / f"{server}.key")
    receiver = fleet.receiver(tls=tls)
    keys += "\ncert_file = {0}/client.pem\nkey_file = {0}/client.key"
    agent = fleet.agent(CLOCK + push(receiver.url, keys.format(certificates)))
    wait_for(lambda: receiver.requests or "cannot send" in agent.log)
    agent.stop(status=1 if problem else 0)
    assert (problem in agent.log and not receiver.requests) if problem else receiver.values(TOTAL)


@pytest.mark.skipif(not Path("/etc/debian_version").exists(), reason="needs Debian's paths")
def test_an_authority_that_only_the_bundle_of_the_system_has_is_trusted(fleet, certificates):
    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    tls.load_cert_chain(certificates / "server.pem", certificates / "server.key")
    receiver = fleet.receiver(tls=tls)
    fleet.pcollect.write("certs/ca-certificates.crt", (certificates / "server.pem").read_text())
    config = fleet.pcollect.write("push.ini", CLOCK + push(receiver.url))
    done = subprocess.run(
        ["unshare", "--mount", "sh", "-c", 'mount --bind certs /etc/ssl/certs && exec "$@"', "sh",
         fleet.pcollect.program, "-c", config, "--set", "collect.duration=50ms"],
        cwd=fleet.directory, capture_output=True, text=True, timeout=60)
    assert (done.returncode, done.stderr) == (0, "")
    assert receiver.values(TOTAL)
