"""`serve --takeover` refuses no request, and keeps PostgreSQL's clients."""

import hashlib
import hmac
import os
import re
import shutil
import signal
import socket
import struct
import subprocess
from base64 import b64decode, b64encode
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress

import psycopg
import pytest

from harness import PENSTOCK, pgwire, start_penstock, wait_until
from harness.engines import Postgres
from harness.pgwire import SYNC, bind, execute, parse, query
from harness.process import spawn

from .support import ASKED, BUDGET, TOKEN, load


def count_database_sockets(site, pid):
    """The daemon's own end is counted, since the server lists a session a little past its close."""
    links = set()
    with suppress(OSError):  # the process has ended
        for name in os.listdir(f"/proc/{pid}/fd"):
            with suppress(FileNotFoundError):
                links.add(os.readlink(f"/proc/{pid}/fd/{name}"))
    port = f":{site.db.server.port:04X}"
    with open("/proc/net/tcp") as table:
        rows = [line.split() for line in table]
    return len({row[9] for row in rows if row[2].endswith(port) and f"socket:[{row[9]}]" in links})


def test_takeovers_under_load(site, cleanup):
    kept = cleanup.enter_context(closing(site.daemon.connect()))
    kept.auto_open = False
    secure = cleanup.enter_context(closing(site.tls_connection()))
    writers = [site.write, lambda: site.write(delivery="queued"), lambda: site.write_on(kept),
               lambda: site.write_with_token(secure), *[site.write_in_transaction] * 3]
    with load(site, writers) as await_progress:
        for _ in range(3):
            old, new = site.daemon.process, site.start_successor()
            wait_until(lambda: count_database_sockets(site, new.pid), "the new daemon to connect")
            assert count_database_sockets(site, old.pid) == 0
            site.pass_to(new)
            await_progress()


def test_an_open_transaction_delays_only_the_takeover(site):
    transaction = site.daemon.begin("app")
    successor = site.start_successor()
    ids = site.write() + site.write(transaction=transaction)
    wait_until(lambda: "still waiting for a transaction" in site.daemon.log)
    ids += site.write_in_transaction()
    assert "already stopping or handing over" in site.fail_to_take_over()
    assert count_database_sockets(site, successor.pid) == 0
    site.commit(transaction)
    site.pass_to(successor)
    site.assert_holds(ids + site.write())


def test_an_idle_client_with_tls_is_served_once_more(site):
    with closing(site.tls_connection()) as secure:
        ids = site.write_with_token(secure)
        secure.auto_open = False
        successor = site.start_successor()
        wait_until(lambda: "handed over" in site.daemon.log)
        ids += site.write_with_token(secure, padding=500_000)
        assert secure.sock is None
    site.pass_to(successor)
    site.assert_holds(ids)


