"""Starting, stopping, reloading, logs and metrics."""

import json
import resource
import signal
import socket
import stat
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import ByHand, wait_until

pytestmark = [pytest.mark.threads, pytest.mark.engines("sqlite")]

RECORDS = "/v1/records?database.name=acme&table=t"


@pytest.fixture
def serve(db, start_daemon):
    """serve("log_level = debug") serves the database as `acme`, with those [server] settings."""
    db.execute("create table t (id int primary key)")
    return lambda settings="", **options: start_daemon(
        f"[server]\n{settings}\n[pool acme]\nurl = {db.url}\n", **options)


def begin_draining(daemon):
    daemon.signal(signal.SIGTERM)
    wait_until(lambda: daemon.get("/readyz").status == 503)


def test_the_socket_file(db, serve, penstock, tmp_path):
    daemon = serve("socket_mode = 0600")
    assert stat.S_IMODE(daemon.socket.stat().st_mode) == 0o600
    second = penstock("serve", "--socket", daemon.socket, "--pool", f"b={db.url}")
    assert second.status == 1 and "another process is listening" in second.stderr
    daemon.get("/healthz").ok()

    daemon.kill()
    assert daemon.socket.exists()
    daemon.start()
    daemon.stop()
    assert not daemon.socket.exists()

    (tmp_path / "notes").write_text("keep")
    mistaken = penstock("serve", "--socket", "notes", "--pool", f"b={db.url}")
    assert "is not a socket" in mistaken.stderr and (tmp_path / "notes").read_text() == "keep"


@pytest.mark.engines("postgres")
def test_a_drain_finishes_what_is_in_hand(db, serve):
    daemon = serve()
    transaction = daemon.begin("acme")
    with ByHand(daemon, RECORDS, size=8) as upload:
        daemon.get("/healthz").ok()
        begin_draining(daemon)
        daemon.get("/healthz").ok()
        assert daemon.write("acme", "t", {"id": 9})["outcome"] == "retry"
        daemon.write("acme", "t", {"id": 1}, transaction=transaction).ok()
        daemon.post(f"/v1/transactions/{transaction}/commit").ok()
        upload.send(b'{"id":2}')
        upload.reply().ok()
    daemon.wait()
    assert db.rows("select id from t order by id") == [(1,), (2,)]


@pytest.mark.engines("postgres")
@pytest.mark.parametrize("timeout", ["100ms", "-1"], ids=["timeout", "second signal"])
def test_a_drain_that_is_cut_short_answers_retry(db, serve, timeout):
    daemon = serve(f"drain_timeout = {timeout}")
    daemon.write("acme", "t", {"id": 1}, transaction=daemon.begin("acme")).ok()
    with (ByHand(daemon, RECORDS + "&post_sql=select+pg_sleep(60)", b'{"id":2}') as running,
          ByHand(daemon, RECORDS, size=8)):
        wait_until(lambda: daemon.pool("acme")["active"] == 2)
        assert daemon.post("/v1/pools/acme/pause", timeout=0).code == "timeout"
        with ByHand(daemon, RECORDS, b'{"id":3}') as waiting:
            wait_until(lambda: daemon.pool("acme")["waiting"] == 1)
            if timeout == "-1":
                begin_draining(daemon)
            daemon.stop()
            assert running.reply()["outcome"] == waiting.reply()["outcome"] == "retry"
    assert db.count("t") == 0


def test_a_login_that_hangs_does_not_hold_up_the_exit(start_daemon):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        daemon = start_daemon(f"""
            [server]
            drain_timeout = -1
            [pool acme]
            url = postgresql://127.0.0.1:{silent.getsockname()[1]}/acme
            connect_timeout = -1
            initial_size = 1
            """)
        wait_until(lambda: daemon.pool("acme")["opening"] == 1)
        daemon.stop()
    assert not daemon.socket.exists()


@pytest.mark.parametrize("settings", ["", "max_clients = 10000"])
def test_limits_are_lowered_with_a_warning_but_for_the_default_max_clients(serve, settings):
    daemon = serve(settings,
                   preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (1024, 1024)))
    assert daemon.get("/v1/pools").ok()["max_connections"] < 512
    assert "max_connections is lowered from 512" in daemon.log
    assert ("max_clients is lowered" in daemon.log) == bool(settings)


def test_reload(db, serve):
    daemon = serve()
    daemon.write("acme", "t", {"id": 1}).ok()
    good = f"[pool acme]\nurl = {db.url}\n[pool beta]\nurl = {db.url}\n"
    daemon.configure(good + "max_totl = 1")
    refused = daemon.post("/v1/reload")
    assert (refused.status, refused.code) == (400, "bad_config") and "max_totl" in refused.text
    daemon.signal(signal.SIGHUP)
    wait_until(lambda: "kept the old configuration" in daemon.log)
    assert daemon.write("beta", "t", {"id": 2}).code == "unknown_database"

    daemon.configure(good)
    daemon.signal(signal.SIGHUP)
    wait_until(lambda: daemon.write("beta", "t", {"id": 2}).status == 200)
    assert (daemon.pool("acme")["opened"], daemon.pool("acme")["closed"]) == (1, 0)

    daemon.configure(good + "[server]\nclient_timeout = 5s")
    assert "client_timeout" in daemon.post("/v1/reload").ok()["warnings"][0]


