"""State that functions and triggers leave, which a statement's own text does not show."""

import json
import uuid

import pytest

from .checks import fails_with, setting, value

SETTER = "begin perform set_config('app.who', 'a', false); end"
LOCKS = ("select count(*) from pg_locks join pg_database on oid = database"
         " where locktype = 'advisory' and datname = current_database()")


def function(name, body, returns="void"):
    return f"create function {name} returns {returns} language plpgsql as $f$ {body} $f$"


def trigger(body):
    return ("create table t (a int); create table log (a int);"
            + function("fired()", body, "trigger")
            + ";create trigger t before insert on t for each row execute function fired()")


def is_pinned(front, client):
    """Only a pinned client is counted as such while it is in a transaction."""
    with client.transaction():
        return front.daemon.pool("app")["pinned"] == 1


@pytest.mark.parametrize("body", [
    "begin perform set_config('app.who', coalesce(current_setting('a.b', true), 'a'), false); end",
    "begin if 'UPDATE' <> '' then set app.who = 'a'; end if; end",
    "begin raise debug '-- login'; perform set_config('app.who', 'a', false); end",
    "begin execute format('set app.who = %L', 'a'); end",
    "begin perform put('app.who'); end",
])
def test_a_setting_follows_its_client(pg, front, body):
    pg.execute(function("put(k text)", "begin perform set_config(k, 'a', false); end"),
               function("log_in()", body))
    one, other = front.connect(), front.connect()
    one.execute("select log_in()")
    assert not is_pinned(front, one)
    assert (setting(other, "app.who"), setting(one, "app.who")) == ("", "a")


def test_nothing_leaks_from_code_that_cannot_be_read(pg, front):
    pg.execute("create table code as select 'set app.who = a' as text",
               function("run()", "begin execute (select text from code); end"))
    one, other = front.connect(), front.connect()
    one.execute("select run()")
    assert setting(other, "app.who") == ""


@pytest.mark.parametrize("sql", [
    "select put('who')",
    "select set_config(name, 'a', false) from (select 'app.who' as name) names",
    "do $$ begin execute format('set app.%I = a', 'who'); end $$",
    "insert into t values (1)",
])
def test_a_name_that_is_computed_pins(pg, front, sql):
    pg.execute(function("put(k text)", "declare n text := 'app.' || k;"
                                       " begin perform set_config(n, 'a', false); end"),
               trigger("begin perform put('who'); return new; end"))
    one = front.connect()
    one.execute(sql)
    assert is_pinned(front, one) and setting(one, "app.who") == "a"


@pytest.mark.parametrize("body", [
    "begin perform set_config('app.date_format', 'x', false); return new; end",
    "begin perform set_config('app.' || new.a, 'x', true) where false; return new; end",
    "begin execute format('update %I', 'log') || ' set ' || 'a = 1'; return new; end",
    "begin -- set the count\n update log set a = 1; return new; end",
])
def test_an_ordinary_trigger_pins_nobody(pg, front, body):
    pg.execute(trigger(body), function("never_called()", "begin perform setseed(0.5); end"))
    one = front.connect()
    one.execute("insert into t values (1)")
    assert not is_pinned(front, one)


@pytest.mark.parametrize("kind, argument", [
    ("uuid", uuid.UUID("00112ec3-0000-4000-8000-000000000000")),
    ("int", 0x2e80),
    ("text", json.dumps([f"host{i}.example" for i in range(1100)])),
], ids=["uuid", "int", "hosts"])
def test_values_that_hold_a_dot_pin_nobody(pg, front, kind, argument):
    pg.execute(function(f"log_in(a {kind})", SETTER))
    one = front.connect()
    one.execute("select log_in(%s)", [argument])
    assert not is_pinned(front, one)


def test_a_lock_that_routines_take_and_free(pg, front):
    pg.execute(function("take()", "begin perform pg_advisory_lock(1); end"),
               function("give()", "begin perform pg_advisory_unlock(1); end"))
    one = front.connect()
    one.execute("select take()")
    assert is_pinned(front, one)
    one.execute("select give()")
    assert not is_pinned(front, one)


FROM_TABLE = ("create table code as select 'select pg_advisory_lock(1)' as text;"
              + function("run()", "begin execute (select text from code); return 1; end", "int"))
IN_C = "create function in_c(bigint) returns bool language internal as 'pg_try_advisory_lock_int8'"
HIDDEN_LOCKS = {
    "from_table": (FROM_TABLE, "select run()"),
    "joined": (function("run(f text)", "begin execute 'select ' || f || '(1)'; end"),
               "select run('pg_advisory_lock')"),
    "in_loop": (function("run(q text)",
                         "declare r record; begin for r in execute q loop end loop; end"),
                "select run('select pg_advisory_lock(1)')"),
    "trigger": (FROM_TABLE + ";" + trigger("begin perform run(); return new; end"),
                "insert into t values (1)"),
    "c": (IN_C, "select in_c(1)"),
    "c_in_default": (IN_C + ";create table t (a bool default in_c(1))",
                     "insert into t default values"),
    "c_in_view": (IN_C + ";create view v as select in_c(1)", "select * from v"),
    "view": ("create view v as select pg_try_advisory_lock(1)", "select * from v"),
    "xml": ("select", "select query_to_xml('select pg_try_advisory_lock(1)', true, true, '')"),
}


