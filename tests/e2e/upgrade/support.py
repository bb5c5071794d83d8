"""A configuration that one daemon after another serves, and clients that load it."""

import http.client
import itertools
import json
import os
import ssl
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import psycopg

from harness import PENSTOCK, free_port, pgwire, run_penstock, start_penstock, wait_until
from harness.certificate import make_certificate
from harness.process import spawn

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
