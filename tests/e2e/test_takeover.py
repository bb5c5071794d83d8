"""An upgrade refuses no request: `serve --takeover`, systemd's sockets, and a new certificate."""

import http.client
import itertools
import json
import os
import shutil
import signal
import socket
import ssl
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress

import psycopg
import pytest

from harness import PENSTOCK, free_port, run_penstock, start_penstock, wait_until
from harness.certificate import make_certificate
from harness.process import spawn
from harness.program import assert_no_report

BUDGET = 4
TOKEN = "0123456789abcdef0123456789abcdef"
ASKED = "handing over to a new daemon"


class Site:
    """A daemon with every kind of listener and a queue, and the daemons that follow it."""

    def __init__(self, db, start_daemon, cleanup, tmp_path):
        self.db, self.cleanup = db, cleanup
        self.certificate, self.key = make_certificate(tmp_path)
        self.port, self.postgres_port = free_port(), free_port()
        self.ids = itertools.count()
        db.execute("create table t (id int)")
        self.daemon = start_daemon(self.config(), files={"token": TOKEN})

    def config(self, server="", queue_dir="queue"):
        return f"""
            [server]
            listen = 127.0.0.1:{self.port}
            postgres_listen = 127.0.0.1:{self.postgres_port}
            postgres_socket = .s.PGSQL.6432
            tls_certificate = {self.certificate}
            tls_key = {self.key}
            socket_mode = 0666
            max_connections = {BUDGET}
            queue_dir = {queue_dir}
            {server}
            [pool app]
            url = "{self.db.url}"
            [client remote]
            token_file = token
            allow = write, sql
            [client local]
            uid = {os.getuid()}
            allow = write, sql, query, admin
            """

    def start(self, start):
        with open(self.daemon.directory / "log", "ab") as log:
            process = start(cwd=self.daemon.directory, stdout=log, stderr=log)
        self.cleanup.callback(self._end, process)
        return process

    def _end(self, process):
        if process is not self.daemon.process:
            process.kill()
            process.wait()

    def start_successor(self):
        asked = self.daemon.log.count(ASKED)
        process = self.start(lambda **options: start_penstock(
            "serve", "--takeover", *self.daemon.arguments, **options))
        wait_until(lambda: self.daemon.log.count(ASKED) > asked, "the request for a takeover")
        return process

    def pass_to(self, successor):
        self.daemon.wait()
        self.daemon.process = successor

    def take_over(self):
        self.pass_to(self.start_successor())

    def fail_to_take_over(self):
        result = run_penstock("serve", "--takeover", *self.daemon.arguments)
        assert result.status == 1, result
        return result.stderr

    def start_activated(self, *listeners):
        """As systemd does it. The descriptors go aside first, so that none is overwritten."""
        descriptors = [listener.fileno() for listener in listeners]
        script = f"""if True:
            import fcntl, os, sys
            aside = [fcntl.fcntl(n, fcntl.F_DUPFD_CLOEXEC, 100) for n in {descriptors}]
            for place, descriptor in enumerate(aside, 3):
                os.dup2(descriptor, place)
            os.environ.update(LISTEN_PID=str(os.getpid()), LISTEN_FDS=str(len(aside)),
                              G_SLICE="always-malloc")
            os.execv(sys.argv[1], sys.argv[1:])"""
        return self.start(lambda **options: spawn(
            [sys.executable, "-c", script, PENSTOCK, "serve", *self.daemon.arguments],
            pass_fds=descriptors, **options))

    def tls_connection(self):
        context = ssl.create_default_context(cafile=self.certificate)
        context.check_hostname = False
        return http.client.HTTPSConnection("127.0.0.1", self.port, context=context, timeout=60)

    def postgres_client(self, **options):
        return psycopg.connect(**{"host": str(self.daemon.directory), "port": 6432, "user": "any",
                                  "dbname": "app", "autocommit": True, **options})

    def postgres_client_with_tls(self):
        return self.postgres_client(host="127.0.0.1", port=self.postgres_port, user="remote",
                                    password=TOKEN, sslmode="verify-ca",
                                    sslrootcert=self.certificate)

    # Each of these writes records, and returns their ids.

    def write(self, **options):
        number = next(self.ids)
        reply = self.daemon.write("app", "t", {"id": number}, **options)
        assert reply.status == (202 if "delivery" in options else 200), reply
        return [number]

    def write_on(self, connection, padding=0, **headers):
        number = next(self.ids)
        connection.request("POST", "/v1/records?database.name=app&table=t",
                           json.dumps({"id": number}) + " " * padding, headers)
        response = connection.getresponse()
        body = response.read()
        assert response.status == 200, body
        return [number]

    def write_with_token(self, connection, padding=0):
        return self.write_on(connection, padding, Authorization=f"Bearer {TOKEN}")

    def write_in_transaction(self):
        transaction = self.daemon.begin("app")
        ids = self.write(transaction=transaction) + self.write(transaction=transaction)
        self.commit(transaction)
        return ids

    def commit(self, transaction):
        self.daemon.post(f"/v1/transactions/{transaction}/commit").ok()

    def assert_holds(self, ids):
        wait_until(lambda: self.db.count("t") >= len(ids), "the queue to drain")
        assert [row[0] for row in self.db.rows("select id from t order by id")] == sorted(ids)


