"""`listen`: a port that outputs share, answers that come later, TLS and tokens."""

import http.client
import shutil
import signal
import socket
import ssl
import subprocess
from pathlib import Path

import pytest
from fleet_support import get, tool, wait_for

from harness import Unavailable
from harness.toolchains import from_conda

pytestmark = pytest.mark.root

CLOCK = "[group main]\nevents = cpu-clock\n"
SCRAPE = "[output scrape]\nformat = prometheus\nlisten = {port}\n"
LATER = "[output later]\nformat = later\nlisten = {port}\n"
TOKEN = "bearer_token_file = token\n"
TLS = "cert_file = cert.pem\nkey_file = key.pem\n"
HOUR = "/later?ms=3600000"


@pytest.fixture
def base(pcollect, build):
    """The start of a config that can use the format `later`."""
    plugin = shutil.copy(build / "tests/later.so", pcollect.directory)
    return f"[collect]\nplugins = {plugin}\n{CLOCK}"


@pytest.fixture(scope="module")
def pairs(tmp_path_factory):
    """Two certificates with their keys, as bytes."""
    folder = tmp_path_factory.mktemp("pairs")
    found = []
    for name in "first", "second":
        subprocess.run([tool("openssl"), "req", "-x509", "-newkey", "ec", "-pkeyopt",
                        "ec_paramgen_curve:P-256", "-nodes", "-subj", f"/CN={name}", "-addext",
                        "subjectAltName=IP:127.0.0.1", "-keyout", "key", "-out", "cert"],
                       cwd=folder, check=True, capture_output=True)
        found.append(((folder / "cert").read_bytes(), (folder / "key").read_bytes()))
    return found


def install(directory, cert, key):
    (directory / "cert.pem").write_bytes(cert)
    (directory / "key.pem").write_bytes(key)


def ask(fleet, port, path, authorization=None, trust=None):
    """A connection on which the request has been sent."""
    if trust:
        context = ssl.create_default_context(cadata=trust.decode())
        connection = http.client.HTTPSConnection("127.0.0.1", port, timeout=60, context=context)
    else:
        connection = http.client.HTTPConnection("127.0.0.1", port, timeout=60)
    fleet.on_exit(connection.close)
    connection.request("GET", path, headers={"Authorization": authorization} if authorization
                       else {})
    return connection


def answer(connection):
    response = connection.getresponse()
    return response.status, response.read().decode()


def await_waiting(agent, count):
    wait_for(lambda: get(agent.port, "/later") == (200, f"{count}\n"))


def refusal(pcollect, config, status=2):
    path = pcollect.write("bad.ini", config.replace("{port}", "19464"))
    return pcollect.run("check", "-c", path, status=status).stderr


def test_a_late_answer_holds_up_no_scrape_and_outlasts_the_timeout(fleet, base):
    agent = fleet.agent(base + SCRAPE + LATER + "timeout = 1s\n")
    waiting, soon = ask(fleet, agent.port, HOUR), ask(fleet, agent.port, "/later?ms=2100")
    await_waiting(agent, 2)
    assert agent.scrape_with("pcollect_cpu_clock_total")
    assert get(agent.port, "/healthz") == (200, "ok\n")
    assert get(agent.port, "/") == (404, "pcollect serves only /later, /metrics, /healthz.\n")
    assert answer(soon) == (200, "done")
    soon.request("GET", "/later?ms=1")
    assert answer(soon) == (200, "done")
    agent.stop()
    assert answer(waiting) == (503, "This output has been stopped.\n")


def test_waiting_requests_are_limited_and_end_with_their_clients(fleet, base):
    agent = fleet.agent(base + SCRAPE + LATER)
    agent.scrape_with("pcollect_cpu_clock_total")  # the first read opens a file
    descriptors = agent.descriptors()
    waiting = [ask(fleet, agent.port, HOUR) for _ in range(16)]
    await_waiting(agent, 16)
    assert get(agent.port, HOUR)[0] == 429
    idle = [fleet.keep(socket.create_connection(("127.0.0.1", agent.port))) for _ in range(100)]
    assert get(agent.port, "/later") == (200, "16\n")
    for client in waiting + idle:
        client.close()
    await_waiting(agent, 0)
    wait_for(lambda: agent.descriptors() <= descriptors)
    agent.stop()