def test_pgbench_runs_through_takeovers(site, cleanup, tmp_path):
    def start(mode):
        script = tmp_path / f"{mode}.sql"
        # A client stops by an error of its own, once the test has had enough.
        script.write_text(f"""begin;
            insert into runs values ('{mode}', :client_id);
            select count(*) as stops from t \\gset
            commit;
            select 1 / (1 - :stops);""")
        run = spawn([Postgres.program("pgbench"), "--no-vacuum", f"--protocol={mode}", "--client=3",
                     "--jobs=3", "--time=600", "--file", script, "--host", site.daemon.directory,
                     "--port=6432", "app"], stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
        cleanup.callback(run.wait)
        cleanup.callback(run.kill)
        return run

    def await_progress():
        def counts():
            return dict(site.db.rows("select mode || client, count(*) from runs group by 1"))

        def has_progressed():
            assert sum(count_database_sockets(site, each.pid) for each in daemons[-2:]) <= BUDGET
            return sum(count > before.get(name, 0) + 5 for name, count in counts().items()) == 9

        before = counts()
        wait_until(has_progressed, "each client's transactions", 60)

    site.db.execute("create table runs (mode text, client int)")
    daemons = [site.daemon.process]
    runs = [start(mode) for mode in ("simple", "extended", "prepared")]
    await_progress()
    for _ in range(4):
        daemons.append(site.start_successor())
        wait_until(lambda: count_database_sockets(site, daemons[-1].pid), "a connection", 60)
        assert count_database_sockets(site, daemons[-2].pid) == 0
        site.pass_to(daemons[-1])
        await_progress()
    site.write()
    reports = [run.communicate(timeout=60)[0].decode() for run in runs]
    for report in reports:
        errors = [line for line in report.splitlines() if "aborted in" in line]
        assert len(errors) == 3 and all("division by zero" in line for line in errors), report
    processed = sum(int(re.search(r"actually processed: (\d+)", each)[1]) for each in reports)
    assert site.db.count("runs") == processed + 9


def test_a_postgresql_client_keeps_its_session(site):
    with site.wire_client().log_in("app", application_name="shop") as client:
        client.ask(query("set app.user_id = 7; set timezone = 'Asia/Tokyo'"))
        client.ask(parse("add", "select $1 + 1"), parse("all", "select * from t"), SYNC)
        client.ask(query("begin"))
        successor = site.start_successor()
        assert client.ask(query("insert into t values (1); commit"))[-2:] == ["COMMIT", "ZI"]
        client.ask(parse("", "select 'unnamed'"), SYNC)
        site.pass_to(successor)
        site.take_over()

        assert client.ask(bind(""), execute(), SYNC) == ["2", ("unnamed",), "SELECT 1", "ZI"]
        assert client.ask(bind("add", "2"), execute(), SYNC) == ["2", ("3",), "SELECT 1", "ZI"]
        site.db.execute("alter table t add other int")
        assert client.ask(bind("all"), execute(), SYNC) == ["0A000", "ZI"]
        settings = query("select current_setting('app.user_id'), current_setting('timezone')")
        assert client.ask(settings) == ["T", ("7", "Asia/Tokyo"), "SELECT 1", "ZI"]
        client.ask(query("reset all"))
        assert ("shop",) in client.ask(query("show application_name"))

        client.send(query("select pg_sleep(100)"))
        wait_until(lambda: site.db.rows("select 1 from pg_stat_activity where"
                                        " wait_event = 'PgSleep' and datname = current_database()"))
        client.cancel()
        assert pgwire.summary(client.read_until("Z"))[-2:] == ["57014", "ZI"]


def test_postgresql_clients_in_the_middle_of_a_message(site):
    greeting = pgwire.startup({"user": "any", "database": "app"})
    many = 200_000
    with (site.wire_client() as starting, site.wire_client().log_in("app") as asking,
          site.wire_client().log_in("app") as skipping, site.wire_client().log_in("app") as slow,
          ThreadPoolExecutor() as threads):
        starting.send(greeting[:10])
        asking.send(query("select 1")[:8])
        ignored = pgwire.message("d", b"x" * 100)
        skipping.send(ignored[:50])
        threads.submit(slow.send, SYNC * many)
        site.take_over()

        starting.send(greeting[10:])
        assert starting.read_until("ZE")[-1] == ("Z", b"I")
        asking.send(query("select 1")[8:])
        assert ("1",) in pgwire.summary(asking.read_until("Z"))
        skipping.send(ignored[50:])
        assert ("2",) in skipping.ask(query("select 2"))
        assert slow.read_until("Z", many) == [("Z", b"I")] * many


@pytest.mark.parametrize("password, last_word", [(TOKEN, "ZI"), ("wrong", "28P01")])
def test_a_login_goes_on_through_takeovers(site, password, last_word):
    with pgwire.WireClient(("127.0.0.1", site.postgres_port)) as client:
        client.send(pgwire.startup({"user": "remote", "database": "app"}))
        assert b"SCRAM-SHA-256" in client.read()[1]
        site.take_over()
        first = b"n=,r=nonce"
        client.send(pgwire.message("p", "SCRAM-SHA-256", struct.pack("!I", 13), b"n,," + first))
        challenge = client.read()[1][4:]
        site.take_over()

        nonce, salt, rounds = (field[2:] for field in challenge.split(b","))
        salted = hashlib.pbkdf2_hmac("sha256", password.encode(), b64decode(salt), int(rounds))
        key = hmac.digest(salted, b"Client Key", "sha256")
        final = b"c=biws,r=" + nonce
        signature = hmac.digest(hashlib.sha256(key).digest(), b",".join([first, challenge, final]),
                                "sha256")
        proof = bytes(a ^ b for a, b in zip(key, signature))
        client.send(pgwire.message("p", final + b",p=" + b64encode(proof)))
        assert pgwire.summary(client.read_until("ZE"))[-1] == last_word


def test_the_new_daemon_checks_a_postgresql_clients_access(site):
    with (closing(site.postgres_client_over_tcp(sslmode="disable")) as remote,
          site.wire_client().log_in("app") as local):
        site.take_over()
        remote.execute("select 1")
        (site.daemon.directory / "token").write_text(TOKEN[::-1])
        site.daemon.configure(site.config().replace("write, sql, query", "write, query"))
        site.take_over()
        with pytest.raises(psycopg.OperationalError, match="not that of any client"):
            remote.execute("select 1")
        assert local.ask(query("select 1")) == ["42501"]


def test_postgresql_clients_that_cannot_pass_are_told_so(site):
    with site.postgres_client_with_tls() as secure, site.pinned_client() as pinned:
        site.take_over()
        for client in secure, pinned:
            with pytest.raises(psycopg.OperationalError, match="the server is stopping"):
                client.execute("insert into t values (1)")
    with site.postgres_client_with_tls() as client:
        client.execute("insert into t values (2)")
    site.assert_holds([2])


@pytest.mark.parametrize("version, answer", [(1, "ZI"), (2, "57P01")])
def test_a_session_states_its_version(site, cleanup, version, answer):
    """The test takes over from one daemon, and hands over to the next."""
    listener_part, end_part = 1, 3

    def receive_parts(channel):
        parts = []
        while not parts or parts[-1][0] != end_part:
            header, descriptors, *_ = socket.recv_fds(channel, 8, 1)
            kind, _, size = struct.unpack("HHI", header)
            parts.append((kind, header + (size and channel.recv(size, socket.MSG_WAITALL) or b""),
                          descriptors))
            for descriptor in descriptors:
                cleanup.callback(os.close, descriptor)
        channel.send(b"\0")
        return parts

    def send_parts(channel, parts):
        field = b"version\0%b\0u"
        for _, part, descriptors in parts:
            part = part.replace(field % struct.pack("I", 1), field % struct.pack("I", version))
            socket.send_fds(channel, [part], descriptors)
        assert channel.recv(1)

    request = b"TAKEOVER /1 HTTP/1.1\r\nHost: penstock\r\n\r\n"
    with site.wire_client().log_in("app") as client:
        with socket.socket(socket.AF_UNIX) as channel:
            channel.connect(str(site.daemon.socket))
            channel.send(request)
            offer, sockets = receive_parts(channel), receive_parts(channel)
        site.pass_to(site.start(lambda **options: start_penstock(
            "serve", "--takeover", *site.daemon.arguments, **options)))
        [descriptor] = [each for kind, _, each in sockets if kind == listener_part][-1]
        with socket.socket(fileno=os.dup(descriptor)) as listener:
            listener.settimeout(60)
            with listener.accept()[0] as channel:
                assert channel.recv(100) == request
                send_parts(channel, offer)
                send_parts(channel, sockets)
        site.write()
        if version == 1:
            client.send(query("select 1"))
        assert pgwire.summary(client.read_until("ZE"))[-1] == answer


def test_a_transaction_that_outlasts_drain_timeout_is_kept(site):
    site.daemon.configure(site.config("drain_timeout = 100ms"))
    site.daemon.post("/v1/reload").ok()
    with site.postgres_client() as client:
        transaction = site.daemon.begin("app")
        assert "the old daemon goes on serving" in site.fail_to_take_over()
        client.execute("insert into t values (-1)")
    ids = site.write(transaction=transaction)
    site.commit(transaction)
    site.assert_holds([-1, *ids])


def test_a_request_that_was_handed_over_ends_when_its_client_leaves(site):
    def lock(name, key):
        sql = f"select pg_advisory_xact_lock({key})"
        return (f"POST /v1/sql?database.name=app&lock_timeout=100s HTTP/1.1\r\nHost: penstock\r\n"
                f"X-Request-Id: {name}\r\nContent-Length: {len(sql)}\r\n\r\n{sql}").encode()

    def under_way():
        return [one["request_id"] for one in site.daemon.get("/v1/activity").ok()["requests"]]

    with closing(site.db.connect()) as rival, socket.socket(socket.AF_UNIX) as client:
        rival.cursor().execute("select pg_advisory_lock(1), pg_advisory_lock(2)")
        client.connect(str(site.daemon.socket))
        client.sendall(lock("running", 1) + lock("held", 2))
        wait_until(lambda: under_way() == ["running"])
        successor = site.start_successor()
        rival.cursor().execute("select pg_advisory_unlock(1)")
        wait_until(lambda: under_way() == ["held"])
        client.close()
        wait_until(lambda: not under_way())
    site.pass_to(successor)


def test_a_paused_pool_prevents_a_takeover(site):
    site.daemon.post("/v1/pools/app/pause").ok()
    ids = site.write(delivery="queued")
    assert 'pool "app" is paused' in site.fail_to_take_over()
    assert site.daemon.pool("app")["paused"] and site.db.count("t") == 0
    site.daemon.post("/v1/pools/app/resume").ok()
    site.take_over()
    site.assert_holds(ids)


def test_a_pause_that_begins_during_a_takeover_ends_it(site):
    transaction = site.daemon.begin("app")
    successor = site.start_successor()
    assert site.daemon.post("/v1/pools/app/pause?timeout=1ms")["outcome"] == "retry"
    site.commit(transaction)
    assert successor.wait(60) == 1
    assert site.daemon.pool("app")["paused"]
    site.daemon.post("/v1/pools/app/resume").ok()
    site.assert_holds(site.write_in_transaction())


@pytest.mark.parametrize("cause", ["colour", "cannot open the queue", "another daemon has it open",
                                   "Address already in use"])
def test_a_successor_that_cannot_start_disconnects_nobody(site, cleanup, start_daemon, cause):
    if cause == "colour":
        config = site.config("colour = red")
    elif cause == "cannot open the queue":
        config = site.config(queue_dir="token/queue")
    elif cause == "another daemon has it open":
        other = start_daemon("[server]\nqueue_dir = queue\n[pool a]\nurl = sqlite::memory:")
        config = site.config(queue_dir=other.directory / "queue")
    else:
        taken = cleanup.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1]
        config = site.config().replace(f":{site.port}\n", f":{taken}\n")
    site.daemon.configure(config)
    with (site.postgres_client() as plain, site.postgres_client_with_tls() as secure,
          site.pinned_client() as pinned):
        assert cause in site.fail_to_take_over()
        for client in plain, secure:
            client.execute("select 1")
        pinned.execute("select from own")
    assert ASKED not in site.daemon.log
    site.daemon.configure(site.config())
    site.take_over()