def test_reloads_under_load_lose_no_request(db, serve):
    def step(number):
        if number % 5 == 0:
            daemon.post("/v1/reload").ok()
        daemon.write("acme", "t", {"id": number}).ok()

    daemon = serve()
    with ThreadPoolExecutor(8) as threads:
        list(threads.map(step, range(200)))
    assert db.count("t") == 200


def test_pause_resume_and_reconnect(db, serve):
    daemon = serve()
    assert daemon.post("/v1/pools/acme/pause").ok()["paused"] is True
    refused = daemon.write("acme", "t", {"id": 1}, max_wait="20ms")
    assert (refused.status, refused["outcome"]) == (503, "retry")
    with ByHand(daemon, RECORDS, b'{"id":1}') as waiting:
        wait_until(lambda: daemon.pool("acme")["waiting"] == 1)
        assert daemon.post("/v1/pools/acme/resume").ok()["paused"] is False
        waiting.reply().ok()
    daemon.post("/v1/pools/acme/reconnect").ok()
    wait_until(lambda: daemon.pool("acme")["closed"] == 1)
    assert daemon.post("/v1/pools/nobody/pause").code == "unknown_database"


def test_systemd_is_told_of_each_state(serve, tmp_path):
    def next_state():
        while (message := systemd.recv(100)) == b"WATCHDOG=1":
            pass
        return message.split()[0]

    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(str(tmp_path / "notify"))
        systemd.settimeout(20)
        daemon = serve(env={"NOTIFY_SOCKET": str(tmp_path / "notify"), "WATCHDOG_USEC": "400000"})
        assert next_state() == b"READY=1" and systemd.recv(100) == b"WATCHDOG=1"
        daemon.signal(signal.SIGHUP)
        assert (next_state(), next_state()) == (b"RELOADING=1", b"READY=1")
        daemon.stop()
        assert next_state() == b"STOPPING=1"


@pytest.mark.engines("postgres")
def test_json_logs_name_the_request_and_no_secret(db, serve):
    daemon = serve("log_format = json\nlog_level = debug")
    daemon.write("acme", "t", {"id": 1}, headers={"X-Request-Id": "first"}).ok()
    failed = daemon.write("acme", 'no "such"\ntable', {"id": 1})
    entries = {entry.get("id"): entry for entry in map(json.loads, daemon.log.splitlines())}

    assert entries["first"].items() >= {"level": "debug", "route": "records", "database": "acme",
                                        "outcome": "success", "written": 1}.items()
    assert entries[failed.headers["X-Request-Id"]].items() >= {
        "level": "info", "table": 'no "such"\ntable', "code": "unknown_table"}.items()
    for text in daemon.log, daemon.get("/v1/pools").text, daemon.get("/metrics").text:
        assert "acme" in text and db.server.password not in text


def test_text_logs_keep_an_entry_to_a_line(serve):
    daemon = serve("log_slow = -1")
    daemon.write("acme", "t", {"id": 1}).ok()
    daemon.write("acme", "x\nforged outcome=success", {"id": 1})
    [line] = [line for line in daemon.log.splitlines() if "outcome" in line]
    assert ' table="x\\nforged outcome=success" outcome=failure ' in line


def test_metrics(serve):
    daemon = serve()
    daemon.write("acme", "t", [{"id": 1, "colour": None}, {"id": "x"}], max_errors=1).ok()
    daemon.write("acme", "t", {"id": 5}, dry_run=True).ok()
    daemon.write("acme", "t", {"id": 1})
    daemon.write("nobody", "t", {"id": 1})
    for sample, value in {
        'requests_total{pool="acme",outcome="success"}': 2,
        'requests_total{pool="acme",outcome="failure"}': 1,
        'requests_total{pool="(none)",outcome="failure"}': 1,
        'records_total{pool="acme",result="written"}': 1,
        'records_total{pool="acme",result="rejected"}': 1,
        'ignored_fields_total{pool="acme"}': 1,
        'errors_total{code="constraint"}': 1,
        'wait_seconds_count{pool="acme"}': 3,
        'write_seconds_bucket{pool="acme",le="+Inf"}': 3,
        'pool_connections{pool="acme",state="idle"}': 1,
        'connections_opened_total': 1,
    }.items():
        assert daemon.metric(sample) == value, sample
    subprocess.run(["promtool", "check", "metrics"], input=daemon.get("/metrics").body, check=True)

    daemon.post("/v1/pools/acme/pause").ok()
    with ByHand(daemon, RECORDS, b"{}"):
        wait_until(lambda: daemon.metric("oldest_wait_seconds") > 0)
        assert daemon.metric("waiting") == daemon.metric('pool_waiting{pool="acme"}') == 1


def test_metrics_do_not_grow_with_tenants(start_daemon, tmp_path):
    def lines_after(numbers):
        for number in numbers:
            for name in f"named_{number}", f"tenant_{number}":
                daemon.write(name, None, None)
        return daemon.get("/metrics").text.count("\n")

    daemon = start_daemon(f"[pool tenant_*]\nurl = sqlite:{tmp_path}/${{match}}.db",
                          pools={f"named_{n}": f"sqlite:{tmp_path}/n.db" for n in range(130)})
    assert lines_after(range(110)) == lines_after(range(110, 130))
    assert daemon.metric('requests_total{pool="tenant_*",outcome="failure"}') == 130
    assert daemon.metric('requests_total{pool="(other)",outcome="failure"}') == 31
