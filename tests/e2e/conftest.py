"""Fixtures over tests/harness. Each pytest process has servers of its own.

    def test_upsert(db, write):                   # once per engine
        db.execute("create table t (id int primary key, a int)")
        reply = write("t", [{"id": 1, "a": 2}], statement_type="upsert").ok()
        assert reply["written"] == 1 and db.rows("select * from t") == [(1, 2)]

    @pytest.mark.engines("postgres")
    def test_outage(db, start_daemon, start_proxy):
        proxy = start_proxy(db)
        daemon = start_daemon(pools={"acme": proxy.url(db)})
        proxy.cut_at(b"commit", "after")
        assert daemon.sql("acme", "create table t (id int)")["outcome"] == "unknown"
"""

from contextlib import ExitStack, closing
from functools import cache, partial

import pytest

pytest.register_assert_rewrite("harness")

from harness import Daemon, Proxy, Servers, run_penstock  # noqa: E402

USUAL_ENGINES = ("sqlite", "postgres", "mariadb")


def pytest_generate_tests(metafunc):
    if "engine" in metafunc.fixturenames:
        marker = metafunc.definition.get_closest_marker("engines")
        metafunc.parametrize("engine", marker.args if marker else USUAL_ENGINES)


@pytest.fixture(scope="session")
def servers():
    """servers["postgres"]. A test may stop one: it is started again afterwards."""
    with closing(Servers()) as started:
        yield started


@pytest.fixture
def new_db(servers):
    """new_db(engine, name=None) makes an empty database, for the length of the test."""
    made = []

    def make(engine, name=None):
        servers[engine].start()
        made.append(servers[engine].database(name))
        return made[-1]

    yield make
    for database in made:
        database.server.start()
        database.drop()


@pytest.fixture
def db(new_db, engine):
    return new_db(engine)


@pytest.fixture
def cleanup(new_db):
    """An ExitStack that unwinds before the test's databases are dropped."""
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def start_daemon(cleanup):
    """Takes Daemon's arguments. The test fails unless the daemon then stops cleanly."""
    return lambda *arguments, **options: cleanup.enter_context(Daemon(*arguments, **options))


@pytest.fixture
def start_proxy(cleanup):
    """start_proxy(db) stands in front of that database's server."""
    return lambda database: cleanup.enter_context(Proxy(database.server.front_port))


@pytest.fixture(scope="session")
def shared_daemons(servers):
    with ExitStack() as stack:
        @cache
        def daemon_for(engine):
            return stack.enter_context(Daemon(f"""
                [pool {engine}_*]
                url = "{servers[engine].url("${database.name}")}"
                schemas = *
                """))

        yield daemon_for


@pytest.fixture
def daemon(db, shared_daemons):
    """Serves `db` by its name, with default settings. Shared: to change it, use start_daemon."""
    shared = shared_daemons(db.engine)
    yield shared
    if shared.process.poll() is not None:
        log = shared.log
        shared.start()
        pytest.fail(f"the daemon died:\n{log[-8000:]}")


@pytest.fixture
def write(db, daemon):
    """write(table, records, **options) posts to /v1/records for `db`, and returns the Reply."""
    return partial(daemon.write, db)


@pytest.fixture
def penstock(tmp_path):
    """penstock(*arguments, stdin=...) runs a command in tmp_path, and returns the Result."""
    return partial(run_penstock, cwd=tmp_path)