@pytest.mark.parametrize("has_sockets", [False, True])
def test_a_successor_that_dies(site, cleanup, has_sockets):
    kept, secure = (cleanup.enter_context(closing(each))
                    for each in (site.daemon.connect(), site.tls_connection()))
    ids = site.write_on(kept) + site.write_with_token(secure)
    kept.auto_open = secure.auto_open = False
    clients = [cleanup.enter_context(closing(connect()))
               for connect in (site.postgres_client, site.postgres_client_with_tls)]
    for client in clients:
        client.execute("set app.user_id = 7")
        client.execute("show app.user_id", prepare=True)

    transaction = site.daemon.begin("app")
    successor = site.start_successor()
    if has_sockets:
        successor.send_signal(signal.SIGSTOP)
        site.commit(transaction)
        wait_until(lambda: "closing the pools" in site.daemon.log)
    successor.kill()
    said = "this one keeps its sockets" if has_sockets else "the new daemon has gone"
    wait_until(lambda: said in site.daemon.log)
    if not has_sockets:
        site.commit(transaction)
    for client in clients:
        assert client.execute("show app.user_id", prepare=True).fetchall() == [("7",)]
    ids += site.write_on(kept) + site.write_with_token(secure)
    site.assert_holds(ids + site.write(delivery="queued") + site.write_in_transaction())


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can be another user")
def test_another_user_may_not_take_over(site):
    directory = site.daemon.directory
    directory.chmod(0o755)
    program = shutil.copy(PENSTOCK, directory)
    stranger = spawn([program, "serve", "--takeover", "--socket", site.daemon.socket, "--pool",
                      "app=sqlite::memory:"], user="daemon", stderr=subprocess.PIPE)
    assert b"own user or root" in stranger.communicate(timeout=60)[1]
    assert stranger.returncode == 1
    site.write()


def test_the_last_daemon_removes_the_socket_and_the_first_needs_no_other(site):
    site.take_over()
    site.write()
    site.daemon.stop()
    assert not site.daemon.socket.exists()
    site.daemon.arguments.append("--takeover")
    site.daemon.start()