@pytest.fixture
def site(new_db, start_daemon, cleanup, tmp_path):
    site = Site(new_db("postgres"), start_daemon, cleanup, tmp_path)
    yield site
    assert_no_report(site.daemon.log)


@contextmanager
def load(site, writers):
    """Runs each writer in a loop. Yields a function that waits until each has written again."""
    done = threading.Event()
    written = [[] for _ in writers]

    def repeat(write, ids):
        while not done.is_set():
            ids += write()

    def await_progress():
        before = [len(ids) for ids in written]
        wait_until(lambda: all(run.done() or len(ids) > count + 5
                               for run, ids, count in zip(runs, written, before)), "writes", 60)

    with ThreadPoolExecutor(len(writers)) as threads:
        runs = [threads.submit(repeat, *pair) for pair in zip(writers, written)]
        try:
            await_progress()
            yield await_progress
            await_progress()
        finally:
            done.set()
    for run in runs:
        run.result()
    site.assert_holds(sum(written, []))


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


def test_postgresqls_clients_finish_their_transactions_and_connect_again(site):
    with closing(site.postgres_client()) as client:
        with client.transaction():
            successor = site.start_successor()
            client.execute("insert into t values (1)")
        site.pass_to(successor)
        with pytest.raises(psycopg.OperationalError):
            client.execute("insert into t values (2)")
    for connect, number in (site.postgres_client, 3), (site.postgres_client_with_tls, 4):
        with connect() as client:
            client.execute("insert into t values (%s)", [number])
    site.assert_holds([1, 3, 4])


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


@pytest.mark.parametrize("mistake, is_asked", [({"server": "colour = red"}, False),
                                               ({"queue_dir": "token/queue"}, True)])
def test_a_successor_that_cannot_start(site, mistake, is_asked):
    site.daemon.configure(site.config(**mistake))
    with closing(site.daemon.connect()) as kept, closing(site.tls_connection()) as secure:
        with load(site, [site.write_in_transaction, lambda: site.write(delivery="queued"),
                         lambda: site.write_on(kept), lambda: site.write_with_token(secure)]):
            site.fail_to_take_over()
    assert ("this one keeps its sockets" in site.daemon.log) == is_asked
    site.daemon.configure(site.config())
    site.take_over()


@pytest.mark.parametrize("has_sockets", [False, True])
def test_a_successor_that_dies(site, has_sockets):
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
    site.assert_holds(site.write(delivery="queued") + site.write_in_transaction())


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


def test_restarts_on_systemds_sockets(site, cleanup):
    site.daemon.stop()
    local = cleanup.enter_context(socket.create_server(str(site.daemon.socket),
                                                       family=socket.AF_UNIX))
    tcp = cleanup.enter_context(socket.create_server(("127.0.0.1", site.port)))
    site.daemon.process = site.start_activated(tcp, local)
    with load(site, [site.write, lambda: site.write(delivery="queued")]) as await_progress:
        for _ in range(2):
            transaction = site.daemon.begin("app")
            stops = site.daemon.log.count("stopping once")
            site.daemon.signal(signal.SIGTERM)
            wait_until(lambda: site.daemon.log.count("stopping once") > stops)
            await_progress()
            site.commit(transaction)
            site.daemon.wait()
            site.daemon.process = site.start_activated(tcp, local)
            await_progress()
    assert "sockets are systemd's" in site.fail_to_take_over()
    with closing(site.tls_connection()) as secure:
        site.write_with_token(secure)


def test_a_socket_from_systemd_that_is_not_configured(site):
    site.daemon.stop()
    with socket.create_server(("127.0.0.1", 0)) as other:
        assert site.start_activated(other).wait(60) == 1
    assert "a socket that the configuration does not name" in site.daemon.log


def test_a_reload_renews_the_certificate(site, tmp_path):
    def assert_is_trusted():
        with closing(site.tls_connection()) as secure:
            site.write_with_token(secure)
        site.postgres_client_with_tls().close()

    with closing(site.tls_connection()) as earlier:
        site.write_with_token(earlier)
        make_certificate(tmp_path)
        with pytest.raises(ssl.SSLCertVerificationError):
            assert_is_trusted()
        site.daemon.post("/v1/reload").ok()
        assert_is_trusted()
        site.write_with_token(earlier)

    site.key.write_text("not a key")
    site.daemon.configure(site.config().replace("[pool app]", "[pool other]"))
    assert "cannot start TLS" in site.daemon.post("/v1/reload")["error"]["message"]
    assert_is_trusted()
