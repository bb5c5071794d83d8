"""Behind a pooler in transaction mode, nothing is expected of a session or left in one."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import psycopg2
import pytest

from harness import wait_until
from harness.pgbouncer import PgBouncer

pytestmark = pytest.mark.engines("postgres")

SESSION_STATE = """
    select array(select name || '=' || setting from pg_settings
                 where source = 'session' order by 1),
        current_user, nullif(current_setting('app.tenant', true), ''),
        (select count(*) from pg_prepared_statements),
        (select count(*) from pg_locks where locktype = 'advisory' and pid = pg_backend_pid()),
        (select count(*) from pg_class where relnamespace = pg_my_temp_schema()),
        (select count(*) from pg_cursors), (select count(*) from pg_listening_channels())"""


@pytest.fixture
def start_pooler(db, cleanup):
    return lambda **settings: cleanup.enter_context(PgBouncer(db.server, **settings))


@pytest.fixture
def serve(db, start_daemon):
    """serve(pooler, query, settings) starts a daemon whose pool is `p`."""
    return lambda pooler, query="", settings="": start_daemon(
        f'[pool p]\nurl = "{pooler.url(db.name)}{query}"\n{settings}')


def as_neighbour(pooler, db, sql):
    """Runs the SQL as another client of the pooler."""
    with closing(psycopg2.connect(pooler.url(db.name), application_name="other")) as connection:
        connection.autocommit = True
        cursor = connection.cursor()
        cursor.execute(sql)
        return cursor.fetchall() if cursor.description else None


@pytest.mark.parametrize("query", ["", "?prepareThreshold=0", "?pool_mode=session"],
                         ids=["plain", "unprepared", "pooler unnoticed"])
def test_every_row_lands_in_its_own_table(db, start_pooler, serve, query):
    tables = ["a", "b", "c"]
    db.execute(*(f"create table {table} (meant_for text, id int)" for table in tables))
    daemon = serve(start_pooler(default_pool_size=3), query, "merge_commits = false")

    def send(number):
        table = tables[number % 3]
        reply = daemon.write("p", table, {"meant_for": table, "id": number})
        # A statement that is missing from the session costs a connection, but never a row.
        assert reply.status == 200 or ("session" in query and reply["outcome"] != "failure"), reply
        return table, number, reply["outcome"]

    with ThreadPoolExecutor(8) as threads:
        sent = list(threads.map(send, range(120)))
    for table in tables:
        rows = db.rows(f"select * from {table} order by id")
        assert rows == [(table, number) for meant_for, number, outcome in sent
                        if (meant_for, outcome) == (table, "success")]


def test_nothing_is_left_for_the_next_client(db, start_pooler, serve):
    db.execute("create table t (id int primary key); grant all on t to public;"
               "grant create on schema public to public")
    pooler = start_pooler(default_pool_size=1)
    before = as_neighbour(pooler, db, SESSION_STATE)
    daemon = serve(pooler, settings="init_sql = set role pg_monitor; SET SESSION app.tenant TO 'x'")
    limits = {"statement_timeout": "20s", "lock_timeout": "19s"}
    for reply in (daemon.write("p", "t", {"id": 0}, headers={"Idempotency-Key": "k"}, **limits),
                  daemon.write("p", "t", [{"id": i} for i in range(300)], max_errors=1, **limits),
                  daemon.sql("p", "delete from t", autocommit=True, **limits),
                  daemon.post("/v1/query", "table t", database="p", **limits)):
        reply.ok()
    assert as_neighbour(pooler, db, SESSION_STATE) == before


def test_a_neighbours_settings_are_neither_felt_nor_reset(db, start_pooler, serve):
    pooler = start_pooler(default_pool_size=1)
    daemon = serve(pooler)
    sql = "select 0.1::float8 + 0.2 as f, 'a'::bytea as b, current_setting('lock_timeout') as t"
    expected = daemon.post("/v1/query", sql, database="p").ok().json
    as_neighbour(pooler, db, "set extra_float_digits = -5; set bytea_output = escape;"
                             "set lock_timeout = 1; prepare theirs as select 7")
    assert daemon.post("/v1/query", sql, database="p").ok().json == expected
    assert (expected["f"], expected["t"]) == (0.1 + 0.2, "30s")
    assert as_neighbour(pooler, db, "execute theirs") == [(7,)]


@pytest.mark.parametrize("ignored, query, settings", [
    ("", "", """init_sql = /* a; b */ set search_path = "My; App", public; -- the tenant's"""),
    ("", '?currentSchema=%22My%3B%20App%22,public', ""),
    ("options", '?currentSchema=%22My%3B%20App%22,public', ""),
], ids=["init_sql", "options refused", "options dropped"])
def test_the_search_path_holds_in_every_session(db, start_pooler, serve, ignored, query, settings):
    db.execute('create schema "My; App"; create table "My; App".t (id int)',
               "create table t (id int)")
    pooler = start_pooler(default_pool_size=1, ignore_startup_parameters=ignored)
    daemon = serve(pooler, query, settings)
    for request in (lambda: daemon.write("p", "t", {"id": 1}),
                    lambda: daemon.sql("p", "insert into t values (2)", autocommit=True),
                    lambda: daemon.sql("p", "select 1; commit; insert into t values (3)")):
        request().ok()
        as_neighbour(pooler, db, "discard all")
    assert (db.count('"My; App".t'), db.count("public.t")) == (3, 0)
    refused = daemon.sql("p", "vacuum t", autocommit=True)
    assert "inside a transaction" in refused["error"]["message"]


