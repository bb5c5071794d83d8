import os
import subprocess

import pytest

from harness import free_port
from harness.process import LOOPBACK, spawn

TOKEN = "s3cret-token"


class Address:
    """Where to log in, in the terms that libpq and the drivers share."""

    def __init__(self, port, user, password, database):
        self.login = {"host": LOOPBACK, "port": port, "user": user, "password": password}
        self.database = database

    def start(self, *command, env=None, **options):
        """`command` finds the address in libpq's variables, and none of the caller's."""
        environment = {name: text for name, text in os.environ.items() if not name.startswith("PG")}
        for name, text in {**self.login, "database": self.database}.items():
            environment[f"PG{name.upper()}"] = str(text)
        pipe = subprocess.PIPE
        return spawn(command, env=environment | {"LC_ALL": "C.UTF-8"} | (env or {}), stdin=pipe,
                     stdout=pipe, stderr=pipe, encoding="utf-8", **options)

    def run(self, *command, stdin="", **options):
        """Returns what it printed. It must succeed."""
        with self.start(*command, **options) as process:
            try:
                out, err = process.communicate(stdin, timeout=100)
            finally:
                process.kill()
        assert process.returncode == 0, out + err
        return out


class Pooled(Address):
    def __init__(self, front, port):
        super().__init__(port, "web", TOKEN, "app")
        self.front = front

    def connect(self, **options):
        return self.front.connect(**self.login | options)


def directly(db):
    return Address(db.server.port, db.server.user, db.server.password, db.name)


@pytest.fixture
def start_pooled(start_front):
    def start(connections, url=None):
        port = free_port()
        front = start_front(f"max_total = {connections}", f"postgres_listen = {LOOPBACK}:{port}",
                            f"""
                            [client web]
                            token_file = token
                            trusted_sql = true
                            allow = sql
                            [client me]
                            uid = {os.getuid()}
                            allow = admin
                            """, url, files={"token": TOKEN})
        return Pooled(front, port)

    return start


@pytest.fixture
def pooled(start_pooled):
    return start_pooled(2)


@pytest.fixture
def items(pg):
    pg.execute("create table item (id int primary key, name text)")


@pytest.fixture
def sleepers(pg):
    """How many statements are inside pg_sleep, where a cancel is sure to find them."""
    return lambda: pg.value("select count(*) from pg_stat_activity"
                            " where wait_event = 'PgSleep' and datname = current_database()")
