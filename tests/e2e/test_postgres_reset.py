"""Whatever users' SQL does to a session, the next borrower finds it as new."""

import pytest

pytestmark = pytest.mark.engines("postgres")

STATE = """
    select pg_backend_pid() as pid, current_user, session_user,
        current_setting('search_path') as path,
        current_setting('datestyle') as dates, current_setting('extra_float_digits') as digits,
        current_setting('work_mem') as memory, current_setting('lock_timeout') as lock_timeout,
        current_setting('statement_timeout') as statement_timeout,
        coalesce(current_setting('app.who', true), '') as custom,
        to_regclass('pg_temp.scratch') as temporary, last_number(),
        array(select objid from pg_locks where locktype = 'advisory' and pid = pg_backend_pid())
            as locks,
        array(select pg_listening_channels()) as channels,
        array(select name from pg_cursors where name <> '') as cursors,
        array(select name from pg_prepared_statements where statement like '%mine%') as prepared"""

FUNCTIONS = """
    create function run(sql text) returns void language plpgsql as 'begin execute sql; end';
    create function last_number() returns bigint language plpgsql as
        'begin return lastval(); exception when object_not_in_prerequisite_state then return 0; end'
    """

CHANGES = [
    "set search_path = pg_catalog", "set datestyle = german", "set extra_float_digits = 0",
    "set work_mem = 77", "set lock_timeout = 77", "set statement_timeout = 77000",
    "set app.who = 7", "set role pg_monitor", "set session authorization pg_monitor",
    "set default_transaction_read_only = on", "reset all", "listen news",
    "select pg_advisory_lock(7)", "select pg_advisory_unlock_all()",
    "prepare mine as select 1", "deallocate all", "declare mine cursor with hold for select 1",
]
WRITES = ["create temp table scratch (id int)", "select nextval('numbers')"]
INIT_SQL = ["", "set work_mem = 99; set app.who = 1", "select pg_advisory_lock(1)"]


@pytest.fixture
def start(db, start_daemon):
    db.execute("create table t (id int, at timestamp); create sequence numbers", FUNCTIONS)

    def start(init_sql=""):
        daemon = start_daemon(f'[pool p]\nurl = "{db.url}"\nmax_total = 1\ninit_sql = {init_sql}')
        daemon.post("/v1/query", "select 1", database="p").ok()  # the first reset is a whole one
        return daemon
    return start


def query(daemon, sql, **options):
    return daemon.post("/v1/query", sql, database="p", **options)


@pytest.mark.parametrize("init_sql", INIT_SQL)
@pytest.mark.parametrize("route", ["sql", "query"])
@pytest.mark.parametrize("fails", [False, True])
def test_what_a_function_changes_is_undone(db, start, route, init_sql, fails):
    daemon = start(init_sql)
    new = query(daemon, STATE).ok().json
    assert (new["lock_timeout"], new["digits"]) == ("30s", "3")
    for number, change in enumerate(CHANGES + (WRITES if route == "sql" else [])):
        sql = "select run(?)" + ", 1 / (random() * 0)::int" * fails
        reply = daemon.post(f"/v1/{route}", sql, database="p", **{"sql.args.1.value": change})
        assert "division by zero" in reply.text if fails else reply.ok()
        assert query(daemon, STATE).ok().json == new, change
        daemon.write("p", "t", {"id": number}).ok()


def test_a_commit_stands_when_the_reset_after_it_fails(db, start):
    """The reset ends with a prepared statement, which a function can drop unseen."""
    daemon = start()
    logged = len(db.server.log)
    daemon.sql("p", "insert into t (id) values (1); create temp table scratch (id int);"
                    "select run('deallocate all')").ok()
    assert "ERROR:  prepared statement" in db.server.log[logged:]
    assert db.count("t") == 1
    assert query(daemon, STATE).ok()["temporary"] is None


def test_each_query_has_its_own_timeouts(start):
    daemon = start()
    for timeout in "5s", "5s", "7s", "-1", "5s":
        shown = query(daemon, "show statement_timeout", statement_timeout=timeout).ok().json
        assert shown == {"statement_timeout": timeout.replace("-1", "0")}


def test_penstocks_statements_stay_prepared(start):
    daemon = start()
    inserts = "select name from pg_prepared_statements where statement like 'INSERT%'"
    daemon.write("p", "t", {"id": 1}).ok()
    prepared = query(daemon, inserts).ok().json
    daemon.post("/v1/sql", "delete from t", database="p").ok()
    daemon.write("p", "t", {"id": 2}).ok()
    assert query(daemon, inserts).ok().json == prepared


def test_users_statements_follow_a_columns_new_type(db, start):
    daemon = start("set timezone = utc")
    for kind in "timestamp", "timestamptz":
        db.execute(f"truncate t; alter table t alter at type {kind}")
        daemon.post("/v1/sql", '{"at": "2026-01-01 12:00+02"}', database="p",
                    sql="insert into t (at) values (${at})").ok()
        daemon.post("/v1/sql", "insert into t (at) values (?)", database="p",
                    **{"sql.args.1.value": "2026-01-01 12:00+02"}).ok()
    assert db.value("select count(*) from t where at = '2026-01-01 10:00Z'") == 2