@pytest.mark.parametrize("kind", HIDDEN_LOCKS)
def test_a_lock_that_no_text_shows_pins(pg, front, kind):
    definition, sql = HIDDEN_LOCKS[kind]
    pg.execute(definition)
    one = front.connect()
    one.execute(sql)
    assert is_pinned(front, one) and pg.value(LOCKS) == 1
    one.close()
    assert value(front.connect(), LOCKS) == 0


@pytest.mark.parametrize("definition", [
    "create policy lock on t using (pg_try_advisory_lock(1))",
    "alter policy plain on t using (pg_try_advisory_lock(1))",
])
def test_a_lock_that_a_policy_takes_pins(pg, front, definition):
    pg.execute("create table t as select 1 as a", "alter table t enable row level security",
               "create policy plain on t using (false)")
    front.connect().execute(definition)
    one = front.connect(options="-c role=pg_read_all_data")
    one.execute("select * from t")
    assert is_pinned(front, one) and pg.value(LOCKS) == 1
    one.close()
    assert value(front.connect(), LOCKS) == 0


def test_a_lock_from_a_write_over_http_reaches_no_client(pg, front):
    pg.execute(trigger("begin perform pg_advisory_lock(1); return new; end"))
    front.daemon.write("app", "t", {"a": 1}).ok()
    assert value(front.connect(), LOCKS) == 0 and pg.count("t") == 1


@pytest.mark.parametrize("sql, check, pins", [
    ("set work_mem = 77", "select current_setting('work_mem') = '77kB'", False),
    ("listen news", "select count(*) = 1 from pg_listening_channels()", True),
    ("create temp table t (a int)", "select to_regclass('t') is not null", True),
])
def test_other_state_from_dynamic_sql_stays_its_clients(pg, start_front, sql, check, pins):
    pg.execute(function("run(q text)", "begin execute q; end"))
    front = start_front(f"max_total = {1 + pins}")
    one, other = front.connect(), front.connect()
    one.execute("select run(%s)", [sql])
    assert is_pinned(front, one) == pins
    assert (value(other, check), value(one, check)) == (False, True)


@pytest.mark.parametrize("was_missed", [False, True])
@pytest.mark.parametrize("body", ["pg_advisory_lock(1)", "setseed(0.5)"])
def test_a_routine_that_was_just_made_elsewhere(pg, front, body, was_missed):
    one = front.connect()
    if was_missed:
        with fails_with("42883"):
            one.execute("select take()")
        one.execute("select 1")
    pg.execute(function("take()", f"begin perform {body}; end"))
    one.execute("select take()")
    assert is_pinned(front, one)


def test_a_routine_that_was_just_replaced_elsewhere_leaves_nothing_to_others(pg, roomy):
    pg.execute(function("take()", "begin end"))
    one, other = roomy.connect(), roomy.connect()
    one.execute("select take()")
    one.execute("select 1")
    pg.execute(function("take()", "begin perform pg_advisory_lock(1); listen news; end")
               .replace("create", "create or replace"))
    one.execute("select take()")
    assert value(other, LOCKS + " and pid = pg_backend_pid()") == 0
    assert value(other, "select count(*) from pg_listening_channels()") == 0


def test_an_account_that_may_not_free_locks(pg, start_front):
    role = f"{pg.name}_plain"
    pg.execute(f"create role {role} login password '{pg.server.password}'",
               "revoke all on function pg_advisory_unlock_all from public")
    front = start_front("max_total = 1", url=pg.url.replace(f"//{pg.server.user}:", f"//{role}:"))
    for client in front.connect(), front.connect():
        assert value(client, "select lower(current_user)") == role


def test_plain_statements_need_no_question_beside_common_extensions(pg, front):
    extensions = ("uuid-ossp pgcrypto pg_stat_statements pg_buffercache postgres_fdw hstore citext"
                  " pg_trgm btree_gist bloom ltree intarray tablefunc dblink moddatetime postgis")
    pg.execute(*(f'create extension "{name}"' for name in extensions.split()),
               "create table t (a uuid default uuid_generate_v4(), b citext, c hstore)",
               function("run(q text)", "begin execute q; end"),
               function("fixed()", "begin execute 'select $1' using 1; end"),
               f"alter database {pg.name} set log_statement = 'all'")
    one = front.connect()

    def asks(sql):
        logged = len(pg.server.log)
        one.execute(sql)
        one.execute("select 1")
        return "pg_locks" in pg.server.log[logged:]

    assert not asks("insert into t (b, c) values (upper('a'), 'a => b')")
    assert not asks("select now(), fixed(), st_point(1, 2) from t where b = 'a'")
    assert asks("select run('select 1')")
