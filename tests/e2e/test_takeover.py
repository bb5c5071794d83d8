"""An upgrade refuses no request: `serve --takeover`, systemd's sockets, and a new certificate."""

import hashlib
import hmac
import http.client
import itertools
import json
import os
import re
import shutil
import signal
import socket
import ssl
import struct
import subprocess
import sys
import threading
from base64 import b64decode, b64encode
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import psycopg
import pytest

from harness import PENSTOCK, free_port, pgwire, run_penstock, start_penstock, wait_until
from harness.certificate import make_certificate
from harness.engines import Postgres
from harness.pgwire import SYNC, bind, execute, parse, query
from harness.process import listens, spawn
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

    def start_activated(self, *listeners, **variables):
        """As systemd does it. The descriptors go aside first, so that none is overwritten."""
        descriptors = [listener.fileno() for listener in listeners]
        script = f"""if True:
            import fcntl, os, sys
            aside = [fcntl.fcntl(n, fcntl.F_DUPFD_CLOEXEC, 100) for n in {descriptors}]
            for descriptor in {descriptors}:
                os.close(descriptor)
            for place, descriptor in enumerate(aside, 3):
                os.dup2(descriptor, place)
            os.environ.update(LISTEN_PID=str(os.getpid()), LISTEN_FDS=str(len(aside)),
                              G_SLICE="always-malloc", **{variables})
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

    def postgres_client_over_tcp(self, **options):
        return self.postgres_client(host="127.0.0.1", port=self.postgres_port, user="remote",
                                    password=TOKEN, **options)

    def postgres_client_with_tls(self):
        return self.postgres_client_over_tcp(sslmode="verify-ca", sslrootcert=self.certificate)

    def pinned_client(self):
        client = self.postgres_client()
        client.execute("create temporary table own ()")
        return client

    def wire_client(self):
        return pgwire.WireClient(self.daemon.directory / ".s.PGSQL.6432")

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


class ServiceManager:
    """Does what systemd.service(5) and sd_notify(3) say of the store, for the package's unit."""

    def __init__(self, site, cleanup):
        unit = (Path(__file__).parents[2] / "conf/penstock.service").read_text()
        self.site, self.stored = site, []
        self.room = int(re.search(r"^FileDescriptorStoreMax=(\d+)$", unit, re.M)[1])
        self.variables = {"FDSTORE": re.search(r"^Environment=FDSTORE=(.*)$", unit, re.M)[1],
                          "NOTIFY_SOCKET": str(site.daemon.directory / "notify")}
        self.socket = cleanup.enter_context(socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM))
        self.socket.bind(self.variables["NOTIFY_SOCKET"])
        self.socket.settimeout(60)
        cleanup.callback(self.empty_store)

    def empty_store(self, name=None):
        for entry in [entry for entry in self.stored if name in (None, entry[0])]:
            entry[1].close()
            self.stored.remove(entry)

    def start(self, after_barrier=lambda: None):
        self.site.daemon.process = self.site.start_activated(
            *(listener for _, listener in self.stored),
            LISTEN_FDNAMES=":".join(name for name, _ in self.stored), **self.variables)
        fields = {}
        while "READY" not in fields:
            text, descriptors, *_ = socket.recv_fds(self.socket, 1000, 16)
            fields = dict(line.split("=") for line in text.decode().splitlines())
            if "FDSTOREREMOVE" in fields:
                self.empty_store(fields["FDNAME"])
            for descriptor in descriptors:
                if "FDSTORE" in fields and len(self.stored) < self.room:
                    self.stored.append((fields["FDNAME"], socket.socket(fileno=descriptor)))
                else:
                    os.close(descriptor)
            if "BARRIER" in fields:
                after_barrier()

    def restart(self):
        self.site.daemon.stop()
        self.start()


@pytest.fixture
def manager(site, cleanup):
    """Its first restart is that of an upgrade from a daemon that has stored nothing."""
    manager = ServiceManager(site, cleanup)
    manager.restart()
    return manager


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


def test_restarts_of_the_packages_service(site, manager):
    def write_with_tls():
        with closing(site.tls_connection()) as secure:
            return site.write_with_token(secure)

    writers = [site.write, lambda: site.write(delivery="queued"), write_with_tls]
    with load(site, writers) as await_progress:
        for _ in range(3):
            manager.restart()
            await_progress()
    assert len(manager.stored) == 4
    assert "sockets are systemd's" in site.fail_to_take_over()


@pytest.mark.parametrize("end", [signal.SIGTERM, signal.SIGKILL])
def test_clients_wait_while_the_service_restarts(site, manager, end):
    site.daemon.signal(end)
    site.daemon.process.wait(60)
    with closing(site.daemon.connect()) as waiting, site.wire_client() as client:
        waiting.request("GET", "/healthz")
        manager.start()
        assert waiting.getresponse().status == 200
        assert ("1",) in client.log_in("app").ask(query("select 1"))


def test_a_restart_follows_the_configuration(site, manager):
    directory, port = site.daemon.directory, free_port()
    site.daemon.configure(site.config().replace("0666", "0600").replace(".6432", ".6433")
                          .replace(f":{site.port}\n", f":{port}\n"))
    manager.restart()
    site.write()
    assert site.daemon.socket.stat().st_mode & 0o777 == 0o600
    assert [path.name for path in directory.glob(".s.PGSQL.*")] == [".s.PGSQL.6433"]
    assert listens(port) and not listens(site.port)


def test_a_stored_listener_that_is_in_the_way(site, manager, cleanup):
    """The two addresses cannot both be bound, and systemd closes its copy in the background."""
    def close_late():
        wait_until(lambda: "waiting for systemd" in site.daemon.log
                   or site.daemon.process.poll() is not None)
        assert site.daemon.process.poll() is None, site.daemon.log
        for copy in copies:
            copy.close()

    copies = [cleanup.enter_context(listener.dup()) for _, listener in manager.stored]
    site.daemon.configure(site.config().replace(f"127.0.0.1:{site.port}\n",
                                                f"[::ffff:127.0.0.1]:{site.port}\n"))
    site.daemon.stop()
    manager.start(close_late)
    with closing(site.tls_connection()) as secure:
        site.write_with_token(secure)


def test_a_socket_file_that_was_removed_is_made_again(site, manager):
    site.daemon.socket.unlink()
    manager.restart()
    site.write()


def test_a_start_after_the_service_was_stopped(site, manager):
    site.daemon.stop()
    manager.empty_store()
    assert not listens(site.port)
    manager.start()
    site.write()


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


def test_check_reads_the_certificate_and_its_key(site, tmp_path):
    def check():
        return run_penstock("check", "--offline", "-c", site.daemon.config)

    assert check().status == 0
    shutil.copy(make_certificate(tmp_path, "other")[1], site.key)
    assert check().status == 1 and "cannot start TLS" in check().stderr