def test_a_request_waits_on_through_reloads_for_as_long_as_its_output_is_there(fleet, base):
    agent = fleet.agent(base + SCRAPE + LATER)
    waiting, kept = ask(fleet, agent.port, HOUR), ask(fleet, agent.port, "/metrics")
    await_waiting(agent, 1)
    assert answer(kept)[0] == 200
    with socket.create_server(("127.0.0.1", 0)) as taken:
        elsewhere = SCRAPE.format(port=taken.getsockname()[1])
        for config in (SCRAPE + "buckets = 8\n" + LATER, LATER, LATER + "timeout = 9s\n" + SCRAPE,
                       LATER + "timeout = 8s\n" + elsewhere):
            agent.reload(base + config)
            assert get(agent.port, "/later") == (200, "1\n")
            assert get(agent.port, "/metrics")[0] == (404 if config == LATER else 200)
    assert "already in use" in agent.log
    agent.reload(base + SCRAPE)
    assert answer(waiting)[0] == 503
    kept.request("GET", "/metrics")
    assert answer(kept)[0] == 200
    agent.stop()


def test_each_output_has_its_own_token_and_health_needs_none(fleet, base):
    path = fleet.directory / "token"
    path.write_bytes(b"\xef\xbb\xbf s3cret\r\n\r\n")
    agent = fleet.agent(base + SCRAPE + LATER + TOKEN)

    def status(authorization):
        return answer(ask(fleet, agent.port, "/later", authorization))[0]

    assert [status(right) for right in ("Bearer s3cret", "bearer  s3cret ")] == [200, 200]
    for wrong in (None, "Bearer", "Bearer ", "Bearer s3cre", "Bearer s3crets3cret", "s3cret",
                  "Bearer S3CRET", "Basic s3cret"):
        assert status(wrong) == 401, wrong
    assert get(agent.port, "/healthz")[0] == get(agent.port, "/metrics")[0] == 200

    path.write_text("")
    assert [status("Bearer s3cret"), status("Bearer "), status(None)] == [503] * 3
    assert agent.log.count("refusing requests: bearer_token_file token is empty") == 1
    path.write_text("renewed")
    assert [status("Bearer s3cret"), status("Bearer renewed")] == [401, 200]
    assert "s3cret" not in agent.log


def test_a_renewed_certificate_is_served_once_its_key_is_there(fleet, base, pairs):
    (first, first_key), (second, second_key) = pairs
    install(fleet.directory, first, first_key)
    agent = fleet.agent(base + SCRAPE + LATER)
    agent.reload(base + SCRAPE + TLS + LATER + TLS)
    early = ask(fleet, agent.port, "/metrics", trust=first)
    assert "pcollect_agent_" in answer(early)[1]
    with pytest.raises((http.client.HTTPException, ConnectionError)):
        get(agent.port, "/metrics")

    install(fleet.directory, second, first_key)
    assert answer(ask(fleet, agent.port, "/healthz", trust=first))[0] == 200
    assert "keeping the earlier certificate: the key in key.pem is not that of" in agent.log
    install(fleet.directory, second, second_key)
    assert answer(ask(fleet, agent.port, "/later?ms=1", trust=second)) == (200, "done")
    early.request("GET", "/metrics")
    assert answer(early)[0] == 200
    agent.stop()