@pytest.mark.parametrize("init_sql", [
    "select set_config('app.tenant', 'x', false)",
    "set app.tenant = 'x'; create temp table t (id int)",
    "set default_transaction_read_only = on",
    "set session characteristics as transaction read only",
])
def test_init_sql_that_needs_a_session_is_refused(db, start_pooler, serve, init_sql):
    settings = f"init_sql = {init_sql}\nmax_wait = 100ms"
    error = serve(start_pooler(), settings=settings).sql("p", "select 1")["error"]
    assert "init_sql: behind a pooler" in error["message"] and "pool_mode=session" in error["hint"]
    pooler = start_pooler(pool_mode="session")
    daemon = serve(pooler, "?pool_mode=session", f"init_sql = {init_sql}")
    daemon.sql("p", "select 1").ok()


def test_sql_that_would_outlast_its_transaction_is_refused(db, start_pooler, serve):
    db.execute("create table temp (id int)")
    pooler = start_pooler(default_pool_size=1)
    before = as_neighbour(pooler, db, SESSION_STATE)
    daemon = serve(pooler)
    for sql in ("set search_path = x", "select 1; /* now */ SET ROLE pg_monitor", "reset all",
                "select pg_catalog.set_config('search_path', lower(''), false)", "discard all",
                "select pg_advisory_lock(1)", "create temp table x (id int)", "listen x",
                "select 1 into local temp x", "set local.a = 1", 'select "pg_advisory_lock"(1)',
                "select 1 into temp x", "create table pg_temp.x (id int)", "prepare x as select 1",
                "declare x cursor with hold for select 1", "select 1; commit and chain; select 2",
                "do $body$ begin if true then set work_mem = '1MB'; end if; end $body$"):
        reply = daemon.sql("p", sql)
        assert reply.code == "bad_request" and "pooler" in reply["error"]["message"], sql
    assert daemon.write("p", "temp", {"id": 1}, pre_sql="set role pg_monitor").code == "bad_request"

    for sql in ("set local search_path = x", "select set_config('app.tenant', 'x', true)",
                "with hold as (select 1) select * from hold",
                "select pg_advisory_xact_lock(1)", "create temp table x (id int) on commit drop",
                "insert into temp values (1)", "select 'set role x; pg_advisory_lock(1)'",
                "do $$ begin update temp set id = 2; end $$", "set constraints all deferred"):
        daemon.sql("p", sql).ok()
    assert as_neighbour(pooler, db, SESSION_STATE) == before


def test_statements_outside_a_transaction(db, start_pooler, serve):
    db.execute("create table t (id int);"
               "create procedure p() language plpgsql"
               " as 'begin insert into t values (1); commit; end'")
    daemon = serve(start_pooler())
    for sql in "vacuum t", "create index concurrently on t (id)", "call p()":
        daemon.sql("p", sql, autocommit=True).ok()
    daemon.sql("p", "select 1; commit; begin; insert into t values (2); rollback; select 1").ok()
    assert db.rows("table t") == [(1,)]
    with closing(db.connect()) as rival:
        rival.cursor().execute("begin; lock table t")
        assert daemon.sql("p", "delete from t", autocommit=True, lock_timeout=0).code == "timeout"


def test_the_poolers_own_errors_are_outages(db, start_pooler, serve):
    db.execute("create table t (id int)")
    pooler = start_pooler(default_pool_size=1, query_wait_timeout=0.1)
    daemon = serve(pooler, settings="test_on_borrow = false\nmax_wait = 100ms\ninitial_size = 1")
    wait_until(lambda: daemon.pool("p")["idle"] == 1)
    with closing(psycopg2.connect(pooler.url(db.name))) as neighbour:
        neighbour.cursor().execute("select 1")  # its transaction keeps the only session
        reply = daemon.write("p", "t", {"id": 1})
    assert (reply["outcome"], reply["error"]["sqlstate"]) == ("retry", "08P01")
    wait_until(lambda: daemon.write("p", "t", {"id": 1}).status == 200)
    assert db.count("t") == 1


def test_the_poolers_error_in_place_of_a_commits_reply_proves_nothing(db, start_pooler, serve):
    db.execute("""
        create table t (id int);
        create function slow() returns trigger language plpgsql
            as 'begin perform pg_sleep(60); return null; end';
        create constraint trigger slow after insert on t initially deferred
            for each row execute function slow()""")
    daemon = serve(start_pooler(query_timeout=2))
    assert daemon.write("p", "t", {"id": 1})["outcome"] == "unknown"


def test_a_missing_database_is_not_an_outage(start_pooler, start_daemon):
    daemon = start_daemon(pools={"p": start_pooler().url("nowhere")})
    assert daemon.sql("p", "select 1", max_wait="2s").code == "unknown_database"


def test_a_protocol_violation_by_the_servers_account_is_not_retried(db, start_proxy, start_daemon):
    db.execute("create table t (id int)")
    proxy = start_proxy(db)
    daemon = start_daemon(pools={"p": proxy.url(db)})
    proxy.trap(b"insert into", "before", lambda link: link.ends[1].sendall(b"?\0\0\0\4"))
    reply = daemon.write("p", "t", {"id": 1})
    assert (reply["outcome"], reply["error"]["sqlstate"], db.count("t")) == ("failure", "08P01", 0)
