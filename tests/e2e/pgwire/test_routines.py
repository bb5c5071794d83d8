"""State that functions and triggers leave, which a statement's own text does not show."""

import json
import uuid

import pytest

from .checks import setting

SETTER = "begin perform set_config('app.who', 'a', false); end"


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
    pg.execute("create table code as select 'set app.who = a; create temp table t (a int)' as text",
               function("run()", "begin execute (select text from code); end"))
    one, other = front.connect(), front.connect()
    one.execute("select run()")
    assert setting(other, "app.who") == ""
    assert other.execute("select to_regclass('t')").fetchall() == [(None,)]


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