@pytest.mark.slow
def test_libmicrohttpd_1_serves_too(fleet, base, pairs):
    """Unlike 0.9, it takes on an added connection only when it next runs."""
    try:
        library = from_conda("libmicrohttpd=1.0.1") / "lib/libmicrohttpd.so.12"
    except Unavailable as reason:
        pytest.skip(str(reason))
    cert, key = pairs[0]
    install(fleet.directory, cert, key)
    variables = {"LD_PRELOAD": str(library), "ASAN_OPTIONS": "verify_asan_link_order=0"}
    agent = fleet.agent(base + LATER + TLS + "timeout = 1s\n", env=variables)
    assert str(library.resolve()) in Path(f"/proc/{agent.process.pid}/maps").read_text()
    clients = [ask(fleet, agent.port, "/later?ms=1", trust=cert) for _ in range(3)]
    assert [answer(client) for client in clients] == [(200, "done")] * 3
    assert clients[0].sock.recv(1) == b""  # after the output's timeout, not the default of 120 s
    agent.stop()

    agent = fleet.agent(base + SCRAPE, env=variables)
    agent.process.send_signal(signal.SIGSTOP)
    for _ in range(64):
        fleet.keep(socket.create_connection(("127.0.0.1", agent.port)))
    burst = [ask(fleet, agent.port, "/healthz") for _ in range(40)]
    agent.process.send_signal(signal.SIGCONT)
    assert [answer(client) for client in burst] == [(200, "ok\n")] * 40
    agent.stop()


def test_a_certificate_and_its_key_in_one_file_as_windows_saves_it(fleet, pairs):
    cert, key = pairs[0]
    text = b"\xef\xbb\xbf" + key + b"Bag Attributes\n  friendlyName: x\n" + cert.rstrip()
    (fleet.directory / "both.pem").write_bytes(text.replace(b"\n", b"\r\n"))
    agent = fleet.agent(CLOCK + SCRAPE + "cert_file = both.pem\n")
    assert answer(ask(fleet, agent.port, "/metrics", trust=cert))[0] == 200


def test_a_certificate_that_cannot_be_used_is_refused_with_the_cause(pcollect, pairs):
    (cert, key), (_, other_key) = pairs
    locked = subprocess.run([tool("openssl"), "pkey", "-aes128", "-passout", "pass:words"],
                            input=key, capture_output=True, check=True).stdout
    for files, message in [
            ((cert, other_key), "not that of the first certificate in cert.pem"),
            ((key, cert), "cert_file cert.pem has no line like -----BEGIN CERTIFICATE"),
            ((cert, b""), "key_file key.pem has no line like -----BEGIN PRIVATE KEY"),
            ((cert, locked), "has a passphrase"),
            ((ssl.PEM_cert_to_DER_cert(cert.decode()), key), "is not PEM text"),
            ((cert.decode().encode("utf-16"), key), "is not PEM text"),
            ((cert[:200], key), "cannot use the certificate in cert.pem")]:
        install(pcollect.directory, *files)
        assert message in refusal(pcollect, CLOCK + SCRAPE + TLS)


@pytest.mark.parametrize("config, message", [
    (LATER.replace("{", "0.0.0.0:{"), "would show answers to anyone who can reach it; add bearer"),
    (LATER.replace("{", "[::]:{"), "would show answers"),
    (SCRAPE.replace("{", "0.0.0.0:{") + TOKEN + LATER.replace("{", "0.0.0.0:{"), "would show"),
    (SCRAPE.replace("{", "0.0.0.0:{") + LATER, "give both the same address"),
    (SCRAPE + LATER + TLS, "both need the same cert_file and key_file"),
    (SCRAPE + SCRAPE.replace("scrape", "twin").replace("{", "localhost:{"), "a port of its own"),
    (SCRAPE + "key_file = key.pem", "key_file needs a cert_file"),
    (SCRAPE + "bearer_token_file = bad.ini", "must hold one line"),
])
def test_check_refuses(pcollect, base, config, message):
    pcollect.write("token", "s3cret")
    assert message in refusal(pcollect, base + config)


@pytest.mark.parametrize("config", [
    LATER.replace("{", "0.0.0.0:{") + TOKEN, LATER.replace("{", "[::1]:{"),
    SCRAPE + LATER.replace("{", "localhost:{")])
def test_check_accepts(pcollect, base, config):
    pcollect.write("token", "s3cret")
    refusal(pcollect, base + config, status=0)
