from contextlib import closing

import psycopg
import pytest

from harness import wait_until
from harness.pgwire import WireClient


class Front:
    """A daemon with the pool `app`, as PostgreSQL's clients see it."""

    port = 6432

    def __init__(self, daemon, cleanup):
        self.daemon = daemon
        self.host = str(daemon.directory)
        self.socket = daemon.directory / f".s.PGSQL.{self.port}"
        self._cleanup = cleanup

    def connect(self, database="app", **options):
        options = {"host": self.host, "port": self.port, "user": "anyone", "autocommit": True,
                   **options}
        return self._cleanup.enter_context(closing(psycopg.connect(dbname=database, **options)))

    def unopened(self):
        return self._cleanup.enter_context(WireClient(self.socket))

    def raw(self, database="app", **parameters):
        return self.unopened().log_in(database, **parameters)

    def await_pool(self, name="app", **counts):
        wait_until(lambda: counts.items() <= self.daemon.pool(name).items(), f"{name}: {counts}")


@pytest.fixture
def pg(new_db):
    return new_db("postgres")


@pytest.fixture
def start_front(pg, start_daemon, cleanup):
    """start_front(pool="max_total = 1", server="max_clients = 5", more="[client x] ...")"""
    def start(pool="", server="", more="", url=None, **options):
        return Front(start_daemon(f"""
            [server]
            postgres_socket = .s.PGSQL.{Front.port}
            {server}
            [pool app]
            url = "{url or pg.url}"
            {pool}
            {more}
            """, **options), cleanup)

    return start


@pytest.fixture
def front(start_front):
    """All clients share one connection, so whatever could leak does."""
    return start_front("max_total = 1")


@pytest.fixture
def roomy(start_front):
    return start_front()
