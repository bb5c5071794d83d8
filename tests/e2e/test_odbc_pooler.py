"""Through ODBC too, no setting is expected of a pooler's session or left in one."""

from contextlib import closing

import psycopg2
import pytest

from harness.engines import odbc_url
from harness.pgbouncer import PgBouncer

pytestmark = pytest.mark.engines("postgres")

INIT_SQL = "init_sql = set search_path = mine"


@pytest.fixture(autouse=True)
def tables(db):
    db.execute("create schema mine", "create table mine.t (n int)",
               "create table t (n int, waits text default current_setting('lock_timeout'))")


@pytest.fixture
def pooler(db, cleanup):
    return cleanup.enter_context(PgBouncer(db.server, default_pool_size=1))


@pytest.fixture
def serve(db, start_daemon):
    """serve(port, attributes, settings) starts a daemon whose pool is `p`."""
    def start(port, attributes="", settings=""):
        url = odbc_url("PostgreSQL Unicode", db.server, db.name, port)
        return start_daemon(f'[pool p]\nurl = "{url};{attributes}"\n{settings}')
    return start


def test_settings_end_with_their_transaction(db, pooler, serve):
    daemon = serve(pooler.port)
    daemon.write("p", "t", {"n": 1}, lock_timeout="7s").ok()
    assert db.rows("select * from t") == [(1, "7s")]
    assert daemon.sql("p", "set search_path = mine").code == "bad_request"

    with closing(psycopg2.connect(pooler.url(db.name))) as neighbour:
        cursor = neighbour.cursor()
        cursor.execute("show lock_timeout")
        assert cursor.fetchall() == [("0",)]


@pytest.mark.parametrize("attributes, settings", [
    ("", INIT_SQL), ("pqopt={keepalives_count=3}", INIT_SQL),
    ("ConnSettings={set search_path = mine}", "")])
def test_settings_for_a_session_need_one(db, pooler, serve, attributes, settings):
    reply = serve(pooler.port, attributes, settings).write("p", "t", {"n": 1}, max_wait="1s")
    assert "behind a pooler" in reply["error"]["message"]

    serve(None, attributes, settings).write("p", "t", {"n": 2}).ok()
    assert (db.count("t"), db.rows("select n from mine.t")) == (0, [(2,)])


def test_a_pooler_in_session_mode(db, cleanup, serve):
    pooler = cleanup.enter_context(PgBouncer(db.server, pool_mode="session"))
    serve(pooler.port, "PenstockPoolMode=session", INIT_SQL).write("p", "t", {"n": 1}).ok()
    assert db.count("mine.t") == 1


def test_libpq_keeps_its_options(serve):
    daemon = serve(None, "pqopt={options='-c search_path=mine'}")
    reply = daemon.post("/v1/query", "select current_schema() as name", database="p")
    assert reply.json == {"name": "mine"}
